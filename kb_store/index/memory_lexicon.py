"""An in-memory inverted index of the distinct values of any number of columns."""

import heapq
from collections.abc import Collection, Mapping
from itertools import islice

from rowtalk.kb_store.index.lexicon import MAX_PARTIAL_VALUES, ColumnId, PhraseValues, prepend_articles
from rowtalk.kb_store.parsing.text import normalize


class MemoryLexicon:
    def __init__(self) -> None:
        self._column_names: dict[str, tuple[str, ...]] = {}  # by table
        self._spellings: dict[ColumnId, dict[str, list[str]]] = {}  # by column and normalized value
        self._postings: dict[str, dict[ColumnId, set[str]]] = {}  # normalized values, by word and column

    def get_table_names(self) -> set[str]:
        return set(self._column_names)

    def set_table_values(self, table: str, values: Mapping[str, Collection[str]]) -> None:
        """Replace the values of `table`, given by column. Only added and removed values are normalized."""
        for column in {*self._column_names.get(table, ()), *values}:
            self._set_values((table, column), values.get(column, ()))
        self._column_names[table] = tuple(values)

    def _set_values(self, column: ColumnId, values: Collection[str]) -> None:
        spellings = self._spellings.setdefault(column, {})
        previous = {value for group in spellings.values() for value in group}
        for value in previous.difference(values):
            self._remove_value(column, value)
        for value in values:
            if value not in previous and (key := normalize(value)):
                spellings.setdefault(key, []).append(value)
                for word in key.split():
                    self._postings.setdefault(word, {}).setdefault(column, set()).add(key)
        if not spellings:
            del self._spellings[column]

    def find_columns(self, words: Collection[str]) -> list[tuple[str, ColumnId]]:
        return [
            (word, column) for word in filter(self._postings.__contains__, words) for column in self._postings[word]
        ]

    def find_values(self, column: ColumnId, phrase: str) -> PhraseValues | None:
        postings = min((self._postings.get(word, {}).get(column, set()) for word in phrase.split()), key=len)
        whole_keys, padded = prepend_articles(phrase), f" {phrase} "
        containing = (key for key in postings if padded in f" {key} " and key not in whole_keys)
        partial_keys = sorted(islice(containing, MAX_PARTIAL_VALUES + 1))
        spellings = self._spellings.get(column, {})
        whole = spellings.get(phrase) or [value for key in whole_keys for value in spellings.get(key, ())]
        if not whole and not partial_keys:
            return None
        partial = [value for key in partial_keys for value in sorted(spellings[key])]
        return PhraseValues(tuple(sorted(whole)), tuple(partial) if len(partial_keys) <= MAX_PARTIAL_VALUES else ())

    def complete_value(self, prefix: str, limit: int) -> list[str]:
        groups = (item for spellings in self._spellings.values() for item in spellings.items())
        return [
            values[0] for _, values in heapq.nsmallest(limit, (item for item in groups if item[0].startswith(prefix)))
        ]

    def _remove_value(self, column: ColumnId, value: str) -> None:
        key, spellings = normalize(value), self._spellings[column]
        spellings[key].remove(value)
        if spellings[key]:
            return
        del spellings[key]
        for word in set(key.split()):
            columns = self._postings[word]
            columns[column].remove(key)
            if not columns[column]:
                del columns[column]
            if not columns:
                del self._postings[word]
