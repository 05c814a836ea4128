"""Temporal and numeric spans of an utterance, and whole-text quantities."""

import re
from datetime import datetime

import pytest

from rowtalk.kb_store.parsing.text import split_words
from rowtalk.runtime.values.mentions import find_value_mentions
from rowtalk.runtime.values.number_parser import parse_quantity

NOW = datetime(2027, 3, 3, 10, 15)
KNOWN_WORDS = frozenset({"sundae", "sundry", "toady", "mourning", "evenly"})
TEMPORAL_SPANS = """what is on [tomorrow at 3 pm]?|[today's] weather|spent [last month] on coffee|orders in [2025]
|add choir on [Thursday from 7 to 8 pm] with Al|move it to [the 2nd] please|remind me [in 2 hours] to call
|swimming [every Tuesday at 6 pm]|dinner at [seven thirty p m]|sales [since March]|on [sat]|at [seven]
|move [Friday] to [3 pm]|rain [this weekend] in Rome|[the last 30 days]|is it open [right now]|on [Christmas eve]
|the cheap one|which one am I going to|at one of them|the second one|2nd nearest|take me to the second|on 5th Avenue
|may I ask|where is the sun|I sat down|set the sat nav|good morning|Morning, you|quiz night|a sundae|with Frida|Corning
|open 24/7|room 4b|more than 5|lunch with Al|within 3 miles|which month was best|in New York"""
NUMERIC_SPANS = """within [two miles]|under $[20] each|top [3] of [2020]|the [second] one|the cheap one|at [seven]
|a [2-mile] walk|more than [one] pet|below -[5]°|within [half a mile]|a dog|01223|[1.5 million] people"""
QUANTITIES = {
    (2, "mi"): "two miles|a couple of miles|2-mile|about 2 miles away",
    (2.5, "km"): "2.5km|two and a half kilometres|two point five km",
    (0.5, "mi"): "half a mile|a half mile|.5 miles|1/2 mile",
    (0.25, "mi"): "a quarter of a mile",
    (1, "mi"): "a mile|one mile",
    (1.5, "mi"): "a mile and a half|1 1/2 miles",
    (20, "$"): "$20|twenty bucks|20$",
    (4.5, "$"): "$4.50|four dollars and fifty cents",
    (-5, "degree"): "minus five degrees|-5°|five degrees below zero",
    (70, "f"): "70F|70°F|seventy degrees fahrenheit",
    (250, "m"): "two hundred and fifty metres",
    (135, "min"): "2 hours 15 minutes",
    (1200, None): "1,200|a thousand two hundred|twelve hundred|1.2k|1200.0",
    (1_500_000, None): "1.5 million|one million five hundred thousand",
    (2026, None): "2026|twenty twenty six|two thousand and twenty six",
    (25, None): "twenty-five|twenty fifth",
    (-3, None): "-3|negative three",
    (0, None): "0|zero",
    (1, None): "one|once|a single",
    (15, "%"): "15%|fifteen percent",
}


def assert_marked_spans(marked, flag):
    text = re.sub(r"[\[\]]", "", marked)
    words = split_words(text)
    mentions = [mention for mention in find_value_mentions(text, words, NOW, KNOWN_WORDS) if getattr(mention, flag)]
    spans = [text[words[mention.start].start : words[mention.end - 1].end] for mention in mentions]
    assert spans == re.findall(r"\[(.*?)\]", marked)


@pytest.mark.parametrize("marked", TEMPORAL_SPANS.split("|"))
def test_temporal_spans(marked):
    assert_marked_spans(marked, "is_temporal")


@pytest.mark.parametrize("marked", NUMERIC_SPANS.split("|"))
def test_numeric_spans(marked):
    assert_marked_spans(marked, "is_numeric")


@pytest.mark.parametrize(
    ("text", "expected"), [(text, expected) for expected, texts in QUANTITIES.items() for text in texts.split("|")]
)
def test_quantities(text, expected):
    assert parse_quantity(text) == expected


@pytest.mark.parametrize("text", ["", "cheap", "5 or 6", "more than 5", "01223", "1,23", "9" * 400, "not 5"])
def test_text_that_is_not_one_quantity_gives_none(text):
    assert parse_quantity(text) is None
