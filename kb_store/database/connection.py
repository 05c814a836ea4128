"""Connections, identifier quoting, and the translation of SQLite errors."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from rowtalk.kb_store.database.sql_functions import register_functions
from rowtalk.kb_store.errors import DatabaseLockedError, RowtalkError
from rowtalk.kb_store.limits import LOCK_WAIT_SECONDS, MIN_SQLITE_VERSION

# The schema name of the user's file. It is attached, so that it can be replaced while in-memory tables remain.
FILE = "file"
APPLICATION_ID = 0x726F7774  # "rowt", in the header of a file that rowtalk created
WRITE_CACHE_KIB = 16_000


def connect(path: Path | None) -> sqlite3.Connection:
    """Open an in-memory database, in autocommit mode, to which `path` can be attached. The caller serializes access."""
    if sqlite3.sqlite_version_info < MIN_SQLITE_VERSION:
        raise RowtalkError(
            f"rowtalk needs SQLite {'.'.join(map(str, MIN_SQLITE_VERSION))} or later, and this Python has "
            f"{sqlite3.sqlite_version}. Install a Python build with a newer SQLite."
        )
    db = sqlite3.connect(
        ":memory:",
        timeout=LOCK_WAIT_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=512,
        uri=True,
    )
    db.text_factory = lambda stored: stored.decode(errors="replace")
    encoding = "UTF-8"
    if path and path.is_file():
        # Attached databases must share one text encoding. ATTACH reports any error in the file.
        with suppress(sqlite3.Error), closing(sqlite3.connect(_build_uri(path, "immutable=1"), uri=True)) as file:
            encoding = file.execute("PRAGMA encoding").fetchone()[0]
    db.execute(f"PRAGMA encoding = '{encoding}'")
    db.execute("PRAGMA foreign_keys = ON")
    db.execute("PRAGMA recursive_triggers = OFF")
    db.execute("PRAGMA secure_delete = ON")
    register_functions(db, encoding)
    return db


def attach_file(db: sqlite3.Connection, path: Path, options: str, schema: str = FILE) -> None:
    db.execute(f"ATTACH ? AS {schema}", [_build_uri(path, options)])


def attach_existing_file(db: sqlite3.Connection, path: Path, *, read_only: bool = False) -> bool:
    """Attach `path` as `FILE` without creating it. Returns whether it is writable."""
    if not path.is_file():
        raise RowtalkError(f"There is no KB file at {path}. Check the path, or create it with `rowtalk kb import`.")
    real_path = path.resolve()
    has_permission = _is_writable(real_path) and _is_writable(real_path.parent)
    try:
        attach_file(db, real_path, "mode=rw" if has_permission and not read_only else "mode=ro")
    except sqlite3.OperationalError as error:
        # WAL mode needs to create the -wal and -shm files. While they are absent, the database has no writer.
        needs_wal_files = error.sqlite_errorname in ("SQLITE_CANTOPEN", "SQLITE_READONLY_DIRECTORY")
        if has_permission or not needs_wal_files or os.path.exists(f"{real_path}-wal"):
            raise
        attach_file(db, real_path, "immutable=1")
    return has_permission and not read_only


@contextmanager
def open_for_reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection inside one read transaction on the existing file `path`."""
    with translate_errors(path), closing(connect(path)) as db:
        attach_existing_file(db, path)
        db.execute("BEGIN")
        yield db


@contextmanager
def open_for_writing(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection inside one write transaction on `path`, which is created if missing. An error rolls back."""
    is_new = not path.exists()
    try:
        with translate_errors(path), closing(connect(path)) as db:
            attach_file(db, path, "mode=rwc")
            db.execute(f"PRAGMA {FILE}.cache_size = -{WRITE_CACHE_KIB}")
            is_empty = read_pragma(db, "page_count") == 0
            db.execute("BEGIN IMMEDIATE")
            if is_empty:
                db.execute(f"PRAGMA {FILE}.application_id = {APPLICATION_ID}")
            yield db
            db.execute("COMMIT")
    finally:
        if is_new and path.is_file() and path.stat().st_size == 0:
            path.unlink()


@contextmanager
def run_transaction(db: sqlite3.Connection, mode: str = "DEFERRED") -> Iterator[None]:
    """Run a transaction in `mode`, or a savepoint inside an open one. An exception rolls it back."""
    is_nested = db.in_transaction
    db.execute("SAVEPOINT nested" if is_nested else f"BEGIN {mode}")
    try:
        yield
        db.execute("RELEASE nested" if is_nested else "COMMIT")
    except BaseException:
        if is_nested and db.in_transaction:
            db.execute("ROLLBACK TO nested")
            db.execute("RELEASE nested")
        else:
            db.rollback()
        raise


def read_pragma(db: sqlite3.Connection, name: str, schema: str = FILE) -> int:
    return int(db.execute(f"PRAGMA {schema}.{name}").fetchone()[0])


def quote_identifier(name: str) -> str:
    """Quote with backticks, in which an unknown name is an error. In double quotes it would be a string literal."""
    return "`" + name.replace("`", "``") + "`"


def get_error_code(error: sqlite3.Error) -> int:
    """Return SQLite's primary result code, or 0 for an error that the `sqlite3` module raised itself."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def translate_errors(path: Path | None) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise translate_error(error, path) from error


def translate_error(error: sqlite3.Error, path: Path | None) -> RowtalkError:
    subject = path or "The KB"
    match get_error_code(error):
        case sqlite3.SQLITE_BUSY:
            return DatabaseLockedError(
                f"{subject} is still locked by another program after {LOCK_WAIT_SECONDS:g} s. "
                "Try again when it has finished."
            )
        case sqlite3.SQLITE_NOTADB:
            problem = "is not a SQLite file. To load a table from it, run `rowtalk kb import KB_FILE SOURCE`."
        case sqlite3.SQLITE_CORRUPT:
            problem = "is damaged. Restore it from a backup, or import its tables into a new file."
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            problem = f"is unchanged: {error}. Check the free space there and in the temporary directory."
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
            problem = "cannot be opened or written. Check that its directory exists, and the permissions of both."
        case _:
            problem = f"refused the statement: {' '.join(str(error).split())}."
    return RowtalkError(f"{subject} {problem}")


def _build_uri(path: Path, options: str) -> str:
    # Path.as_uri imports urllib.request, which would add 15 ms to start-up.
    absolute = quote(os.fsencode(path.absolute().as_posix()), safe="/:")
    return f"file:///{absolute.removeprefix('/')}?{options}"


def _is_writable(path: Path) -> bool:
    # os.access ignores the mode bits for root, but a read-only mode must be respected.
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)
