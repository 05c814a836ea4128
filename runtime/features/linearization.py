"""Turns statements into the token sequence that `decoding.grammar` parses."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.features.symbols import LITERAL
from rowtalk.runtime.linking.linker import OperandType
from rowtalk.runtime.query import tree

WORDS, NUMBER, TEMPORAL = OperandType("words"), OperandType("number"), OperandType("temporal")
_TEMPORAL_FIELDS = ("when", "end", "later", "earlier")

type Target = tree.AllColumns | tree.ColumnReference | tree.Literal | tree.RowReference | tree.CellReference


class Token(NamedTuple):
    symbol: str
    target: Target | None = None
    operand_type: OperandType = WORDS  # of a LITERAL


def get_field_type(field: tree.EventField) -> OperandType:
    return TEMPORAL if field in _TEMPORAL_FIELDS else WORDS


def get_argument_type(verb: tree.SimpleVerb) -> OperandType | None:
    """Return the type of a simple statement's argument, or None if it takes none."""
    return {"tell_date": TEMPORAL, "convert": WORDS, "decline": WORDS}.get(verb)


def get_operand_type(expression: tree.Expression, catalog: Catalog) -> OperandType:
    if isinstance(expression, tree.Aggregate) and expression.function in ("min", "max"):
        expression = expression.operand
    if not isinstance(expression, tree.ColumnReference):
        return NUMBER
    table = catalog.tables.get(expression.table)
    column = table.columns.get(expression.column) if table else None
    kind = column.stored.kind if column else "text"
    return OperandType("number" if kind == "number" else "temporal" if kind in ("date", "time") else "text", expression)


def linearize_statements(statements: Sequence[tree.Statement], catalog: Catalog) -> list[Token]:
    tokens: list[Token] = []
    for statement in statements:
        tokens += [*_Linearizer(catalog).emit_statement(statement), Token("next statement")]
    return [*tokens[:-1], Token("end")]


class _Linearizer:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def emit_statement(self, statement: tree.Statement) -> Iterator[Token]:
        match statement:
            case tree.Query():
                yield from self._emit_query(statement)
            case tree.AddEvent():
                yield Token("add")
                yield from self._emit_assignments(statement.assignments)
            case tree.ChangeEvents():
                yield Token("cancel" if statement.cancels else "change")
                if statement.applies_to_all:
                    yield Token("all")
                yield from self._emit_predicate(statement.target.where)
                yield from self._emit_order(statement.target)
                yield from self._emit_assignments(statement.assignments)
            case tree.FreeTime():
                yield Token("free")
                for value in statement.when:
                    yield from self._emit_operand(value, TEMPORAL)
            case tree.SimpleStatement():
                yield Token(statement.verb)
                if statement.argument:
                    yield Token(LITERAL, statement.argument, get_argument_type(statement.verb) or WORDS)

    def _emit_query(self, query: tree.Query) -> Iterator[Token]:
        yield Token(query.verb, tree.AllColumns(query.table))
        if query.distinct:
            yield Token("distinct")
        if query.items != (tree.AllColumns(query.table),):
            for item in query.items:
                yield from self._emit_expression(item)
        yield from self._emit_predicate(query.where)
        if query.near:
            yield Token("near")
            yield from self._emit_operand(query.near, WORDS)
        for expression in query.group_by:
            yield Token("group")
            yield from self._emit_expression(expression)
        if query.having:
            yield Token("having")
            yield from self._emit_predicate(query.having)
        yield from self._emit_order(query)
        if query.check:
            yield Token("check")
            yield from self._emit_predicate(query.check)
        for table in query.joined_tables:
            yield Token("join", tree.AllColumns(table))
        for literal in query.unchecked:
            yield from (Token("unchecked"), Token(LITERAL, literal))
        if query.set_operator and query.set_operand:
            yield Token(query.set_operator)
            yield from self._emit_query(query.set_operand)

    def _emit_order(self, query: tree.Query) -> Iterator[Token]:
        for ordering in query.order_by:
            yield Token("descending" if ordering.descending else "ascending")
            yield from self._emit_expression(ordering.expression)
        if query.limit and query.limit.text == "1":
            yield Token("limit one")
        elif query.limit:
            yield from (Token("limit"), Token(LITERAL, query.limit, NUMBER))
        yield from [Token("skip")] * query.offset

    def _emit_expression(self, expression: tree.Expression, symbol: str = "column") -> Iterator[Token]:
        match expression:
            case tree.Aggregate(function, operand, distinct):
                is_distinct_count = distinct and function == "count"
                yield from self._emit_expression(operand, "count distinct" if is_distinct_count else function)
            case tree.Arithmetic(operator, left, right):
                yield from (Token(symbol, left), Token(operator, right))
            case tree.DatePart(unit, column):
                yield Token(unit, column)
            case _:
                yield Token(symbol, expression)

    def _emit_predicate(self, predicate: tree.Predicate) -> Iterator[Token]:
        for clause in predicate:
            for index, condition in enumerate(clause):
                if index:
                    yield Token("or")
                yield from self._emit_condition(condition)

    def _emit_condition(self, condition: tree.Condition) -> Iterator[Token]:
        if isinstance(condition, tree.RowCondition):
            yield Token("not row" if condition.negated else "row", condition.row)
            return
        if isinstance(condition.left, tree.ColumnReference):
            yield Token(condition.operator, condition.left)
        else:
            yield Token("expression")
            yield from self._emit_expression(condition.left)
            yield Token(f"postfix {condition.operator}")
        for operand in condition.operands:
            yield from self._emit_operand(operand, get_operand_type(condition.left, self._catalog))

    def _emit_assignments(self, assignments: Sequence[tree.Assignment]) -> Iterator[Token]:
        for assignment in assignments:
            yield Token(f"set {assignment.field}")
            yield from self._emit_operand(assignment.value, get_field_type(assignment.field))

    def _emit_operand(self, operand: tree.Operand, operand_type: OperandType) -> Iterator[Token]:
        match operand:
            case tree.Literal():
                yield Token(LITERAL, operand, operand_type)
            case tree.Default():
                yield Token("default")
            case tree.CellReference():
                yield Token("cell", operand)
            case tree.ColumnReference():
                yield Token("other column", operand)
            case tree.Query():
                yield from self._emit_query(operand)
                yield Token("close")
