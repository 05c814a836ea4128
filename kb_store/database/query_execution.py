"""Running read-only SQL under an authorizer and a timeout."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

from rowtalk.kb_store import limits
from rowtalk.kb_store.database.connection import get_error_code
from rowtalk.kb_store.errors import QueryTimeoutError, RowtalkError

type Parameters = Sequence[object] | Mapping[str, object]
_READ_ACTIONS = frozenset(
    {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
)
_WRITE_ACTIONS = frozenset({sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE})
_VIRTUAL_TABLE_SUFFIXES = ("sqlite_master", "_node", "_rowid", "_parent")
_STEPS_PER_TIMEOUT_CHECK = 20_000
_ROWS_PER_BATCH = 1000


class QueryExecutor:
    """The authorizer stays installed, because replacing it would invalidate every prepared statement."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._active_sql: str | None = None
        # The targets of every write prepared so far, including those of triggers and foreign key actions.
        self.written_table_names: set[str] = set()
        db.set_authorizer(self._authorize_action)

    def execute_query(self, sql: str, parameters: Parameters, max_rows: int | None) -> list[tuple[Any, ...]]:
        with self._restrict_to_reads(sql), closing(self._start_query(sql, parameters)) as cursor:
            return list(islice(cursor, max_rows))

    def iterate_rows(self, sql: str, parameters: Parameters) -> Iterator[tuple[Any, ...]]:
        """The timeout applies to each batch of rows."""
        with self._restrict_to_reads(sql):
            cursor = self._start_query(sql, parameters)
        with closing(cursor):
            while True:
                with self._restrict_to_reads(sql):
                    rows = cursor.fetchmany(_ROWS_PER_BATCH)
                if not rows:
                    return
                yield from rows

    def _start_query(self, sql: str, parameters: Parameters) -> sqlite3.Cursor:
        try:
            # The comment keeps `sql` from reusing a cached statement that was prepared without restrictions.
            return self._db.execute(f"/* read-only */ {sql}", parameters)
        except (OverflowError, UnicodeEncodeError) as error:
            raise RowtalkError(f"A query parameter cannot be passed to SQLite: {error}.") from error

    @contextmanager
    def _restrict_to_reads(self, sql: str) -> Iterator[None]:
        self._active_sql = sql
        try:
            with enforce_timeout(self._db):
                yield
        finally:
            self._active_sql = None

    def _authorize_action(self, action: int, target: str | None, detail: str | None, *_: str | None) -> int:
        if self._active_sql is None and (action in _WRITE_ACTIONS or action == sqlite3.SQLITE_ALTER_TABLE):
            self.written_table_names.add((detail if action == sqlite3.SQLITE_ALTER_TABLE else target) or "")
        if self._active_sql is None or action in _READ_ACTIONS:
            return sqlite3.SQLITE_OK
        # To serve a read, FTS5 runs a pragma and R*Tree prepares writes to shadow tables that the SQL does not name.
        name = target or ""
        is_internal = (action == sqlite3.SQLITE_PRAGMA and name in ("data_version", "page_size")) or (
            action in _WRITE_ACTIONS
            and name.endswith(_VIRTUAL_TABLE_SUFFIXES)
            and name.lower() not in self._active_sql.lower()
        )
        return sqlite3.SQLITE_OK if is_internal else sqlite3.SQLITE_DENY


@contextmanager
def enforce_timeout(db: sqlite3.Connection) -> Iterator[None]:
    """Interrupt the statements of the block after `limits.QUERY_TIMEOUT_SECONDS`."""
    timeout = limits.QUERY_TIMEOUT_SECONDS
    deadline = time.monotonic() + timeout
    db.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_PER_TIMEOUT_CHECK)
    try:
        yield
    except sqlite3.OperationalError as error:
        if get_error_code(error) != sqlite3.SQLITE_INTERRUPT:
            raise
        if time.monotonic() <= deadline:
            raise KeyboardInterrupt from None  # raised inside the handler, where `sqlite3` discards it
        raise QueryTimeoutError(
            f"The query exceeded the timeout of {timeout:g} s. Add a condition to narrow it."
        ) from error
    finally:
        db.set_progress_handler(None, 0)
