"""Runs a turn's statements, and returns the reply and the next state."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import asdict, replace

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.notation import format_statement
from rowtalk.runtime.query.tree import SimpleStatement
from rowtalk.runtime.rendering.phrases import MAX_SPOKEN_ITEMS, Message, assemble_text, join_phrases
from rowtalk.runtime.rendering.results import build_result_table
from rowtalk.runtime.reply import Reply, Status
from rowtalk.runtime.tracking.confirmation import get_confirmation
from rowtalk.runtime.tracking.dispatch import dispatch_statements
from rowtalk.runtime.tracking.interpretation import Interpretation
from rowtalk.runtime.tracking.outcome import StatementOutcome
from rowtalk.runtime.tracking.preview import Preview, preview_statements
from rowtalk.runtime.tracking.state import ENTRY_WINDOW, UTTERANCE_WINDOW, DialogState, LastReply, PendingQuestion
from rowtalk.runtime.tracking.writes import commit_write

__all__ = ["Preview", "preview_statements", "respond"]


def respond(
    utterance: str,
    interpretation: Interpretation | None,
    state: DialogState,
    context: TurnContext,
    previews: Sequence[Preview] | None = None,
) -> tuple[Reply, DialogState]:
    """Answer one turn, and commit its write. If it raises, the KB is unchanged.

    `interpretation` is None if `get_confirmation` settles the turn. `previews`, if given, are those of its statements.
    """
    if interpretation is None or not interpretation.statements:
        commands: tuple[str, ...] = ()
        outcomes, state = _settle_question(utterance, state, context)
    elif interpretation.statements == (SimpleStatement("repeat"),) and state.last_reply:
        # The pending question stays, with its original timestamp, because the reply asks it again.
        reply = Reply(sources=(), actions=(), commands=("repeat",), **asdict(state.last_reply))
        return reply, _advance_turn(utterance, state, context)
    else:
        commands = tuple(map(format_statement, interpretation.statements))
        previews = previews or preview_statements(interpretation.statements, state, context)
        outcomes = dispatch_statements(previews, state, context, utterance, is_confident=interpretation.is_confident)
        state = _drop_question(state)
    reply = _build_reply(outcomes, commands)
    return reply, _advance_turn(utterance, _apply_outcomes(outcomes, reply, state, context), context)


def _settle_question(
    utterance: str, state: DialogState, context: TurnContext
) -> tuple[list[StatementOutcome], DialogState]:
    confirmation, pending = get_confirmation(utterance, state, context.now), state.pending
    if pending is None or not pending.statements or confirmation != "confirmed":
        text = (
            "That question has expired, so I did nothing. Please ask again." if confirmation == "expired" else "Okay."
        )
        return [StatementOutcome(Message(text))], _drop_question(state)
    if pending.plan:
        outcomes = [commit_write(pending.statements[0], pending.plan, state, context)]
    else:
        previews = preview_statements(pending.statements, state, context)
        outcomes = dispatch_statements(previews, state, context, None, is_confident=True)
    entries = tuple(entry for entry in state.entries if entry.outcome != "pending")  # the new entries replace them
    return outcomes, replace(state, entries=entries, pending=None)


def _drop_question(state: DialogState) -> DialogState:
    """The statement stays in memory, so that the next turn can correct it."""
    entries = tuple(
        replace(entry, outcome="failed") if entry.outcome == "pending" else entry for entry in state.entries
    )
    return replace(state, entries=entries, pending=None)


def _build_reply(outcomes: Sequence[StatementOutcome], commands: tuple[str, ...]) -> Reply:
    messages = [outcome.message for outcome in outcomes]
    phrase = join_phrases(" ", [message.phrase for message in messages])
    text, copies = assemble_text(phrase)
    abridged_text = assemble_text(phrase, MAX_SPOKEN_ITEMS)[0]
    statuses = {message.status for message in messages}
    status: Status = "out_of_scope" if "out_of_scope" in statuses else "ok" if "ok" in statuses else "no_match"
    reply = Reply(
        text,
        status,
        tuple(dict.fromkeys(copy.source for copy in copies if copy.source)),
        tuple(action for outcome in outcomes for action in outcome.actions),
        commands,
        copies,
        answer=next((message.answer for message in messages if message.answer), None),
        expects_answer=messages[-1].is_question,
        abridged_text=None if abridged_text == text else abridged_text,
    )
    result = next((outcome.result for outcome in reversed(outcomes) if outcome.result), None)
    if result is None or reply.expects_answer or status == "out_of_scope":
        return reply
    caption = assemble_text(messages[0].caption)[0] if len(messages) == 1 else ""
    return dataclasses.replace(
        reply,
        caption=caption or None,
        table=build_result_table(result),
        sql=result.sql,
        sql_parameters=result.parameters,
    )


def _apply_outcomes(
    outcomes: Sequence[StatementOutcome], reply: Reply, state: DialogState, context: TurnContext
) -> DialogState:
    """Only the last outcome may ask a question or write."""
    last = outcomes[-1]
    entries = (*state.entries, *(entry for outcome in outcomes for entry in outcome.entries))
    last_reply = LastReply(reply.text, reply.status, reply.answer, reply.expects_answer, reply.abridged_text)
    state = replace(state, entries=entries[-ENTRY_WINDOW:], last_reply=last_reply)
    if last.pending_statements:
        state = replace(
            state, pending=PendingQuestion(context.now.timestamp(), last.pending_statements, last.pending_plan)
        )
    if last.undo_stack is not None:
        state = replace(state, undo_stack=last.undo_stack, has_skipped_undo=last.has_skipped_undo)
    return state


def _advance_turn(utterance: str, state: DialogState, context: TurnContext) -> DialogState:
    utterances = (*state.utterances, utterance)[-UTTERANCE_WINDOW:]
    return replace(state, turn=state.turn + 1, utterances=utterances, position=context.position or state.position)
