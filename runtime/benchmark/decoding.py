"""Connects a benchmark model's decoder step to the shared beam search."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rowtalk.runtime.benchmark.strategy import ContinuationSelector
from rowtalk.runtime.benchmark.vocabulary import MAX_REPLY_LENGTH
from rowtalk.runtime.decoding.search import BeamEntry, Hypothesis
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.graphs import Graph
from rowtalk.runtime.model.ports import Arrays

_LENGTH_EXPONENT = 0.7
_MIN_LIVE_FRACTION = 0.75  # of the batch rows; below it, the rows of finished hypotheses are dropped
_BATCH_ROW = "batch_row"  # the key under which an entry's outputs hold its row of the batch


class RecurrentStepDecoder:
    """Each hypothesis has one batch row. An output named `next_X` replaces the input X at the next step."""

    def __init__(self, graph: Graph, memory: Arrays, *, explain: bool) -> None:
        self._graph, self._explain = graph, explain
        self._inputs: dict[str, Any] = {name: memory[name] for name in graph.inputs if name in memory}
        self._turns = list(range(len(memory[ports.AGES])))  # of each batch row
        self._rows = [*self._turns]  # of each entry of the last step
        self._recurrent_ports: dict[str, str] = {}
        self._inputs[ports.SYMBOL], self._inputs[ports.SLOT] = np.zeros((2, len(self._turns)), np.int64)

    def run_step(self, entries: Sequence[BeamEntry]) -> list[Arrays]:
        rows = self._rows = [self._rows[entry.parent_index] for entry in entries]
        if len(set(rows)) < len(rows) or len(rows) <= _MIN_LIVE_FRACTION * len(self._turns):
            self._gather_rows(rows)
        inputs, rows = self._inputs, self._rows
        for row, (_, _, hypothesis) in zip(rows, entries, strict=True):
            if hypothesis.symbols:
                inputs[ports.SYMBOL][row] = hypothesis.symbols[-1]
                if hypothesis.slots[-1]:  # the port holds the last slot pointed at
                    inputs[ports.SLOT][row] = hypothesis.slots[-1]
        outputs = self._graph(inputs, explain=self._explain)
        if not self._recurrent_ports:
            self._recurrent_ports = {name: ports.NEXT + name for name in inputs if ports.NEXT + name in outputs}
        for name, output_name in self._recurrent_ports.items():
            inputs[name] = outputs.pop(output_name)
        return [{_BATCH_ROW: row, **{name: array[row] for name, array in outputs.items()}} for row in rows]  # type: ignore[dict-item]

    def attach_state_memory(self, outputs: Arrays) -> None:
        """Add an entry's state memory to its `outputs` of the last step, if this decoder updates that memory."""
        if ports.STATE in self._recurrent_ports:
            outputs[ports.STATE] = self._inputs[ports.STATE][outputs[_BATCH_ROW]]

    def _gather_rows(self, rows: list[int]) -> None:
        """While each row keeps its turn, as in a full beam, the turn's memory is not copied."""
        turns = [self._turns[row] for row in rows]
        names = (ports.SYMBOL, ports.SLOT, *self._recurrent_ports) if turns == self._turns else tuple(self._inputs)
        for name in names:
            self._inputs[name] = self._inputs[name][rows]
        self._turns, self._rows = turns, list(range(len(rows)))


class ReplyConstraints:
    """A reply finishes with END, or at MAX_REPLY_LENGTH."""

    def __init__(self, selector: ContinuationSelector, decoder: RecurrentStepDecoder, end_id: int) -> None:
        self._selector, self._decoder, self._end_id = selector, decoder, end_id

    def extend_hypothesis(
        self, hypothesis: Hypothesis, outputs: Arrays, width: int, min_score: float
    ) -> list[Hypothesis]:
        score, symbols, slots = hypothesis[:3]
        children = []
        if len(symbols) < MAX_REPLY_LENGTH:
            scores = outputs[ports.SYMBOL_SCORES], outputs[ports.SLOT_SCORES]
            children = [
                Hypothesis(score + gain, (*symbols, symbol), (*slots, slot), symbol == self._end_id)
                for gain, symbol, slot in self._selector.select_continuations(*scores, width)
            ]
        children = children or [hypothesis._replace(is_finished=True)]
        for child in children:
            if child.is_finished:
                self._decoder.attach_state_memory(outputs)
        return children


def choose_hypothesis(hypotheses: Sequence[Hypothesis]) -> Hypothesis:
    """Return the best by length-normalized score."""
    return max(hypotheses, key=lambda one: one.score / max(1, len(one.symbols)) ** _LENGTH_EXPONENT)
