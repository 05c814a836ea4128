"""Looking up words and phrases in the FTS5 parts of stored indexes."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Sequence

from rowtalk.kb_store.database.sql_functions import build_whole_value_token
from rowtalk.kb_store.index.layout import ROW_ALIAS
from rowtalk.kb_store.index.lexicon import MAX_PARTIAL_VALUES, ColumnId, PhraseValues, prepend_articles
from rowtalk.kb_store.index.parts import WORDS_TABLE, WordPart, build_cell_sql
from rowtalk.kb_store.index.table_index import TableIndex
from rowtalk.kb_store.parsing.text import normalize

_ROWS_PER_PROBE = 2 * MAX_PARTIAL_VALUES
_MAX_COMPLETION_ROWS = 500


class StoredLexicon:
    """The word columns of all `indexes`, which are in one schema. Spellings are read from the user's rows."""

    def __init__(self, db: sqlite3.Connection, schema: str, indexes: Iterable[TableIndex]) -> None:
        self._db = db
        self._schema = schema
        self._parts = {(index.table.name, name): part for index in indexes for name, part in index.word_parts.items()}
        self._columns = {part.part_id: column for column, part in self._parts.items()}

    def find_columns(self, words: Collection[str]) -> list[tuple[str, ColumnId]]:
        query = f"SELECT word, part FROM json_each(?) j CROSS JOIN {self._schema}.{WORDS_TABLE} ON word = j.value"
        rows = self._db.execute(query, [json.dumps(list(words))])
        return [(word, self._columns[part_id]) for word, part_id in rows if part_id in self._columns]

    def find_values(self, column: ColumnId, phrase: str) -> PhraseValues | None:
        part, whole_keys = self._parts[column], prepend_articles(phrase)
        keys: set[str] = set()
        # Many rows may share a value, so each probe excludes the values that the earlier ones found.
        while len(keys.difference(whole_keys)) <= MAX_PARTIAL_VALUES:
            exclusion = f" NOT ({build_value_query(keys)})" if keys else ""
            spellings = self._read_spellings(part, _quote_phrase(phrase) + exclusion, _ROWS_PER_PROBE)
            new_keys = set(map(normalize, spellings)) - keys
            keys |= new_keys
            if not new_keys:
                break
        if not keys:
            return None
        partial_keys = sorted(key for key in keys if key not in whole_keys and f" {phrase} " in f" {key} ")
        groups = self._group_spellings(part, whole_keys + partial_keys * (len(partial_keys) <= MAX_PARTIAL_VALUES))
        whole = groups.get(phrase) or sorted(value for key in whole_keys for value in groups.get(key, ()))
        return PhraseValues(tuple(whole), tuple(value for key in partial_keys for value in groups.get(key, ())))

    def complete_value(self, prefix: str, limit: int) -> list[str]:
        query = _quote_phrase(build_whole_value_token(prefix)) + "*"
        spellings = (
            value for part in self._parts.values() for value in self._read_spellings(part, query, _MAX_COMPLETION_ROWS)
        )
        return [value for value in spellings if normalize(value).startswith(prefix)]

    def _group_spellings(self, part: WordPart, keys: Sequence[str]) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for spelling in sorted(self._read_spellings(part, build_value_query(keys), -1)):
            groups.setdefault(normalize(spelling), []).append(spelling)
        return groups

    def _read_spellings(self, part: WordPart, fts_query: str, row_limit: int) -> list[str]:
        query = (
            f"SELECT DISTINCT CAST({build_cell_sql(part.columns[0])} AS TEXT) COLLATE BINARY "
            f"FROM (SELECT rowid AS row_id FROM {part.sql}(?) LIMIT {row_limit}) hits "
            f"CROSS JOIN {part.source_sql} {ROW_ALIAS} ON {ROW_ALIAS}._rowid_ = hits.row_id"
        )
        return [spelling for (spelling,) in self._db.execute(query, [fts_query]) if spelling]


def build_value_query(keys: Iterable[str]) -> str:
    """Return the FTS5 query for the rows whose normalized value is one of `keys`."""
    return " OR ".join(_quote_phrase(build_whole_value_token(key)) for key in sorted(keys))


def _quote_phrase(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
