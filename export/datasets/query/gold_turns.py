"""Runs a dialog with its gold statements in place of the network's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.dialogs import Dialog, Turn
from rowtalk.runtime.environment import Environment
from rowtalk.runtime.query.tree import SimpleStatement, Statement
from rowtalk.runtime.reply import Reply
from rowtalk.runtime.tracking.confirmation import get_confirmation
from rowtalk.runtime.tracking.interpretation import Interpretation
from rowtalk.runtime.tracking.migration.commands import parse_command
from rowtalk.runtime.tracking.responder import respond
from rowtalk.runtime.tracking.state import DialogState

_DEFAULT_NOW = datetime(2027, 3, 1, 9)


@dataclass(frozen=True)
class GoldTurn:
    turn: Turn
    statements: tuple[Statement, ...]  # none for a confirmation, or for a turn that the notation cannot express
    state: DialogState  # before the turn
    context: TurnContext

    @cached_property
    def outcome(self) -> tuple[Reply, DialogState]:
        """The reply and the next state. The first access runs the statements, writes included."""
        is_settled = not self.statements and get_confirmation(self.turn.user, self.state, self.context.now)
        interpretation = None if is_settled else Interpretation(self.statements or (SimpleStatement("okay"),))
        return respond(self.turn.user, interpretation, self.state, self.context)


def iterate_gold_turns(dialog: Dialog, environment: Environment) -> Iterator[GoldTurn]:
    """Yield each turn before it runs, on a scratch view of the KB. A command that does not parse raises."""
    previous, position = None, None
    with environment.kb.scratch() as kb:
        environment = replace(environment, kb=kb, fixed_now=dialog.now or _DEFAULT_NOW, defaults=dialog.defaults)
        for turn in dialog.turns:
            state, position = previous.outcome[1] if previous else DialogState(), turn.position or position
            context = environment.create_context(position)
            statements = tuple(parse_command(command, context.catalog) for command in turn.commands)
            yield (previous := GoldTurn(turn, statements, state, context))
