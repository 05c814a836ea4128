"""Runs the encoder graph of the built-in model, and caches the vectors of names and earlier utterances."""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import batched

import numpy as np

from rowtalk.runtime.model import ports
from rowtalk.runtime.model.graphs import Graph, stack_arrays
from rowtalk.runtime.model.ports import Floats
from rowtalk.runtime.model.tokenizer import Tokenizer

_MAX_CACHED_NAMES = 16_384
_MAX_CACHED_UTTERANCES = 256
_BATCH_SIZE = 32


class _VectorCache:
    """A thread-safe LRU cache."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._vectors: OrderedDict[str, Floats] = OrderedDict()
        self._lock = threading.Lock()

    def get_vectors(self, texts: Iterable[str]) -> dict[str, Floats]:
        with self._lock:
            cached = {text: self._vectors[text] for text in texts if text in self._vectors}
            for text in cached:
                self._vectors.move_to_end(text)
        return cached

    def put_vectors(self, vectors: dict[str, Floats]) -> None:
        with self._lock:
            self._vectors.update(vectors)
            while len(self._vectors) > self._capacity:
                self._vectors.popitem(last=False)


class TextEncoder:
    def __init__(self, graph: Graph, tokenizer: Tokenizer) -> None:
        self._graph, self._tokenizer = graph, tokenizer
        self._names = _VectorCache(_MAX_CACHED_NAMES)
        self._utterances = _VectorCache(_MAX_CACHED_UTTERANCES)
        self.get_name_matrix = lru_cache(maxsize=8)(self._build_name_matrix)

    def encode_utterances(self, texts: Sequence[str]) -> list[Floats]:
        """Return [1 + word, width] for each text: the sentence vector, then each word's first token."""
        tokenized = [self._tokenizer.tokenize_utterance(text) for text in texts]
        outputs = self._run_graph([one.token_ids for one in tokenized])
        vectors = [output[one.word_starts] for output, one in zip(outputs, tokenized, strict=True)]
        self._utterances.put_vectors(dict(zip(texts, vectors, strict=True)))
        return vectors

    def get_history_vectors(self, texts: Sequence[str]) -> list[Floats]:
        """As `encode_utterances`, from the cache. Only a restored or long-idle session encodes them again."""
        vectors = self._utterances.get_vectors(texts)
        if missing := [text for text in texts if text not in vectors]:
            vectors.update(zip(missing, self.encode_utterances(missing), strict=True))
        return [vectors[text] for text in texts]

    def _build_name_matrix(self, names: tuple[str, ...], width: int) -> Floats:
        """Return [name, width], the mean over each name's tokens."""
        vectors = self._names.get_vectors(names)
        if missing := [name for name in dict.fromkeys(names) if name not in vectors]:
            outputs = self._run_graph([self._tokenizer.tokenize_name(name) for name in missing])
            encoded = {name: output.mean(0) for name, output in zip(missing, outputs, strict=True)}
            self._names.put_vectors(encoded)
            vectors |= encoded
        return np.array([vectors[name] for name in names], np.float32).reshape(-1, width)

    def _run_graph(self, sequences: Sequence[list[int]]) -> list[Floats]:
        """Sequences are batched by length, which minimizes padding."""
        outputs: dict[int, Floats] = {}
        for indices in batched(sorted(range(len(sequences)), key=lambda i: len(sequences[i])), _BATCH_SIZE):  # noqa: B911
            inputs = stack_arrays([{ports.TOKENS: np.array(sequences[index], np.int64)} for index in indices])
            for index, encoded in zip(indices, self._graph(inputs)[ports.ENCODED], strict=True):
                outputs[index] = encoded[: len(sequences[index])]
        return [outputs[index] for index in range(len(sequences))]
