"""Reading a file's tables and views, and inferring their column kinds from sampled rows."""

import sqlite3
from dataclasses import dataclass
from functools import lru_cache

from rowtalk.kb_store.database.column_inference import Cell, infer_column
from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.database.schema import Column, Table
from rowtalk.kb_store.database.user_tables import TableDefinition
from rowtalk.kb_store.parsing.identifiers import split_identifier

SAMPLE_ROW_COUNT = 600
_MAX_SAMPLED_LENGTH = 400  # characters of a cell
_LATITUDE_WORDS = frozenset({"lat", "latitude"})
_LONGITUDE_WORDS = frozenset({"lon", "lng", "long", "longitude"})


@dataclass(frozen=True, slots=True)
class TableProfile:
    definition: TableDefinition
    table: Table
    sample: tuple[tuple[Cell, ...], ...]  # one tuple of cells for each column

    def get_cells(self, column_name: str) -> tuple[Cell, ...]:
        return self.sample[[column.name for column in self.table.columns].index(column_name)]


def inspect_table(
    db: sqlite3.Connection, definition: TableDefinition, previous: TableProfile | None = None
) -> TableProfile:
    """Returns `previous` if the definition and the sampled rows are unchanged."""
    sample = _read_sample(db, definition)
    if previous and (previous.definition, previous.sample) == (definition, sample):
        return previous
    columns = tuple(infer_column(column, cells) for column, cells in zip(definition.columns, sample, strict=True))
    table = Table(definition.name, columns, definition.is_view, definition.has_rowid, _find_coordinates(columns))
    return TableProfile(definition, table, sample)


def _read_sample(db: sqlite3.Connection, definition: TableDefinition) -> tuple[tuple[Cell, ...], ...]:
    """Read the first rows and, in a longer table, rows spread over the range of rowids."""
    select = f"SELECT {_build_select_list(definition)} FROM {definition.sql}"
    is_seekable = definition.has_rowid and not definition.is_virtual
    rows = db.execute(f"{select} {'ORDER BY _rowid_' * is_seekable} LIMIT {SAMPLE_ROW_COUNT + 1}").fetchall()
    if len(rows) > SAMPLE_ROW_COUNT and is_seekable:
        del rows[SAMPLE_ROW_COUNT // 3 :]
        first, last = db.execute(
            f"SELECT (SELECT _rowid_ FROM {definition.sql} ORDER BY 1 LIMIT 1 OFFSET {len(rows)}), "
            f"(SELECT max(_rowid_) FROM {definition.sql})"
        ).fetchone()
        # Multiples of the golden ratio are evenly spread, and do not alias with periodic data as a fixed stride does.
        offsets = (int((last - first) * (index * 0.6180339887 % 1)) for index in range(SAMPLE_ROW_COUNT - len(rows)))
        seek = f"SELECT (SELECT min(_rowid_) FROM {definition.sql} WHERE _rowid_ >= j.value) FROM json_each(?) j"
        rows += db.execute(f"{select} WHERE _rowid_ IN ({seek})", [str([first + offset for offset in offsets])])
    if not rows:
        return ((),) * len(definition.columns)
    sample = list(zip(*rows, strict=True))
    for index, cells in enumerate(sample):
        if len(rows) > SAMPLE_ROW_COUNT // 3 and is_seekable and set(cells) <= {None, ""}:
            sample[index] = _read_sparse_column(db, definition, definition.columns[index].name)
    return tuple(sample)


def _read_sparse_column(db: sqlite3.Connection, definition: TableDefinition, name: str) -> tuple[Cell, ...]:
    """Search the last rows for values of a column that is empty in the sample."""
    cell = _build_cell_sql(name)
    last_rows = f"SELECT {cell} AS cell FROM {definition.sql} ORDER BY _rowid_ DESC LIMIT 20000"
    return tuple(cell for (cell,) in db.execute(f"SELECT cell FROM ({last_rows}) WHERE cell != '' LIMIT 100"))


@lru_cache(maxsize=256)
def _build_select_list(definition: TableDefinition) -> str:
    return ", ".join(_build_cell_sql(column.name) for column in definition.columns)


def _build_cell_sql(name: str) -> str:
    cell = quote_identifier(name)
    return (
        f"CASE typeof({cell}) WHEN 'blob' THEN x'00' WHEN 'text' THEN substr({cell}, 1, {_MAX_SAMPLED_LENGTH}) "
        f"ELSE {cell} END"
    )


def _find_coordinates(columns: tuple[Column, ...]) -> tuple[str, str] | None:
    """Return the first latitude and longitude columns whose names are otherwise equal: stop_lat and stop_lon."""
    numeric = [column for column in columns if column.kind == "number" or not column.examples]
    words = {column.name: frozenset(split_identifier(column.name)) for column in numeric}
    pairs = (
        (latitude, longitude)
        for latitude in words
        if words[latitude] & _LATITUDE_WORDS
        for longitude in words
        if words[longitude] & _LONGITUDE_WORDS
        and words[latitude] - _LATITUDE_WORDS == words[longitude] - _LONGITUDE_WORDS
    )
    return next(pairs, None)
