"""The decoder's output symbols. A bundle depends on their order, so a change here needs retraining."""

from enum import IntEnum
from typing import get_args

from rowtalk.runtime.query import tree

QUERY_VERBS: tuple[tree.QueryVerb, ...] = get_args(tree.QueryVerb.__value__)
SIMPLE_VERBS: tuple[tree.SimpleVerb, ...] = get_args(tree.SimpleVerb.__value__)
AGGREGATES: tuple[tree.AggregateFunction, ...] = get_args(tree.AggregateFunction.__value__)
DATE_UNITS: tuple[tree.DateUnit, ...] = get_args(tree.DateUnit.__value__)
ARITHMETIC_OPERATORS: tuple[tree.ArithmeticOperator, ...] = get_args(tree.ArithmeticOperator.__value__)
COMPARISON_OPERATORS: tuple[tree.ComparisonOperator, ...] = get_args(tree.ComparisonOperator.__value__)
SET_OPERATORS: tuple[tree.SetOperator, ...] = get_args(tree.SetOperator.__value__)
EVENT_FIELDS: tuple[tree.EventField, ...] = get_args(tree.EventField.__value__)

# A comparison with a plain column is one step, which points at the column. Any other expression precedes its operator.
POSTFIX_OPERATORS = {f"postfix {operator}": operator for operator in COMPARISON_OPERATORS}
FIELD_SYMBOLS = {f"set {field}": field for field in EVENT_FIELDS}
CONSTANTS = {"now": "now", "today": "today", "zero": "0", "one": "1"}
LITERAL = "literal"  # in a remembered statement; the decoder writes one of the symbols that point at a value


class PointerHead(IntEnum):
    """The decoder scores the slots once for each head, and a symbol selects the head that it uses."""

    TABLE = 0
    ITEM = 1
    CONDITION = 2
    SPAN_START = 3
    SPAN_END = 4
    MEMORY = 5


POINTER_HEADS: dict[str, PointerHead] = {
    **dict.fromkeys((*QUERY_VERBS, "join"), PointerHead.TABLE),
    **dict.fromkeys(("column", "count distinct", *AGGREGATES, *DATE_UNITS, *ARITHMETIC_OPERATORS), PointerHead.ITEM),
    **dict.fromkeys((*COMPARISON_OPERATORS, "other column"), PointerHead.CONDITION),
    **dict.fromkeys(("mention", "span"), PointerHead.SPAN_START),
    "until": PointerHead.SPAN_END,
    **dict.fromkeys(("category", "remembered", "cell", "row", "not row"), PointerHead.MEMORY),
}
SYMBOLS: tuple[str, ...] = (
    *("start", "end", "next statement", "close", LITERAL),
    *POINTER_HEADS,
    *("distinct", "expression", "or", "near", "group", "having", "ascending", "descending"),
    *("limit", "limit one", "skip", "check", "unchecked", "default"),
    *("add", "change", "cancel", "all", "free"),
    *POSTFIX_OPERATORS,
    *FIELD_SYMBOLS,
    *CONSTANTS,
    *SET_OPERATORS,
    *SIMPLE_VERBS,
)
SYMBOL_IDS = {symbol: index for index, symbol in enumerate(SYMBOLS)}
