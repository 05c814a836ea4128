"""The features that compare provided rows with the user's constraints."""

import pytest
from msgspec.structs import replace

from rowtalk.runtime.benchmark.edge import feature_ids
from rowtalk.runtime.benchmark.edge.strategy import EdgeStrategy
from rowtalk.runtime.benchmark.edge.weekdays import find_weekdays
from rowtalk.runtime.benchmark.manifest import BenchmarkManifest, Column, Schema, Table
from rowtalk.runtime.benchmark.state import create_initial_state, finish_turn, start_turn
from rowtalk.runtime.benchmark.vocabulary import RESERVED_SYMBOLS, RESERVED_WORDS
from rowtalk.runtime.model import ports

INNS = Table("inns", (Column("name", "name"), Column("food", "category"), Column("miles", "number")))
FORECAST = Table("forecast", (Column("town", "name"), Column("day", "category")), is_series=True)
MANIFEST = BenchmarkManifest(
    "edge", Schema((INNS, FORECAST)), RESERVED_SYMBOLS, 2, 128, 8, True, lexicon={"french": (("inns", "food"),)}
)
ROWS = [
    {"name": "inn_0", "food": "thai", "miles": "4"},
    {"name": "inn_1", "food": "greek", "miles": "1"},
    {"name": "inn_3", "food": "thai", "miles": "2"},
]


def get_cells_by_feature(*utterances, results=None, manifest=MANIFEST):
    """Return the values of the cells with each feature, after the last utterance. The search itself is "*"."""
    state = create_initial_state(manifest, results or {"inns": ROWS})
    for text in utterances:
        turn = start_turn(manifest, state, text)
        state = finish_turn(manifest, turn, "")
    features = EdgeStrategy(manifest, RESERVED_WORDS).build_features(turn)
    cells = list(zip(features.cells, features.memory_inputs[ports.CELLS], strict=True))
    return [
        [cell.value or "*" for cell, fields in cells if feature in fields[3:]]
        for feature in range(feature_ids.FEATURE_COUNT)
    ]


def test_matching_rows_are_marked_counted_and_ranked_among_themselves():
    cells = get_cells_by_feature("thai food within 1 mile")
    assert cells[feature_ids.BEST_MATCH] == ["*", "inn_0", "inn_3"]
    assert cells[feature_ids.MISMATCH] == ["greek"]
    assert cells[feature_ids.MATCHING_ROW_COUNTS[2]] == ["*"]
    assert (cells[feature_ids.MINIMUM], cells[feature_ids.MAXIMUM]) == (["2"], ["4"])


def test_a_later_constraint_replaces_an_earlier_one_and_persists():
    assert get_cells_by_feature("thai food", "no , greek", "where is it ?")[feature_ids.BEST_MATCH] == ["*", "inn_1"]


def test_a_constraint_that_no_row_satisfies_marks_the_search():
    assert get_cells_by_feature("french food")[feature_ids.MISMATCH] == ["*", "thai", "greek", "thai"]


def test_a_bundle_trained_without_the_features_gets_none():
    cells = get_cells_by_feature("thai food", manifest=replace(MANIFEST, has_row_match_features=False))
    assert cells[feature_ids.BEST_MATCH] == cells[feature_ids.MISMATCH] == cells[feature_ids.MINIMUM] == []
    assert cells[feature_ids.MATCHING_ROW_COUNTS[3]] == ["*"]


@pytest.mark.parametrize(
    ("utterances", "days"),
    [
        (["elmton tomorrow ?"], ["friday"]),
        (["elmton", "today and tomorrow"], ["thursday", "friday"]),
        (["this weekend ?", "in elmton"], ["saturday", "sunday"]),
        (["elmton today", "no , on monday"], ["monday"]),
        (["the next_few_days in elmton"], ["thursday", "friday", "saturday"]),
    ],
)
def test_a_series_of_weekdays_starts_today(utterances, days):
    week = ("thursday", "friday", "saturday", "sunday", "monday")
    cells = get_cells_by_feature(*utterances, results={"forecast": [{"town": "elmton", "day": day} for day in week]})
    assert cells[feature_ids.MISMATCH] == [day for day in week if day not in days]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("is it sunny", ""),
        ("tomorrow's forecast", "friday"),
        ("the day after tomorrow", "saturday"),
        ("in 2 days", "saturday"),
        ("from saturday to monday", "saturday sunday monday"),
        ("monday or wednesday", "monday wednesday"),
        ("this week", "thursday friday saturday sunday"),
        ("tuesday of next week", "tuesday"),
        ("the next two days", "thursday friday"),
        ("a 3 day forecast", "thursday friday saturday"),
        ("this evening", "thursday"),
    ],
)
def test_weekdays_are_relative_to_today(text, expected):
    assert find_weekdays(text, "thursday") == set(expected.split())
