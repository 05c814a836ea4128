"""The SQL of predicates."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.compiler.expressions import (
    AggregateCompiler,
    SqlValue,
    compile_row_expression,
    convert_key_sql,
    get_ranked_values,
)
from rowtalk.runtime.query.compiler.quantities import convert_quantity, get_host_length_unit
from rowtalk.runtime.query.compiler.scope import Scope
from rowtalk.runtime.query.compiler.temporal import compile_temporal_comparison
from rowtalk.runtime.query.errors import InvalidQueryError, UnparsableLiteralError
from rowtalk.runtime.query.names import find_role_column, find_value_column, get_column
from rowtalk.runtime.query.sql_text import get_rowid_name

_LIKE_PATTERNS = {"contains": "%{}%", "starts with": "{}%", "ends with": "%{}"}
_NEGATIONS = {"!=": "=", "not in": "in", "not contains": "contains", "is not empty": "is empty"}
_OPERAND_COUNTS = {"is empty": 0, "between": 2}
_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


@dataclass(frozen=True, slots=True)
class ConditionCompiler:
    scope: Scope
    # Compiles a nested query to a SELECT, whose columns the returned value describes.
    compile_subquery: Callable[[tree.Query], tuple[str, SqlValue]]
    aggregates: AggregateCompiler | None = None  # set if the conditions apply to groups
    negation_matches_empty: bool = True  # whether `status != "paid"` holds for an empty text cell

    def compile_predicate(self, predicate: tree.Predicate) -> str:
        clauses = [[self._compile_condition(condition) for condition in clause] for clause in predicate]
        return " AND ".join(clause[0] if len(clause) == 1 else f"({' OR '.join(clause) or 0})" for clause in clauses)

    def _compile_condition(self, condition: tree.Condition) -> str:
        if isinstance(condition, tree.RowCondition):
            sql = self._compile_row_condition(condition)
        elif self.aggregates and isinstance(condition.left, tree.Aggregate):
            return self._compile_comparison(condition, self.aggregates.compile_expression)
        else:
            sql = self._compile_comparison(condition, lambda item: compile_row_expression(self.scope, item))
        # A group satisfies a condition on rows if one of its rows does.
        return f"max({self.aggregates.project_sql(sql)})" if self.aggregates else sql

    def _compile_row_condition(self, condition: tree.RowCondition) -> str:
        scope, record = self.scope, condition.row.row
        if record is None:
            raise InvalidQueryError(f"row {condition.row.position} has not been resolved")
        table = scope.catalog.tables[record.table]
        cells = {tree.ColumnReference(table.name, name): cell for name, cell in record.cells if name in table.columns}
        terms = []
        if record.rowid and (rowid_name := get_rowid_name(table)):
            terms.append(f"{scope.aliases[table.name]}.{rowid_name} IS {scope.bind_value(record.rowid)}")
            # The occurrences of a recurring event share their rowid.
            date_column = find_role_column(table, "date") if table.name in scope.environment.sources else None
            cells = {column: cell for column, cell in cells.items() if column == date_column}
        terms += [
            f"{scope.get_cell_sql(column)} IS {scope.bind_value(cell)}"
            for column, cell in cells.items()
            if not scope.is_computed(column) and table.columns[column.column].stored.kind != "blob"
        ]
        return f"{'NOT ' if condition.negated else ''}({' AND '.join(terms) or 0})"

    def _compile_comparison(
        self, comparison: tree.Comparison, compile_value: Callable[[tree.Expression], SqlValue]
    ) -> str:
        left, operands = comparison.left, comparison.operands
        operator = _NEGATIONS.get(comparison.operator, comparison.operator)
        if len(operands) != _OPERAND_COUNTS.get(operator, 1):
            raise InvalidQueryError(f"'{comparison.operator}' does not take {len(operands)} operands")
        value = compile_value(left)

        def compare_operand(operator: str, operand: tree.Operand) -> str:
            match operand:
                case tree.Literal():
                    return self._compare_literal(left, value, operator, operand)
                case tree.ColumnReference():
                    return _compare_values(value, operator, compile_value(operand))
                case tree.Query():
                    return self._compare_subquery(value, operator, operand)
            raise InvalidQueryError("an operand has not been resolved")

        if operator == "is empty":
            sql = f"coalesce(trim({value.output}), '') = ''"
        elif operator == "between":
            sql = f"({compare_operand('>=', operands[0])} AND {compare_operand('<=', operands[1])})"
        else:
            sql = compare_operand("=" if operator == "in" else operator, operands[0])
        if comparison.operator not in _NEGATIONS:
            return sql
        if operator == "is empty":
            return f"NOT ({sql})"
        if comparison.operator == "not in" or (self.negation_matches_empty and value.kind == "text"):
            return f"({sql}) IS NOT 1"
        return f"iif({value.key} IS NULL, NULL, NOT ({sql}))"

    def _compare_subquery(self, value: SqlValue, operator: str, query: tree.Query) -> str:
        sql, other = self.compile_subquery(query)
        if operator != "=":
            output, key, instant_key = (
                name and f"(SELECT {name} FROM ({sql}))" for name in (other.output, other.key, other.instant_key)
            )
            first_row = SqlValue(output, key, other.kind, other.unit, instant_key=instant_key)
            return _compare_values(value, operator, first_row)
        if value.kind == other.kind != "text" and not (value.instant_key and other.instant_key):
            left, right = value.key, convert_key_sql(other, value.unit)
        else:
            left, right = value.output, other.output
        return f"{left} IN (SELECT {right} FROM ({sql}) WHERE {right} IS NOT NULL)"

    def _compare_literal(self, left: tree.Expression, value: SqlValue, operator: str, literal: tree.Literal) -> str:
        scope, column = self.scope, find_value_column(left)
        spellings = literal.value.spellings if isinstance(literal.value, tree.TextValue) else ()
        if operator in _LIKE_PATTERNS:
            pattern = _LIKE_PATTERNS[operator].format(re.sub(r"[%_\\]", r"\\\g<0>", literal.text))
            sql = f"{value.output} LIKE {scope.bind_value(pattern)} ESCAPE '\\'"
            return f"({sql} OR {self._match_spellings(value.output, spellings)})" if spellings else sql
        if isinstance(left, tree.DatePart) or value.kind in ("date", "time"):
            return compile_temporal_comparison(scope, left, value, operator, literal)
        if value.kind == "number":
            return self._compare_number(left, value, operator, literal)
        if value.kind == "blob" or column is None:
            raise InvalidQueryError(f"a blob cannot be compared with {literal.text!r}")
        if operator == "=":
            if not spellings:
                return f"{value.output} = {scope.bind_value(literal.text)} COLLATE NOCASE"
            if left != column:
                return self._match_spellings(value.output, spellings)
            sql, full_name = scope.get_value_filter_sql(column, spellings), scope.find_full_name_sql(column, spellings)
            return f"({sql} OR {self._match_spellings(full_name, spellings)})" if full_name else sql
        if get_column(scope.catalog, column).ranks:
            return self._compare_rank(column, value, operator, (literal.text, *spellings))
        if _DECIMAL.fullmatch(literal.text):
            number = f"iif({value.key} GLOB '[0-9]*' OR {value.key} GLOB '-[0-9]*', CAST({value.key} AS REAL), NULL)"
            return f"{number} {operator} {scope.bind_value(float(literal.text))}"
        return f"{value.key} {operator} {scope.bind_value(literal.text)} COLLATE NOCASE"

    def _match_spellings(self, sql: str, spellings: tuple[str, ...]) -> str:
        return f"{sql} IN ({', '.join(map(self.scope.bind_value, spellings))})"

    def _compare_rank(
        self, column: tree.ColumnReference, value: SqlValue, operator: str, texts: tuple[str, ...]
    ) -> str:
        keys = {normalize(text) or text for text in texts}
        groups = get_column(self.scope.catalog, column).ranks
        rank = next((rank for rank, group in enumerate(groups) if keys & {normalize(t) or t for t in group}), None)
        if rank is None:
            raise UnparsableLiteralError(texts[0], "rank", column)
        spellings = tuple(
            spelling
            for spelling, other_rank in get_ranked_values(self.scope, column).items()
            if ("=" if other_rank == rank else "<" if other_rank < rank else ">") in operator
        )
        return self._match_spellings(f"{value.key} COLLATE NOCASE", spellings)

    def _compare_number(self, left: tree.Expression, value: SqlValue, operator: str, literal: tree.Literal) -> str:
        scope, column, quantity = self.scope, find_value_column(left), literal.value
        if isinstance(quantity, tree.TextValue) and quantity.spellings and operator == "=":
            return self._match_spellings(value.output, quantity.spellings)
        if not isinstance(quantity, tree.NumberValue):
            raise UnparsableLiteralError(literal.text, "number", column)
        is_computed = column is not None and get_column(scope.catalog, column).is_computed_distance
        unit = quantity.unit or (get_host_length_unit(scope.context) if is_computed else None)
        amount = convert_quantity(quantity.amount, unit, value.unit)
        if amount is None:
            raise UnparsableLiteralError(literal.text, "unit", column)
        # Sums and products of decimal fractions carry binary rounding errors.
        key = value.key if isinstance(left, tree.ColumnReference) else f"round({value.key}, 9)"
        sql = f"{key} {operator} {scope.bind_value(int(amount) if amount % 1 == 0 and abs(amount) < 2**63 else amount)}"
        if column is not None and left == column and "<" in operator and scope.is_computed(column):
            radius_m = max(convert_quantity(amount, value.unit, "m") or 0, 0) + 1
            return f"({scope.get_bounding_box_sql(column.table, radius_m)} AND {sql})"
        return sql


def _compare_values(left: SqlValue, operator: str, right: SqlValue) -> str:
    if operator in _LIKE_PATTERNS:
        text, part = f"lower({left.output})", f"lower({right.output})"
        if operator == "ends with":
            return f"substr({text}, -length({part})) = {part}"
        return f"instr({text}, {part}) {'> 0' if operator == 'contains' else '= 1'}"
    if left.kind != right.kind:
        return f"{left.output} {operator} {right.output}"
    if left.instant_key and right.instant_key:
        return f"{left.instant_key} {operator} {right.instant_key}"
    return f"{left.key} {operator} {convert_key_sql(right, left.unit)}"
