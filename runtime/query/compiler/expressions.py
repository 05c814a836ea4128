"""The SQL of expressions: their output, their comparison key, and their grouping and sort keys."""

import calendar
from dataclasses import dataclass

from rowtalk.kb_store.database.schema import ColumnKind
from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.query.compiler.quantities import convert_quantity
from rowtalk.runtime.query.compiler.scope import Scope
from rowtalk.runtime.query.errors import InvalidQueryError
from rowtalk.runtime.query.names import get_column
from rowtalk.runtime.query.notation import format_expression
from rowtalk.runtime.query.traversal import find_tables
from rowtalk.runtime.query.tree import Aggregate, AllColumns, Arithmetic, ColumnReference, DatePart, Expression

_SORT_PREFIX_LENGTH = 14
_WEEKDAY_NAMES = "".join(name.ljust(9) for name in calendar.day_name)


@dataclass(frozen=True, slots=True)
class SqlValue:
    output: str  # what the result shows
    key: str  # what comparisons use; NULL if the value is empty or unparsable
    kind: ColumnKind
    unit: str | None = None
    group_key: str = ""  # if it differs from `key`
    sort_keys: tuple[str, ...] = ()  # if they differ from `key`
    instant_key: str = ""  # 'YYYY-MM-DD' and 4 digits of minutes, for a date with a time of day

    def get_group_key(self) -> str:
        return self.group_key or self.key

    def get_sort_keys(self) -> tuple[str, ...]:
        return self.sort_keys or (self.key,)


def compile_row_expression(scope: Scope, expression: Expression) -> SqlValue:
    """Compile an expression that has one value for each joined row."""
    match expression:
        case ColumnReference():
            return _compile_column(scope, expression)
        case Arithmetic():
            return _compile_arithmetic(scope, expression)
        case DatePart():
            return _compile_date_part(scope, expression)
    raise InvalidQueryError(f"{format_expression(expression, scope.query.table)} is not a value of a single row")


def get_ranked_values(scope: Scope, reference: ColumnReference) -> dict[str, int]:
    """Return the rank of each stored value of an ordered category."""
    ranks = get_column(scope.catalog, reference).ranks
    rank_by_text = {normalize(text) or text: rank for rank, group in enumerate(ranks) for text in group}
    values = scope.context.kb.get_category_values(reference.table, reference.column) if ranks else ()
    return {value: rank for value in values if (rank := rank_by_text.get(normalize(value) or value)) is not None}


def _compile_column(scope: Scope, reference: ColumnReference) -> SqlValue:
    column = get_column(scope.catalog, reference).stored
    cell = scope.get_cell_sql(reference)
    if scope.is_computed(reference):
        return SqlValue(cell, cell, "number", scope.get_unit(reference))
    if column.kind == "blob":
        return SqlValue(f"('<' || length({cell}) || ' bytes>')", cell, "blob")
    key, nonempty_cell = scope.get_key_sql(reference), scope.get_nonempty_cell_sql(reference)
    if column.kind == "text":
        sort_key = f"{key} COLLATE NOCASE"
        group_key = sort_key if column.is_category else key
        if ranks := get_ranked_values(scope, reference):
            cases = " ".join(f"WHEN {scope.bind_value(value)} THEN {rank}" for value, rank in ranks.items())
            sort_key = f"(CASE {cell} COLLATE NOCASE {cases} END)"
        return SqlValue(cell, key, "text", group_key=group_key, sort_keys=(sort_key,))
    if column.kind == "date" and column.has_time:
        sort_keys = (key, scope.get_time_key_sql(reference), cell)  # the cell orders the seconds
        instant_key = f"({key} || printf('%04d', {sort_keys[1]}))"
        return SqlValue(cell, key, "date", group_key=nonempty_cell, sort_keys=sort_keys, instant_key=instant_key)
    group_key = nonempty_cell if column.kind == "time" else f"coalesce({key}, {nonempty_cell})"
    return SqlValue(cell, key, column.kind, column.unit, cell if column.is_primary_key else group_key)


def _compile_arithmetic(scope: Scope, expression: Arithmetic) -> SqlValue:
    left, right = _compile_column(scope, expression.left), _compile_column(scope, expression.right)
    unit: str | None
    match left.kind, expression.operator, right.kind:
        case "date", "-", "date":
            sql, unit = f"CAST(julianday({left.key}) - julianday({right.key}) AS INTEGER)", "day"
        case "time", "-", "time":
            sql, unit = f"(({left.key} - {right.key} + 1440) % 1440)", "min"
        case "number", "+" | "-" as operator, "number":
            sql, unit = f"({left.key} {operator} {convert_key_sql(right, left.unit)})", left.unit or right.unit
        case "number", "*", "number":
            sql, unit = f"({left.key} * {right.key})", None if left.unit and right.unit else left.unit or right.unit
        case "number", "/", "number":
            sql, unit = f"(1.0 * {left.key} / {right.key})", None if right.unit else left.unit
        case _:
            raise InvalidQueryError(f"{format_expression(expression, scope.query.table)} needs number columns")
    return SqlValue(sql, sql, "number", unit)


def convert_key_sql(value: SqlValue, target_unit: str | None) -> str:
    """Return the key of `value` in `target_unit`, or unchanged if the units are not convertible."""
    zero, million = convert_quantity(0, value.unit, target_unit), convert_quantity(1e6, value.unit, target_unit)
    if zero is None or million is None or (zero, million) == (0, 1e6):
        return value.key
    return f"({value.key} * {(million - zero) / 1e6} + {zero})"


def _compile_date_part(scope: Scope, expression: DatePart) -> SqlValue:
    if get_column(scope.catalog, expression.column).stored.kind != "date":
        raise InvalidQueryError(f"{format_expression(expression, scope.query.table)} needs a date column")
    day = scope.get_key_sql(expression.column)
    match expression.unit:
        case "day":
            return SqlValue(day, day, "date")
        case "month":
            return SqlValue(f"substr({day}, 1, 7)", f"substr({day}, 1, 7)", "text")
        case "year":
            year = f"CAST(substr({day}, 1, 4) AS INTEGER)"
            return SqlValue(year, year, "number")
        case "weekday":
            weekday = build_weekday_sql(day)
            return SqlValue(f"rtrim(substr('{_WEEKDAY_NAMES}', {weekday} * 9 + 1, 9))", weekday, "number")


def build_weekday_sql(day_key: str) -> str:
    """Monday is 0."""
    return f"((strftime('%w', {day_key}) + 6) % 7)"


class AggregateCompiler:
    """Compiles the expressions of a query whose result rows are groups.

    An aggregate ranges over the distinct combinations of rows on the path from the query's table to its operand.
    Where a one-to-many join repeats those, an inner SELECT flags the first of each, and the aggregate skips the rest.
    """

    def __init__(self, scope: Scope, group_keys: list[str], aggregates: list[Aggregate]) -> None:
        self._scope = scope
        self._group_keys = group_keys
        self.has_inner_select = any(self._is_multiplied(aggregate) for aggregate in aggregates)
        self.inner_columns: dict[str, str] = {}  # SQL of the inner SELECT -> its alias

    def project_sql(self, row_sql: str) -> str:
        """Return how the outer SELECT refers to a value of the joined rows."""
        if not self.has_inner_select:
            return row_sql
        return self.inner_columns.setdefault(row_sql, f"rowtalk_{len(self.inner_columns) + 1}")

    def compile_expression(self, expression: Expression) -> SqlValue:
        if isinstance(expression, Aggregate):
            return self._compile_aggregate(expression)
        value, project = compile_row_expression(self._scope, expression), self.project_sql
        sort_keys = tuple(map(project, value.get_sort_keys()))
        return SqlValue(project(value.output), project(value.key), value.kind, value.unit, sort_keys=sort_keys)

    def _get_path_tables(self, aggregate: Aggregate) -> list[str]:
        return self._scope.get_path_tables(find_tables(aggregate))

    def _is_multiplied(self, aggregate: Aggregate) -> bool:
        if aggregate.distinct or aggregate.function in ("min", "max") or isinstance(aggregate.operand, AllColumns):
            return False
        return self._scope.has_duplicates(self._get_path_tables(aggregate))

    def _compile_aggregate(self, aggregate: Aggregate) -> SqlValue:
        scope, function, operand = self._scope, aggregate.function, aggregate.operand
        if function == "count" and isinstance(operand, AllColumns):
            sql = "count(*)"
            if scope.has_duplicates([operand.table]):
                sql = f"count(DISTINCT {self.project_sql(scope.get_row_id_sql(operand.table))})"
            return SqlValue(sql, sql, "number")
        value = compile_row_expression(scope, operand)
        if function in ("min", "max") and value.kind != "blob":
            return self._compile_extreme(function, value)
        if function != "count" and value.kind != "number":
            raise InvalidQueryError(f"{format_expression(aggregate, scope.query.table)} needs a number column")
        argument = self.project_sql(value.get_group_key() if function == "count" else value.key)
        if self._is_multiplied(aggregate):
            partition = ", ".join([*self._group_keys, *map(scope.get_row_id_sql, self._get_path_tables(aggregate))])
            argument = f"iif({self.project_sql(f'row_number() OVER (PARTITION BY {partition})')} = 1, {argument}, NULL)"
        sql = f"{function}({'DISTINCT ' if aggregate.distinct else ''}{argument})"
        return SqlValue(sql, sql, "number", None if function == "count" else value.unit)

    def _compile_extreme(self, function: str, value: SqlValue) -> SqlValue:
        """A date, time or ranked value is prefixed with its sort key, so that the result is the stored cell."""
        sort_keys = value.get_sort_keys()
        extreme = f"{function}({self.project_sql(sort_keys[0])})"
        if value.kind == "number" or sort_keys[0].endswith("NOCASE"):
            return SqlValue(extreme, extreme, value.kind, value.unit)
        if value.kind == "date":
            prefix = value.instant_key or f"{value.key} || '0000'"
        else:
            prefix = f"({_SORT_PREFIX_LENGTH * '1'} + {sort_keys[0]})"
        prefixed = f"{function}({self.project_sql(f'{prefix} || {value.output}')})"
        output = f"substr({prefixed}, {_SORT_PREFIX_LENGTH + 1})"
        instant_key = f"substr({prefixed}, 1, {_SORT_PREFIX_LENGTH})" if value.instant_key else ""
        key = output if value.kind == "text" else extreme
        return SqlValue(output, key, value.kind, sort_keys=(prefixed,), instant_key=instant_key)
