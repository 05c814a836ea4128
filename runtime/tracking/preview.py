"""Resolves and evaluates a turn's statements without writing anything."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.events.free_time import find_free_time
from rowtalk.runtime.events.occurrences import execute_event_query
from rowtalk.runtime.events.plan import FreeTimeResult, Problem, WritePlan
from rowtalk.runtime.events.planning import plan_write
from rowtalk.runtime.query.errors import QueryError, QueryTimeoutError
from rowtalk.runtime.query.resolution import resolve_statement
from rowtalk.runtime.query.result import QueryResult
from rowtalk.runtime.query.traversal import find_nodes, iterate_conditions
from rowtalk.runtime.query.tree import (
    AddEvent,
    ChangeEvents,
    FreeTime,
    Query,
    Record,
    RowCondition,
    RowReference,
    SimpleStatement,
    Statement,
)
from rowtalk.runtime.tracking.ambiguity import find_candidates, may_be_ambiguous
from rowtalk.runtime.tracking.state import DialogState, MemoryEntry

type History = Sequence[tuple[int, tuple[Record, ...]]]


@dataclass(frozen=True, slots=True)
class Preview:
    """At most one of `result`, `plan`, `free_time` and `problem` is set."""

    statement: Statement  # resolved, unless `problem` prevented that
    result: QueryResult | None = None
    plan: WritePlan | None = None
    free_time: FreeTimeResult | None = None
    problem: QueryError | QueryTimeoutError | Problem | None = None
    candidates: tuple[Record, ...] = ()  # one row was meant, and each of these fits
    base_entry: MemoryEntry | None = None  # the query that `more` or `convert` runs again


def is_action(statement: Statement) -> bool:
    if isinstance(statement, Query | SimpleStatement):
        return statement.verb in ("navigate", "stop_navigation", "undo")
    return isinstance(statement, AddEvent | ChangeEvents)


def preview_statements(
    statements: Sequence[Statement], state: DialogState, context: TurnContext
) -> tuple[Preview, ...]:
    """Return one preview for each statement that would run.

    An action or a question back ends the turn. So does a statement without rows, if the next one refers to a row or
    is an action: the reference would otherwise fall on an older result.
    """
    history = [(entry.turn, entry.records) for entry in state.entries]
    previews: list[Preview] = []
    has_rows = True
    for statement in statements:
        refers_to_latest = any(reference.turn is None for reference in find_nodes(statement, RowReference))
        if not has_rows and (refers_to_latest or is_action(statement)):
            break
        preview = _preview_statement(statement, history, state, context)
        previews.append(preview)
        if is_action(statement) or preview.candidates:
            break
        if isinstance(statement, Query):
            has_rows = bool(preview.result and preview.result.rows)
            history.append((state.turn + 1, preview.result.records if preview.result else ()))
    return tuple(previews)


def run_query(query: Query, context: TurnContext, skipped_count: int = 0) -> QueryResult:
    """Execute the resolved `query`, continuing after `skipped_count` rows even if that passes its limit."""
    if query.limit and not query.set_operator:
        return execute_event_query(replace(query, offset=query.offset + skipped_count), context)
    return execute_event_query(query, context, skip_count=skipped_count)


def _preview_statement(statement: Statement, history: History, state: DialogState, context: TurnContext) -> Preview:
    try:
        if isinstance(statement, SimpleStatement):
            return _preview_continuation(statement, state, context)
        statement = resolve_statement(statement, context, history)
        if isinstance(statement, Query):
            return _preview_query(statement, context)
        assert not isinstance(statement, SimpleStatement)
        outcome = (
            find_free_time(statement, context) if isinstance(statement, FreeTime) else plan_write(statement, context)
        )
    except (QueryError, QueryTimeoutError) as error:
        return Preview(statement, problem=error)
    if isinstance(outcome, WritePlan):
        return Preview(statement, plan=outcome)
    if isinstance(outcome, FreeTimeResult):
        return Preview(statement, free_time=outcome)
    return Preview(statement, problem=outcome)


def _preview_query(query: Query, context: TurnContext) -> Preview:
    result = run_query(query, context)
    table = context.catalog.tables[query.table]
    if not may_be_ambiguous(query, result, table):
        return Preview(query, result)
    listed = run_query(replace(query, verb="list", check=()), context)
    candidates = find_candidates(query, result, listed.records, table)
    return Preview(query, listed, candidates=candidates) if candidates else Preview(query, result)


def _preview_continuation(statement: SimpleStatement, state: DialogState, context: TurnContext) -> Preview:
    """Run the query behind `more` or `convert`. `more` passes over follow-ups about one told row."""
    if statement.verb not in ("more", "convert"):
        return Preview(statement)
    for entry in reversed(state.entries):
        query = entry.statement
        if not isinstance(query, Query) or entry.outcome in ("pending", "failed", "incomplete"):
            continue
        if statement.verb == "more" and _selects_told_row(query):
            continue
        skipped_count = entry.skipped_count + (entry.told_count if statement.verb == "more" else 0)
        query = replace(query, verb="select") if query.verb == "navigate" else query
        if statement.verb == "more":  # the rows that were told are those that passed the check
            query = replace(query, where=query.where + query.check, check=())
        base_entry = replace(entry, statement=query, skipped_count=skipped_count)
        is_unlimited = query.limit is None and context.catalog.roles.get("places") is not context.catalog.tables.get(
            query.table
        )
        if statement.verb == "more" and is_unlimited and entry.told_count >= entry.row_count:
            return Preview(statement, base_entry=base_entry)
        return Preview(statement, run_query(query, context, skipped_count), base_entry=base_entry)
    return Preview(statement)


def _selects_told_row(query: Query) -> bool:
    return any(isinstance(item, RowCondition) and not item.negated for item in iterate_conditions(query.where))
