"""Reading the declared foreign keys, and discarding declarations that name no existing column."""

import sqlite3
from collections.abc import Iterator, Mapping
from itertools import groupby

from rowtalk.kb_store.database.connection import FILE, quote_identifier
from rowtalk.kb_store.database.schema import ForeignKey, Table


def read_declared_foreign_keys(db: sqlite3.Connection, tables: Mapping[str, Table]) -> list[ForeignKey]:
    by_lower_name = {name.lower(): table for name, table in tables.items()}
    return list(dict.fromkeys(key for table in tables.values() for key in _read_table_keys(db, table, by_lower_name)))


def _read_table_keys(db: sqlite3.Connection, table: Table, tables: Mapping[str, Table]) -> Iterator[ForeignKey]:
    rows = db.execute(f"PRAGMA {FILE}.foreign_key_list({quote_identifier(table.name)})").fetchall()
    for _, group in groupby(sorted(rows, key=lambda row: (-row[0], row[1])), key=lambda row: row[0]):
        _, _, target_names, names, target_column_names, *_ = zip(*group, strict=True)
        target = tables.get(target_names[0].lower())
        if target is None:
            continue
        if None in target_column_names:
            key_query = "SELECT name FROM pragma_table_info(?, ?) WHERE pk ORDER BY pk"
            target_column_names = tuple(name for (name,) in db.execute(key_query, [target.name, FILE]))
        columns, target_columns = _resolve_names(table, names), _resolve_names(target, target_column_names)
        is_complete = len(columns) == len(target_columns) == len(names)
        if is_complete and (table.name, columns) != (target.name, target_columns):
            yield ForeignKey(table.name, columns, target.name, target_columns)


def _resolve_names(table: Table, names: tuple[str, ...]) -> tuple[str, ...]:
    spellings = {column.name.lower(): column.name for column in table.columns}
    return tuple(spellings[name.lower()] for name in names if name.lower() in spellings)
