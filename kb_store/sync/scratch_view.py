"""A view of a store whose writes are private. A table is copied into memory on the first write to it."""

import itertools
import sqlite3
from collections.abc import Container, Iterable, Sequence
from contextlib import AbstractContextManager

from rowtalk.kb_store.database.connection import quote_identifier, run_transaction
from rowtalk.kb_store.database.row_writes import create_table
from rowtalk.kb_store.database.schema import Schema
from rowtalk.kb_store.database.schema_inspection import TableProfile, inspect_table
from rowtalk.kb_store.database.user_tables import INTERNAL_PREFIX, ColumnDefinition, TableDefinition, read_columns
from rowtalk.kb_store.index.lexicon import Lexicon
from rowtalk.kb_store.index.matching import Match, Matcher
from rowtalk.kb_store.index.memory_index import read_distinct_values, read_text_values
from rowtalk.kb_store.index.memory_lexicon import MemoryLexicon
from rowtalk.kb_store.index.table_index import TableIndex
from rowtalk.kb_store.sync.store import Store

_copy_numbers = itertools.count()


class ScratchView:
    """Has the table methods of `Store`. Copies keep types, defaults, NOT NULL and the primary key, but no triggers."""

    is_writable = True

    def __init__(self, parent: Store | ScratchView) -> None:
        self.db: sqlite3.Connection = parent.db
        self._parent = parent
        self._write_count = 0
        self._copy_names: dict[str, str] = {}
        self._profiles: dict[str, TableProfile] = {}
        self._lexicon = MemoryLexicon()
        self._matcher: Matcher | None = None
        self._schema = Schema(())
        self._schema_version = -1

    @property
    def version(self) -> int:
        return self._parent.version + self._write_count

    def get_schema(self) -> Schema:
        base = self._parent.get_schema()
        if not self._profiles:
            return base
        if self._schema_version != self.version:
            tables = {table.name: table for table in base.tables}
            tables |= {name: profile.table for name, profile in self._profiles.items()}
            schema = Schema(tuple(tables.values()), base.foreign_keys)
            self._schema = next(existing for existing in (self._schema, base, schema) if existing == schema)
            self._schema_version = self.version
        return self._schema

    def get_profile(self, table: str) -> TableProfile:
        return self._profiles.get(table) or self._parent.get_profile(table)

    def get_definition(self, table: str) -> TableDefinition:
        return self.get_profile(table).definition

    def get_table_index(self, table: str) -> TableIndex | None:
        return None if table in self._profiles else self._parent.get_table_index(table)

    def get_category_values(self, table: str, column: str) -> tuple[str, ...]:
        if profile := self._profiles.get(table):
            return read_distinct_values(self.db, profile.definition, profile.table.get_column(column))
        return self._parent.get_category_values(table, column)

    def get_lexicons(self) -> list[Lexicon]:
        self._get_matcher()
        return [*self._parent.get_lexicons(), self._lexicon]

    def find_matches(self, words: Sequence[str], known_words: Container[str]) -> list[Match]:
        matches = [
            match for match in self._parent.find_matches(words, known_words) if match.table not in self._profiles
        ]
        return matches + self._get_matcher().match_values(words, known_words) if self._profiles else matches

    def run_write_transaction(self) -> AbstractContextManager[None]:
        return run_transaction(self.db)

    def create_table(self, name: str, columns: Iterable[str]) -> None:
        create_table(self.db, self._allocate_name(name), columns)

    def prepare_write(self, table: TableDefinition) -> TableDefinition:
        """Return the private copy of `table`, which is created if needed."""
        if table.name not in self._profiles:
            copy_sql = self._allocate_name(table.name)
            definitions = list(map(_build_column_sql, table.columns))
            if key := ", ".join(quote_identifier(column.name) for column in table.columns if column.is_primary_key):
                definitions.append(f"PRIMARY KEY ({key})")
            self.db.execute(f"CREATE TABLE {copy_sql} ({', '.join(definitions)})")
            names = ", ".join(quote_identifier(column.name) for column in table.columns)
            self.db.execute(f"INSERT INTO {copy_sql} (_rowid_, {names}) SELECT _rowid_, {names} FROM {table.sql}")
            self.record_write()
        return self.get_definition(table.name)

    def record_write(self, *, changes_schema: bool = False) -> None:
        """Inspect the copies after a write or a rollback, which may have removed some."""
        profiles = {}
        for name, copy_name in self._copy_names.items():
            if columns := read_columns(self.db, "main", copy_name):
                definition = TableDefinition(name, f"main.{copy_name}", columns)
                profiles[name] = inspect_table(self.db, definition, self._profiles.get(name))
        self._profiles, self._matcher = profiles, None
        self._write_count += 1

    def close(self) -> None:
        for copy_name in self._copy_names.values():
            self.db.execute(f"DROP TABLE IF EXISTS main.{copy_name}")
        self._copy_names.clear()
        self.record_write()

    def _get_matcher(self) -> Matcher:
        if self._matcher is None:
            for name in self._lexicon.get_table_names().union(self._profiles):
                values = read_text_values(self.db, self._profiles[name]) if name in self._profiles else {}
                self._lexicon.set_table_values(name, values)
            self._matcher = Matcher([self._lexicon])
        return self._matcher

    def _allocate_name(self, name: str) -> str:
        self._copy_names[name] = f"{INTERNAL_PREFIX}scratch_{next(_copy_numbers)}"
        return f"main.{self._copy_names[name]}"


def _build_column_sql(column: ColumnDefinition) -> str:
    """A generated column becomes a plain one, because its expression is not available."""
    sql = f"{quote_identifier(column.name)} {column.declared_type}"
    if column.is_not_null and not column.is_generated:
        sql += " NOT NULL"
    if default := column.default_sql:
        # An expression needs parentheses. A bare or double-quoted word would be a column reference in them.
        sql += f" DEFAULT {default}" if default.isidentifier() or default.startswith('"') else f" DEFAULT ({default})"
    return sql
