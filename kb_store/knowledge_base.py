"""The knowledge base that a conversation reads and writes."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Self

from rowtalk.kb_store.database import row_writes
from rowtalk.kb_store.database.column_inference import MAX_CATEGORY_VALUES
from rowtalk.kb_store.database.key_sql import build_key_sql, build_time_key_sql
from rowtalk.kb_store.database.memory_database import load_rows, load_script
from rowtalk.kb_store.database.query_execution import Parameters
from rowtalk.kb_store.database.schema import Schema, Table
from rowtalk.kb_store.database.spatial_sql import (
    SqlFragment,
    build_box_filter_sql,
    build_distance_sql,
    compute_bounding_boxes,
)
from rowtalk.kb_store.database.user_tables import TableDefinition
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.index.builder import is_created_by_rowtalk
from rowtalk.kb_store.index.index_sql import (
    CategoryFilters,
    SortedTable,
    build_rtree_filter_sql,
    build_sorted_table_sql,
    build_value_filter_sql,
)
from rowtalk.kb_store.index.lexicon import prepend_articles
from rowtalk.kb_store.index.matching import Match, remove_redundant_corrections
from rowtalk.kb_store.index.table_index import TableIndex
from rowtalk.kb_store.parsing.text import normalize
from rowtalk.kb_store.progress import Progress, ignore_progress
from rowtalk.kb_store.sync.scratch_view import ScratchView
from rowtalk.kb_store.sync.store import Store

__all__ = ["KnowledgeBase", "Match", "SortedTable"]


class KnowledgeBase:
    """A SQLite database with its inspected schema and value index. Thread-safe. Names are as the file spells them."""

    def __init__(self, store: Store, scratch_view: ScratchView | None = None) -> None:
        self._store = store
        self._tables = scratch_view or store

    @classmethod
    def open(cls, path: str | PathLike[str], *, read_only: bool = False, progress: Progress = ignore_progress) -> Self:
        """Open an existing file. Its schema is not changed; large tables without an index get one in the cache."""
        with cls._create(Store(Path(path), read_only=read_only, progress=progress)) as kb:
            kb._store.load_file()
        return kb

    @classmethod
    def from_rows(cls, tables: Mapping[str, Sequence[Mapping[str, object]]], *, read_only: bool = False) -> Self:
        """Create a KB in memory. Rowids count from 1, and a table without rows is omitted."""
        with cls._create(Store(None, read_only=read_only)) as kb:
            load_rows(kb._store.db, tables)
        return kb

    @classmethod
    def from_script(cls, sql: str) -> Self:
        """Create a writable KB in memory from SQL statements."""
        with cls._create(Store(None)) as kb:
            load_script(kb._store.db, sql)
        return kb

    def scratch(self) -> KnowledgeBase:
        """Return a view whose writes only it sees. It follows this KB in the tables that it has not written to."""
        return KnowledgeBase(self._store, ScratchView(self._tables))

    def close(self) -> None:
        with self._store.lock:
            if not self._store.is_closed:
                self._tables.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def path(self) -> Path | None:
        return self._store.path

    @property
    def is_writable(self) -> bool:
        return self._tables.is_writable

    @property
    def is_created_by_rowtalk(self) -> bool:
        with self._store.acquire_connection() as db:
            return self.path is None or is_created_by_rowtalk(db)

    @property
    def schema(self) -> Schema:
        """The same object until a table, or a property inferred from its values, changes."""
        with self._store.lock:
            return self._tables.get_schema()

    def refresh(self) -> int:
        """Detect other programs' changes to the file. The result changes whenever a row may have."""
        with self._store.acquire_connection():
            self._store.refresh()
            return self._tables.version

    def keep_attached(self) -> AbstractContextManager[None]:
        """Wrap a turn in this, so that a file in WAL mode is opened once and not for each call. It holds no lock."""
        return self._store.keep_attached()

    def execute(self, sql: str, parameters: Parameters = (), max_rows: int | None = None) -> list[tuple[Any, ...]]:
        """Run one read-only statement. Raises `QueryTimeoutError`, or `RowtalkError` for any other failure."""
        with self._store.acquire_connection():
            return self._store.executor.execute_query(sql, parameters, max_rows)

    def iterate_rows(self, sql: str, parameters: Parameters = ()) -> Iterator[tuple[Any, ...]]:
        """Stream the result of a read-only statement. Other threads wait until the iterator is exhausted or closed."""
        with self._store.acquire_connection():
            yield from self._store.executor.iterate_rows(sql, parameters)

    def is_indexed(self, table: str) -> bool:
        """Return whether `table` is large and has a stored index, which the methods below then use."""
        return self._get_table_index(table) is not None

    def get_table_sql(self, table: str) -> str:
        """Return the name for a FROM clause. `_rowid_` is valid on it if the table has rowids."""
        with self._store.lock:
            return self._tables.get_definition(table).sql

    def get_key_sql(self, table: str, column: str, alias: str) -> str:
        """Return a number in the column's unit, 'YYYY-MM-DD', minutes since midnight or the text; NULL if none."""
        return build_key_sql(self._get_table(table).get_column(column), alias)

    def get_time_key_sql(self, table: str, column: str, alias: str) -> str:
        """Return the minutes since midnight of a date column's cell; NULL if it has no time of day."""
        return build_time_key_sql(self._get_table(table).get_column(column), alias)

    def get_distance_sql(self, table: str, alias: str, latitude: float, longitude: float) -> SqlFragment:
        """Return the great-circle distance in metres; NULL for a row without valid coordinates."""
        return build_distance_sql(self._get_table(table), alias, latitude, longitude)

    def get_bounding_box_sql(
        self,
        table: str,
        alias: str,
        latitude: float,
        longitude: float,
        radius_m: float,
        categories: CategoryFilters | None = None,
    ) -> SqlFragment:
        """Return a condition that selects a superset of the rows within `radius_m` that satisfy `categories`."""
        boxes, index = compute_bounding_boxes(latitude, longitude, radius_m), self._get_table_index(table)
        indexed = build_rtree_filter_sql(index, alias, boxes, categories or {}) if index else None
        return indexed or build_box_filter_sql(self._get_table(table), alias, boxes)

    def get_value_filter_sql(self, table: str, column: str, alias: str, values: Iterable[str]) -> SqlFragment:
        """Return the condition that a text column has one of the stored spellings `values`."""
        return build_value_filter_sql(column, alias, tuple(values), self._get_table_index(table))

    def get_sorted_table_sql(
        self, table: str, column: str, alias: str, categories: CategoryFilters | None = None
    ) -> SortedTable | None:
        """Return a FROM item for ordering by `column` on an index, or None. It may omit rows that fail `categories`."""
        index = self._get_table_index(table)
        return build_sorted_table_sql(index, column, alias, categories or {}) if index else None

    def match_values(self, words: Sequence[str], known_words: Container[str]) -> list[Match]:
        """Return the stored values that the folded `words` mention, overlaps included, in order of position.

        A word in `known_words` is corrected only where that completes a value of several words.
        """
        with self._store.acquire_connection():
            return remove_redundant_corrections(self._tables.find_matches(words, known_words))

    def get_category_values(self, table: str, column: str) -> tuple[str, ...]:
        """Return the most common spellings first, as text, and at most `MAX_CATEGORY_VALUES` of them."""
        with self._store.lock:
            return self._tables.get_category_values(table, column)[:MAX_CATEGORY_VALUES]

    def complete_value(self, prefix: str, limit: int) -> list[str]:
        """Return stored values that start with `prefix`, ignoring case, accents and a leading article."""
        if not (start := normalize(prefix)):
            return []
        with self._store.acquire_connection():
            values = {
                value
                for lexicon in self._tables.get_lexicons()
                for key in prepend_articles(start)
                for value in lexicon.complete_value(key, limit)
            }
        return sorted(values, key=lambda value: (normalize(value), value))[:limit]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Group writes. Nestable, atomic, and durable when the outermost block exits. Other threads wait for it."""
        if not self.is_writable:
            raise RowtalkError("The KB is read-only. Open it for writing, in a writable directory, to change it.")
        with self._store.acquire_connection():
            try:
                with self._tables.run_write_transaction():
                    yield
            except BaseException:
                self._tables.record_write(changes_schema=True)
                raise

    def create_table(self, name: str, columns: Iterable[str]) -> None:
        """Create a table of TEXT columns."""
        with self.transaction():
            if any(table.name.lower() == name.lower() for table in self.schema.tables):
                raise RowtalkError(f"The table {name} already exists.")
            self._tables.create_table(name, columns)
            self._tables.record_write(changes_schema=True)

    def add_column(self, table: str, column: str) -> None:
        with self._modify_table(table) as definition:
            row_writes.add_column(self._store.db, definition, column)
            self._tables.record_write(changes_schema=True)

    def insert_row(self, table: str, values: Mapping[str, object], rowid: int | None = None) -> int:
        """Return the new rowid. Values of generated columns are ignored."""
        with self._modify_table(table) as definition:
            return row_writes.insert_row(self._store.db, definition, values, rowid)

    def update_row(self, table: str, rowid: int, values: Mapping[str, object]) -> None:
        with self._modify_table(table) as definition:
            row_writes.update_row(self._store.db, definition, rowid, values)

    def delete_row(self, table: str, rowid: int) -> None:
        with self._modify_table(table) as definition:
            row_writes.delete_row(self._store.db, definition, rowid)

    def get_row(self, table: str, rowid: int) -> dict[str, Any] | None:
        """Return the raw values by column name, or None if the row does not exist."""
        with self._store.acquire_connection() as db:
            definition = self._tables.get_definition(table)
            return row_writes.read_row(db, definition, rowid) if definition.has_rowid else None

    @classmethod
    @contextmanager
    def _create(cls, store: Store) -> Iterator[Self]:
        try:
            with store.acquire_connection():
                yield cls(store)
        except BaseException:
            store.close()
            raise

    @contextmanager
    def _modify_table(self, table: str) -> Iterator[TableDefinition]:
        with self.transaction():
            definition = self._tables.get_definition(table)
            if not definition.has_rowid:
                raise RowtalkError(f"{table} is a view or has no rowids. Only plain tables can be written.")
            yield self._tables.prepare_write(definition)
            self._tables.record_write()

    def _get_table(self, table: str) -> Table:
        with self._store.lock:
            return self._tables.get_profile(table).table

    def _get_table_index(self, table: str) -> TableIndex | None:
        with self._store.lock:
            return self._tables.get_table_index(table)
