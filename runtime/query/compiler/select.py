"""Assembles the SELECT statement of a query, with its nested queries and set operations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from rowtalk.runtime.context.catalog import CatalogTable
from rowtalk.runtime.context.turn_context import Position
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.compiler.conditions import ConditionCompiler
from rowtalk.runtime.query.compiler.expressions import AggregateCompiler, SqlValue, compile_row_expression
from rowtalk.runtime.query.compiler.scope import CompilerEnvironment, Scope
from rowtalk.runtime.query.errors import InvalidQueryError, UnparsableLiteralError
from rowtalk.runtime.query.names import get_table
from rowtalk.runtime.query.sql_text import get_rowid_name
from rowtalk.runtime.query.traversal import find_nodes, find_tables, is_aggregated


@dataclass(frozen=True, slots=True)
class Select:
    """A SELECT statement without its select list, so that callers can add columns. Parameters are numbered."""

    columns: tuple[tree.Expression, ...]
    values: tuple[SqlValue, ...]  # of `columns`
    body: str  # from FROM to LIMIT
    check_sql: str | None = None
    record_table: str | None = None  # set if each result row stems from one row of this table
    record_columns: tuple[str, ...] = ()
    record_sql: tuple[str, ...] = ()  # the rowid, then the cell of each of `record_columns`
    origin: Position | None = None  # set if a joined table has coordinates

    def build_sql(self, *extra_columns: str) -> str:
        return f"SELECT {', '.join([*(value.output for value in self.values), *extra_columns])} {self.body}"


def compile_select(query: tree.Query, environment: CompilerEnvironment, *, radius_m: float | None = None) -> Select:
    """Compile a resolved query. `radius_m` restricts its table to rows within that distance of the origin."""
    select = _compile_level(query, environment, radius_m)
    if query.set_operand is None:
        return select
    parts = [f"SELECT * FROM ({_build_operand_sql(select)})"]
    while query.set_operand is not None:
        if query.set_operator is None:
            raise InvalidQueryError("a set operand needs a set operator")
        operand = _compile_level(query.set_operand, environment)
        if len(operand.columns) != len(select.columns):
            counts = f"{len(select.columns)} and {len(operand.columns)}"
            raise InvalidQueryError(f"the operands of {query.set_operator} have {counts} columns")
        parts.append(f"{query.set_operator.upper()} SELECT * FROM ({_build_operand_sql(operand)})")
        query = query.set_operand
    values = tuple(SqlValue(f"c{index}", f"c{index}", item.kind, item.unit) for index, item in enumerate(select.values))
    return Select(select.columns, values, f"FROM ({' '.join(parts)})")


def get_limit(query: tree.Query) -> int | None:
    if query.limit is None:
        return None
    value = query.limit.value
    if not isinstance(value, tree.NumberValue) or value.amount % 1 or not 1 <= value.amount < 2**31:
        raise UnparsableLiteralError(query.limit.text, "number")
    return int(value.amount)


def _build_operand_sql(select: Select) -> str:
    columns = ", ".join(f"{value.output} AS c{index}" for index, value in enumerate(select.values))
    return f"SELECT {columns} {select.body}"


def _compile_subquery(environment: CompilerEnvironment, query: tree.Query) -> tuple[str, SqlValue]:
    select = compile_select(query, environment)
    if len(select.values) != 1:
        raise InvalidQueryError(f"a nested query must select 1 column, not {len(select.values)}")
    value = select.values[0]
    instant_key = value.instant_key and "nested_instant"
    instant_column = instant_key and f", {value.instant_key} AS {instant_key}"
    sql = f"SELECT {value.output} AS nested_output, {value.key} AS nested_key{instant_column} {select.body}"
    # The key of a set operation is its output, which is comparable only as a cell.
    kind = "text" if query.set_operand else value.kind
    return sql, SqlValue("nested_output", "nested_key", kind, value.unit, instant_key=instant_key)


def _compile_level(query: tree.Query, environment: CompilerEnvironment, radius_m: float | None = None) -> Select:
    scope = Scope(query, environment)
    columns = _expand_columns(scope, query.items)
    if not columns:
        raise InvalidQueryError("a query must select at least 1 column")
    compile_subquery = partial(_compile_subquery, environment)
    filters = [ConditionCompiler(scope, compile_subquery).compile_predicate(scope.filters)]
    if radius_m is not None:
        distance = f"{scope.get_distance_sql(query.table)} <= {scope.bind_value(radius_m)}"
        filters = [scope.get_bounding_box_sql(query.table, radius_m), *filters, distance]

    aggregates: AggregateCompiler | None = None
    compile_value: Callable[[tree.Expression], SqlValue] = partial(compile_row_expression, scope)
    if is_aggregated(query):
        record_table, group_keys = _compile_group_keys(scope)
        own_aggregates = find_nodes(query, tree.Aggregate, enter_subqueries=False)
        aggregates = AggregateCompiler(scope, group_keys, own_aggregates)
        compile_value = aggregates.compile_expression
        group_keys = list(map(aggregates.project_sql, group_keys))
    else:
        record_table, group_keys = _compile_row_keys(scope, columns)

    values = tuple(map(compile_value, columns))
    having = ConditionCompiler(scope, compile_subquery, aggregates).compile_predicate(query.having)
    check = ConditionCompiler(scope, compile_subquery, aggregates, False).compile_predicate(query.check) or None
    if check and not aggregates:
        check = f"coalesce({check}, 0)" if find_tables(query.check, enter_subqueries=False) != [query.table] else check
        check = f"max({check})" if group_keys else check
    sort_keys = [
        f"{key} {'DESC' if ordering.descending else 'NULLS LAST'}"
        for ordering in query.order_by
        for key in compile_value(ordering.expression).get_sort_keys()
    ]
    if scope.sorted_table and len(sort_keys) == 1:
        sort_keys.append(scope.sorted_table.rowid_sql + (" DESC" if query.order_by[0].descending else ""))
    record_columns, record_sql = _compile_record(scope, record_table) if record_table else ((), ())
    record_sql = tuple(map(aggregates.project_sql, record_sql)) if aggregates else record_sql

    body = _join_clauses(("FROM", scope.build_from_sql()), ("WHERE", " AND ".join(filter(None, filters))))
    if aggregates and aggregates.has_inner_select:
        inner_columns = ", ".join(f"{sql} AS {alias}" for sql, alias in aggregates.inner_columns.items())
        body = f"FROM (SELECT {inner_columns} {body})"
    if aggregates and not group_keys and not any(isinstance(column, tree.Aggregate) for column in columns):
        raise InvalidQueryError("a query that aggregates needs an aggregate item or `group by`")
    limit = get_limit(query)
    body = _join_clauses(
        ("", body),
        ("GROUP BY", ", ".join(group_keys)),
        ("HAVING", having),
        ("ORDER BY", ", ".join(sort_keys)),
        ("LIMIT", str(limit or -1) if limit or query.offset else ""),
        ("OFFSET", str(max(query.offset, 0)) if query.offset else ""),
    )
    has_coordinates = any(scope.catalog.tables[table].stored.coordinates for table in scope.aliases)
    origin = scope.origin if has_coordinates else None
    return Select(columns, values, body, check, record_table, record_columns, record_sql, origin)


def _join_clauses(*clauses: tuple[str, str]) -> str:
    return " ".join(f"{keyword} {sql}" for keyword, sql in clauses if sql).lstrip()


def _expand_columns(scope: Scope, items: Sequence[tree.Expression]) -> tuple[tree.Expression, ...]:
    """Replace each `AllColumns` with its table's columns. A computed distance is left out if there is no origin."""
    columns: list[tree.Expression] = []
    for item in items:
        if isinstance(item, tree.AllColumns):
            columns += [
                tree.ColumnReference(item.table, column.name)
                for column in get_table(scope.catalog, item.table).columns.values()
                if scope.origin or not column.is_computed_distance
            ]
        else:
            columns.append(item)
    return tuple(columns)


def _compile_row_keys(scope: Scope, columns: Sequence[tree.Expression]) -> tuple[str | None, list[str]]:
    """Return the table of the records, and the GROUP BY keys that remove duplicates from a query without aggregates."""
    query = scope.query
    if query.distinct:
        return None, [compile_row_expression(scope, column).get_group_key() for column in columns]
    tables = scope.get_path_tables(find_tables((query.items, query.order_by))) if scope.joins else [query.table]
    return query.table, list(map(scope.get_row_id_sql, tables)) if scope.has_duplicates(tables) else []


def _compile_group_keys(scope: Scope) -> tuple[str | None, list[str]]:
    """Return the table with one row for each group, if there is one, and the GROUP BY keys.

    Aggregating other tables by a table's name groups by its rows, so that two customers of one name stay apart.
    """
    group_by = scope.query.group_by
    aggregated_tables = find_tables(tuple(find_nodes(scope.query, tree.Aggregate, enter_subqueries=False)))
    aggregated_tables = aggregated_tables or [scope.query.table]
    row_tables, single_tables = [], []
    for table in (scope.catalog.tables[name] for name in find_tables(group_by)):
        grouped = {
            item.column for item in group_by if isinstance(item, tree.ColumnReference) and item.table == table.name
        }
        primary_key = {column.name for column in table.stored.columns if column.is_primary_key}
        is_named = _has_proper_names(table) and grouped.issuperset(table.name_columns)
        if tree.AllColumns(table.name) in group_by or (is_named and table.name not in aggregated_tables):
            row_tables.append(table.name)
        elif primary_key and grouped.issuperset(primary_key):
            single_tables.append(table.name)
    keys = [
        *map(scope.get_row_id_sql, row_tables),
        *(
            compile_row_expression(scope, item).get_group_key()
            for item in group_by
            if find_tables(item)[0] not in row_tables
        ),
    ]
    return next(iter(row_tables + single_tables), None), keys


def _has_proper_names(table: CatalogTable) -> bool:
    """Return whether the name columns name individuals. A table with no such column has a category as its name."""
    columns = [table.columns[name] for name in table.name_columns]
    return len(columns) > 1 or any(
        column.stored.is_unique or column.label.endswith(("name", "title")) for column in columns
    )


def _compile_record(scope: Scope, table_name: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    table = scope.catalog.tables[table_name]
    rowid_name = get_rowid_name(table)
    columns = [column for column in table.columns.values() if scope.origin or not column.is_computed_distance]
    cells = [
        "NULL" if column.stored.kind == "blob" else scope.get_cell_sql(tree.ColumnReference(table_name, column.name))
        for column in columns
    ]
    rowid = f"{scope.aliases[table_name]}.{rowid_name}" if rowid_name else "0"
    return tuple(column.name for column in columns), (rowid, *cells)
