"""Finds the dates, times and numbers in an utterance. It recognizes values, not intents."""

import re
from collections.abc import Container, Sequence
from datetime import datetime
from typing import NamedTuple

from rowtalk.kb_store.parsing.text import Word
from rowtalk.runtime.values.clock_parser import CLOCK_PREPOSITIONS, DAY_PARTS
from rowtalk.runtime.values.days.holidays import HOLIDAY_WORDS
from rowtalk.runtime.values.days.ranges import Reference
from rowtalk.runtime.values.number_parser import match_quantity
from rowtalk.runtime.values.phrase_parser import match_phrase
from rowtalk.runtime.values.time_parser import truncate_to_minute
from rowtalk.runtime.values.tokens import TokenStream, tokenize

# Each temporal phrase holds a number, a weekday, a month or one of these words.
_ANCHOR_WORDS = frozenset(
    word + suffix
    for word in (
        *DAY_PARTS,
        *"""today tomorrow yesterday tonight noon midnight now currently moment later minute hour day week weekend
        weekday workday fortnight month quarter year decade spring summer autumn winter daily everyday weekly biweekly
        fortnightly monthly quarterly yearly annually ytd mtd q1 q2 q3 q4 fifties sixties seventies eighties
        nineties""".split(),  # noqa: SIM905
    )
    for suffix in ("", "s")
).union(HOLIDAY_WORDS)
# The words that may start a phrase before its anchor.
_LEADING_WORDS = frozenset(
    """a the this these next last past previous current coming in within from between every each once all whole entire
    half couple few right at before after since until by through starting early late mid end beginning start middle
    rest so earlier st saint boxing good black palm ash labor labour memorial victoria independence mother mothers
    father fathers veteran veterans president presidents canada columbus groundhog earth mardi cinco""".split()  # noqa: SIM905
)
_MAX_LEADING_WORDS = 4
_NUMBER_START = re.compile(r"[\d$€£¥₹]|\.\d|(?:a|half|quarter|couple|minus|negative|twice|dozen|hundred|thousand)$")
_BEFORE_DATE = frozenset(
    {"on", "in", "until", "by", "before", "after", "for", "to", "from", "since", "of", "about", "during"}
)
_AFTER_DATE = r"$|(?:,|at|in|for|to|and|or|with|from|on|until|by|please|then|instead|is|be|like|look|i|do|will|what) "
_AFTER_PRONOUN = r"(?:of|that|thats|which|with|near|nearby|more|place|point) "


class ValueMention(NamedTuple):
    start: int  # word index
    end: int  # exclusive
    is_temporal: bool
    is_numeric: bool


def find_value_mentions(
    text: str, words: Sequence[Word], now: datetime, known_words: Container[str]
) -> list[ValueMention]:
    """Return the maximal temporal and numeric spans of `words`, ordered by start. The two kinds may overlap.

    A temporal span omits a leading "on", "at" or "for", and includes a preposition that changes its value.
    """
    stream = tokenize(text, words, known_words, is_isolated=False)
    temporal = _find_temporal_spans(stream, truncate_to_minute(now))
    numeric = _find_numeric_spans(stream)
    return [ValueMention(*span, span in temporal, span in numeric) for span in sorted(temporal | numeric)]


def _get_word_span(stream: TokenStream, start: int, end: int) -> tuple[int, int]:
    last_token = stream.tokens[stream.text.rfind(" ", 0, end - 1) + 1]
    return stream.tokens[start].start, last_token.end


def _find_temporal_spans(stream: TokenStream, now: datetime) -> set[tuple[int, int]]:
    offsets = list(stream.tokens)
    starts: set[int] = set()
    for index, token in enumerate(stream.tokens.values()):
        if token.text[0] in "WM0123456789" or token.text in _ANCHOR_WORDS:
            leading = offsets[max(index - _MAX_LEADING_WORDS, 0) : index]
            starts.update(offset for offset in leading if stream.tokens[offset].text in _LEADING_WORDS)
            starts.add(offsets[index])
    reference = Reference(now.date(), now.date(), prefer_future=True)
    spans, covered = set(), 0
    for start in sorted(starts):
        if start >= covered:
            end = match_phrase(stream, start, now, reference)[1]
            if end > start and not _is_ordinary_usage(stream, start, end):
                spans.add(_get_word_span(stream, start, end))
                covered = end
    return spans


def _is_ordinary_usage(stream: TokenStream, start: int, end: int) -> bool:
    """Return whether a short match is more likely not a date or time: "may I", "the second one", "quiz night"."""
    text, previous = stream.text[start : end - 1], stream.get_previous_token(start)
    source = stream.tokens[start].source
    if re.fullmatch(r"(?:1[5-9]|2[01])\d\d|(?:19|20) \d\d", text):
        return False
    if re.fullmatch(r"[\d.]+", text):
        return source == "one" and bool(stream.match(_AFTER_PRONOUN, end))
    if ordinal := re.fullmatch(r"(?:the )?(\d+)th", text):
        is_small = int(ordinal[1]) <= 3 and stream.is_spelled(start + ordinal.start(1))
        is_introduced = previous in ("on", "until", "by") or (not is_small and (source == "the" or not previous))
        return not (is_introduced and stream.match(_AFTER_DATE, end))
    if text.startswith("the ") and stream.tokens[start + 4].source in ("sun", "sat", "fall", "march", "may"):
        return end - start <= len("the autumn ") and not (previous == "in" and text == "the autumn")
    if " " in text:
        return text == "the quarter"
    if source in ("may", "mar", "march", "jan", "sat", "sun", "wed", "mon", "fall", "spring"):
        return previous not in _BEFORE_DATE or bool(stream.match("nav ", end))
    if text in ("night", "nights"):
        return previous != "at"
    if text in DAY_PARTS:
        return previous == "good" or (not previous and stream.get_token(end) == ",")
    return text in ("24/7", "week", "month", "quarter", "year")


def _find_numeric_spans(stream: TokenStream) -> set[tuple[int, int]]:
    spans, covered = set(), 0
    for start, token in stream.tokens.items():
        if start < covered or not _NUMBER_START.match(token.text) or not (result := match_quantity(stream, start)):
            continue
        end = result[1]
        if token.source == "one" and end == start + 2:  # the pronoun of "the cheap one"
            previous = stream.get_previous_token(start)
            is_counted = previous in CLOCK_PREPOSITIONS or previous in (
                "than",
                "least",
                "most",
                "exactly",
                "only",
                "top",
            )
            if not is_counted or stream.match(_AFTER_PRONOUN, end):
                continue
        spans.add(_get_word_span(stream, start, end))
        covered = end
    return spans
