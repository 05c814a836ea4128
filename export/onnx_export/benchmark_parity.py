"""Runs random conversations through the turn loop, to trace a benchmark model's graphs and compare them with torch."""

import random
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from rowtalk.export.models.benchmark.model import BenchmarkModel
from rowtalk.export.models.layers import MASKED_SCORE
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.benchmark.searches import MAX_PROVIDED_ROWS
from rowtalk.runtime.benchmark.vocabulary import RESERVED_WORDS
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.graphs import Graph, Graphs
from rowtalk.runtime.model.ports import GRAPHS, Arrays, Floats

FLOAT_TOLERANCE = 2e-3  # absolute and relative, of each element
INT8_TOLERANCE = 0.05  # absolute for a probability; otherwise relative to the norm of the output
# For each session of a batch: the tokens in an utterance, and the provided rows.
_TRACED_SIZES = ((5, 3), (11, 4), (7, 2))
_CHECKED_SIZES = (((1, 0),), ((200, MAX_PROVIDED_ROWS),), ((2, 9), (31, 0)))
_TRACED_DRAFT_LENGTH = 5
_CHECKED_TURN_COUNT = 3
_MAX_CHECKED_STEPS = 8  # of each reply


class _ObservedGraph:
    """Calls `observe(inputs, outputs)` after each run."""

    def __init__(self, graph: Graph, observe: Callable[[Arrays, Arrays], None]) -> None:
        self._graph, self._observe, self.inputs = graph, observe, graph.inputs

    def __call__(self, arrays: dict[str, Any], *, explain: bool = False) -> Arrays:
        outputs = self._graph(arrays, explain=True)
        self._observe({name: arrays[name].copy() for name in self.inputs}, outputs)
        return outputs


def record_example_inputs(model: BenchmarkModel) -> list[Arrays]:
    """Return inputs for each graph in which no dynamic axis has size 1, which the exporter would make static."""
    recorded: dict[int, Arrays] = {}

    def record_inputs(index: int, inputs: Arrays, outputs: Arrays) -> None:
        recorded.setdefault(index, inputs)

    _run_conversations(model, model.get_eager_graphs(), record_inputs, _TRACED_SIZES, 1)
    if (symbols := recorded[2][ports.SYMBOL]).ndim == 2:  # a batch is decoded without drafts
        recorded[2][ports.SYMBOL] = symbols.repeat(_TRACED_DRAFT_LENGTH, 1)
    return list(recorded.values())


def check_parity(model: BenchmarkModel, exported: Graphs, *, is_quantized: bool = False) -> None:
    """Raise RowtalkError if an output of `exported` differs from torch's on the same inputs."""
    eager = model.get_eager_graphs()

    def compare_outputs(index: int, inputs: Arrays, outputs: Arrays) -> None:
        for port, expected in eager[index](inputs).items():
            if outputs[port].shape != expected.shape or not _is_close(port, outputs[port], expected, is_quantized):
                name = f"{GRAPHS[index]} with int8 weights" if is_quantized else GRAPHS[index]
                raise RowtalkError(f"{name} disagrees with torch on {port!r}, so no bundle was written.")

    for sizes in _CHECKED_SIZES:
        _run_conversations(model, exported, compare_outputs, sizes, _CHECKED_TURN_COUNT)


def _is_close(port: str, actual: Floats, expected: Floats, is_quantized: bool) -> bool:
    if not is_quantized:
        return np.allclose(actual, expected, FLOAT_TOLERANCE, FLOAT_TOLERANCE)
    if port in (ports.SYMBOL_SCORES, ports.SLOT_SCORES):
        return np.allclose(np.exp(actual), np.exp(expected), 0, INT8_TOLERANCE)
    if port == ports.GATES:  # `edge`'s follows an argmax, which is discontinuous
        return True
    norm = np.linalg.norm(expected[expected > MASKED_SCORE / 2])
    return bool(np.linalg.norm(actual - expected) <= INT8_TOLERANCE * max(float(norm), 1))


def _run_conversations(
    model: BenchmarkModel,
    graphs: Graphs,
    observe: Callable[[int, Arrays, Arrays], None],
    sizes: Sequence[tuple[int, int]],
    turn_count: int,
) -> None:
    """`observe` takes a graph's index, inputs and outputs."""
    step_count, end_id = 0, model.adapter.strategy.output_vocabulary.end_id

    def observe_graph(index: int) -> _ObservedGraph:
        def observe_run(inputs: Arrays, outputs: Arrays) -> None:
            nonlocal step_count
            observe(index, inputs, outputs)
            step_count = step_count + 1 if ports.SYMBOL_SCORES in outputs else 0
            if step_count >= _MAX_CHECKED_STEPS:  # random input often gets a reply of the maximum length
                outputs[ports.SYMBOL_SCORES][:, end_id] = 1

        return _ObservedGraph(graphs[index], observe_run)

    rng, table, words = (
        random.Random(0),
        model.manifest.schema.tables[0],
        model.vectors.words[len(RESERVED_WORDS) : 200],
    )
    with ExitStack() as stack:
        assistant = stack.enter_context(model.open_assistant(Graphs(*map(observe_graph, range(len(graphs))))))
        sessions = [stack.enter_context(closing(assistant.scratch_session(results={}))) for _ in sizes]
        for session, (_, row_count) in zip(sessions, sizes, strict=True):
            if rows := [{column.name: rng.choice(words) for column in table.columns} for _ in range(row_count)]:
                session.provide_result(table.name, {}, rows)
        for _ in range(turn_count):
            assistant.reply_all(sessions, [" ".join(rng.choices(words, k=length)) for length, _ in sizes])
