"""Trains the built-in network on the text-to-SQL corpora with and without each memory, and scores SParC dev.

Usage: python tests/benchmarks/memory_ablation.py DATA_DIRECTORY
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from rowtalk.export.models.query.pretrained import create_pretrained_network, download_encoder
from rowtalk.export.recipes.built_in import TEXT_TO_SQL_SHARES, build_split_examples
from rowtalk.export.training.query_training import QuerySchedule, train_query_network
from rowtalk.runtime.features.feature_ids import FEATURE_IDS
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.manifest import NetworkConfig
from rowtalk.runtime.model.tokenizer import Tokenizer

VARIANTS = ("both memories", "without DDMN's memories", "without Multi-Level Memory")
SCHEDULE = QuerySchedule(step_count=1500, batch_size=192, shares=TEXT_TO_SQL_SHARES)
RECENCY_IDS = [feature_id for name, feature_id in FEATURE_IDS.items() if name.startswith("recency ")]


def remove_level_memory(example):
    """Mask the remembered statements, rows and cells. Literals stay, since no other slot holds an earlier value."""
    features = example.arrays[ports.FEATURES]
    is_masked = np.isin(features, RECENCY_IDS).any(1) & (features[:, 0] != FEATURE_IDS["symbol literal"])
    is_masked[[pointer for pointer in example.pointers if pointer >= 0]] = False
    features = np.where(is_masked[:, None] | (features == FEATURE_IDS["in memory"]), 0, features)
    parents = np.zeros_like(example.arrays[ports.PARENTS])
    return replace(example, arrays=example.arrays | {ports.FEATURES: features, ports.PARENTS: parents})


def score_variant(variant, encoder_directory, examples, dev_examples):
    torch.manual_seed(0)
    network, vocabulary = create_pretrained_network(
        NetworkConfig(has_dialog_memory=variant != VARIANTS[1]), encoder_directory
    )
    dev_examples = [
        replace(example, source="follow-ups" if example.history else "first turns")
        for example in sorted(dev_examples, key=lambda example: bool(example.history))
        if example.source == "sparc"
    ]
    if variant == VARIANTS[2]:
        examples, dev_examples = (list(map(remove_level_memory, part)) for part in (examples, dev_examples))
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    with tempfile.TemporaryDirectory() as directory:
        checkpoint_path = Path(directory, "checkpoint.pt")
        return train_query_network(
            network, Tokenizer(vocabulary), examples, dev_examples, SCHEDULE, device, checkpoint_path
        )


def main():
    encoder_directory = download_encoder()
    known_words = set(create_pretrained_network(NetworkConfig(), encoder_directory)[1])
    examples, dev_examples = build_split_examples(Path(sys.argv[1]), TEXT_TO_SQL_SHARES, known_words, 0)
    for variant in VARIANTS:
        print(variant, score_variant(variant, encoder_directory, examples, dev_examples)["dev_exact_match"])


if __name__ == "__main__":
    main()
