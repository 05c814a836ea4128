"""SQL fragments that make a query on a large table use its stored index."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.database.key_sql import build_call_sql
from rowtalk.kb_store.database.spatial_sql import BoundingBox, SqlFragment
from rowtalk.kb_store.database.sql_functions import compute_category_code
from rowtalk.kb_store.index.lexicon import MAX_VALUE_LENGTH
from rowtalk.kb_store.index.parts import MAX_RARE_ROWS
from rowtalk.kb_store.index.stored_lexicon import build_value_query
from rowtalk.kb_store.index.table_index import TableIndex
from rowtalk.kb_store.parsing.text import normalize

type CategoryFilters = Mapping[str, Collection[str]]  # by column: the stored spellings, of which a row must have one
_MAX_INDEXED_VALUES = 100


class SortedTable(NamedTuple):
    """A table joined with its sort keys. `ORDER BY key_sql NULLS LAST, rowid_sql` reads an index in order."""

    from_sql: str
    key_sql: str
    rowid_sql: str


def build_value_filter_sql(column: str, alias: str, values: Sequence[str], index: TableIndex | None) -> SqlFragment:
    cell = f"{alias}.{quote_identifier(column)}"
    if any("\ufffd" in value for value in values):
        cell = build_call_sql("rowtalk_text", cell)  # the spelling was decoded from invalid UTF-8
    elif any(value.lstrip("-")[:1].isdigit() and " " not in value for value in values):
        cell = f"CAST({cell} AS TEXT)"  # a column without text affinity may hold it as a number
    condition = f"{cell} COLLATE BINARY IN ({', '.join('?' * len(values))})"
    if index and _are_indexed(values):
        if part := index.word_parts.get(column):
            rowids = f"SELECT rowid FROM {part.sql}(?)"
            return f"({alias}._rowid_ IN ({rowids}) AND {condition})", (
                build_value_query(map(normalize, values)),
                *values,
            )
        if index.key_part and column in index.layout.category_columns:
            counts = index.get_value_counts(column)
            if sum(counts.get(value, 0) for value in values) <= MAX_RARE_ROWS:
                category = f"{index.key_part.get_category_name(column)} IN ({_join_codes(values)})"
                return (
                    f"({alias}._rowid_ IN (SELECT row_id FROM {index.key_part.sql} WHERE {category}) AND {condition})",
                    tuple(values),
                )
    return condition, tuple(values)


def build_sorted_table_sql(
    index: TableIndex, column: str, alias: str, categories: CategoryFilters
) -> SortedTable | None:
    """Return None if `column` has no stored keys, or if a filter on a word column is more selective than the order."""
    part = index.key_part
    if part is None or column not in index.layout.sort_keys or not categories.keys().isdisjoint(index.word_parts):
        return None
    keys = quote_identifier(f"{alias} keys")
    conditions = [f"{alias}._rowid_ = {keys}.row_id"]
    filtered = [name for name in index.layout.category_columns if _are_indexed(categories.get(name, ()))]
    # The unary plus keeps SQLite from using the index of any but the rarest category.
    filtered.sort(key=lambda name: sum(index.get_value_counts(name).get(value, 0) for value in categories[name]))
    for position, name in enumerate(filtered):
        conditions.append(
            f"{'+' * (position > 0)}{keys}.{part.get_category_name(name)} IN ({_join_codes(categories[name])})"
        )
    from_sql = f"{part.sql} AS {keys} CROSS JOIN {index.table.sql} AS {alias} ON {' AND '.join(conditions)}"
    return SortedTable(from_sql, f"{keys}.{part.get_key_name(column)}", f"{keys}.row_id")


def build_rtree_filter_sql(
    index: TableIndex, alias: str, boxes: Sequence[BoundingBox], categories: CategoryFilters
) -> SqlFragment | None:
    if index.spatial_part is None:
        return None
    values = categories.get(index.layout.category_columns[0], ()) if index.layout.category_columns else ()
    code_ranges = (
        [(code, code) for code in sorted(set(map(compute_category_code, values)))]
        if _are_indexed(values)
        else [(0, 1 << 16)]
    )
    select = (
        f"SELECT row_id FROM {index.spatial_part.sql} "
        "WHERE north >= ? AND south <= ? AND east >= ? AND west <= ? AND max_code >= ? AND min_code <= ?"
    )
    bounds = [(*box, *code_range) for box in boxes for code_range in code_ranges]
    return f"{alias}._rowid_ IN ({' UNION ALL '.join([select] * len(bounds))})", tuple(
        bound for group in bounds for bound in group
    )


def _are_indexed(values: Collection[str]) -> bool:
    return 0 < len(values) <= _MAX_INDEXED_VALUES and all(
        value.strip() and len(value) <= MAX_VALUE_LENGTH for value in values
    )


def _join_codes(values: Collection[str]) -> str:
    return ", ".join(map(str, sorted(set(map(compute_category_code, values)))))
