"""Finds the weekdays that an utterance asks for, in a series of weekdays without dates.

Trained bundles depend on these readings, so they are kept apart from `runtime.values`, whose readings may improve.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from rowtalk.kb_store.parsing.text import normalize

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_RELATIVE_DAYS = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_COUNTS = {"a": 1, "one": 1, "two": 2, "couple": 2, "few": 3, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7}
_SPELLINGS = {
    **dict.fromkeys(("tmrw", "tmr", "tomoro", "tomorro", "tomorow", "tommorow", "tommorrow", "tomarrow"), "tomorrow"),
    **dict.fromkeys(("wed", "weds", "wensday", "wendsday", "wednsday", "wedensday", "wenesday"), "wednesday"),
    **dict.fromkeys(("thu", "thur", "thurs", "thrusday", "thurday", "thusday"), "thursday"),
    **dict.fromkeys(("tue", "tues", "teusday", "tusday", "tuseday"), "tuesday"),
    **{"mon": "monday", "fri": "friday", "tonite": "tonight"},
    **{f"{word}s": word for word in (*WEEKDAYS, "yesterday", "today", "tomorrow", "tonight", "weekend")},
}
_DAY = "|".join((*WEEKDAYS, "yesterday", "today", "tonight", "tomorrow"))
_COUNT = rf"(?:a )?(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})(?: of)?"
_WEEK = "week(?:s)?"

type _Reader = Callable[[re.Match[str], int], Iterable[int]]  # takes today's weekday, and returns offsets from today


def _get_offset(day: str, today: int) -> int:
    return _RELATIVE_DAYS[day] if day in _RELATIVE_DAYS else (WEEKDAYS.index(day) - today) % 7


def _get_day_count(match: re.Match[str]) -> int:
    count = _COUNTS.get(match["count"]) or int(match["count"])
    return count * 7 if match["unit"].startswith("week") else count


def _read_range(match: re.Match[str], today: int) -> Iterable[int]:
    first, last = (_get_offset(day, today) for day in match.groups() if day)
    return range(first, first + (last - first) % 7 + 1)


# At each position, the first pattern that matches applies.
_PATTERNS: dict[str, _Reader] = {
    rf"(?:from ({_DAY}) (?:to|until|till)|between ({_DAY}) and|({_DAY}) (?:through|thru)) ({_DAY})": _read_range,
    rf"day after ({_DAY})": lambda match, today: [_get_offset(match[1], today) + 1],
    rf"day before ({_DAY})": lambda match, today: [_get_offset(match[1], today) - 1],
    rf"in {_COUNT} (?P<unit>days?|{_WEEK})": lambda match, _: [_get_day_count(match)],
    rf"{_COUNT} (?P<unit>days?|{_WEEK}) from (?:now|today)": lambda match, _: [_get_day_count(match)],
    rf"(?:this|next|last) {_WEEK} (?:on )?({_DAY})": lambda match, today: [_get_offset(match[1], today)],
    rf"({_DAY})(?: (?:of )?(?:this|next|last) {_WEEK})?": lambda match, today: [_get_offset(match[1], today)],
    r"this (?:morning|afternoon|evening)": lambda *_: [0],
    r"(?:next|last|past) weekend": lambda _, today: [5 - today, 6 - today],
    r"weekend": lambda _, today: range(max(0, 5 - today), 7 - today),
    rf"(?:the (?:coming|upcoming) week|the week ahead|(?:next|last) (?:{_WEEK}|month)|this month)": lambda *_: range(7),
    rf"(?:this|the) {_WEEK}|(?:whole|entire|coming|upcoming|all|rest of) week": lambda _, today: range(7 - today),
    rf"(?:next|coming|upcoming) {_COUNT} (?P<unit>days?|{_WEEK})": lambda match, _: range(_get_day_count(match))[:7],
    rf"(?!a |one |1 |few ){_COUNT} (?P<unit>day)": lambda match, _: range(_get_day_count(match))[:7],
}
_READERS = [(re.compile(f"(?:{pattern}) "), reader) for pattern, reader in _PATTERNS.items()]


@lru_cache(maxsize=1024)
def find_weekdays(text: str, today: str) -> frozenset[str]:
    """`today` is the name of a weekday."""
    text = "".join(f"{_SPELLINGS.get(word, word)} " for word in normalize(text).split())
    today_index, position = WEEKDAYS.index(today), 0
    offsets: list[int] = []
    while position < len(text):
        for pattern, read_offsets in _READERS:
            if match := pattern.match(text, position):
                offsets += read_offsets(match, today_index)
                position = match.end()
                break
        else:
            position = text.index(" ", position) + 1
    return frozenset(WEEKDAYS[(today_index + offset) % 7] for offset in offsets)
