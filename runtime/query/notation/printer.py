"""The notation of a tree. Parsing it gives back the unresolved tree."""

import json
import re

from rowtalk.runtime.query import tree
from rowtalk.runtime.query.notation.tokenizer import IDENTIFIER_PATTERN, NUMBER_PATTERN

_IDENTIFIER = re.compile(IDENTIFIER_PATTERN)
_NUMBER = re.compile(NUMBER_PATTERN)
# The keywords that may stand where a name does. The parser tells all others from names by their position.
_RESERVED_WORDS = frozenset({"from", "distinct", "default", "not"})


def format_statement(statement: tree.Statement) -> str:
    match statement:
        case tree.Query():
            return _format_query(statement)
        case tree.AddEvent(assignments):
            parts = ["add", *_format_assignments(assignments)]
        case tree.ChangeEvents(target, assignments, cancels, applies_to_all):
            parts = [
                "cancel" if cancels else "change",
                "all" if applies_to_all else "",
                _format_predicate("where", target.where, target.table),
                *_format_ordering(target),
                "set" if assignments else "",
                *_format_assignments(assignments),
            ]
        case tree.FreeTime(when):
            parts = ["free", *(_format_operand(value) for value in when)]
        case tree.SimpleStatement(verb, argument):
            parts = [verb, _format_operand(argument) if argument else ""]
    return " ".join(filter(None, parts))


def format_name(name: str) -> str:
    """Return a table or column name, in backticks unless it is a plain identifier."""
    if _IDENTIFIER.fullmatch(name) and name.lower() not in _RESERVED_WORDS:
        return name
    return "`" + name.replace("`", "``") + "`"


def format_expression(expression: tree.Expression, table: str | None = None) -> str:
    """Return the notation of an item. Columns of `table` are unqualified."""
    match expression:
        case tree.ColumnReference(owner, column):
            return format_name(column) if owner == table else f"{format_name(owner)}.{format_name(column)}"
        case tree.AllColumns(owner):
            return "*" if owner == table else f"{format_name(owner)}.*"
        case tree.Arithmetic(operator, left, right):
            return f"{format_expression(left, table)} {operator} {format_expression(right, table)}"
        case tree.DatePart(unit, date_column):
            return f"{unit}({format_expression(date_column, table)})"
        case tree.Aggregate(function, operand, distinct):
            return f"{function}({'distinct ' if distinct else ''}{format_expression(operand, table)})"


def _format_query(query: tree.Query) -> str:
    table = query.table
    parts = [
        query.verb,
        "distinct" if query.distinct else "",
        ", ".join(format_expression(item, table) for item in query.items),
        _format_list("from", [format_name(name) for name in (table, *query.joined_tables)]),
        _format_predicate("where", query.where, table),
        f"near ({_format_query(query.near)})" if query.near else "",
        _format_list("group by", [format_expression(expression, table) for expression in query.group_by]),
        _format_predicate("having", query.having, table),
        *_format_ordering(query),
        _format_predicate("check", query.check, table),
        _format_list("unchecked", [_format_operand(literal) for literal in query.unchecked]),
        f"{query.set_operator} {_format_query(query.set_operand)}" if query.set_operand else "",
    ]
    return " ".join(filter(None, parts))


def _format_ordering(query: tree.Query) -> list[str]:
    sort_keys = [
        format_expression(ordering.expression, query.table) + (" desc" if ordering.descending else "")
        for ordering in query.order_by
    ]
    return [
        _format_list("order by", sort_keys),
        f"limit {_format_operand(query.limit)}" if query.limit else "",
        f"offset {query.offset}" if query.offset else "",
    ]


def _format_list(keyword: str, elements: list[str], separator: str = ", ") -> str:
    return f"{keyword} {separator.join(elements)}" if elements else ""


def _format_assignments(assignments: tuple[tree.Assignment, ...]) -> list[str]:
    return [f"{assignment.field} {_format_operand(assignment.value)}" for assignment in assignments]


def _format_predicate(keyword: str, predicate: tree.Predicate, table: str) -> str:
    clauses = [" or ".join(_format_condition(condition, table) for condition in clause) for clause in predicate]
    return _format_list(keyword, clauses, " and ")


def _format_condition(condition: tree.Condition, table: str) -> str:
    if isinstance(condition, tree.RowCondition):
        return ("not " if condition.negated else "") + _format_row(condition.row)
    operands = " and ".join(map(_format_operand, condition.operands))
    return " ".join(filter(None, (format_expression(condition.left, table), condition.operator, operands)))


def _format_operand(operand: tree.Operand) -> str:
    match operand:
        case tree.Literal(text):
            return text if _NUMBER.fullmatch(text) else json.dumps(text, ensure_ascii=False)
        case tree.Default():
            return "default"
        case tree.CellReference(row, column):
            return f"{_format_row(row)}.{format_name(column)}"
        case tree.ColumnReference():
            return format_expression(operand)
        case tree.Query():
            return f"({_format_query(operand)})"


def _format_row(row: tree.RowReference) -> str:
    return f"#{row.position}" + ("" if row.turn is None else f"@{row.turn}")
