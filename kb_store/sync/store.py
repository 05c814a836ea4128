"""The connection, schema and indexes that a knowledge base shares with its scratch views."""

import sqlite3
import threading
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rowtalk.kb_store.database.connection import (
    FILE,
    connect,
    get_error_code,
    quote_identifier,
    run_transaction,
    translate_error,
)
from rowtalk.kb_store.database.query_execution import QueryExecutor
from rowtalk.kb_store.database.row_writes import create_table
from rowtalk.kb_store.database.schema import Schema
from rowtalk.kb_store.database.schema_inspection import TableProfile
from rowtalk.kb_store.database.user_tables import TableDefinition
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.index.builder import remove_format_1_indexes
from rowtalk.kb_store.index.lexicon import ColumnId, Lexicon
from rowtalk.kb_store.index.matching import Match
from rowtalk.kb_store.index.memory_index import read_distinct_values
from rowtalk.kb_store.index.table_index import TableIndex
from rowtalk.kb_store.progress import Progress, ignore_progress
from rowtalk.kb_store.sync.index_set import IndexSet
from rowtalk.kb_store.sync.live_file import LiveFile
from rowtalk.kb_store.sync.schema_cache import SchemaCache


class _DamagedCacheError(RowtalkError):
    pass


class Store:
    """Tracks which tables have changed, and updates the schema and the indexes when they are next needed.

    The caller holds `lock`, which `acquire_connection` takes.
    """

    def __init__(self, path: Path | None, *, read_only: bool = False, progress: Progress = ignore_progress) -> None:
        self.path = path
        self.db = connect(path)
        self.db.execute("PRAGMA temp_store = MEMORY")  # there may be no writable temporary directory
        self.executor = QueryExecutor(self.db)
        self.version = 0  # incremented whenever a row may have changed
        self.lock = threading.RLock()
        self.is_closed = False
        self._file = LiveFile(self.db, path, read_only=read_only) if path else None
        self._read_only = read_only
        self._use_count = 0
        self._schema_cache = SchemaCache(self.db)
        self._index_set = IndexSet(self.db, self._file, progress)
        self._schema_version = self._index_version = -1  # the `version` at which each was last updated
        self._inspected_names: set[str] = set()  # the tables that have not changed since then
        self._indexed_names: set[str] = set()
        self._are_definitions_current = False
        self._category_values: dict[ColumnId, tuple[str, ...]] = {}
        if path is None:
            self.db.execute(f"ATTACH ':memory:' AS {FILE}")

    @property
    def is_writable(self) -> bool:
        return self._file.is_writable if self._file else not self._read_only

    @contextmanager
    def acquire_connection(self) -> Iterator[sqlite3.Connection]:
        with self.lock:
            if self.is_closed:
                raise RowtalkError("The KB has been closed.")
            with self.keep_attached():
                try:
                    if self._file:
                        self._file.attach()
                    yield self.db
                except sqlite3.Error as error:
                    if get_error_code(error) == sqlite3.SQLITE_CORRUPT and self._index_set.cache.discard_if_damaged():
                        self.record_schema_change()
                        raise _DamagedCacheError(
                            "The cached index was damaged, and has been deleted. Try again."
                        ) from error
                    raise translate_error(error, self.path) from error

    @contextmanager
    def keep_attached(self) -> Iterator[None]:
        """Delay detaching a WAL file until the block ends. The block does not hold `lock`."""
        with self.lock:
            self._use_count += 1
        try:
            yield
        finally:
            with self.lock:
                self._use_count -= 1
                if self._file and not self._use_count and not self.is_closed:
                    self._file.release()

    def load_file(self) -> None:
        """Inspect and index the file now, so that errors and progress are reported on opening."""
        self.refresh()
        self._get_index_set()

    def refresh(self) -> None:
        if self.db.in_transaction:
            return
        if self._file and self._file.detect_change():
            self.record_schema_change()
        elif self._schema_cache.volatile_view_names:
            self._record_row_changes(self._schema_cache.volatile_view_names)

    def record_schema_change(self) -> None:
        """Note that any table or row may have changed."""
        self._record_row_changes(self._inspected_names | self._indexed_names)
        self._are_definitions_current = False

    def record_write(self, *, changes_schema: bool = False) -> None:
        """Note a write on this connection. Triggers and cascades may have extended it to other tables."""
        derived = (
            name
            for name, profile in self._schema_cache.profiles.items()
            if profile.definition.is_view or profile.definition.is_virtual
        )
        self._record_row_changes({*self.executor.written_table_names, *derived})
        self._are_definitions_current &= not changes_schema

    @contextmanager
    def run_write_transaction(self) -> Iterator[None]:
        if self.db.in_transaction or self._file is None:
            with run_transaction(self.db):
                yield
            return
        self.refresh()
        with run_transaction(self.db, "IMMEDIATE"):
            if self._file.is_changed_since_check():
                self.record_schema_change()
            version = self.version
            yield
            if self.version != version:
                remove_format_1_indexes(self.db)
                self._index_set.update_file_indexes(
                    self._get_schema_cache().profiles, set(self.executor.written_table_names)
                )
        self._file.record_own_commit()

    def create_table(self, name: str, columns: Iterable[str]) -> None:
        create_table(self.db, f"{FILE}.{quote_identifier(name)}", columns)

    def prepare_write(self, table: TableDefinition) -> TableDefinition:
        return table

    def get_schema(self) -> Schema:
        return self._get_schema_cache().schema

    def get_profile(self, table: str) -> TableProfile:
        if profile := self._get_schema_cache().profiles.get(table):
            return profile
        raise RowtalkError(f"The KB has no table {table}.")

    def get_definition(self, table: str) -> TableDefinition:
        """Faster than `get_profile` between row writes, which change no definition."""
        profile = self._schema_cache.profiles.get(table) if self._are_definitions_current else None
        return (profile or self.get_profile(table)).definition

    def get_category_values(self, table: str, column: str) -> tuple[str, ...]:
        if (table, column) not in self._category_values:
            with self.acquire_connection():
                index, profile = self.get_table_index(table), self.get_profile(table)
                if index and column in index.count_parts:
                    values = tuple(index.get_value_counts(column))
                else:
                    values = read_distinct_values(self.db, profile.definition, profile.table.get_column(column))
            self._category_values[table, column] = values
        return self._category_values[table, column]

    def get_lexicons(self) -> list[Lexicon]:
        return self._get_index_set().lexicons

    def find_matches(self, words: Sequence[str], known_words: Container[str]) -> list[Match]:
        return self._get_index_set().matcher.match_values(words, known_words)

    def get_table_index(self, table: str) -> TableIndex | None:
        """Return the stored index of `table`, if it has one that is up to date."""
        index = self._get_index_set().table_indexes.get(table)
        return index if table in self._indexed_names else None

    def close(self) -> None:
        self.is_closed = True
        self.db.close()

    def _get_schema_cache(self) -> SchemaCache:
        if self._schema_version != self.version:
            with self.acquire_connection():
                self._schema_cache.update_schema(self._inspected_names)
            self._schema_version, self._inspected_names = self.version, set(self._schema_cache.profiles)
            self._are_definitions_current = True
        return self._schema_cache

    def _get_index_set(self) -> IndexSet:
        """Inside a transaction the indexes are not updated, so they do not reflect its writes."""
        if self._index_version != self.version and not self.db.in_transaction:
            try:
                self._update_indexes()
            except _DamagedCacheError:
                self._update_indexes()
        return self._index_set

    def _update_indexes(self) -> None:
        with self.acquire_connection():
            profiles = self._get_schema_cache().profiles
            self._index_set.update_indexes(profiles, self._indexed_names)
        self._index_version, self._indexed_names = self.version, set(profiles)

    def _record_row_changes(self, table_names: Collection[str]) -> None:
        self.version += 1
        self._category_values.clear()
        self._inspected_names.difference_update(table_names)
        self._indexed_names.difference_update(table_names)
