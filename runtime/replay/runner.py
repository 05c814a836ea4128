"""Runs dialogs in batches through the turn function that the chat uses."""

from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Self

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.assistant import Assistant, Session
from rowtalk.runtime.context.turn_context import UnitSystem
from rowtalk.runtime.dialogs import Dialog, DialogError, Line, Turn, parse_dialog
from rowtalk.runtime.evaluation.metrics import ENTITIES_FILE, DialogScorer, flatten_entities, read_entities
from rowtalk.runtime.kb_loading import open_kb_file
from rowtalk.runtime.replay.baseline import Baseline
from rowtalk.runtime.replay.grading import DialogGrader
from rowtalk.runtime.replay.results import DialogResult, LineError, LineResult
from rowtalk.runtime.reply import Reply


@dataclass(frozen=True, slots=True)
class ReplaySettings:
    kb: Path | None = None
    model: Path | None = None
    now: datetime = field(default_factory=datetime.now)  # one timestamp for all worker processes
    gold_history: bool = False
    beam: int | None = None  # None: the model's default
    provider: str | None = None
    defaults: dict[str, str] = field(default_factory=dict)
    units: UnitSystem | None = None
    schema: Path | None = None
    batch_size: int = 16
    entities: Path | None = None
    baseline_index: Path | None = None
    explain: bool = False


def open_assistant(settings: ReplaySettings) -> Assistant:
    with ExitStack() as on_failure:
        kb = on_failure.enter_context(open_kb_file(settings.kb)[0]) if settings.kb else None
        assistant = Assistant.open(
            kb,
            settings.model,
            settings.now,
            beam=settings.beam,
            provider=settings.provider,
            defaults=settings.defaults,
            units=settings.units,
            schema=settings.schema,
        )
        on_failure.pop_all()
    return assistant


def run_dialogs(
    assistant: Assistant, dialogs: Sequence[Dialog], *, gold_history: bool, batch_size: int = 16, explain: bool = False
) -> list[list[Reply]]:
    """Return each dialog's replies, in input order. When a dialog ends, the next one joins the batch.

    Each dialog gets a scratch session, whose writes are discarded when it ends.
    """
    replies: list[list[Reply]] = [[] for _ in dialogs]
    # A batch is padded to its largest member, so dialogs of similar size run together.
    indices = (index for index, dialog in enumerate(dialogs) if dialog.turns)
    pending = deque(sorted(indices, key=lambda index: _estimate_size(dialogs[index]), reverse=True))
    active: dict[Session, int] = {}
    try:
        while pending or active:
            while pending and len(active) < batch_size:
                index = pending.popleft()
                active[open_dialog_session(assistant, dialogs[index])] = index
            turns = [dialogs[index].turns[len(replies[index])] for index in active.values()]
            batch_replies = _run_turns(assistant, list(active), turns, explain=explain)
            for (session, index), turn, reply in zip(list(active.items()), turns, batch_replies, strict=True):
                replies[index].append(reply)
                if len(replies[index]) == len(dialogs[index].turns):
                    del active[session]
                    session.close()
                elif gold_history and turn.system is not None:
                    session.replace_reply(turn.system)
    finally:
        for session in active:
            session.close()
    return replies


def open_dialog_session(assistant: Assistant, dialog: Dialog) -> Session:
    return assistant.scratch_session(kb=dialog.kb, results=dialog.results, now=dialog.now, defaults=dialog.defaults)


def _run_turns(assistant: Assistant, sessions: list[Session], turns: list[Turn], *, explain: bool) -> list[Reply]:
    for session, turn in zip(sessions, turns, strict=True):
        for search in turn.results:
            session.provide_result(search.table, search.query, search.rows)
    positions = [turn.position for turn in turns]
    return assistant.reply_all(sessions, [turn.user for turn in turns], positions=positions, explain=explain)


def _estimate_size(dialog: Dialog) -> tuple[int, int]:
    """Return the numbers of embedded rows and of turns."""
    return sum(map(len, (dialog.kb or dialog.results or {}).values())), len(dialog.turns)


class Replayer:
    """Parses, runs and grades lines of dialog files with one assistant."""

    def __init__(self, settings: ReplaySettings) -> None:
        self._settings = settings
        self._explicit_entities = _read_entity_list(settings.entities) if settings.entities else None
        self._entities_by_file: dict[Path, frozenset[str]] = {}
        with ExitStack() as stack:
            self._assistant = stack.enter_context(open_assistant(settings))
            index_path = settings.baseline_index
            self._baseline = stack.enter_context(closing(Baseline(index_path))) if index_path else None
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def replay_lines(self, lines: Sequence[Line]) -> list[LineResult]:
        """Return one result for each line, in order."""
        parsed, settings = [_parse_line(line) for line in lines], self._settings
        dialogs = [dialog for dialog in parsed if isinstance(dialog, Dialog)]
        try:
            replies = iter(
                run_dialogs(
                    self._assistant,
                    dialogs,
                    gold_history=settings.gold_history,
                    batch_size=settings.batch_size,
                    explain=settings.explain,
                )
            )
        except RowtalkError as error:
            if len(lines) == 1:
                return [LineError(str(lines[0].path), lines[0].number, f"{lines[0].location}: {error}")]
            # An error in one dialog fails its whole batch. Bisection isolates that dialog.
            middle = len(lines) // 2
            return self.replay_lines(lines[:middle]) + self.replay_lines(lines[middle:])
        return [
            self._grade_dialog(line, dialog, next(replies)) if isinstance(dialog, Dialog) else dialog
            for line, dialog in zip(lines, parsed, strict=True)
        ]

    def _grade_dialog(self, line: Line, dialog: Dialog, replies: list[Reply]) -> DialogResult:
        has_references = any(turn.system is not None or turn.entities for turn in dialog.turns)
        scorer = DialogScorer(dialog, self._get_entity_list(line.path)) if has_references else None
        grader = DialogGrader(dialog, scorer, self._baseline)
        turns = [
            grader.grade_reply(index, reply, keep_copies=self._settings.explain) for index, reply in enumerate(replies)
        ]
        return DialogResult(str(line.path), line.number, dialog.id, dialog.domain, dialog.kind, turns)

    def _get_entity_list(self, dialog_file: Path) -> frozenset[str]:
        if self._explicit_entities is not None:
            return self._explicit_entities
        if dialog_file not in self._entities_by_file:
            candidates = (dialog_file.with_suffix(f".{ENTITIES_FILE}"), dialog_file.with_name(ENTITIES_FILE))
            path = next(filter(Path.is_file, candidates), None)
            self._entities_by_file[dialog_file] = _read_entity_list(path) if path else frozenset()
        return self._entities_by_file[dialog_file]


def _read_entity_list(path: Path) -> frozenset[str]:
    return flatten_entities(read_entities(path))


def _parse_line(line: Line) -> Dialog | LineError:
    try:
        return parse_dialog(line)
    except DialogError as error:
        return LineError(str(line.path), line.number, str(error))
