"""Lexical links from the words of an utterance to table and column names."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.query.tree import AllColumns, ColumnReference

type SchemaNode = AllColumns | ColumnReference

_STOP_WORDS = frozenset({"a", "an", "and", "at", "by", "for", "in", "is", "of", "on", "or", "the", "to", "with"})
_SUFFIXES = (("ies", "y"), ("sses", "ss"), ("ss", "ss"), ("s", ""), ("ing", ""), ("ed", ""), ("e", ""))
_MIN_STEM_LENGTH = 3


class NameLink(NamedTuple):
    word_index: int
    node: SchemaNode
    is_whole: bool  # the word belongs to a span that spells the whole name


@lru_cache(maxsize=8192)
def get_stem(word: str) -> str:
    """Strip inflection suffixes, so that "rates", "rated" and "rating" share a stem."""
    for suffix, replacement in _SUFFIXES:
        if word.endswith(suffix) and len(word) - len(suffix) + len(replacement) >= _MIN_STEM_LENGTH:
            word = word.removesuffix(suffix) + replacement
            if replacement:
                break
    return word


class NameIndex:
    """Maps each stem to the names that contain it."""

    def __init__(self, catalog: Catalog) -> None:
        self._names: defaultdict[str, list[tuple[SchemaNode, tuple[str, ...]]]] = defaultdict(list)
        for table in catalog.tables.values():
            self._add_names(AllColumns(table.name), (table.label, *table.synonyms))
            for column in table.columns.values():
                self._add_names(ColumnReference(table.name, column.name), (column.label, *column.synonyms))

    def find_links(self, words: Sequence[str]) -> Iterator[NameLink]:
        stems = tuple(map(get_stem, words))
        for index, stem in enumerate(stems):
            for node, name in self._names.get(stem, ()):
                start = index - name.index(stem)
                yield NameLink(index, node, start >= 0 and stems[start : start + len(name)] == name)

    def _add_names(self, node: SchemaNode, names: Sequence[str]) -> None:
        for name in names:
            stems = tuple(map(get_stem, normalize(name).split()))
            for stem in dict.fromkeys(stems):
                if stem not in _STOP_WORDS:
                    self._names[stem].append((node, stems))


@lru_cache(maxsize=32)
def get_name_index(catalog: Catalog) -> NameIndex:
    return NameIndex(catalog)
