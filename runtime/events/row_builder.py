"""Turns an event into the cells of a row, changing no cell that keeps its meaning."""

from dataclasses import dataclass, field
from datetime import date, timedelta, tzinfo

from rowtalk.kb_store.database.schema import Column
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.events.cell_formats import format_date_cell, format_time_cell
from rowtalk.runtime.events.event_table import TEXT_FIELDS, TIME_RANGE_SEPARATOR, EventTable
from rowtalk.runtime.events.plan import Event, StoredRow, StoredValue
from rowtalk.runtime.values.formatting import format_time
from rowtalk.runtime.values.time_value import MINUTES_PER_DAY
from rowtalk.runtime.values.time_zones import SCHEDULE_ROLE_NAMES, find_foreign_zone, localize_offset


class UnstorableEventError(RowtalkError):
    """The table cannot hold the event. Planning reports the message as an `UnsupportedWrite`."""


@dataclass(slots=True)
class RowBuilder:
    """Builds the rows of one plan. It adds the role columns that they need to `table.columns` and `new_columns`."""

    table: EventTable
    default_time_examples: tuple[str, ...]  # the format of a time if no cell shows one
    time_zone: tzinfo | None = None  # of the session's clock; None is the system's
    new_columns: list[str] = field(default_factory=list)
    unstored_values: list[tuple[str, str]] = field(default_factory=list)

    def build_row(self, event: Event, base: StoredRow, recurrence: str | None = None) -> StoredRow:
        """Return `base` with the cells that differ from `event` replaced. `recurrence` is None to keep that cell."""
        row, before = dict(base), self.table.read_event(base, None)
        if event.title != before.title:
            self._set_cell(row, "event", event.title)
        for role_name in TEXT_FIELDS:
            if (text := getattr(event, role_name)) != getattr(before, role_name):
                self._set_optional_cell(row, role_name, text, text)
        if recurrence is not None:
            self._set_cell(row, "recurrence", recurrence or None)
        if event.day and (event.day, event.start, event.end) != (before.day, before.start, before.end):
            self._set_schedule(row, event.day, event, before)
            stored = self.table.read_event(row, None)
            if (stored.day, stored.start) != (event.day, event.start):
                raise UnstorableEventError(f"The columns of {self.table.name} cannot store that date and time.")
        return row

    def build_insert(self, event: Event, base: StoredRow, recurrence: str | None) -> StoredRow:
        """`base` is empty, or the row of the series that the event is split from, whose keys are not copied."""
        keys = {column.name for column in self.table.stored.columns if column.is_primary_key or column.is_generated}
        row = self.build_row(event, base, recurrence)
        role_columns = {column.name for column in self.table.columns.values()}
        row = {name: cell for name, cell in row.items() if name not in keys or name in role_columns}
        for column in self.table.stored.columns:
            if column.name in row or column.is_generated or column.has_default:
                continue
            if column.name in role_columns and column.is_not_null:
                row[column.name] = ""
            elif column.kind != "number" if column.is_primary_key else column.is_not_null:
                raise UnstorableEventError(f"{self.table.name} requires a value for {column.name}, which I cannot set.")
        return row

    def _set_schedule(self, row: StoredRow, day: date, event: Event, before: Event) -> None:
        table, start = self.table, event.start
        examples = (cell for role_name in SCHEDULE_ROLE_NAMES for cell in self._list_examples(row, role_name))
        if zone := find_foreign_zone(examples, self.time_zone):
            raise UnstorableEventError(f"{table.name} stores times in {zone}, not your time zone, so I cannot set one.")
        date_column, time_column = table.columns["date"], table.columns.get("time")
        has_time_column = time_column is not None and not time_column.is_generated
        has_time_range = table.has_time_range(row) and not table.get_text(row, "end_time")
        is_time_in_date = date_column.has_time and not has_time_column
        if has_time_column and date_column.has_time:  # the date cell may repeat the time, or hold a constant one
            own_minute = table.parse_cell(row, "date")[1]
            minutes = {table.parse_cell({date_column.name: cell}, "date")[1] for cell in date_column.examples}
            is_time_in_date = own_minute == before.start if before.day else len(minutes - {None, 0}) > 0
        if day != before.day or (is_time_in_date and start != before.start):
            self._set_cell(row, "date", self._format_date(row, day, start, before, is_time_in_date))
        if has_time_range and start is not None and event.end is not None and event.end - start < MINUTES_PER_DAY:
            cell = table.get_text(row, "time")
            separator, bounds = TIME_RANGE_SEPARATOR.findall(cell)[0], TIME_RANGE_SEPARATOR.split(cell)[::-1]
            times = (format_time_cell(minute % MINUTES_PER_DAY, bounds) for minute in (start, event.end))
            self._set_cell(row, "time", separator.join(times))
            return
        has_dated_time = time_column is not None and time_column.kind == "date"
        is_time_changed = start != before.start or has_time_range or has_dated_time or not before.day
        if is_time_changed and (has_time_column or (start is not None and not is_time_in_date)):
            self._set_cell(row, "time", None if start is None else self._format_clock(row, "time", day, start))
        if event.end is not None or table.get_text(row, "end_time"):
            self._set_end(row, day, event)

    def _format_date(
        self, row: StoredRow, day: date, start: int | None, before: Event, is_time_in_date: bool
    ) -> str | int:
        column, examples = self.table.columns["date"], self._list_examples(row, "date")
        if before.day and (not is_time_in_date or start == before.start):
            return self.table.format_moved_date(row, day)
        minute = start if is_time_in_date else 0 if column.has_time else None
        is_midnight_all_day = column.has_time and start is None and "time" in self.table.columns
        return format_date_cell(day, 0 if is_midnight_all_day else minute, examples, column.date_format)

    def _set_end(self, row: StoredRow, day: date, event: Event) -> None:
        if event.end is None:
            if self.table.read_event(row, None).end is not None or event.start is None:
                self._set_optional_cell(row, "end_time", None, "")
            return
        day_count, minute = divmod(event.end, MINUTES_PER_DAY)
        if event.start is None:
            cell = self._format_dated_cell(row, "end_time", day + timedelta(day_count - 1), None)
        elif event.end - event.start >= MINUTES_PER_DAY:
            cell = self._format_dated_cell(row, "end_time", day + timedelta(day_count), minute)
        else:
            cell = self._format_clock(row, "end_time", day + timedelta(day_count), minute)
        if self.table.read_event(row, None).end != event.end:
            self._set_optional_cell(row, "end_time", cell, format_time(minute))

    def _format_clock(self, row: StoredRow, role_name: str, day: date, minute: int) -> str | int:
        column = self.table.columns.get(role_name)
        if column and column.kind == "number" and column.examples:
            raise UnstorableEventError(f"{self.table.name}.{column.name} holds numbers that I cannot read as times.")
        if column and column.kind == "date" and column.has_time:
            return self._format_dated_cell(row, role_name, day, minute)
        examples = (*self._list_examples(row, role_name), *self._list_examples(row, "time"))
        return format_time_cell(minute, examples or self.default_time_examples)

    def _format_dated_cell(self, row: StoredRow, role_name: str, day: date, minute: int | None) -> str | int:
        column = self.table.columns.get(role_name)
        if column is None or column.kind != "date":
            return format_date_cell(day, minute, (), None)
        date_format = column.date_format or self.table.columns["date"].date_format
        return format_date_cell(day, minute, self._list_examples(row, role_name), date_format)

    def _list_examples(self, row: StoredRow, role_name: str) -> list[str]:
        column = self.table.columns.get(role_name)
        return [text for text in (self.table.get_text(row, role_name), *column.examples) if text] if column else []

    def _set_optional_cell(self, row: StoredRow, role_name: str, cell: StoredValue, description: str) -> None:
        column = self.table.columns.get(role_name)
        if column is None or not column.is_generated:
            self._set_cell(row, role_name, cell)
        elif description and (role_name, description) not in self.unstored_values:
            self.unstored_values.append((role_name, description))

    def _set_cell(self, row: StoredRow, role_name: str, cell: StoredValue) -> None:
        column = self.table.columns.get(role_name)
        if column is None:
            if cell is None or cell == "":
                return
            if any(other.name.lower() == role_name for other in self.table.stored.columns):
                raise UnstorableEventError(f"The schema file excludes {self.table.name}.{role_name} from the calendar.")
            column = self.table.columns[role_name] = Column(role_name, "text")
            self.new_columns.append(role_name)
        if column.is_generated:
            raise UnstorableEventError(f"{self.table.name}.{column.name} is a generated column, so I cannot set it.")
        if role_name in SCHEDULE_ROLE_NAMES and isinstance(cell, str):
            cell = localize_offset(cell, self.time_zone)
        row[column.name] = "" if cell is None and column.is_not_null else cell
