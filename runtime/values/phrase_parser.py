"""A temporal phrase: a date, a time, a duration and a recurrence in any order, each at most once."""

from dataclasses import dataclass, fields, replace
from datetime import datetime

from dateutil.relativedelta import relativedelta

from rowtalk.runtime.values.clock_parser import DAY_PARTS, Clock, DayPart, match_clock, match_clock_range
from rowtalk.runtime.values.days.compound import match_day_range, match_days
from rowtalk.runtime.values.days.ranges import DayExpression, Reference, get_period, intersect_expressions
from rowtalk.runtime.values.durations import get_unit_duration, is_whole_days, match_duration
from rowtalk.runtime.values.recurrence_parser import match_recurrence
from rowtalk.runtime.values.time_value import LAST_MINUTE, Relation
from rowtalk.runtime.values.tokens import TokenStream

CONNECTOR = (
    r"(?:,|-|on|at|in|for|of|during|over|throughout|around|about|approximately|exactly|sometime|some time|anytime"
    r"|from|to|as of) "
)
_RELATIONS: dict[str, Relation] = {
    **dict.fromkeys(("before", "prior to", "earlier than"), "before"),
    **dict.fromkeys(("until", "up until", "up to", "by", "through", "no later than", "ending", "ends"), "until"),
    **dict.fromkeys(("after", "later than", "past"), "after"),
    **dict.fromkeys(("since", "starting", "beginning", "starts"), "since"),
}
_RELATION = rf"(?:and )?({'|'.join(_RELATIONS)}) (?:(?:on|at|from|in|about|around) )?"
_DAY_PART = (
    r"(?:(early|late|later) )?(?:(?:in|on) )?(?:(this|last|the|all) )?(?:(early|late) )?"
    rf"(tonight|{'|'.join(DAY_PARTS)})s? (?:hours |time )?"
)


@dataclass(frozen=True, slots=True)
class TimePhrase:
    """The components as they were said, before they constrain each other."""

    days: DayExpression | None = None
    day_relation: str | None = None  # "before", "after", "since" or "starting"
    last_day: DayExpression | None = None  # "until June"
    start: Clock | None = None
    end: Clock | None = None  # the second time of a range, or that of "until 8 pm"
    clock_relation: Relation | None = None
    day_part: DayPart | None = None
    interval: tuple[datetime, datetime] | None = None  # "in 2 hours", "the last 24 hours", "later today"
    duration: relativedelta | None = None
    recurrence: str | None = None
    occurrence_count: int | None = None
    is_all_day: bool | None = None
    is_now: bool | None = None
    is_deadline: bool | None = None  # `last_day` or `end` follows "by", so an event may be put there


def match_phrase(stream: TokenStream, start: int, now: datetime, reference: Reference) -> tuple[TimePhrase, int]:
    """Return the longest consistent phrase at offset `start`, and the offset after it (`start` if there is none)."""
    phrase, end, offset = TimePhrase(), start, start
    while offset < len(stream.text):
        try:
            candidates = _match_components(stream, offset, now, reference)
            merged = next(
                (
                    (result, after)
                    for part, after in candidates
                    if (result := _merge(phrase, part, reference, stream.is_isolated))
                ),
                None,
            )
        except OverflowError, ValueError:  # date arithmetic outside the years 1 to 9999
            break
        if merged:
            phrase, end = merged
            offset = end
        elif (end > start or stream.is_isolated) and (after := stream.skip(CONNECTOR, offset)) > offset:
            is_range_link = (
                end > start and stream.get_token(offset) == "to" and stream.get_previous_token(offset) != ","
            )
            if not is_range_link:
                offset = after
            elif stream.is_isolated and phrase.days and phrase.start and (days := match_days(stream, after, reference)):
                phrase, end = replace(phrase, last_day=days[0]), days[1]
                offset = end
            else:  # "Friday to 3 pm" is a move, not one value
                break
        else:
            break
    return phrase, end


def _match_components(
    stream: TokenStream, start: int, now: datetime, reference: Reference
) -> list[tuple[TimePhrase, int]]:
    """Return the longest readings at offset `start`, in order of preference."""
    readings: list[tuple[TimePhrase, int]] = []
    if match := stream.match(
        r"(?:right |just )?now |currently |current $|right away |(?:at )?(?:the|this) (?:moment|minute) |at present ",
        start,
    ):
        readings.append((TimePhrase(is_now=True), match.end()))
    if match := stream.match(r"(?:all|(?:the )?(?:whole|entire|full)) day (?:long )?", start):
        readings.append((TimePhrase(is_all_day=True), match.end()))
    if match := stream.match(r"([1-9]\d{0,2}) (?:times|occurrences|sessions) (?!a |per )", start):
        readings.append((TimePhrase(occurrence_count=int(match[1])), match.end()))
    if recurrence := match_recurrence(stream, start):
        readings.append((TimePhrase(recurrence=recurrence[0]), recurrence[1]))
    if interval := _match_interval(stream, start, now):
        readings.append(interval)
    clocks = match_clock_range(stream, start)
    clock_reading = [(TimePhrase(start=clocks[0], end=clocks[1]), clocks[2])] if clocks else []
    is_clock_expected = stream.get_previous_token(start) == "at"  # "at 2030" is a time, "in 2030" a year
    readings += clock_reading if is_clock_expected else []
    if days := match_day_range(stream, start, reference):
        is_open = stream.match(r"onwards? |forward |on $", days[1])
        phrase = TimePhrase(days=days[0], day_relation="starting" if is_open else None)
        readings.append((phrase, is_open.end() if is_open else days[1]))
    readings += [] if is_clock_expected else clock_reading
    for reading in (
        _match_day_part(stream, start, now),
        _match_relation(stream, start, now, reference),
    ):
        readings += [reading] if reading else []
    duration = match_duration(stream, stream.skip(r"lasting (?:for )?|by ", start))
    if duration and not stream.match(r"later |earlier |before |after ", duration[1]):  # an offset from an unnamed time
        readings.append((TimePhrase(duration=duration[0]), stream.skip("long ", duration[1])))
    longest = max((end for _, end in readings), default=0)
    return [reading for reading in readings if reading[1] == longest]


def _match_day_part(stream: TokenStream, start: int, now: datetime) -> tuple[TimePhrase, int] | None:
    match = stream.match(_DAY_PART, start)
    if match is None:
        synonym = stream.match(r"(?:in the )([ap])m |(?:during|in) the day (?!after|before)|day time ", start)
        name = synonym and {"a": "morning", "p": "afternoon"}.get(synonym[1], "daytime")
        return (TimePhrase(day_part=DAY_PARTS[name]), synonym.end()) if synonym and name else None
    if match[4] in ("lunch", "breakfast") and not (stream.is_isolated or stream.get_previous_token(start) == "at"):
        return None  # in an utterance, a meal is more often a title
    part = DAY_PARTS[match[4].replace("tonight", "night")]
    low, high = part.minutes
    modifier = match[1] or match[3]
    if modifier in ("early", "late"):
        middle = (low + high) // 120 * 60 + 60 * (low < 12 * 60)
        part = part._replace(minutes=(low, middle - 1) if modifier == "early" else (middle, high))
    if match[4] != "tonight" and match[2] not in ("this", "last"):
        return TimePhrase(day_part=part), match.end()
    today = get_period("day", now.date(), -(match[2] == "last"))
    return TimePhrase(days=lambda _: today, day_part=part), match.end()


def _match_interval(stream: TokenStream, start: int, now: datetime) -> tuple[TimePhrase, int] | None:
    """Match the forms that are relative to the time of day: "in 2 hours", "the last hour", "later today"."""
    midnight = now.replace(hour=0, minute=0)
    if match := stream.match(
        r"later (?:on )?(?:today |in the day )?|(?:the )?(?:rest|remainder) of (?:the day|today) ", start
    ):
        return TimePhrase(interval=(now, midnight + relativedelta(minutes=LAST_MINUTE))), match.end()
    if match := stream.match(r"this time (?:on )?(?=tomorrow |yesterday |next W|W)", start):
        return TimePhrase(start=Clock(now.hour * 60 + now.minute)), match.end()
    if match := stream.match(r"(?:earlier|so far) today |today so far ", start):
        return TimePhrase(interval=(midnight, now)), match.end()
    if match := stream.match(r"(?:within )?(?:the )?(next|coming|last|past|previous) |within ", start):
        length = match_duration(stream, match.end())
        if not length and (unit := stream.match(r"(?:the )?(hour) ", match.end())):
            length = get_unit_duration(unit[1]), unit.end()
        if length is None:
            return None
        if is_whole_days(length[0]) and "hour" not in stream.text[start : length[1]]:
            window = get_period("day", now.date())._replace(last=now.date() + length[0])
            return (TimePhrase(days=lambda _: window), length[1]) if match[1] is None else None
        is_past = match[1] in ("last", "past", "previous")
        return TimePhrase(interval=(now - length[0], now) if is_past else (now, now + length[0])), length[1]
    offset = stream.skip(r"(?:in|after) (?:about |exactly )?", start)
    length = match_duration(stream, offset)
    if length is None or (is_whole_days(length[0]) and "hour" not in stream.text[start : length[1]]):
        return None
    suffix = stream.match(r"(ago) |from now |time ", length[1])
    if suffix is None and offset == start:
        return None
    instant = now - length[0] if suffix and suffix[1] else now + length[0]
    return TimePhrase(interval=(instant, instant)), suffix.end() if suffix else length[1]


def _match_relation(
    stream: TokenStream, start: int, now: datetime, reference: Reference
) -> tuple[TimePhrase, int] | None:
    if within := stream.match(r"within (?=the |this )", start):
        days = match_days(stream, within.end(), reference)
        return (TimePhrase(days=days[0]), days[1]) if days else None
    match = stream.match(_RELATION, start)
    if match is None:
        return None
    relation, is_deadline = _RELATIONS[match[1]], match[1] == "by" or None
    clock, days = match_clock(stream, match.end()), match_days(stream, match.end(), reference)
    if days and not (clock and clock[1] > days[1]):
        if relation == "until":
            return TimePhrase(last_day=days[0], is_deadline=is_deadline), days[1]
        is_starting = relation == "since" and match[1] != "since"
        return TimePhrase(days=days[0], day_relation="starting" if is_starting else relation), days[1]
    if clock is None:
        return _match_day_part_relation(stream, match.end(), relation, now)
    if relation in ("before", "until"):
        return TimePhrase(end=clock[0], clock_relation=relation, is_deadline=is_deadline), clock[1]
    return TimePhrase(
        start=clock[0], clock_relation=relation if match[1] in ("since", "after", "later than", "past") else None
    ), clock[1]


def _match_day_part_relation(
    stream: TokenStream, start: int, relation: Relation, now: datetime
) -> tuple[TimePhrase, int] | None:
    """Match the rest of "by tonight", "after lunch" and "before the end of the day"."""
    if relation in ("before", "until") and (match := stream.match(r"(?:the )?end of (?:the )?day (?=(\w+) )?", start)):
        today = get_period("day", now.date())
        phrase = TimePhrase(days=None if match[1] else lambda _: today, end=Clock(LAST_MINUTE), clock_relation="until")
        return phrase, match.end()
    reading = _match_day_part(stream, start, now)
    if reading is None or reading[0].day_part is None:
        return None
    low, high = reading[0].day_part.minutes
    clock = Clock(low if relation in ("before", "since") else high)
    phrase = TimePhrase(days=reading[0].days, clock_relation=relation)
    return replace(phrase, end=clock) if relation in ("before", "until") else replace(phrase, start=clock), reading[1]


def _merge(phrase: TimePhrase, addition: TimePhrase, reference: Reference, is_isolated: bool) -> TimePhrase | None:
    """Return None if `addition` repeats or contradicts a component of `phrase`."""
    changes = {field.name: value for field in fields(addition) if (value := getattr(addition, field.name)) is not None}
    if phrase.days and addition.days:
        changes["days"] = intersect_expressions(phrase.days, addition.days)
        if phrase.day_relation or addition.day_relation or changes["days"](reference) is None:
            return None
        phrase = replace(phrase, days=None)
    if phrase.last_day and phrase.start and addition.start and not addition.end:  # "Monday at 9 until Tuesday at 5"
        changes["end"] = changes.pop("start")
    if phrase.day_part and addition.day_part and phrase.day_part.is_night and addition.day_part.is_night:
        del changes["day_part"]
    if phrase.clock_relation and addition.clock_relation:  # "after 2 and before 5"
        del changes["clock_relation"]
    if (phrase.duration or addition.duration) and (phrase.interval or addition.interval) and not is_isolated:
        return None  # "stretch for 5 minutes in 20 minutes" has two values
    if any(getattr(phrase, name) is not None for name in changes):
        return None
    return replace(phrase, **changes)
