"""The `recurrence` cell: RFC 5545 RRULE, EXDATE and RDATE lines. The row's date is the first day of the series."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from heapq import merge
from itertools import groupby
from typing import TYPE_CHECKING

from rowtalk.runtime.values.vocabulary import WEEKDAY_CODES

if TYPE_CHECKING:
    from dateutil.rrule import rrule, rruleset

# An event repeats at most daily, and has one time of day.
_SUPPORTED_PARTS = frozenset(
    {
        "FREQ",
        "INTERVAL",
        "COUNT",
        "UNTIL",
        "WKST",
        "BYDAY",
        "BYMONTHDAY",
        "BYMONTH",
        "BYSETPOS",
        "BYYEARDAY",
        "BYWEEKNO",
    }
)
_DATE_LINE = re.compile(r"(EXDATE|RDATE)(?:;[^:]*)?:((?:\d{8}(?:T\d{6}Z?)?,?)+)")


@dataclass(frozen=True, slots=True)
class Series:
    first_day: date
    rule: str  # the RRULE value; empty if the cell has only RDATE lines
    excluded_days: frozenset[date] = frozenset()
    extra_days: frozenset[date] = frozenset()

    @property
    def parts(self) -> dict[str, str]:
        return _split_rule(self.rule)

    @property
    def is_finite(self) -> bool:
        return not self.rule or "COUNT=" in self.rule or "UNTIL=" in self.rule

    def iterate_days(self, start: date = date.min) -> Iterator[date]:
        """Yield the days of the occurrences from `start` on, in order. The iterator may be endless."""
        rule_days = _compile_rule(self.rule, self.first_day) if self.rule else ()
        days = merge([self.first_day], sorted(self.extra_days), map(datetime.date, rule_days))
        return (day for day, _ in groupby(days) if day >= start and day not in self.excluded_days)

    def exclude_day(self, day: date) -> Series:
        return replace(self, excluded_days=self.excluded_days | {day})

    def split_at(self, day: date) -> tuple[Series | None, Series]:
        """Return the series of the occurrences before `day`, if there is any, and that of the others."""
        if next(self.iterate_days(), day) >= day:
            return None, self
        parts, last_day = self.parts, day - timedelta(1)
        if "COUNT" in parts:
            *_, last = _compile_rule(self.rule, self.first_day)
            del parts["COUNT"]
            parts["UNTIL"] = _format_day(last.date())
        earlier_rule = (
            _join_rule(parts | {"UNTIL": min(_format_day(last_day), parts.get("UNTIL", "9"))}) if parts else ""
        )
        earlier, later = (
            [
                frozenset(other for other in days if (other < day) == is_earlier)
                for days in (self.excluded_days, self.extra_days)
            ]
            for is_earlier in (True, False)
        )
        return Series(self.first_day, earlier_rule, *earlier), Series(day, _join_rule(parts), *later)

    def shift_days(self, offset: timedelta) -> Series | None:
        """Move every occurrence by `offset`. Returns None if no rule expresses the result."""
        parts, first_day = self.parts, self.first_day + offset
        selectors = {name for name in parts if name.startswith("BY")}
        if parts.get("FREQ") in ("MONTHLY", "YEARLY"):
            is_same_month = first_day.replace(day=1) == self.first_day.replace(day=1)
            if selectors - {"BYMONTHDAY"} or not is_same_month or max(first_day.day, self.first_day.day) > 28:
                return None
            if parts.pop("BYMONTHDAY", str(self.first_day.day)) != str(self.first_day.day):
                return None
        elif selectors == {"BYDAY"}:
            indices = [WEEKDAY_CODES.index(code[-2:]) + offset.days for code in parts["BYDAY"].split(",")]
            parts["BYDAY"] = ",".join(WEEKDAY_CODES[index] for index in sorted(index % 7 for index in indices))
            if len(indices) > 1 and parts.get("INTERVAL", "1") != "1":
                parts["WKST"] = WEEKDAY_CODES[(WEEKDAY_CODES.index(parts.get("WKST", "MO")) + offset.days) % 7]
        elif selectors:
            return None
        if "UNTIL" in parts:
            parts["UNTIL"] = _format_day(date.fromisoformat(parts["UNTIL"][:8]) + offset)
        excluded_days, extra_days = (
            frozenset(day + offset for day in days) for days in (self.excluded_days, self.extra_days)
        )
        return Series(first_day, _join_rule(parts), excluded_days, extra_days)

    def format_cell(self) -> str:
        lines = [f"RRULE:{self.rule}"] if self.rule else []
        for name, days in (("RDATE", self.extra_days), ("EXDATE", self.excluded_days)):
            if days:
                lines.append(f"{name};VALUE=DATE:{','.join(map(_format_day, sorted(days)))}")
        return "\n".join(lines)


@lru_cache(maxsize=4096)
def parse_series(cell: str, first_day: date) -> Series | None:
    """Return None if `cell` is not a supported recurrence."""
    rule = ""
    days: dict[str, set[date]] = {"EXDATE": set(), "RDATE": set()}
    try:
        for line in cell.upper().split():
            if match := _DATE_LINE.fullmatch(line):
                days[match[1]].update(date.fromisoformat(value[:8]) for value in match[2].split(",") if value)
            elif rule:
                return None
            else:
                rule = line.removeprefix("RRULE:").rstrip(";")
                _compile_rule(rule, first_day)
    except ValueError, TypeError, KeyError, OverflowError:
        return None
    return Series(first_day, rule, frozenset(days["EXDATE"]), frozenset(days["RDATE"]))


def find_first_day(rule: str, start: date) -> date | None:
    """Return the first day from `start` on that `rule` selects. An interval counts from that day."""
    parts = _split_rule(rule)
    parts.pop("INTERVAL", None)
    first = next(iter(_compile_rule(_join_rule(parts), start)), None)
    return first.date() if first else None


@lru_cache(maxsize=4096)
def _compile_rule(rule: str, first_day: date) -> rrule | rruleset:
    from dateutil.rrule import rrulestr

    parts = _split_rule(rule)
    interval, selectors = int(parts.get("INTERVAL", 1)), {name for name in parts if name.startswith("BY")}
    if (
        parts.get("FREQ") not in ("DAILY", "WEEKLY", "MONTHLY", "YEARLY")
        or parts.keys() - _SUPPORTED_PARTS
        or interval < 1
    ):
        raise ValueError(f"unsupported rule {rule}")
    # dateutil searches to the year 9999 for an occurrence of a rule that has none, which takes seconds at these rates.
    if parts["FREQ"] in ("DAILY", "WEEKLY") and selectors - {"BYDAY", "BYMONTH"}:
        raise ValueError(f"unsupported selectors in {rule}")
    if parts["FREQ"] == "DAILY" and selectors and interval % 7 == 0:
        raise ValueError(f"unsupported interval in {rule}")
    if "UNTIL" in parts:
        parts.pop("COUNT", None)
        parts["UNTIL"] = _format_day(date.fromisoformat(parts["UNTIL"][:8]))
    return rrulestr(_join_rule(parts), dtstart=datetime.combine(first_day, time()), cache=True)


def _split_rule(rule: str) -> dict[str, str]:
    return dict(part.partition("=")[::2] for part in rule.split(";") if part)


def _join_rule(parts: dict[str, str]) -> str:
    return ";".join(f"{name}={value}" for name, value in parts.items())


def _format_day(day: date) -> str:
    return day.isoformat().replace("-", "")
