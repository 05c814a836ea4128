"""The replies of an earlier replay, indexed on disk so that memory use does not depend on their number."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.dialogs import read_lines
from rowtalk.runtime.query.tree import CellValue
from rowtalk.runtime.reply import Action, Reply, ResultTable, Source, Status


class _RecordedTable(Struct):
    columns: tuple[str, ...]
    rows: tuple[tuple[CellValue, ...], ...]
    row_count: int


class RecordedReply(Struct):
    """A line of `replay --out`. rowtalk 0.1 wrote neither `table` nor `answer`."""

    id: str
    turn: int
    text: str
    status: Status
    sources: tuple[Source, ...]
    actions: tuple[Action, ...]
    table: _RecordedTable | UnsetType | None = UNSET
    answer: Literal["yes", "no"] | None = None
    expects_answer: bool = False

    @property
    def has_results(self) -> bool:
        return self.table is not UNSET

    def to_reply(self) -> Reply:
        table = ResultTable(self.table.columns, self.table.rows, self.table.row_count) if self.table else None
        return Reply(
            self.text,
            self.status,
            self.sources,
            self.actions,
            table=table,
            answer=self.answer,
            expects_answer=self.expects_answer,
        )

    def is_same_reply(self, reply: Reply) -> bool:
        """Sources are not compared, because rowids change when a KB is imported again."""
        if (reply.text, reply.status, reply.actions) != (self.text, self.status, self.actions):
            return False
        recorded_rows = self.table.rows if self.table else None
        return not self.has_results or (reply.answer, reply.table and reply.table.rows) == (self.answer, recorded_rows)


def format_recorded_reply(dialog_id: str, turn_number: int, reply: dict[str, Any]) -> str:
    return json.dumps({"id": dialog_id, "turn": turn_number, **reply}, ensure_ascii=False) + "\n"


def index_baseline(baseline_path: Path, index_path: Path) -> int:
    """Copy the `--out` file at `baseline_path` into a new SQLite file. Returns its number of turns."""
    with closing(sqlite3.connect(index_path)) as connection, connection:
        connection.execute("CREATE TABLE replies (id TEXT, turn INTEGER, line BLOB)")
        turn_count = connection.executemany("INSERT INTO replies VALUES (?, ?, ?)", _read_rows(baseline_path)).rowcount
        connection.execute("CREATE INDEX by_turn ON replies (id, turn)")
    if not turn_count:
        raise RowtalkError(f"the baseline {baseline_path} is empty, so no regression could be detected")
    return turn_count


class Baseline:
    def __init__(self, index_path: Path) -> None:
        self._connection = sqlite3.connect(index_path)

    def get_replies(self, dialog_id: str, turn_number: int) -> list[RecordedReply]:
        """Returns several replies only if dialogs share an id."""
        rows = self._connection.execute("SELECT line FROM replies WHERE id = ? AND turn = ?", (dialog_id, turn_number))
        return [_decode_line(line) for (line,) in rows]

    def close(self) -> None:
        self._connection.close()


def _decode_line(content: bytes) -> RecordedReply:
    return msgspec.convert(json.loads(content), RecordedReply)  # msgspec.json rejects the Infinity that a cell may hold


def _read_rows(baseline_path: Path) -> Iterator[tuple[str, int, bytes]]:
    for line in read_lines(baseline_path):
        try:
            recorded = _decode_line(line.content)
        except (ValueError, RecursionError) as error:
            raise RowtalkError(f"{line.location}: a baseline must be a file that replay wrote with --out") from error
        yield recorded.id, recorded.turn, line.content
