"""Clock times, ranges of them, and parts of the day."""

from typing import NamedTuple

from rowtalk.runtime.values.days.compound import RANGE_LINK
from rowtalk.runtime.values.number_parser import match_unit
from rowtalk.runtime.values.time_value import LAST_MINUTE, MINUTES_PER_DAY, NOON
from rowtalk.runtime.values.tokens import TokenStream


class DayPart(NamedTuple):
    minutes: tuple[int, int]
    first_hour: int  # an hour said with this part lies in the twelve hours that start here
    is_night: bool = False  # an hour after midnight belongs to the next day


DAY_PARTS = {
    "morning": DayPart((5 * 60, NOON - 1), 0),
    "breakfast": DayPart((6 * 60, 10 * 60 - 1), 1),
    "lunchtime": DayPart((NOON, 14 * 60 - 1), 10),
    "lunch": DayPart((NOON, 14 * 60 - 1), 10),
    "afternoon": DayPart((NOON, 17 * 60 - 1), 12),
    "daytime": DayPart((6 * 60, 18 * 60 - 1), 7),
    "nighttime": DayPart((17 * 60, LAST_MINUTE), 17, is_night=True),
    "dinnertime": DayPart((17 * 60, 21 * 60 - 1), 12),
    "evening": DayPart((17 * 60, LAST_MINUTE), 13, is_night=True),
    "night": DayPart((17 * 60, LAST_MINUTE), 17, is_night=True),
    "overnight": DayPart((17 * 60, LAST_MINUTE), 17, is_night=True),
}
CLOCK_PREPOSITIONS = frozenset({"at", "by", "to", "until", "from", "before", "after", "around", "about"})
_CLOCK = (
    r"(?:(?P<hour>\d\d?)(?:(?P<mark>[:. ]|)(?P<minute>[0-5]\d)(?P<seconds>:[0-5]\d(?:\.\d+)?)?)? )"
    r"(?P<oclock>oclock |sharp |ish )?(?:in the (?=[ap]m ))?(?P<half>am (?!i )|pm |p |a (?=$|,)|noon |midnight )?"
    r"(?P<zone>(?:z|utc|h|hours|(?:\+|-) \d\d:\d\d) )?"
)


class Clock(NamedTuple):
    minute: int  # since midnight; MINUTES_PER_DAY for "midnight", which ends its day
    is_ambiguous: bool = False  # no am or pm; `minute` is the likelier reading
    is_bare: bool = False  # only a number, which is a time where a time is expected

    def resolve_from(self, first_minute: int) -> Clock:
        """Resolve an ambiguous hour into the twelve hours that start at `first_minute`."""
        if not self.is_ambiguous:
            return self
        return Clock(first_minute + (self.minute - first_minute) % NOON)


def match_clock_range(stream: TokenStream, start: int) -> tuple[Clock, Clock | None, int] | None:
    """Return the time or the two times at offset `start`, and the offset after them."""
    opening = stream.match(r"(from|between) (?:about |around )?", start)
    offset = opening.end() if opening else start
    first = None if opening else _match_relative_clock(stream, offset)
    first = first or match_clock(stream, offset, allows_minutes_to=False)
    if first is None:
        return None
    is_between = opening is not None and opening[1] == "between"
    range_start, offset_after = _apply_day_part(stream, *first)
    link = stream.match(r"(?:and|to|-) " if is_between else RANGE_LINK, offset_after)
    if link and (second := match_clock(stream, link.end())):
        return range_start, *_apply_day_part(stream, *second)
    if is_between or (first[0].is_bare and not _is_clock_expected(stream, offset, first[1])):
        return None
    return first[0], None, first[1]


def _apply_day_part(stream: TokenStream, clock: Clock, end: int) -> tuple[Clock, int]:
    """In a range, "in the evening" belongs to the time before it."""
    match = stream.match(r"(?:in the|at) (morning|afternoon|evening|night) ", end)
    return (clock.resolve_from(DAY_PARTS[match[1]].first_hour * 60), match.end()) if match else (clock, end)


def _is_clock_expected(stream: TokenStream, start: int, end: int) -> bool:
    """Return whether the neighbours of a bare number make it an hour."""
    previous = stream.get_previous_token(start)
    if previous in CLOCK_PREPOSITIONS or stream.match(
        r"(?:today|tomorrow|tonight|in the \w+(?:ing|noon)|at night) ", end
    ):
        return True
    is_after_day = previous[:1] == "W" or previous in ("today", "tomorrow", "tonight", *DAY_PARTS)
    return stream.is_isolated and (is_after_day or previous in ("", ",", "for", "of"))


def match_clock(stream: TokenStream, start: int, *, allows_minutes_to: bool = True) -> tuple[Clock, int] | None:
    is_minutes_to = stream.match(r"(?:5|10) (?:to|until) ", start)
    relative = _match_relative_clock(stream, start) if allows_minutes_to or not is_minutes_to else None
    return relative or _match_absolute_clock(stream, start)


def _match_relative_clock(stream: TokenStream, start: int) -> tuple[Clock, int] | None:
    """Match "half past five", "half five", "quarter to six" and "ten past seven"."""
    match = stream.match(
        r"(?:a )?(half|quarter|\d\d?) (minutes? )?(?:(past|after|to|until|before) |(?<=half ))(?=\d|noon|midnight)",
        start,
    )
    if match is None or (hour := _match_absolute_clock(stream, match.end())) is None:
        return None
    minutes = {"half": 30, "quarter": 15}.get(match[1]) or int(match[1])
    # In digits, "10 to 11" names two hours.
    is_idiom = minutes in (20, 25) or (minutes in (5, 10) and stream.is_spelled(match.start(1)))
    if not 0 < minutes < 60 or (match[1].isdigit() and not (match[2] or match[3] == "past" or is_idiom)):
        return None
    minute = hour[0].minute + (-minutes if match[3] in ("to", "until", "before") else minutes)
    return Clock(minute if minute >= 0 else minute + MINUTES_PER_DAY, hour[0].is_ambiguous), hour[1]


def _match_absolute_clock(stream: TokenStream, start: int) -> tuple[Clock, int] | None:
    if named := stream.match(r"(noon|midnight) ", start):
        return Clock(NOON if named[1] == "noon" else MINUTES_PER_DAY), named.end()
    match = stream.match(_CLOCK, start)
    if match is None:
        return None
    hour, minute, half = int(match["hour"]), int(match["minute"] or 0), (match["half"] or "").strip()
    is_zone = match["zone"] and (match["seconds"] or (match["minute"] and match["zone"][0] not in "+-"))
    end = match.start("zone") if match["zone"] and not is_zone else match.end()
    if half in ("noon", "midnight"):
        is_valid = hour == 12
        return (Clock((NOON if half == "noon" else MINUTES_PER_DAY) + minute), end) if is_valid else None
    if hour > 24 or (hour == 24 and minute) or (hour > 12 and half[:1] == "a"):
        return None
    if half:
        return Clock(hour % 12 * 60 + minute + NOON * (half[0] == "p")), end
    is_bare = not match["oclock"] and (match["mark"] in (None, "", ".") or not match["minute"])
    if match["mark"] != ":" and not is_zone and (match_unit(stream, end) or stream.match(r"months?|years?", end)):
        return None
    if hour > 12 or hour == 0 or match["hour"][0] == "0" or match["seconds"] or is_zone:
        return Clock(hour * 60 + minute, is_bare=is_bare), end
    return Clock((hour + 12 * (hour < 7)) * 60 + minute, is_ambiguous=True, is_bare=is_bare), end


def resolve_clock_range(start: Clock, end: Clock) -> tuple[Clock, Clock]:
    """Let each time decide the other's half of the day, so that `end` follows `start` by less than a day."""
    if start.is_ambiguous and not end.is_ambiguous:
        start = start.resolve_from(end.minute - NOON)
        start = Clock(start.minute % MINUTES_PER_DAY)
    if end.is_ambiguous:
        end = end.resolve_from(start.minute + 1)
    return start, Clock(start.minute + (end.minute - start.minute) % MINUTES_PER_DAY)
