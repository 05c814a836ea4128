"""Turns a decoded hypothesis into a reply, with the source and the attention of each copied value."""

import json
from collections.abc import Sequence

import numpy as np

from rowtalk.runtime.benchmark.searches import ProvidedSearch
from rowtalk.runtime.benchmark.strategy import Cell, SlotOffsets, TurnFeatures
from rowtalk.runtime.benchmark.vocabulary import OutputVocabulary
from rowtalk.runtime.decoding.search import Hypothesis
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.ports import Arrays
from rowtalk.runtime.reply import Attention, Copy, QueryAttention, Reply, RowAttention, Source


def render_reply(
    hypothesis: Hypothesis,
    features: TurnFeatures,
    offsets: SlotOffsets,
    vocabulary: OutputVocabulary,
    gate_labels: Sequence[str],
) -> Reply:
    """Copies have attention if the decoder was run with `explain`."""
    tokens, copies, start = [], [], 0
    for symbol, slot, outputs in zip(hypothesis.symbols, hypothesis.slots, hypothesis.outputs, strict=False):
        if symbol == vocabulary.end_id:
            break
        token = vocabulary.symbols[symbol]
        if symbol == vocabulary.copy_id:
            cell = features.cells[slot - offsets.cells] if slot >= offsets.cells else None
            token = cell.value if cell else features.turn.history[slot - offsets.history].text
            attention = _explain_step(outputs, features, offsets, gate_labels) if ports.ATTENTION in outputs else None
            copies.append(Copy(start, start + len(token), _find_source(cell) if cell else None, attention))
        tokens.append(token)
        start += len(token) + 1
    sources = tuple(dict.fromkeys(copy.source for copy in copies if copy.source))
    return Reply(" ".join(tokens), "ok", sources, (), copies=tuple(copies))


def _find_source(cell: Cell) -> Source | None:
    """The source of a condition's value is the first row of its search that has that value."""
    for row in (cell.row,) if cell.row else cell.search.rows:
        if cell.column and row.cells[cell.column] == cell.value:
            return Source(row.table, row.rowid, cell.column, cell.value)
    return None


def _explain_step(outputs: Arrays, features: TurnFeatures, offsets: SlotOffsets, labels: Sequence[str]) -> Attention:
    """The weight of a row or a search is the sum of the pointer's probabilities over its cells."""
    cell_weights = list(zip(features.cells, np.exp(outputs[ports.SLOT_SCORES][offsets.cells :]).tolist(), strict=False))
    queries = []
    for search in features.turn.searches:
        weights = [(cell, weight) for cell, weight in cell_weights if cell.search is search]
        rows = []
        for row in search.rows:
            by_column = {cell.column: weight for cell, weight in weights if cell.row is row and cell.column}
            rows.append(RowAttention(row, sum(by_column.values()), by_column))
        queries.append(QueryAttention(_format_search(search), sum(weight for _, weight in weights), tuple(rows)))
    history = features.turn.history
    history_weights = outputs[ports.ATTENTION][offsets.history : offsets.history + len(history)]
    history_weights = history_weights / max(float(history_weights.sum()), 1e-9)
    return Attention(
        tuple(queries),
        tuple(zip((token.text for token in history), history_weights.tolist(), strict=True)),
        dict(zip(labels, outputs[ports.GATES].tolist(), strict=True)),
    )


def _format_search(search: ProvidedSearch) -> str:
    conditions = (f"{column} = {json.dumps(value, ensure_ascii=False)}" for column, value in search.conditions.items())
    return " ".join(("find", search.table.name, *conditions))
