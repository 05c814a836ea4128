"""Choosing which columns of a large table get which kind of stored index."""

import re
import sqlite3
from statistics import median

import msgspec

from rowtalk.kb_store.database.column_inference import has_long_tail
from rowtalk.kb_store.database.key_sql import build_key_sql
from rowtalk.kb_store.database.schema import Column
from rowtalk.kb_store.database.schema_inspection import TableProfile
from rowtalk.kb_store.database.spatial_sql import build_coordinate_sql
from rowtalk.kb_store.parsing.identifiers import split_identifier

MIN_INDEXED_ROWS = 2000  # smaller tables are indexed in memory
ROW_ALIAS = "u"  # the alias of the user's table in a layout's SQL expressions
_ROWS_PER_CHUNK = 1024
_MAX_COUNTED_VALUES = 128  # distinct values in the sample
_MAX_SORT_KEYS = 4
_MAX_CATEGORY_COLUMNS = 2
_MAX_MEDIAN_LENGTH = 100  # characters; longer cells are prose
_CATEGORY_WORDS = frozenset({"type", "category", "kind", "amenity", "class", "cuisine"})
_OPAQUE_VALUE = re.compile(r"[0-9a-fA-F-]{32,}$|\w+://|[\[{]")  # hashes, UUIDs, URLs and JSON


class IndexLayout(msgspec.Struct, frozen=True):
    """Stored with the index. It outlives changes to the sample for as long as `is_compatible` holds."""

    chunk_shift: int  # a row belongs to chunk `rowid >> chunk_shift`
    word_columns: tuple[str, ...]  # text with many distinct values
    counted_columns: tuple[str, ...]  # few distinct values
    category_columns: tuple[str, ...]  # the counted columns that prefix the sort keys and the R*Tree
    sort_keys: dict[str, str]  # the key expression of each column
    coordinates: dict[str, str]  # the key expressions of the latitude and longitude columns, or empty

    def is_compatible(self, profile: TableProfile) -> bool:
        columns = {column.name: column for column in profile.table.columns}
        covered = {*self.word_columns, *self.counted_columns}
        text_names = {name for name, column in columns.items() if column.kind == "text"}
        return (
            set(self.word_columns) <= text_names
            and covered <= columns.keys()
            and all(name in covered for name in text_names if _is_searchable(profile, name))
            and all(
                name in columns and build_key_sql(columns[name], ROW_ALIAS) == sql
                for name, sql in self.sort_keys.items()
            )
            and self.coordinates == _get_coordinate_keys(profile)
        )

    def update_sort_keys(self, profile: TableProfile) -> IndexLayout:
        """Return this layout with current key expressions, which depend on each column's unit or date format."""
        sortable = {column.name: column for column in profile.table.columns if _is_sortable(column)}
        sort_keys = {
            name: build_key_sql(sortable[name], ROW_ALIAS) if name in sortable else sql
            for name, sql in self.sort_keys.items()
        }
        return msgspec.structs.replace(self, sort_keys=sort_keys)


def count_rows(db: sqlite3.Connection, table_sql: str, limit: int) -> int:
    return int(db.execute(f"SELECT count(*) FROM (SELECT 1 FROM {table_sql} LIMIT {limit})").fetchone()[0])


def is_indexable(profile: TableProfile) -> bool:
    """A stored index refers to rows by rowid, and follows changes through triggers or checksums."""
    return profile.definition.has_rowid and not profile.definition.is_virtual


def plan_layout(db: sqlite3.Connection, profile: TableProfile) -> IndexLayout:
    table, table_sql = profile.table, profile.definition.sql
    row_count, first, last = db.execute(
        f"SELECT (SELECT count(*) FROM {table_sql}), (SELECT min(_rowid_) FROM {table_sql}), "
        f"(SELECT max(_rowid_) FROM {table_sql})"
    ).fetchone()
    chunk_span = _ROWS_PER_CHUNK * (last - first + 1) // row_count if row_count else _ROWS_PER_CHUNK
    texts = [column.name for column in table.columns if column.kind == "text" and _is_searchable(profile, column.name)]
    counted = [name for name in texts if _has_few_values(profile, name)]
    flags = [column.name for column in table.columns if column.is_category and column.kind != "text"]
    categories = sorted(counted, key=lambda name: _CATEGORY_WORDS.isdisjoint(split_identifier(name)))
    sortable = [
        column for column in table.columns if _is_sortable(column) and column.name not in (table.coordinates or ())
    ]
    return IndexLayout(
        chunk_shift=min(chunk_span.bit_length() - 1, 62),
        word_columns=tuple(name for name in texts if name not in counted),
        counted_columns=(*counted, *flags),
        category_columns=tuple(categories[:_MAX_CATEGORY_COLUMNS]),
        sort_keys={
            column.name: build_key_sql(column, ROW_ALIAS)
            for column in sorted(sortable, key=lambda column: column.kind != "date" and not column.unit)[
                :_MAX_SORT_KEYS
            ]
        },
        coordinates=_get_coordinate_keys(profile),
    )


def _get_coordinate_keys(profile: TableProfile) -> dict[str, str]:
    table = profile.table
    return (
        dict(zip(table.coordinates, build_coordinate_sql(table, ROW_ALIAS), strict=True)) if table.coordinates else {}
    )


def _has_few_values(profile: TableProfile, name: str) -> bool:
    cells = profile.get_cells(name)
    has_few_repeated_values = 0 < len(set(cells)) <= _MAX_COUNTED_VALUES and not has_long_tail(cells)
    return has_few_repeated_values or profile.table.get_column(name).is_category


def _is_searchable(profile: TableProfile, name: str) -> bool:
    """Return False for a column of prose or machine identifiers, whose values no utterance names."""
    cells = {cell for cell in profile.get_cells(name) if isinstance(cell, str) and cell}
    if len(cells) <= _MAX_COUNTED_VALUES:
        return True
    opaque_count = sum(_OPAQUE_VALUE.match(cell) is not None for cell in cells)
    return median(map(len, cells)) <= _MAX_MEDIAN_LENGTH and 2 * opaque_count < len(cells)


def _is_sortable(column: Column) -> bool:
    # The key of a Unix timestamp depends on the time zone, so it cannot be stored.
    is_identifier = column.is_primary_key or split_identifier(column.name)[-1:] == ("id",)
    has_stable_key = column.kind in ("number", "date", "time") and column.date_format not in ("unix", "unix_ms")
    return has_stable_key and not column.is_category and not (is_identifier and column.kind == "number")
