"""Parses a span of text as one date, time, duration or recurrence. docs/calendar.md lists the readings."""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache

from msgspec.structs import replace

from rowtalk.kb_store.parsing.text import split_words
from rowtalk.runtime.values.clock_parser import Clock, resolve_clock_range
from rowtalk.runtime.values.days.ranges import ONE_DAY, DayRange, Reference, get_period
from rowtalk.runtime.values.durations import get_unit_duration, is_whole_days, match_duration
from rowtalk.runtime.values.number_parser import MAX_VALUE_LENGTH
from rowtalk.runtime.values.phrase_parser import TimePhrase, match_phrase
from rowtalk.runtime.values.recurrence_parser import get_rule_weekdays
from rowtalk.runtime.values.time_value import LAST_MINUTE, MINUTES_PER_DAY, Relation, TimeValue
from rowtalk.runtime.values.tokens import tokenize

_END_OF_NIGHT = 5 * 60
_CANONICAL_SUFFIX = re.compile(r"(?:^| )(?:RRULE:(?P<rule>FREQ=[A-Z0-9=;,+-]+)|(?P<weekdays>BYDAY=[A-Z,]+))$")
_DAY_RELATIONS: dict[str | None, Relation] = {
    "before": "before",
    "after": "after",
    "since": "since",
    "starting": "since",
}


def parse_time_value(text: str, now: datetime, *, prefer_future: bool) -> TimeValue | None:
    """Parse the whole of `text`. Returns None if a word is not understood or two parts contradict each other.

    A date with no year lies ahead with `prefer_future`; otherwise it is the latest one that has begun.
    """
    return _parse_cached(text, truncate_to_minute(now), prefer_future)


def parse_day_offset(text: str) -> int | None:
    """Parse a day that is relative to another, unnamed day: "the day after" is 1 and "two days before that" is -2."""
    stream = tokenize(text, split_words(text[:MAX_VALUE_LENGTH]), (), is_isolated=True)
    start = stream.skip(r"(?:(?:on|for|to) )?(?:the )?", 0)
    if match := stream.match(r"(next|following|previous|same|that) (?:same )?day $", start):
        return {"previous": -1, "same": 0, "that": 0}.get(match[1], 1)
    unit = stream.match(r"(day|week) ", start)
    length = (get_unit_duration(unit[1]), unit.end()) if unit else match_duration(stream, start)
    if length is None:
        return None
    direction = stream.match(r"(?:(after|later)|before|earlier|prior) (?:(?:than )?(?:that|then) )?$", length[1])
    if direction is None or length[0] != get_unit_duration("day") * length[0].days:
        return None
    return length[0].days if direction[1] else -length[0].days


def truncate_to_minute(now: datetime) -> datetime:
    """Return the wall-clock time of `now` in its own time zone, as a naive value."""
    return now.replace(second=0, microsecond=0, tzinfo=None)


@lru_cache(maxsize=1024)
def _parse_cached(text: str, now: datetime, prefer_future: bool) -> TimeValue | None:
    if suffix := _CANONICAL_SUFFIX.search(text):
        value = _parse_cached(text[: suffix.start()], now, prefer_future) if suffix.start() else TimeValue()
        weekdays = get_rule_weekdays(suffix["rule"] or suffix["weekdays"])
        return None if value is None else replace(value, recurrence=suffix["rule"], weekdays=weekdays)
    reference = Reference(now.date(), now.date(), prefer_future, allows_recent=True)
    phrase = parse_time_phrase(text, now, reference)
    value = evaluate_phrase(phrase, now, reference) if phrase else None
    if phrase is None or value is None or value.days or value.minutes:
        return value
    today = now.date()
    if phrase.duration and is_whole_days(phrase.duration) and not value.recurrence:  # "for three days"
        other_end = now + phrase.duration - ONE_DAY if prefer_future else now - phrase.duration + ONE_DAY
        return replace(value, days=(min(today, other_end.date()), max(today, other_end.date())))
    if phrase.is_all_day and not value.recurrence:
        return replace(value, days=(today, today))
    if prefer_future and text.lower() == "weekly":  # as in "the weekly forecast"
        return replace(value, days=(today, today + timedelta(6)))
    if prefer_future and len(value.weekdays) == 1 and len(text.split()) == 1:  # "fridays" may be a possessive
        day = today + timedelta((value.weekdays[0] - today.weekday()) % 7)
        return replace(value, days=(day, day))
    return value


def parse_time_phrase(text: str, now: datetime, reference: Reference) -> TimePhrase | None:
    """Return the components of `text`, or None if any word is left over. `now` is naive."""
    if len(text) > MAX_VALUE_LENGTH:
        return None
    stream = tokenize(text, split_words(text), (), is_isolated=True)
    phrase, end = match_phrase(stream, 0, now, reference)
    return phrase if end and stream.skip(r"(?:sharp|ish|or so|only) ", end) == len(stream.text) else None


def evaluate_phrase(phrase: TimePhrase, now: datetime, reference: Reference) -> TimeValue | None:
    """Combine the components of `phrase`. Returns None if they contradict each other."""
    try:
        value = _evaluate_days(phrase, reference)
        value = _add_minutes(value, phrase, now) if value is not None else None
        return _add_recurrence(value, phrase, now) if value is not None else None
    except OverflowError, ValueError:  # date arithmetic outside the years 1 to 9999
        return None


def _evaluate_days(phrase: TimePhrase, reference: Reference) -> TimeValue | None:
    today, relation = reference.today, phrase.day_relation
    earliest = today if reference.prefer_future else date.min
    has_clock = phrase.start is not None
    days = None
    if phrase.days:
        days = phrase.days(reference.look_back_from(today) if relation == "since" else reference)
        if days is None:
            return None
        if relation == "before":
            last = days.first if has_clock else days.first - ONE_DAY
            days = DayRange(earliest if earliest <= last else date.min, last)
        elif relation == "after":
            days = DayRange(days.last if has_clock else days.last + ONE_DAY, date.max)
        elif relation:
            days = DayRange(days.first, today if relation == "since" and days.first <= today else date.max)
        if days.is_period and reference.prefer_future and days.first < today <= days.last:
            days = days._replace(first=today)
    if phrase.last_day:
        limit = phrase.last_day(reference.look_ahead_from(days.first) if days else reference)
        if limit is None or (days and limit.last < days.first):
            return None
        first = days.first if days else earliest if earliest <= limit.last else date.min
        return TimeValue(days=(first, limit.last), relation=None if days else "until")
    if days is None:
        return TimeValue()
    period = get_period(days.counted_unit, days.first)[:2] if days.counted_unit and not has_clock else None
    return TimeValue(days[:2], weekdays=days.weekdays, relation=_DAY_RELATIONS.get(relation), equality_days=period)


def _add_minutes(value: TimeValue, phrase: TimePhrase, now: datetime) -> TimeValue | None:
    start, end, part = phrase.start, phrase.end, phrase.day_part
    interval = (now, now) if phrase.is_now else phrase.interval
    if phrase.is_all_day:
        return None if start or end or part or interval else replace(value, is_all_day=True)
    if interval:
        first, last = interval
        if interval[0] < interval[1] and first.date() == last.date() and (start or part):  # "later today at 5"
            value = replace(value, days=value.days or (first.date(), first.date()))
        elif start or end or part or (value.days and not value.contains(first.date())):
            return None
        else:
            minutes = (first.hour * 60 + first.minute, last.hour * 60 + last.minute)
            days = (first.date(), last.date())
            return TimeValue(days, minutes, is_now=bool(phrase.is_now), is_continuous=days[0] < days[1])
    if part:
        if start and end:
            start, end = (start.resolve_from(part.first_hour * 60) if end.is_ambiguous else start), end
        else:
            start, end = (clock and clock.resolve_from(part.first_hour * 60) for clock in (start, end))
    if start and end:
        start, end = resolve_clock_range(start, end) if not phrase.last_day else (start, end)
    clock = start or end
    if clock is None:
        return replace(value, minutes=part.minutes) if part else value
    low, high = _get_minute_range(start, end, phrase)
    if part and part.is_night and low < _END_OF_NIGHT and start:  # "tonight at 1 am"
        low, high = low + MINUTES_PER_DAY, high + MINUTES_PER_DAY
    if part and value.days == (now.date(),) * 2 and low - MINUTES_PER_DAY > now.hour * 60 + now.minute:
        low, high = low - MINUTES_PER_DAY, high - MINUTES_PER_DAY  # said after midnight, that night is under way
    relation = value.relation or phrase.clock_relation
    value = replace(value, has_ambiguous_hour=clock.is_ambiguous and not relation, relation=relation)
    if phrase.last_day and start and end and not phrase.recurrence:
        return replace(value, minutes=(low, min(high, LAST_MINUTE)), is_continuous=True)
    if value.days and not end and not phrase.recurrence and (phrase.day_relation or value.relation == "until"):
        minute = min(low, LAST_MINUTE)  # "since yesterday at 3 pm", "by Friday at noon"
        is_upper_bound = value.relation in ("before", "until")
        return replace(value, minutes=(0, minute) if is_upper_bound else (minute, LAST_MINUTE), is_continuous=True)
    (low_shift, low), (high_shift, high) = divmod(low, MINUTES_PER_DAY), divmod(high, MINUTES_PER_DAY)
    shifted_days = value.days
    if value.days and value.days[1] < date.max:
        shifted_days = (value.days[0] + timedelta(low_shift), value.days[1] + timedelta(high_shift))
    return replace(value, days=shifted_days, minutes=(low, high), is_continuous=high_shift > low_shift)


def _get_minute_range(start: Clock | None, end: Clock | None, phrase: TimePhrase) -> tuple[int, int]:
    """The bounds may exceed one day, for a time at or after the midnight that ends the day."""
    if start and end:
        return start.minute, end.minute
    low, high = phrase.day_part.minutes if phrase.day_part else (0, LAST_MINUTE)
    if end:
        last = min((end.minute or MINUTES_PER_DAY) - (phrase.clock_relation == "before"), LAST_MINUTE)
        return (low if low <= last else 0), last
    assert start is not None
    if phrase.clock_relation is None:
        return start.minute, start.minute
    first = start.minute % MINUTES_PER_DAY + (phrase.clock_relation == "after")
    return first, (high if high >= first else max(first, LAST_MINUTE))


def _add_recurrence(value: TimeValue, phrase: TimePhrase, now: datetime) -> TimeValue | None:
    rule, duration = phrase.recurrence, phrase.duration
    if rule and duration and is_whole_days(duration):  # "every Monday for six weeks"
        first = value.days[0] if value.days else now.date()
        value, duration = replace(value, days=(first, first + duration - ONE_DAY)), None
    if duration:
        value = replace(value, duration_minutes=(now + duration - now) // timedelta(minutes=1))
    if rule is None:
        return None if phrase.occurrence_count else value
    if phrase.occurrence_count:
        rule += f";COUNT={phrase.occurrence_count}"
    return replace(value, recurrence=rule, weekdays=get_rule_weekdays(rule))
