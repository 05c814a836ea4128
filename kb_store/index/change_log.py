"""Keeping an index inside a KB file up to date. Triggers in plain SQL log the chunks that any program changes."""

import sqlite3
from dataclasses import dataclass

from rowtalk.kb_store.database.connection import quote_identifier, read_pragma
from rowtalk.kb_store.database.schema_inspection import TableProfile
from rowtalk.kb_store.index.layout import is_indexable
from rowtalk.kb_store.index.parts import IndexPart
from rowtalk.kb_store.index.table_index import CHANGES_TABLE, TableIndex, get_trigger_name, read_index

MAX_UPDATED_CHUNKS = 32  # updating more would hold the file's write lock for seconds
_TRIGGER_ROWS = {"insert": ("new",), "update": ("old", "new"), "delete": ("old",)}


@dataclass(frozen=True)
class PendingUpdate:
    index: TableIndex
    stale_chunks: list[tuple[IndexPart, list[int]]]
    is_recorded: bool  # whether the log is empty and the stored schema version is the current one

    def apply_changes(self, *, force_purge: bool) -> None:
        """Run inside the write transaction in which this update was found."""
        index = self.index
        for part, chunks in self.stale_chunks:
            index.update_chunks(part, chunks)
        index.purge_deleted_text([part for part, _ in self.stale_chunks], force=force_purge)
        index.db.execute(f"DELETE FROM {index.schema}.{CHANGES_TABLE} WHERE index_id = ?", [index.index_id])
        index.set_source_state(str(read_pragma(index.db, "schema_version", index.schema)))


def create_triggers(index: TableIndex) -> None:
    """The triggers name no column, so they do not obstruct ALTER TABLE."""
    for event, rows in _TRIGGER_ROWS.items():
        # NOT EXISTS replaces OR IGNORE, which the conflict clause of the triggering statement would override.
        body = "".join(
            f"INSERT INTO {CHANGES_TABLE} SELECT {index.index_id}, {chunk} WHERE NOT EXISTS "
            f"(SELECT 1 FROM {CHANGES_TABLE} WHERE index_id = {index.index_id} AND chunk = {chunk}); "
            for chunk in (f"{row}._rowid_ >> {index.layout.chunk_shift}" for row in rows)
        )
        name, table = get_trigger_name(index.index_id, event), quote_identifier(index.table.name)
        index.db.execute(f"CREATE TRIGGER {index.schema}.{name} AFTER {event.upper()} ON {table} BEGIN {body}END")


def find_pending_update(
    db: sqlite3.Connection, schema: str, index_id: int, profile: TableProfile
) -> PendingUpdate | None:
    """Return what the index needs to be up to date, which may be nothing. None if it has to be rebuilt."""
    index = read_index(db, schema, index_id, profile.definition) if is_indexable(profile) else None
    if index is None or not index.layout.is_compatible(profile) or not _has_triggers(index):
        return None
    query = f"SELECT chunk FROM {schema}.{CHANGES_TABLE} WHERE index_id = ? ORDER BY 1"
    logged = [chunk for (chunk,) in db.execute(query, [index_id])]
    if len(logged) > MAX_UPDATED_CHUNKS:
        return None
    # ALTER TABLE and VACUUM change rows without firing a trigger, but they change the schema version.
    is_log_complete = index.source_state == str(read_pragma(db, "schema_version", schema)) and _is_last_chunk_logged(
        index, logged
    )
    suspects = logged if is_log_complete else index.list_chunks()
    stale_chunks = []
    for part in index.parts if suspects else ():
        if chunks := index.find_stale_chunks(part, suspects, MAX_UPDATED_CHUNKS):
            if len(chunks) > MAX_UPDATED_CHUNKS:
                return None
            stale_chunks.append((part, chunks))
    return PendingUpdate(index, stale_chunks, is_log_complete and not logged)


def _has_triggers(index: TableIndex) -> bool:
    query = f"SELECT name FROM {index.schema}.sqlite_master WHERE type = 'trigger' AND tbl_name = ?"
    names = {name for (name,) in index.db.execute(query, [index.table.name])}
    return all(get_trigger_name(index.index_id, event) in names for event in _TRIGGER_ROWS)


def _is_last_chunk_logged(index: TableIndex, logged: list[int]) -> bool:
    """Return whether the last chunk is unchanged or in `logged`. Restoring a dump renumbers rows and logs nothing."""
    (last_rowid,) = index.db.execute(f"SELECT max(_rowid_) FROM {index.table.sql}").fetchone()
    chunk = (last_rowid or 0) >> index.layout.chunk_shift
    return chunk in logged or not any(index.find_stale_chunks(part, [chunk], 1) for part in index.parts[:1])
