"""Decides for each previewed statement whether to answer, to act or to ask first."""

from collections.abc import Sequence

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.events.plan import AmbiguousEvents, NoMatchingEvent
from rowtalk.runtime.query.tree import AddEvent, FreeTime, Query, SimpleStatement
from rowtalk.runtime.rendering.calendar_replies import render_calendar_problem, render_free_time
from rowtalk.runtime.rendering.cells import CellFormatter
from rowtalk.runtime.rendering.phrases import Message, join_phrases
from rowtalk.runtime.rendering.problems import render_query_error
from rowtalk.runtime.rendering.results import render_read_back
from rowtalk.runtime.rendering.simple_replies import render_simple_statement
from rowtalk.runtime.reply import Action
from rowtalk.runtime.tracking.action_guard import (
    is_clear_add_request,
    is_clear_navigation_request,
    is_clear_undo_request,
    is_explained_by_add,
)
from rowtalk.runtime.tracking.outcome import StatementOutcome
from rowtalk.runtime.tracking.preview import Preview, is_action
from rowtalk.runtime.tracking.reads import answer_conversion, answer_more, answer_query
from rowtalk.runtime.tracking.state import DialogState, MemoryEntry, Outcome
from rowtalk.runtime.tracking.writes import ask_before_write, commit_write, undo_last_write


def dispatch_statements(
    previews: Sequence[Preview], state: DialogState, context: TurnContext, utterance: str | None, *, is_confident: bool
) -> list[StatementOutcome]:
    """`utterance` is None if the user has just confirmed these statements. A question back ends the turn."""
    if not is_confident and (read_back := _read_back(previews, state, context)):
        return [read_back]
    outcomes: list[StatementOutcome] = []
    for preview in previews:
        may_act = is_action(preview.statement) and is_confident and _is_clear_request(utterance, preview, state)
        outcomes.append(_dispatch_statement(preview, state, context, may_act))
        if outcomes[-1].message.is_question:
            break
    return outcomes


def _read_back(previews: Sequence[Preview], state: DialogState, context: TurnContext) -> StatementOutcome | None:
    """Return None if the turn reads nothing, or ends in a problem or an action, which ask their own question."""
    statements, last = tuple(preview.statement for preview in previews), previews[-1]
    if statements == (SimpleStatement("okay"),):  # "Okay." would suggest that a request was carried out
        return StatementOutcome(Message("Sorry, I didn't understand. Could you say it another way?", is_question=True))
    finds_no_destination = last.result is not None and not last.result.records
    if any(preview.problem for preview in previews) or (is_action(last.statement) and not finds_no_destination):
        return None
    request = join_phrases(", and then ", [render_read_back(statement, context) for statement in statements])
    if not request:
        return None
    entries = tuple(
        MemoryEntry(statement, "pending", state.turn + 1)
        for statement in statements
        if isinstance(statement, Query | FreeTime)
    )
    return StatementOutcome(
        Message(["Do you want ", request, "?"], is_question=True), entries, pending_statements=statements
    )


def _find_incomplete_add(state: DialogState) -> MemoryEntry | None:
    """Return the add for which the last reply asked a missing value."""
    entry = state.entries[-1] if state.entries else None
    is_open = entry and entry.outcome == "incomplete" and entry.turn == state.turn
    return entry if entry and is_open and isinstance(entry.statement, AddEvent) else None


def _is_clear_request(utterance: str | None, preview: Preview, state: DialogState) -> bool:
    statement = preview.statement
    if isinstance(statement, AddEvent):
        incomplete = _find_incomplete_add(state)
        if utterance is None or (incomplete and incomplete.needs_confirmation):
            return False
        if preview.problem:
            return is_explained_by_add(utterance, statement)
        return is_clear_add_request(utterance, statement, completes_request=incomplete is not None)
    if not isinstance(statement, Query | SimpleStatement):
        return False
    if utterance is None:
        return True
    if statement.verb == "undo":
        return is_clear_undo_request(utterance) and not state.has_skipped_undo
    return is_clear_navigation_request(utterance, starts_navigation=statement.verb == "navigate")


def _dispatch_statement(preview: Preview, state: DialogState, context: TurnContext, may_act: bool) -> StatementOutcome:
    statement, turn = preview.statement, state.turn + 1
    if preview.problem is not None:
        return _report_problem(preview, turn, context, may_act)
    if preview.plan:
        write = commit_write if may_act and not preview.plan.confirmation_reasons else ask_before_write
        return write(statement, preview.plan, state, context)
    if preview.free_time:
        message = render_free_time(preview.free_time, context)
        return StatementOutcome(
            message, (MemoryEntry(statement, "found", turn, message.records, len(message.records)),)
        )
    if not isinstance(statement, SimpleStatement):
        return answer_query(preview, turn, context, may_act=may_act)
    match statement.verb:
        case "more":
            return answer_more(preview, turn, context)
        case "convert":
            return answer_conversion(preview, context)
        case "undo":
            return undo_last_write(state, context, may_act=may_act)
        case "repeat":
            return StatementOutcome(
                Message(state.last_reply.text if state.last_reply else "I have not said anything yet.")
            )
        case "stop_navigation" if may_act:
            return StatementOutcome(Message("Navigation stopped."), actions=(Action("stop_navigation", {}),))
        case "stop_navigation":
            message = Message("Shall I stop the navigation?", is_question=True)
            return StatementOutcome(message, pending_statements=(statement,))
    return StatementOutcome(render_simple_statement(statement, context))


def _report_problem(preview: Preview, turn: int, context: TurnContext, may_act: bool) -> StatementOutcome:
    statement, problem = preview.statement, preview.problem
    assert problem is not None
    if isinstance(problem, RowtalkError):
        message = render_query_error(problem, CellFormatter(context))
    else:
        message = render_calendar_problem(problem, statement, context)
    if isinstance(statement, SimpleStatement):
        return StatementOutcome(message)
    outcome: Outcome = (
        "incomplete" if message.is_question else "empty" if isinstance(problem, NoMatchingEvent) else "failed"
    )
    row_count = len(message.records)
    if isinstance(problem, AmbiguousEvents):
        outcome, row_count = "ambiguous", problem.event_count
    needs_confirmation = isinstance(statement, AddEvent) and not may_act
    entry = MemoryEntry(statement, outcome, turn, message.records, row_count, needs_confirmation=needs_confirmation)
    return StatementOutcome(message, (entry,))
