"""What a query returns."""

from dataclasses import dataclass
from typing import Literal

from rowtalk.runtime.context.turn_context import Position
from rowtalk.runtime.query.tree import CellValue, Expression, Query, Record

MAX_RESULT_ROWS = 1000


@dataclass(frozen=True, slots=True)
class QueryResult:
    query: Query  # as executed: resolved, with the defaults of the table's role
    columns: tuple[Expression, ...]  # of `rows`, with `AllColumns` expanded
    rows: tuple[tuple[CellValue, ...], ...]  # at most MAX_RESULT_ROWS
    row_count: int  # exact
    sql: str
    parameters: tuple[CellValue, ...] = ()
    shown_count: int = 0  # how many leading rows the reply tells
    records: tuple[Record, ...] = ()  # the whole source row of each shown row; empty if rows have no single source
    answer: Literal["yes", "no"] | None = None
    units: tuple[str | None, ...] = ()  # of each of `columns`, such as "$" for a sum of "$4.50" cells
    unreadable_count: int = 0  # non-empty cells that a comparison, an order or an aggregate could not parse
    has_tie: bool = False  # `limit` cut off a row that sorts equal to the last one
    origin: Position | None = None  # where the distances in `rows` and `records` are measured from, if computed
    # The same rows, plus a column for each computed value that the query sorts by or checks but does not select.
    extended: QueryResult | None = None
