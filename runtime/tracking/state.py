"""All that a conversation with the built-in model remembers. Every part has a window, so it does not grow."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.context.turn_context import Position
from rowtalk.runtime.events.plan import UndoRecord, WritePlan
from rowtalk.runtime.query.traversal import find_columns, find_tables
from rowtalk.runtime.query.tree import Record, Statement
from rowtalk.runtime.reply import Status

UTTERANCE_WINDOW = 3
ENTRY_WINDOW = 5
UNDO_WINDOW = 100

type Outcome = Literal[
    "found",
    "empty",
    "ambiguous",  # one row was meant and several match: the reply asked which
    "incomplete",  # the reply asked for a missing value
    "pending",  # the reply asked for confirmation
    "done",  # an action was carried out
    "failed",
]


class MemoryEntry(Struct, frozen=True, omit_defaults=True):
    """One query of Multi-Level Memory, with the rows that the reply told."""

    statement: Statement  # resolved, without the defaults of the table's role
    outcome: Outcome
    turn: int  # from 1
    records: tuple[Record, ...] = ()
    row_count: int = 0
    skipped_count: int = 0  # result rows that earlier replies told, if this entry answers `more`
    needs_confirmation: bool = False  # an incomplete add whose request was unclear, so its completion asks first
    told_count: int = 0  # result rows that the reply told; groups and totals have no `records`


class PendingQuestion(Struct, frozen=True, omit_defaults=True):
    """A yes/no question that the last reply asked. An affirmative applies `plan`, or else runs `statements`."""

    timestamp: float  # POSIX time by the session's clock
    statements: tuple[Statement, ...]
    plan: WritePlan | None = None


class LastReply(Struct, frozen=True, omit_defaults=True):
    text: str
    status: Status = "ok"
    answer: Literal["yes", "no"] | None = None
    expects_answer: bool = False
    abridged_text: str | None = None


class DialogState(Struct, frozen=True, omit_defaults=True):
    turn: int = 0  # completed turns
    utterances: tuple[str, ...] = ()  # the last UTTERANCE_WINDOW, oldest first
    entries: tuple[MemoryEntry, ...] = ()  # the last ENTRY_WINDOW, oldest first
    position: Position | None = None
    pending: PendingQuestion | None = None
    undo_stack: tuple[UndoRecord, ...] = ()  # the last UNDO_WINDOW writes, oldest first
    has_skipped_undo: bool = False  # the latest write could not be undone, so the next undo asks first
    last_reply: LastReply | None = None


def drop_invalid_parts(state: DialogState, catalog: Catalog) -> DialogState:
    """Apply the windows, and drop what does not fit `catalog` or would write outside its events table."""
    events = catalog.roles.get("events")
    pending = state.pending
    if pending and pending.plan:
        table_name = events.name if events else "events" if pending.plan.creates_table else None
        pending = pending if pending.plan.table == table_name and pending.statements else None
    if pending and not all(_fits_catalog(statement, catalog) for statement in pending.statements):
        pending = None
    entries = tuple(
        entry
        for entry in state.entries[-ENTRY_WINDOW:]
        if _fits_catalog(entry.statement, catalog) and all(record.table in catalog.tables for record in entry.records)
    )
    undo_stack = tuple(record for record in state.undo_stack[-UNDO_WINDOW:] if events and record.table == events.name)
    utterances = state.utterances[-UTTERANCE_WINDOW:]
    return replace(state, utterances=utterances, entries=entries, pending=pending, undo_stack=undo_stack)


def _fits_catalog(statement: Statement, catalog: Catalog) -> bool:
    return all(name in catalog.tables for name in find_tables(statement)) and all(
        reference.column in catalog.tables[reference.table].columns for reference in find_columns(statement)
    )
