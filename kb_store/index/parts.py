"""The parts of a stored index. Each derives from some columns of one table, and is updated by rowid range."""

import json
import sqlite3
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.database.key_sql import build_call_sql
from rowtalk.kb_store.database.sql_functions import WHOLE_VALUE_MARK
from rowtalk.kb_store.database.user_tables import INTERNAL_PREFIX
from rowtalk.kb_store.index.layout import ROW_ALIAS, IndexLayout
from rowtalk.kb_store.index.lexicon import MAX_VALUE_LENGTH, build_value_condition_sql
from rowtalk.kb_store.parsing.text import normalize

WORDS_TABLE = f"{INTERNAL_PREFIX}words"
MAX_RARE_ROWS = 2000  # for a more common value, a list of its rowids costs more than it saves under a LIMIT
_TOTALS_CHUNK = -(2**63)  # the chunk number under which `CountPart` stores the sums over all chunks


class RowidRange(NamedTuple):
    first: int
    last: int  # inclusive


@dataclass
class IndexPart(ABC):
    db: sqlite3.Connection
    schema: str  # where the index is stored
    part_id: int  # unique in `schema`
    source_sql: str  # the user's table
    layout: IndexLayout
    columns: Sequence[str]  # those that the part derives from

    @property
    def name(self) -> str:
        return f"{INTERNAL_PREFIX}part_{self.part_id}"

    @property
    def sql(self) -> str:
        return f"{self.schema}.{self.name}"

    @property
    def _range_sql(self) -> str:
        return f"FROM {self.source_sql} {ROW_ALIAS} WHERE {ROW_ALIAS}._rowid_ BETWEEN ?1 AND ?2"

    @abstractmethod
    def create_storage(self) -> None: ...

    @abstractmethod
    def insert_rows(self, rowids: RowidRange) -> None: ...

    def load_rows(self, rowids: RowidRange) -> None:
        """Insert rows between `create_storage` and `finish_loading`."""
        self.insert_rows(rowids)

    def finish_loading(self) -> None:  # noqa: B027
        """Complete the structures that are faster to build after `load_rows`."""

    def delete_rows(self, rowids: RowidRange) -> None:
        self.db.execute(f"DELETE FROM {self.sql} WHERE rowid BETWEEN ? AND ?", rowids)

    def purge_deleted_text(self) -> None:  # noqa: B027
        """Remove the text that `delete_rows` only marked as deleted."""


class WordPart(IndexPart):
    """A contentless FTS5 table of one column's normalized words, and that column's entries in `WORDS_TABLE`."""

    def create_storage(self) -> None:
        tokenizer = f"ascii tokenchars '.,:/-+#_{WHOLE_VALUE_MARK}'"
        self.db.execute(
            f"CREATE VIRTUAL TABLE {self.sql} USING fts5(value, content='', contentless_delete=1, "
            f'tokenize="{tokenizer}")'
        )
        self._set_options(automerge=0, crisismerge=256)  # `finish_loading` merges all segments in one pass

    def load_rows(self, rowids: RowidRange) -> None:
        cell = build_cell_sql(self.columns[0])
        self.db.execute(
            f"INSERT INTO {self.sql} (rowid, value) SELECT {ROW_ALIAS}._rowid_, rowtalk_tokens(CAST({cell} AS BLOB)) "
            f"{self._range_sql} AND length({cell}) BETWEEN 1 AND {MAX_VALUE_LENGTH} AND typeof({cell}) != 'blob'",
            rowids,
        )

    def insert_rows(self, rowids: RowidRange) -> None:
        self.load_rows(rowids)
        cell = build_cell_sql(self.columns[0])
        values = self.db.execute(
            f"SELECT CAST({cell} AS TEXT) {self._range_sql} AND {build_value_condition_sql(cell)}", rowids
        )
        words = {word for (value,) in values for word in normalize(value).split()}
        statement = f"INSERT OR IGNORE INTO {self.schema}.{WORDS_TABLE} VALUES (?, {self.part_id})"
        self.db.executemany(statement, zip(sorted(words)))

    def finish_loading(self) -> None:
        self.db.execute(f"INSERT INTO {self.sql} ({self.name}) VALUES ('optimize')")
        self._set_options(automerge=4, crisismerge=16)  # FTS5's defaults
        self.db.execute(f"CREATE VIRTUAL TABLE temp.vocabulary USING fts5vocab({self.schema}, {self.name}, row)")
        for condition in (f"term < '{WHOLE_VALUE_MARK}'", f"term >= '{chr(ord(WHOLE_VALUE_MARK) + 1)}'"):
            self.db.execute(
                f"INSERT INTO {self.schema}.{WORDS_TABLE} SELECT term, {self.part_id} FROM temp.vocabulary "
                f"WHERE {condition}"
            )
        self.db.execute("DROP TABLE temp.vocabulary")

    def purge_deleted_text(self) -> None:
        self.db.execute(f"DELETE FROM {self.schema}.{WORDS_TABLE} WHERE part = ?", [self.part_id])
        self.finish_loading()

    def _set_options(self, **options: int) -> None:
        self.db.executemany(f"INSERT INTO {self.sql} ({self.name}, rank) VALUES (?, ?)", options.items())


class CountPart(IndexPart):
    """The row count of each value of one column, for each chunk and in total."""

    def create_storage(self) -> None:
        self.db.execute(f"CREATE TABLE {self.sql} (chunk, value, row_count, PRIMARY KEY (chunk, value)) WITHOUT ROWID")

    def insert_rows(self, rowids: RowidRange) -> None:
        cell = build_cell_sql(self.columns[0])
        # Counting in a hash table is faster than GROUP BY, which sorts.
        query = f"SELECT json_group_array({cell} || '') {self._range_sql} AND typeof({cell}) NOT IN ('blob', 'null')"
        chunk_size = 1 << self.layout.chunk_shift
        for first in range(rowids.first, rowids.last + 1, chunk_size):
            counts = Counter(json.loads(self.db.execute(query, [first, first + chunk_size - 1]).fetchone()[0]))
            self.db.executemany(
                f"INSERT INTO {self.sql} SELECT {first // chunk_size}, ?1, ?2 WHERE {build_value_condition_sql('?1')}",
                counts.items(),
            )
        self._add_to_totals(rowids, 1)

    def delete_rows(self, rowids: RowidRange) -> None:
        self._add_to_totals(rowids, -1)
        self.db.execute(f"DELETE FROM {self.sql} WHERE chunk = {_TOTALS_CHUNK} AND row_count = 0")
        self.db.execute(f"DELETE FROM {self.sql} WHERE {self._chunk_condition}", rowids)

    def read_counts(self) -> dict[str, int]:
        """Return the row count of each value, most common first."""
        query = f"SELECT value, row_count FROM {self.sql} WHERE chunk = {_TOTALS_CHUNK} ORDER BY 2 DESC, 1"
        return dict(self.db.execute(query).fetchall())

    @property
    def _chunk_condition(self) -> str:
        return f"chunk BETWEEN ?1 >> {self.layout.chunk_shift} AND ?2 >> {self.layout.chunk_shift}"

    def _add_to_totals(self, rowids: RowidRange, sign: int) -> None:
        self.db.execute(
            f"INSERT INTO {self.sql} SELECT {_TOTALS_CHUNK}, value, {sign} * sum(row_count) FROM {self.sql} "
            f"WHERE {self._chunk_condition} GROUP BY 2 ON CONFLICT DO UPDATE SET row_count = row_count + "
            f"excluded.row_count",
            rowids,
        )


@dataclass
class KeyPart(IndexPart):
    """Each row's category codes and sort keys, with an index on each key and on categories with the first key."""

    count_parts: Mapping[str, CountPart] = field(default_factory=dict)  # by column; they are loaded before this part

    def get_category_name(self, column: str) -> str:
        return f"category_{self.layout.category_columns.index(column)}"

    def get_key_name(self, column: str) -> str:
        return f"key_{list(self.layout.sort_keys).index(column)}"

    def create_storage(self) -> None:
        names = [
            *map(self.get_category_name, self.layout.category_columns),
            *map(self.get_key_name, self.layout.sort_keys),
        ]
        self.db.execute(f"CREATE TABLE {self.sql} (row_id INTEGER PRIMARY KEY, {', '.join(names)})")

    def insert_rows(self, rowids: RowidRange) -> None:
        expressions = ", ".join([*map(build_code_sql, self.layout.category_columns), *self.layout.sort_keys.values()])
        self.db.execute(f"INSERT INTO {self.sql} SELECT {ROW_ALIAS}._rowid_, {expressions} {self._range_sql}", rowids)

    def finish_loading(self) -> None:
        keys = list(map(self.get_key_name, self.layout.sort_keys))
        # The rows of a common value are found quickly without an index, so a second category needs a rare value.
        categories = [
            column
            for position, column in enumerate(self.layout.category_columns)
            if position == 0 or min(self.count_parts[column].read_counts().values(), default=0) <= MAX_RARE_ROWS
        ]
        prefixed = [", ".join([self.get_category_name(column), *keys[:1]]) for column in categories]
        for number, columns in enumerate([*keys, *prefixed]):
            self.db.execute(f"CREATE INDEX {self.sql}_order_{number} ON {self.name} ({columns})")


def build_cell_sql(column: str) -> str:
    return f"{ROW_ALIAS}.{quote_identifier(column)}"


def build_code_sql(column: str) -> str:
    return build_call_sql("rowtalk_code", build_cell_sql(column))
