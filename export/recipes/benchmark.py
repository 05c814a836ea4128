"""Trains a benchmark preset on a corpus of dialogs with reference replies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from tqdm import tqdm

from rowtalk.export.datasets.benchmark.corpus import Corpus, split_reference
from rowtalk.export.datasets.benchmark.drafts import collect_draft_trigrams
from rowtalk.export.datasets.benchmark.examples import ExampleBuilder
from rowtalk.export.datasets.benchmark.value_merging import merge_split_values
from rowtalk.export.models.benchmark import ddmn, mlm
from rowtalk.export.models.benchmark.edge import EdgeConfig
from rowtalk.export.models.benchmark.word_vectors import WordVectors, load_word_vectors
from rowtalk.export.onnx_export.benchmark_bundle import export_benchmark_bundle
from rowtalk.export.training.benchmark.distillation import distil_ensemble
from rowtalk.export.training.benchmark.recipe import Schedule, TrainingRecipe
from rowtalk.export.training.benchmark.self_critical import create_self_critical_recipe
from rowtalk.export.training.benchmark.trainer import RunSettings, train_model, train_until_converged
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.benchmark.adapter import BenchmarkAdapter
from rowtalk.runtime.benchmark.manifest import BenchmarkManifest, NetworkOptions, Preset
from rowtalk.runtime.benchmark.vocabulary import RESERVED_SYMBOLS, RESERVED_WORDS

_ABLATIONS: dict[Preset, tuple[str, ...]] = {"edge": (), "ddmn": ddmn.ABLATIONS, "mlm": mlm.ABLATIONS}
_EXTENSIONS: dict[Preset, tuple[str, ...]] = {
    "edge": (),
    "ddmn": ("convergence", "long-history", "distinct-unknowns"),
    "mlm": ("convergence", "long-history", "distinct-unknowns", "recency"),
}
_MAX_SMALL_CORPUS_DIALOGS = 1000
_HISTORY_WINDOW, _LONG_HISTORY_WINDOW, _SEARCH_WINDOW = 128, 512, 8
_UNKNOWN_WORD_BUCKETS = 256
_MAX_EDGE_TRAINED_WORDS = 2000


class _PresetSetup(NamedTuple):
    manifest: BenchmarkManifest
    vectors: WordVectors
    schedule: Schedule


def train_benchmark_model(
    data_directory: Path,
    output_directory: Path,
    *,
    preset: str,
    without: Sequence[str],
    ensemble: int | None,
    scst: float | None,
    seed: int,
    epochs: float | None,
    device: torch.device,
    checkpoint_path: Path,
    extensions: Sequence[str] = (),
) -> None:
    """Train a model and write its bundle. `without` names parts to ablate, and `extensions` parts to add."""
    if ensemble and preset != "edge":
        raise RowtalkError(f"--ensemble is for the edge preset, not {preset}.")
    corpus = Corpus.read_directory(data_directory)
    recipe = create_recipe(corpus, msgspec.convert(preset, Preset), seed, without, extensions)
    settings = RunSettings(seed, device, checkpoint_path)
    if epochs:
        recipe = replace(recipe, schedule=replace(recipe.schedule, epochs=epochs))
    if preset == "edge" and ensemble != 0:
        model = distil_ensemble(recipe, ensemble, settings)
    elif "convergence" in extensions:
        model = train_until_converged(recipe, settings)
    else:
        model = train_model(recipe, settings)
    if scst:
        model = train_model(create_self_critical_recipe(recipe, model, seed, scst), settings.derive_stage("scst"))
    export_benchmark_bundle(model, output_directory)


def create_recipe(
    corpus: Corpus, preset: Preset, seed: int, without: Sequence[str] = (), extensions: Sequence[str] = ()
) -> TrainingRecipe:
    for option, parts, known in (("--without", without, _ABLATIONS), ("--with", extensions, _EXTENSIONS)):
        if unknown := [part for part in parts if part not in known[preset]]:
            choices = ", ".join(known[preset]) or "none"
            raise RowtalkError(f"{preset} has no part {unknown[0]!r} for {option}; it has {choices}.")
    if preset == "edge":
        corpus = merge_split_values(corpus)
        manifest, vectors, schedule = _set_up_edge(corpus)
    else:
        manifest, vectors, schedule = _set_up_word_level(corpus, preset, tuple(sorted(set(without))), extensions)
    builder = ExampleBuilder(BenchmarkAdapter(manifest, vectors.words), seed)
    examples = [builder.build_example(dialog) for dialog in tqdm(corpus.train, "examples", disable=None)]
    if preset == "edge":
        manifest = msgspec.structs.replace(manifest, draft_trigrams=collect_draft_trigrams(examples))
    return TrainingRecipe(corpus, manifest, vectors, examples, schedule)


def _set_up_edge(corpus: Corpus) -> _PresetSetup:
    """The words of open-class values get no trained embedding."""
    tokens = (token for token in _list_tokens(corpus) if token not in corpus.open_class_values)
    word_counts = Counter(word for token in tokens for word in token.split("_"))
    trained_words = [word for word, count in word_counts.most_common(_MAX_EDGE_TRAINED_WORDS) if count >= 3]
    is_small = len(corpus.train) <= _MAX_SMALL_CORPUS_DIALOGS
    manifest = BenchmarkManifest(
        "edge",
        corpus.schema,
        _collect_symbols(corpus, corpus.open_class_values),
        trained_word_count=len({*RESERVED_WORDS, *trained_words}),
        history_window=_HISTORY_WINDOW,
        search_window=_SEARCH_WINDOW,
        has_row_match_features=True,
        lexicon=corpus.lexicon,
        network=NetworkOptions(asdict(EdgeConfig(dropout=0.2 if is_small else 0.1))),
    )
    schedule = Schedule(6, _get_batch_size(corpus), learning_rate=9e-3, weight_decay=0.35)
    return _PresetSetup(manifest, load_word_vectors().prepend_words(trained_words), schedule)


def _set_up_word_level(
    corpus: Corpus, preset: Preset, without: tuple[str, ...], extensions: Sequence[str]
) -> _PresetSetup:
    """The papers embed whole tokens from a random initialization. The symbols come first among the words."""
    # Without copying from the KB, its values must be generated.
    symbols = _collect_symbols(corpus, frozenset() if "g2" in without else corpus.open_class_values)
    counts = Counter(_list_tokens(corpus))
    counts.update(
        [cell for _, rows in corpus.iterate_results() for row in rows for cell in row.values() if cell in counts]
    )
    reserved = {*RESERVED_WORDS, *symbols}
    words = [
        *RESERVED_WORDS,
        *symbols,
        *(one for one, count in counts.most_common() if count > 1 and one not in reserved),
    ]
    epochs = _choose_word_level_epochs(corpus, preset)
    dropout = 0.2 if epochs > 5 else 0.1  # a short run does not overfit, and dropout slows it
    has_recency = "recency" in extensions
    config = (
        ddmn.DdmnConfig(dropout=dropout)
        if preset == "ddmn"
        else mlm.MlmConfig(dropout=dropout, has_recency=has_recency)
    )
    manifest = BenchmarkManifest(
        preset,
        corpus.schema,
        symbols,
        trained_word_count=len(words),
        history_window=_LONG_HISTORY_WINDOW if "long-history" in extensions else _HISTORY_WINDOW,
        search_window=_SEARCH_WINDOW,
        unknown_word_buckets=_UNKNOWN_WORD_BUCKETS if "distinct-unknowns" in extensions else 0,
        network=NetworkOptions(asdict(config), without),
    )
    schedule = Schedule(epochs, _get_batch_size(corpus), learning_rate=6e-3, weight_decay=0.05)
    return _PresetSetup(manifest, WordVectors(words, np.zeros((len(words), 0), np.int8)), schedule)


def _choose_word_level_epochs(corpus: Corpus, preset: Preset) -> int:
    """A large corpus gets a budget of reference tokens. A small one would overfit on that many."""
    small_corpus_epochs, token_budget = (6, 300_000) if preset == "ddmn" else (8, 400_000)
    if len(corpus.train) <= _MAX_SMALL_CORPUS_DIALOGS:
        return small_corpus_epochs
    return max(2, round(token_budget / max(1, corpus.reference_token_count)))


def _get_batch_size(corpus: Corpus) -> int:
    return 8 if len(corpus.train) <= _MAX_SMALL_CORPUS_DIALOGS else 16


def _collect_symbols(corpus: Corpus, excluded: frozenset[str]) -> tuple[str, ...]:
    counts = Counter(token for turn in corpus.iterate_turns() for token in split_reference(turn))
    words = (token for token, count in counts.most_common() if count > 1 and token not in excluded)
    return tuple(dict.fromkeys((*RESERVED_SYMBOLS, *words)))


def _list_tokens(corpus: Corpus) -> list[str]:
    return [token for turn in corpus.iterate_turns() for token in (*turn.user.lower().split(), *split_reference(turn))]
