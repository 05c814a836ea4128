"""The turn adapter of the benchmark presets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from rowtalk.runtime.adapter import Rows, TurnRequest
from rowtalk.runtime.benchmark import dumps
from rowtalk.runtime.benchmark.decoding import RecurrentStepDecoder, ReplyConstraints, choose_hypothesis
from rowtalk.runtime.benchmark.edge.strategy import EdgeStrategy
from rowtalk.runtime.benchmark.linking import link_tokens
from rowtalk.runtime.benchmark.manifest import BenchmarkManifest
from rowtalk.runtime.benchmark.rendering import render_reply
from rowtalk.runtime.benchmark.searches import read_stored_rows
from rowtalk.runtime.benchmark.state import (
    BenchmarkState,
    add_result,
    add_search,
    create_initial_state,
    finish_turn,
    start_turn,
)
from rowtalk.runtime.benchmark.strategy import PresetStrategy, SlotOffsets
from rowtalk.runtime.benchmark.word_level.strategy import WordLevelStrategy
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.decoding.search import Hypothesis
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.bundle import Bundle
from rowtalk.runtime.model.graphs import Graph, stack_arrays
from rowtalk.runtime.model.ports import Arrays, Floats
from rowtalk.runtime.reply import Reply


class BenchmarkAdapter:
    default_beam = 1
    score_margin = math.inf  # the final choice normalizes by length, so a trailing hypothesis may still win

    def __init__(self, manifest: BenchmarkManifest, words: Sequence[str], fingerprint: str = "") -> None:
        self.manifest, self._fingerprint = manifest, fingerprint
        strategy_type = EdgeStrategy if manifest.preset == "edge" else WordLevelStrategy
        self.strategy: PresetStrategy = strategy_type(manifest, words)
        self.known_words = self.strategy.input_vocabulary.word_ids.keys()

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        return cls(bundle.decode_manifest(BenchmarkManifest), bundle.read_vocabulary(), bundle.fingerprint)

    def create_state(self, context: TurnContext, results: Mapping[str, Rows] | None = None) -> BenchmarkState:
        """Without `results`, the model is provided with all rows of those of its tables that the KB has."""
        state = create_initial_state(self.manifest, results or {})
        for table in self.manifest.schema.tables if results is None else ():
            if (rows := read_stored_rows(context.kb, table)) is not None:
                state = add_search(self.manifest, state, table, {}, rows)
        return state

    def start_turns(self, requests: Sequence[TurnRequest[BenchmarkState]], *, explain: bool) -> BenchmarkTurnBatch:
        return BenchmarkTurnBatch(self.manifest, self.strategy, requests, explain=explain)

    def write_dump(self, state: BenchmarkState) -> bytes:
        return dumps.write_dump(state, self._fingerprint)

    def read_dump(self, dump: bytes, context: TurnContext) -> BenchmarkState:
        return dumps.read_dump(dump, self._fingerprint, self.manifest.schema)

    def provide_result(self, state: BenchmarkState, table: str, query: Mapping[str, str], rows: Rows) -> BenchmarkState:
        return add_result(self.manifest, state, table, query, rows)

    def replace_reply(self, state: BenchmarkState, text: str) -> BenchmarkState:
        return replace(state, last_reply=link_tokens(text, state.searches, self.manifest.lexicon, is_user=False))


class BenchmarkTurnBatch:
    def __init__(
        self,
        manifest: BenchmarkManifest,
        strategy: PresetStrategy,
        requests: Sequence[TurnRequest[BenchmarkState]],
        *,
        explain: bool,
    ) -> None:
        self._manifest, self._strategy, self._explain = manifest, strategy, explain
        self._states = [request.state for request in requests]
        self._features = [strategy.build_features(start_turn(manifest, one.state, one.text)) for one in requests]
        self._history_memories: list[Floats] = []
        self._memory: Arrays = {}

    def encode_turns(self, encoder: Graph) -> Arrays:
        """Encode the new tokens, and append them to both dialog memories (DDMN section 2.2)."""
        encoder_inputs = stack_arrays([features.encoder_inputs for features in self._features])
        encoder_outputs, inputs = encoder(encoder_inputs), []
        for features, state, padded in zip(self._features, self._states, encoder_outputs[ports.ENCODED], strict=True):
            encoded, retained_count = padded[: len(features.turn.new_tokens)], features.turn.retained_count
            memories = {
                ports.HISTORY: _append_to_memory(state.history_memory, retained_count, encoded),
                ports.STATE: _append_to_memory(state.state_memory, retained_count, encoded),
            }
            self._history_memories.append(memories[ports.HISTORY])
            inputs.append(features.memory_inputs | memories)
        return encoder_inputs | encoder_outputs | stack_arrays(inputs)

    def start_decoding(
        self, decoder_step: Graph, memory: Arrays
    ) -> tuple[RecurrentStepDecoder, list[ReplyConstraints]]:
        self._memory = memory
        decoder = RecurrentStepDecoder(self._strategy.wrap_decoder_step(decoder_step), memory, explain=self._explain)
        offsets, end_id = SlotOffsets.from_batch(memory), self._strategy.output_vocabulary.end_id
        selectors = (self._strategy.create_selector(offsets.get_copyable_slots(one)) for one in self._features)
        return decoder, [ReplyConstraints(selector, decoder, end_id) for selector in selectors]

    def finish_turns(self, hypotheses: Sequence[Sequence[Hypothesis]]) -> list[tuple[Reply, BenchmarkState]]:
        return [self._finish_turn(index, choose_hypothesis(finished)) for index, finished in enumerate(hypotheses)]

    def _finish_turn(self, index: int, hypothesis: Hypothesis) -> tuple[Reply, BenchmarkState]:
        """`ddmn` updates the state memory in its decoder steps, and the other presets in the memory-update graph."""
        features, history_memory = self._features[index], self._history_memories[index]
        offsets, gate_labels = SlotOffsets.from_batch(self._memory), self._manifest.network.gates
        reply = render_reply(hypothesis, features, offsets, self._strategy.output_vocabulary, gate_labels)
        state_memory = hypothesis.outputs[-1].get(ports.STATE)
        if state_memory is None:
            state_memory = self._memory[ports.NEXT + ports.STATE][index]
        state_memory = state_memory[: len(history_memory)].copy()
        return reply, finish_turn(self._manifest, features.turn, reply.text, history_memory, state_memory)


def _append_to_memory(memory: Floats | None, retained_count: int, encoded: Floats) -> Floats:
    return encoded.copy() if memory is None else np.concatenate((memory[len(memory) - retained_count :], encoded))
