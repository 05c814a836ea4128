"""Loading rows or a SQL script into the in-memory database that is attached as `FILE`."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing

from rowtalk.kb_store.database.connection import FILE, quote_identifier, run_transaction
from rowtalk.kb_store.database.row_writes import create_table
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.limits import MAX_CELL_CHARACTERS


def load_rows(db: sqlite3.Connection, tables: Mapping[str, Sequence[Mapping[str, object]]]) -> None:
    """Numbers keep their type. Rowids count from 1. A table without rows has no columns, and is not created."""
    with run_transaction(db):
        for name, rows in tables.items():
            if columns := list({column: None for row in rows for column in row}):
                table_sql = f"{FILE}.{quote_identifier(name)}"
                create_table(db, table_sql, columns, declared_type="")
                cells = ([_convert_value(row.get(column)) for column in columns] for row in rows)
                db.executemany(f"INSERT INTO {table_sql} VALUES ({', '.join('?' * len(columns))})", cells)


def load_script(db: sqlite3.Connection, sql: str) -> None:
    """Run `sql` with foreign keys off, so that the order of its statements does not matter."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as source:
        source.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO could write files
        source.executescript(sql)
        if source.execute("PRAGMA page_count").fetchone()[0]:
            db.deserialize(source.serialize(), name=FILE)


def _convert_value(value: object) -> object:
    if value is None or isinstance(value, float | bytes) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    text = str(value)
    if len(text) > MAX_CELL_CHARACTERS:
        raise RowtalkError(f"A cell has {len(text):,} characters, and the limit is {MAX_CELL_CHARACTERS:,}.")
    return text.encode(errors="replace").decode()
