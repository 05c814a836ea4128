"""Plans the change or cancellation of single events, occurrences and whole series."""

from datetime import date, datetime

from msgspec import structs

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.events.assignments import apply_assignments
from rowtalk.runtime.events.date_bounds import DateBounds, find_date_bounds
from rowtalk.runtime.events.occurrences import execute_event_query, make_occurrence
from rowtalk.runtime.events.plan import (
    AmbiguousEvents,
    Event,
    EventChange,
    MissingField,
    NoMatchingEvent,
    Problem,
    RowChange,
    StoredRow,
    UnreadableTime,
    UnsupportedWrite,
    WritePlan,
)
from rowtalk.runtime.events.row_builder import RowBuilder, UnstorableEventError
from rowtalk.runtime.events.series import Series
from rowtalk.runtime.events.writing import read_stored_row
from rowtalk.runtime.query.tree import AllColumns, ChangeEvents
from rowtalk.runtime.values.recurrence_parser import get_rule_weekdays
from rowtalk.runtime.values.time_parser import truncate_to_minute

MAX_CHANGED_EVENTS = 200
_MAX_LISTED_EVENTS = 5


def plan_changes(statement: ChangeEvents, builder: RowBuilder, context: TurnContext) -> WritePlan | Problem:
    table = builder.table
    if statement.target.table != table.name:
        return UnsupportedWrite(f"I can only change events, not {statement.target.table}.")
    target = structs.replace(statement.target, items=(AllColumns(table.name),), verb="list")
    result = execute_event_query(target, context, record_count=MAX_CHANGED_EVENTS)
    is_ambiguous = result.row_count > 1 and not (statement.applies_to_all or target.limit)
    if result.row_count > MAX_CHANGED_EVENTS and not is_ambiguous:
        return UnsupportedWrite(f"That matches {result.row_count:,} events; I change at most {MAX_CHANGED_EVENTS}.")
    targets: list[tuple[Event, StoredRow]] = []
    for record in result.records:
        if (row := read_stored_row(context.kb, table.name, record.rowid)) is not None:
            event, day = table.read_event(row, record.rowid), table.parse_cell(dict(record.cells), "date")[0]
            targets.append((make_occurrence(table, event, row, day) if day and table.read_series(row) else event, row))
    if not targets:
        return NoMatchingEvent()
    if is_ambiguous:
        return AmbiguousEvents(tuple(event for event, _ in targets[:_MAX_LISTED_EVENTS]), result.row_count)
    if not statement.cancels and not statement.assignments:
        return MissingField("change", targets[0][0])
    editor = _CalendarEditor(statement, builder, truncate_to_minute(context.now), find_date_bounds(target, table))
    for event, row in targets:
        if problem := editor.edit_event(event, row):
            return problem
    return editor.build_plan()


class _CalendarEditor:
    """Accumulates the row changes of one statement. Several occurrences may share a row."""

    def __init__(self, statement: ChangeEvents, builder: RowBuilder, now: datetime, bounds: DateBounds | None) -> None:
        self._statement, self._builder, self._table, self._now = statement, builder, builder.table, now
        self._bounds = bounds or DateBounds()
        self._rows: list[RowChange] = []
        self._row_indices: dict[int, int] = {}  # by rowid
        self._events: list[EventChange] = []
        self._edited_series: set[int] = set()
        self._is_next_year = False

    def build_plan(self) -> WritePlan:
        return WritePlan(
            "cancel" if self._statement.cancels else "change",
            self._table.name,
            tuple(self._events),
            tuple(self._rows),
            confirmation_reasons=("next_year",) if self._is_next_year else (),
        )

    def edit_event(self, event: Event, stored_row: StoredRow) -> Problem | None:
        assert event.record is not None
        rowid, table, statement = event.record.rowid, self._table, self._statement
        if rowid in self._edited_series:
            return None
        bounds = self._bounds
        # Where the query lists days or several rows, "all" means all of those, not their series.
        is_listed = (
            statement.target.limit
            or bounds.last < date.max
            or bounds.has_computed_days
            or len(bounds.remembered_days) > 1
        )
        is_whole_series = statement.applies_to_all and not is_listed
        if table.has_recurrence(stored_row) and not event.is_occurrence and not is_whole_series:
            return UnreadableTime(table.get_text(stored_row, "recurrence"), is_stored=True)
        after = None
        if not statement.cancels:
            result = apply_assignments(statement.assignments, event, self._now)
            if not isinstance(result, tuple):
                return result
            after, self._is_next_year = result[0], self._is_next_year or result[1]
            unreadable = table.find_unreadable_cell(stored_row)
            if unreadable and any(assignment.field in ("later", "earlier") for assignment in statement.assignments):
                return UnreadableTime(unreadable, is_stored=True)
        row = self._rows[self._row_indices[rowid]].after if rowid in self._row_indices else stored_row
        series = table.read_series(row or {})
        if series is None or row is None:
            recurrence = f"RRULE:{after.recurrence}" if after and after.recurrence else None
            new_row = self._builder.build_row(after, stored_row, recurrence) if after else None
            self._record_event(event, after, self._set_row(rowid, stored_row, new_row))
        elif is_whole_series or (after and after.recurrence):
            self._edited_series.add(rowid)
            self._edit_series(rowid, event, after, series, row)
        else:
            assert event.day is not None
            remaining = series.exclude_day(event.day)
            has_remaining = next(remaining.iterate_days(), None) is not None
            self._set_row(rowid, stored_row, self._build_series_row(row, remaining) if has_remaining else None)
            self._record_event(event, after, self._insert_row(after, row, "") if after else 0)
        return None

    def _edit_series(self, rowid: int, occurrence: Event, after: Event | None, series: Series, row: StoredRow) -> None:
        """Edit every occurrence, or with a first day in the query, those from `occurrence` on."""
        assert occurrence.day is not None
        weekdays = get_rule_weekdays(series.rule) or (
            range(7) if "DAILY" in series.rule else (occurrence.day.weekday(),)
        )
        if self._bounds.weekdays and not set(weekdays) <= set(self._bounds.weekdays):
            raise UnstorableEventError(f"{occurrence.title} repeats on other days too. Say which days it should keep.")
        is_split = self._bounds.first > date.min or (after is not None and after.recurrence is not None)
        earlier, series = series.split_at(occurrence.day) if is_split else (None, series)
        before = structs.replace(occurrence, recurrence=series.rule, is_occurrence=False)
        earlier_row = self._build_series_row(row, earlier) if earlier else None
        if after is None or after.day is None:
            self._record_event(before, None, self._set_row(rowid, row, earlier_row))
            return
        moved: Series | None = series
        if after.recurrence:
            moved = Series(after.day, after.recurrence, series.excluded_days)
        elif after.day != occurrence.day:
            is_shift = any(assignment.field in ("later", "earlier") for assignment in self._statement.assignments)
            moved = series.shift_days(after.day - occurrence.day) if is_shift or len(weekdays) == 1 else None
        if moved is None:
            raise UnstorableEventError(f"I cannot move every {occurrence.title} that way. Say how it should repeat.")
        first = structs.replace(after, day=moved.first_day)
        if earlier_row:
            self._set_row(rowid, row, earlier_row)
            row_index = self._insert_row(first, row, moved.format_cell())
        else:
            recurrence = None if moved is series else moved.format_cell()
            row_index = self._set_row(rowid, row, self._builder.build_row(first, row, recurrence))
        self._record_event(before, after, row_index)

    def _build_series_row(self, row: StoredRow, series: Series) -> StoredRow:
        return self._builder.build_row(self._table.read_event(row, None), row, series.format_cell())

    def _set_row(self, rowid: int, before: StoredRow, after: StoredRow | None) -> int:
        index = self._row_indices.setdefault(rowid, len(self._rows))
        self._rows[index : index + 1] = [RowChange(rowid, before, after)]
        return index

    def _insert_row(self, event: Event, series_row: StoredRow, recurrence: str) -> int:
        self._rows.append(RowChange(None, None, self._builder.build_insert(event, series_row, recurrence)))
        return len(self._rows) - 1

    def _record_event(self, before: Event, after: Event | None, row_index: int) -> None:
        """Report `after` as its row will read. A series is reported on the day of the occurrence that was meant."""
        if after:
            after = structs.replace(self._table.read_event(self._rows[row_index].after or {}, None), day=after.day)
        self._events.append(EventChange(before, after, row_index))
