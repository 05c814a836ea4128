"""Combines the `when` and `end` values of a write into one day, start, end and recurrence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import NamedTuple

from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.events.plan import Event, MissingField, UnreadableTime
from rowtalk.runtime.events.series import find_first_day
from rowtalk.runtime.query.tree import Literal
from rowtalk.runtime.values.clock_parser import Clock
from rowtalk.runtime.values.days.ranges import ONE_DAY, Reference, make_day
from rowtalk.runtime.values.durations import is_whole_days
from rowtalk.runtime.values.formatting import format_canonical
from rowtalk.runtime.values.phrase_parser import TimePhrase
from rowtalk.runtime.values.time_parser import evaluate_phrase, parse_time_phrase
from rowtalk.runtime.values.time_value import MINUTES_PER_DAY, NOON, TimeValue
from rowtalk.runtime.values.vocabulary import WEEKDAY_CODES

SUPPORTED_YEARS = range(1900, 2200)
# With one of these in the title, an hour with no am or pm lies in the twelve hours that start at the given hour.
_FIRST_HOUR_BY_TITLE_WORD = (
    dict.fromkeys(("breakfast", "morning", "sunrise"), 1)
    | dict.fromkeys(("dinner", "supper", "evening", "night", "bedtime"), 12)
    | dict.fromkeys(("drinks", "party", "concert", "gig", "movie", "movies", "cinema", "theatre", "theater", "pub"), 11)
)
_LATE_AFTERNOON = 16 * 60
_RECENT_DAYS = 14


class Schedule(NamedTuple):
    day: date
    start: int | None  # as in `Event`
    end: int | None
    rule: str | None = None
    is_next_year: bool = False  # the date has no year and has just passed

    def is_past(self, now: datetime) -> bool:
        minute = MINUTES_PER_DAY if self.start is None else self.start
        return (self.day, minute) < (now.date(), now.hour * 60 + now.minute)


def make_reference(now: datetime) -> Reference:
    return Reference(now.date(), now.date(), prefer_future=True)


def parse_literals(literals: Sequence[Literal], now: datetime) -> TimePhrase | UnreadableTime:
    """Parse the texts as one phrase. A cell that only resolution could read, such as 03/04/2027, uses its value."""
    if not literals:
        return TimePhrase()
    reference = make_reference(now)
    texts = [
        format_canonical(literal.value)
        if isinstance(literal.value, TimeValue) and parse_time_phrase(literal.text, now, reference) is None
        else literal.text
        for literal in dict.fromkeys(literals)
    ]
    for separator in (", ", " "):  # a span may have been cut in two: "March" and "5"
        if phrase := parse_time_phrase(separator.join(texts), now, reference):
            return phrase
    unreadable = [text for text in texts if parse_time_phrase(text, now, reference) is None]
    return UnreadableTime(unreadable[0] if unreadable else " ".join(texts))


def build_schedule(
    when: Sequence[Literal], end: Sequence[Literal], title: str, now: datetime, current: Event | None = None
) -> Schedule | MissingField | UnreadableTime:
    """Return the first reading that is not in the past, else the likeliest. `current` supplies what was not said."""
    phrase, end_phrase = parse_literals(when, now), parse_literals(end, now)
    if isinstance(phrase, UnreadableTime):
        return phrase
    if isinstance(end_phrase, UnreadableTime):
        return end_phrase
    unreadable = UnreadableTime(" ".join(literal.text for literal in (*when, *end)))
    combined = _add_end(_use_deadline_as_start(phrase), end_phrase, now)
    # "Move it by an hour" gives no direction, and is not a new length.
    is_offset = phrase.duration and not phrase.start and any(literal.text.lower().startswith("by ") for literal in when)
    if combined is None or is_offset or _is_contradictory(combined, current):
        return unreadable
    if phrase.clock_relation == "before" and not phrase.start:
        return MissingField("time")
    phrase = _resolve_hour_from_context(combined, title, current)
    schedules: list[Schedule] = []
    try:
        for variant, reference in _list_readings(phrase, now, current):
            value = evaluate_phrase(variant, now, reference)
            schedule = _convert_value(value, variant, reference, current) if value else None
            if not isinstance(schedule, Schedule):
                if schedules:
                    continue
                return schedule or unreadable
            schedules.append(schedule)
            if not schedule.is_past(now):
                return schedule._replace(is_next_year=_has_just_passed(phrase, schedule.day, reference))
    except OverflowError:
        return unreadable
    return schedules[0]


def _is_contradictory(phrase: TimePhrase, current: Event | None) -> bool:
    """An event has one end. A last day alone must not stretch one occurrence of a series."""
    has_end = phrase.end or (phrase.last_day and not phrase.recurrence and not phrase.days)
    has_length = phrase.duration and not (phrase.recurrence and is_whole_days(phrase.duration))
    is_series_end = current and current.is_occurrence and phrase.last_day and not (phrase.days or phrase.recurrence)
    return bool((has_end and has_length) or is_series_end)


def _use_deadline_as_start(phrase: TimePhrase) -> TimePhrase:
    """An event "by Friday at 5 pm" is put at that time."""
    if phrase.is_deadline and phrase.last_day and not phrase.days and not phrase.recurrence:
        phrase = replace(phrase, days=phrase.last_day, last_day=None)
    if phrase.is_deadline and phrase.end and not phrase.start:
        phrase = replace(phrase, start=phrase.end, end=None, clock_relation=None)
    return phrase


def _add_end(phrase: TimePhrase, end: TimePhrase, now: datetime) -> TimePhrase | None:
    """Return None if `end` says something that is no end, or that `phrase` has already."""
    if end.interval:  # "it ends in an hour"
        instant = end.interval[1]
        end = TimePhrase(days=lambda _: make_day(instant.date()), start=Clock(instant.hour * 60 + instant.minute))
    clock, last_day = end.end or end.start, end.last_day or end.days
    is_repeated = (clock and phrase.end) or (last_day and phrase.last_day) or (end.duration and phrase.duration)
    if is_repeated or end.recurrence or (end.day_part and not clock):
        return None
    if clock and end.day_part:
        clock = clock.resolve_from(end.day_part.first_hour * 60)
    phrase = replace(
        phrase,
        end=clock or phrase.end,
        last_day=last_day or phrase.last_day,
        duration=end.duration or phrase.duration,
        is_all_day=end.is_all_day or phrase.is_all_day,
        occurrence_count=end.occurrence_count or phrase.occurrence_count,
    )
    first, last = (now, now) if phrase.is_now else phrase.interval or (None, None)
    if first and first == last and not phrase.start:  # an instant is a day and a time
        start = Clock(first.hour * 60 + first.minute)
        if phrase.days is None or phrase.days(make_reference(now)) == make_day(first.date()):
            return replace(phrase, days=lambda _: make_day(first.date()), start=start, interval=None, is_now=None)
    return phrase


def _resolve_hour_from_context(phrase: TimePhrase, title: str, current: Event | None) -> TimePhrase:
    start, end = phrase.start, phrase.end
    if current and current.start is not None and end and not start:  # only the end changes
        return replace(phrase, start=Clock(current.start), clock_relation=None)
    if start is None or not start.is_ambiguous or phrase.day_part or (end and not end.is_ambiguous):
        return phrase
    hours = [_FIRST_HOUR_BY_TITLE_WORD[word] for word in normalize(title).split() if word in _FIRST_HOUR_BY_TITLE_WORD]
    if current and current.start is not None and not 7 * 60 <= current.start < _LATE_AFTERNOON:
        return replace(phrase, start=start.resolve_from(4 * 60 if current.start < NOON else 10 * 60))
    return replace(phrase, start=start.resolve_from(hours[0] * 60)) if hours else phrase


def _list_readings(phrase: TimePhrase, now: datetime, current: Event | None) -> Iterator[tuple[TimePhrase, Reference]]:
    """Yield the readings of a time that may have passed, in order of preference."""
    reference = make_reference(now)
    if current and current.day and not phrase.days and not phrase.interval:
        current_days = make_day(current.day)
        phrase = replace(phrase, days=lambda _: current_days)
    tomorrow = reference.look_ahead_from(now.date() + ONE_DAY)
    yield phrase, reference
    days, later_days = (phrase.days(reference), phrase.days(tomorrow)) if phrase.days else (None, None)
    if phrase.recurrence or (days and later_days and timedelta(0) < later_days.first - days.first <= timedelta(7)):
        yield phrase, tomorrow  # "on Monday at 9 am", said on a Monday at 10
    start = phrase.start
    if start and start.is_ambiguous and start.minute < NOON and not phrase.day_part:
        yield replace(phrase, start=start.resolve_from(NOON)), reference
    if not phrase.days:
        yield phrase, tomorrow


def _convert_value(
    value: TimeValue, phrase: TimePhrase, reference: Reference, current: Event | None
) -> Schedule | MissingField | None:
    days = _select_days(value, phrase, reference, current)
    if days is None:
        return MissingField("day")
    day, last_day = days
    start = end = None
    is_multi_day = (day < last_day and not value.recurrence) or bool(
        phrase.duration and is_whole_days(phrase.duration) and not value.recurrence
    )
    if value.minutes and phrase.start and value.relation not in ("after", "before"):
        start = value.minutes[0]
        if start >= MINUTES_PER_DAY:
            return None
    elif value.minutes or not (value.is_all_day or current or is_multi_day):
        return MissingField("time", Event("", day))
    elif current and not value.is_all_day:
        start = current.start
    rule = value.recurrence
    if start is not None and phrase.end and value.minutes:
        has_end_day = phrase.last_day and not rule and value.is_continuous and day < last_day
        end = value.minutes[1] + MINUTES_PER_DAY * (last_day - day).days if has_end_day else None
        end = end or start + (value.minutes[1] - start) % MINUTES_PER_DAY
        last_day = day if has_end_day else last_day - ONE_DAY * (value.is_continuous and day < last_day < date.max)
    elif value.duration_minutes:
        end = (start or 0) + value.duration_minutes
    elif current and current.end is not None and (start is None) == (current.start is None):
        end = current.end + (start or 0) - (current.start or 0)
    if day < last_day and not rule:
        if start is None and not value.weekdays:
            end = ((last_day - day).days + 1) * MINUTES_PER_DAY
        elif current and phrase.last_day:  # a later last day for an event that has a time
            end = (last_day - day).days * MINUTES_PER_DAY + (current.end or MINUTES_PER_DAY) % MINUTES_PER_DAY
        else:
            codes = ",".join(WEEKDAY_CODES[weekday] for weekday in value.weekdays)
            rule = f"FREQ=WEEKLY;BYDAY={codes}" if codes else "FREQ=DAILY"
    if start is None and end is not None and end % MINUTES_PER_DAY:
        return MissingField("time", Event("", day))
    if rule:
        rule += f";UNTIL={last_day:%Y%m%d}" if day < last_day < date.max and "COUNT=" not in rule else ""
        first_day = find_first_day(rule, day if day != reference.today else reference.anchor)
        if first_day is None:
            return None
        day = first_day
    return Schedule(day, start, None if end in (start, MINUTES_PER_DAY * (start is None)) else end, rule)


def _select_days(
    value: TimeValue, phrase: TimePhrase, reference: Reference, current: Event | None
) -> tuple[date, date] | None:
    """Return the first and last day of the event or series, or None if the words leave the day open."""
    rule = value.recurrence
    if rule and not phrase.days and "BY" not in rule and "DAILY" not in rule:  # "every week"
        return None
    if value.days is None:
        has_time = (phrase.start or phrase.is_all_day or phrase.day_part) and current is None
        return (reference.anchor, reference.anchor) if rule or has_time else None
    first, last = value.days
    days = phrase.days(reference) if phrase.days else None
    if rule:
        return first, last
    if phrase.day_relation == "starting" and not phrase.last_day:
        return first, first
    if value.relation in ("before", "after", "until") and not (days and days.first == days.last and first == last):
        return None
    if days is None or days.first == days.last or days.is_span or phrase.last_day:
        return first, last
    day = days.typical_day
    if current and current.day and (days.last - days.first).days == 6:  # "to next week" keeps the weekday
        day = day or days.first + timedelta((current.day.weekday() - days.first.weekday()) % 7)
    return (day, day) if day and day >= reference.today else None


def _has_just_passed(phrase: TimePhrase, day: date, reference: Reference) -> bool:
    recent = phrase.days(reference._replace(allows_recent=True)) if phrase.days and not phrase.recurrence else None
    return (
        recent is not None
        and recent.first.year < day.year
        and 0 < (reference.today - recent.first).days <= _RECENT_DAYS
    )
