"""Detects queries that mean one row of a table with a role but match several."""

from collections.abc import Sequence

from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.context.catalog import CatalogTable
from rowtalk.runtime.query.result import QueryResult
from rowtalk.runtime.query.traversal import is_aggregated
from rowtalk.runtime.query.tree import ColumnReference, Comparison, Literal, Query, Record, TextValue
from rowtalk.runtime.rendering.cells import format_cell, get_cell


def may_be_ambiguous(query: Query, result: QueryResult, table: CatalogTable) -> bool:
    """A cheap test that decides whether `find_candidates` needs the listed rows."""
    if not result.records or query.limit or query.order_by or query.offset or is_aggregated(query):
        return False
    if query.verb == "navigate" and result.row_count > 1:
        return True
    return (
        query.verb in ("select", "navigate") and table.role not in (None, "events") and _has_shared_name(query, table)
    )


def find_candidates(
    query: Query, result: QueryResult, records: Sequence[Record], table: CatalogTable
) -> tuple[Record, ...]:
    """Return the rows to ask about, or none if the first row answers. Branches of one chain are not ambiguous."""
    if table.role not in (None, "events") and _has_shared_name(query, table):
        by_name = _get_first_by_value(records, table.name_columns[0])
        if len(by_name) > 1:
            return by_name
    is_nearest_first = table.role == "places" and bool(result.query.order_by)
    if query.verb != "navigate" or is_nearest_first:
        return ()
    if table.role == "events":
        location = table.role_columns.get("location")
        records = _get_first_by_value(records, location.name) if location else ()
    return tuple(records) if len(records) > 1 else ()


def _has_shared_name(query: Query, table: CatalogTable) -> bool:
    """Return whether one literal on the name column matched several different names."""
    name_column = ColumnReference(table.name, table.name_columns[0])
    for clause in query.where:
        match clause:
            case (Comparison(left, "=", (Literal(_, TextValue(spellings)),)),) if left == name_column:
                return len(set(map(normalize, spellings))) > 1
    return False


def _get_first_by_value(records: Sequence[Record], column_name: str) -> tuple[Record, ...]:
    first_by_value: dict[str, Record] = {}
    for record in records:
        first_by_value.setdefault(normalize(format_cell(get_cell(record, column_name))), record)
    return tuple(first_by_value.values())
