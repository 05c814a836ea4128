"""A tiny query network is trained, resumed, exported, calibrated and run through the public API."""

import random
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from query_model_support import SCRIPT, TINY_CONFIG, TINY_VOCABULARY
from response_support import NOW

from rowtalk.export.datasets.query.example_builder import NO_AUGMENTATION, ExampleBuilder
from rowtalk.export.datasets.scenario import Scenario
from rowtalk.export.models.query.network import QueryNetwork
from rowtalk.export.onnx_export import query_bundle
from rowtalk.export.training import query_training, step_loop
from rowtalk.export.training.calibration import (
    LabelledCandidate,
    Prediction,
    fit_calibration,
    predict_scenarios,
    write_calibration,
)
from rowtalk.export.training.query_training import QuerySchedule, train_query_network
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime import Assistant
from rowtalk.runtime.dialogs import Dialog, Turn
from rowtalk.runtime.model.bundle import Bundle
from rowtalk.runtime.model.manifest import Calibration
from rowtalk.runtime.model.tokenizer import Tokenizer

DIALOGS = (
    {
        "where is the nearest gas station?": 'select address from places where type = "gas station"',
        "take me there": "navigate * from places where #1",
    },
    {"total amount": "select sum(amount) from expenses", "play jazz": "decline"},
    {
        "rent": 'select * from expenses where category = "rent"',
        "cheap": 'select * from restaurants where price = "cheap"',
    },
)
SCENARIO = Scenario(
    "test",
    "test",
    tuple(
        Dialog("", tuple(Turn(text, commands=(command,)) for text, command in turns.items()), now=NOW)
        for turns in DIALOGS
    ),
    database_script=SCRIPT,
)
SCHEDULE = QuerySchedule(70, 6, {"test": 1}, learning_rate=4e-3, encoder_learning_rate=1e-3)


def train_network(checkpoint_path, schedule=SCHEDULE):
    examples = ExampleBuilder(Path(), set(TINY_VOCABULARY), NO_AUGMENTATION, random.Random(0)).build_examples(SCENARIO)
    torch.manual_seed(0)
    network = QueryNetwork(TINY_CONFIG)
    facts = train_query_network(
        network, Tokenizer(TINY_VOCABULARY), examples, examples, schedule, torch.device("cpu"), checkpoint_path
    )
    return network, facts


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    network, facts = train_network(directory / "model.pt")
    query_bundle.export_query_bundle(network, TINY_VOCABULARY, facts, directory / "bundle")
    return network, facts, directory / "bundle"


def test_the_exported_graphs_decode_what_training_taught(trained):
    _, facts, bundle_directory = trained
    assert facts["dev_exact_match"] == {"test": 100.0}
    predictions = list(predict_scenarios(bundle_directory, [SCENARIO], Path()))
    assert [prediction.candidates[0].is_right for prediction in predictions] == [True] * 6


@pytest.mark.parametrize(("intercept", "expects_answer"), [(5.0, False), (-5.0, True)])
def test_the_stored_calibration_decides_whether_to_ask(trained, intercept, expects_answer):
    write_calibration(trained[2], Calibration(intercept=intercept))
    with Assistant.open(KnowledgeBase.from_script(SCRIPT), trained[2], NOW) as assistant:
        assert assistant.session().reply("total amount").expects_answer == expects_answer


def test_a_bundle_restores_every_parameter_within_the_quantization_step(trained):
    restored = query_bundle.load_query_network(Bundle.open(trained[2])).state_dict()
    for name, expected in trained[0].state_dict().items():
        assert (restored[name] - expected).abs().max() <= expected.abs().max() / 120, name


def test_a_graph_that_disagrees_with_torch_is_not_written(trained, tmp_path, monkeypatch):
    run_graph = query_bundle.EagerGraph.__call__
    monkeypatch.setattr(
        query_bundle.EagerGraph,
        "__call__",
        lambda *inputs: {port: array + 0.02 for port, array in run_graph(*inputs).items()},
    )
    with pytest.raises(RowtalkError, match=r"encoder\.onnx disagrees"):
        query_bundle.export_query_bundle(trained[0], TINY_VOCABULARY, {}, tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()


@pytest.mark.parametrize("encoder_learning_rate", [0.0, 1e-3])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch, encoder_learning_rate):
    schedule = replace(SCHEDULE, step_count=6, encoder_learning_rate=encoder_learning_rate)
    expected = train_network(tmp_path / "whole.pt", schedule)[0].state_dict()
    compute_loss, step_budget = query_training.compute_loss, iter([True] * 3 + [False] + [True] * 3)

    def compute_or_interrupt(*arguments):
        if torch.is_grad_enabled() and not next(step_budget):
            raise KeyboardInterrupt
        return compute_loss(*arguments)

    monkeypatch.setattr(query_training, "compute_loss", compute_or_interrupt)
    monkeypatch.setattr(step_loop, "_CHECKPOINT_INTERVAL_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        train_network(tmp_path / "resumed.pt", schedule)
    torch.testing.assert_close(
        train_network(tmp_path / "resumed.pt", schedule)[0].state_dict(), expected, atol=1e-4, rtol=0
    )


def test_calibration_recovers_known_odds():
    outcomes = [(0.0, True)] * 500 + [(0.0, False)] * 500 + [(1.0, True)] * 900 + [(1.0, False)] * 100
    calibration = fit_calibration(
        [Prediction("", (), "", [LabelledCandidate("", is_right, {"x": x})]) for x, is_right in outcomes]
    )
    assert (calibration.intercept, calibration.weights["x"]) == pytest.approx((0.0, 2.2), abs=0.1)
