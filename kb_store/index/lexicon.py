"""The interface through which the matcher looks up stored values."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, Protocol

from rowtalk.kb_store.parsing.word_forms import ARTICLES

MAX_VALUE_LENGTH = 300  # characters; longer cells are not indexed
MAX_PARTIAL_VALUES = 8  # a phrase that more values of a column contain is not a partial match

type ColumnId = tuple[str, str]  # table name, column name


class PhraseValues(NamedTuple):
    """The stored spellings of the values of one column that contain a phrase."""

    whole: tuple[str, ...]  # equal to the phrase, apart from a leading article
    partial: tuple[str, ...]  # longer; empty if there are more than `MAX_PARTIAL_VALUES` normalized values


class Lexicon(Protocol):
    def find_columns(self, words: Collection[str]) -> Iterable[tuple[str, ColumnId]]:
        """Return (word, column) for each of `words` that occurs in a value of the column."""

    def find_values(self, column: ColumnId, phrase: str) -> PhraseValues | None:
        """Return None if no value of `column` contains the normalized `phrase` as whole words."""

    def complete_value(self, prefix: str, limit: int) -> Iterable[str]:
        """Return the first `limit` or more spellings whose normalized form starts with `prefix`."""


def prepend_articles(phrase: str) -> list[str]:
    """Return `phrase` alone, then after each article."""
    return [phrase, *(f"{article} {phrase}" for article in ARTICLES)]


def build_value_condition_sql(cell: str) -> str:
    """Return the condition under which `cell` is an indexed value."""
    return f"typeof({cell}) != 'blob' AND length({cell}) <= {MAX_VALUE_LENGTH} AND trim({cell}) != ''"
