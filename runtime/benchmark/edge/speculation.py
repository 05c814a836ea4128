"""Speculative decoding for `edge`: one call of the step graph also scores the symbols that are likely to follow.

A call costs little more for several steps than for one. The outputs of a drafted step are used only if decoding does
choose the drafted symbol, so the reply is the same as without drafts.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rowtalk.runtime.model import ports
from rowtalk.runtime.model.graphs import Graph
from rowtalk.runtime.model.ports import Arrays

MAX_DRAFT_LENGTH = 7

type DraftTable = Mapping[tuple[int, int], int]  # the likeliest word after two symbols


class SpeculativeStep:
    """Presents a graph that takes symbols [batch, step], and returns [batch * step, ...], as a graph of one step.

    It drafts only while the batch has a single row. One instance serves one search.
    """

    def __init__(self, graph: Graph, draft_table: DraftTable) -> None:
        self._graph, self._draft_table, self.inputs = graph, draft_table, graph.inputs
        self._previous_symbol = 0
        self._symbols: list[int] = []  # of the last call
        self._outputs: Arrays = {}
        self._step = 0  # the index into `_symbols` of the last step that was returned

    def __call__(self, arrays: dict[str, Any], *, explain: bool = False) -> Arrays:
        if len(arrays[ports.SYMBOL]) > 1:
            self._symbols = []
            return self._graph(arrays | {ports.SYMBOL: arrays[ports.SYMBOL][:, None]}, explain=explain)
        symbol = int(arrays[ports.SYMBOL][0])
        self._step += 1
        if self._symbols[self._step : self._step + 1] != [symbol]:
            self._symbols, self._step = self._draft_symbols(symbol), 0
            self._outputs = self._graph(arrays | {ports.SYMBOL: np.array([self._symbols], np.int64)}, explain=explain)
        self._previous_symbol, rows = symbol, slice(self._step, self._step + 1)
        return {name: array[rows] for name, array in self._outputs.items()}

    def _draft_symbols(self, symbol: int) -> list[int]:
        """A draft has no COPY, so the last slot pointed at is the same in all its steps."""
        symbols = [self._previous_symbol, symbol]
        while len(symbols) - 2 < MAX_DRAFT_LENGTH and (word := self._draft_table.get((symbols[-2], symbols[-1]))):
            symbols.append(word)
        return symbols[1:]
