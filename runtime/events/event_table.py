"""The table with the `events` role, and the reading of its rows as events."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime

from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.database.schema import Column, Table
from rowtalk.kb_store.parsing.cell_keys import parse_date_keys, parse_time_key
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.events.cell_formats import TIMESTAMP_SCALES, format_date_cell, split_date_cell
from rowtalk.runtime.events.plan import Event
from rowtalk.runtime.events.series import Series, parse_series
from rowtalk.runtime.query.tree import CellValue, Record
from rowtalk.runtime.values.time_parser import parse_time_value
from rowtalk.runtime.values.time_value import MINUTES_PER_DAY

DEFAULT_TABLE_NAME = "events"
ROLE_NAMES = ("event", "date", "time", "party", "room", "agenda", "end_time", "location", "recurrence")
TEXT_FIELDS = ("party", "location", "room", "agenda")
TIME_RANGE_SEPARATOR = re.compile(r"\s*(?:-|–|to)\s*(?=\d)")
_NO_RECURRENCE = frozenset({"", "0", "no", "none", "never", "false", "once"})

type Row = Mapping[str, object]


@dataclass(frozen=True, slots=True)
class EventTable:
    stored: Table
    columns: dict[str, Column]  # by role name

    @property
    def name(self) -> str:
        return self.stored.name

    def get_text(self, row: Row, role_name: str) -> str:
        cell = row.get(self.columns[role_name].name) if role_name in self.columns else None
        return "" if cell is None or isinstance(cell, bytes | list) else str(cell).strip()

    def get_cell_sql(self, role_name: str, alias: str) -> str:
        """Return the cell as text, which is empty for NULL or if the table lacks the column."""
        if role_name not in self.columns:
            return "''"
        return f"ifnull(CAST({alias}.{quote_identifier(self.columns[role_name].name)} AS TEXT), '')"

    def parse_cell(self, row: Row, role_name: str) -> tuple[date | None, int | None]:
        """Return the date and the time of day in a cell, either of which it may lack."""
        text = self.get_text(row, role_name)
        if not text:
            return None, None
        day, minute = parse_date_keys(text, self.columns[role_name].date_format or self.columns["date"].date_format)
        return (date.fromisoformat(day), minute) if day else (None, parse_time_key(text))

    def has_recurrence(self, row: Row) -> bool:
        return self.get_text(row, "recurrence").lower() not in _NO_RECURRENCE

    def read_series(self, row: Row) -> Series | None:
        """Return None for a single event, and if the date or the recurrence is unreadable."""
        day = self.parse_cell(row, "date")[0] if self.has_recurrence(row) else None
        return parse_series(self.get_text(row, "recurrence"), day) if day else None

    def read_event(self, row: Row, rowid: int | None) -> Event:
        """Return the row as an event. For a series, that is its first occurrence with the rule."""
        day, start = self.parse_cell(row, "date")
        if self.get_text(row, "time") or (start == 0 and "time" in self.columns):
            start = self.parse_cell(row, "time")[1]
        series = self.read_series(row)
        party, location, room, agenda = (self.get_text(row, field) for field in TEXT_FIELDS)
        return Event(
            self.get_text(row, "event"),
            day,
            start,
            self._read_end(row, day, start),
            party,
            location,
            room,
            agenda,
            recurrence=series.rule or None if series else None,
            record=None if rowid is None else self.build_record(row, rowid),
        )

    def find_unreadable_cell(self, row: Row) -> str | None:
        """Return the text of a date, time or recurrence cell that cannot be parsed. An empty cell is readable."""
        for role_name, half in (("date", 0), ("time", 1)):
            text = self.get_text(row, role_name)
            if text and self.parse_cell(row, role_name)[half] is None and text.lower() not in ("all day", "all-day"):
                return text
        is_unreadable = self.has_recurrence(row) and self.read_series(row) is None
        return self.get_text(row, "recurrence") if is_unreadable else None

    def format_moved_date(self, row: Row, day: date) -> str | int:
        """Return the date cell with `day` in it. Its time of day is kept, with any seconds and zone."""
        column, cell = self.columns["date"], self.get_text(row, "date")
        if column.date_format in TIMESTAMP_SCALES:
            return format_date_cell(day, self.parse_cell(row, "date")[1], (), column.date_format)
        text = format_date_cell(day, None, (cell, *column.examples), column.date_format)
        return f"{text}{''.join(split_date_cell(cell)[1:])}"

    def build_record(self, row: Row, rowid: int) -> Record:
        cells: tuple[tuple[str, CellValue], ...] = tuple(
            (name, cell if isinstance(cell, str | int | float) else None) for name, cell in row.items()
        )
        return Record(self.name, rowid, cells)

    def _read_end(self, row: Row, day: date | None, start: int | None) -> int | None:
        end_day, end = self.parse_cell(row, "end_time")
        if end_day and day:  # a date with no time is the last day of the event
            end = (end_day - day).days * MINUTES_PER_DAY + (MINUTES_PER_DAY if end is None else end)
            return end if end > (MINUTES_PER_DAY if start is None else start) else None
        if start is None:
            return None
        if end is None and self.has_time_range(row):
            value = parse_time_value(f"from {self.get_text(row, 'time')}", datetime(2000, 1, 1), prefer_future=True)
            end = start + value.minutes[1] - value.minutes[0] if value and value.minutes else None
        return None if end is None or end == start else start + (end - start) % MINUTES_PER_DAY

    def has_time_range(self, row: Row) -> bool:
        """Return whether the time cell holds the end too, as in "9-11 am"."""
        day, minute = self.parse_cell(row, "time")
        return day is None and minute is not None and bool(TIME_RANGE_SEPARATOR.search(self.get_text(row, "time")))


def find_event_table(context: TurnContext) -> EventTable | None:
    table = context.catalog.roles.get("events")
    return (
        EventTable(table.stored, {name: column.stored for name, column in table.role_columns.items()})
        if table
        else None
    )


def read_event(record: Record, context: TurnContext) -> Event:
    """Return the event of a record that a query on the events table returned."""
    table = find_event_table(context)
    if table is None or table.name != record.table:
        raise ValueError(f"record.table is {record.table}, which does not have the events role")
    return table.read_event(dict(record.cells), record.rowid)
