"""Fine-tunes the built-in model on a user's own tables and dialogs."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from rowtalk.export.datasets.query.example import QueryExample
from rowtalk.export.datasets.query.example_builder import Augmentation, ExampleBuilder
from rowtalk.export.datasets.query.user_dialogs import read_user_scenarios
from rowtalk.export.datasets.scenario import Scenario
from rowtalk.export.onnx_export.query_bundle import export_query_bundle, load_query_network
from rowtalk.export.simulator import generated_scenarios, role_scenarios
from rowtalk.export.simulator.everyday import scenarios as everyday
from rowtalk.export.training.calibration import write_calibration
from rowtalk.export.training.query_training import QuerySchedule, train_query_network
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.context.schema_file import check_schema_file, read_schema_file
from rowtalk.runtime.model.bundle import Bundle
from rowtalk.runtime.model.manifest import QueryManifest
from rowtalk.runtime.model.tokenizer import Tokenizer
from rowtalk.runtime.model_loading import SCHEMA_FILE

DEFAULT_DIALOG_COUNT = 400
_BATCH_SIZE = 24
_USER_DIALOG_COPIES = 4  # each with other augmentations
# The last two sources are rehearsal, which keeps what the built-in model already knows.
_SCHEDULE = QuerySchedule(0, _BATCH_SIZE, {"user": 2, "tables": 3, "roles": 3, "everyday": 2}, 6e-4, 0.0, 0.0)


def fine_tune_model(
    kb_path: Path,
    dialog_path: Path | None,
    output_directory: Path,
    *,
    dialog_count: int,
    epochs: float,
    seed: int,
    device: torch.device,
    checkpoint_path: Path,
) -> None:
    """A schema file in `output_directory` applies to the training and to the resulting bundle."""
    bundle, schema_path = Bundle.open(), output_directory / SCHEMA_FILE
    vocabulary, schema_file = bundle.read_vocabulary(), read_schema_file(schema_path) if schema_path.exists() else None
    rehearsal_builder = ExampleBuilder(Path(), set(vocabulary), Augmentation(), random.Random(seed))
    builder = replace(rehearsal_builder, schema_file=schema_file)
    scenarios = read_user_scenarios(dialog_path, kb_path, builder) * _USER_DIALOG_COPIES if dialog_path else []
    with KnowledgeBase.open(kb_path, read_only=True) as kb:
        check_schema_file(schema_file or {}, kb.schema)
        catalog = build_catalog(kb.schema, schema_file)
        if any(not table.role for table in catalog.tables.values()):
            dialogs = generated_scenarios.generate_dialogs(kb, catalog, dialog_count, seed)
            scenarios.append(Scenario("tables", kb_path.name, tuple(dialogs), str(kb_path)))
    examples = _build_examples(builder, scenarios)
    rehearsal = [*everyday.generate_scenarios(None, "train", seed, 1)]
    rehearsal = random.Random(seed).sample(rehearsal, min(len(rehearsal), 1 + dialog_count // 12))
    rehearsal += role_scenarios.generate_scenarios(None, "train", seed, 3 * dialog_count)
    examples += _build_examples(rehearsal_builder, rehearsal)

    network = load_query_network(bundle)
    schedule = replace(_SCHEDULE, step_count=max(1, round(epochs * len(examples) / _BATCH_SIZE)), seed=seed)
    facts = train_query_network(network, Tokenizer(vocabulary), examples, [], schedule, device, checkpoint_path)
    export_query_bundle(network, vocabulary, facts, output_directory)
    write_calibration(output_directory, bundle.decode_manifest(QueryManifest).calibration)


def _build_examples(builder: ExampleBuilder, scenarios: Sequence[Scenario]) -> list[QueryExample]:
    return [example for scenario in scenarios for example in builder.build_examples(scenario)]
