"""The choice between answering, asking and declining."""

import math

import numpy as np
import pytest
from query_model_support import build_slots, open_context

from rowtalk.export.datasets.query.alignment import StepAligner
from rowtalk.runtime.decoding.candidates import rank_candidates
from rowtalk.runtime.decoding.confidence import choose_interpretation
from rowtalk.runtime.decoding.confidence_features import compute_confidence_features
from rowtalk.runtime.decoding.constraints import GrammarConstraints
from rowtalk.runtime.decoding.pointer_targets import PointerTargets
from rowtalk.runtime.decoding.search import Hypothesis
from rowtalk.runtime.features.linearization import linearize_statements
from rowtalk.runtime.features.symbols import SYMBOL_IDS, SYMBOLS, PointerHead
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.manifest import Calibration
from rowtalk.runtime.query.notation import format_statement, parse_statement
from rowtalk.runtime.tracking.state import DialogState

TEXT = "rent amount tomorrow at noon"
CALIBRATION = Calibration(
    {"margin role": 1.0, "margin other": 1.0, "margin decline": 1.0}, threshold=0.6, write_threshold=0.9
)  # the odds against the rivals
OUTPUTS = {ports.SYMBOL_SCORES: np.zeros(len(SYMBOLS)), ports.SLOT_SCORES: np.zeros((len(PointerHead), 200))}
SUM, COUNT = "select sum(amount) from expenses", "select count(*) from expenses"
ADD, INCOMPLETE_ADD = 'add title "rent" when "tomorrow at noon"', 'add title "rent"'


@pytest.fixture(scope="module")
def context():
    with open_context() as opened:
        yield opened


def rank_commands(context, probabilities):
    slots, hypotheses = build_slots(TEXT, context), []
    for command, probability in probabilities.items():
        tokens = linearize_statements([parse_statement(command, context.catalog)], context.catalog)
        symbols, pointers = zip(*StepAligner(slots, context).align_tokens(tokens), strict=True)
        symbol_ids = tuple(SYMBOL_IDS[symbol] for symbol in symbols)
        hypotheses.append(Hypothesis(math.log(probability), symbol_ids, pointers, True, (OUTPUTS,) * len(symbols)))
    return rank_candidates(
        hypotheses, GrammarConstraints(PointerTargets(slots, context.catalog)), DialogState(), context
    ), slots


@pytest.mark.parametrize(
    ("probabilities", "expected", "is_confident"),
    [
        ({SUM: 0.7, COUNT: 0.3}, SUM, True),
        ({SUM: 0.55, COUNT: 0.45}, SUM, False),
        ({SUM: 0.34, COUNT: 0.33, "select count(id) from expenses": 0.33}, COUNT, True),
        ({SUM: 0.55, "decline": 0.45}, "decline", True),
        ({SUM: 0.5, COUNT: 0.45, "decline": 0.05}, SUM, False),
        ({"select amount, places.name from expenses": 0.7, SUM: 0.3}, SUM, True),
        ({ADD: 0.8, SUM: 0.2}, ADD, False),
        ({INCOMPLETE_ADD: 0.8, SUM: 0.2}, INCOMPLETE_ADD, True),
        ({ADD: 0.97, SUM: 0.03}, ADD, True),
        ({"undo": 0.8, SUM: 0.2}, "undo", False),
        ({}, "decline", True),
    ],
)
def test_the_decision_follows_the_probability_of_the_result(context, probabilities, expected, is_confident):
    interpretation, _ = choose_interpretation(*rank_commands(context, probabilities), context.catalog, CALIBRATION)
    assert (format_statement(interpretation.statements[0]), interpretation.is_confident) == (expected, is_confident)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("", (1, 1)),
        (' where category = "rent"', (0, 1)),
        (' where category = "rent" and date = "tomorrow at noon"', (0, 0)),
    ],
)
def test_values_that_the_statement_ignores_are_counted(context, where, expected):
    candidates, slots = rank_commands(context, {SUM + where: 1.0})
    features = compute_confidence_features(candidates[0], candidates, slots, context.catalog)
    assert (features["unused_values other"], features["unused_times other"]) == expected


def test_a_less_probable_candidate_wins_if_it_explains_a_value(context):
    filtered, calibration = (
        SUM + ' where category = "rent"',
        Calibration({"margin other": 1.0, "unused_values other": -2.0}),
    )
    _, chosen = choose_interpretation(*rank_commands(context, {SUM: 0.6, filtered: 0.4}), context.catalog, calibration)
    assert format_statement(chosen.statements[0]) == filtered
