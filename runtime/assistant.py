"""The public API: an `Assistant` holds the model and the KB, and a `Session` one conversation."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Self

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.adapter import Rows, TurnRequest
from rowtalk.runtime.context.schema_file import check_schema_file, read_schema_file
from rowtalk.runtime.context.turn_context import Position, UnitSystem
from rowtalk.runtime.environment import Environment
from rowtalk.runtime.events.due import get_due_events
from rowtalk.runtime.events.plan import DueEvent
from rowtalk.runtime.model_loading import LoadedModel, load_model
from rowtalk.runtime.reply import Reply
from rowtalk.runtime.turn_loop import run_turns

MAX_UTTERANCE_CHARACTERS = 2000
MAX_BEAM = 32


class Assistant:
    """Serves any number of sessions, from any number of threads. It owns its KB and closes it."""

    def __init__(self, model: LoadedModel, environment: Environment, beam: int | None = None) -> None:
        self.model, self.environment, self.kb, self.provider = model, environment, environment.kb, model.provider
        self.beam = beam or model.adapter.default_beam

    @classmethod
    def open(
        cls,
        kb: str | PathLike[str] | KnowledgeBase | None = None,
        model: str | PathLike[str] | None = None,
        now: datetime | None = None,
        *,
        beam: int | None = None,
        provider: str | None = None,
        defaults: Mapping[str, str] | None = None,
        read_only: bool = False,
        units: UnitSystem | None = None,
        schema: str | PathLike[str] | None = None,
    ) -> Self:
        """Without `kb` there are no tables, without `model` it is the built-in one, and without `now` the clock runs.

        `defaults` fill in what the user leaves unsaid, as in {"weather.location": "Lyon"}. `schema` is a schema file.
        """
        if beam is not None and not 1 <= beam <= MAX_BEAM:
            raise RowtalkError(f"The beam must be from 1 to {MAX_BEAM}, not {beam}.")
        if units not in (None, "metric", "imperial"):
            raise RowtalkError(f'units must be "metric" or "imperial", not {units!r}.')
        with ExitStack() as on_failure:
            if not isinstance(kb, KnowledgeBase):
                kb = KnowledgeBase.from_rows({}) if kb is None else KnowledgeBase.open(kb, read_only=read_only)
                on_failure.callback(kb.close)
            loaded = load_model(None if model is None else Path(model), provider)
            schema_file = loaded.schema_file
            if schema is not None:
                schema_file = read_schema_file(Path(schema))
                check_schema_file(schema_file, kb.schema)
            environment = Environment(kb, now, defaults or {}, units, schema_file, loaded.adapter.known_words)
            environment.validate_defaults()
            on_failure.pop_all()
        return cls(loaded, environment, beam)

    def session(self, dump: bytes | None = None) -> Session:
        """Start a conversation, or continue the one that `Session.dump` saved."""
        adapter, context = self.model.adapter, self.environment.create_context()
        return Session(
            self, self.environment, adapter.create_state(context) if dump is None else adapter.read_dump(dump, context)
        )

    def scratch_session(
        self,
        *,
        kb: Mapping[str, Rows] | None = None,
        results: Mapping[str, Rows] | None = None,
        now: datetime | None = None,
        defaults: Mapping[str, str] | None = None,
    ) -> Session:
        """Start a conversation whose writes only it sees, on its own rows or on a view of the assistant's KB."""
        base, tables = self.environment, results if kb is None else kb
        if tables is None:
            base.create_context()  # so that every view shares one catalog
        with ExitStack() as on_failure:
            store = on_failure.enter_context(self.kb.scratch() if tables is None else KnowledgeBase.from_rows(tables))
            environment = replace(
                base, kb=store, fixed_now=now or base.fixed_now, defaults={**base.defaults, **(defaults or {})}
            )
            environment.validate_defaults()
            state = self.model.adapter.create_state(environment.create_context(), results)
            on_failure.pop_all()
        return Session(self, environment, state)

    def reply_all(
        self,
        sessions: Sequence[Session],
        texts: Sequence[str],
        *,
        positions: Sequence[Position | None] | None = None,
        explain: bool = False,
    ) -> list[Reply]:
        """Run one turn of each session as one batch. If any turn fails, no session and no KB changes."""
        positions = [None] * len(sessions) if positions is None else positions
        if not len(set(sessions)) == len(sessions) == len(texts) == len(positions):
            raise RowtalkError("A batch takes each session once, with one text and at most one position for each.")
        for text in texts:
            if len(text) > MAX_UTTERANCE_CHARACTERS:
                raise RowtalkError(f"An utterance may have {MAX_UTTERANCE_CHARACTERS} characters, not {len(text)}.")
        if not sessions:
            return []
        with ExitStack() as locks:
            for session in sorted(sessions, key=id):
                locks.enter_context(session.lock)
            locks.enter_context(self.kb.keep_attached())
            requests = [
                TurnRequest(
                    text.encode(errors="replace").decode(), session.state, session.environment.create_context(position)
                )
                for session, text, position in zip(sessions, texts, positions, strict=True)
            ]
            adapter = self.model.adapter
            batch = adapter.start_turns(requests, explain=explain)
            outcomes = run_turns(self.model.graphs, batch, self.beam, adapter.score_margin, explain=explain)
            for session, (_, state) in zip(sessions, outcomes, strict=True):
                session.state = state
        return [reply for reply, _ in outcomes]

    def get_due_events(self, start: datetime, end: datetime) -> list[DueEvent]:
        """Return the occurrences of events that start from `start` up to, but not at, `end`."""
        return get_due_events(self.environment.create_context(), start, end)

    def close(self) -> None:
        self.kb.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Session:
    def __init__(self, assistant: Assistant, environment: Environment, state: Any) -> None:
        self.assistant, self.environment, self.state = assistant, environment, state
        self.lock = threading.Lock()

    def reply(self, text: str, *, position: Position | None = None, explain: bool = False) -> Reply:
        """`position` is kept until the next one. With `explain`, the reply's `copies` hold the model's attention."""
        return self.assistant.reply_all([self], [text], positions=[position], explain=explain)[0]

    def dump(self) -> bytes:
        return self.assistant.model.adapter.write_dump(self.state)

    def replace_reply(self, text: str) -> None:
        """Make the next turn read `text` instead of the last reply, as a benchmark with gold history does."""
        self.state = self.assistant.model.adapter.replace_reply(self.state, text[:MAX_UTTERANCE_CHARACTERS])

    def provide_result(self, table: str, query: Mapping[str, str], rows: Rows) -> None:
        """Add a benchmark's search and its rows to the memory."""
        self.state = self.assistant.model.adapter.provide_result(self.state, table, query, rows)

    def close(self) -> None:
        """Free a scratch session's KB."""
        if self.environment is not self.assistant.environment:
            self.environment.kb.close()
