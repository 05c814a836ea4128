"""Converts a command of rowtalk 0.1, such as `find places type = "pharmacy" order distance up`, to a statement."""

import shlex
from dataclasses import dataclass, field
from typing import NamedTuple

from rowtalk.runtime.context.catalog import Catalog, CatalogTable
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.errors import NotationError
from rowtalk.runtime.query.names import find_column_name, find_table_name
from rowtalk.runtime.query.notation import parse_statement

MAX_COMMAND_LENGTH = 10_000

_OPERATORS: dict[str, tree.ComparisonOperator] = {"=": "=", "!=": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_LEGACY_ONLY_VERBS = ("find", "count", "move", "refuse")
_SHARED_VERBS = ("navigate", "add", "cancel")
_EVENT_FIELDS: dict[str, tree.EventField] = {
    "event": "title", "date": "when", "time": "when", "party": "party", "room": "room", "agenda": "agenda",
}  # fmt: skip


class LegacyClause(NamedTuple):
    column: str
    operator: str
    text: str  # "" or "default" for the host's default


@dataclass(slots=True)
class LegacyCommand:
    verb: str
    table: str = ""
    conditions: list[LegacyClause] = field(default_factory=list)
    check: LegacyClause | None = None
    changes: list[LegacyClause] = field(default_factory=list)
    order: tuple[str, bool] | None = None  # the column, and whether the order is descending
    skip: int = 0
    is_list: bool = False
    shown_columns: list[str] = field(default_factory=list)


def parse_command(text: str, catalog: Catalog) -> tree.Statement:
    """Parse an item of a dialog file's `commands`, in the current notation or in that of rowtalk 0.1."""
    verb, table_name, *_ = *text.split(maxsplit=2), "", ""
    if verb not in _LEGACY_ONLY_VERBS:
        try:
            return parse_statement(text, catalog)
        except NotationError:
            if verb not in _SHARED_VERBS or not (
                table_name == "events" or find_table_name(catalog, table_name.strip('"'))
            ):
                raise
    return convert_legacy_command(_parse_legacy_command(text), catalog)


def convert_legacy_command(command: LegacyCommand, catalog: Catalog) -> tree.Statement:
    """Raise a NotationError if `command` names a table or column that `catalog` lacks."""
    if command.verb == "refuse":
        return tree.SimpleStatement("decline")
    if unknown := [change.column for change in command.changes if change.column not in _EVENT_FIELDS]:
        raise NotationError(f"an event has no field {unknown[0]!r}")
    assignments = tuple(
        tree.Assignment(_EVENT_FIELDS[column], tree.Literal(text)) for column, _, text in command.changes
    )
    if command.verb == "add":
        return tree.AddEvent(assignments)
    table_name = find_table_name(catalog, command.table)
    if table_name is None:
        raise NotationError(f"the KB has no table {command.table!r}")
    query = _convert_query(command, catalog.tables[table_name])
    if command.verb in ("move", "cancel"):
        return tree.ChangeEvents(query, assignments, cancels=command.verb == "cancel")
    return query


def _convert_query(command: LegacyCommand, table: CatalogTable) -> tree.Query:
    def get_reference(name: str) -> tree.ColumnReference:
        column_name = find_column_name(table, name)
        if column_name is None:
            raise NotationError(f"table {table.name!r} has no column {name!r}")
        return tree.ColumnReference(table.name, column_name)

    def convert_clause(clause: LegacyClause) -> tree.Comparison:
        operand = tree.Default() if clause.text in ("", "default") else tree.Literal(clause.text)
        return tree.Comparison(get_reference(clause.column), _OPERATORS[clause.operator], (operand,))

    clauses: dict[object, list[tree.Comparison]] = {}
    for index, condition in enumerate(command.conditions):
        reference = get_reference(condition.column)
        is_alternative = condition.operator == "=" and table.columns[reference.column].stored.kind == "text"
        clauses.setdefault(reference if is_alternative else index, []).append(convert_clause(condition))
    where = tuple(map(tuple, clauses.values()))
    all_columns = tree.AllColumns(table.name)
    if command.verb == "count":
        return tree.Query(table.name, (tree.Aggregate("count", all_columns),), where=where)
    return tree.Query(
        table.name,
        tuple(map(get_reference, command.shown_columns)) or (all_columns,),
        "navigate" if command.verb == "navigate" else "list" if command.is_list else "select",
        where=where,
        order_by=(tree.Ordering(get_reference(command.order[0]), command.order[1]),) if command.order else (),
        limit=tree.Literal("1") if command.order and not command.is_list else None,
        offset=command.skip,
        check=((convert_clause(command.check),),) if command.check else (),
    )


def _parse_legacy_command(text: str) -> LegacyCommand:
    if len(text) > MAX_COMMAND_LENGTH:
        raise NotationError(f"the command is longer than {MAX_COMMAND_LENGTH:,} characters")
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise NotationError(f"{text!r} has an unclosed quote") from error
    command = LegacyCommand(words[0], "".join(words[1:2]))
    words = words[2:]
    while words:
        match words:
            case [column, operator, value, *rest] if operator in _OPERATORS:
                command.conditions.append(LegacyClause(column, operator, value))
            case ["check", column, operator, value, *rest] if operator in _OPERATORS:
                command.check = LegacyClause(column, operator, value)
            case ["set", column, "=", value, *rest]:
                command.changes.append(LegacyClause(column, "=", value))
            case ["order", column, "up" | "down" as direction, *rest]:
                command.order = column, direction == "down"
            case ["skip", count, *rest] if count.isdecimal() and len(count) < 10:
                command.skip = int(count)
            case ["show", column, *rest]:
                command.shown_columns.append(column)
            case ["list", *rest]:
                command.is_list = True
            case _:
                raise NotationError(f"unexpected {words[0]!r} in {text!r}")
        words = rest
    return command
