"""The days that a query on events can select, which limit how far a series is expanded."""

from dataclasses import dataclass
from datetime import date, timedelta

from rowtalk.runtime.events.event_table import EventTable
from rowtalk.runtime.query.traversal import find_nodes
from rowtalk.runtime.query.tree import (
    Aggregate,
    ColumnReference,
    Comparison,
    Condition,
    DatePart,
    Literal,
    NumberValue,
    Query,
    RowCondition,
)
from rowtalk.runtime.values.time_value import TimeValue

_UNBOUNDED = (date.min, date.max)


@dataclass(frozen=True, slots=True)
class DateBounds:
    first: date = date.min
    last: date = date.max
    weekdays: tuple[int, ...] = ()
    has_time: bool = False  # a condition names a time of day
    remembered_days: tuple[date, ...] = ()  # of the rows that the query references
    occurrence_count: int = 1  # how many occurrences of one series the query can return if `last` is open
    needs_all: bool = False  # it aggregates, or starts from the latest day
    has_computed_days: bool = False  # a nested query or a part of the date selects the days


def find_date_bounds(query: Query, table: EventTable) -> DateBounds | None:
    """Return None if `query` has no condition on `table` and does not select from it."""
    date_column = ColumnReference(table.name, table.columns["date"].name)
    first, last = _UNBOUNDED
    for clause in query.where:
        ranges = [_get_day_range(condition, date_column) for condition in clause]
        first, last = max(first, min(low for low, _ in ranges)), min(last, max(high for _, high in ranges))
    levels = find_nodes(query, Query)
    if (first, last) == _UNBOUNDED and all(level.table != table.name for level in levels):
        return None
    if is_nested := len(levels) > 1:  # one source serves every level, and each has its own conditions
        first, last = _UNBOUNDED
    conditions = [condition for clause in query.where for condition in clause]
    values = [value for condition in conditions for value in _list_time_values(condition, date_column)]
    weekdays = [
        value.weekdays
        for condition, *alternatives in query.where
        if not alternatives and isinstance(condition, Comparison) and condition.operator == "="
        for value in _list_time_values(condition, date_column)
    ]
    references = [condition for condition in conditions if isinstance(condition, RowCondition)]
    records = [condition.row.row for condition in references if condition.row.row and not condition.negated]
    days = [table.parse_cell(dict(record.cells), "date")[0] for record in records if record.table == table.name]
    limit = query.limit.value.amount if query.limit and isinstance(query.limit.value, NumberValue) else 1
    return DateBounds(
        first,
        last,
        next(filter(None, weekdays), ()),
        any(value.minutes for value in values),
        tuple(day for day in days if day),
        int(limit) + query.offset + sum(condition.negated for condition in references),
        any(isinstance(item, Aggregate) for item in query.items) or any(key.descending for key in query.order_by),
        is_nested or bool(find_nodes(query, DatePart)),
    )


def _list_time_values(condition: Condition, date_column: ColumnReference) -> list[TimeValue]:
    if not isinstance(condition, Comparison) or condition.left != date_column:
        return []
    values = (operand.value for operand in condition.operands if isinstance(operand, Literal))
    return [value for value in values if isinstance(value, TimeValue)]


def _get_day_range(condition: Condition, date_column: ColumnReference) -> tuple[date, date]:
    """Return a superset of the days that satisfy `condition`."""
    values = _list_time_values(condition, date_column)
    if not isinstance(condition, Comparison) or not values or values[0].days is None or values[-1].days is None:
        return _UNBOUNDED
    first, last = values[0].days[0], values[-1].days[1]
    is_strict = condition.operator in ("<", ">") and values[0].minutes is None
    if condition.operator in ("=", "between") or (values[0].relation and condition.operator != "!="):
        return first, last
    if condition.operator in ("<", "<="):
        return date.min, first - timedelta(first > date.min) if is_strict else last
    if condition.operator in (">", ">="):
        return last + timedelta(last < date.max) if is_strict else first, date.max
    return _UNBOUNDED
