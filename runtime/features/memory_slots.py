"""Multi-Level Memory: each remembered statement, the rows that its reply told, and cells of those rows."""

from collections.abc import Iterator
from typing import NamedTuple

from rowtalk.runtime.context.catalog import Catalog, CatalogTable
from rowtalk.runtime.features.feature_ids import MAX_COUNT, MAX_POSITION
from rowtalk.runtime.features.linearization import Token, linearize_statements
from rowtalk.runtime.features.symbols import LITERAL
from rowtalk.runtime.linking.name_index import SchemaNode
from rowtalk.runtime.query import tree
from rowtalk.runtime.tracking.state import DialogState, MemoryEntry

_DETAILED_ENTRY_COUNT = 2  # older statements keep only their verb and their literals
_MAX_TOKENS = 40
_MAX_LATEST_ROWS, _MAX_EARLIER_ROWS = 8, 3
_MAX_CELLS_PER_ROW = 4
_SHARED_ROLE_COLUMNS = ("name", "location", "area", "party")  # values that a request about another table may reuse


class MemorySlot(NamedTuple):
    entry_index: int
    features: list[str]
    owner: SchemaNode | None  # the table or column that it is about
    parent: int | None  # index among the memory slots: a row's or token's statement, or a cell's row
    target: tree.Literal | tree.RowReference | tree.CellReference | None = None  # what a pointer to it yields


def build_memory_slots(state: DialogState, catalog: Catalog) -> list[MemorySlot]:
    slots: list[MemorySlot] = []
    latest_with_rows = next((entry for entry in reversed(state.entries) if entry.records), None)
    for entry_index, entry in enumerate(state.entries):
        recency = len(state.entries) - 1 - entry_index
        shared = [f"recency {recency}", f"order {entry_index}", *["previous turn"] * (entry.turn == state.turn)]
        statement_index = len(slots)
        for position, (token, owner) in enumerate(_get_tokens(entry, catalog, recency < _DETAILED_ENTRY_COUNT)):
            features = [f"symbol {token.symbol}", f"position {min(position, MAX_POSITION)}", *shared]
            if position == 0:
                features += ["statement", f"outcome {entry.outcome}", f"row count {min(entry.row_count, MAX_COUNT)}"]
            literal = token.target if isinstance(token.target, tree.Literal) else None
            slots.append(MemorySlot(entry_index, features, owner, statement_index if position else None, literal))
        is_latest = entry is latest_with_rows
        for position, record in enumerate(entry.records[: _MAX_LATEST_ROWS if is_latest else _MAX_EARLIER_ROWS], 1):
            if record.table not in catalog.tables:
                continue
            row, row_index = tree.RowReference(position, entry.turn, record), len(slots)
            row_features = [f"row position {position}", f"row count {min(len(entry.records), MAX_COUNT)}", *shared]
            row_features += ["last row"] * (position == len(entry.records)) + ["latest rows"] * is_latest
            owner = tree.AllColumns(record.table)
            slots.append(MemorySlot(entry_index, ["row", *row_features], owner, statement_index, row))
            for name in _select_cells(entry, catalog.tables[record.table], record, position):
                column, cell = tree.ColumnReference(record.table, name), tree.CellReference(row, name)
                slots.append(MemorySlot(entry_index, ["cell", *row_features], column, row_index, cell))
    return slots


def _get_tokens(entry: MemoryEntry, catalog: Catalog, is_detailed: bool) -> Iterator[tuple[Token, SchemaNode | None]]:
    """Yield tokens with their owners. A literal of an event field takes the field's symbol, which then has no slot."""
    tokens = linearize_statements([entry.statement], catalog)[:-1][:_MAX_TOKENS]
    for index, token in enumerate(tokens):
        if token.symbol == LITERAL:
            previous = tokens[index - 1].symbol
            yield token._replace(symbol=previous) if previous.startswith("set ") else token, token.operand_type.column
        elif index == 0 or (is_detailed and not token.symbol.startswith("set ")):
            yield token, token.target if isinstance(token.target, tree.AllColumns | tree.ColumnReference) else None


def _select_cells(entry: MemoryEntry, table: CatalogTable, record: tree.Record, position: int) -> list[str]:
    """Choose the cells that a follow-up may use as values: dates ("that day"), and what a single row told."""
    if position > _MAX_EARLIER_ROWS:
        return []
    names = [name for name, column in table.columns.items() if column.stored.kind == "date"][:1]
    if len(entry.records) == 1:
        items = entry.statement.items if isinstance(entry.statement, tree.Query) else ()
        names += [item.column for item in items if isinstance(item, tree.ColumnReference) and item.table == table.name]
        names += [table.role_columns[name].name for name in _SHARED_ROLE_COLUMNS if name in table.role_columns]
    filled = {name for name, value in record.cells if value not in (None, "")}
    return [name for name in dict.fromkeys(names) if name in filled][:_MAX_CELLS_PER_ROW]
