"""Adds requests about the roles, and out-of-scope requests, to databases that have no role tables.

The corpora of such requests come with role tables only, so the network would otherwise never see them elsewhere.
"""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rowtalk.export.datasets.scenario import Scenario
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.dialogs import Dialog, Turn
from rowtalk.runtime.linking.linker import link_utterance

_SCHEMA_INDEPENDENT = re.compile(r"(decline$|add |tell_|stop_navigation|hello|thanks|bye|okay|help|repeat|undo)")
_NEEDS_ROLE = re.compile(r"(navigate |(select|list|exists) .*from (weather|places|restaurants)\b)")


def collect_transplants(scenarios: Sequence[Scenario]) -> list[Turn]:
    """Return first turns with the statement that they mean on a database without roles."""
    transplants = []
    for turn in (dialog.turns[0] for scenario in scenarios for dialog in scenario.dialogs if dialog.turns):
        if len(turn.commands) == 1 and _SCHEMA_INDEPENDENT.match(turn.commands[0]):
            transplants.append(turn)
        elif turn.commands and _NEEDS_ROLE.match(turn.commands[0]):
            transplants.append(replace(turn, commands=("decline",)))
    return transplants


def insert_transplants(
    dialogs: Sequence[Dialog], transplants: Sequence[Turn], rate: float, context: TurnContext, rng: random.Random
) -> Iterator[Dialog]:
    """Yield `dialogs`, each with probability `rate` ending in, or followed by a dialog of, one transplanted turn."""
    for dialog in dialogs:
        if not transplants or context.catalog.roles or rng.random() >= rate:
            yield dialog
            continue
        turn = rng.choice(transplants)
        utterance = link_utterance(turn.user, context)
        if utterance.name_links or any(not match.partial for match in utterance.value_matches):
            yield dialog  # this database may be able to answer it
        elif rng.random() < 0.3:
            yield replace(dialog, turns=(*dialog.turns, turn))
        else:
            yield from (dialog, replace(dialog, turns=(turn,)))
