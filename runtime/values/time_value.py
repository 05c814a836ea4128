"""The value of a spoken date, time, duration or recurrence."""

from datetime import date
from typing import Literal

from msgspec import Struct

NOON = 12 * 60
MINUTES_PER_DAY = 24 * 60
LAST_MINUTE = MINUTES_PER_DAY - 1

type Relation = Literal["before", "until", "after", "since"]


class TimeValue(Struct, frozen=True, tag=True, omit_defaults=True):
    """Both ranges are inclusive. A single day or clock time has equal bounds; an open bound is `date.min` or `max`."""

    days: tuple[date, date] | None = None
    minutes: tuple[int, int] | None = None  # since midnight
    has_ambiguous_hour: bool = False  # no am, pm or part of the day was said; `minutes` is the likelier reading
    is_now: bool = False
    duration_minutes: int | None = None
    recurrence: str | None = None  # an RFC 5545 RRULE value, such as "FREQ=WEEKLY;BYDAY=TU"
    weekdays: tuple[int, ...] = ()  # only these days of `days` are meant; 0 is Monday
    # One interval from minutes[0] on the first day to minutes[1] on the last, not the same hours of each day.
    # With no `days`, the hours wrap around midnight.
    is_continuous: bool = False
    relation: Relation | None = None  # the preposition that opened one end; the ranges already reflect it
    is_all_day: bool = False
    # "Two months ago" is one day as a bound, and this whole week, month or year in an equality.
    equality_days: tuple[date, date] | None = None

    def contains(self, day: date, minute: int | None = None) -> bool:
        """Return whether `day`, and `minute` if it is given, lie in the value."""
        if self.days and not self.days[0] <= day <= self.days[1]:
            return False
        if self.weekdays and day.weekday() not in self.weekdays:
            return False
        if minute is None or self.minutes is None:
            return True
        low, high = self.minutes
        if not self.is_continuous:
            return low <= minute <= high
        if self.days is None:
            return minute >= low or minute <= high
        return (self.days[0], low) <= (day, minute) <= (self.days[1], high)
