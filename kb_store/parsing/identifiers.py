"""Splitting table and column names into words."""

import re
from functools import lru_cache

_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]{2})|[\W_]+")


@lru_cache(maxsize=8192)
def split_identifier(name: str) -> tuple[str, ...]:
    """Return the lower-case words of `name`: ("unit", "price") for UnitPrice and unit_price."""
    return tuple(word.lower() for word in _BOUNDARY.split(name) if word)
