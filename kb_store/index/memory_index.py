"""Reading the distinct values of the columns that are indexed in memory."""

import sqlite3
from collections.abc import Collection
from itertools import batched

from rowtalk.kb_store.database.connection import get_error_code, quote_identifier
from rowtalk.kb_store.database.query_execution import enforce_timeout
from rowtalk.kb_store.database.schema import Column
from rowtalk.kb_store.database.schema_inspection import TableProfile
from rowtalk.kb_store.database.user_tables import TableDefinition
from rowtalk.kb_store.errors import QueryTimeoutError
from rowtalk.kb_store.index.lexicon import build_value_condition_sql

MAX_VIEW_ROWS = 20_000  # the rows whose values are indexed, except in a category column
MAX_TABLE_ROWS = 200_000  # the same for a table that cannot have a stored index


def read_distinct_values(db: sqlite3.Connection, table: TableDefinition, column: Column) -> tuple[str, ...]:
    """Return the non-empty values as text, most common first."""
    max_rows = MAX_VIEW_ROWS if table.is_view else MAX_TABLE_ROWS
    rows = (
        f"SELECT {quote_identifier(column.name)} COLLATE BINARY AS cell "
        f"FROM {table.sql} LIMIT {-1 if column.is_category else max_rows}"
    )
    query = (
        f"SELECT CAST(cell AS TEXT) COLLATE BINARY FROM ({rows}) WHERE {build_value_condition_sql('cell')} "
        f"GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {max_rows}"
    )
    with enforce_timeout(db):
        return tuple(dict.fromkeys(value for (value,) in db.execute(query)))


def read_text_values(db: sqlite3.Connection, profile: TableProfile) -> dict[str, Collection[str]]:
    """Return the distinct values of each text column. A view that fails or times out contributes what was read."""
    table, columns = profile.definition, [column for column in profile.table.columns if column.kind == "text"]
    if not columns:
        return {}
    max_rows = MAX_VIEW_ROWS if table.is_view else MAX_TABLE_ROWS
    cells = (quote_identifier(column.name) for column in columns)
    select_list = ", ".join(f"iif({build_value_condition_sql(cell)}, CAST({cell} AS TEXT), NULL)" for cell in cells)
    values: dict[str, set[str]] = {column.name: set() for column in columns}
    try:
        row_count = 0
        with enforce_timeout(db):
            for rows in batched(db.execute(f"SELECT {select_list} FROM {table.sql} LIMIT {max_rows}"), 1000):  # noqa: B911
                row_count += len(rows)
                for column, column_cells in zip(columns, zip(*rows, strict=True), strict=True):
                    values[column.name].update(filter(None, column_cells))
        for column in columns:
            if column.is_category and row_count == max_rows:
                values[column.name].update(read_distinct_values(db, table, column))
    except QueryTimeoutError:
        pass
    except sqlite3.OperationalError as error:
        if get_error_code(error) != sqlite3.SQLITE_ERROR:
            raise
    return dict(values)
