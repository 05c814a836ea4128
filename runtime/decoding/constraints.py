"""Extends a hypothesis of the built-in model by the best steps that the grammar allows."""

from collections.abc import Sequence

from rowtalk.runtime.decoding.grammar import StatementParser
from rowtalk.runtime.decoding.pointer_targets import PointerTargets
from rowtalk.runtime.decoding.search import Hypothesis
from rowtalk.runtime.decoding.step_reader import IncompleteSequenceError, SlotFinder, Step
from rowtalk.runtime.features.symbols import POINTER_HEADS, SYMBOL_IDS, SYMBOLS
from rowtalk.runtime.features.turn_slots import SENTENCE_SLOT
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.ports import Arrays
from rowtalk.runtime.query.tree import Statement

MAX_STEPS = 56
SCORE_MARGIN = 3.0  # in nats; a hypothesis that trails the best by more is dropped


class GrammarConstraints:
    """Scores are not renormalized over the valid steps, so a preference for an invalid step lowers the confidence."""

    def __init__(self, targets: PointerTargets) -> None:
        self._targets = targets

    def extend_hypothesis(
        self, hypothesis: Hypothesis, outputs: Arrays, width: int, min_score: float
    ) -> list[Hypothesis]:
        if len(hypothesis.symbols) >= MAX_STEPS:
            return []
        symbol_scores = outputs[ports.SYMBOL_SCORES].tolist()
        steps = get_steps(hypothesis)
        options, previous_step = find_options(steps, self._targets), steps[-1] if steps else None
        candidates: list[tuple[float, str, int]] = []
        for symbol in sorted(options, key=lambda symbol: -symbol_scores[SYMBOL_IDS[symbol]]):
            score = hypothesis.score + symbol_scores[SYMBOL_IDS[symbol]]
            if score < min_score:
                break
            if find_slots := options[symbol]:
                slot_scores = outputs[ports.SLOT_SCORES][POINTER_HEADS[symbol]].tolist()
                candidates += [
                    (score + slot_scores[slot], symbol, slot)
                    for slot in find_slots()
                    if (symbol, slot) != previous_step
                ]
            else:
                candidates.append((score, symbol, SENTENCE_SLOT))
            if candidates := sorted(candidates, reverse=True)[:width]:
                min_score = max(min_score, candidates[0][0] - SCORE_MARGIN)
        return [
            Hypothesis(score, (*hypothesis.symbols, SYMBOL_IDS[symbol]), (*hypothesis.slots, slot), symbol == "end")
            for score, symbol, slot in candidates
            if score >= min_score
        ]

    def parse_hypothesis(self, hypothesis: Hypothesis) -> tuple[Statement, ...]:
        return StatementParser(get_steps(hypothesis), self._targets).parse_statements()


def get_steps(hypothesis: Hypothesis) -> list[Step]:
    return [Step(SYMBOLS[symbol], slot) for symbol, slot in zip(hypothesis.symbols, hypothesis.slots, strict=True)]


def find_options(steps: Sequence[Step], targets: PointerTargets) -> dict[str, SlotFinder | None]:
    """Return the symbols that may follow `steps`, each with the function that lists its pointer's valid slots."""
    parser = StatementParser(steps, targets)
    try:
        parser.parse_statements()
    except IncompleteSequenceError:
        return parser.reader.options
    return {}
