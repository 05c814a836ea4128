"""Outcomes of the statements that write: add, change, cancel and undo."""

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.events.plan import Event, EventChange, StaleWriteError, WritePlan
from rowtalk.runtime.events.writing import apply_plan, undo_write
from rowtalk.runtime.query.tree import SimpleStatement, Statement
from rowtalk.runtime.rendering.calendar_replies import render_undo, render_write, render_write_question
from rowtalk.runtime.rendering.cells import format_cell
from rowtalk.runtime.rendering.phrases import Message
from rowtalk.runtime.reply import Action
from rowtalk.runtime.tracking.outcome import StatementOutcome
from rowtalk.runtime.tracking.state import UNDO_WINDOW, DialogState, MemoryEntry
from rowtalk.runtime.values.formatting import format_time


def ask_before_write(
    statement: Statement, plan: WritePlan, state: DialogState, context: TurnContext
) -> StatementOutcome:
    message = render_write_question(plan, context)
    entry = MemoryEntry(statement, "pending", state.turn + 1, message.records, len(plan.events))
    return StatementOutcome(message, (entry,), pending_statements=(statement,), pending_plan=plan)


def commit_write(statement: Statement, plan: WritePlan, state: DialogState, context: TurnContext) -> StatementOutcome:
    """Apply `plan`, unless one of its rows has changed since it was made."""
    turn = state.turn + 1
    try:
        with context.kb.transaction():
            applied = apply_plan(plan, context)
            message = render_write(plan, applied, context)
            actions = tuple(_build_action(change, context) for change in applied.events)
    except StaleWriteError:
        message = Message("The calendar has changed since I asked, so I did nothing. Please ask again.")
        return StatementOutcome(message, (MemoryEntry(statement, "failed", turn),))
    entry = MemoryEntry(statement, "done", turn, message.records, len(applied.events))
    return StatementOutcome(message, (entry,), actions=actions, undo_stack=(*state.undo_stack, applied)[-UNDO_WINDOW:])


def undo_last_write(state: DialogState, context: TurnContext, *, may_act: bool) -> StatementOutcome:
    """Raise the actions that are the inverse of the write's, so that a host needs no handler for undo."""
    if not state.undo_stack:
        return StatementOutcome(Message("There's nothing to undo."))
    statement, record, remaining = SimpleStatement("undo"), state.undo_stack[-1], state.undo_stack[:-1]
    if not may_act:
        return StatementOutcome(render_undo(record, context, is_question=True), pending_statements=(statement,))
    message = render_undo(record, context, is_question=False)
    actions = tuple(_build_action(EventChange(change.after, change.before), context) for change in record.events)
    try:
        undo_write(record, context)
    except StaleWriteError:
        message = Message("I can't undo that, because the event has been changed elsewhere since.")
        return StatementOutcome(message, undo_stack=remaining, has_skipped_undo=True)
    entry = MemoryEntry(statement, "done", state.turn + 1, message.records, len(record.events))
    return StatementOutcome(message, (entry,), actions=actions, undo_stack=remaining)


def _build_action(change: EventChange, context: TurnContext) -> Action:
    name = "add_event" if change.before is None else "cancel_event" if change.after is None else "move_event"
    event = change.after or change.before
    assert event is not None
    return Action(name, _get_action_values(event, context))


def _get_action_values(event: Event, context: TurnContext) -> dict[str, str]:
    """Return the non-empty cells by column, with the date in ISO form."""
    cells = event.record.cells if event.record else (("event", event.title),)
    values = {name: text for name, value in cells if (text := format_cell(value))}
    table = context.catalog.roles.get("events")
    if event.day:
        values[table.role_columns["date"].name if table else "date"] = event.day.isoformat()
    if event.start is not None and table and "time" not in table.role_columns:
        values.setdefault("time", format_time(event.start))
    return values
