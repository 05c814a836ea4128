"""The declared structure of the user's tables and views."""

import sqlite3
from dataclasses import dataclass

from rowtalk.kb_store.database.connection import FILE, get_error_code, quote_identifier

INTERNAL_PREFIX = "_rowtalk_"


@dataclass(frozen=True, slots=True)
class ColumnDefinition:
    name: str
    declared_type: str
    is_not_null: bool
    default_sql: str | None
    is_primary_key: bool
    is_generated: bool


@dataclass(frozen=True, slots=True)
class TableDefinition:
    name: str  # as the file spells it
    sql: str  # the qualified and quoted name
    columns: tuple[ColumnDefinition, ...]
    is_view: bool = False
    is_virtual: bool = False
    has_rowid: bool = True  # whether `_rowid_` identifies a row


def normalize_name(name: str) -> str:
    """Return a table or column name in lower case, with whitespace collapsed."""
    return " ".join(name.split()).lower()


def list_table_names(db: sqlite3.Connection, schema: str = FILE) -> list[str]:
    """Return the tables and views in creation order, without shadow tables and those of SQLite and rowtalk."""
    return list(_read_table_types(db, schema))


def read_table_definitions(db: sqlite3.Connection, schema: str = FILE) -> tuple[list[TableDefinition], dict[str, str]]:
    """Return the readable tables, and SQLite's error for each of the others, such as a view of a dropped table."""
    definitions, errors = [], {}
    for name, (table_type, without_rowid) in _read_table_types(db, schema).items():
        try:
            columns = read_columns(db, schema, name)
        except sqlite3.OperationalError as error:
            if get_error_code(error) != sqlite3.SQLITE_ERROR:
                raise
            errors[name] = str(error)
            continue
        is_view, is_virtual = table_type == "view", table_type == "virtual"
        hides_rowid = any(column.name.lower() == "_rowid_" for column in columns)
        has_rowid = not (is_view or without_rowid or hides_rowid)
        sql = f"{schema}.{quote_identifier(name)}"
        definitions.append(TableDefinition(name, sql, columns, is_view, is_virtual, has_rowid))
    return definitions, errors


def find_table(db: sqlite3.Connection, name: str, schema: str = FILE) -> TableDefinition | None:
    """Return the table named `name`, else one whose name differs only in case and whitespace."""
    tables = [
        table for table in read_table_definitions(db, schema)[0] if normalize_name(table.name) == normalize_name(name)
    ]
    return min(tables, key=lambda table: table.name != name, default=None)


def read_columns(db: sqlite3.Connection, schema: str, table_name: str) -> tuple[ColumnDefinition, ...]:
    rows = db.execute(f"PRAGMA {schema}.table_xinfo({quote_identifier(table_name)})").fetchall()
    return tuple(
        ColumnDefinition(name, declared_type, bool(not_null), default, bool(key_position), hidden > 1)
        for _, name, declared_type, not_null, default, key_position, hidden in rows
        if hidden != 1
    )


def _read_table_types(db: sqlite3.Connection, schema: str) -> dict[str, tuple[str, bool]]:
    names = db.execute(f"SELECT name FROM {schema}.sqlite_master WHERE type IN ('table', 'view')").fetchall()
    types = {row[1]: (row[2], bool(row[4])) for row in db.execute(f"PRAGMA {schema}.table_list")}
    return {
        name: types[name]
        for (name,) in names
        if name in types and types[name][0] != "shadow" and not name.startswith((INTERNAL_PREFIX, "sqlite_"))
    }
