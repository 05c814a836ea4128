"""Resolution of each kind of statement."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import cast

from msgspec.structs import replace

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.errors import EmptyCellError, InvalidQueryError, StaleRowError
from rowtalk.runtime.query.names import find_role_column, find_value_column, get_column
from rowtalk.runtime.query.resolution.literals import (
    find_default,
    order_date_bounds,
    read_cell_literal,
    resolve_count,
    resolve_literal,
)
from rowtalk.runtime.query.resolution.remembered_rows import History, find_record, reread_record
from rowtalk.runtime.query.resolution.text_values import is_exact
from rowtalk.runtime.query.traversal import iterate_comparisons
from rowtalk.runtime.values.time_parser import parse_day_offset, parse_time_value
from rowtalk.runtime.values.time_value import TimeValue

_TEMPORAL_FIELDS = ("when", "end", "later", "earlier")
# Users do not distinguish a place's name from its kind: "Starbucks" and "a coffee shop" fill the same slot.
_INTERCHANGEABLE_COLUMNS = {
    ("places", "name"): "type",
    ("places", "type"): "name",
    ("restaurants", "name"): "food",
    ("restaurants", "food"): "name",
}


def resolve_statement[T: tree.Statement](statement: T, context: TurnContext, history: History = ()) -> T:
    """Fill in each literal's value and each row reference's current record. Resolving again changes nothing.

    `Default` and `CellReference` become literals. A time in an assignment, `free` or `tell_date` that does not parse
    keeps the value None. Raises a `QueryError`.
    """
    return cast("T", _Resolver(context, history).resolve_statement(statement))


@dataclass(frozen=True, slots=True)
class _Resolver:
    context: TurnContext
    history: History

    def resolve_statement(self, statement: tree.Statement) -> tree.Statement:
        match statement:
            case tree.Query():
                return self._resolve_query(statement)
            case tree.AddEvent(assignments):
                return tree.AddEvent(tuple(map(self._resolve_assignment, assignments)))
            case tree.ChangeEvents(target, assignments):
                target = self._resolve_query(target) if target.table in self.context.catalog.tables else target
                return replace(statement, target=target, assignments=tuple(map(self._resolve_assignment, assignments)))
            case tree.FreeTime(when):
                return tree.FreeTime(tuple(map(self._resolve_time, when)))
            case tree.SimpleStatement("tell_date", tree.Literal() as argument):
                return replace(statement, argument=self._resolve_time(argument))
        return statement

    def _resolve_assignment(self, assignment: tree.Assignment) -> tree.Assignment:
        resolve = self._resolve_time if assignment.field in _TEMPORAL_FIELDS else self._read_value
        is_shift = assignment.field in ("later", "earlier") and isinstance(assignment.value, tree.Literal)
        return tree.Assignment(assignment.field, assignment.value if is_shift else resolve(assignment.value))

    def _resolve_time(self, value: tree.Literal | tree.CellReference) -> tree.Literal:
        literal = self._anchor_day_offset(self._read_value(value))
        if isinstance(literal.value, TimeValue):
            return literal
        return tree.Literal(literal.text, parse_time_value(literal.text, self.context.now, prefer_future=True))

    def _read_value(self, value: tree.Literal | tree.CellReference) -> tree.Literal:
        if isinstance(value, tree.Literal):
            return value
        record = reread_record(find_record(value.row, self.history), self.context)
        return read_cell_literal(record, value.column, self.context)

    def _anchor_day_offset(self, literal: tree.Literal) -> tree.Literal:
        """Replace "the day after" with a date, counted from the latest told row that has one, else from today."""
        offset = None if literal.value else parse_day_offset(literal.text)
        if offset is None:
            return literal
        day = (self._find_latest_day(-1 if offset > 0 else 0) or self.context.now.date()) + timedelta(offset)
        return tree.Literal(day.isoformat(), TimeValue(days=(day, day)))

    def _find_latest_day(self, row_index: int) -> date | None:
        for record in (records[row_index] for _, records in reversed(self.history) if records):
            table = self.context.catalog.tables.get(record.table)
            for column in table.columns.values() if table else ():
                try:
                    literal = (
                        read_cell_literal(record, column.name, self.context) if column.stored.kind == "date" else None
                    )
                except EmptyCellError:
                    continue
                if literal and isinstance(literal.value, TimeValue) and literal.value.days:
                    return literal.value.days[0]
        return None

    def _resolve_query(self, query: tree.Query) -> tree.Query:
        return replace(
            query,
            where=_merge_alternatives(self._resolve_predicate(query.where), query.table),
            near=query.near and self._resolve_query(query.near),
            having=self._resolve_predicate(query.having),
            limit=query.limit and resolve_count(query.limit),
            check=self._resolve_predicate(query.check),
            set_operand=query.set_operand and self._resolve_query(query.set_operand),
        )

    def _resolve_predicate(self, predicate: tree.Predicate) -> tree.Predicate:
        return _share_units(tuple(tuple(map(self._resolve_condition, clause)) for clause in predicate))

    def _resolve_condition(self, condition: tree.Condition) -> tree.Condition:
        if isinstance(condition, tree.RowCondition):
            return self._resolve_row_condition(condition)
        resolved = replace(
            condition, operands=tuple(self._resolve_operand(item, condition) for item in condition.operands)
        )
        match resolved.operands, find_value_column(condition.left):
            case (tree.Literal() as low, tree.Literal() as high), tree.ColumnReference() as reference:
                column = get_column(self.context.catalog, reference)
                return replace(resolved, operands=order_date_bounds(low, high, column, self.context))
            case (tree.Literal(text, tree.TextValue() as value),), _ if not is_exact(value):
                return self._try_other_column(resolved, text, value)
        return resolved

    def _resolve_row_condition(self, condition: tree.RowCondition) -> tree.RowCondition:
        record = find_record(condition.row, self.history)
        try:
            record = reread_record(record, self.context)
        except StaleRowError:
            if not condition.negated:
                raise
            record = replace(record, rowid=0)  # another row may have its rowid now
        return replace(condition, row=replace(condition.row, row=record))

    def _resolve_operand(self, operand: tree.Operand, comparison: tree.Comparison) -> tree.Operand:
        if isinstance(operand, tree.Query):
            return self._resolve_query(operand)
        if isinstance(operand, tree.ColumnReference):
            return operand
        reference = find_value_column(comparison.left)
        if not isinstance(operand, tree.Default):
            literal = self._read_value(operand)
        elif reference:
            literal = find_default(reference, self.context)
        else:
            raise InvalidQueryError("`default` must be compared with a column")
        if reference and get_column(self.context.catalog, reference).stored.kind == "date":
            literal = self._anchor_day_offset(literal)
        return resolve_literal(literal, comparison.left, comparison.operator, self.context)

    def _try_other_column(self, comparison: tree.Comparison, text: str, value: tree.TextValue) -> tree.Comparison:
        """Move an inexact comparison to the interchangeable column, if the literal matches better there."""
        left = comparison.left
        if not isinstance(left, tree.ColumnReference) or comparison.operator not in ("=", "!="):
            return comparison
        table = self.context.catalog.tables[left.table]
        role_name = _INTERCHANGEABLE_COLUMNS.get((table.role or "", table.columns[left.column].role_name or ""))
        other = find_role_column(table, role_name) if role_name else None
        if other is None or table.columns[other.column].stored.kind != "text":
            return comparison
        literal = resolve_literal(tree.Literal(text), other, "=", self.context)
        if isinstance(found := literal.value, tree.TextValue) and (
            is_exact(found) or (found.spellings and not value.spellings)
        ):
            return tree.Comparison(other, comparison.operator, (literal,))
        return comparison


def _share_units(predicate: tree.Predicate) -> tree.Predicate:
    """Give a bare number the one unit that is stated for its expression: "between 500 and 800 metres"."""
    units: dict[tree.Expression, set[str]] = {}
    for comparison in iterate_comparisons(predicate):
        for operand in comparison.operands:
            match operand:
                case tree.Literal(_, tree.NumberValue(_, str() as unit)):
                    units.setdefault(comparison.left, set()).add(unit)

    def complete_operand(operand: tree.Operand, left: tree.Expression) -> tree.Operand:
        match operand, list(units.get(left, ())):
            case tree.Literal(text, tree.NumberValue(amount, None)), [unit]:
                return tree.Literal(text, tree.NumberValue(amount, unit))
        return operand

    return tuple(
        tuple(
            replace(item, operands=tuple(complete_operand(operand, item.left) for operand in item.operands))
            if units and isinstance(item, tree.Comparison)
            else item
            for item in clause
        )
        for clause in predicate
    )


def _merge_alternatives(where: tree.Predicate, table: str) -> tree.Predicate:
    """Join with `or` the equalities on a column that no row satisfies together: "Monday and Friday" means either."""
    clauses: list[tuple[tree.Condition, ...]] = []
    for clause in where:
        for index, earlier in enumerate(clauses):
            if (
                clause
                and earlier
                and all(_are_exclusive(first, second, table) for first in earlier for second in clause)
            ):
                clauses[index] += clause
                break
        else:
            clauses.append(clause)
    return tuple(clauses)


def _are_exclusive(first: tree.Condition, second: tree.Condition, table: str) -> bool:
    match first, second:
        case (
            tree.Comparison(tree.ColumnReference() as column, "=", (tree.Literal(value=value),)),
            tree.Comparison(other_column, "=", (tree.Literal(value=other_value),)),
        ) if column == other_column and column.table == table:
            if isinstance(value, tree.TextValue) and isinstance(other_value, tree.TextValue):
                # A last name matches partially, and may belong to the row that the first name matches.
                are_exact = is_exact(value) and is_exact(other_value)
                return are_exact and set(value.spellings).isdisjoint(other_value.spellings)
            return _is_single_day(value) and _is_single_day(other_value) and value != other_value
    return False


def _is_single_day(value: object) -> bool:
    return isinstance(value, TimeValue) and value.days is not None and value == TimeValue((value.days[0],) * 2)
