"""The result of a turn."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rowtalk.runtime.query.tree import CellValue, Query
from rowtalk.runtime.speech.verbalization import verbalize_text

Status = Literal["ok", "no_match", "out_of_scope"]
WRITES = frozenset({"add_event", "move_event", "cancel_event"})


@dataclass(frozen=True, slots=True)
class Source:
    """A cell that the reply copied."""

    table: str
    rowid: int
    column: str
    value: str


@dataclass(frozen=True, slots=True)
class Action:
    """Something that was done, or that the host should do. `values` go by column, with dates in ISO form."""

    name: str
    values: dict[str, str]


@dataclass(frozen=True, slots=True)
class ResultTable:
    """The result of the turn's last query. `rows` holds at most 1,000 rows, and `row_count` is exact."""

    columns: tuple[str, ...]
    rows: tuple[tuple[CellValue, ...], ...]
    row_count: int
    units: tuple[str | None, ...] = ()  # of each computed column; stored cells carry their own
    query: Query | None = field(default=None, compare=False, repr=False)  # resolved; execute it to read every row


class Row(NamedTuple):
    """A stored row. Cells keep their spelling, and a NULL cell is ""."""

    table: str
    rowid: int
    cells: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class RowAttention:
    row: Row
    weight: float
    cells: dict[str, float]


@dataclass(frozen=True, slots=True)
class QueryAttention:
    query: str
    weight: float
    rows: tuple[RowAttention, ...]


@dataclass(frozen=True, slots=True)
class Attention:
    """The attention weights of a decoder step. They sum to 1 at each level."""

    queries: tuple[QueryAttention, ...]
    history: tuple[tuple[str, float], ...]
    gates: dict[str, float]


@dataclass(frozen=True, slots=True)
class Copy:
    """`text[start:end]` of a reply came from a cell, a count or the user's words."""

    start: int
    end: int
    source: Source | None
    attention: Attention | None = None  # only from a turn that was asked to explain


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    status: Status
    sources: tuple[Source, ...]
    actions: tuple[Action, ...]
    commands: tuple[str, ...] = ()  # what the model ran, in the notation of dialog files
    copies: tuple[Copy, ...] = ()
    table: ResultTable | None = None  # None for a refusal, a question back, or a turn without a query
    sql: str | None = None
    sql_parameters: tuple[CellValue, ...] = ()
    answer: Literal["yes", "no"] | None = None
    expects_answer: bool = False  # the text ends with a question
    abridged_text: str | None = None  # `text` with each list cut to three items, if that differs from `text`
    caption: str | None = None  # `text` without the rows, to show above `table`; None if `text` should be shown

    @property
    def speech(self) -> str:
        """The text for a speech engine: no digits or symbols, and at most three items of a list."""
        return verbalize_text(self.abridged_text or self.text)

    @property
    def wrote(self) -> bool:
        return any(action.name in WRITES for action in self.actions)

    def as_json(self) -> dict[str, Any]:
        """The object that `chat --json` and `replay --out` print."""
        return {
            "text": self.text,
            "status": self.status,
            "sources": [
                {"table": cell.table, "rowid": cell.rowid, "column": cell.column, "value": cell.value}
                for cell in self.sources
            ],
            "actions": [{"name": action.name, "values": action.values} for action in self.actions],
            "table": self.table
            and {
                "columns": list(self.table.columns),
                "rows": [list(row) for row in self.table.rows],
                "row_count": self.table.row_count,
            },
            "sql": self.sql,
            "answer": self.answer,
            "speech": self.speech,
            "expects_answer": self.expects_answer,
        }
