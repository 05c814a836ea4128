"""The inspected schema of the attached file, recomputed lazily after a change."""

import re
import sqlite3
from collections.abc import Container

from rowtalk.kb_store.database.connection import FILE, get_error_code, run_transaction
from rowtalk.kb_store.database.foreign_key_inference import infer_foreign_keys
from rowtalk.kb_store.database.foreign_keys import read_declared_foreign_keys
from rowtalk.kb_store.database.query_execution import enforce_timeout
from rowtalk.kb_store.database.schema import Schema
from rowtalk.kb_store.database.schema_inspection import TableProfile, inspect_table
from rowtalk.kb_store.database.user_tables import TableDefinition, read_table_definitions
from rowtalk.kb_store.errors import QueryTimeoutError, RowtalkError
from rowtalk.kb_store.limits import MAX_SCHEMA_COLUMNS, MAX_TABLES

_VOLATILE_SQL = re.compile(
    r"\bnow\b|current_|random|(?:date|time|julianday|unixepoch)\s*\(\s*\)|strftime\s*\(\s*'[^']*'\s*\)"
)


class SchemaCache:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.profiles: dict[str, TableProfile] = {}
        self.unreadable_tables: dict[str, str] = {}  # the error message for each
        self.volatile_view_names: set[str] = set()  # views whose rows change without a write
        self.schema = Schema(())
        self._db = db
        self._slow_views: set[TableDefinition] = set()  # not read again, or each change would cost the timeout

    def update_schema(self, unchanged_names: Container[str]) -> None:
        """Inspect all tables but `unchanged_names`. `schema` remains the same object if the result is equal."""
        with run_transaction(self._db):
            definitions, errors = read_table_definitions(self._db)
            _check_limits(definitions)
            profiles = {}
            for definition in definitions:
                if definition.name in unchanged_names:
                    profiles[definition.name] = self.profiles[definition.name]
                    continue
                try:
                    if definition in self._slow_views:
                        raise QueryTimeoutError
                    with enforce_timeout(self._db):
                        profiles[definition.name] = inspect_table(
                            self._db, definition, self.profiles.get(definition.name)
                        )
                except QueryTimeoutError:
                    if definition.is_view:
                        self._slow_views.add(definition)
                    errors[definition.name] = "reading its first rows exceeded the query timeout"
                except sqlite3.OperationalError as error:
                    if get_error_code(error) != sqlite3.SQLITE_ERROR:
                        raise
                    errors[definition.name] = str(error)
            self.volatile_view_names = _find_volatile_views(self._db)
            tables = {name: profile.table for name, profile in profiles.items()}
            declared = read_declared_foreign_keys(self._db, tables)
            inferred = infer_foreign_keys(self._db, profiles.values(), declared) if profiles else []
        self.profiles, self.unreadable_tables = profiles, errors
        schema = Schema(tuple(tables.values()), (*declared, *inferred))
        if schema != self.schema:
            self.schema = schema


def _find_volatile_views(db: sqlite3.Connection) -> set[str]:
    """Return the views that read the clock or a random number, directly or through another view."""
    views = {
        name: sql.lower() for name, sql in db.execute(f"SELECT name, sql FROM {FILE}.sqlite_master WHERE type = 'view'")
    }
    names = [name for name, sql in views.items() if _VOLATILE_SQL.search(sql)]
    for volatile_name in names:
        names += [name for name, sql in views.items() if name not in names and volatile_name.lower() in sql]
    return set(names)


def _check_limits(definitions: list[TableDefinition]) -> None:
    if len(definitions) > MAX_TABLES:
        raise RowtalkError(f"The KB has {len(definitions):,} tables and views, and the limit is {MAX_TABLES:,}.")
    column_count = sum(len(definition.columns) for definition in definitions)
    if column_count > MAX_SCHEMA_COLUMNS:
        raise RowtalkError(f"The KB has {column_count:,} columns in all, and the limit is {MAX_SCHEMA_COLUMNS:,}.")
