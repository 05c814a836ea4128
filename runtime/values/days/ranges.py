"""Ranges of days, and the choice of a year, month or week for a date that names none. Weeks start on Monday."""

from collections.abc import Callable, Iterable
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

ONE_DAY = timedelta(1)
_RECENT_DAYS = 92
_RECENT_DAYS_ACROSS_NEW_YEAR = 31
_MONTHS_PER_PERIOD = {"month": 1, "quarter": 3, "year": 12}


class DayRange(NamedTuple):
    first: date
    last: date  # inclusive
    is_period: bool = False  # a named period such as "this week"; looking ahead, one under way starts today
    typical_day: date | None = None  # the day for an event "at the end of the month"
    is_span: bool = False  # both ends were said, so an event may last that long
    counted_unit: str | None = None  # "month" in "two months ago", which may mean that whole month
    weekdays: tuple[int, ...] = ()  # "Friday and Sunday" leaves out Saturday

    def contains(self, other: DayRange) -> bool:
        return self.first <= other.first and other.last <= self.last


class Reference(NamedTuple):
    """What a date is relative to. "Tomorrow" follows `today`; "Friday" and "March 5" follow `anchor`."""

    today: date
    anchor: date
    prefer_future: bool
    allows_recent: bool = False  # looking ahead, a date that has just passed is still that date

    def look_ahead_from(self, anchor: date) -> Reference:
        return Reference(self.today, anchor, prefer_future=True)

    def look_back_from(self, anchor: date) -> Reference:
        return Reference(self.today, anchor, prefer_future=False)


# A parsed date. It is a function so that a neighbour can re-anchor it, as "next year" does in "March 5 next year".
type DayExpression = Callable[[Reference], DayRange | None]


def make_day(day: date) -> DayRange:
    return DayRange(day, day)


def make_date(year: int, month: int, day: int) -> DayRange | None:
    try:
        return make_day(date(year, month, day))
    except ValueError:
        return None


def make_months(year: int, month: int, month_count: int, *, is_period: bool = True) -> DayRange:
    first = date(year, month, 1)
    return DayRange(first, first + relativedelta(months=month_count - 1, day=31), is_period)


def get_period(unit: str, day: date, shift: int = 0) -> DayRange:
    """Return the day, week, weekend, month, quarter or year that is `shift` periods after that of `day`."""
    if unit == "day":
        return make_day(day + timedelta(shift))
    if unit in ("week", "weekend"):
        sunday = day + timedelta(6 - day.weekday() + 7 * shift)
        return DayRange(sunday - timedelta(6 if unit == "week" else 1), sunday, is_period=True)
    month_count = _MONTHS_PER_PERIOD[unit]
    year, month_index = divmod(((day.year * 12 + day.month - 1) // month_count + shift) * month_count, 12)
    return make_months(year, month_index + 1, month_count)


def select_nearest(candidates: Iterable[DayRange | None], reference: Reference) -> DayRange | None:
    """Of chronological `candidates`, return the first that has not ended, or looking back the last that has begun."""
    ranges = [candidate for candidate in candidates if candidate]
    if reference.prefer_future:
        return next((days for days in ranges if days.last >= reference.anchor), None)
    return next((days for days in reversed(ranges) if days.first <= reference.anchor), None)


def select_year(
    get_range: Callable[[int], DayRange | None], reference: Reference, qualifier: str = ""
) -> DayRange | None:
    """Choose the year of an annual date. `qualifier` is "this", "next", "last", "coming" or empty."""
    today = reference.today
    if qualifier == "last":
        ranges = [days for year in range(today.year - 8, today.year + 1) if (days := get_range(year))]
        return next((days for days in reversed(ranges) if days.last < today), None)
    if qualifier in ("next", "coming"):
        ranges = [days for year in range(today.year, today.year + 9) if (days := get_range(year))]
        return next((days for days in ranges if days.first > today), None)
    if qualifier == "this" and not reference.prefer_future:
        previous = get_range(today.year - 1)
        return previous if previous and previous.last >= today else get_range(today.year)
    year = reference.anchor.year
    for distance in (1, 8):  # February 29 can be eight years away
        if days := select_nearest(map(get_range, range(year - distance, year + distance + 1)), reference):
            return days
    return None


def select_date_year(month: int, day: int, reference: Reference) -> DayRange | None:
    if reference.prefer_future and reference.allows_recent:
        today = reference.today
        for year, limit in ((today.year, _RECENT_DAYS), (today.year - 1, _RECENT_DAYS_ACROSS_NEW_YEAR)):
            days = make_date(year, month, day)
            if days and 0 <= (today - days.first).days <= limit:
                return days
    return select_year(lambda year: make_date(year, month, day), reference)


def intersect_expressions(left: DayExpression, right: DayExpression) -> DayExpression:
    """Combine two descriptions of one date, as in "Friday next week" or "Monday the 5th". None if they disagree."""

    def evaluate(reference: Reference) -> DayRange | None:
        for inner, outer in ((left, right), (right, left)):
            bounds, alone = outer(reference), inner(reference)
            if bounds is None or alone is None or alone.last - alone.first > bounds.last - bounds.first + ONE_DAY:
                continue
            for _ in range(3):  # "Monday the 5th" may be the 5th of a later month
                days = alone if bounds.contains(alone) else inner(reference.look_ahead_from(bounds.first))
                if days and days.first < bounds.first <= days.last and days.is_period:  # "winter 2025"
                    days = inner(reference.look_ahead_from(days.last + ONE_DAY))
                if days and bounds.first <= days.first <= bounds.last:
                    return days._replace(is_period=days.is_period and bounds.is_period)
                bounds = outer(
                    reference.look_ahead_from(bounds.last + ONE_DAY)
                    if reference.prefer_future
                    else reference.look_back_from(bounds.first - ONE_DAY)
                )
                if bounds is None or abs(bounds.first - reference.today).days > 366 or bounds.first < bounds.last:
                    break
            if alone.first == alone.last and inner(reference.look_ahead_from(alone.last + ONE_DAY)) != alone:
                return None  # trying the other order would move the date to fit the weekday
        return None

    return evaluate
