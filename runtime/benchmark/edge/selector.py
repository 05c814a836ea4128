"""The decoding rule of `edge`: a symbol, and for COPY a value."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rowtalk.runtime.benchmark.strategy import Continuation
from rowtalk.runtime.benchmark.vocabulary import OutputVocabulary
from rowtalk.runtime.model.ports import Floats


class PointerSelector:
    """The symbol's score alone decides whether to copy, so uncertainty between values does not suppress a copy."""

    def __init__(self, vocabulary: OutputVocabulary, copyable_slots: Mapping[int, str]) -> None:
        self._copy_id, self._is_generated = vocabulary.copy_id, vocabulary.is_generated
        self._copyable_slots = copyable_slots

    def select_continuations(self, symbol_scores: Floats, slot_scores: Floats, width: int) -> list[Continuation]:
        if width == 1 and self._is_generated[symbol := int(symbol_scores.argmax())]:  # most greedy steps
            return [Continuation(float(symbol_scores[symbol]), symbol, 0)]
        scores, continuations = np.where(self._is_generated, symbol_scores, -math.inf), []
        if self._copyable_slots:
            scores[self._copy_id] = symbol_scores[self._copy_id]
        for _ in range(width):
            symbol = int(scores.argmax())
            if not (score := float(scores[symbol])) > -math.inf:
                break
            scores[symbol] = -math.inf
            if symbol == self._copy_id:
                continuations += self._select_copies(score, slot_scores, width)
            else:
                continuations.append(Continuation(score, symbol, 0))
        return sorted(continuations, reverse=True)[:width]

    @cached_property
    def _value_index(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The copyable slots, and for each a number that identifies its value."""
        ids: dict[str, int] = {}
        value_ids = [ids.setdefault(value, len(ids)) for value in self._copyable_slots.values()]
        return np.array([*self._copyable_slots], np.intp), np.array(value_ids, np.intp)

    def _select_copies(self, score: float, slot_scores: Floats, width: int) -> list[Continuation]:
        """A value's probability is the sum over the slots that hold it, and is scored relative to the best value's."""
        slots, value_ids = self._value_index
        probabilities = np.exp(slot_scores[slots])
        totals = np.bincount(value_ids, probabilities) + 1e-30
        best_ids = np.argsort(-totals, kind="stable")[:width].tolist()
        return [
            Continuation(
                score + math.log(totals[value_id] / totals[best_ids[0]]),
                self._copy_id,
                int(slots[np.where(value_ids == value_id, probabilities, -1).argmax()]),
            )
            for value_id in best_ids
        ]
