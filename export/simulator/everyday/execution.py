"""Runs the gold statements of a scenario."""

from collections.abc import Iterator
from dataclasses import dataclass

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.dialogs import Dialog, Turn
from rowtalk.runtime.query.execution import execute_query
from rowtalk.runtime.query.notation import parse_statement
from rowtalk.runtime.query.resolution import resolve_statement
from rowtalk.runtime.query.result import QueryResult
from rowtalk.runtime.query.tree import Query, Record, Statement


@dataclass(frozen=True, slots=True)
class ExecutedTurn:
    turn: Turn
    context: TurnContext
    statement: Statement  # resolved
    result: QueryResult | None  # None unless the statement is a query


def execute_dialog(dialog: Dialog, kb: KnowledgeBase, catalog: Catalog) -> Iterator[ExecutedTurn]:
    """Raises a `QueryError` at the first turn that does not parse, resolve or run."""
    assert dialog.now is not None
    context = TurnContext(kb, catalog, dialog.now)
    history: list[tuple[int, tuple[Record, ...]]] = []
    for turn_number, turn in enumerate(dialog.turns, start=1):
        (command,) = turn.commands
        statement = resolve_statement(parse_statement(command, catalog), context, history)
        result = execute_query(statement, context) if isinstance(statement, Query) else None
        if result is not None:
            history.append((turn_number, result.records))
        yield ExecutedTurn(turn, context, statement, result)
