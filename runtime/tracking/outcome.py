"""The effects of one statement, before they are merged into a reply and the next state."""

from dataclasses import dataclass

from rowtalk.runtime.events.plan import UndoRecord, WritePlan
from rowtalk.runtime.query.result import QueryResult
from rowtalk.runtime.query.tree import Statement
from rowtalk.runtime.rendering.phrases import Message
from rowtalk.runtime.reply import Action
from rowtalk.runtime.tracking.state import MemoryEntry


@dataclass(frozen=True, slots=True)
class StatementOutcome:
    message: Message
    entries: tuple[MemoryEntry, ...] = ()
    result: QueryResult | None = None
    actions: tuple[Action, ...] = ()
    pending_statements: tuple[Statement, ...] = ()  # `message` asks whether to run these
    pending_plan: WritePlan | None = None
    undo_stack: tuple[UndoRecord, ...] | None = None  # None if it is unchanged
    has_skipped_undo: bool = False
