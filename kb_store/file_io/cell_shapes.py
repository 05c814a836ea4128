"""Classification of cells by shape: the cell with each digit from 1 to 9 replaced by 1.

A column has few distinct shapes even if all of its values differ, so it is classified in bulk.
"""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from rowtalk.kb_store.parsing.dates import read_date, read_time
from rowtalk.kb_store.parsing.units import find_unit

SEPARATOR = "\0"  # joins the cells of a column; no cell contains it
_MAX_PARSED_LENGTH = 64
_SHAPE_TABLE = bytes.maketrans(b"23456789", b"11111111")
_NUMBER = re.compile(
    r"(?P<prefix>[-−+(]?(?P<currency>[$€£¥₹]|[A-Z]{3})? ?[-−]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'’\u202f ]*\d)?(?:[eE][-+]?\d+)?)"
    r"(?P<suffix> ?(?P<label>[^\d\s.,()]*)\)?)"
)
_POINT_NUMBER = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,'’\u202f ]\d{2,3})*[,'’\u202f ]\d{3})(?:\.\d+)?(?:[eE][-+]?\d+)?")
_COMMA_NUMBER = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.'’\u202f ]\d{3})+)(?:,\d+)?(?:[eE][-+]?\d+)?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SHORT_DATE = re.compile(r"\d\d?([-.])\d\d?\1\d\d")
_CLOCK_PREFIX = re.compile(r"(?:t|,?\s+(?:at\s+)?)$", re.IGNORECASE)
_CODE = re.compile(r"\+?\d[\d ]{4,}|0\d+")


class Shape(Enum):
    TEXT = auto()
    ISO_DATE = auto()
    DATE = auto()  # any other date format; the digits decide whether it is valid
    DATE_OR_CODE = auto()  # 1.2.10, 20-11-45
    INTEGER = auto()
    POINT_DECIMAL = auto()  # 4.5, 1,200.5
    COMMA_DECIMAL = auto()  # 4,5 km, 1.200,5
    COMMA_DECIMAL_OR_LIST = auto()  # 8,10
    AMBIGUOUS_COMMA = auto()  # 1,234
    AMBIGUOUS_POINT = auto()  # 1.234, and 1.234.567, which may be an identifier


DATE_SHAPES = frozenset({Shape.ISO_DATE, Shape.DATE, Shape.DATE_OR_CODE})
NUMBER_SHAPES = frozenset(Shape) - DATE_SHAPES - {Shape.TEXT}


class NumberParts(NamedTuple):
    prefix: str
    digits: str
    suffix: str
    unit: str  # the currency before the digits or the word after them


def get_shape_text(text: str) -> str:
    return text.encode().translate(_SHAPE_TABLE).decode()


def split_number(cell: str) -> NumberParts | None:
    match = _NUMBER.fullmatch(cell) if len(cell) <= _MAX_PARSED_LENGTH else None
    return match and NumberParts(match["prefix"], match["digits"], match["suffix"], match["currency"] or match["label"])


@lru_cache(maxsize=16_384)
def classify_shape(shape_text: str) -> Shape:
    if len(shape_text) > _MAX_PARSED_LENGTH or not ("0" in shape_text or "1" in shape_text):
        return Shape.TEXT
    if read_date(shape_text)[0]:
        if _ISO_DATE.match(shape_text):
            return Shape.ISO_DATE
        return Shape.DATE_OR_CODE if _SHORT_DATE.fullmatch(shape_text) else Shape.DATE
    if (parts := split_number(shape_text)) is None:
        return Shape.TEXT
    has_comma = "," in parts.digits
    match bool(_POINT_NUMBER.fullmatch(parts.digits)), bool(_COMMA_NUMBER.fullmatch(parts.digits)):
        case True, False:
            return Shape.POINT_DECIMAL
        case True, True if has_comma:
            return Shape.AMBIGUOUS_COMMA
        case True, True:
            return Shape.AMBIGUOUS_POINT if "." in parts.digits else Shape.INTEGER
        case False, True if has_comma:
            is_bare = parts.digits == shape_text and shape_text.replace(",", "").isdigit()
            return Shape.COMMA_DECIMAL_OR_LIST if is_bare else Shape.COMMA_DECIMAL
        case False, True:
            return Shape.COMMA_DECIMAL if find_unit(parts.unit.lower()) else Shape.AMBIGUOUS_POINT
    return Shape.TEXT


@lru_cache(maxsize=16_384)
def get_date_spans(shape_text: str) -> tuple[slice, slice]:
    """Return the spans of the date and of the clock time in a cell whose shape is a date."""
    clock_start = len(shape_text) - len(read_date(shape_text)[1])
    return slice(len(_CLOCK_PREFIX.sub("", shape_text[:clock_start]))), slice(clock_start, None)


def classify_cell(cell: str) -> Shape:
    return classify_shape(get_shape_text(cell))


def is_measurement(cell: str) -> bool:
    """Whether `cell` is a date, a time, or a number with no unit or a known one, and not a name or a code."""
    if len(cell) > _MAX_PARSED_LENGTH:
        return False
    if read_date(cell)[0] or (cell[:1].isdigit() and read_time(cell) is not None):
        return True
    parts = split_number(cell)
    return parts is not None and (bool(find_unit(parts.unit.lower())) if parts.unit else not _CODE.fullmatch(cell))
