"""Spoken recurrences, as RFC 5545 RRULE values."""

import re

from rowtalk.runtime.values.tokens import TokenStream
from rowtalk.runtime.values.vocabulary import WEEKDAY_CODES

_FREQUENCIES = {"day": "DAILY", "week": "WEEKLY", "month": "MONTHLY", "year": "YEARLY"}
_ADVERBS = {
    "daily": ("day", 1),
    "everyday": ("day", 1),
    "weekly": ("week", 1),
    "biweekly": ("week", 2),
    "fortnightly": ("week", 2),
    "monthly": ("month", 1),
    "quarterly": ("month", 3),
    "yearly": ("year", 1),
    "annually": ("year", 1),
    "annual": ("year", 1),
}
_MULTIPLES = {"fortnight": ("week", 2), "quarter": ("month", 3)}
_SEPARATOR = r"(?:, |and |- |to |through )"
_WEEKDAY_LIST = (
    rf"(?:W\ds?|weekdays?|weekends?|workdays?|week days?|working days?) (?:{_SEPARATOR}*(?:every |on )?W\ds? )*"
)
_EVERY = r"(?:every|each) (?:single )?"
_POSITION = r"(?:the )?(?:([1-5])th|last) W(\d) "
_OF_EVERY_MONTH = r"(?:(?:of|in) )?(?:every|each) month |monthly "


def match_recurrence(stream: TokenStream, start: int) -> tuple[str, int] | None:
    """Return the rule at offset `start`, and the offset after it."""
    start = stream.skip(r"(?:(?:repeating|repeats|repeated|repeat|recurring) )?", start)
    for pattern in (
        rf"{_POSITION}(?:{_OF_EVERY_MONTH})",
        rf"{_EVERY}{_POSITION}(?:of|in) (?:the|every|each) month ",
        rf"(?:{_EVERY}month|monthly) on {_POSITION}",
        rf"{_EVERY}(?:([134])th|last) W(\d) ",
    ):
        if match := stream.match(pattern, start):
            return f"FREQ=MONTHLY;BYDAY={match[1] or -1}{WEEKDAY_CODES[int(match[2])]}", match.end()
    day_of_month = r"(?:the )?(?:([12]?[1-9]|[123]0|31)th (?:day )?|last day |(?<=the )end )"
    for pattern in (
        rf"{day_of_month}(?:{_OF_EVERY_MONTH})",
        rf"{_EVERY}{day_of_month}of (?:the|every|each) month ",
        rf"(?:{_EVERY}month|monthly) on {day_of_month}",
    ):
        if match := stream.match(pattern, start):
            return f"FREQ=MONTHLY;BYMONTHDAY={match[1] or -1}", match.end()
    if match := stream.match(rf"(?:{_EVERY}|(?=alternate))(other |alternate |2th )?({_WEEKDAY_LIST})", start):
        return _format_rule("week", 2 if match[1] else 1, _parse_weekdays(match[2])), match.end()
    if frequency := _match_frequency(stream, start):
        unit, interval, end = frequency
        if unit == "week" and (match := stream.match(rf"(?:on )?({_WEEKDAY_LIST})", end)):
            return _format_rule(unit, interval, _parse_weekdays(match[1])), match.end()
        if (unit, interval) == ("day", 1) and (
            match := stream.match(rf"(?:except|but) (?:on )?({_WEEKDAY_LIST})", end)
        ):
            weekdays = set(range(7)) - _parse_weekdays(match[1])
            return (_format_rule("week", 1, weekdays), match.end()) if weekdays else None
        return _format_rule(unit, interval, set()), end
    match = stream.match(rf"(?:the )?({_WEEKDAY_LIST})", start)
    if match and (
        re.search(r"s |(?:week|work)day ", match[1]) or stream.match(r"\w+(?:ing|noon|night)s ", match.end())
    ):
        return _format_rule("week", 1, _parse_weekdays(match[1])), stream.skip(
            r"weekly |(?:every|each) week ", match.end()
        )
    return None


def get_rule_weekdays(rule: str) -> tuple[int, ...]:
    """Return the weekdays that `rule` lists, with 0 for Monday."""
    codes = rule.partition("BYDAY=")[2].partition(";")[0]
    return tuple(index for index, code in enumerate(WEEKDAY_CODES) if code in codes)


def _match_frequency(stream: TokenStream, start: int) -> tuple[str, int, int] | None:
    """Return the unit, the interval and the end offset. A part of the day in "every morning" is left unconsumed."""
    if (token := stream.get_token(start)) in _ADVERBS:
        return *_ADVERBS[token], start + len(token) + 1
    match = stream.match(
        rf"(?:{_EVERY}|once (?:a |per |every ))(?:(other)|([1-9]\d?)(?:th)?)? ?"
        r"(?:(day|week|fortnight|month|quarter|year)s? |(?=(?:morning|afternoon|evening|night) )|(?=(M)\d))",
        start,
    )
    if match is None:
        return None
    if match[4]:
        return ("year", 1, match.end()) if not (match[1] or match[2]) else None
    unit, multiple = _MULTIPLES.get(match[3], (match[3] or "day", 1))
    return unit, multiple * (2 if match[1] else int(match[2] or 1)), match.end()


def _parse_weekdays(text: str) -> set[int]:
    weekdays = {5, 6} if "weekend" in text else set() if text[0] == "W" else set(range(5))
    for first, last in re.findall(r"W(\d)s? (?:(?:-|to|through) W(\d))?", text):
        weekdays |= {(int(first) + step) % 7 for step in range((int(last or first) - int(first)) % 7 + 1)}
    return weekdays


def _format_rule(unit: str, interval: int, weekdays: set[int]) -> str:
    parts = [f"FREQ={_FREQUENCIES[unit]}"]
    if interval > 1:
        parts.append(f"INTERVAL={interval}")
    if weekdays:
        parts.append("BYDAY=" + ",".join(WEEKDAY_CODES[weekday] for weekday in sorted(weekdays)))
    return ";".join(parts)
