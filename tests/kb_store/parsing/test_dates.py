from datetime import date

import pytest

from rowtalk.kb_store.parsing.dates import read_date, read_time


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("25/03/2027", {"dmy": date(2027, 3, 25)}),
        ("03.25.2027", {"mdy": date(2027, 3, 25)}),
        ("03.04.2027", {"dmy": date(2027, 4, 3), "mdy": date(2027, 3, 4)}),
        ("25/03/99", {"dmy": date(1999, 3, 25)}),
        ("25/03/55", {}),
        ("1.2.3", {}),
        ("31/02/2027", {}),
    ],
)
def test_read_date_returns_each_valid_order(text, expected):
    assert read_date(text) == (expected, "")


@pytest.mark.parametrize(("latest_year", "expected_year"), [(2054, 1955), (2055, 2055), (1900, 1855)])
def test_latest_year_selects_the_century(latest_year, expected_year):
    assert read_date("25/03/55", latest_year=latest_year)[0] == {"dmy": date(expected_year, 3, 25)}


@pytest.mark.parametrize(("text", "expected"), [("9:30 pm", 1290), ("12 am", 0), ("11-1 pm", 660), ("25:30", None)])
def test_read_time_returns_minutes_since_midnight(text, expected):
    assert read_time(text) == expected
