"""The recipe of the built-in model: examples from every source, training, export and calibration."""

import os
import random
from collections.abc import Container, Mapping
from pathlib import Path

import msgspec
import torch
from tqdm import tqdm

from rowtalk.export.datasets.query.databases import get_scenario_path, read_scenarios
from rowtalk.export.datasets.query.example import QueryExample
from rowtalk.export.datasets.query.example_builder import NO_AUGMENTATION, Augmentation, ExampleBuilder
from rowtalk.export.datasets.query.parallel_builder import build_all_examples
from rowtalk.export.datasets.query.transplants import collect_transplants
from rowtalk.export.datasets.scenario import Scenario
from rowtalk.export.models.query.pretrained import create_pretrained_network, download_encoder
from rowtalk.export.onnx_export.query_bundle import export_query_bundle
from rowtalk.export.training.calibration import fit_calibration, predict_scenarios, write_calibration
from rowtalk.export.training.query_training import QuerySchedule, train_query_network
from rowtalk.runtime.model.manifest import NetworkConfig
from rowtalk.runtime.model.tokenizer import Tokenizer

TEXT_TO_SQL_SHARES = {"spider": 8.0, "spider_syn": 3.5, "sparc": 6.5, "cosql": 3.0}
_UTTERANCE_SHARES = {
    "topv2": 4.0, "slurp": 5.0, "clinc150": 2.0, "hwu64": 2.0, "sgd": 1.5, "incar": 2.0, "snips": 1.3, "camrest": 0.5,
}  # fmt: skip
SOURCE_SHARES = TEXT_TO_SQL_SHARES | _UTTERANCE_SHARES | {"everyday": 21.0, "generated": 5.0, "roles": 35.0}
# A CPU trains a narrower network on a frozen encoder, as the shipped model is.
CPU_NETWORK = NetworkConfig(width=192, hidden_width=384, head_count=6, memory_layers=3)
CPU_SCHEDULE = QuerySchedule(6600, 60, SOURCE_SHARES, learning_rate=1.3e-3, encoder_learning_rate=0)
GPU_SCHEDULE = QuerySchedule(9000, 384, SOURCE_SHARES)
_TEXT_TO_SQL_COPIES = 3  # each with other augmentations
_MAX_DEV_TURNS = {"spider": 1000, "sparc": 1200, "everyday": 1500, "roles": 600}
_DEFAULT_MAX_DEV_TURNS = 300


def train_built_in_model(
    data_directory: Path, output_directory: Path, schedule: QuerySchedule, device: torch.device, checkpoint_path: Path
) -> None:
    """`data_directory` holds the scenario files that `rowtalk data built-in` wrote."""
    torch.manual_seed(schedule.seed)
    config = CPU_NETWORK if device.type == "cpu" else NetworkConfig()
    network, vocabulary = create_pretrained_network(config, download_encoder())
    examples, dev_examples = build_split_examples(data_directory, schedule.shares, set(vocabulary), schedule.seed)
    facts = train_query_network(
        network, Tokenizer(vocabulary), examples, dev_examples, schedule, device, checkpoint_path
    )
    export_query_bundle(network, vocabulary, facts, output_directory)
    predictions = predict_scenarios(
        output_directory, read_dev_scenarios(data_directory, schedule.shares), data_directory
    )
    write_calibration(output_directory, fit_calibration(list(tqdm(predictions, "calibration", disable=None))))


def build_split_examples(
    data_directory: Path, shares: Mapping[str, float], known_words: Container[str], seed: int
) -> tuple[list[QueryExample], list[QueryExample]]:
    """Return the training examples and the dev examples."""
    scenarios = [
        scenario
        for source in shares
        for scenario in _read_split(data_directory, source, "train")
        * (_TEXT_TO_SQL_COPIES if source in TEXT_TO_SQL_SHARES else 1)
    ]
    # CLINC150 asks about bank accounts and spending, which a user's tables may well hold.
    donors = [one for one in scenarios if one.source in (*_UTTERANCE_SHARES, "roles") and one.source != "clinc150"]
    rng, process_count = random.Random(seed), os.process_cpu_count() or 1
    transplants = collect_transplants(donors)
    builder = ExampleBuilder(
        data_directory, known_words, Augmentation(), rng, rng.sample(transplants, min(len(transplants), 20_000))
    )
    examples = build_all_examples(scenarios, builder, process_count)
    tqdm.write(f"{len(examples):,} examples; skipped {builder.errors.total():,} turns that no steps can produce.")
    dev_builder = ExampleBuilder(data_directory, known_words, NO_AUGMENTATION, rng)
    return examples, build_all_examples(read_dev_scenarios(data_directory, shares), dev_builder, process_count)


def read_dev_scenarios(data_directory: Path, shares: Mapping[str, float]) -> list[Scenario]:
    """Each source is cut to a limit by keeping the same fraction of every scenario's dialogs."""
    scenarios: list[Scenario] = []
    for source in shares:
        whole = _read_split(data_directory, source, "dev")
        turn_count = sum(len(dialog.turns) for scenario in whole for dialog in scenario.dialogs)
        fraction = _MAX_DEV_TURNS.get(source, _DEFAULT_MAX_DEV_TURNS) / max(turn_count, 1)
        scenarios += [
            msgspec.structs.replace(one, dialogs=one.dialogs[: round(len(one.dialogs) * fraction)]) for one in whole
        ]
    return scenarios


def _read_split(data_directory: Path, source: str, split: str) -> list[Scenario]:
    path = get_scenario_path(data_directory, source, split)
    return [] if split == "dev" and not path.exists() else read_scenarios(path)
