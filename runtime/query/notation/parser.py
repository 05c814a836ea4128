"""A recursive-descent parser from the notation to an unresolved tree."""

from collections.abc import Callable
from typing import get_args

from msgspec.structs import replace

from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.errors import NotationError
from rowtalk.runtime.query.names import find_column_name, find_table_name
from rowtalk.runtime.query.notation.tokenizer import TokenStream

MAX_QUERY_DEPTH = 16

_AGGREGATE_FUNCTIONS: tuple[tree.AggregateFunction, ...] = get_args(tree.AggregateFunction.__value__)
_ARITHMETIC_OPERATORS: tuple[tree.ArithmeticOperator, ...] = get_args(tree.ArithmeticOperator.__value__)
_COMPARISON_OPERATORS: tuple[tree.ComparisonOperator, ...] = get_args(tree.ComparisonOperator.__value__)
_DATE_UNITS: tuple[tree.DateUnit, ...] = get_args(tree.DateUnit.__value__)
_EVENT_FIELDS: tuple[tree.EventField, ...] = get_args(tree.EventField.__value__)
_QUERY_VERBS: tuple[tree.QueryVerb, ...] = get_args(tree.QueryVerb.__value__)
_SET_OPERATORS: tuple[tree.SetOperator, ...] = get_args(tree.SetOperator.__value__)
_SIMPLE_VERBS: tuple[tree.SimpleVerb, ...] = get_args(tree.SimpleVerb.__value__)
_VERBS_WITH_ARGUMENT = ("tell_date", "convert", "decline")


def parse_statement(text: str, catalog: Catalog) -> tree.Statement:
    """Parse one statement. Names match regardless of case, and a role's names work too. Raises `NotationError`."""
    stream = TokenStream(text)
    statement = _Parser(stream, catalog).parse_statement()
    stream.take_token("the end of the statement", "end")
    return statement


class _Parser:
    def __init__(self, stream: TokenStream, catalog: Catalog) -> None:
        self._stream = stream
        self._catalog = catalog
        self._tables: list[str] = []  # the table of each enclosing query, innermost last

    def parse_statement(self) -> tree.Statement:
        stream = self._stream
        if verb := stream.accept_choice(_SIMPLE_VERBS):
            has_argument = verb in _VERBS_WITH_ARGUMENT and stream.peek_token().kind != "end"
            return tree.SimpleStatement(verb, self._parse_literal() if has_argument else None)
        if stream.accept_keyword("add"):
            return tree.AddEvent(self._parse_assignments())
        if stream.accept_keyword("free"):
            values = []
            while stream.peek_token().kind != "end":
                values.append(self._parse_event_value())
            return tree.FreeTime(tuple(values))
        if write_verb := stream.accept_choice(("change", "cancel")):
            return self._parse_change(cancels=write_verb == "cancel")
        return self._parse_query()

    def _parse_change(self, *, cancels: bool) -> tree.ChangeEvents:
        events = self._catalog.roles.get("events")
        table = events.name if events else "events"
        self._tables.append(table)
        applies_to_all = self._stream.accept_keyword("all")
        target = self._parse_ordering(tree.Query(table, (tree.AllColumns(table),), where=self._parse_clause("where")))
        assignments = self._parse_assignments() if not cancels and self._stream.accept_keyword("set") else ()
        return tree.ChangeEvents(target, assignments, cancels, applies_to_all)

    def _parse_assignments(self) -> tuple[tree.Assignment, ...]:
        assignments = []
        while self._stream.peek_token().kind != "end":
            field = self._stream.accept_choice(_EVENT_FIELDS)
            if field is None:
                self._stream.raise_expected(f"an event field ({', '.join(_EVENT_FIELDS)})")
            assignments.append(tree.Assignment(field, self._parse_event_value()))
        return tuple(assignments)

    def _parse_query(self) -> tree.Query:
        stream = self._stream
        if len(self._tables) >= MAX_QUERY_DEPTH:
            raise NotationError(f"queries nest at most {MAX_QUERY_DEPTH} deep")
        verb = stream.accept_choice(_QUERY_VERBS) or stream.raise_expected("a verb such as 'select'")
        distinct = stream.accept_keyword("distinct")
        self._tables.append(self._peek_from_table())
        items = self._parse_list(self._parse_expression)
        stream.expect_keyword("from")
        table, *joined_tables = self._parse_list(self._parse_table)
        query = tree.Query(
            table,
            items,
            verb,
            distinct,
            tuple(joined_tables),
            where=self._parse_clause("where"),
            near=self._parse_subquery() if stream.accept_keyword("near") else None,
            group_by=self._parse_list(self._parse_expression) if stream.accept_keyword("group by") else (),
            having=self._parse_clause("having"),
        )
        query = replace(
            self._parse_ordering(query),
            check=self._parse_clause("check"),
            unchecked=self._parse_list(self._parse_literal) if stream.accept_keyword("unchecked") else (),
        )
        if set_operator := stream.accept_choice(_SET_OPERATORS):
            query = replace(query, set_operator=set_operator, set_operand=self._parse_query())
        self._tables.pop()
        return query

    def _peek_from_table(self) -> str:
        """Look ahead to the `from` table, which owns the unqualified columns of the items."""
        stream, start = self._stream, self._stream.index
        while not stream.accept_keyword("from"):
            if stream.peek_token().kind == "end":
                stream.raise_expected("'from'")
            stream.index += 2 if stream.peek_token().keyword == "." else 1
        table = self._parse_table()
        stream.index = start
        return table

    def _parse_ordering(self, query: tree.Query) -> tree.Query:
        stream = self._stream
        order_by = self._parse_list(self._parse_sort_key) if stream.accept_keyword("order by") else ()
        limit = self._parse_literal() if stream.accept_keyword("limit") else None
        offset = 0
        if stream.accept_keyword("offset"):
            text = stream.peek_token().text
            if not text.isdigit() or len(text) > 9:
                stream.raise_expected("a non-negative integer")
            offset = int(stream.take_token("a non-negative integer", "number").text)
        return replace(query, order_by=order_by, limit=limit, offset=offset)

    def _parse_sort_key(self) -> tree.Ordering:
        return tree.Ordering(self._parse_expression(), self._stream.accept_choice(("asc", "desc")) == "desc")

    def _parse_subquery(self) -> tree.Query:
        self._stream.expect_keyword("(")
        query = self._parse_query()
        self._stream.expect_keyword(")")
        return query

    def _parse_list[T](self, parse_element: Callable[[], T], separator: str = ",") -> tuple[T, ...]:
        elements = [parse_element()]
        while self._stream.accept_keyword(separator):
            elements.append(parse_element())
        return tuple(elements)

    def _parse_clause(self, keyword: str) -> tree.Predicate:
        if not self._stream.accept_keyword(keyword):
            return ()
        return self._parse_list(lambda: self._parse_list(self._parse_condition, "or"), "and")

    def _parse_condition(self) -> tree.Condition:
        stream = self._stream
        negated = stream.peek_token(1).kind == "row" and stream.accept_keyword("not")
        if stream.peek_token().kind == "row":
            return tree.RowCondition(self._parse_row(), negated)
        left = self._parse_expression()
        operator = stream.accept_choice(_COMPARISON_OPERATORS) or stream.raise_expected("a comparison operator")
        if operator in ("is empty", "is not empty"):
            return tree.Comparison(left, operator)
        operands = [self._parse_subquery() if operator in ("in", "not in") else self._parse_operand()]
        if operator == "between":
            stream.expect_keyword("and")
            operands.append(self._parse_operand())
        return tree.Comparison(left, operator, tuple(operands))

    def _parse_operand(self) -> tree.Operand:
        token = self._stream.peek_token()
        if token.keyword == "(":
            return self._parse_subquery()
        if self._stream.accept_keyword("default"):
            return tree.Default()
        return self._parse_column() if token.kind in ("word", "name") else self._parse_event_value()

    def _parse_event_value(self) -> tree.Literal | tree.CellReference:
        if self._stream.peek_token().kind != "row":
            return self._parse_literal()
        row = self._parse_row()
        self._stream.expect_keyword(".")
        return tree.CellReference(row, self._parse_name("a column name"))

    def _parse_literal(self) -> tree.Literal:
        return tree.Literal(self._stream.take_token("a quoted string or a number", "string", "number").text)

    def _parse_row(self) -> tree.RowReference:
        position, _, turn = self._stream.peek_token().text[1:].partition("@")
        if int(position) == 0 or (turn and int(turn) == 0):
            self._stream.raise_expected("a row position and a turn that count from 1")
        self._stream.index += 1
        return tree.RowReference(int(position), int(turn) if turn else None)

    def _parse_expression(self) -> tree.Expression:
        stream = self._stream
        if stream.peek_token(1).keyword != "(":
            return self._parse_aggregate_operand()
        expression: tree.Expression
        if unit := stream.accept_choice(_DATE_UNITS):
            stream.expect_keyword("(")
            expression = tree.DatePart(unit, self._parse_column())
        else:
            function = stream.accept_choice(_AGGREGATE_FUNCTIONS) or stream.raise_expected("a function name")
            stream.expect_keyword("(")
            distinct = stream.accept_keyword("distinct")
            expression = tree.Aggregate(function, self._parse_aggregate_operand(), distinct)
        stream.expect_keyword(")")
        return expression

    def _parse_aggregate_operand(self) -> tree.ColumnReference | tree.AllColumns | tree.Arithmetic:
        stream = self._stream
        if stream.accept_keyword("*"):
            return tree.AllColumns(self._tables[-1])
        if (stream.peek_token(1).keyword, stream.peek_token(2).keyword) == (".", "*"):
            table = self._parse_table()
            stream.index += 2
            return tree.AllColumns(table)
        left = self._parse_column()
        operator = stream.accept_choice(_ARITHMETIC_OPERATORS)
        return tree.Arithmetic(operator, left, self._parse_column()) if operator else left

    def _parse_column(self) -> tree.ColumnReference:
        table = self._tables[-1]
        if self._stream.peek_token(1).keyword == ".":
            table = self._parse_table()
            self._stream.expect_keyword(".")
        name = self._parse_name("a column name")
        if table not in self._catalog.tables:  # the target of a write, in a KB with no events table
            return tree.ColumnReference(table, name.lower())
        column = find_column_name(self._catalog.tables[table], name)
        if column is None:
            raise NotationError(f"table {table!r} has no column {name!r}")
        return tree.ColumnReference(table, column)

    def _parse_table(self) -> str:
        name = self._parse_name("a table name")
        table = find_table_name(self._catalog, name)
        if table is None:
            raise NotationError(f"the KB has no table {name!r}")
        return table

    def _parse_name(self, description: str) -> str:
        return self._stream.take_token(description, "word", "name").text
