"""WordPiece tokenization that keeps the alignment between words and tokens."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rowtalk.kb_store.parsing.text import Word, split_words

MAX_TOKENS = 512  # the encoder's position embeddings
MAX_NAME_TOKENS = 8
_MAX_WORD_LENGTH = 40
_PRE_TOKEN = re.compile(r"[^\W_]+|\S")


class TokenizedText(NamedTuple):
    token_ids: list[int]  # from [CLS] to [SEP]
    word_starts: list[int]  # the index of [CLS], then that of each word's first token


class Tokenizer:
    """An uncased BERT vocabulary. Id 0 is padding."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.token_ids = {token: index for index, token in enumerate(tokens)}
        self._start, self._end, self._unknown = (self.token_ids[token] for token in ("[CLS]", "[SEP]", "[UNK]"))
        self._encode_fragment = lru_cache(maxsize=8192)(self._split_fragment)

    def tokenize_utterance(self, text: str, words: Sequence[Word] | None = None) -> TokenizedText:
        """Words past MAX_TOKENS are aligned with [SEP]."""
        token_ids, word_starts, position = [self._start], [0], 0
        for word in split_words(text) if words is None else words:
            token_ids += self._encode_fragment(text[position : word.start].replace("’", "'"))
            word_starts.append(min(len(token_ids), MAX_TOKENS - 1))
            typed = text[word.start : word.end].replace("’", "'")
            token_ids += self._encode_fragment(typed if typed.isascii() else word.text)
            position = word.end
        token_ids += self._encode_fragment(text[position:])
        return TokenizedText([*token_ids[: MAX_TOKENS - 1], self._end], word_starts)

    def tokenize_name(self, name: str) -> list[int]:
        return [*self.tokenize_utterance(name).token_ids[:-1][: MAX_NAME_TOKENS - 1], self._end]

    def _split_fragment(self, fragment: str) -> tuple[int, ...]:
        return tuple(token_id for word in _PRE_TOKEN.findall(fragment.lower()) for token_id in self._split_word(word))

    def _split_word(self, word: str) -> list[int]:
        """Greedy longest match."""
        token_ids, start = [], 0
        while start < len(word):
            prefix = "##" if start else ""
            ends = range(min(len(word), start + _MAX_WORD_LENGTH), start, -1)
            end = next((end for end in ends if prefix + word[start:end] in self.token_ids), None)
            if end is None or len(word) > _MAX_WORD_LENGTH:
                return [self._unknown]
            token_ids.append(self.token_ids[prefix + word[start:end]])
            start = end
        return token_ids
