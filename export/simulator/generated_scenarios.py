"""The "generated" source: simulated dialogs about any database, worded from its schema."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from rowtalk.export.datasets.scenario import Scenario
from rowtalk.export.simulator.databases import generate_now
from rowtalk.export.simulator.dialog.conversation import Conversation
from rowtalk.export.simulator.dialog.policy import simulate_dialog
from rowtalk.export.simulator.everyday.bank_file import read_bank
from rowtalk.export.simulator.everyday.scenarios import build_scenario
from rowtalk.export.simulator.profiles import TableProfile
from rowtalk.export.simulator.schema_profiles import build_table_profile, list_describable_tables
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.dialogs import Dialog

TURN_COUNTS = {"train": 70_000, "dev": 1_000}
_DIALOGS_PER_DATABASE = 30
_DIALOG_LENGTHS = (1, 1, 2, 2, 3, 3, 4, 5, 6)
_MAX_TABLE_COUNT = 3
_SINGLE_TABLE_RATE = 0.35
_SINGLE_TABLE_ROW_COUNT = 80
_MAX_DATABASE_BYTES = 5 * 2**20
_SPIDER_RATE = 0.45


def generate_scenarios(
    data_directory: Path | None,
    split: str,
    seed: int,
    turn_count: int | None = None,
    database_paths: Sequence[Path] = (),
) -> Iterator[Scenario]:
    """Yield scenarios until they hold at least `turn_count` turns.

    Both splits use only training databases: the everyday schemas, and `database_paths` in `data_directory`.
    """
    bank_files = read_bank("train")
    file_databases = [
        Scenario("generated", path.stem, (), database_path=path.as_posix())
        for path in database_paths
        if data_directory and (data_directory / path).stat().st_size < _MAX_DATABASE_BYTES
    ]
    remaining_count = TURN_COUNTS[split] if turn_count is None else turn_count
    for index in count():
        if remaining_count <= 0:
            return
        name = f"generated-{split}-{seed}-{index}"
        rng = random.Random(name)
        if file_databases and rng.random() < _SPIDER_RATE:
            database = rng.choice(file_databases)
        else:
            database = build_scenario(rng.choice(bank_files), rng.randrange(2**32), 0)
        scenario = _simulate_scenario(replace(database, source="generated", name=name), data_directory, rng)
        remaining_count -= sum(len(dialog.turns) for dialog in scenario.dialogs)
        if scenario.dialogs:
            yield scenario


def generate_dialogs(
    kb: KnowledgeBase, catalog: Catalog, dialog_count: int, seed: int, now: datetime | None = None
) -> list[Dialog]:
    """Return `dialog_count` dialogs about the tables of `kb` that have no role. They only read.

    Without `now`, each clock is set shortly after the latest date in the tables. Raises `RowtalkError` if no table
    has enough rows and columns.
    """
    rng = random.Random(seed)
    dialogs: list[Dialog] = []
    while len(dialogs) < dialog_count:
        conversations = list(simulate_conversations(kb, catalog, rng, now))
        if not conversations:
            raise RowtalkError("cannot generate dialogs: no table without a role has 3 rows and 2 usable columns")
        dialogs += _build_dialogs(f"generated-{seed}-{len(dialogs)}", conversations)
    return dialogs[:dialog_count]


def simulate_conversations(
    kb: KnowledgeBase,
    catalog: Catalog,
    rng: random.Random,
    now: datetime | None = None,
    missing_labels: Sequence[str] = (),
) -> Iterator[Conversation]:
    """Yield one batch of conversations about a few random tables, or none if no table is usable."""
    profiles = _sample_profiles(kb, catalog, rng, _MAX_TABLE_COUNT, missing_labels)
    if profiles:
        context = TurnContext(kb, catalog, now or _choose_now(profiles, rng))
        for _ in range(_DIALOGS_PER_DATABASE):
            yield simulate_dialog(context, profiles, rng.choice(_DIALOG_LENGTHS), rng)


def _simulate_scenario(database: Scenario, data_directory: Path | None, rng: random.Random) -> Scenario:
    now = database.dialogs[0].now if database.dialogs else None  # an everyday database's dates are relative to it
    missing_labels: list[str] = []
    if rng.random() < _SINGLE_TABLE_RATE:
        with _open_database(database, data_directory) as kb:
            profiles = _sample_profiles(kb, build_catalog(kb.schema), rng, 1)
        if not profiles:
            return replace(database, dialogs=())
        database, missing_labels = _extract_table(database, profiles[0], rng)
    with _open_database(database, data_directory) as kb:
        conversations = simulate_conversations(kb, build_catalog(kb.schema), rng, now, missing_labels)
        return replace(database, dialogs=tuple(_build_dialogs(database.name, list(conversations))))


def _open_database(database: Scenario, data_directory: Path | None) -> KnowledgeBase:
    if database.database_path and data_directory:
        return KnowledgeBase.open(data_directory / database.database_path, read_only=True)
    if database.database_script:
        return KnowledgeBase.from_script(database.database_script)
    return KnowledgeBase.from_rows(database.tables or {})


def _sample_profiles(
    kb: KnowledgeBase, catalog: Catalog, rng: random.Random, max_count: int, missing_labels: Sequence[str] = ()
) -> list[TableProfile]:
    tables = list_describable_tables(catalog)
    profiles: list[TableProfile] = []
    for table in rng.sample(tables, len(tables)):
        if len(profiles) < max_count and (profile := build_table_profile(kb, catalog, table, rng, missing_labels)):
            profiles.append(profile)
    return profiles


def _extract_table(database: Scenario, profile: TableProfile, rng: random.Random) -> tuple[Scenario, list[str]]:
    """Return one denormalized table, as a spreadsheet would hold it, and the labels of the columns left out."""
    headers = {
        key: column.labels[0] if column.kind == "parent" or column.last_name else column.reference.column
        for key, column in profile.columns.items()
    }
    removable = [key for key in headers if key != profile.name_key]
    removed = rng.sample(removable, rng.randint(0, max(min(len(removable) - 3, 2), 0)))
    kept = {header.lower(): key for key, header in headers.items() if key not in removed}.values()
    kept_words = {word for key in kept for word in profile.columns[key].labels[0].split()}
    missing_labels = [
        label for key in removed if kept_words.isdisjoint((label := profile.columns[key].labels[0]).split())
    ]
    rows = [{headers[key]: row.get(key, "") for key in kept} for row in profile.rows[:_SINGLE_TABLE_ROW_COUNT]]
    return Scenario(database.source, database.name, (), tables={profile.table: rows}), missing_labels


def _choose_now(profiles: Sequence[TableProfile], rng: random.Random) -> datetime:
    """Return a clock at which "last month" and "this year" are likely to match rows."""
    days = [
        row[key]
        for profile in profiles
        for key, column in profile.columns.items()
        if column.kind == "date"
        for row in profile.rows
        if key in row
    ]
    with suppress(ValueError, OverflowError):
        latest = date.fromisoformat(max(days)) + timedelta(rng.randint(0, 25))
        if 1990 <= latest.year <= 2100:
            return datetime.combine(latest, time(rng.randint(7, 21)))
    return generate_now(rng)


def _build_dialogs(prefix: str, conversations: Sequence[Conversation]) -> list[Dialog]:
    return [
        Dialog(f"{prefix}-{index}", tuple(conversation.turns), now=conversation.context.now)
        for index, conversation in enumerate(conversations)
        if conversation.turns
    ]
