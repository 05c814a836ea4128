"""What a query leaves unsaid: implicit groups, and each role's conditions, order and page size."""

from collections.abc import Callable

from msgspec.structs import replace

from rowtalk.runtime.context.catalog import CatalogTable
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.errors import MissingOriginError
from rowtalk.runtime.query.names import find_role_column, find_value_column, get_table
from rowtalk.runtime.query.resolution.literals import find_default, resolve_literal
from rowtalk.runtime.query.traversal import find_columns, find_nodes, is_aggregated, iterate_comparisons
from rowtalk.runtime.values.time_value import TimeValue

DEFAULT_PAGE_SIZE = 10

_PAGE_SIZES = {"places": (1, 5), "restaurants": (3, 5), "weather": (7, 7), "events": (7, 7)}  # for select, for list
_CHOICE_COUNT = 3  # how many rows a reply offers when a name fits several


def apply_defaults(query: tree.Query, context: TurnContext, has_rows: Callable[[tree.Query], bool]) -> tree.Query:
    """Complete one query level. Applying it again changes nothing."""
    table = get_table(context.catalog, query.table)
    query = _add_implicit_groups(query)
    is_row_fixed = any(not node.negated for node in find_nodes(query.where, tree.RowCondition, enter_subqueries=False))
    day = find_role_column(table, "date")
    if day and table.columns[day.column].stored.kind != "date":
        day = None
    if table.role == "weather" and not is_row_fixed:
        query = _add_default_location(query, table, context)
    if day and table.role in ("weather", "events") and not is_row_fixed and not _constrains_day(query, table):
        is_open_ended = query.order_by or is_aggregated(query) or day in find_columns(query.items)
        today = tree.Literal("today", TimeValue(days=(context.now.date(), context.now.date())))
        if table.role == "weather" and not is_open_ended:
            query = _add_condition(query, tree.Comparison(day, "=", (today,)))
        elif table.role == "events" or not (query.order_by or is_aggregated(query)):
            upcoming = _add_condition(query, tree.Comparison(day, ">=", (today,)))
            query = upcoming if has_rows(upcoming) else query
    return _add_default_order(query, table, context)


def get_page_size(query: tree.Query, table: CatalogTable) -> int:
    """Return how many rows a reply tells at most."""
    if query.limit or table.role is None or is_aggregated(query) or query.distinct or query.set_operand:
        return DEFAULT_PAGE_SIZE
    if query.verb == "list":
        return _PAGE_SIZES[table.role][1]
    name = find_role_column(table, "name")
    named_count = sum(
        len({spelling.casefold() for spelling in literal.value.spellings})
        for comparison in iterate_comparisons(query.where)
        if (comparison.left, comparison.operator) == (name, "=")
        for literal in comparison.operands
        if isinstance(literal, tree.Literal) and isinstance(literal.value, tree.TextValue)
    )
    return _CHOICE_COUNT if named_count > 1 else _PAGE_SIZES[table.role][0]


def find_distance_column(table: CatalogTable) -> tree.ColumnReference | None:
    computed = (column.name for column in table.columns.values() if column.is_computed_distance)
    name = next(computed, None)
    return tree.ColumnReference(table.name, name) if name else find_role_column(table, "distance")


def _add_condition(query: tree.Query, condition: tree.Condition) -> tree.Query:
    return replace(query, where=(*query.where, (condition,)))


def _add_implicit_groups(query: tree.Query) -> tree.Query:
    """Group by the plain items beside an aggregate. Beside a single min or max they come from the extreme row."""
    if query.group_by or not is_aggregated(query):
        return query
    plain_items = tuple(item for item in query.items if not isinstance(item, tree.Aggregate))
    functions = [item.function for item in query.items if isinstance(item, tree.Aggregate)]
    is_extreme_row = functions in (["min"], ["max"]) and not query.having and not query.order_by
    return query if is_extreme_row else replace(query, group_by=plain_items)


def _add_default_location(query: tree.Query, table: CatalogTable, context: TurnContext) -> tree.Query:
    location = find_role_column(table, "location")
    if location is None or location in find_columns(query, enter_subqueries=False):
        return query
    if not context.kb.get_category_values(table.name, location.column):
        return query  # an empty table has no location to ask about
    literal = resolve_literal(find_default(location, context), location, "=", context)
    return _add_condition(query, tree.Comparison(location, "=", (literal,)))


def _constrains_day(query: tree.Query, table: CatalogTable) -> bool:
    """Return whether `where` restricts the days. A time of day alone does not."""
    day, time = find_role_column(table, "date"), find_role_column(table, "time")
    for comparison in iterate_comparisons(query.where):
        column = find_value_column(comparison.left)
        values = [operand.value if isinstance(operand, tree.Literal) else None for operand in comparison.operands]
        moments = [value for value in values if isinstance(value, TimeValue)]
        if column in (day, time) and any(moment.days for moment in moments):
            return True
        if column == day and not moments:
            return True
    return False


def _add_default_order(query: tree.Query, table: CatalogTable, context: TurnContext) -> tree.Query:
    distance = find_distance_column(table)
    if query.near and not (distance and table.stored.coordinates):
        is_origin_known = get_table(context.catalog, query.near.table).stored.coordinates
        raise MissingOriginError(tree.Query(table.name, query.items) if is_origin_known else query.near)
    if is_aggregated(query) or (query.distinct and table.role != "weather"):
        return query
    order_by = list(query.order_by)
    if table.role in ("weather", "events"):
        day, time = find_role_column(table, "date"), find_role_column(table, "time")
        # The time of day follows the direction of its date. Any other tie goes to the earliest row.
        is_descending = tree.Ordering(day, True) in order_by if day else False
        defaults = [tree.Ordering(column, is_descending) for column in (day, time) if column]
    elif distance and (query.near or table.role == "places"):
        is_known = query.near or context.position or not table.columns[distance.column].is_computed_distance
        defaults = [tree.Ordering(distance)] if is_known else []
    else:
        return query
    ordered = {ordering.expression for ordering in order_by}
    return replace(query, order_by=(*order_by, *(item for item in defaults if item.expression not in ordered)))
