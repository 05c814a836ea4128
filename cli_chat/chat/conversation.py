"""The chat's conversation, recorded so that its results can be paged, explained and saved as a test."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from rowtalk.cli_chat.chat.result_view import ResultView
from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.parsing.cells import format_value
from rowtalk.runtime.assistant import Assistant
from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.context.turn_context import Position, TurnContext, UnitSystem
from rowtalk.runtime.reply import Reply

MAX_SAVED_TURNS = 1000
MAX_SAVED_ROWS = 1000

type Rows = list[dict[str, str]]


@dataclass(frozen=True)
class ChatSettings:
    """The options of `rowtalk chat`."""

    kb: Path
    is_demo: bool = False
    model: Path | None = None
    defaults: dict[str, str] = field(default_factory=dict)
    units: UnitSystem | None = None
    schema: Path | None = None
    beam: int | None = None
    position: Position | None = None


class RecordedTurn(NamedTuple):
    utterance: str
    position: Position | None
    reply: Reply


class Conversation:
    def __init__(self, assistant: Assistant, settings: ChatSettings) -> None:
        self.assistant, self.settings, self.position = assistant, settings, settings.position
        self.reset()

    def reset(self) -> None:
        self.session = self.assistant.session()
        self.started_at: datetime | None = None
        self.turns: list[RecordedTurn] = []  # the first MAX_SAVED_TURNS
        self.last_reply: Reply | None = None
        self.last_turn_seconds: float | None = None
        self.result: ResultView | None = None
        self._initial_events: dict[str, Rows] = {}

    def get_catalog(self) -> Catalog:
        return self.assistant.environment.create_context().catalog

    def run_turn(self, utterance: str) -> Reply:
        context = self.assistant.environment.create_context(self.position)
        if not self.turns:
            self.started_at = context.now.replace(microsecond=0)
            events = context.catalog.roles.get("events")
            self._initial_events = {events.name: self._read_rows(events.name)} if events else {}
        start = perf_counter()
        reply = self.session.reply(utterance, position=self.position, explain=True)
        self.last_reply, self.last_turn_seconds = reply, perf_counter() - start
        self._update_result(reply, context)
        if len(self.turns) < MAX_SAVED_TURNS:
            self.turns.append(RecordedTurn(utterance, self.position, reply))
        return reply

    def read_initial_tables(self) -> dict[str, Rows] | None:
        """Return the KB without this conversation's writes, or None if a table is too large for a dialog file."""
        tables = dict(self._initial_events)
        for table in self.get_catalog().tables.values():
            if table.role != "events":
                tables[table.name] = self._read_rows(table.name)
        return None if any(len(rows) > MAX_SAVED_ROWS for rows in tables.values()) else tables

    def _update_result(self, reply: Reply, context: TurnContext) -> None:
        """The last result stays available across small talk, but not across a request that produced none."""
        if reply.table and reply.table.query:
            self.result = ResultView(reply, reply.table, reply.table.query, context)
        elif reply.table or reply.status != "ok" or reply.expects_answer or reply.actions:
            self.result = None

    def _read_rows(self, table_name: str) -> Rows:
        """Read at most `MAX_SAVED_ROWS` + 1 rows, without their blob columns."""
        kb = self.assistant.kb
        table = next(table for table in kb.schema.tables if table.name == table_name)
        names = [column.name for column in table.columns if column.kind != "blob"]
        columns_sql = ", ".join(map(quote_identifier, names)) or "NULL"
        rows = kb.execute(f"SELECT {columns_sql} FROM {kb.get_table_sql(table_name)}", max_rows=MAX_SAVED_ROWS + 1)
        return [dict(zip(names, map(format_value, row), strict=False)) for row in rows]
