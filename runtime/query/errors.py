"""The reasons why a statement cannot be parsed, resolved or executed. Attributes let a caller word a question."""

import typing
from dataclasses import dataclass

from rowtalk.kb_store.database.schema import ForeignKey
from rowtalk.kb_store.errors import QueryTimeoutError as QueryTimeoutError
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.query.tree import ColumnReference, Query, Record, RowReference

type LiteralKind = typing.Literal["number", "date", "time", "unit", "rank"]


class QueryError(RowtalkError):
    """The base class of the errors of this package. `QueryTimeoutError` comes from the KB."""


class NotationError(QueryError):
    """The text is not a statement, or names a table or column that the catalog lacks."""


class InvalidQueryError(QueryError):
    """The tree has no meaning, as with an aggregate in `where` or a sum of a text column."""


class UnparsableLiteralError(QueryError):
    """`text` is not a value of the `expected` kind. `column` is None for a limit or a count."""

    def __init__(self, text: str, expected: LiteralKind, column: ColumnReference | None = None) -> None:
        target = f" for {column.table}.{column.column}" if column else ""
        super().__init__(f"{text!r} is not a valid {expected}{target}")
        self.text, self.expected, self.column = text, expected, column


class MissingDefaultError(QueryError):
    """The host set no default for `column`, which holds several values."""

    def __init__(self, column: ColumnReference) -> None:
        super().__init__(f"no default is set for {column.table}.{column.column}")
        self.column = column


class MissingPositionError(QueryError):
    """The query needs a distance, and neither a position nor a stored distance exists."""

    def __init__(self, table: str) -> None:
        super().__init__(f"distances in {table} need a position")
        self.table = table


class MissingOriginError(QueryError):
    """`near` needs coordinates that the rows of `query` lack."""

    def __init__(self, query: Query) -> None:
        super().__init__(f"no matching row of {query.table} has coordinates")
        self.query = query


class NoJoinPathError(QueryError):
    def __init__(self, table: str, other_table: str) -> None:
        super().__init__(f"no foreign keys connect {table} and {other_table}")
        self.table, self.other_table = table, other_table


@dataclass(frozen=True, slots=True)
class JoinAlternative:
    foreign_key: ForeignKey  # the key that distinguishes this path from the others
    query: Query  # the whole statement with a join condition on that key added; it can be executed as it is


class AmbiguousJoinError(QueryError):
    """Several equally short join paths differ in meaning."""

    def __init__(self, alternatives: tuple[JoinAlternative, ...]) -> None:
        keys = (alternative.foreign_key for alternative in alternatives)
        super().__init__("the join may use " + " or ".join(f"{key.table}.{key.columns[0]}" for key in keys))
        self.alternatives = alternatives


class UnknownRowError(QueryError):
    """No remembered result has the referenced row. `row_count` is the number of rows that the result told."""

    def __init__(self, reference: RowReference, row_count: int = 0) -> None:
        super().__init__(f"row {reference.position} is not among the {row_count} remembered rows")
        self.reference, self.row_count = reference, row_count


class StaleRowError(QueryError):
    """The remembered row has been deleted or replaced."""

    def __init__(self, record: Record) -> None:
        super().__init__(f"the remembered row of {record.table} no longer exists")
        self.record = record


class EmptyCellError(QueryError):
    """A referenced cell of a remembered row is empty, or the row has no such column."""

    def __init__(self, record: Record, column: str) -> None:
        super().__init__(f"the remembered row of {record.table} has no value for {column}")
        self.record, self.column = record, column
