"""Reads a decoded turn's pointers as attention over remembered queries, rows and cells, and over earlier words."""

from collections import defaultdict

import numpy as np

from rowtalk.kb_store.parsing.text import split_words
from rowtalk.runtime.decoding.search import Hypothesis
from rowtalk.runtime.features.symbols import POINTER_HEADS, SYMBOLS, PointerHead
from rowtalk.runtime.features.turn_slots import MAX_HISTORY_WORDS, TurnSlots
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.ports import Floats
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.notation import format_statement
from rowtalk.runtime.reply import Attention, QueryAttention, Row, RowAttention
from rowtalk.runtime.tracking.state import DialogState


def explain_hypothesis(
    hypothesis: Hypothesis, slots: TurnSlots, state: DialogState, history_weights: Floats
) -> Attention:
    """Memory weights are the mean over the steps that point into memory; with no such step there are none."""
    distributions = [
        np.exp(outputs[ports.SLOT_SCORES][PointerHead.MEMORY])
        for symbol, outputs in zip(hypothesis.symbols, hypothesis.outputs, strict=True)
        if POINTER_HEADS.get(SYMBOLS[symbol]) == PointerHead.MEMORY and SYMBOLS[symbol] != "category"
    ]
    queries = _group_weights(np.mean(distributions, 0), slots, state) if distributions else ()
    history: list[tuple[str, float]] = []
    start = 1  # after the zero vector
    for utterance in reversed(state.utterances):
        words = [utterance[word.start : word.end] for word in split_words(utterance)][: MAX_HISTORY_WORDS - 1]
        history[:0] = zip(words, history_weights[start + 1 : start + 1 + len(words)].tolist(), strict=True)
        start += 1 + len(words)
    total = sum(weight for _, weight in history) or 1.0
    return Attention(queries, tuple((word, weight / total) for word, weight in history), {})


def _group_weights(weights: Floats, slots: TurnSlots, state: DialogState) -> tuple[QueryAttention, ...]:
    entry_weights = [0.0] * len(state.entries)
    row_weights: defaultdict[tuple[int, int], float] = defaultdict(float)
    cell_weights: defaultdict[tuple[int, int], dict[str, float]] = defaultdict(dict)
    for slot, weight in zip(slots.memory, weights[slots.first_memory_slot :].tolist(), strict=False):
        entry_weights[slot.entry_index] += weight
        if isinstance(slot.target, tree.RowReference):
            row_weights[slot.entry_index, slot.target.position] += weight
        elif isinstance(slot.target, tree.CellReference):
            row_weights[slot.entry_index, slot.target.row.position] += weight
            cell_weights[slot.entry_index, slot.target.row.position][slot.target.column] = weight
    return tuple(
        QueryAttention(
            format_statement(entry.statement),
            entry_weights[index],
            tuple(
                RowAttention(_create_row(record), row_weights[index, position], cell_weights[index, position])
                for position, record in enumerate(entry.records, 1)
            ),
        )
        for index, entry in enumerate(state.entries)
    )


def _create_row(record: tree.Record) -> Row:
    return Row(record.table, record.rowid, {name: "" if value is None else str(value) for name, value in record.cells})
