"""Beam search over a table of probabilities."""

import math

import pytest

from rowtalk.runtime.decoding.search import Hypothesis, run_search

END = 0
PROBABILITIES = {
    (): {1: 0.6, 2: 0.399, 3: 0.001},
    (1,): {END: 0.5, 4: 0.5},
    (1, 4): {END: 1.0},
    (2,): {END: 1.0},
    (3,): {END: 1.0},
}


class TableModel:
    def __init__(self):
        self.entry_counts = []

    def run_step(self, entries):
        self.entry_counts.append(len(entries))
        return [PROBABILITIES[entry.hypothesis.symbols] for entry in entries]

    def extend_hypothesis(self, hypothesis, outputs, width, min_score):
        return [
            Hypothesis(hypothesis.score + math.log(probability), (*hypothesis.symbols, symbol), (), symbol == END)
            for symbol, probability in list(outputs.items())[:width]
        ]


@pytest.mark.parametrize(("width", "expected"), [(1, [(1, END)]), (2, [(2, END), (1, END)])])
def test_a_wider_beam_finds_the_more_probable_sequence(width, expected):
    model = TableModel()
    assert [[one.symbols for one in turn] for turn in run_search(model, [model, model], width)] == [expected, expected]


@pytest.mark.parametrize(("score_margin", "entry_count"), [(math.inf, 3), (4.0, 2), (0.1, 1)])
def test_the_margin_drops_improbable_hypotheses_before_they_cost_a_step(score_margin, entry_count):
    model = TableModel()
    run_search(model, [model], 4, score_margin)
    assert model.entry_counts[1] == entry_count
