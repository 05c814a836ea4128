"""Converts gold SQL on one database, and verifies each conversion by execution."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from rowtalk.export.corpora.text_to_sql.canonical_form import VARIANTS, canonicalize_query
from rowtalk.export.corpora.text_to_sql.sql_reader import ConversionError, read_sql, repair_sql
from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.database.query_execution import enforce_timeout
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.execution import stream_rows
from rowtalk.runtime.query.resolution import resolve_statement
from rowtalk.runtime.query.tree import Query

type RowSet = frozenset[tuple[object, ...]]

_FINAL_LIMIT = re.compile(r"\s+limit\s+\d+\s*$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Conversion:
    query: Query | None
    outcome: str  # how the query was verified, or why there is none


class Converter:
    """A conversion is accepted if its rows equal the gold SQL's, in one of three comparisons.

    "equal" compares on the database as it is. Gold SQL often misses rows there, because of case, padding or numbers
    stored as text, so "equal on clean values" runs it on a copy without those. "equal without limit" ignores the
    final LIMIT, which cuts ties arbitrarily.
    """

    def __init__(self, context: TurnContext) -> None:
        self._context = context
        self._conversions: dict[str, Conversion] = {}
        self._clean_copy: sqlite3.Connection | None = None

    def close(self) -> None:
        if self._clean_copy:
            self._clean_copy.close()

    def convert_sql(self, sql: str) -> Conversion:
        if sql not in self._conversions:
            try:
                self._conversions[sql] = self._convert_sql(repair_sql(sql))
            except ConversionError as error:
                self._conversions[sql] = Conversion(None, str(error))
        return self._conversions[sql]

    def run_query(self, query: Query) -> RowSet | None:
        """Return None if the query fails."""
        with suppress(RowtalkError):
            return create_row_set(stream_rows(resolve_statement(query, self._context), self._context)[1])
        return None

    def _convert_sql(self, sql: str) -> Conversion:
        try:
            expected = create_row_set(self._context.kb.execute(sql))
        except RowtalkError:
            raise ConversionError("invalid gold SQL") from None
        translated = read_sql(sql, self._context.catalog)
        # A variant is tried only if the more canonical ones fail every comparison.
        for query in dict.fromkeys(canonicalize_query(translated, self._context.catalog, item) for item in VARIANTS):
            rows = self.run_query(query)
            if rows is None:
                continue
            if rows == expected:
                return Conversion(query, "equal")
            if rows == self._run_on_clean_copy(sql):
                return Conversion(query, "equal on clean values")
            if query.limit and query.order_by and not query.set_operand and _FINAL_LIMIT.search(sql):
                all_rows = self.run_query(replace(query, limit=None))
                if all_rows and all_rows == self._run_on_clean_copy(_FINAL_LIMIT.sub("", sql)):
                    return Conversion(query, "equal without limit")
        raise ConversionError("different rows or no rows")

    def _run_on_clean_copy(self, sql: str) -> RowSet | None:
        self._clean_copy = self._clean_copy or _create_clean_copy(self._context.kb)
        with suppress(sqlite3.Error, RowtalkError), enforce_timeout(self._clean_copy):
            return create_row_set(self._clean_copy.execute(sql))
        return None


def create_row_set(rows: Iterable[Sequence[object]]) -> RowSet:
    """Return the rows as a set, ignoring case and padding. "5", 5 and 5.0 are equal, and so are "" and NULL."""
    return frozenset(tuple(map(_normalize_cell, row)) for row in rows)


def _normalize_cell(cell: object) -> object:
    if not isinstance(cell, str | int | float):
        return cell
    try:
        return f"{float(cell):.12g}"
    except ValueError:
        text = str(cell).strip().lower()
        return None if text in ("", "null") else text


def _create_clean_copy(kb: KnowledgeBase) -> sqlite3.Connection:
    """Copy the tables with trimmed, case-insensitive text and parsed numbers."""
    copy = sqlite3.connect(":memory:")
    for table in kb.schema.tables:
        definitions, cells = [], []
        for column in table.columns:
            name, is_number = quote_identifier(column.name), column.kind == "number"
            definitions.append(f"{name} {'NUMERIC' if is_number else 'TEXT COLLATE NOCASE'}")
            cells.append(kb.get_key_sql(table.name, column.name, "t") if is_number else f"nullif(trim(t.{name}), '')")
        rows = kb.execute(f"SELECT {', '.join(cells)} FROM {kb.get_table_sql(table.name)} AS t")
        copy.execute(f"CREATE TABLE {quote_identifier(table.name)} ({', '.join(definitions)})")
        copy.executemany(f"INSERT INTO {quote_identifier(table.name)} VALUES ({', '.join('?' * len(cells))})", rows)
    return copy
