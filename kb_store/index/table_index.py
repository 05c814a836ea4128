"""The stored index of one table, in the KB file or in the cache, and the catalog of such indexes."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, groupby

import msgspec

from rowtalk.kb_store.database.connection import run_transaction
from rowtalk.kb_store.database.user_tables import INTERNAL_PREFIX, TableDefinition
from rowtalk.kb_store.index.layout import ROW_ALIAS, IndexLayout, count_rows
from rowtalk.kb_store.index.parts import (
    WORDS_TABLE,
    CountPart,
    IndexPart,
    KeyPart,
    RowidRange,
    WordPart,
    build_cell_sql,
)
from rowtalk.kb_store.index.spatial_part import SpatialPart
from rowtalk.kb_store.progress import Progress

INDEX_FORMAT = 2  # increment it when the parts, the text normalization or the key parsers change
INDEXES_TABLE = f"{INTERNAL_PREFIX}indexes"
CHECKSUMS_TABLE = f"{INTERNAL_PREFIX}checksums"
CHANGES_TABLE = f"{INTERNAL_PREFIX}changes"
PART_IDS_PER_INDEX = 4096  # more than the parts of a table with SQLite's maximum of 2,000 columns
_CHUNKS_PER_TRANSACTION = 128
_MAX_PURGED_ROWS = 100_000
_MAX_UPDATED_FRACTION = 0.2  # of the chunks; beyond it, reloading a part is faster
_SHARED_TABLES = {
    INDEXES_TABLE: "(id INTEGER PRIMARY KEY, table_name TEXT UNIQUE, format INTEGER, layout TEXT, source_state TEXT)",
    CHECKSUMS_TABLE: "(part INTEGER, chunk INTEGER, checksum BLOB, PRIMARY KEY (part, chunk)) WITHOUT ROWID",
    CHANGES_TABLE: "(index_id INTEGER, chunk INTEGER, PRIMARY KEY (index_id, chunk)) WITHOUT ROWID",
    WORDS_TABLE: "(word TEXT, part INTEGER, PRIMARY KEY (word, part)) WITHOUT ROWID",
}


class TableIndex:
    """Rows are grouped into chunks by rowid, and each part stores a checksum of its columns for each chunk.

    `source_state` identifies the state of the user's file at which all checksums were last known to match. It is None
    while a part is incomplete, and empty if that state is unknown.
    """

    def __init__(
        self,
        db: sqlite3.Connection,
        schema: str,
        index_id: int,
        table: TableDefinition,
        layout: IndexLayout,
        source_state: str | None,
    ) -> None:
        self.db, self.schema, self.index_id, self.table, self.layout = db, schema, index_id, table, layout
        self.source_state = source_state
        self.parts: list[IndexPart] = []
        self._value_counts: dict[str, dict[str, int]] = {}
        self.word_parts = {name: self._add_part(WordPart, [name]) for name in layout.word_columns}
        self.count_parts = {name: self._add_part(CountPart, [name]) for name in layout.counted_columns}
        key_columns = [*layout.category_columns, *layout.sort_keys]
        self.key_part = self._add_part(KeyPart, key_columns) if key_columns else None
        if self.key_part:
            self.key_part.count_parts = self.count_parts
        spatial_columns = [*layout.coordinates, *layout.category_columns[:1]]
        self.spatial_part = self._add_part(SpatialPart, spatial_columns) if layout.coordinates else None

    def set_source_state(self, source_state: str | None) -> None:
        self.db.execute(
            f"UPDATE {self.schema}.{INDEXES_TABLE} SET source_state = ? WHERE id = ?", [source_state, self.index_id]
        )
        self.source_state = source_state

    def store_sort_keys(self, layout: IndexLayout) -> None:
        """Store a `layout` that differs only in key expressions, and mark the keys stale. Call `read_index` next."""
        assert self.key_part
        with run_transaction(self.db):
            statement = f"UPDATE {self.schema}.{INDEXES_TABLE} SET layout = ?, source_state = '' WHERE id = ?"
            self.db.execute(statement, [msgspec.json.encode(layout).decode(), self.index_id])
            self.db.execute(
                f"UPDATE {self.schema}.{CHECKSUMS_TABLE} SET checksum = x'' WHERE part = ?", [self.key_part.part_id]
            )

    def get_value_counts(self, column: str) -> dict[str, int]:
        """Return the row count of each value of a counted column, most common first."""
        if column not in self._value_counts:
            self._value_counts[column] = self.count_parts[column].read_counts()
        return self._value_counts[column]

    def purge_deleted_text(self, parts: Sequence[IndexPart], *, force: bool) -> None:
        """Rewrite `parts` without deleted text. That takes linear time, so a very large table needs `force`."""
        if parts and (force or count_rows(self.db, self.table.sql, _MAX_PURGED_ROWS) < _MAX_PURGED_ROWS):
            with run_transaction(self.db):
                for part in parts:
                    part.purge_deleted_text()

    def list_chunks(self) -> list[int]:
        """Return the chunks that have rows now, or had rows when they were indexed."""
        query = f"SELECT chunk FROM {self.schema}.{CHECKSUMS_TABLE} WHERE part = ?"
        chunks = {chunk for part in self.parts for (chunk,) in self.db.execute(query, [part.part_id])}
        start = -(2**63)
        while start < 2**63:
            (rowid,) = self.db.execute(
                f"SELECT min(_rowid_) FROM {self.table.sql} WHERE _rowid_ >= ?", [start]
            ).fetchone()
            if rowid is None:
                break
            chunks.add(chunk := rowid >> self.layout.chunk_shift)
            start = self._get_rowid_range([chunk]).last + 1
        return sorted(chunks)

    def find_stale_chunks(self, part: IndexPart, chunks: Iterable[int], limit: float) -> list[int]:
        """Return those of `chunks` whose checksum has changed. Stops once there are more than `limit`."""
        query = f"SELECT chunk, checksum FROM {self.schema}.{CHECKSUMS_TABLE} WHERE part = ?"
        stored, stale = dict(self.db.execute(query, [part.part_id]).fetchall()), []
        for chunk in chunks:
            if self._compute_checksum(part, chunk) != stored.get(chunk):
                stale.append(chunk)
                if len(stale) > limit:
                    break
        return stale

    def load_parts(self, progress: Progress) -> None:
        """Build every part of a new index."""
        chunks = self.list_chunks()
        for part in self.parts:
            self._load_part(part, chunks, progress)

    def synchronize_parts(self, progress: Progress) -> list[IndexPart]:
        """Compare all checksums, and update or reload each part that is stale. Returns the updated parts."""
        chunks, updated_parts = self.list_chunks(), []
        limit = max(_MAX_UPDATED_FRACTION * len(chunks), 1)
        for part in self.parts:
            stale = self.find_stale_chunks(part, chunks, limit)
            if len(stale) > limit:
                self.set_source_state(None)
                drop_parts(self.db, self.schema, range(part.part_id, part.part_id + 1))
                self._load_part(part, chunks, progress)
            elif stale:
                self.update_chunks(part, stale)
                updated_parts.append(part)
        return updated_parts

    def update_chunks(self, part: IndexPart, chunks: Sequence[int]) -> None:
        for consecutive in _split_consecutive(chunks):
            with run_transaction(self.db):
                part.delete_rows(self._get_rowid_range(consecutive))
                part.insert_rows(self._get_rowid_range(consecutive))
                self._store_checksums(part, consecutive)

    def _load_part(self, part: IndexPart, chunks: Sequence[int], progress: Progress) -> None:
        """Each batch is a transaction, so that a build in the cache holds only brief locks on the user's file."""
        with progress(f"Indexing {self.table.name}: {', '.join(part.columns)}", len(chunks)) as advance:
            part.create_storage()
            for batch in batched(chunks, _CHUNKS_PER_TRANSACTION):  # noqa: B911
                with run_transaction(self.db):
                    # A chunk that has gained its first row since `list_chunks` must stay out until it has a checksum.
                    for consecutive in _split_consecutive(batch):
                        part.load_rows(self._get_rowid_range(consecutive))
                    self._store_checksums(part, batch)
                advance(len(batch))
            with run_transaction(self.db):
                part.finish_loading()

    def _store_checksums(self, part: IndexPart, chunks: Iterable[int]) -> None:
        rows = [(part.part_id, chunk, self._compute_checksum(part, chunk)) for chunk in chunks]
        self.db.executemany(f"REPLACE INTO {self.schema}.{CHECKSUMS_TABLE} VALUES (?, ?, ?)", rows)

    def _compute_checksum(self, part: IndexPart, chunk: int) -> bytes | None:
        cells = [f"{ROW_ALIAS}._rowid_ - ?1", *(f"ifnull({build_cell_sql(column)}, '')" for column in part.columns)]
        blobs = ", ".join(f"CAST(group_concat({cell}, char(31)) AS BLOB)" for cell in cells)
        query = (
            f"SELECT rowtalk_checksum({blobs}) FROM {self.table.sql} {ROW_ALIAS} "
            f"WHERE {ROW_ALIAS}._rowid_ BETWEEN ?1 AND ?2"
        )
        checksum: bytes | None = self.db.execute(query, self._get_rowid_range([chunk])).fetchone()[0]
        return checksum

    def _get_rowid_range(self, chunks: Sequence[int]) -> RowidRange:
        return RowidRange(chunks[0] << self.layout.chunk_shift, ((chunks[-1] + 1) << self.layout.chunk_shift) - 1)

    def _add_part[Part: IndexPart](self, part_class: type[Part], columns: Sequence[str]) -> Part:
        part_id = self.index_id * PART_IDS_PER_INDEX + len(self.parts)
        self.parts.append(part := part_class(self.db, self.schema, part_id, self.table.sql, self.layout, columns))
        return part


def read_index_ids(db: sqlite3.Connection, schema: str) -> dict[str, int]:
    """Return the id of each stored index, usable or not, by table name."""
    if not db.execute(f"SELECT 1 FROM {schema}.sqlite_master WHERE name = ?", [INDEXES_TABLE]).fetchall():
        return {}
    return dict(db.execute(f"SELECT table_name, id FROM {schema}.{INDEXES_TABLE}").fetchall())


def read_index(db: sqlite3.Connection, schema: str, index_id: int, table: TableDefinition) -> TableIndex | None:
    """Return None if the index is incomplete, has another format, or lacks one of its tables."""
    query = (
        f"SELECT layout, source_state FROM {schema}.{INDEXES_TABLE} WHERE id = ? AND format = ? "
        f"AND source_state NOT NULL"
    )
    for layout_json, source_state in db.execute(query, [index_id, INDEX_FORMAT]).fetchall():
        try:
            index = TableIndex(
                db, schema, index_id, table, msgspec.json.decode(layout_json, type=IndexLayout), source_state
            )
        except msgspec.DecodeError:
            return None
        if {*_SHARED_TABLES, *(part.name for part in index.parts)} <= set(list_internal_names(db, schema, "table")):
            return index
    return None


def create_index(db: sqlite3.Connection, schema: str, table: TableDefinition, layout: IndexLayout) -> TableIndex:
    """Register an index whose parts are not loaded yet. The table must not have one."""
    with run_transaction(db):
        _create_shared_tables(db, schema)
        row = [table.name, INDEX_FORMAT, msgspec.json.encode(layout).decode()]
        (index_id,) = db.execute(
            f"INSERT INTO {schema}.{INDEXES_TABLE} VALUES (NULL, ?, ?, ?, NULL) RETURNING id", row
        ).fetchall()[0]
    return TableIndex(db, schema, index_id, table, layout, None)


def delete_index(db: sqlite3.Connection, schema: str, index_id: int) -> None:
    """Remove an index with its triggers, and the shared tables with the last index."""
    with run_transaction(db):
        for name in list_internal_names(db, schema, "trigger"):
            if name.startswith(get_trigger_name(index_id, "")):
                db.execute(f"DROP TRIGGER {schema}.{name}")
        _create_shared_tables(db, schema)
        drop_parts(db, schema, range(index_id * PART_IDS_PER_INDEX, (index_id + 1) * PART_IDS_PER_INDEX))
        db.execute(f"DELETE FROM {schema}.{CHANGES_TABLE} WHERE index_id = ?", [index_id])
        db.execute(f"DELETE FROM {schema}.{INDEXES_TABLE} WHERE id = ?", [index_id])
        if not read_index_ids(db, schema):
            for name in _SHARED_TABLES:
                db.execute(f"DROP TABLE {schema}.{name}")


def drop_parts(db: sqlite3.Connection, schema: str, part_ids: range) -> None:
    with run_transaction(db):
        for name in list_internal_names(db, schema, "table"):
            suffix = name.removeprefix(f"{INTERNAL_PREFIX}part_")
            if suffix.isdecimal() and int(suffix) in part_ids:
                db.execute(f"DROP TABLE {schema}.{name}")
        for name in (WORDS_TABLE, CHECKSUMS_TABLE):
            db.execute(f"DELETE FROM {schema}.{name} WHERE part BETWEEN ? AND ?", [part_ids[0], part_ids[-1]])


def get_trigger_name(index_id: int, event: str) -> str:
    return f"{INTERNAL_PREFIX}trigger_{index_id}_{event}"


def list_internal_names(db: sqlite3.Connection, schema: str, object_type: str) -> list[str]:
    query = f"SELECT name FROM {schema}.sqlite_master WHERE type = ? AND name GLOB '{INTERNAL_PREFIX}*'"
    return [name for (name,) in db.execute(query, [object_type])]


def _create_shared_tables(db: sqlite3.Connection, schema: str) -> None:
    for name, definition in _SHARED_TABLES.items():
        db.execute(f"CREATE TABLE IF NOT EXISTS {schema}.{name} {definition}")


def _split_consecutive(chunks: Iterable[int]) -> Iterator[list[int]]:
    for _, group in groupby(enumerate(chunks), key=lambda entry: entry[1] - entry[0]):
        yield [chunk for _, chunk in group]
