"""Dates and periods that one phrase names: "Friday", "March 5", "last month", "Q1", "Christmas"."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial

from rowtalk.runtime.values.days.holidays import HOLIDAY_PATTERN, get_holiday
from rowtalk.runtime.values.days.ranges import (
    DayExpression,
    DayRange,
    Reference,
    get_period,
    make_date,
    make_day,
    make_months,
    select_date_year,
    select_nearest,
    select_year,
)
from rowtalk.runtime.values.tokens import TokenStream

type Match = re.Match[str]

YEAR = r"(?:1[5-9]\d\d|2[01]\d\d|(?:19|20) \d\d) (?!am |pm |oclock )"
_NOT_CLOCK = r"(?!am |pm |oclock |a |p )"
_QUALIFIER = (
    r"(?:the )?(?:this (?=coming |past |next |last ))?(?:(?P<qualifier>this|current|next|coming|last|past|previous) )?"
)
_QUALIFIERS = {"current": "this", "past": "last", "previous": "last"}
_SHIFTS = {"last": -1, "next": 1}
_NEAR_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_SEASON_MONTHS = {"spring": 3, "summer": 6, "autumn": 9, "winter": 12}
_DECADES = {"fifties": 50, "sixties": 60, "seventies": 70, "eighties": 80, "nineties": 90}


def match_named_days(stream: TokenStream, start: int) -> list[tuple[DayExpression, int]]:
    """Return each reading at offset `start` with the offset after it, longest first."""
    readings: list[tuple[DayExpression, int]] = [
        (partial(evaluate, match), match.end())
        for pattern, evaluate in _RULES
        if (match := stream.match(pattern, start))
    ]
    return sorted(readings, key=lambda reading: -reading[1])


def _get_qualifier(match: Match) -> str:
    return _QUALIFIERS.get(match["qualifier"], match["qualifier"] or "")


def _parse_year(text: str, reference: Reference) -> int:
    """A two-digit year is at most 20 years ahead."""
    year = int(text.replace(" ", ""))
    latest = reference.today.year + 20
    return year if len(text.strip()) > 2 else latest - (latest - year) % 100


def _evaluate_near_day(match: Match, reference: Reference) -> DayRange:
    return make_day(reference.today + timedelta(_NEAR_DAYS.get(match[1], 0)))


def _evaluate_weekday(match: Match, reference: Reference) -> DayRange:
    weekday, qualifier, today = int(match["weekday"]), _get_qualifier(match), reference.today
    monday = today - timedelta(today.weekday())
    if match["after_next"] or qualifier == "next":
        return make_day(monday + timedelta(weekday + (14 if match["after_next"] else 7)))
    if qualifier == "last":
        return make_day(today - timedelta((today.weekday() - weekday - 1) % 7 + 1))
    if qualifier == "this" and not reference.prefer_future:
        return make_day(monday + timedelta(weekday))
    anchor = today if qualifier else reference.anchor
    if qualifier or reference.prefer_future:
        return make_day(anchor + timedelta((weekday - anchor.weekday()) % 7))
    return make_day(anchor - timedelta((anchor.weekday() - weekday) % 7))


def _evaluate_date(match: Match, reference: Reference) -> DayRange | None:
    month, day = int(match["month"]), int(match["day"])
    if match["year"]:
        return make_date(_parse_year(match["year"], reference), month, day)
    return select_date_year(month, day, reference)


def _evaluate_numeric_date(match: Match, reference: Reference) -> DayRange | None:
    """Digits are a date only if exactly one order of day and month fits them. Dots put the day first."""
    first, second = int(match["first"]), int(match["second"])
    orders = {(second, first)} if match["mark"] == "." else {(first, second), (second, first)}
    year = _parse_year(match["year"], reference) if match["year"] else None
    readings = [
        make_date(year, month, day) if year else select_date_year(month, day, reference) for month, day in orders
    ]
    valid_readings = [days for days in readings if days]
    return valid_readings[0] if len(valid_readings) == 1 else None


def evaluate_day_of_month(day: int, reference: Reference) -> DayRange | None:
    months = (get_period("month", reference.anchor, shift).first for shift in range(-2, 3))
    return select_nearest((make_date(month.year, month.month, day) for month in months), reference)


def _evaluate_months(month: int, month_count: int, match: Match, reference: Reference) -> DayRange | None:
    if match["year"]:
        return make_months(_parse_year(match["year"], reference), month, month_count, is_period=False)
    return select_year(lambda year: make_months(year, month, month_count), reference, _get_qualifier(match))


def _evaluate_month(match: Match, reference: Reference) -> DayRange | None:
    return _evaluate_months(int(match["month"]), 1, match, reference)


def _evaluate_season(match: Match, reference: Reference) -> DayRange | None:
    return _evaluate_months(_SEASON_MONTHS[match["season"]], 3, match, reference)


def _evaluate_quarter(match: Match, reference: Reference) -> DayRange | None:
    return _evaluate_months(3 * int(match["number"] or match["ordinal"]) - 2, 3, match, reference)


def _evaluate_holiday(match: Match, reference: Reference) -> DayRange | None:
    group_index = (match.lastindex or 0) - 1  # group 1 is the qualifier
    return select_year(lambda year: make_day(get_holiday(group_index, year)), reference, _get_qualifier(match))


def _evaluate_period(match: Match, reference: Reference) -> DayRange:
    unit, qualifier, today = match["unit"], _get_qualifier(match), reference.today
    shift = {"after next ": 2, "before last ": -2}.get(match["double"]) or _SHIFTS.get(qualifier, 0)
    if qualifier == "coming" and (unit != "weekend" or today.weekday() == 6):
        shift = 1
    if unit == "weekend" and shift == 0 and not reference.prefer_future and qualifier != "coming":
        shift = -(today.weekday() < (2 if qualifier else 5))  # early in the week, "this weekend" is the last one
    return get_period(unit, today, shift)


def _evaluate_year(match: Match, reference: Reference) -> DayRange:
    return make_months(_parse_year(match[1], reference), 1, 12, is_period=False)


def _evaluate_decade(match: Match, reference: Reference) -> DayRange:
    year = _parse_year(match[1] or str(_DECADES[match[2]]), reference)
    return DayRange(date(year, 1, 1), date(year + 9, 12, 31))


def _evaluate_to_date(match: Match, reference: Reference) -> DayRange:
    unit = match[1] or ("year" if match[2] == "y" else "month")
    return DayRange(get_period(unit, reference.today).first, reference.today)


_OPTIONAL_YEAR = rf"(?:(?:, |of |- )?(?P<year>{YEAR}))?"
_RULES: tuple[tuple[str, Callable[[Match, Reference], DayRange | None]], ...] = (
    (r"(yesterday|today|tomorrow|this day|this date|(?<=for )the day) ", _evaluate_near_day),
    (rf"{_QUALIFIER}W(?P<weekday>\d) (?P<after_next>after next )?", _evaluate_weekday),
    (r"(?P<year>\d{4})(?:[-/.]| )(?P<month>\d\d?)[-/.](?P<day>\d\d?) ", _evaluate_date),
    (r"(?P<day>\d\d?) - M(?P<month>\d+) - (?P<year>\d{4}|\d\d) ", _evaluate_date),
    (rf"{_QUALIFIER}(?:months? of )?M(?P<month>\d+) {_OPTIONAL_YEAR}", _evaluate_month),
    (rf"M(?P<month>\d+) (?:the )?(?P<day>\d\d?)(?:th | {_NOT_CLOCK}){_OPTIONAL_YEAR}", _evaluate_date),
    (
        rf"(?:the |this )?(?P<day>\d\d?)(?:th)? (?:day )?(?:of )?M(?P<month>\d+) (?!\d\d?th ){_OPTIONAL_YEAR}",
        _evaluate_date,
    ),
    (
        r"(?P<first>\d\d?)(?P<mark>/|\.(?=\d+\.)| - (?=\d+ - ))(?P<second>\d\d?)(?:(?P=mark)(?P<year>\d{4}|\d\d))? ",
        _evaluate_numeric_date,
    ),
    (
        r"(?:the )?(\d\d?)th (?:(?:day )?of the month )?",
        lambda match, reference: evaluate_day_of_month(int(match[1]), reference),
    ),
    (r"(?P<qualifier>)(?P<year>[12]\d{3})(?: - |/)(?P<month>0[1-9]|1[0-2]) ", _evaluate_month),
    (rf"{_QUALIFIER}(?P<season>spring|summer|autumn|winter)(?:time| time| season)? {_OPTIONAL_YEAR}", _evaluate_season),
    (
        rf"{_QUALIFIER}(?:q(?:uarter)? ?(?P<number>[1-4])|(?P<ordinal>[1-4])th quarter) {_OPTIONAL_YEAR}",
        _evaluate_quarter,
    ),
    (_QUALIFIER + HOLIDAY_PATTERN, _evaluate_holiday),
    (
        rf"{_QUALIFIER}(?:whole |entire |all |calendar )?(?P<unit>weekend|week|month|quarter|year)"
        r"(?!(?<=quarter) (?:to|past|after|until|before|of a) (?!date))"
        r"(?(qualifier)s?) (?P<double>after next |before last )?",
        _evaluate_period,
    ),
    (rf"(?:the )?(?:year )?({YEAR})", _evaluate_year),
    (rf"(?:the )?(?:((?:19|20)?\d0) s|({'|'.join(_DECADES)})) ", _evaluate_decade),
    (r"(?:(week|month|quarter|year) to date|([ym])td) ", _evaluate_to_date),
)
