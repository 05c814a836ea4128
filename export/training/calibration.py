"""Fits the confidence model of an exported bundle on dev scenarios."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from rowtalk.export.datasets.query.databases import open_database
from rowtalk.export.datasets.query.gold_turns import GoldTurn, iterate_gold_turns
from rowtalk.export.datasets.scenario import Scenario
from rowtalk.export.onnx_export.bundle_writer import write_bundle
from rowtalk.runtime.adapter import TurnRequest
from rowtalk.runtime.decoding.candidates import get_result_key
from rowtalk.runtime.decoding.confidence_features import compute_confidence_features
from rowtalk.runtime.environment import Environment
from rowtalk.runtime.evaluation.row_matching import contains_rows
from rowtalk.runtime.model.bundle import Bundle
from rowtalk.runtime.model.manifest import Calibration, QueryManifest
from rowtalk.runtime.model_loading import LoadedModel, load_model
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.errors import NotationError
from rowtalk.runtime.query.notation import format_statement
from rowtalk.runtime.query_adapter import QueryAdapter
from rowtalk.runtime.tracking.preview import Preview, preview_statements
from rowtalk.runtime.turn_loop import decode_turns

_L2_PENALTY = 2.0
_NEWTON_ITERATIONS = 25


class LabelledCandidate(NamedTuple):
    commands: str
    is_right: bool
    features: dict[str, float]


class Prediction(NamedTuple):
    """The candidates of one turn, most probable first, decoded with the gold statements as history."""

    source: str
    utterances: tuple[str, ...]  # this turn's is last
    expected: str
    candidates: list[LabelledCandidate]


def predict_scenarios(
    bundle_directory: Path, scenarios: Sequence[Scenario], data_directory: Path
) -> Iterator[Prediction]:
    model = load_model(bundle_directory, None)
    for scenario in scenarios:
        with open_database(scenario, data_directory) as kb:
            environment = Environment(kb, known_words=model.adapter.known_words)
            environment.create_context()
            for dialog in scenario.dialogs:
                with suppress(NotationError):
                    for gold in iterate_gold_turns(dialog, environment):
                        yield from _predict_turn(model, scenario, gold)


def fit_calibration(predictions: Sequence[Prediction]) -> Calibration:
    """Fit an L2-regularized logistic regression by Newton's method."""
    candidates = [candidate for prediction in predictions for candidate in prediction.candidates]
    names = list(candidates[0].features)
    inputs = np.array([[1.0, *candidate.features.values()] for candidate in candidates])
    labels = np.array([candidate.is_right for candidate in candidates], float)
    weights = np.zeros(inputs.shape[1])
    for _ in range(_NEWTON_ITERATIONS):
        probabilities = 1 / (1 + np.exp(-inputs @ weights))
        hessian = (inputs.T * probabilities * (1 - probabilities)) @ inputs + _L2_PENALTY * np.eye(len(weights))
        weights -= np.linalg.solve(hessian, inputs.T @ (probabilities - labels) + _L2_PENALTY * weights)
    intercept, *coefficients = weights.round(4).tolist()
    return Calibration(dict(zip(names, coefficients, strict=True)), intercept)


def write_calibration(bundle_directory: Path, calibration: Calibration) -> None:
    bundle = Bundle.open(bundle_directory)
    manifest = msgspec.structs.replace(bundle.decode_manifest(QueryManifest), calibration=calibration)
    write_bundle(bundle_directory, manifest, {name: bundle.read_file(name) for name in bundle.header.checksums})


def _predict_turn(model: LoadedModel, scenario: Scenario, gold: GoldTurn) -> Iterator[Prediction]:
    adapter = model.adapter
    assert isinstance(adapter, QueryAdapter)
    batch = adapter.start_turns([TurnRequest(gold.turn.user, gold.state, gold.context)], explain=False)
    if gold.statements and (
        hypotheses := decode_turns(model.graphs, batch, adapter.default_beam, adapter.score_margin)[0]
    ):
        candidates = batch.rank_candidates(0, hypotheses)
        gold_previews = preview_statements(gold.statements, gold.state, gold.context)
        labelled = [
            LabelledCandidate(
                "; ".join(map(format_statement, candidate.statements)),
                all(any(_answers_preview(one, expected) for one in candidate.previews) for expected in gold_previews),
                compute_confidence_features(candidate, candidates, batch.slots[0], gold.context.catalog),
            )
            for candidate in candidates
        ]
        yield Prediction(
            scenario.source, (*gold.state.utterances, gold.turn.user), "; ".join(gold.turn.commands), labelled
        )


def _answers_preview(predicted: Preview, gold: Preview) -> bool:
    """Extra columns are no error, and where the gold query asks for whole rows, any columns of those rows are right."""
    if get_result_key(predicted) == get_result_key(gold):
        return True
    statement, gold_statement = predicted.statement, gold.statement
    if not (
        predicted.result
        and gold.result
        and isinstance(statement, tree.Query)
        and isinstance(gold_statement, tree.Query)
    ):
        return False
    if (statement.verb == "navigate") != (gold_statement.verb == "navigate"):
        return False
    if gold_statement.check and gold.result.answer != predicted.result.answer:
        return False
    if not gold.result.rows or not predicted.result.rows:
        return not gold.result.rows and not predicted.result.rows and statement.table == gold_statement.table
    if gold_statement.items == (tree.AllColumns(gold_statement.table),) and gold.result.records:
        shown_count = min(len(gold.result.records), len(predicted.result.records))
        is_same_size = (
            predicted.result.row_count == gold.result.row_count or shown_count == len(gold.result.records) == 1
        )
        return (
            shown_count > 0
            and is_same_size
            and predicted.result.records[:shown_count] == gold.result.records[:shown_count]
        )
    return contains_rows(predicted.result.rows, gold.result.rows)
