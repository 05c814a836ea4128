"""Read-only descriptions of a KB file: previews of its tables, and its inferred schema with any problems."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rowtalk.kb_store.database.connection import FILE, open_for_reading, quote_identifier
from rowtalk.kb_store.database.key_sql import build_key_sql
from rowtalk.kb_store.database.query_execution import enforce_timeout
from rowtalk.kb_store.database.schema import Column, ForeignKey
from rowtalk.kb_store.database.schema_inspection import TableProfile
from rowtalk.kb_store.database.user_tables import TableDefinition, find_table, read_table_definitions
from rowtalk.kb_store.errors import QueryTimeoutError, RowtalkError
from rowtalk.kb_store.index.change_log import find_pending_update
from rowtalk.kb_store.index.layout import MIN_INDEXED_ROWS, is_indexable
from rowtalk.kb_store.index.memory_index import MAX_TABLE_ROWS, MAX_VIEW_ROWS
from rowtalk.kb_store.index.table_index import read_index_ids
from rowtalk.kb_store.parsing.quantities import read_quantity
from rowtalk.kb_store.sync.schema_cache import SchemaCache

_MAX_CHECKED_ROWS = 20_000
_DATE_FORMAT_LABELS = {"dmy": "day first", "mdy": "month first", "unix": "Unix seconds", "unix_ms": "Unix milliseconds"}


@dataclass(frozen=True)
class TablePreview:
    name: str
    row_count: int | None  # None if counting exceeded the query timeout
    column_names: list[str]
    rows: list[tuple[str, ...]]


@dataclass(frozen=True)
class TableReport:
    name: str
    is_view: bool
    row_count: int | None
    columns: list[tuple[str, str]]  # name, description
    notes: list[str]


@dataclass(frozen=True)
class FileReport:
    tables: list[TableReport]
    foreign_keys: tuple[ForeignKey, ...]
    unreadable_tables: dict[str, str]


def read_previews(path: Path, table_name: str | None, row_limit: int) -> list[TablePreview]:
    """Return the first rows, as text, of every table or of `table_name`."""
    with open_for_reading(path) as db:
        if table_name is None:
            return [_read_preview(db, table, row_limit) for table in read_table_definitions(db)[0]]
        if table := find_table(db, table_name):
            return [_read_preview(db, table, row_limit)]
        names = ", ".join(table.name for table in read_table_definitions(db)[0])
        raise RowtalkError(f"{path} has no table {table_name}. Its tables: {names or 'none'}.")


def check_file(path: Path) -> FileReport:
    with open_for_reading(path) as db:
        cache = SchemaCache(db)
        cache.update_schema(())
        tables = [_check_table(db, profile) for profile in cache.profiles.values()]
        return FileReport(tables, cache.schema.foreign_keys, cache.unreadable_tables)


def _read_preview(db: sqlite3.Connection, table: TableDefinition, row_limit: int) -> TablePreview:
    names = [column.name for column in table.columns]
    cells = (
        f"CASE typeof({cell}) WHEN 'null' THEN '' WHEN 'blob' THEN '(' || length({cell}) || ' bytes)' "
        f"ELSE substr({cell}, 1, 200) END"
        for cell in map(quote_identifier, names)
    )
    with enforce_timeout(db):
        rows = db.execute(f"SELECT {', '.join(cells)} FROM {table.sql} LIMIT {row_limit}").fetchall()
    return TablePreview(table.name, _count_rows(db, table), names, rows)


def _count_rows(db: sqlite3.Connection, table: TableDefinition) -> int | None:
    try:
        with enforce_timeout(db):
            return int(db.execute(f"SELECT count(*) FROM {table.sql}").fetchone()[0])
    except QueryTimeoutError:
        return None


def _check_table(db: sqlite3.Connection, profile: TableProfile) -> TableReport:
    table, row_count = profile.table, _count_rows(db, profile.definition)
    columns = [(column.name, _describe_column(column, table.coordinates or ())) for column in table.columns]
    notes = [note for column in table.columns for note in _check_cells(db, profile, column)]
    return TableReport(table.name, table.is_view, row_count, columns, [*notes, *_check_index(db, profile, row_count)])


def _describe_column(column: Column, coordinates: tuple[str, ...]) -> str:
    properties = [
        "date and time" if column.has_time else column.kind,
        f"in {column.unit}" if column.unit else "",
        _DATE_FORMAT_LABELS.get(column.date_format or "", ""),
        ("latitude", "longitude")[coordinates.index(column.name)] if column.name in coordinates else "",
        "primary key" * column.is_primary_key,
        "category" * (column.is_category and not column.is_unique),
        "generated" * column.is_generated,
    ]
    return ", ".join(filter(None, properties))


def _check_cells(db: sqlite3.Connection, profile: TableProfile, column: Column) -> Iterator[str]:
    if column.kind in ("text", "blob"):
        return
    cell = f"u.{quote_identifier(column.name)}"
    rows = f"(SELECT {quote_identifier(column.name)} FROM {profile.definition.sql} LIMIT {_MAX_CHECKED_ROWS}) u"
    query = (
        f"SELECT count(*), min(substr({cell}, 1, 40)) FROM {rows} WHERE trim({cell}) != '' "
        f"AND {build_key_sql(column, 'u')} IS NULL"
    )
    with enforce_timeout(db):
        count, example = db.execute(query).fetchone()
    if count:
        yield (
            f"{column.name} has {count:,} cell{'s' * (count != 1)} without one clear {column.kind}, such as "
            f'"{example}". Such cells sort last, and comparisons and sums skip them'
        )
    if column.unit:
        quantities = ((cell, read_quantity(str(cell))) for cell in profile.get_cells(column.name))
        if bare := next((str(cell) for cell, quantity in quantities if quantity and not quantity.label), None):
            yield f'{column.name} has bare numbers, such as "{bare}". They are taken to have the unit {column.unit}'


def _check_index(db: sqlite3.Connection, profile: TableProfile, row_count: int | None) -> Iterator[str]:
    if not is_indexable(profile):
        max_rows = MAX_VIEW_ROWS if profile.table.is_view else MAX_TABLE_ROWS
        if row_count is None or row_count > max_rows:
            yield f"it cannot have a stored index, so names are recognized only in its first {max_rows:,} rows"
    elif row_count is None or row_count >= MIN_INDEXED_ROWS:
        index_id = read_index_ids(db, FILE).get(profile.table.name)
        if index_id is None or find_pending_update(db, FILE, index_id, profile) is None:
            yield (
                "the file has no up-to-date index for it, so one is kept in the cache. `rowtalk kb index` stores "
                "one in the file"
            )
