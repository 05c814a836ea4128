"""The value indexes of all tables: in the file, in the cache, or in memory."""

import sqlite3
from collections.abc import Collection, Mapping
from contextlib import suppress

from rowtalk.kb_store.database.connection import FILE, run_transaction
from rowtalk.kb_store.database.schema_inspection import TableProfile
from rowtalk.kb_store.index.change_log import find_pending_update
from rowtalk.kb_store.index.layout import MIN_INDEXED_ROWS, count_rows, is_indexable
from rowtalk.kb_store.index.lexicon import Lexicon
from rowtalk.kb_store.index.matching import Matcher
from rowtalk.kb_store.index.memory_index import read_text_values
from rowtalk.kb_store.index.memory_lexicon import MemoryLexicon
from rowtalk.kb_store.index.stored_lexicon import StoredLexicon
from rowtalk.kb_store.index.table_index import TableIndex, delete_index, read_index_ids
from rowtalk.kb_store.progress import Progress
from rowtalk.kb_store.sync.index_cache import CACHE, IndexCache
from rowtalk.kb_store.sync.live_file import LiveFile

_MAX_MEMORY_CELLS = 100_000  # text cells over all tables; beyond it the larger tables go to the cache


class IndexSet:
    def __init__(self, db: sqlite3.Connection, file: LiveFile | None, progress: Progress) -> None:
        self.table_indexes: dict[str, TableIndex] = {}
        self._db = db
        self._file = file
        self._progress = progress
        self.cache = IndexCache(db, file.path if file else None)
        self._memory_lexicon = MemoryLexicon()
        self.lexicons: list[Lexicon] = [self._memory_lexicon]
        self.matcher = Matcher(self.lexicons)

    def update_indexes(self, profiles: Mapping[str, TableProfile], unchanged_names: Collection[str]) -> None:
        """Bring all indexes up to date. The tables in `unchanged_names` have not changed since the last call."""
        previous = self.table_indexes
        indexes = self._open_file_indexes(profiles)
        large = self._select_large_tables([profile for name, profile in profiles.items() if name not in indexes])
        verified_names = [name for name in unchanged_names if name in previous and previous[name].schema == CACHE]
        source_state = self._file.get_source_state() if self._file else ""
        indexes |= self.cache.synchronize_indexes(large, source_state, verified_names, self._progress)
        for name in self._memory_lexicon.get_table_names() - profiles.keys():
            self._memory_lexicon.set_table_values(name, {})
        for name, profile in profiles.items():
            if index := indexes.get(name):
                texts = [column for column in index.count_parts if profile.table.get_column(column).kind == "text"]
                self._memory_lexicon.set_table_values(
                    name, {column: index.get_value_counts(column) for column in texts}
                )
            elif name not in unchanged_names or name in previous:
                self._memory_lexicon.set_table_values(name, read_text_values(self._db, profile))
        self.table_indexes, self.lexicons = indexes, [self._memory_lexicon]
        for schema in (FILE, CACHE):
            if searchable := [index for index in indexes.values() if index.schema == schema and index.word_parts]:
                self.lexicons.append(StoredLexicon(self._db, schema, searchable))
        self.matcher = Matcher(self.lexicons)

    def update_file_indexes(self, profiles: Mapping[str, TableProfile], written_names: Collection[str]) -> None:
        """Apply the current write transaction to the file's indexes, so that no deleted text is left in them."""
        for name, index_id in read_index_ids(self._db, FILE).items():
            if name in written_names and name in profiles:
                if update := find_pending_update(self._db, FILE, index_id, profiles[name]):
                    update.apply_changes(force_purge=True)
                else:
                    delete_index(self._db, FILE, index_id)

    def _open_file_indexes(self, profiles: Mapping[str, TableProfile]) -> dict[str, TableIndex]:
        indexes = {}
        for name, index_id in read_index_ids(self._db, FILE).items():
            if name in profiles and (index := self._open_file_index(index_id, profiles[name])):
                indexes[name] = index
        return indexes

    def _open_file_index(self, index_id: int, profile: TableProfile) -> TableIndex | None:
        """Return None if the index is stale and cannot be updated now."""
        update = find_pending_update(self._db, FILE, index_id, profile)
        if update and not update.is_recorded and self._file and self._file.is_writable:
            with suppress(sqlite3.OperationalError):  # the file is locked, or the disk is full
                with run_transaction(self._db, "IMMEDIATE"):
                    if self._file.is_changed_since_check():
                        update = find_pending_update(self._db, FILE, index_id, profile)
                    if update:
                        update.apply_changes(force_purge=False)
                self._file.record_own_commit()
                return update.index if update else None
        return update.index if update and not update.stale_chunks else None

    def _select_large_tables(self, profiles: list[TableProfile]) -> list[TableProfile]:
        row_counts = {
            profile.table.name: count_rows(self._db, profile.definition.sql, MIN_INDEXED_ROWS)
            for profile in profiles
            if is_indexable(profile)
        }
        large, cell_count = [], 0
        for profile in sorted(profiles, key=lambda profile: row_counts.get(profile.table.name, 0)):
            row_count = row_counts.get(profile.table.name, 0)
            cell_count += row_count * sum(column.kind == "text" for column in profile.table.columns)
            if row_count >= MIN_INDEXED_ROWS or (row_count and cell_count > _MAX_MEMORY_CELLS):
                large.append(profile)
        return large
