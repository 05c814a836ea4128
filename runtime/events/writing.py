"""Applies and reverses plans, each in one transaction."""

from collections.abc import Iterator, Mapping

from msgspec import structs

from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.events.event_table import ROLE_NAMES, EventTable
from rowtalk.runtime.events.occurrences import make_occurrence
from rowtalk.runtime.events.plan import EventChange, RowChange, StaleWriteError, StoredRow, UndoRecord, WritePlan


def read_stored_row(kb: KnowledgeBase, table: str, rowid: int) -> StoredRow | None:
    row = kb.get_row(table, rowid)
    return row and {name: list(cell) if isinstance(cell, bytes) else cell for name, cell in row.items()}


def apply_plan(plan: WritePlan, context: TurnContext) -> UndoRecord:
    """Commit `plan`, and return what was stored. Raises `StaleWriteError` if a row changed after planning."""
    kb = context.kb
    with kb.transaction():
        _prepare_table(plan, kb)
        for change in plan.rows:
            if change.rowid is not None and not _is_same_row(
                read_stored_row(kb, plan.table, change.rowid), change.before
            ):
                raise StaleWriteError("The event has changed since I asked, so I left it as it is.")
        dependents: dict[tuple[str, int | None], StoredRow | None] = {}
        for change in plan.rows:
            if change.before and change.after is None:
                _collect_dependents(kb, plan.table, change.before, dependents)
        # Inserts come first, so that none takes the rowid of a deleted row.
        rowids = [
            kb.insert_row(plan.table, _decode_row(change.after or {})) if change.rowid is None else change.rowid
            for change in plan.rows
        ]
        for change in plan.rows:
            if change.rowid is not None:
                _write_row(kb, plan.table, change.rowid, change.before, change.after)
        rows = [
            RowChange(rowid, change.before, read_stored_row(kb, plan.table, rowid))
            for rowid, change in zip(rowids, plan.rows, strict=True)
        ]
        for (table, rowid), before in dependents.items():
            is_listed = rowid is None or (table == plan.table and rowid in rowids)
            if not is_listed and rowid is not None and (after := read_stored_row(kb, table, rowid)) != before:
                rows.append(RowChange(rowid, before, after, table))
    is_reversible = all(rowid is not None for _, rowid in dependents)
    return UndoRecord(plan.kind, plan.table, tuple(_read_back_events(plan, rows, kb)), tuple(rows), is_reversible)


def undo_write(record: UndoRecord, context: TurnContext) -> None:
    """Restore the rows of `record`. A table or column that the write created stays.

    Raises `StaleWriteError`, and writes nothing, if one of the rows has changed since.
    """
    kb = context.kb
    if not record.is_reversible:
        raise RowtalkError("That change cannot be undone: it also removed rows of a table without rowids.")
    with kb.transaction():
        for change in record.rows:
            assert change.rowid is not None
            if not _is_same_row(read_stored_row(kb, change.table or record.table, change.rowid), change.after):
                raise StaleWriteError("The calendar has been changed there since, so I did not undo anything.")
        # Deleting an added row would cascade to the rows that have come to reference it.
        dependents: dict[tuple[str, int | None], StoredRow | None] = {}
        for change in record.rows:
            if change.before is None and change.after:
                _collect_dependents(kb, record.table, change.after, dependents)
        if dependents:
            raise StaleWriteError("Other rows now refer to that event, so I did not undo anything.")
        for change in sorted(record.rows, key=lambda change: change.before is not None):
            assert change.rowid is not None
            _write_row(kb, change.table or record.table, change.rowid, change.after, change.before)


def _prepare_table(plan: WritePlan, kb: KnowledgeBase) -> None:
    """Another session may have created the table or a column since planning."""
    table = next((table for table in kb.schema.tables if table.name == plan.table), None)
    if table is None and not plan.creates_table:
        raise StaleWriteError(f"The table {plan.table} no longer exists.")
    if table is None:
        kb.create_table(plan.table, ROLE_NAMES)
        return
    for name in plan.new_columns:
        if all(column.name != name for column in table.columns):
            kb.add_column(plan.table, name)


def _is_same_row(row: StoredRow | None, expected: StoredRow | None) -> bool:
    """A column that was added since is NULL in an unchanged row."""
    if row is None or expected is None:
        return row is expected
    return all(row.get(name) == expected.get(name) for name in row.keys() | expected.keys())


def _decode_row(row: StoredRow) -> dict[str, object]:
    return {name: bytes(cell) if isinstance(cell, list) else cell for name, cell in row.items()}


def _write_row(kb: KnowledgeBase, table: str, rowid: int, old: StoredRow | None, new: StoredRow | None) -> None:
    if new is None:
        if kb.get_row(table, rowid) is not None:  # a cascade may have deleted it
            kb.delete_row(table, rowid)
    elif old is None:
        kb.insert_row(table, _decode_row(new), rowid)
    else:
        names = [name for name in old | new if old.get(name) != new.get(name)]
        kb.update_row(table, rowid, _decode_row({name: new.get(name) for name in names}))


def _collect_dependents(
    kb: KnowledgeBase, table: str, row: StoredRow, dependents: dict[tuple[str, int | None], StoredRow | None]
) -> None:
    """Add the rows that deleting `row` may cascade to, parents first. A table without rowids has the rowid None."""
    tables = {other.name: other for other in kb.schema.tables}
    cells: Mapping[str, object] = _decode_row(row)
    for key in kb.schema.foreign_keys:
        if not key.is_declared or key.target_table != table:
            continue
        condition = " AND ".join(f"{quote_identifier(name)} = ?" for name in key.columns)
        sql = f"SELECT {'_rowid_' if tables[key.table].has_rowid else 'NULL'} FROM {kb.get_table_sql(key.table)}"
        for (rowid,) in kb.execute(f"{sql} WHERE {condition}", [cells.get(name) for name in key.target_columns]):
            if (key.table, rowid) not in dependents:
                dependent = dependents[key.table, rowid] = (
                    None if rowid is None else read_stored_row(kb, key.table, rowid)
                )
                if dependent:
                    _collect_dependents(kb, key.table, dependent, dependents)


def _read_back_events(plan: WritePlan, rows: list[RowChange], kb: KnowledgeBase) -> Iterator[EventChange]:
    """A default, a trigger or a generated column may have stored other values than those planned."""
    stored = next(table for table in kb.schema.tables if table.name == plan.table)
    table = EventTable(stored, {role_name: stored.get_column(name) for role_name, name in plan.role_columns.items()})
    for change in plan.events:
        row = rows[change.row_index]
        if change.after is None or row.after is None:
            yield change
            continue
        event = table.read_event(row.after, row.rowid)
        if event.recurrence and change.after.day:
            occurrence = make_occurrence(table, event, row.after, change.after.day)
            event = structs.replace(event, day=occurrence.day, record=occurrence.record)
        yield structs.replace(change, after=event)
