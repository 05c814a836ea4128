"""Runs gold statements through the runtime, so that later turns refer only to rows that a reply told."""

from collections.abc import Sequence

from msgspec.structs import replace

from rowtalk.export.simulator.utterances.request import RejectedSampleError, require
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.dialogs import Turn
from rowtalk.runtime.events.plan import UnreadableTime
from rowtalk.runtime.query.notation import format_statement
from rowtalk.runtime.query.traversal import iterate_conditions, transform_nodes
from rowtalk.runtime.query.tree import (
    ChangeEvents,
    Node,
    Query,
    Record,
    RowCondition,
    RowReference,
    SimpleStatement,
    Statement,
)
from rowtalk.runtime.tracking.confirmation import get_confirmation
from rowtalk.runtime.tracking.interpretation import Interpretation
from rowtalk.runtime.tracking.responder import preview_statements, respond
from rowtalk.runtime.tracking.state import DialogState, MemoryEntry

type ToldRow = tuple[MemoryEntry, Record]


class Conversation:
    def __init__(self, context: TurnContext) -> None:
        self.context = context
        self.state = DialogState(position=context.position)
        self.turns: list[Turn] = []
        self.replies: list[str] = []
        self.digression_turn = 0  # the latest turn that named another subject without leaving a memory entry

    @property
    def entries(self) -> list[MemoryEntry]:
        """The remembered reads and writes, oldest first."""
        return [entry for entry in self.state.entries if not isinstance(entry.statement, SimpleStatement)]

    def is_settled_by_code(self, utterance: str) -> bool:
        return get_confirmation(utterance, self.state, self.context.now) is not None

    def submit_turn(self, utterance: str, statements: Sequence[Statement], *, may_fail: bool = False) -> None:
        """Append a turn. With no `statements`, it answers a confirmation question.

        Raises `RejectedSampleError`, leaving the state unchanged, if a statement fails and `may_fail` is false.
        """
        require(self.is_settled_by_code(utterance) == (not statements), "code and the label disagree on confirmation")
        interpretation = Interpretation(tuple(statements)) if statements else None
        previews = preview_statements(statements, self.state, self.context)
        for preview in previews:
            if isinstance(preview.problem, UnreadableTime):
                raise RejectedSampleError(f"the statement failed: {preview.problem}")
        reply, state = respond(utterance, interpretation, self.state, self.context, previews)
        if not may_fail and any(entry.outcome == "failed" and entry.turn == state.turn for entry in state.entries):
            raise RejectedSampleError(f"the statement failed: {reply.text}")
        position = None if self.turns else self.context.position
        self.turns.append(Turn(utterance, commands=tuple(map(format_statement, statements)), position=position))
        self.replies.append(reply.text)
        self.state = state

    def get_row_reference(self, entry: MemoryEntry, record: Record, *, from_end: bool = False) -> RowReference:
        """Return the reference to `record` as `entry` told it."""
        entries = [other for other in self.state.entries if other.records]
        require([other for other in entries if other.turn == entry.turn][-1] is entry, "the turn has a later result")
        position = -1 if from_end and len(entry.records) > 1 else entry.records.index(record) + 1
        return RowReference(position, None if entry is entries[-1] else entry.turn)

    def rebase_references[T: Statement](self, statement: T) -> T:
        """Rewrite the row references of a remembered statement so that they are valid in the next turn."""

        def rebase_node(node: Node) -> Node:
            if not isinstance(node, RowReference) or node.row is None:
                return node
            for entry in reversed(self.state.entries):
                if record := next((record for record in entry.records if is_same_row(record, node.row)), None):
                    return self.get_row_reference(entry, record)
            raise RejectedSampleError("the row has left the memory")

        return transform_nodes(statement, rebase_node)

    def find_search(self, table: str) -> MemoryEntry | None:
        """Return the latest query on `table`, skipping questions about a told row."""
        for entry in reversed(self.entries):
            statement = entry.statement
            if not isinstance(statement, Query) or statement.table != table:
                return None
            if not is_row_question(statement):
                return entry
        return None

    def get_listed_rows(self, table: str) -> list[ToldRow]:
        """Return the rows that an ordinal may refer to: the latest list, or consecutive single results."""
        search = self.find_search(table)
        if search is None or len(search.records) != 1:
            return [(search, record) for record in search.records] if search else []
        conditions = _get_search_key(search)
        rows: list[ToldRow] = []
        for entry in reversed(self.entries[: self.entries.index(search) + 1]):
            if isinstance(entry.statement, Query) and is_row_question(entry.statement):
                continue
            if len(entry.records) != 1 or _get_search_key(entry) != conditions:
                break
            if not any(is_same_row(entry.records[0], record) for _, record in rows):
                rows.insert(0, (entry, entry.records[0]))
        return rows


def get_table_name(statement: Statement) -> str:
    """Return the table that a remembered read or write is about."""
    return statement.table if isinstance(statement, Query) else "events"


def is_cancellation(statement: Statement) -> bool:
    return isinstance(statement, ChangeEvents) and statement.cancels


def is_row_question(query: Query) -> bool:
    return any(isinstance(one, RowCondition) and not one.negated for one in iterate_conditions(query.where))


def is_same_row(first: Record, second: Record) -> bool:
    return (first.table, first.rowid) == (second.table, second.rowid)


def select_row(query: Query, reference: RowReference) -> Query:
    return replace(query, where=((RowCondition(reference),),))


def _get_search_key(entry: MemoryEntry) -> object:
    if not isinstance(entry.statement, Query):
        return None
    return entry.statement.table, [
        clause for clause in entry.statement.where if not isinstance(clause[0], RowCondition)
    ]
