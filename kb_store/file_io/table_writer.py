"""Atomic append or replacement of a table's rows in a KB file."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched, chain, compress
from os import PathLike
from pathlib import Path

from rowtalk.kb_store.database.connection import FILE, open_for_writing, quote_identifier
from rowtalk.kb_store.database.user_tables import INTERNAL_PREFIX, TableDefinition, find_table, normalize_name
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.index.builder import build_index, drop_index
from rowtalk.kb_store.limits import MAX_COLUMNS
from rowtalk.kb_store.parsing.cells import format_cell
from rowtalk.kb_store.progress import Progress, ignore_progress

_PARAMETERS_PER_INSERT = 900


def write_table(
    path: str | PathLike[str],
    name: str,
    rows: Sequence[Mapping[str, object]],
    *,
    replace: bool = False,
    columns: Sequence[str] = (),
) -> None:
    """Append `rows` to a table, or replace its rows. A missing file or table is created."""
    names = list(dict.fromkeys([*columns, *(key for row in rows for key in row)]))
    store_rows(Path(path), name, names, ([format_cell(row.get(key)) for key in names] for row in rows), replace=replace)


def store_rows(
    path: Path,
    name: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    replace: bool,
    progress: Progress = ignore_progress,
) -> list[str]:
    """Write `rows` and the table's index in one transaction. Returns notes for the user."""
    if not name.strip() or name.lower().startswith((INTERNAL_PREFIX, "sqlite_")):
        raise RowtalkError(f"A table cannot be named {name!r}. Choose another name with --table.")
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise RowtalkError(f"The table {name} would have {len(columns)} columns. It needs 1 to {MAX_COLUMNS}.")
    with open_for_writing(path) as db:
        # Enforcement would cascade the deletion of replaced rows to other tables. _update_table checks the keys.
        db.setconfig(sqlite3.SQLITE_DBCONFIG_ENABLE_FKEY, False)
        if table := find_table(db, name):
            if table.is_view:
                raise RowtalkError(f"{table.name} is a view, which cannot be written. Choose another --table.")
            if replace:
                drop_index(db, table.name)
            notes = _update_table(db, table, columns, rows, replace)
        else:
            table_sql = f"{FILE}.{quote_identifier(name)}"
            definitions = (f"{quote_identifier(column)} TEXT" for column in columns)  # TEXT preserves "007" and "4.50"
            db.execute(f"CREATE TABLE {table_sql} ({', '.join(definitions)})")
            _insert_rows(db, table_sql, dict.fromkeys(columns, "?"), rows)
            notes = []
        build_index(db, table.name if table else name, progress)
    return notes


def _update_table(
    db: sqlite3.Connection, table: TableDefinition, columns: Sequence[str], rows: Iterable[Sequence[str]], replace: bool
) -> list[str]:
    """Write into an existing table. It is never dropped, so its types, constraints, indexes and triggers remain."""
    stored = {normalize_name(column.name): column for column in table.columns}
    keys = [normalize_name(column) for column in columns]
    unknown = [column for column, key in zip(columns, keys, strict=True) if key not in stored]
    writable_keys = [key for key, column in stored.items() if not column.is_generated]
    shares_column = not set(keys).isdisjoint(writable_keys)
    if not shares_column or (unknown and not replace):
        advice = "use --replace to add it" if shares_column else "import into another --table"
        raise RowtalkError(
            f"The table {table.name} has no column {(unknown or columns)[0]!r} to write; it has "
            f"{', '.join(writable_keys)}. Rename the column with --map HEADER=COLUMN, or {advice}."
        )
    violations = _find_foreign_key_violations(db, table.name)
    notes = []
    if replace:
        db.execute(f"DELETE FROM {table.sql}")
        if absent := [key for key in writable_keys if key not in keys]:
            notes.append(f"Columns of {table.name} that the source lacks have no imported values: {', '.join(absent)}.")
    for name in unknown:
        db.execute(f"ALTER TABLE {table.sql} ADD COLUMN {quote_identifier(name)} TEXT")
    references = {row[0] for row in db.execute("SELECT `from` FROM pragma_foreign_key_list(?, ?)", [table.name, FILE])}
    placeholders, is_written = {}, []
    for name, key in zip(columns, keys, strict=True):
        column = stored.get(key)
        is_written.append(not (column and column.is_generated))
        if column is None:
            placeholders[name] = "?"
        elif column.is_generated:
            notes.append(f"{column.name} is a generated column, so its values are computed and not imported.")
        else:  # an empty cell is NULL where "" would be a wrong type or a dangling reference
            is_text = any(word in column.declared_type.upper() for word in ("TEXT", "CHAR", "CLOB"))
            placeholders[column.name] = "?" if is_text and column.name not in references else "nullif(?, '')"
    if not all(is_written):
        rows = (list(compress(row, is_written)) for row in rows)
    _insert_rows(db, table.sql, placeholders, rows)
    if new_violations := _find_foreign_key_violations(db, table.name) - violations:
        raise RowtalkError(f"Nothing was imported: the result would violate a foreign key of {min(new_violations)}.")
    return notes


def _find_foreign_key_violations(db: sqlite3.Connection, name: str) -> Counter[str]:
    """Count the violations by table, in the table `name` and in those that reference it."""
    parameters = {"name": name, "schema": FILE}
    tables = db.execute(
        f"SELECT DISTINCT m.name FROM {FILE}.sqlite_master m, pragma_foreign_key_list(m.name, :schema) k "
        "WHERE m.type = 'table' AND (m.name = :name OR k.`table` = :name COLLATE NOCASE)",
        parameters,
    ).fetchall()
    checks = (db.execute(f"PRAGMA {FILE}.foreign_key_check({quote_identifier(table)})") for (table,) in tables)
    return Counter(row[0] for check in checks for row in check)


def _insert_rows(
    db: sqlite3.Connection, table_sql: str, placeholders: Mapping[str, str], rows: Iterable[Sequence[str]]
) -> None:
    """`placeholders` maps each column to its SQL value. Multi-row statements are faster than `executemany`."""
    prefix = f"INSERT INTO {table_sql} ({', '.join(map(quote_identifier, placeholders))}) VALUES "
    row_sql = f"({', '.join(placeholders.values())})"
    for batch in batched(rows, _PARAMETERS_PER_INSERT // len(placeholders)):  # noqa: B911
        db.execute(prefix + ", ".join([row_sql] * len(batch)), tuple(chain.from_iterable(batch)))
