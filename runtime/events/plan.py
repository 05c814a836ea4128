"""What a calendar write will do, why it cannot be done, and how it is reversed. msgspec encodes every type here."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.query.tree import Record

type WriteKind = Literal["add", "change", "cancel"]
type ConfirmationReason = Literal[
    "in_the_past",  # the event would start before now
    "next_year",  # a date with no year passed within two weeks, so it was read as next year's
    "duplicate",  # an event with this title already starts then
    "creates_table",  # in a file that rowtalk did not create
    "adds_columns",
    "unstored_values",
    "changes_rows",  # every change and cancellation
]
type StoredValue = str | int | float | list[int] | None  # a list holds the bytes of a blob
type StoredRow = dict[str, StoredValue]


class Event(Struct, frozen=True, omit_defaults=True):
    """An event, or one occurrence of a series, as its cells read."""

    title: str
    day: date | None  # None if the cell is empty or unreadable
    start: int | None = None  # minutes since midnight; None for an all-day event
    end: int | None = None  # minutes since midnight of `day`, so above 1440 if it ends on a later day
    party: str = ""
    location: str = ""
    room: str = ""
    agenda: str = ""
    recurrence: str | None = None  # the RRULE value, if this stands for a whole series
    is_occurrence: bool = False  # one day of a series
    record: Record | None = None  # the row, with the occurrence's date; None until it is stored


class EventChange(Struct, frozen=True, omit_defaults=True):
    """`before` is None for an add and `after` for a cancellation. `after` holds only what will be stored."""

    before: Event | None
    after: Event | None
    row_index: int = 0  # of the row in `rows` that stores `after`


class RowChange(Struct, frozen=True, omit_defaults=True):
    """`before` is None for an insert and `after` for a delete. `rowid` is None until an insert is applied."""

    rowid: int | None
    before: StoredRow | None
    after: StoredRow | None
    table: str | None = None  # set for a row of another table that a foreign key action changed


class WritePlan(Struct, frozen=True, tag=True, omit_defaults=True):
    kind: WriteKind
    table: str
    events: tuple[EventChange, ...]  # for the reply
    rows: tuple[RowChange, ...]  # for the database
    role_columns: dict[str, str] = {}  # stored name by role name, new columns included
    clashes: tuple[Event, ...] = ()  # a warning, not a reason to ask
    creates_table: bool = False
    new_columns: tuple[str, ...] = ()
    unstored_values: tuple[tuple[str, str], ...] = ()  # field and text, for values that no column can store
    confirmation_reasons: tuple[ConfirmationReason, ...] = ()  # ask before applying if there is any


class UndoRecord(Struct, frozen=True, omit_defaults=True):
    """An applied plan: `events` and `rows` as they were stored, with rowids and records."""

    kind: WriteKind
    table: str
    events: tuple[EventChange, ...]
    rows: tuple[RowChange, ...]
    is_reversible: bool = True  # False if a foreign key action changed rows that have no rowid


class MissingField(Struct, frozen=True, tag=True):
    """`field` is "change" if a change names no new value. `event` holds what is known so far."""

    field: Literal["title", "day", "time", "party", "location", "room", "agenda", "end", "change"]
    event: Event | None = None


class AmbiguousEvents(Struct, frozen=True, tag=True):
    events: tuple[Event, ...]  # the first few, in chronological order
    event_count: int


class NoMatchingEvent(Struct, frozen=True, tag=True):
    pass


class UnreadableTime(Struct, frozen=True, tag=True):
    """`text` is not one date or time. With `is_stored`, it is a cell of the event, not the user's words."""

    text: str
    is_stored: bool = False


class UnsupportedWrite(Struct, frozen=True, tag=True):
    """A read-only KB, a view, a constraint that the write would violate, or a limit."""

    message: str  # one sentence for the user


type Problem = MissingField | AmbiguousEvents | NoMatchingEvent | UnreadableTime | UnsupportedWrite


class StaleWriteError(RowtalkError):
    """A row changed after the write was planned or applied. Nothing was written."""


class FreeTimeResult(Struct, frozen=True, tag=True):
    days: tuple[date, date]  # as searched
    minutes: tuple[int, int]  # the searched hours of each day; 8:00 to 18:00 unless the request names a time
    has_requested_time: bool  # the request names a time or a part of the day, so "is it free" has a yes or no
    slots: tuple[tuple[date, int, int], ...]  # day, start and end of each free interval; a whole day has `minutes`
    busy: tuple[Event, ...]  # the events at the requested time; with none, all that remain on those days
    unreadable: tuple[Event, ...] = ()  # events whose date, time or recurrence is unreadable: do not say "free"


class DueEvent(Struct, frozen=True):
    start: datetime  # in the time zone of the requested interval; midnight for an all-day event
    end: datetime | None
    event: Event
