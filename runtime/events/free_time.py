"""Free and busy time."""

from collections.abc import Iterator
from datetime import date, timedelta

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.events.event_table import find_event_table
from rowtalk.runtime.events.occurrences import EventList, list_events
from rowtalk.runtime.events.plan import Event, FreeTimeResult, UnreadableTime
from rowtalk.runtime.events.schedule import SUPPORTED_YEARS, make_reference, parse_literals
from rowtalk.runtime.query.tree import FreeTime, Literal
from rowtalk.runtime.values.time_parser import evaluate_phrase, truncate_to_minute
from rowtalk.runtime.values.time_value import MINUTES_PER_DAY, NOON, TimeValue

DEFAULT_DURATION = 60  # minutes, of an event with no end
DEFAULT_HOURS = (8 * 60, 18 * 60)
MAX_DAYS = 92
_MIN_SLOT = 15  # minutes


def get_interval(event: Event) -> tuple[int, int]:
    """Return the start and the exclusive end in minutes, where day `n` of the ordinal calendar starts at `n * 1440`."""
    assert event.day is not None
    origin, start = event.day.toordinal() * MINUTES_PER_DAY, event.start or 0
    return origin + start, origin + (
        event.end or (MINUTES_PER_DAY if event.start is None else start + DEFAULT_DURATION)
    )


def find_free_time(statement: FreeTime, context: TurnContext) -> FreeTimeResult | UnreadableTime:
    """Search today unless `statement` names days, and at most `MAX_DAYS` of them. Time that has passed is not free."""
    now = truncate_to_minute(context.now)
    literals = [literal for literal in statement.when if isinstance(literal, Literal)]
    phrase = parse_literals(literals, now)
    if isinstance(phrase, UnreadableTime):
        return phrase
    value = evaluate_phrase(phrase, now, make_reference(now)._replace(allows_recent=True))
    if value is None or (value.days and value.days[0].year >= SUPPORTED_YEARS.stop):
        return UnreadableTime(" ".join(literal.text for literal in literals))
    today, minute = now.date(), now.hour * 60 + now.minute
    first, last = value.days or (today, today + timedelta(6 * bool(value.recurrence)))
    first = max(first, min(today, last)) if first == date.min else first
    last = date.fromordinal(min(last.toordinal(), first.toordinal() + MAX_DAYS - 1))
    hours = _get_hours(value, minute if last == today else 0)
    table = find_event_table(context)
    next_day = last + timedelta(hours[1] > MINUTES_PER_DAY and last < date.max)
    events, unreadable = list_events(table, context, first, next_day) if table else EventList([], [])
    slots: list[tuple[date, int, int]] = []
    busy: list[Event] = []
    for day in (first + timedelta(offset) for offset in range((last - first).days + 1)):
        if value.weekdays and day.weekday() not in value.weekdays:
            continue
        start, end = hours
        if value.is_continuous and value.days:
            start, end = (start if day == first else 0), (end if day == last else MINUTES_PER_DAY)
        start = max(start, minute) if day == today and minute < end else start
        origin = day.toordinal() * MINUTES_PER_DAY
        intervals = [(low - origin, high - origin, event) for event in events for low, high in [get_interval(event)]]
        overlapping = [interval for interval in intervals if interval[0] < end and start < interval[1]]
        whole_day = [
            interval
            for interval in intervals
            if interval[0] < MINUTES_PER_DAY and (minute if day == today else 0) < interval[1]
        ]
        busy += [event for _, _, event in (overlapping if value.minutes else whole_day)]
        # A day is not free if an event whose date or time cannot be read may lie on it.
        if not any(event.day in (None, day) for event in unreadable):
            minimum = min(value.duration_minutes or _MIN_SLOT, end - start)
            gaps = _list_gaps(start, end, [interval[:2] for interval in overlapping])
            slots += [(day, low, high) for low, high in gaps if high - low >= minimum]
    return FreeTimeResult(
        (first, last), hours, value.minutes is not None, tuple(slots), tuple(dict.fromkeys(busy)), tuple(unreadable)
    )


def _get_hours(value: TimeValue, current_minute: int) -> tuple[int, int]:
    """Return the searched start and exclusive end. `current_minute` is 0 unless only today is searched."""
    if value.minutes is None:
        return DEFAULT_HOURS if current_minute < DEFAULT_HOURS[1] else (current_minute, MINUTES_PER_DAY)
    low, high = value.minutes
    if value.has_ambiguous_hour and high < min(current_minute, NOON):
        low, high = low + NOON, high + NOON
    if low == high and not value.is_continuous:
        return low, low + (value.duration_minutes or 1)
    if value.is_continuous and value.days is None:
        high += MINUTES_PER_DAY
    low -= value.relation == "after" and low > 0
    low = DEFAULT_HOURS[0] if low == 0 and high > DEFAULT_HOURS[0] and value.relation in ("before", "until") else low
    return low, high + (high % 5 == 4)  # "before 5 pm" ends at 4:59


def _list_gaps(start: int, end: int, intervals: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    for low, high in [*sorted(intervals), (end, end)]:
        if low > start:
            yield start, min(low, end)
        start = max(start, high)
