"""Compiles shorthand to a query tree over one variant of the database."""

import re
from collections.abc import Callable
from typing import cast

from rowtalk.export.simulator.everyday.bank_file import BankFile
from rowtalk.export.simulator.everyday.database import Database
from rowtalk.export.simulator.everyday.shorthand import (
    AGGREGATE,
    CONDITION,
    ShorthandQuery,
    parse_query,
    split_ordering,
)
from rowtalk.export.simulator.everyday.text_values import find_span
from rowtalk.runtime.query import tree

_OPERATORS = {"~": "contains", "!~": "not contains", "^=": "starts with", "$=": "ends with"}
_ROW = re.compile(r"(?P<negated>!)?#(?P<position>-?\d)(?:@(?P<turn>\d))?(?:\.(?P<column>\w+))?")
_RELATED_ROWS = re.compile(r"(?P<keyword>no|has) (?P<table>\w+)(?:\{(?P<clauses>.*)\})?")


class ShorthandCompiler:
    """`get_text` maps a literal as written to its text in the dialog. `turn_offset` turns precede the dialog."""

    def __init__(self, bank_file: BankFile, database: Database, get_text: Callable[[str], str], turn_offset: int):
        self._turn_offset = turn_offset
        self._file = bank_file
        self._database = database
        self._get_text = get_text

    def compile_statement(self, parsed: ShorthandQuery | str) -> tree.Statement:
        if isinstance(parsed, ShorthandQuery):
            return self._compile_query(parsed)
        if parsed.startswith("?"):
            return tree.SimpleStatement("decline", self._compile_literal(parsed[1:]) if parsed[1:] else None)
        return tree.SimpleStatement(cast(tree.SimpleVerb, parsed))

    def _compile_query(self, query: ShorthandQuery) -> tree.Query:
        table = query.default_table
        texts = query.items.removeprefix("distinct ").split(",")
        items = tuple(item for text in texts for item in self._compile_expression(text, table))
        where, having, check = [], [], []
        order_by: list[tree.Ordering] = []
        limit, offset = None, 0
        for clause in query.clauses:
            keyword, _, argument = clause.partition(" ")
            if keyword in ("top", "low", "sort"):
                text, count = split_ordering(clause)
                descending = keyword == "top" or text.startswith("-")
                order_by += [
                    tree.Ordering(item, descending) for item in self._compile_expression(text.lstrip("-"), table)
                ]
                limit = None if count is None else self._compile_literal(count)
            elif keyword == "skip":
                offset = int(argument)
            elif keyword == "if":
                check.append(self._compile_clause(argument, query))
            elif (condition := CONDITION.fullmatch(clause)) and AGGREGATE.fullmatch(condition["left"]):
                having.append(self._compile_clause(clause, query))
            else:
                where.append(self._compile_clause(clause, query))
        expressions = [*items, *(ordering.expression for ordering in order_by)]
        is_grouped = having or any(isinstance(expression, tree.Aggregate) for expression in expressions)
        return tree.Query(
            table=self._database.table_names[query.table],
            items=items,
            verb="exists" if query.items.split()[0] == "any" else "select",
            distinct=query.items.startswith("distinct "),
            where=tuple(where),
            group_by=tuple(item for item in items if is_grouped and not isinstance(item, tree.Aggregate)),
            having=tuple(having),
            order_by=tuple(order_by),
            limit=limit,
            offset=offset,
            check=tuple(check),
        )

    def _compile_expression(self, text: str, default_table: str) -> tuple[tree.Expression, ...]:
        """Return one expression, or two for a name that is stored in two columns."""
        columns, table_names = self._database.columns, self._database.table_names
        keyword, _, argument = text.partition(" ")
        if text in columns:
            return columns[text]
        if text in table_names or keyword in ("*", "any"):
            return (tree.AllColumns(table_names[text if text in table_names else argument or default_table]),)
        if keyword in ("day", "month", "year", "weekday"):
            return (tree.DatePart(cast(tree.DateUnit, keyword), columns[argument][0]),)
        if AGGREGATE.fullmatch(text):
            operand = self._compile_expression(argument or "*", default_table)[0]
            assert not isinstance(operand, tree.Aggregate | tree.DatePart), text
            if keyword == "n":
                return (tree.Aggregate("count", operand, distinct=isinstance(operand, tree.ColumnReference)),)
            return (tree.Aggregate(cast(tree.AggregateFunction, keyword), operand),)
        if match := re.fullmatch(r"(\w+)([-+*/])(\w+)", text):
            return (
                tree.Arithmetic(cast(tree.ArithmeticOperator, match[2]), columns[match[1]][0], columns[match[3]][0]),
            )
        raise ValueError(f"unknown expression {text!r}")

    def _compile_clause(self, clause: str, query: ShorthandQuery) -> tuple[tree.Condition, ...]:
        """Return the alternatives of one conjunct."""
        if row := _ROW.fullmatch(clause):
            return (tree.RowCondition(self._compile_row(row), bool(row["negated"])),)
        if related := _RELATED_ROWS.fullmatch(clause):
            return (self._compile_related_rows(related, query),)
        conditions = []
        left = operator = ""
        for alternative in [clause] if "{" in clause else clause.split("|"):
            if match := CONDITION.fullmatch(alternative):
                left, operator, alternative = match.groups()
            conditions.append(self._compile_comparison(left, operator, alternative, query.default_table))
        return tuple(conditions)

    def _compile_related_rows(self, related: re.Match[str], query: ShorthandQuery) -> tree.Comparison:
        child = related["table"]
        table = query.table if query.table in self._file.tables[child].parents else query.default_table
        where = self._compile_query(parse_query(f"{child};{related['clauses'] or ''}", self._file)).where
        subquery = tree.Query(
            self._database.table_names[child], (self._database.foreign_keys[child, table],), where=where
        )
        operator: tree.ComparisonOperator = "not in" if related["keyword"] == "no" else "in"
        return tree.Comparison(self._database.primary_keys[table], operator, (subquery,))

    def _compile_comparison(self, left: str, operator: str, value: str, default_table: str) -> tree.Comparison:
        expression, *other_columns = self._compile_expression(left, default_table)
        if not value:
            return tree.Comparison(expression, "is empty" if operator == "=" else "is not empty")
        if ".." in value:
            return tree.Comparison(expression, "between", tuple(map(self._compile_literal, value.split(".."))))
        operand = self._compile_operand(left, value)
        if other_columns and isinstance(operand, tree.Literal):
            last_names = (name.split(" ", 1)[-1] for name in self._database.pools[left])
            if any(find_span(name, operand.text) == operand.text for name in last_names):
                expression = other_columns[0]
        if isinstance(operand, tree.Query) and operator == "!=":
            operator = "not in"
        return tree.Comparison(
            expression, cast(tree.ComparisonOperator, _OPERATORS.get(operator, operator)), (operand,)
        )

    def _compile_operand(self, left: str, value: str) -> tree.Operand:
        if value == "avg" or value.startswith("{"):
            return self._compile_query(parse_query(f"avg {left}" if value == "avg" else value[1:-1], self._file))
        if value.startswith(".") and value[1:] in self._database.columns:
            return self._database.columns[value[1:]][0]
        if row := _ROW.fullmatch(value):
            return tree.CellReference(self._compile_row(row), self._database.columns[row["column"] or left][0].column)
        if left in self._database.flags:
            return tree.Literal(self._database.flags[left][int(value)])
        return self._compile_literal(value)

    def _compile_literal(self, literal: str) -> tree.Literal:
        return tree.Literal(self._get_text(literal))

    def _compile_row(self, row: re.Match[str]) -> tree.RowReference:
        return tree.RowReference(int(row["position"]), self._turn_offset + int(row["turn"]) if row["turn"] else None)
