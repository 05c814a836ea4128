"""Pads examples into tensors. Each distinct name and utterance of a batch is encoded once."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor

from rowtalk.export.datasets.query.example import QueryExample
from rowtalk.runtime.features.symbols import POINTER_HEADS, SYMBOL_IDS, SYMBOLS
from rowtalk.runtime.features.turn_slots import MAX_HISTORY_WORDS, SENTENCE_SLOT, VALUE_SLOT_COUNT
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.graphs import stack_arrays
from rowtalk.runtime.model.tokenizer import Tokenizer

_HEADS = [POINTER_HEADS.get(symbol, -1) for symbol in SYMBOLS]


class QueryBatch(NamedTuple):
    """A `*_rows` index selects from zeros, then the names' vectors, then the flattened utterance tokens' vectors."""

    name_tokens: Tensor  # [name, token]
    utterance_tokens: Tensor  # [utterance, token]
    slot_rows: Tensor  # [batch, slot]
    is_word: Tensor
    is_relevant_slot: Tensor
    features: Tensor
    owners: Tensor
    parents: Tensor
    relations: Tensor
    value_rows: Tensor  # [batch, candidate]
    value_owners: Tensor
    is_relevant_value: Tensor
    history_rows: Tensor  # [batch, history]
    ages: Tensor
    symbols: Tensor  # [batch, 1 + step], from "start"
    pointers: Tensor
    pointer_heads: Tensor  # [batch, step], -1 where the symbol has no pointer

    def move_to(self, device: torch.device) -> QueryBatch:
        moved = QueryBatch(*(tensor.to(device, non_blocking=True) for tensor in self))
        return moved._replace(features=moved.features.long())


class BatchCollator:
    def __init__(self, tokenizer: Tokenizer, alignment: int = 1) -> None:
        """Lengths are padded to a multiple of `alignment`. Fused attention kernels on a GPU need 8."""
        self._alignment = alignment
        self._tokenize_name = lru_cache(maxsize=65_536)(tokenizer.tokenize_name)
        self._tokenize_utterance = tokenizer.tokenize_utterance

    def collate_examples(self, examples: Sequence[QueryExample]) -> QueryBatch:
        names = dict.fromkeys(name for example in examples for name in (*example.node_labels, *example.value_texts))
        name_rows = {name: row for row, name in enumerate(names, 1)}
        texts = dict.fromkeys(text for example in examples for text in (example.utterance, *example.history))
        tokenized = [self._tokenize_utterance(text) for text in texts]
        utterance_tokens = self._pad_rows([one.token_ids for one in tokenized])
        word_rows = {
            text: [1 + len(names) + index * utterance_tokens.shape[1] + start for start in one.word_starts]
            for index, (text, one) in enumerate(zip(texts, tokenized, strict=True))
        }
        slot_count = self._align_length(max(len(example.arrays[ports.OWNERS]) for example in examples))
        arrays = stack_arrays([example.arrays for example in examples])
        padded = {}
        for port, array in arrays.items():
            padding = [(0, 0)] * array.ndim
            padding[1 : 3 if port == ports.RELATIONS else 2] = [(0, slot_count - array.shape[1])] * (
                1 + (port == ports.RELATIONS)
            )
            padded[port] = torch.from_numpy(np.pad(array, padding))
        slot_rows = self._pad_rows(
            [
                [0] * VALUE_SLOT_COUNT + word_rows[one.utterance] + [name_rows[label] for label in one.node_labels]
                for one in examples
            ],
            slot_count,
        )
        is_relevant_slot = np.zeros(slot_rows.shape, bool)
        for row, example in zip(is_relevant_slot, examples, strict=True):
            row[[pointer for pointer in example.pointers if pointer >= 0]] = True
        histories = [[word_rows[text][:MAX_HISTORY_WORDS] for text in reversed(one.history)] for one in examples]
        return QueryBatch(
            name_tokens=self._pad_rows([self._tokenize_name(name) for name in names] or [[1]]),
            utterance_tokens=utterance_tokens,
            slot_rows=slot_rows,
            is_word=slot_rows > len(names),
            is_relevant_slot=torch.from_numpy(is_relevant_slot),
            features=padded[ports.FEATURES],
            owners=padded[ports.OWNERS],
            parents=padded[ports.PARENTS],
            relations=padded[ports.RELATIONS],
            value_rows=self._pad_rows(
                [[name_rows[text] for text in one.value_texts] for one in examples], VALUE_SLOT_COUNT
            ),
            value_owners=self._pad_rows([one.value_owners for one in examples], VALUE_SLOT_COUNT),
            is_relevant_value=self._pad_rows([one.is_relevant_value for one in examples], VALUE_SLOT_COUNT, bool),
            # As in the runtime, the history starts with one zero vector, so that it is never empty.
            history_rows=self._pad_rows([[0, *(row for rows in history for row in rows)] for history in histories]),
            ages=self._pad_rows(
                [[1, *(age for age, rows in enumerate(history, 1) for _ in rows)] for history in histories]
            ),
            symbols=self._pad_rows([(SYMBOL_IDS["start"], *one.symbols) for one in examples]),
            pointers=self._pad_rows([(SENTENCE_SLOT, *one.pointers) for one in examples]),
            pointer_heads=self._pad_rows([(*(_HEADS[symbol] + 1 for symbol in one.symbols), 0) for one in examples])[
                :, :-1
            ]
            - 1,
        )

    def _pad_rows(self, rows: Sequence[Sequence[int]], min_length: int = 0, dtype: DTypeLike = np.int64) -> Tensor:
        padded = np.zeros((len(rows), self._align_length(max(min_length, *map(len, rows)))), dtype)
        for padded_row, row in zip(padded, rows, strict=True):
            padded_row[: len(row)] = row
        return torch.from_numpy(padded)

    def _align_length(self, length: int) -> int:
        return -(-length // self._alignment) * self._alignment
