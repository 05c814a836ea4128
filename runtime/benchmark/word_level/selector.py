"""The decoding rule of `ddmn` and `mlm` (DDMN Eq. 13-14)."""

import math
from collections.abc import Mapping

import numpy as np

from rowtalk.runtime.benchmark.strategy import Continuation
from rowtalk.runtime.benchmark.vocabulary import OutputVocabulary
from rowtalk.runtime.model.ports import Floats


class MixtureSelector:
    """A token's probability is the sum of generating it and of copying it from each slot that holds it."""

    def __init__(self, vocabulary: OutputVocabulary, copyable_slots: Mapping[int, str]) -> None:
        self._vocabulary = vocabulary
        # A token that no symbol generates is numbered after the symbols.
        token_ids = {
            token: vocabulary.get_word_id(token) or index
            for index, token in enumerate(dict.fromkeys(copyable_slots.values()), len(vocabulary.symbols))
        }
        self._slots = np.array([*copyable_slots], np.intp)
        self._slot_token_ids = np.array([token_ids[token] for token in copyable_slots.values()], np.intp)

    def select_continuations(self, symbol_scores: Floats, slot_scores: Floats, width: int) -> list[Continuation]:
        copy_id = self._vocabulary.copy_id
        generated = np.exp(symbol_scores) * self._vocabulary.is_generated
        copied = np.exp(symbol_scores[copy_id] + slot_scores[self._slots])
        totals = np.bincount(self._slot_token_ids, copied, len(generated)).astype(np.float64, copy=False)
        totals[: len(generated)] += generated
        continuations = []
        for _ in range(width):
            token_id = int(totals.argmax())
            if not totals[token_id] > 0:
                break
            symbol, slot = token_id, 0
            # A token whose probability is mostly from copying is decoded as a copy, so that it has a source.
            if token_id >= len(generated) or 2 * generated[token_id] < totals[token_id]:
                best_index = np.where(self._slot_token_ids == token_id, copied, -1).argmax()
                symbol, slot = copy_id, int(self._slots[best_index])
            continuations.append(Continuation(math.log(totals[token_id]), symbol, slot))
            totals[token_id] = 0
        return continuations
