"""Runs the decoder-step graph of the built-in model."""

from collections.abc import Sequence

import numpy as np

from rowtalk.runtime.decoding.search import BeamEntry
from rowtalk.runtime.features.symbols import SYMBOL_IDS
from rowtalk.runtime.features.turn_slots import SENTENCE_SLOT
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.graphs import Graph
from rowtalk.runtime.model.ports import Arrays


class CachedStepDecoder:
    """The graph has a hypothesis axis and reorders its own key-value cache, so no memory is copied between steps."""

    def __init__(self, graph: Graph, memory: Arrays) -> None:
        self._graph = graph
        self._inputs = {name: memory[name] for name in graph.inputs if name in memory}
        self._turns = list(range(memory[ports.CACHE].shape[0]))  # of each batch row
        self._cache_rows = [*self._turns]  # of each entry of the last step, in the flattened [batch * hypothesis] cache

    def run_step(self, entries: Sequence[BeamEntry]) -> list[Arrays]:
        counts: dict[int, int] = {}
        columns = []
        for entry in entries:
            columns.append(counts.get(entry.turn_index, 0))
            counts[entry.turn_index] = columns[-1] + 1
        if 2 * len(counts) <= len(self._turns):
            self._drop_finished_turns([*counts])
        batch_rows = {turn: row for row, turn in enumerate(self._turns)}
        shape = len(self._turns), max(counts.values())
        steps = np.zeros((3, *shape), np.int64)
        positions = [(batch_rows[entry.turn_index], column) for entry, column in zip(entries, columns, strict=True)]
        for (row, column), (_, parent_index, hypothesis) in zip(positions, entries, strict=True):
            last_step = (hypothesis.symbols[-1], hypothesis.slots[-1]) if hypothesis.symbols else _FIRST_STEP
            steps[:, row, column] = *last_step, self._cache_rows[parent_index]
        self._inputs[ports.SYMBOL], self._inputs[ports.SLOT], self._inputs[ports.CACHE_ROWS] = steps
        outputs = self._graph(self._inputs)
        self._inputs[ports.CACHE] = outputs[ports.NEXT + ports.CACHE]
        self._cache_rows = [row * shape[1] + column for row, column in positions]
        return [{name: outputs[name][at] for name in (ports.SYMBOL_SCORES, ports.SLOT_SCORES)} for at in positions]

    def _drop_finished_turns(self, turns: list[int]) -> None:
        rows = [self._turns.index(turn) for turn in turns]
        self._inputs = {name: array if name == ports.CACHE else array[rows] for name, array in self._inputs.items()}
        self._turns = turns


_FIRST_STEP = SYMBOL_IDS["start"], SENTENCE_SLOT
