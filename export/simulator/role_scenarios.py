"""The "roles" source: simulated dialogs about random places, restaurants, weather and events tables."""

import random
from collections.abc import Iterator
from pathlib import Path

from rowtalk.export.datasets.scenario import Scenario
from rowtalk.export.simulator.databases import RoleDatabase, generate_role_database
from rowtalk.export.simulator.dialog.conversation import Conversation
from rowtalk.export.simulator.dialog.policy import simulate_dialog
from rowtalk.export.simulator.profiles import build_role_profiles
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.dialogs import Dialog

TURN_COUNTS = {"train": 130_000, "dev": 1_500}
_DIALOGS_PER_DATABASE = 24
_DIALOG_LENGTHS = (1, 2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 10)


def generate_scenarios(
    data_directory: Path | None, split: str, seed: int, turn_count: int | None = None
) -> Iterator[Scenario]:
    """Yield scenarios until they hold at least `turn_count` turns. `data_directory` is unused.

    The splits share the phrase bank and differ only in their random databases and samples.
    """
    remaining_count = TURN_COUNTS[split] if turn_count is None else turn_count
    index = 0
    while remaining_count > 0:
        name = f"roles-{split}-{seed}-{index}"
        rng = random.Random(name)
        database = generate_role_database(rng)
        dialogs = tuple(
            Dialog(f"{name}-{number}", tuple(conversation.turns), now=database.now, defaults=database.defaults)
            for number, conversation in enumerate(simulate_conversations(database, _DIALOGS_PER_DATABASE, rng))
        )
        remaining_count -= sum(len(dialog.turns) for dialog in dialogs)
        index += 1
        yield Scenario("roles", name, dialogs, tables=database.tables)


def simulate_conversations(database: RoleDatabase, count: int, rng: random.Random) -> Iterator[Conversation]:
    """Yield `count` conversations, each of which starts on the unchanged database."""
    with KnowledgeBase.from_rows(database.tables) as kb:
        catalog = build_catalog(kb.schema)
        profiles = build_role_profiles(database, catalog)
        for _ in range(count):
            with kb.scratch() as scratch:
                context = TurnContext(scratch, catalog, database.now, database.defaults, database.position)
                yield simulate_dialog(context, profiles, rng.choice(_DIALOG_LENGTHS), rng)
