from datetime import date
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowtalk.kb_store.parsing.cell_keys import parse_date_keys, parse_number_key, parse_time_key
from rowtalk.kb_store.parsing.text import normalize, split_words
from rowtalk.kb_store.parsing.units import find_unit

seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def parse_date_key(text):
    return parse_date_keys(text, None)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("O'Neil’s Café & BAR!", "oneils cafe and bar"),
        ("2.5, 1,200 at 9:30; 2027-03-04 or 3/4/2027.", "2.5 1,200 at 9:30 2027-03-04 or 3/4/2027"),
        ("drive-in room_4b 5pm 3rd", "drive in room 4b 5pm 3rd"),
        ("Straße Łódź Cafe\u0301 Søren", "strasse lodz cafe soren"),
        ("Москва हिन्दी 東京", "москва हिन्दी 東京"),
        ("B+ or AB-, C# and c++; plan a-b", "b+ or ab- c# and c++ plan a b"),
        ("... 🙂", ""),
    ],
)
def test_folding(text, expected):
    assert normalize(text) == expected


@seeded
@given(st.text(max_size=40) | st.text("aZ19 '&.,:/-+#é", max_size=20) | st.text("aZ1 '&ßİŉĿæ×", max_size=8))
def test_word_offsets_and_normalize_agree(text):
    words = split_words(text)
    assert " ".join(word.text for word in words) == normalize(text)
    assert [normalize(text[word.start : word.end]) for word in words] == [word.text for word in words]
    assert all(" " not in word.text for word in words)


@pytest.mark.parametrize(
    ("parse_key", "ascending"),
    [
        (partial(parse_number_key, unit="km"), ["50 ft", "800 m", "1.2 km", "1 mile", "2,5 km", "2,600 m", "30"]),
        (partial(parse_number_key, unit="c"), ["-5 °C", "30F", "0C", "41 degrees Fahrenheit", "6℃"]),
        (partial(parse_number_key, unit="$"), ["($3)", "50 cents", "$4.50", "12 €", "$1,200.25", "1.300,5 €"]),
        (partial(parse_number_key, unit="h"), ["45 min", "1 hour", "1h 5min"]),
        (parse_time_key, ["12 am", "0:30", "9:30 am", "10-11 a.m.", "11-1 pm", "noon", "2 pm", "14:05:00", "18h30"]),
        (
            parse_date_key,
            ["2027-03-04", "5 March 2027", "Sat, Mar 6th, 2027", "13.03.2027", "3/25/2027", "2027/3/26 9:00"],
        ),
    ],
)
def test_cells_sort_by_value(parse_key, ascending):
    keys = list(map(parse_key, ascending))
    assert None not in keys
    assert keys == sorted(set(keys))


def test_ambiguous_or_invalid_cell_has_no_key():
    assert parse_date_key("3/4/2027") is parse_date_key("2027-02-30") is None
    assert parse_time_key("25:00") is parse_time_key("9") is None
    assert parse_number_key("9 Elm Street", None) is parse_number_key("7-Eleven", None) is None


@seeded
@given(st.dates(date(1000, 1, 1)), st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%a, %b %d, %Y", "%d.%m.%Y", "%d-%b-%Y"]))
def test_formatted_date_round_trips(day, date_format):
    assert parse_date_keys(day.strftime(date_format), "dmy")[0] == day.isoformat()


@seeded
@given(st.text("0123456789 .,:/-+()$eapmhT²٣", max_size=14))
def test_any_cell_has_finite_keys_or_none(text):
    keys = (parse_number_key(text, "km"), parse_time_key(text), parse_date_keys(text, "unix")[1])
    assert all(key is None or abs(key) < float("inf") for key in keys)


def test_units():
    assert find_unit("miles") == find_unit("mi") != find_unit("km")
    assert find_unit("dollars") == find_unit("$")
    assert find_unit("cats") is None
