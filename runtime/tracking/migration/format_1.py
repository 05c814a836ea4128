"""Migrates a format-1 session dump through its words and queries. Its tensors are discarded."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Struct

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.errors import QueryError
from rowtalk.runtime.query.resolution import resolve_statement
from rowtalk.runtime.query.tree import Record
from rowtalk.runtime.tracking.migration.commands import LegacyClause, LegacyCommand, convert_legacy_command
from rowtalk.runtime.tracking.state import DialogState, LastReply, MemoryEntry, Outcome, PendingQuestion
from rowtalk.runtime.values.formatting import format_canonical
from rowtalk.runtime.values.time_value import TimeValue

# A pending confirmation has no timestamp, so it has lapsed.
_OUTCOMES: dict[str, Outcome] = {
    "found": "found", "counted": "found", "yes": "found", "no": "found", "nothing": "empty", "several": "ambiguous",
    "incomplete": "incomplete", "done": "done",
}  # fmt: skip


class _Unit(Struct, array_like=True):
    text: str
    words: tuple[str, ...]
    by_user: bool
    readings: Any = None
    spoken: Any = None
    start: int = 0
    following: str = ""


class _Value(Struct, array_like=True):
    text: str
    stored: tuple[str, ...]
    span: tuple[float, float] | None
    has_ambiguous_hour: bool
    is_now: bool


type _Condition = tuple[str, str, _Value]
type _Row = tuple[str, int, dict[str, str]]


class _Query(Struct, array_like=True):
    verb: str
    table: str
    conditions: tuple[_Condition, ...]
    check: _Condition | None
    changes: tuple[_Condition, ...]
    order: tuple[str, bool] | None
    skip: int
    is_list: bool
    shown_columns: list[str]


class _Entry(Struct, array_like=True):
    query: _Query
    outcome: str
    turn: int
    rows: tuple[_Row, ...]
    row_count: int
    chosen: _Row | None


class _State(Struct, array_like=True):
    turn: int
    units: tuple[_Unit, ...]
    ages: tuple[int, ...]
    last_reply: tuple[_Unit, ...]
    entries: tuple[_Entry, ...]


def migrate_format_1(payload: bytes, context: TurnContext) -> DialogState:
    """`payload` is the decompressed body: one line of JSON, then floats. Raises ValueError if it is damaged."""
    old = msgspec.convert(json.loads(payload.partition(b"\n")[0]), _State)
    user_units = [(age, unit) for age, unit in zip(old.ages, old.units, strict=True) if unit.by_user]
    utterances = tuple(
        _join_units([unit for _, unit in group]) for _, group in groupby(user_units, key=lambda pair: pair[0])
    )
    entries = tuple(entry for old_entry in old.entries for entry in _migrate_entry(old_entry, context))
    was_pending = any(entry.outcome == "pending" and entry.turn == old.turn for entry in old.entries)
    last_reply = _join_units(list(old.last_reply))
    return DialogState(
        old.turn,
        utterances,
        entries,
        pending=PendingQuestion(float("-inf"), ()) if was_pending else None,
        last_reply=LastReply(f"{last_reply}.") if last_reply and not was_pending else None,
    )


def _join_units(units: list[_Unit]) -> str:
    return "".join(unit.text + (unit.following or " ") for unit in units).strip()


def _migrate_entry(entry: _Entry, context: TurnContext) -> Iterator[MemoryEntry]:
    """Yield nothing for a query that the KB no longer supports, and two entries if one of its rows was chosen."""
    query = entry.query

    def convert_clause(condition: _Condition) -> LegacyClause:
        return LegacyClause(condition[0], condition[1], _format_value(query.table, condition, context))

    command = LegacyCommand(
        query.verb,
        query.table,
        [convert_clause(condition) for condition in query.conditions],
        convert_clause(query.check) if query.check else None,
        [convert_clause(change) for change in query.changes],
        query.order,
        query.skip,
        query.is_list,
        query.shown_columns,
    )
    try:
        statement = convert_legacy_command(command, context.catalog)
    except QueryError:
        return
    with suppress(QueryError):
        statement = resolve_statement(statement, context, ())
    outcome = _OUTCOMES.get(entry.outcome, "failed")
    pages = [entry.rows, (entry.chosen,)] if entry.chosen and len(entry.rows) > 1 else [entry.rows]
    for rows in pages:
        records = tuple(record for row in rows if (record := _migrate_row(row, context)))
        remaining_count = max(entry.row_count - query.skip, len(records))
        yield MemoryEntry(statement, outcome, entry.turn, records, remaining_count, told_count=len(entry.rows))


def _format_value(table_name: str, condition: _Condition, context: TurnContext) -> str:
    """Dates become absolute, because "tomorrow" may mean another day by now."""
    column_name, _, value = condition
    table = context.catalog.tables.get(table_name)
    column = table.columns.get(column_name) if table else None
    kind = column.stored.kind if column else column_name
    if value.is_now:
        return "now"
    if value.span and kind == "date":
        return format_canonical(TimeValue((date.fromordinal(int(value.span[0])), date.fromordinal(int(value.span[1])))))
    if value.span and kind == "time":
        return format_canonical(TimeValue(minutes=(int(value.span[0]), int(value.span[1]))))
    return value.stored[0] if len(value.stored) == 1 and value.text else value.text


def _migrate_row(row: _Row, context: TurnContext) -> Record | None:
    """Format 1 holds cells as text. Each one that is unchanged gets its stored type back."""
    table_name, rowid, cells = row
    table = next((table for name, table in context.catalog.tables.items() if name.lower() == table_name.lower()), None)
    if table is None:
        return None
    has_rowid = table.stored.has_rowid and not table.stored.is_view
    stored = (context.kb.get_row(table.name, rowid) if has_rowid else None) or {}
    texts = {name.lower(): text for name, text in cells.items()}
    migrated = []
    for name in table.columns:
        value, text = stored.get(name), texts.get(name.lower())
        is_unchanged = text is None or text == ("" if value is None else str(value))
        migrated.append((name, value if is_unchanged and not isinstance(value, bytes) else text))
    return Record(table.name, rowid if has_rowid else 0, tuple(migrated))
