"""Training examples: the runtime's own input features, with the references as history and as targets."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rowtalk.export.datasets.benchmark.corpus import split_reference
from rowtalk.runtime.benchmark.adapter import BenchmarkAdapter
from rowtalk.runtime.benchmark.state import TurnInput, add_result, create_initial_state, finish_turn, start_turn
from rowtalk.runtime.benchmark.strategy import TurnFeatures
from rowtalk.runtime.dialogs import Dialog
from rowtalk.runtime.model.ports import Arrays

_MAX_POINTER_TARGETS, _MAX_CELL_TARGETS = 8, 6

type Tokens = tuple[str, ...]


class Target(NamedTuple):
    symbol: int
    sources: tuple[int, ...] = ()  # keys of `copyable_tokens`; any is correct, and the next step reads the first


class TargetSequence(NamedTuple):
    targets: Sequence[Target]  # up to and including END
    weight: float = 1.0
    is_sample: bool = False  # sampled from the model; each turn has exactly one sequence that is not


@dataclass(frozen=True, slots=True, eq=False)
class TurnExample:
    turn: TurnInput
    encoder_inputs: Arrays
    memory_inputs: Arrays
    sequences: tuple[TargetSequence, ...]


@dataclass(frozen=True, slots=True, eq=False)
class DialogExample:
    dialog: Dialog
    turns: Sequence[TurnExample]


class ExampleBuilder:
    def __init__(self, adapter: BenchmarkAdapter, seed: int) -> None:
        self._manifest, self._strategy, self._seed = adapter.manifest, adapter.strategy, seed

    def build_example(self, dialog: Dialog) -> DialogExample:
        manifest, examples = self._manifest, []
        state = create_initial_state(manifest, dialog.results or {})
        for turn in dialog.turns:
            for search in turn.results:
                state = add_result(manifest, state, search.table, search.query, search.rows)
            features = self._strategy.build_features(start_turn(manifest, state, turn.user))
            reference = TargetSequence(self._align_reply(features, split_reference(turn)))
            examples.append(TurnExample(features.turn, features.encoder_inputs, features.memory_inputs, (reference,)))
            state = finish_turn(manifest, features.turn, turn.system or "")
        return DialogExample(dialog, examples)

    def align_replies(self, turn: TurnInput, replies: Sequence[Tokens]) -> list[list[Target]]:
        features = self._strategy.build_features(turn)
        return [self._align_reply(features, reply) for reply in replies]

    def _align_reply(self, features: TurnFeatures, tokens: Sequence[str]) -> list[Target]:
        """`edge` copies every token that it can. The other presets may both generate and copy a token."""
        vocabulary, is_edge = self._strategy.output_vocabulary, self._manifest.preset == "edge"
        sources: dict[str, list[int]] = {token: [] for token in tokens}
        for index, token in features.copyable_tokens.items():
            if token in sources:
                sources[token].append(index)
        if is_edge:
            sources = self._select_sources(sources, features)
        targets = []
        for token in tokens:
            word_id = None if is_edge and sources[token] else vocabulary.get_word_id(token)
            symbol = word_id or (vocabulary.copy_id if sources[token] else vocabulary.rare_word_id)
            targets.append(Target(symbol, tuple(sources[token])))
        return [*targets, Target(vocabulary.end_id)]

    def _select_sources(self, sources: Mapping[str, list[int]], features: TurnFeatures) -> dict[str, list[int]]:
        """Of the rows that hold a value, keep those that cover the most tokens of the reply, then of the user's."""
        history = features.turn.history
        row_ids = {index: id(cell.row) for index, cell in enumerate(features.cells, len(history)) if cell.row}
        reply_coverage = Counter(row_id for indices in sources.values() for row_id in set(map(row_ids.get, indices)))
        user_values = {token.text for token in history if token.is_user and token.columns}
        user_coverage = Counter(id(cell.row) for cell in features.cells if cell.row and cell.value in user_values)
        rng, selected = random.Random(self._seed + len(row_ids) + len(history)), {}
        for token, indices in sources.items():
            scores = {i: (reply_coverage[row_ids[i]], user_coverage[row_ids[i]]) for i in indices if i in row_ids}
            best_score = max(scores.values(), default=None)
            cells = [index for index, score in scores.items() if score == best_score]
            mentions = [index for index in reversed(indices) if index not in scores]
            selected[token] = [*cells[:_MAX_CELL_TARGETS], *mentions][:_MAX_POINTER_TARGETS]
            rng.shuffle(selected[token])  # the next step reads the first, and decoding may choose any
        return selected
