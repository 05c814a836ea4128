"""Applies the assignments of an add or a change to an event."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta

from msgspec import structs

from rowtalk.runtime.events.event_table import TEXT_FIELDS
from rowtalk.runtime.events.plan import Event, MissingField, UnreadableTime
from rowtalk.runtime.events.schedule import SUPPORTED_YEARS, build_schedule, parse_literals
from rowtalk.runtime.query.tree import Assignment, Literal
from rowtalk.runtime.values.durations import is_whole_days
from rowtalk.runtime.values.phrase_parser import TimePhrase
from rowtalk.runtime.values.time_value import MINUTES_PER_DAY

_TIME_FIELDS = ("when", "end", "later", "earlier")
_MAX_LENGTH = 10 * 366 * MINUTES_PER_DAY
_DIRECTION_WORDS = frozenset({"later", "earlier", "sooner", "early", "late", "before", "after", "back", "forward"})


def apply_assignments(
    assignments: Sequence[Assignment], current: Event | None, now: datetime
) -> tuple[Event, bool] | MissingField | UnreadableTime:
    """Return the new event, and whether its date was read as next year's. `current` is None for an add."""
    literals: dict[str, list[Literal]] = {}
    for assignment in assignments:
        if not isinstance(assignment.value, Literal):
            raise TypeError(f"the value of {assignment.field} is unresolved")
        literals.setdefault(assignment.field, []).append(assignment.value)
    texts = {
        field: (" " if field == "title" else ", ").join(dict.fromkeys(literal.text.strip() for literal in values))
        for field, values in literals.items()
        if field == "title" or field in TEXT_FIELDS
    }
    event, is_next_year = structs.replace(current or Event("", None), **texts), False
    if current is None or "when" in literals or "end" in literals:
        schedule = build_schedule(literals.get("when", ()), literals.get("end", ()), event.title, now, current)
        if isinstance(schedule, MissingField):
            known = structs.replace(event, day=schedule.event.day) if schedule.event else event
            return MissingField(schedule.field if event.title or current else "title", known)
        if isinstance(schedule, UnreadableTime):
            return schedule
        day, start, end, rule, is_next_year = schedule
        event = structs.replace(event, day=day, start=start, end=end, recurrence=rule or event.recurrence)
    for field, sign in (("later", 1), ("earlier", -1)):
        if field in literals:
            shifted = _shift_event(event, literals[field], sign, now)
            if not isinstance(shifted, Event):
                return shifted
            event = shifted
    is_moved = current is None or (event.day, event.end) != (current.day, current.end)
    if is_moved and event.day and (event.day.year not in SUPPORTED_YEARS or (event.end or 0) > _MAX_LENGTH):
        return UnreadableTime(" ".join(literal.text for field in _TIME_FIELDS for literal in literals.get(field, ())))
    return event, is_next_year


def _shift_event(
    event: Event, literals: list[Literal], sign: int, now: datetime
) -> Event | MissingField | UnreadableTime:
    # The field gives the direction, so the literal's own word for it is dropped.
    words = " ".join(literal.text for literal in literals).split()
    text = " ".join(word for word in words if word.lower() not in _DIRECTION_WORDS)
    phrase = parse_literals([Literal(text)], now)
    if isinstance(phrase, UnreadableTime) or phrase != TimePhrase(duration=phrase.duration) or not phrase.duration:
        return UnreadableTime(" ".join(words))
    if event.day is None or (event.start is None and not is_whole_days(phrase.duration)):
        return MissingField("day" if event.day is None else "time", event)
    try:
        moment = datetime.combine(event.day, time()) + timedelta(minutes=event.start or 0) + phrase.duration * sign
    except OverflowError, ValueError:
        return UnreadableTime(text)
    if event.start is None:
        return structs.replace(event, day=moment.date())
    start = moment.hour * 60 + moment.minute
    return structs.replace(event, day=moment.date(), start=start, end=event.end and event.end + start - event.start)
