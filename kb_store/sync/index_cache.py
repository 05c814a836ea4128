"""The indexes, in the user's cache directory, of large tables that have no usable index in their file."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from rowtalk.kb_store.database.connection import WRITE_CACHE_KIB, attach_file, get_error_code
from rowtalk.kb_store.database.schema_inspection import TableProfile
from rowtalk.kb_store.index.layout import plan_layout
from rowtalk.kb_store.index.table_index import TableIndex, create_index, delete_index, read_index, read_index_ids
from rowtalk.kb_store.progress import Progress

CACHE = "cache"  # the schema name
BUILD_WAIT_SECONDS = 60.0  # for another process that is building the same index
_STORAGE_ERRORS = frozenset(
    {
        sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_FULL,
        sqlite3.SQLITE_IOERR, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_READONLY,
    }
)  # fmt: skip


class IndexCache:
    """One cache file for each KB path, readable only by the user. Without a usable one, the indexes are in memory."""

    def __init__(self, db: sqlite3.Connection, kb_path: Path | None) -> None:
        self._db = db
        self._kb_path = kb_path
        self._cache_path: Path | None = None
        self._is_attached = False

    def synchronize_indexes(
        self, profiles: Sequence[TableProfile], source_state: str, verified_names: Collection[str], progress: Progress
    ) -> dict[str, TableIndex]:
        """Return an up-to-date index for each of `profiles`, and delete all others.

        `source_state` identifies the state of the KB file, or is empty. The tables in `verified_names` are known to be
        unchanged since the last call.
        """
        if not profiles and not self._is_attached:
            return {}
        if not self._is_attached:
            self._attach_cache_file()
        try:
            return self._synchronize(profiles, source_state, verified_names, progress)
        except sqlite3.Error as error:
            if self._cache_path is None or get_error_code(error) not in _STORAGE_ERRORS:
                raise
            self._db.execute(
                f"SELECT count(*) FROM {profiles[0].definition.sql}" if profiles else "SELECT 1"
            ).fetchall()
            if get_error_code(error) != sqlite3.SQLITE_BUSY:
                _delete_cache_file(self._cache_path)
        # The query above raised if the error was in the KB file. It was in the cache file, so use memory.
        self._db.execute(f"DETACH {CACHE}")
        self._attach_memory()
        return self._synchronize(profiles, source_state, (), progress)

    def discard_if_damaged(self) -> bool:
        """Check the cache file after a corruption error. Returns whether it was the cause, and has been deleted."""
        if self._cache_path is None or self._db.in_transaction:
            return False
        with suppress(sqlite3.DatabaseError):
            if self._db.execute(f"PRAGMA {CACHE}.quick_check(1)").fetchall() == [("ok",)]:
                return False
        self._db.execute(f"DETACH {CACHE}")
        _delete_cache_file(self._cache_path)
        self._cache_path, self._is_attached = None, False
        return True

    def _synchronize(
        self, profiles: Sequence[TableProfile], source_state: str, verified_names: Collection[str], progress: Progress
    ) -> dict[str, TableIndex]:
        indexes = self._read_indexes(profiles)
        is_complete = len(indexes) == len(profiles) == len(_retry_while_locked(lambda: read_index_ids(self._db, CACHE)))
        if is_complete and all(
            name in verified_names or index.source_state == source_state != "" for name, index in indexes.items()
        ):
            if source_state and any(index.source_state != source_state for index in indexes.values()):
                with self._lock_cache():
                    for verified_index in indexes.values():
                        verified_index.set_source_state(source_state)
            return indexes
        with self._lock_cache():
            verified_names = set(verified_names) - self._update_sort_keys(profiles)
            indexes = self._read_indexes(profiles)  # another process may have built them meanwhile
            for name, index_id in read_index_ids(self._db, CACHE).items():
                if name not in indexes:
                    delete_index(self._db, CACHE, index_id)
            for profile in profiles:
                index = indexes.get(name := profile.table.name)
                if index is None:
                    index = indexes[name] = create_index(
                        self._db, CACHE, profile.definition, plan_layout(self._db, profile)
                    )
                    self._load_index(index, progress)
                elif name not in verified_names and not index.source_state == source_state != "":
                    index.set_source_state("")
                    index.purge_deleted_text(index.synchronize_parts(progress), force=False)
                index.set_source_state(source_state)
        return indexes

    def _update_sort_keys(self, profiles: Sequence[TableProfile]) -> set[str]:
        """Keep the other parts of an index whose columns changed only their unit or format. Returns those tables."""
        index_ids, names = read_index_ids(self._db, CACHE), set()
        for profile in profiles:
            name = profile.table.name
            if name in index_ids and (index := read_index(self._db, CACHE, index_ids[name], profile.definition)):
                layout = index.layout.update_sort_keys(profile)
                if layout != index.layout and layout.is_compatible(profile):
                    index.store_sort_keys(layout)
                    names.add(name)
        return names

    def _load_index(self, index: TableIndex, progress: Progress) -> None:
        """Skip fsync while the index is marked incomplete. One durable commit then flushes the whole file."""
        self._db.execute(f"PRAGMA {CACHE}.synchronous = OFF")
        try:
            index.load_parts(progress)
        finally:
            self._db.execute(f"PRAGMA {CACHE}.synchronous = FULL")
        self._db.execute(f"PRAGMA {CACHE}.user_version = 1")

    def _read_indexes(self, profiles: Sequence[TableProfile]) -> dict[str, TableIndex]:
        index_ids = _retry_while_locked(lambda: read_index_ids(self._db, CACHE))
        return {
            name: index
            for profile in profiles
            if (name := profile.table.name) in index_ids
            and (index := read_index(self._db, CACHE, index_ids[name], profile.definition))
            and index.layout.is_compatible(profile)
        }

    @contextmanager
    def _lock_cache(self) -> Iterator[None]:
        """Hold the cache file's exclusive lock across transactions, so that no process sees a partial update."""

        def acquire_lock() -> None:
            self._db.execute(f"PRAGMA {CACHE}.locking_mode = EXCLUSIVE")
            try:
                self._db.execute(f"PRAGMA {CACHE}.user_version = 1")
            except sqlite3.OperationalError:
                release_lock()  # a retained shared lock would deadlock with the other process
                raise

        def release_lock() -> None:
            self._db.execute(f"PRAGMA {CACHE}.locking_mode = NORMAL")
            self._db.execute(f"PRAGMA {CACHE}.user_version").fetchall()

        _retry_while_locked(acquire_lock)
        self._db.execute(f"PRAGMA {CACHE}.cache_size = -{WRITE_CACHE_KIB}")
        try:
            yield
        finally:
            self._db.execute(f"PRAGMA {CACHE}.cache_size = -2000")
            release_lock()

    def _attach_cache_file(self) -> None:
        # The second attempt replaces a damaged file.
        for kb_path in [self._kb_path.resolve()] * 2 if self._kb_path else ():
            try:
                path = _create_cache_file(kb_path)
            except OSError:
                break
            try:
                _retry_while_locked(partial(attach_file, self._db, path, "mode=rw", CACHE))
            except sqlite3.Error as error:
                if get_error_code(error) == sqlite3.SQLITE_BUSY:
                    break
                _delete_cache_file(path)
            else:
                self._cache_path, self._is_attached = path, True
                return
        self._attach_memory()

    def _attach_memory(self) -> None:
        self._db.execute(f"ATTACH ':memory:' AS {CACHE}")
        self._cache_path, self._is_attached = None, True


def get_cache_directory() -> Path:
    from platformdirs import user_cache_path  # only large tables need it

    return user_cache_path("rowtalk", appauthor=False) / "indexes"


def _create_cache_file(kb_path: Path) -> Path:
    """Return the cache file of `kb_path`. Creating one also deletes those whose KB file no longer exists."""
    directory = get_cache_directory()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if hasattr(os, "getuid") and directory.stat().st_uid != os.getuid():
        raise PermissionError(f"{directory} belongs to another user")
    directory.chmod(0o700)
    path = directory / f"{hashlib.sha256(os.fsencode(kb_path)).hexdigest()[:32]}.db"
    if not path.exists():
        for source_file in directory.glob("*.source"):
            if not os.path.exists(source_file.read_bytes()):
                _delete_cache_file(source_file.with_suffix(".db"))
        path.touch(mode=0o600)
        path.with_suffix(".source").touch(mode=0o600)
        path.with_suffix(".source").write_bytes(os.fsencode(kb_path))
    return path


def _delete_cache_file(path: Path) -> None:
    for suffix in (".db-journal", ".db", ".source"):
        with suppress(OSError):
            path.with_suffix(suffix).unlink()


def _retry_while_locked[Result](action: Callable[[], Result]) -> Result:
    deadline = time.monotonic() + BUILD_WAIT_SECONDS
    while True:
        try:
            return action()
        except sqlite3.OperationalError as error:
            if get_error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
