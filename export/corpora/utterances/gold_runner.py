"""Runs gold statements through the runtime, and ends a dialog before the first that cannot run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from rowtalk.export.corpora.utterances.conversation import Conversation, LabelledTurn
from rowtalk.export.corpora.utterances.rows import adapt_literals
from rowtalk.export.simulator.databases import RoleDatabase
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.dialogs import Dialog, Turn
from rowtalk.runtime.events.plan import Problem
from rowtalk.runtime.query.errors import InvalidQueryError, StaleRowError, UnknownRowError
from rowtalk.runtime.query.notation import parse_statement
from rowtalk.runtime.query.tree import Statement
from rowtalk.runtime.reply import Reply
from rowtalk.runtime.tracking.confirmation import get_confirmation
from rowtalk.runtime.tracking.interpretation import Interpretation
from rowtalk.runtime.tracking.responder import preview_statements, respond
from rowtalk.runtime.tracking.state import DialogState

# Other problems, such as a date that does not exist at the dialog's clock, leave the statement a right label.
_LABEL_ERRORS = (InvalidQueryError, StaleRowError, UnknownRowError)


@dataclass(frozen=True)
class GoldTurn:
    user: str
    commands: tuple[str, ...]
    statements: tuple[Statement, ...]
    reply: Reply
    problem: RowtalkError | Problem | None  # of the last statement
    is_pending: bool  # the reply asks for confirmation


class GoldRunner:
    def __init__(self, database: RoleDatabase) -> None:
        self._database = database
        self._kb = KnowledgeBase.from_rows(database.tables)
        self._catalog = build_catalog(self._kb.schema)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._kb.close()

    def build_dialog(self, dialog_id: str, conversation: Conversation) -> Dialog:
        database = self._database
        turns = tuple(
            Turn(turn.user, commands=turn.commands, position=None if index else database.position)
            for index, turn in enumerate(self.run_turns(conversation))
        )
        return Dialog(dialog_id, turns, domain=conversation.domain, now=database.now, defaults=database.defaults)

    def run_turns(self, conversation: Conversation) -> Iterator[GoldTurn]:
        database, state, has_written = self._database, DialogState(), False
        with self._kb.scratch() as kb:
            for turn in conversation.turns:
                catalog = self._catalog if kb.schema is self._kb.schema else build_catalog(kb.schema)
                context = TurnContext(kb, catalog, database.now, database.defaults, database.position)
                commands = self._select_commands(turn, conversation, has_written)
                if bool(commands) == bool(get_confirmation(turn.user, state, database.now)):
                    return
                statements = tuple(parse_statement(command, catalog) for command in commands)
                previews = preview_statements(statements, state, context)
                if any(isinstance(preview.problem, _LABEL_ERRORS) for preview in previews):
                    return
                reply, state = respond(
                    turn.user, Interpretation(statements) if commands else None, state, context, previews
                )
                has_written = reply.wrote
                yield GoldTurn(
                    turn.user,
                    commands,
                    statements,
                    reply,
                    previews[-1].problem if previews else None,
                    is_pending=state.pending is not None,
                )

    def _select_commands(self, turn: LabelledTurn, conversation: Conversation, has_written: bool) -> tuple[str, ...]:
        commands = turn.commands_after_write if has_written and turn.commands_after_write is not None else turn.commands
        return tuple(adapt_literals(command, self._database.tables, conversation.stored_values) for command in commands)
