"""Dates built from other dates: "the first Monday of June", "a week from Friday", "March 5 to 8"."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial

from dateutil.relativedelta import relativedelta

from rowtalk.runtime.values.days.named import evaluate_day_of_month, match_named_days
from rowtalk.runtime.values.days.ranges import (
    ONE_DAY,
    DayExpression,
    DayRange,
    Reference,
    get_period,
    intersect_expressions,
    make_day,
)
from rowtalk.runtime.values.durations import get_unit_duration, is_whole_days, match_duration
from rowtalk.runtime.values.tokens import TokenStream

type DayMatch = tuple[DayExpression, int]  # with the offset after it

RANGE_LINK = r"(?:-|to|through(?: to)?|until|up to) "
_MAX_DEPTH = 4
_SECTIONS = {"beginning": "start", "early": "start", "mid": "middle", "late": "end"}


def match_day_range(stream: TokenStream, start: int, reference: Reference) -> DayMatch | None:
    """Return the date, or the range between two dates, at offset `start`."""
    opening = stream.match(r"(from|between) ", start)
    offset = opening.end() if opening else start
    first = match_days(stream, offset, reference)
    if bare_day := stream.match(rf"(?:the )?(\d\d?) (?=(?:{RANGE_LINK}|and )(?:the )?\d\d?(?:th)? (?:of )?M)", offset):
        first = first or (partial(evaluate_day_of_month, int(bare_day[1])), bare_day.end())
    if first is None:
        return None
    link = stream.match(rf"{RANGE_LINK}|(?:, )?(and|or) (?:on )?", first[1])
    second = match_days(stream, link.end(), reference) if link else None
    if link and not second and stream.text[offset] == "M" and stream.text[first[1] - 2] in "h0123456789":
        # "March 5 to 8"
        bare_day = stream.match(r"(\d\d?) (?!am |pm |oclock |\d\d )", link.end())
        second = (partial(evaluate_day_of_month, int(bare_day[1])), bare_day.end()) if bare_day else None
    if link and second:
        conjunction = "between" if opening and opening[1] == "between" else link[1]
        expression = partial(_join_days, first[0], second[0], conjunction, stream.text[offset] == "W")
        if expression(reference):
            return expression, second[1]
    return None if opening and opening[1] == "between" else first


def _join_days(
    first: DayExpression, second: DayExpression, conjunction: str | None, is_weekday: bool, reference: Reference
) -> DayRange | None:
    low = first(reference)
    high = second(reference.look_ahead_from(low.first + ONE_DAY)) if low and low.first < date.max else None
    if low is None or high is None:
        return None
    if not is_weekday or high.last < low.first:  # the second date may name the month or year of both
        low = first(reference.look_back_from(high.last)) or low
    if high.last < low.first:
        return None
    is_span = conjunction in (None, "and")
    if conjunction in ("and", "or") and high.first - low.last > ONE_DAY:
        is_pair = low.first == low.last and high.first == high.last and (high.last - low.first).days < 7
        weekdays = tuple(sorted((low.first.weekday(), high.first.weekday())))
        return DayRange(low.first, high.last, is_span=is_span, weekdays=weekdays) if is_pair else None
    return DayRange(low.first, high.last, is_span=is_span)


def match_days(stream: TokenStream, start: int, reference: Reference, depth: int = 0) -> DayMatch | None:
    """Return the longest valid date at offset `start`, narrowed by a date that directly follows it."""
    if depth > _MAX_DEPTH or start >= len(stream.text):
        return None
    readings = match_named_days(stream, start)
    for match_form in (_match_window, _match_offset, _match_section):
        if reading := match_form(stream, start, reference, depth + 1):
            readings.insert(0, reading)
    if not readings:
        return None
    expression, end = max(readings, key=lambda reading: reading[1])
    if expression(reference) is None:
        return None
    if suffix := stream.match(r"(?:long )?(weekend|week) ", end):  # "Easter weekend"
        days = expression(reference)
        if days and days.first == days.last and stream.match(r"(?!W|today|tomorrow|yesterday)", start):
            expression, end = _map_days(expression, partial(_get_surrounding_period, suffix[1])), suffix.end()
    following = match_days(stream, stream.skip(r"(?:, )?(?:(?:of|in|on) )?", end), reference, depth + 1)
    if following and (narrowed := intersect_expressions(expression, following[0]))(reference):
        return narrowed, following[1]
    return expression, end


def _map_days(expression: DayExpression, convert: Callable[[DayRange], DayRange | None]) -> DayExpression:
    return lambda reference: convert(days) if (days := expression(reference)) else None


def _get_surrounding_period(unit: str, days: DayRange) -> DayRange:
    if unit == "week":
        return get_period(unit, days.first)
    weekend = get_period(unit, days.first, -(days.first.weekday() < 2))
    return DayRange(min(weekend.first, days.first), max(weekend.last, days.last))


def _match_window(stream: TokenStream, start: int, reference: Reference, depth: int) -> DayMatch | None:
    """Match "the last 30 days", "the next week" and "7 day". A window includes today."""
    today = reference.today
    if match := stream.match(r"(?:the )?(\d\d?) day (?!ago|from|before|after|later)|the week ahead ", start):
        days = DayRange(today, today + timedelta(int(match[1] or 7) - 1))
        return ((lambda _: days), match.end()) if days.last > today else None
    match = stream.match(r"(the |this |these )?(next|coming|following|last|past|previous) ", start)
    if match is None:
        return None
    length = match_duration(stream, match.end())
    is_rolling = (match[1] == "the " and match[2] not in ("previous", "following")) or (
        match[2] == "past" and match[1] != "this "
    )
    if not length and (unit := stream.match(r"(week|fortnight|month|year|decade) (?!of |in )", match.end())):
        length = (get_unit_duration(unit[1]), unit.end()) if is_rolling or unit[1] in ("fortnight", "decade") else None
    if length is None or not is_whole_days(length[0]):
        return None
    if match[2] in ("last", "past", "previous"):
        days = DayRange(today - length[0] + ONE_DAY, today)
    else:
        days = DayRange(today, today + length[0] - ONE_DAY)
    return (lambda _: days), stream.skip("period ", length[1])


def _match_offset(stream: TokenStream, start: int, reference: Reference, depth: int) -> DayMatch | None:
    """Match "in three days", "two weeks ago", "the day after Friday" and "three Fridays from now"."""
    today = reference.today
    match = stream.match(r"(in )?([1-9]\d?) W(\d)s? ((ago) |from (?:now|today) |time )?", start)
    if match and (match[1] or match[4]):
        sign = -1 if match[5] else 1
        distance = (sign * (int(match[3]) - today.weekday()) - 1) % 7 + 1 + 7 * (int(match[2]) - 1)
        return (lambda _: make_day(today + timedelta(sign * distance))), match.end()
    offset = stream.skip(r"in (?:about |exactly )?", start)
    length = match_duration(stream, offset)
    if not length and (unit := stream.match(r"(?:the )?(day|night|week) (?=after |before )", start)):
        length = (get_unit_duration(unit[1]), unit.end()) if unit[1] != "week" else None
    if length is None or not is_whole_days(length[0]):
        return None
    duration, end = length
    if match := stream.match(r"(ago|back) |from now |time |hence ", end):
        day = today - duration if match[1] else today + duration
        counted = stream.match(r"(?:a )?\w+ (?:of )?(week|month|year)s? (?:ago|back) ", offset)
        return (lambda _: DayRange(day, day, counted_unit=counted[1] if counted else None)), match.end()
    link = stream.match(r"(from|after|before|prior to|on) ", end)
    is_link = link and (link[1] != "on" or (offset == start and duration.days % 7 == 0))
    if link and is_link and (base := match_days(stream, link.end(), reference, depth)):
        shift = -duration if link[1] in ("before", "prior to") else duration
        edge = 0 if link[1] in ("before", "prior to") else 1
        return _map_days(base[0], lambda days: make_day(days[:2][edge] + shift)), base[1]
    if offset == start:
        return None
    day = today + duration
    if duration.days % 7 == 0 and (weekday := stream.match(r"on (?:a |the )?W(\d) ", end)):  # "in two weeks on Friday"
        day, end = day + timedelta(int(weekday[1]) - day.weekday()), weekday.end()
    return (lambda _: make_day(day)), end


def _match_section(stream: TokenStream, start: int, reference: Reference, depth: int) -> DayMatch | None:
    """Match a part of a period: "the end of the month", "the first week of June", "the week of March 10"."""
    select: Callable[[DayRange], DayRange | None]
    if match := stream.match(r"(?:the )?(?:([1-5])th|last|final) (W\d|day|weekend|week|half) (?:of|in) ", start):
        select = partial(_select_nth, int(match[1] or -1), match[2])
    elif match := stream.match(
        r"(?:the )?(?:(beginning|start|middle|end) (?:of )?|(early|mid|late) (?:in |- )?)", start
    ):
        select = partial(_select_section, _SECTIONS.get(match[1] or match[2], match[1]))
    elif match := stream.match(r"(?:the )?(?:rest|remainder) of |later (?:on |in )?", start):
        select = lambda days: DayRange(max(days.first, reference.today), days.last)  # noqa: E731
    elif match := stream.match(r"all (?:of |through )?(?!day )|any day (?:of |in )?|a (?=W\d |weekend )", start):
        select = DayRange._make
    elif match := stream.match(r"(?:so far|earlier) (?:in )?", start):
        select = lambda days: DayRange(days.first, min(days.last, reference.today))  # noqa: E731
    elif match := stream.match(r"(?:the )?(weekend|week) (?:(after|before)|of|starting|beginning) ", start):
        select = partial(_select_adjacent_period, match[1], match[2])
    else:
        return None
    period = match_days(stream, match.end(), reference, depth)
    if period is None:
        return None

    def evaluate(reference: Reference) -> DayRange | None:
        bounds = period[0](reference)
        days = select(bounds) if bounds else None
        if bounds and days and reference.prefer_future and days.last < reference.anchor:
            is_this_month = stream.text.startswith("the month ", match.end())
            later = period[0](reference.look_ahead_from(bounds.last + ONE_DAY))
            later = get_period("month", bounds.first, 1) if is_this_month else later
            days = select(later) if later else None
        return days if days and days.first <= days.last else None

    return evaluate, period[1]


def _select_adjacent_period(unit: str, direction: str | None, days: DayRange) -> DayRange | None:
    if days.first != days.last:
        return None
    if direction is None:
        return _get_surrounding_period(unit, days)
    is_same_week = unit == "weekend" and direction == "after" and days.first.weekday() < 5
    return get_period(unit, days.first, 0 if is_same_week else 1 if direction == "after" else -1)


def _select_nth(position: int, unit: str, period: DayRange) -> DayRange | None:
    """Return item `position` of `period`, counted from 1; -1 is the last."""
    if unit == "half":
        month_count = (period.last - period.first).days // 60
        middle = period.first + (relativedelta(months=month_count) if month_count else relativedelta(days=15))
        days = DayRange(period.first, middle - ONE_DAY) if position == 1 else DayRange(middle, period.last)
        return days if position < 3 and period.contains(days) else None
    length = {"week": 7, "weekend": 2}.get(unit, 1)
    weekday = 5 if unit == "weekend" else int(unit[1]) if unit[0] == "W" else None
    step = 1 if unit == "day" else 7
    if position > 0:
        first = period.first + relativedelta(days=step * (position - 1), weekday=weekday)
    else:
        first = period.last - timedelta(length - 1)
        first -= timedelta(0 if weekday is None else (first.weekday() - weekday) % 7)
    if not period.first <= first <= period.last or period.first == period.last:
        return None
    return DayRange(
        first, min(first + timedelta(length - 1), period.last) if unit == "week" else first + timedelta(length - 1)
    )


def _select_section(section: str, period: DayRange) -> DayRange | None:
    """The start, middle and end are thirds: Monday to Wednesday, Tuesday to Thursday and Friday to Sunday."""
    day_count = (period.last - period.first).days + 1
    if day_count < 7:
        return None
    extent = timedelta(max(day_count // 3, 3) - 1)
    if section == "start":
        return DayRange(period.first, period.first + extent, True, period.first)
    if section == "end":
        return DayRange(period.last - extent, period.last, True, period.last - timedelta(2 * (day_count == 7)))
    middle = period.first + timedelta(2 if day_count == 7 else day_count // 2 - 1 + (day_count < 30))
    return DayRange(middle - extent // 2, middle + extent // 2, True, middle)
