"""Creating tables and writing single rows. The caller holds a transaction."""

import sqlite3
from collections.abc import Iterable, Mapping
from typing import Any

from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.database.user_tables import TableDefinition
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.limits import MAX_CELL_CHARACTERS, MAX_COLUMNS


def create_table(db: sqlite3.Connection, table_sql: str, columns: Iterable[str], declared_type: str = "TEXT") -> None:
    """TEXT columns preserve the spelling of their values."""
    definitions = [f"{quote_identifier(column)} {declared_type}" for column in columns]
    if len(definitions) > MAX_COLUMNS:
        raise RowtalkError(f"A table may have {MAX_COLUMNS} columns, and this one has {len(definitions):,}.")
    db.execute(f"CREATE TABLE {table_sql} ({', '.join(definitions)})")


def add_column(db: sqlite3.Connection, table: TableDefinition, column: str) -> None:
    db.execute(f"ALTER TABLE {table.sql} ADD COLUMN {quote_identifier(column)} TEXT")


def read_row(db: sqlite3.Connection, table: TableDefinition, rowid: int) -> dict[str, Any] | None:
    names = [column.name for column in table.columns]
    query = f"SELECT {', '.join(map(quote_identifier, names))} FROM {table.sql} WHERE _rowid_ = ?"
    rows = db.execute(query, [rowid]).fetchall()
    return dict(zip(names, rows[0], strict=True)) if rows else None


def insert_row(db: sqlite3.Connection, table: TableDefinition, values: Mapping[str, object], rowid: int | None) -> int:
    cells = _validate_values(table, values)
    if rowid is not None:
        cells["_rowid_"] = rowid
    clause = f"({', '.join(cells)}) VALUES ({', '.join('?' * len(cells))})" if cells else "DEFAULT VALUES"
    # OR ABORT overrides a table's ON CONFLICT REPLACE, which would delete another row.
    cursor = db.execute(f"INSERT OR ABORT INTO {table.sql} {clause}", list(cells.values()))
    if cursor.rowcount != 1 or cursor.lastrowid is None or read_row(db, table, cursor.lastrowid) is None:
        raise RowtalkError(f"A trigger on {table.name} discarded the row. Check the definition of that table.")
    return cursor.lastrowid


def update_row(db: sqlite3.Connection, table: TableDefinition, rowid: int, values: Mapping[str, object]) -> None:
    if cells := _validate_values(table, values):
        assignments = ", ".join(f"{name} = ?" for name in cells)
        statement = f"UPDATE OR ABORT {table.sql} SET {assignments} WHERE _rowid_ = ?"
        _require_one_change(db.execute(statement, [*cells.values(), rowid]), table, rowid)


def delete_row(db: sqlite3.Connection, table: TableDefinition, rowid: int) -> None:
    _require_one_change(db.execute(f"DELETE FROM {table.sql} WHERE _rowid_ = ?", [rowid]), table, rowid)


def _require_one_change(cursor: sqlite3.Cursor, table: TableDefinition, rowid: int) -> None:
    if cursor.rowcount != 1:
        raise RowtalkError(f"Row {rowid} of {table.name} no longer exists, or a trigger ignored the change.")


def _validate_values(table: TableDefinition, values: Mapping[str, object]) -> dict[str, object]:
    """Return `values` by quoted column name, without those of generated columns, which SQLite computes."""
    columns = {column.name: column for column in table.columns}
    for name, value in values.items():
        if name not in columns:
            raise RowtalkError(f"The table {table.name} has no column {name}.")
        if isinstance(value, str) and len(value) > MAX_CELL_CHARACTERS:
            raise RowtalkError(f"The value for {name} is longer than {MAX_CELL_CHARACTERS:,} characters.")
    return {quote_identifier(name): value for name, value in values.items() if not columns[name].is_generated}
