"""The ids of slot features and of relations between slots. A bundle depends on their order. Id 0 is padding."""

from enum import IntEnum, auto
from math import log10
from typing import get_args

from rowtalk.kb_store.database.schema import ColumnKind
from rowtalk.runtime.context.catalog import Role
from rowtalk.runtime.features.symbols import SYMBOLS
from rowtalk.runtime.tracking.state import ENTRY_WINDOW, Outcome

FEATURES_PER_SLOT = 12
MAX_POSITION = 23
MAX_COUNT = 8
_MAX_MAGNITUDE = 7
_YEARS = range(1800, 2101)

_WORD_FEATURES = (
    *("sentence", "word", "capitalized", "quoted", "unknown word"),
    *("temporal", "temporal start", "numeric", "numeric start", "value start"),
    *("whole name", "partial name", "whole value", "partial value", "fuzzy value"),
)
_SCHEMA_FEATURES = (
    *("table", "category value", "primary key", "foreign key", "referenced key", "name column", "unique"),
    *("category", "ranked", "has time", "has unit", "has money", "stored as text", "only table", "in memory"),
    *(f"{kind} column" for kind in get_args(ColumnKind.__value__)),
    *(f"role {role}" for role in get_args(Role.__value__)),
    *("year", *(f"magnitude {magnitude}" for magnitude in range(_MAX_MAGNITUDE + 1))),
)
_MEMORY_FEATURES = (
    *("statement", "row", "cell", "last row", "latest rows", "previous turn"),
    *(f"symbol {symbol}" for symbol in SYMBOLS),
    *(f"outcome {outcome}" for outcome in get_args(Outcome.__value__)),
    *(f"recency {recency}" for recency in range(ENTRY_WINDOW)),
    *(f"order {order}" for order in range(ENTRY_WINDOW)),
    *(f"position {position}" for position in range(MAX_POSITION + 1)),
    *(f"row position {position}" for position in range(MAX_COUNT + 1)),
    *(f"row count {count}" for count in range(MAX_COUNT + 1)),
)
FEATURE_IDS = {name: index for index, name in enumerate((*_WORD_FEATURES, *_SCHEMA_FEATURES, *_MEMORY_FEATURES), 1)}
FEATURE_COUNT = len(FEATURE_IDS) + 1


class Relation(IntEnum):
    """From a row slot to a column slot of the relation matrix. The inverse relation has the id plus RELATION_KINDS."""

    NONE = 0
    NEXT = auto()  # word or statement token
    SAME_MENTION = auto()
    PARTIAL_NAME = auto()
    WHOLE_NAME = auto()
    PARTIAL_VALUE = auto()
    WHOLE_VALUE = auto()
    SAME_TABLE = auto()
    COLUMN_OF = auto()
    NAME_COLUMN_OF = auto()
    FOREIGN_KEY = auto()
    TABLE_REFERENCE = auto()
    COLUMN_OF_ADJACENT_TABLE = auto()
    OWNER = auto()
    PARENT = auto()
    SAME_ENTRY = auto()


RELATION_KINDS = len(Relation)
RELATION_COUNT = 2 * RELATION_KINDS


def get_magnitude_feature(amount: float) -> str:
    """Name the order of magnitude, which suggests the column that a bare number belongs to."""
    if amount in _YEARS:
        return "year"
    return f"magnitude {int(min(log10(abs(amount)) + 1, _MAX_MAGNITUDE)) if abs(amount) >= 1 else 0}"


def encode_features(names: list[str]) -> list[int]:
    feature_ids = [FEATURE_IDS[name] for name in names[:FEATURES_PER_SLOT]]
    return feature_ids + [0] * (FEATURES_PER_SLOT - len(feature_ids))
