"""Expands series and multi-day events into dated occurrences, for queries and for lists of events."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import islice, takewhile
from typing import NamedTuple

from msgspec import structs

from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.events.date_bounds import DateBounds, find_date_bounds
from rowtalk.runtime.events.event_table import EventTable, Row, find_event_table
from rowtalk.runtime.events.plan import Event
from rowtalk.runtime.events.series import Series
from rowtalk.runtime.query.execution import execute_query
from rowtalk.runtime.query.result import QueryResult
from rowtalk.runtime.query.tree import CellValue, Query
from rowtalk.runtime.values.time_value import MINUTES_PER_DAY

MAX_OCCURRENCES = 10_000  # of all series, in one request
_COMPUTED_DAYS_HORIZON = timedelta(366)

type Sources = dict[str, tuple[str, tuple[CellValue, ...]]]


class EventList(NamedTuple):
    events: list[Event]  # chronological, all-day events first
    unreadable: list[Event]  # those that may lie in the range, but whose date, time or recurrence cannot be parsed


def execute_event_query(
    query: Query, context: TurnContext, *, skip_count: int = 0, record_count: int = 0
) -> QueryResult:
    """Run `execute_query` with each series replaced by its occurrences. A query on other tables runs unchanged."""
    sources, unreadable_count = build_event_sources(query, context)
    result = execute_query(query, context, sources, skip_count=skip_count, record_count=record_count)
    return replace(result, unreadable_count=result.unreadable_count + unreadable_count) if unreadable_count else result


def build_event_sources(query: Query, context: TurnContext) -> tuple[Sources, int]:
    """Return the `sources` argument of `execute_query`, and the number of recurrence cells that are unreadable."""
    table = find_event_table(context)
    if table is None or not table.stored.has_rowid or not {"recurrence", "end_time"} & table.columns.keys():
        return {}, 0
    bounds = find_date_bounds(query, table)
    rows = _fetch_rows(table, context, _build_expansion_condition(table)) if bounds else []
    if not bounds or not rows:
        return {}, 0
    expanded_rowids: list[int] = []
    occurrences: list[tuple[int, CellValue]] = []
    unreadable_count = 0
    for rowid, row in rows:
        event, series = table.read_event(row, None), table.read_series(row)
        unreadable_count += table.has_recurrence(row) and series is None
        days = _select_days(event, series, bounds, context.now) if event.day else None
        if days is not None:
            expanded_rowids.append(rowid)
            occurrences += [(rowid, table.format_moved_date(row, day)) for day in days]
            _check_count(len(occurrences))
    if not expanded_rowids:
        return {}, unreadable_count
    return {table.name: _build_source(table, context, expanded_rowids, occurrences)}, unreadable_count


def list_events(table: EventTable, context: TurnContext, first: date, last: date) -> EventList:
    """Return the events and occurrences that overlap the days `first` to `last`."""
    key = context.kb.get_key_sql(table.name, table.columns["date"].name, "t")
    day_before = first - timedelta(first > date.min)  # an event may run past midnight
    condition = f"ifnull({key} BETWEEN '{day_before}' AND '{last}', {table.get_cell_sql('date', 't')} != '')"
    result = EventList([], [])
    for rowid, row in _fetch_rows(table, context, f"{condition} OR {_build_expansion_condition(table)}"):
        event, series = table.read_event(row, rowid), table.read_series(row)
        is_unreadable = table.find_unreadable_cell(row) is not None
        if event.day is None or (is_unreadable and table.has_recurrence(row) and not series and event.day <= last):
            result.unreadable.extend([structs.replace(event, day=None)] * is_unreadable)  # it may lie on any day
            continue
        earliest = date.fromordinal(max(first.toordinal() - _count_extra_days(event), 1))
        days = series.iterate_days(earliest) if series else [event.day] * (event.day >= earliest)
        for day in takewhile(lambda day: day <= last, days):
            occurrence = make_occurrence(table, event, row, day) if series else event
            (result.unreadable if is_unreadable else result.events).append(occurrence)
            _check_count(len(result.events))
    result.events.sort(key=lambda event: (event.day, -1 if event.start is None else event.start))
    return result


def make_occurrence(table: EventTable, event: Event, row: Row, day: date) -> Event:
    cells = {**row, table.columns["date"].name: table.format_moved_date(row, day)}
    record = table.build_record(cells, event.record.rowid) if event.record else None
    return structs.replace(event, day=day, recurrence=None, is_occurrence=True, record=record)


def _count_extra_days(event: Event) -> int:
    return ((event.end or 1) - 1) // MINUTES_PER_DAY


def _check_count(count: int) -> None:
    if count > MAX_OCCURRENCES:
        raise RowtalkError(f"That period has more than {MAX_OCCURRENCES:,} events. Ask about a shorter one.")


def _build_expansion_condition(table: EventTable) -> str:
    """Select the series, and the events whose end has a date of its own."""
    end, start = table.get_cell_sql("end_time", "t"), table.get_cell_sql("date", "t")
    has_end_date = f"{end} GLOB '*[0-9][0-9][0-9][0-9]*' AND substr({end}, 1, 10) != substr({start}, 1, 10)"
    return f"({table.get_cell_sql('recurrence', 't')} != '' OR ({has_end_date}))"


def _fetch_rows(table: EventTable, context: TurnContext, condition: str) -> list[tuple[int, Row]]:
    names = [column.name for column in table.stored.columns]
    cells = ", ".join(f"t.{quote_identifier(name)}" for name in names)
    rowid = "t._rowid_" if table.stored.has_rowid else "0"
    sql = f"SELECT {rowid}, {cells} FROM {context.kb.get_table_sql(table.name)} AS t WHERE {condition}"
    return [(row[0], dict(zip(names, row[1:], strict=True))) for row in context.kb.execute(sql)]


def _select_days(event: Event, series: Series | None, bounds: DateBounds, now: datetime) -> list[date] | None:
    """Return the days on which a query sees the row, or None if that is only its stored date."""
    assert event.day is not None
    if series is None:  # a multi-day event shows on the first requested day that it covers
        is_covered = 0 < (bounds.first - event.day).days <= _count_extra_days(event)
        is_overnight = event.start is not None and (event.end or 0) - event.start < MINUTES_PER_DAY
        return [bounds.first] if is_covered and not is_overnight else None
    days: Iterator[date] = series.iterate_days(bounds.first)
    if bounds.weekdays:
        days = (day for day in islice(days, MAX_OCCURRENCES) if day.weekday() in bounds.weekdays)
    last = now.date() + _COMPUTED_DAYS_HORIZON if bounds.has_computed_days and bounds.last == date.max else bounds.last
    if last < date.max or (series.is_finite and bounds.needs_all):
        selected = list(islice(takewhile(lambda day: day <= last, days), MAX_OCCURRENCES + 1))
    else:
        selected = _select_next_days(days, event, bounds, now)
    remembered = [day for day in bounds.remembered_days if next(series.iterate_days(day), None) == day]
    return sorted({*selected, *remembered})


def _select_next_days(days: Iterator[date], event: Event, bounds: DateBounds, now: datetime) -> list[date]:
    """With no last day, a series stands for as many coming occurrences as the query can return, else for its last."""
    current = (now.date(), now.hour * 60 + now.minute)
    past: list[date] = []
    coming: list[date] = []
    for day in days:
        is_past = (day, MINUTES_PER_DAY if event.start is None else event.start) < current
        (past if is_past else coming).append(day)
        # The query's time of day may exclude the occurrence on a later first day.
        is_first_uncertain = bounds.has_time and now.date() < bounds.first and coming[:1] == [bounds.first]
        if len(coming) >= bounds.occurrence_count + is_first_uncertain:
            break
    return past + coming if date.min < bounds.first < now.date() else coming or past[-1:]


def _build_source(
    table: EventTable, context: TurnContext, expanded_rowids: list[int], occurrences: list[tuple[int, CellValue]]
) -> tuple[str, tuple[CellValue, ...]]:
    table_sql, date_name = context.kb.get_table_sql(table.name), table.columns["date"].name
    names = [column.name for column in table.stored.columns]
    rowids = ", ".join(f"t._rowid_ AS {alias}" for alias in ("rowid", "_rowid_") if alias not in map(str.lower, names))
    cells = [f"t.{quote_identifier(name)} AS {quote_identifier(name)}" for name in names]
    sql = f"SELECT {rowids}, {', '.join(cells)} FROM {table_sql} AS t"
    sql += f" WHERE t._rowid_ NOT IN ({', '.join(map(str, expanded_rowids))})"
    if occurrences:
        cells[names.index(date_name)] = "occurrence.column2"
        values = ", ".join(f"({rowid}, ?)" for rowid, _ in occurrences)
        sql += f" UNION ALL SELECT {rowids}, {', '.join(cells)} FROM (VALUES {values}) AS occurrence"
        sql += f" JOIN {table_sql} AS t ON t._rowid_ = occurrence.column1"
    return f"({sql})", tuple(cell for _, cell in occurrences)
