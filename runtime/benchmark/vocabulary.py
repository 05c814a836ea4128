"""The words that a benchmark model reads, and the symbols that it generates."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.parsing.word_forms import find_nearest_word
from rowtalk.runtime.benchmark.manifest import BenchmarkManifest

PADDING_ID, UNKNOWN_ID = 0, 1
RESERVED_WORDS = ("<padding>", "<unknown>")
WORDS_PER_SLOT = 4

# RARE_WORD is the training target for a word outside the output vocabulary. Decoding never generates it.
START, END, COPY, RARE_WORD = RESERVED_SYMBOLS = ("<start>", "<end>", "<copy>", "<unsayable>")
MAX_REPLY_LENGTH = 72  # symbols


class InputVocabulary:
    def __init__(self, words: Sequence[str], manifest: BenchmarkManifest) -> None:
        self.word_ids = {word: index for index, word in enumerate(words)}
        self._trained_words = words[len(RESERVED_WORDS) : manifest.trained_word_count]
        self._first_bucket_id, self._bucket_count = manifest.trained_word_count, manifest.unknown_word_buckets
        self.encode_words = lru_cache(maxsize=4096)(self._encode_words)

    def encode_token(self, token: str) -> int:
        """Return the id of a whole token. Hashing gives different out-of-vocabulary values different embeddings."""
        if token_id := self.word_ids.get(token):
            return token_id
        if not (token and self._bucket_count):
            return UNKNOWN_ID
        return self._first_bucket_id + zlib.crc32(token.encode(errors="replace")) % self._bucket_count

    def _encode_words(self, words: tuple[str, ...]) -> tuple[int, ...]:
        """Return WORDS_PER_SLOT ids: those of the last words, then padding."""
        ids = [self.word_ids.get(word) or self._correct_word(word) for word in words[-WORDS_PER_SLOT:]] or [UNKNOWN_ID]
        return (*ids, *[PADDING_ID] * (WORDS_PER_SLOT - len(ids)))

    def _correct_word(self, word: str) -> int:
        if len(word) < 4 or not word.isalpha():
            return UNKNOWN_ID
        if singular_id := self.word_ids.get(word.removesuffix("s")):
            return singular_id
        max_edits = 1 if len(word) < 8 else 2
        return self.word_ids.get(find_nearest_word(word, self._trained_words, max_edits) or "", UNKNOWN_ID)


class OutputVocabulary:
    """Words follow RARE_WORD. Formats 1 and 2 have further reserved symbols before it, which are never generated."""

    def __init__(self, symbols: Sequence[str]) -> None:
        self.symbols = symbols
        self.symbol_ids = {symbol: index for index, symbol in enumerate(symbols)}
        if not self.symbol_ids.keys() >= set(RESERVED_SYMBOLS):
            raise RowtalkError(f"The model's symbols must include {', '.join(RESERVED_SYMBOLS)}; train it again.")
        self.end_id, self.copy_id, self.rare_word_id = (self.symbol_ids[name] for name in (END, COPY, RARE_WORD))
        self.is_generated = np.arange(len(symbols)) > self.rare_word_id  # [symbol]; false for COPY
        self.is_generated[self.end_id] = True

    def get_word_id(self, token: str) -> int | None:
        """Return the symbol that generates `token`, if there is one."""
        symbol_id = self.symbol_ids.get(token, 0)
        return symbol_id if symbol_id > self.rare_word_id else None
