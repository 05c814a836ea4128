"""The application-defined SQL functions. They exist only on rowtalk's connections, and no schema refers to them."""

import hashlib
import math
import sqlite3
import zlib
from collections.abc import Callable
from functools import lru_cache

from rowtalk.kb_store.parsing.cell_keys import (
    parse_date_keys,
    parse_decimal_comma_key,
    parse_number_key,
    parse_time_key,
)
from rowtalk.kb_store.parsing.text import normalize

EARTH_RADIUS_M = 6_371_008.8
WHOLE_VALUE_MARK = "="
type _CellParser = Callable[[str, str | None], str | float | None]
_CELL_PARSERS: dict[str, _CellParser] = {
    "rowtalk_number": parse_number_key,
    "rowtalk_comma_number": parse_decimal_comma_key,
    "rowtalk_date": lambda text, date_format: parse_date_keys(text, date_format)[0],
    "rowtalk_date_time": lambda text, date_format: parse_date_keys(text, date_format)[1],
    "rowtalk_time": lambda text, _: parse_time_key(text),
    "rowtalk_code": lambda text, _: compute_category_code(text),
    "rowtalk_text": lambda text, _: text,
}


def register_functions(db: sqlite3.Connection, encoding: str) -> None:
    for name, parse in _CELL_PARSERS.items():
        db.create_function(name, 2, _wrap_parser(parse, encoding), deterministic=True)
    db.create_function("rowtalk_distance", 4, compute_distance, deterministic=True)
    db.create_function("rowtalk_tokens", 1, lambda cell: _build_tokens(cell.decode(encoding, "replace")))
    db.create_function("rowtalk_checksum", -1, _compute_checksum)


def compute_category_code(value: str) -> int:
    """Return a 15-bit hash. Values may share a code, so a filter by code selects a superset."""
    return zlib.crc32(value.encode(errors="replace")) & 0x7FFF


def build_whole_value_token(key: str) -> str:
    """Return the single FTS5 token of a normalized value, by which it is found exactly or by prefix."""
    return WHOLE_VALUE_MARK + key.replace(" ", "_")


def _compute_checksum(*blobs: bytes | None) -> bytes | None:
    return hashlib.sha256(b"\x1e".join(blob or b"" for blob in blobs)).digest()[:12] if any(blobs) else None


def _build_tokens(text: str) -> str:
    key = normalize(text)
    return f"{key} {build_whole_value_token(key)}"


def compute_distance(
    latitude: float | None, longitude: float | None, other_latitude: float, other_longitude: float
) -> float | None:
    """Return the great-circle distance in metres, or None if the first point is missing or out of range."""
    if latitude is None or longitude is None or abs(latitude) > 90 or abs(longitude) > 180:
        return None
    first, second = math.radians(latitude), math.radians(other_latitude)
    haversine = (
        math.sin((second - first) / 2) ** 2
        + math.cos(first) * math.cos(second) * math.sin(math.radians(other_longitude - longitude) / 2) ** 2
    )
    return 2 * EARTH_RADIUS_M * math.asin(min(1.0, math.sqrt(haversine)))


@lru_cache
def _wrap_parser(parse: _CellParser, encoding: str) -> Callable[[bytes | None, str | None], str | float | None]:
    """Cells are passed as blobs, because `sqlite3` fails a statement whose text argument is invalid UTF-8."""

    @lru_cache(maxsize=16384)
    def parse_cell(cell: bytes | None, option: str | None) -> str | float | None:
        return parse(cell.decode(encoding, "replace"), option) if cell else None

    return parse_cell
