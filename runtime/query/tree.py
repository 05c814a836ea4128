"""The query language as a typed tree. docs/queries.md gives each node's notation and meaning.

Table and column names are spelled as in the catalog. The decoder and the parser produce an unresolved tree, whose
literals hold only text. Resolution fills in `Literal.value` and `RowReference.row`.
"""

import typing

from msgspec import Struct

from rowtalk.runtime.values.time_value import TimeValue

type AggregateFunction = typing.Literal["count", "sum", "avg", "min", "max"]
type ArithmeticOperator = typing.Literal["+", "-", "*", "/"]
type DateUnit = typing.Literal["day", "month", "year", "weekday"]
type ComparisonOperator = typing.Literal[
    "=", "!=", "<", "<=", ">", ">=", "between", "contains", "not contains", "starts with", "ends with",
    "in", "not in", "is empty", "is not empty",
]  # fmt: skip
type SetOperator = typing.Literal["union", "intersect", "except"]
type QueryVerb = typing.Literal["select", "list", "exists", "navigate"]
type EventField = typing.Literal["title", "when", "end", "party", "location", "room", "agenda", "later", "earlier"]
type SimpleVerb = typing.Literal[
    "hello", "thanks", "bye", "okay", "help", "repeat", "more", "undo", "stop_navigation",
    "tell_time", "tell_date", "convert", "decline",
]  # fmt: skip
type CellValue = str | int | float | None


class Node(Struct, frozen=True, tag=True, omit_defaults=True):
    """Nodes are immutable and hashable, and msgspec encodes them for session dumps."""


class ColumnReference(Node, frozen=True):
    table: str
    column: str


class AllColumns(Node, frozen=True):
    """`table.*`: whole rows. In `count`, the rows of that table."""

    table: str


class Arithmetic(Node, frozen=True):
    operator: ArithmeticOperator
    left: ColumnReference
    right: ColumnReference


class DatePart(Node, frozen=True):
    unit: DateUnit
    column: ColumnReference


class Aggregate(Node, frozen=True):
    function: AggregateFunction
    operand: ColumnReference | AllColumns | Arithmetic
    distinct: bool = False


type Expression = ColumnReference | AllColumns | Arithmetic | DatePart | Aggregate


class TextValue(Node, frozen=True):
    """The stored spellings that a literal names. Empty if no row holds it."""

    spellings: tuple[str, ...]
    is_partial: bool = False  # the literal is only a part of each spelling
    is_fuzzy: bool = False  # a typo was corrected


class NumberValue(Node, frozen=True):
    amount: float
    unit: str | None = None


class Literal(Node, frozen=True):
    """`text` is as the user said it, or as a cell stores it. The compared column's kind decides how it is parsed."""

    text: str
    value: TextValue | NumberValue | TimeValue | None = None


class Default(Node, frozen=True):
    """The host's default for the compared column, else the column's only value."""


class Record(Node, frozen=True):
    """A stored row, as it was when a query returned it. `rowid` is 0 for a view or a table without rowids."""

    table: str
    rowid: int
    cells: tuple[tuple[str, CellValue], ...]


class RowReference(Node, frozen=True):
    """A row that an earlier reply told."""

    position: int  # from 1; -1 is the last row told
    turn: int | None = None  # from 1; None is the latest result that has rows
    row: Record | None = None


class CellReference(Node, frozen=True):
    """A cell of a remembered row, as an operand. Resolution replaces it with a `Literal`."""

    row: RowReference
    column: str


type Operand = Literal | Default | CellReference | ColumnReference | Query


class Comparison(Node, frozen=True):
    left: Expression
    operator: ComparisonOperator
    operands: tuple[Operand, ...] = ()  # none for "is empty", two for "between"


class RowCondition(Node, frozen=True):
    """The row of the reference's table is, or with `negated` is not, the remembered one."""

    row: RowReference
    negated: bool = False


type Condition = Comparison | RowCondition
type Predicate = tuple[tuple[Condition, ...], ...]  # conjunctive normal form: an AND of ORs


class Ordering(Node, frozen=True):
    expression: Expression
    descending: bool = False


class Query(Node, frozen=True):
    """A read. It names no joins: the planner connects every table that the query mentions."""

    table: str
    items: tuple[Expression, ...]
    verb: QueryVerb = "select"
    distinct: bool = False
    joined_tables: tuple[str, ...] = ()  # tables to join although no expression names them
    where: Predicate = ()
    near: Query | None = None  # distances are from this query's first row, not from the position
    group_by: tuple[Expression, ...] = ()
    having: Predicate = ()
    order_by: tuple[Ordering, ...] = ()
    limit: Literal | None = None
    offset: int = 0
    check: Predicate = ()  # a yes/no question about the rows that the other clauses select
    unchecked: tuple[Literal, ...] = ()  # constraints that no column holds; the reply names them
    set_operator: SetOperator | None = None
    set_operand: Query | None = None


class Assignment(Node, frozen=True):
    """A field may repeat: the "when" values "Thursday" and "from 7 to 8 pm" combine into one schedule."""

    field: EventField
    value: Literal | CellReference


class AddEvent(Node, frozen=True):
    assignments: tuple[Assignment, ...]


class ChangeEvents(Node, frozen=True):
    """Changes the events that `target` selects, or cancels them."""

    target: Query
    assignments: tuple[Assignment, ...] = ()
    cancels: bool = False
    applies_to_all: bool = False  # every matching event and whole series; otherwise one occurrence is meant


class FreeTime(Node, frozen=True):
    when: tuple[Literal | CellReference, ...] = ()


class SimpleStatement(Node, frozen=True):
    """`argument` is the day for "tell_date", the unit for "convert", and the unresolved words for "decline"."""

    verb: SimpleVerb
    argument: Literal | None = None


type Statement = Query | AddEvent | ChangeEvents | FreeTime | SimpleStatement
