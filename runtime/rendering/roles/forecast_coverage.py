"""Compares the days and locations that a weather query asks about with those that have a forecast."""

from datetime import date

from rowtalk.runtime.context.catalog import CatalogTable
from rowtalk.runtime.query.execution import execute_query
from rowtalk.runtime.query.execution.executor import create_limit
from rowtalk.runtime.query.names import find_role_column
from rowtalk.runtime.query.traversal import find_columns, find_literals
from rowtalk.runtime.query.tree import Ordering, Query
from rowtalk.runtime.rendering.cells import CellFormatter
from rowtalk.runtime.rendering.dates import describe_day, parse_day_cell
from rowtalk.runtime.values.time_value import TimeValue


def build_coverage_query(query: Query, table: CatalogTable) -> Query:
    """Return a query for the last forecast that satisfies the conditions of `query` on location and date."""
    day, location = find_role_column(table, "date"), find_role_column(table, "location")
    assert day is not None and location is not None
    where = tuple(clause for clause in query.where if set(find_columns(clause)) <= {day, location})
    # Selecting the location keeps the default location from being applied to a query about all of them.
    return Query(table.name, (location, day), where=where, order_by=(Ordering(day, True),), limit=create_limit(1))


def describe_coverage(coverage_query: Query, table: CatalogTable, formatter: CellFormatter) -> str | None:
    """Return None if no forecast exists, a sentence if the forecasts end before the requested days do, else ""."""
    records = execute_query(coverage_query, formatter.context).records
    if not records:
        return None
    last_day = parse_day_cell(records[0], table)[0]
    values = [literal.value for literal in find_literals(coverage_query.where)]
    ends = [value.days[1] for value in values if isinstance(value, TimeValue) and value.days and not value.weekdays]
    if last_day is None or not ends or not last_day < max(ends) < date.max:
        return ""
    return f" The forecast ends {describe_day(last_day, formatter.context.now.date())}."
