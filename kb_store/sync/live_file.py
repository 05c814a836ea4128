"""A KB file that other programs may write to, lock or replace at any time."""

import os
import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from rowtalk.kb_store.database.connection import FILE, attach_existing_file, read_pragma

_FINE_TIMESTAMP_RESOLUTION_NS = 12_000_000  # Linux's clock tick is at most 10 ms
_COARSE_TIMESTAMP_RESOLUTION_NS = 2_000_000_000


class FileSignature(NamedTuple):
    device: int
    inode: int
    size: int
    modified_ns: int
    changed_ns: int
    wal_size: int
    wal_modified_ns: int

    def is_settled(self) -> bool:
        """Return whether the last write is so old that another one would get a different timestamp."""
        latest = max(self.modified_ns, self.wal_modified_ns)
        resolution = _FINE_TIMESTAMP_RESOLUTION_NS if latest % 10_000_000 else _COARSE_TIMESTAMP_RESOLUTION_NS
        return abs(time.time_ns() - latest) > resolution


class LiveFile:
    """Attaches the file as `FILE` and detects changes. The caller serializes access.

    A file in WAL mode is attached only during calls. An idle connection would keep the -wal file in existence, and
    SQLite would apply that log to a file that is renamed over this one.
    """

    def __init__(self, db: sqlite3.Connection, path: Path, *, read_only: bool) -> None:
        self.path = path.absolute()
        self.is_writable = False
        self._db = db
        self._read_only = read_only
        self._is_attached = False
        self._is_wal = False
        self._last_signature: FileSignature | None = None
        self._is_settled = False  # whether any later write changes the signature
        self._data_version: int | None = None

    def attach(self) -> None:
        if not self._is_attached:
            self.is_writable = attach_existing_file(self._db, self.path, read_only=self._read_only)
            self._is_attached, self._data_version = True, None
            # The journal mode of an immutable attachment is not reported, and it must not outlive a call either.
            self._is_wal = (
                self._db.execute(f"PRAGMA {FILE}.journal_mode").fetchone()[0] == "wal" or not self._has_locking()
            )

    def release(self) -> None:
        if self._is_wal:
            self._detach()

    def detect_change(self) -> bool:
        """Return whether another connection may have changed or replaced the file since the last call."""
        signature = self._read_signature()
        if self._last_signature is None and signature and not signature.is_settled():
            time.sleep(_FINE_TIMESTAMP_RESOLUTION_NS / 1e9)  # a cached index can only record a settled signature
            signature = self._read_signature()
        previous, was_settled = self._last_signature, self._is_settled
        if signature != previous:
            self._detach()  # the file may have been replaced or overwritten, or have entered WAL mode
        previous_version = self._data_version if self._is_attached else None
        self.attach()
        self._data_version = read_pragma(self._db, "data_version")
        self._store_signature(signature)
        if signature != previous:
            return True
        return not was_settled if previous_version is None else previous_version != self._data_version

    def is_changed_since_check(self) -> bool:
        """Return whether another connection may have committed since `detect_change`."""
        return self._data_version != read_pragma(self._db, "data_version")

    def get_source_state(self) -> str:
        """Return an identifier of the file's contents as of `detect_change`, or "" if there is no reliable one."""
        return " ".join(map(str, self._last_signature)) if self._last_signature and self._is_settled else ""

    def record_own_commit(self) -> None:
        """Keep the commit that just ended from being detected as another connection's."""
        signature, previous = self._read_signature(), self._last_signature
        is_same_file = signature and previous and signature[:2] == previous[:2]
        if is_same_file and not self.is_changed_since_check():
            self._store_signature(signature)

    def _store_signature(self, signature: FileSignature | None) -> None:
        self._last_signature = signature
        self._is_settled = signature is not None and signature.is_settled()

    def _has_locking(self) -> bool:
        return self.is_writable or os.access(self.path.resolve().parent, os.W_OK)

    def _detach(self) -> None:
        if self._is_attached:
            self._db.execute(f"DETACH {FILE}")
            self._is_attached = False

    def _read_signature(self) -> FileSignature | None:
        # Only stat is safe: closing a descriptor of the file would release this process's POSIX locks on it.
        try:
            status = self.path.stat()
        except OSError:
            return None
        try:
            wal = os.stat(f"{os.path.realpath(self.path)}-wal")
            wal_state = (wal.st_size, wal.st_mtime_ns) if wal.st_size else (0, 0)
        except OSError:
            wal_state = (0, 0)
        return FileSignature(
            status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, *wal_state
        )
