"""The searches and rows that a benchmark provides to the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.kb_store.parsing.cells import format_value
from rowtalk.runtime.adapter import Rows
from rowtalk.runtime.benchmark.manifest import ColumnId, Schema, Table
from rowtalk.runtime.reply import Row

MAX_PROVIDED_ROWS = 500


@dataclass(frozen=True, eq=False)
class ProvidedSearch:
    """One query of the query, row and cell memory."""

    table: Table
    conditions: Mapping[str, str]  # the searched value of each column
    rows: tuple[Row, ...]
    turn_number: int  # of the first turn that reads it

    @cached_property
    def columns_by_value(self) -> dict[str, dict[ColumnId, None]]:
        """The columns that hold each cell value, in order of first occurrence."""
        columns: dict[str, dict[ColumnId, None]] = {}
        for row in self.rows:
            for column, value in row.cells.items():
                columns.setdefault(value, {})[self.table.name, column] = None
        return columns


def create_search(table: Table, query: Mapping[str, str], rows: Sequence[Row], turn_number: int) -> ProvidedSearch:
    """Conditions on columns that the model does not know are dropped."""
    if len(rows) > MAX_PROVIDED_ROWS:
        raise RowtalkError(f"A benchmark model takes at most {MAX_PROVIDED_ROWS} rows, and {table.name!r} has more.")
    known_columns = {column.name for column in table.columns}
    conditions = {column: value for column, value in query.items() if column in known_columns}
    return ProvidedSearch(table, conditions, tuple(rows), turn_number)


def get_table(schema: Schema, name: str) -> Table:
    for table in schema.tables:
        if table.name == name:
            return table
    raise RowtalkError(f"The model knows no table {name!r}; it knows {', '.join(one.name for one in schema.tables)}.")


def convert_rows(table: Table, rows: Rows) -> list[Row]:
    """Keep the model's columns, as text. Rowids count from 1."""
    return [
        Row(table.name, rowid, {column.name: format_value(row.get(column.name)) for column in table.columns})
        for rowid, row in enumerate(rows, 1)
    ]


def read_stored_rows(kb: KnowledgeBase, table: Table) -> list[Row] | None:
    """Read up to one row past MAX_PROVIDED_ROWS. Returns None if `kb` lacks the table or all of its columns."""
    stored = next((one for one in kb.schema.tables if _fold_name(one.name) == _fold_name(table.name)), None)
    if stored is None:
        return None
    stored_names = {_fold_name(column.name): quote_identifier(column.name) for column in stored.columns}
    items = [stored_names.get(_fold_name(column.name), "NULL") for column in table.columns]
    if set(items) == {"NULL"}:
        return None
    rowid = "_rowid_" if stored.has_rowid and not stored.is_view else "row_number() OVER ()"
    sql = f"SELECT {rowid}, {', '.join(items)} FROM {kb.get_table_sql(stored.name)} ORDER BY 1 LIMIT ?"
    names = [column.name for column in table.columns]
    return [
        Row(table.name, rowid, dict(zip(names, map(format_value, cells), strict=True)))
        for rowid, *cells in kb.execute(sql, (MAX_PROVIDED_ROWS + 1,))
    ]


def _fold_name(name: str) -> str:
    return " ".join(name.lower().split())
