"""The grammar of decoded steps: one recursive-descent parser both builds the tree and lists valid continuations.

`features.linearization` is its inverse.
"""

from collections.abc import Sequence
from typing import cast

from rowtalk.runtime.decoding.pointer_targets import PointerTargets
from rowtalk.runtime.decoding.step_reader import Step, StepReader, read_repeated, require_value
from rowtalk.runtime.features import symbols
from rowtalk.runtime.features.linearization import (
    NUMBER,
    TEMPORAL,
    WORDS,
    get_argument_type,
    get_field_type,
    get_operand_type,
)
from rowtalk.runtime.features.turn_slots import FIRST_WORD_SLOT
from rowtalk.runtime.linking.linker import OperandType
from rowtalk.runtime.query import tree

MAX_STATEMENTS = 3
_MAX_DEPTH = 3
_MAX_REPEATS = 8
_MAX_OFFSET = 4
_COLUMN_FUNCTIONS = ("count distinct", "sum", "avg", "min", "max")
_CONSTANTS_BY_KIND = {"temporal": ("now", "today"), "number": ("zero", "one"), "text": ("zero", "one"), "words": ()}


class StatementParser:
    def __init__(self, steps: Sequence[Step], targets: PointerTargets) -> None:
        self.reader = StepReader(steps)
        self._targets, self._slots = targets, targets.slots

    def parse_statements(self) -> tuple[tree.Statement, ...]:
        """Raises IncompleteSequenceError unless the steps end with "end". Only a read may precede another statement."""
        statements = [self._parse_statement()]
        while (
            len(statements) < MAX_STATEMENTS
            and _is_read(statements[-1])
            and self.reader.accept_symbol("next statement")
        ):
            statements.append(self._parse_statement())
        self.reader.expect_step(("end",))
        return tuple(statements)

    def _parse_statement(self) -> tree.Statement:
        reader = self.reader
        if query := self._accept_query(symbols.QUERY_VERBS, 0):
            return query
        if reader.accept_symbol("add"):
            return tree.AddEvent(read_repeated(self._accept_assignment, _MAX_REPEATS))
        if reader.accept_symbol("free"):
            return tree.FreeTime(read_repeated(lambda: self._accept_value(TEMPORAL), _MAX_REPEATS))
        events = self._targets.catalog.roles.get("events")
        if events and (step := reader.accept_step(("change", "cancel"))):
            applies_to_all, where = reader.accept_symbol("all"), self._parse_predicate(1)
            order_by, limit, offset = self._parse_order()
            items = (tree.AllColumns(events.name),)
            target = tree.Query(events.name, items, where=where, order_by=order_by, limit=limit, offset=offset)
            assignments = read_repeated(self._accept_assignment, _MAX_REPEATS if step.symbol == "change" else 0)
            return tree.ChangeEvents(target, assignments, step.symbol == "cancel", applies_to_all)
        verb = cast("tree.SimpleVerb", reader.expect_step(symbols.SIMPLE_VERBS).symbol)
        argument_type = get_argument_type(verb)
        argument = self._accept_literal(argument_type) if argument_type else None
        return tree.SimpleStatement(verb, require_value(argument) if verb == "convert" else argument)

    def _accept_query(self, verbs: Sequence[str], depth: int) -> tree.Query | None:
        reader = self.reader
        step = reader.accept_step(verbs, lambda: self._targets.tables) if depth <= _MAX_DEPTH else None
        if step is None:
            return None
        table, distinct = self._slots.get_node(step.slot).table, reader.accept_symbol("distinct")
        items = read_repeated(self._accept_expression, _MAX_REPEATS) or (tree.AllColumns(table),)
        where = self._parse_predicate(depth)
        near = require_value(self._accept_subquery(depth)) if depth == 0 and reader.accept_symbol("near") else None
        group_by = read_repeated(self._accept_grouping, _MAX_REPEATS)
        having = require_value(self._parse_predicate(depth) or None) if reader.accept_symbol("having") else ()
        order_by, limit, offset = self._parse_order()
        has_check = depth == 0 and reader.accept_symbol("check")
        check = require_value(self._parse_predicate(depth) or None) if has_check else ()
        joins = read_repeated(lambda: reader.accept_step(("join",), lambda: self._targets.tables), _MAX_REPEATS)
        unchecked = read_repeated(self._accept_unchecked, _MAX_REPEATS if depth == 0 else 0)
        set_step = reader.accept_step(symbols.SET_OPERATORS) if depth < _MAX_DEPTH else None
        return tree.Query(
            table,
            items,
            cast("tree.QueryVerb", step.symbol),
            distinct,
            tuple(self._slots.get_node(join.slot).table for join in joins),
            where,
            near,
            group_by,
            having,
            order_by,
            limit,
            offset,
            check,
            unchecked,
            cast("tree.SetOperator", set_step.symbol) if set_step else None,
            require_value(self._accept_query(("select",), depth + 1)) if set_step else None,
        )

    def _accept_subquery(self, depth: int) -> tree.Query | None:
        if query := self._accept_query(("select",), depth + 1):
            self.reader.expect_step(("close",))
        return query

    def _accept_grouping(self) -> tree.Expression | None:
        return require_value(self._accept_expression()) if self.reader.accept_symbol("group") else None

    def _accept_unchecked(self) -> tree.Literal | None:
        return require_value(self._accept_literal(WORDS)) if self.reader.accept_symbol("unchecked") else None

    def _parse_order(self) -> tuple[tuple[tree.Ordering, ...], tree.Literal | None, int]:
        order_by = read_repeated(self._accept_ordering, _MAX_REPEATS)
        limit = None
        if step := self.reader.accept_step(("limit one", "limit")):
            limit = require_value(self._accept_literal(NUMBER)) if step.symbol == "limit" else tree.Literal("1")
        return order_by, limit, len(read_repeated(lambda: self.reader.accept_step(("skip",)), _MAX_OFFSET))

    def _accept_ordering(self) -> tree.Ordering | None:
        step = self.reader.accept_step(("ascending", "descending"))
        return tree.Ordering(require_value(self._accept_expression()), step.symbol == "descending") if step else None

    def _accept_expression(self) -> tree.Expression | None:
        reader, targets = self.reader, self._targets
        if step := reader.accept_step(symbols.DATE_UNITS, lambda: targets.date_columns):
            return tree.DatePart(cast("tree.DateUnit", step.symbol), self._get_column(step))
        step = reader.accept_step(("column", "count"), lambda: targets.nodes)
        if (step := step or reader.accept_step(_COLUMN_FUNCTIONS, lambda: targets.columns)) is None:
            return None
        operand: tree.AllColumns | tree.ColumnReference | tree.Arithmetic = self._slots.get_node(step.slot)
        is_column = isinstance(operand, tree.ColumnReference)
        if is_column and (right := reader.accept_step(symbols.ARITHMETIC_OPERATORS, lambda: targets.columns)):
            operator = cast("tree.ArithmeticOperator", right.symbol)
            operand = tree.Arithmetic(operator, self._get_column(step), self._get_column(right))
        if step.symbol == "column":
            return operand
        function = cast("tree.AggregateFunction", step.symbol.removesuffix(" distinct"))
        return tree.Aggregate(function, operand, step.symbol == "count distinct")

    def _parse_predicate(self, depth: int) -> tree.Predicate:
        def accept_alternative() -> tree.Condition | None:
            return require_value(self._accept_condition(depth)) if self.reader.accept_symbol("or") else None

        def accept_clause() -> tuple[tree.Condition, ...] | None:
            first = self._accept_condition(depth)
            return (first, *read_repeated(accept_alternative, _MAX_REPEATS)) if first else None

        return read_repeated(accept_clause, _MAX_REPEATS)

    def _accept_condition(self, depth: int) -> tree.Condition | None:
        reader = self.reader
        if step := reader.accept_step(("row", "not row"), lambda: self._targets.rows):
            row = cast("tree.RowReference", self._slots.get_memory_slot(step.slot).target)
            return tree.RowCondition(row, step.symbol == "not row")
        left: tree.Expression
        if step := reader.accept_step(symbols.COMPARISON_OPERATORS, lambda: self._targets.columns):
            left, operator = self._get_column(step), cast("tree.ComparisonOperator", step.symbol)
        elif reader.accept_symbol("expression"):
            left = require_value(self._accept_expression())
            operator = symbols.POSTFIX_OPERATORS[reader.expect_step(symbols.POSTFIX_OPERATORS).symbol]
        else:
            return None
        if operator in ("in", "not in"):
            return tree.Comparison(left, operator, (require_value(self._accept_subquery(depth)),))
        operand_count = 0 if operator.endswith("empty") else 2 if operator == "between" else 1
        operand_type = get_operand_type(left, self._targets.catalog)
        return tree.Comparison(
            left, operator, tuple(self._parse_operand(operand_type, depth) for _ in range(operand_count))
        )

    def _parse_operand(self, operand_type: OperandType, depth: int) -> tree.Operand:
        if value := self._accept_value(operand_type):
            return value
        if step := self.reader.accept_step(("other column",), lambda: self._targets.columns):
            return self._get_column(step)
        return tree.Default() if self.reader.accept_symbol("default") else require_value(self._accept_subquery(depth))

    def _accept_assignment(self) -> tree.Assignment | None:
        if (step := self.reader.accept_step(symbols.FIELD_SYMBOLS)) is None:
            return None
        field = symbols.FIELD_SYMBOLS[step.symbol]
        return tree.Assignment(field, require_value(self._accept_value(get_field_type(field))))

    def _accept_value(self, operand_type: OperandType) -> tree.Literal | tree.CellReference | None:
        if step := self.reader.accept_step(("cell",), lambda: self._targets.cells):
            return cast("tree.CellReference", self._slots.get_memory_slot(step.slot).target)
        return self._accept_literal(operand_type)

    def _accept_literal(self, operand_type: OperandType) -> tree.Literal | None:
        reader, targets, utterance = self.reader, self._targets, self._slots.utterance
        if step := reader.accept_step(("mention",), lambda: targets.get_mentions(operand_type)):
            start = step.slot - FIRST_WORD_SLOT
            return tree.Literal(utterance.get_span_text(start, utterance.get_mention_spans(operand_type)[start]))
        if first := reader.accept_step(("span",), lambda: targets.words):
            last = reader.expect_step(("until",), lambda: range(first.slot, targets.words.stop))
            return tree.Literal(utterance.get_span_text(first.slot - FIRST_WORD_SLOT, last.slot - FIRST_WORD_SLOT + 1))
        if step := reader.accept_step(("category",), lambda: targets.get_categories(operand_type)):
            return tree.Literal(self._slots.values[step.slot].text)
        if step := reader.accept_step(("remembered",), targets.get_remembered_literals):
            return targets.get_remembered_literal(step.slot, operand_type)
        step = reader.accept_step(_CONSTANTS_BY_KIND[operand_type.kind])
        return tree.Literal(symbols.CONSTANTS[step.symbol]) if step else None

    def _get_column(self, step: Step) -> tree.ColumnReference:
        return cast("tree.ColumnReference", self._slots.get_node(step.slot))


def _is_read(statement: tree.Statement) -> bool:
    if isinstance(statement, tree.SimpleStatement):
        return statement.verb in ("tell_time", "tell_date")
    return isinstance(statement, tree.FreeTime) or (isinstance(statement, tree.Query) and statement.verb != "navigate")
