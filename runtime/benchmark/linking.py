"""Splits benchmark text into tokens, and links each to the columns that hold it. A value is always one token."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rowtalk.runtime.benchmark.manifest import ColumnId
from rowtalk.runtime.benchmark.searches import ProvidedSearch


class Token(NamedTuple):
    """One slot of the dialog history."""

    text: str
    words: tuple[str, ...]  # `text` split at underscores
    is_user: bool
    columns: tuple[ColumnId, ...] = ()  # empty unless it is a value
    is_stored: bool = False  # `columns` come from provided rows, not from the lexicon


EMPTY_UTTERANCE = Token("", (), is_user=True)  # onnxruntime's GRU operator aborts on a sequence of length 0


def link_tokens(
    text: str, searches: Sequence[ProvidedSearch], lexicon: Mapping[str, tuple[ColumnId, ...]], *, is_user: bool
) -> tuple[Token, ...]:
    indexes, tokens = [search.columns_by_value for search in searches], []
    for token in text.lower().split():
        stored: dict[ColumnId, None] = {}
        for index in indexes:
            if token in index:
                stored |= index[token]
        columns = tuple(stored) if stored else lexicon.get(token, ())
        tokens.append(Token(token, tuple(token.split("_")), is_user, columns, bool(stored)))
    return tuple(tokens)
