"""A synthetic benchmark, small enough for any preset to train on in seconds."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from rowtalk.export.datasets.benchmark.batches import collate_examples
from rowtalk.export.datasets.benchmark.corpus import Corpus
from rowtalk.export.models.benchmark.word_vectors import WordVectors
from rowtalk.export.recipes import benchmark
from rowtalk.export.training.benchmark.trainer import RunSettings, train_model
from rowtalk.runtime.dialogs import Dialog, Turn

CPU = torch.device("cpu")
FOODS = ("thai", "greek", "french")
INNS = [{"name": f"inn_{index}", "food": FOODS[index % 3], "address": f"{index}_elm_row"} for index in range(36)]
ENTITIES = {column: sorted({inn[column] for inn in INNS}) for column in INNS[0]}


def create_dialog(seed):
    rng = random.Random(seed)
    rows = [rng.choice(INNS[food::3]) for food in rng.sample(range(3), 2 + seed % 2)]
    name, food, address = rng.choice(rows).values()
    turns = (
        Turn(f"i want {food} food", f"{name} serves {food} food", (name, food)),
        Turn("where is it ?", f"it is at {address}", (address,)),
        Turn("thank you", "you are welcome"),
    )
    return Dialog(f"inn-{seed}", turns[: 2 + seed % 3 // 2], results={"inns": rows}, domain="inns")


def create_corpus(dialog_count=48):
    return Corpus([*map(create_dialog, range(dialog_count))], [*map(create_dialog, range(1000, 1008))], ENTITIES)


def create_word_vectors():
    """Random vectors, in place of those that need the pretrained encoder."""
    words = [*FOODS, "i", "want", "food", "where", "is", "it", "thank", "you", "name", "address", "inns"]
    return WordVectors(words, np.random.default_rng(0).integers(-127, 128, (len(words), 32), np.int8))


def create_recipe(corpus, preset, without=(), extensions=(), **schedule):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(benchmark, "load_word_vectors", create_word_vectors)
        recipe = benchmark.create_recipe(corpus, preset, 0, without, extensions)
    return replace(recipe, schedule=replace(recipe.schedule, **schedule))


def train_on_cpu(recipe, checkpoint_path, seed=0):
    return train_model(recipe, RunSettings(seed, CPU, checkpoint_path))


def compute_loss(network, examples):
    return network.eval().compute_loss(collate_examples(examples, CPU, by_turn=network.trains_by_turn))
