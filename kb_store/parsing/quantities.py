"""Parsing a stored number with its currency or unit."""

import re
from typing import NamedTuple

from rowtalk.kb_store.parsing.units import find_unit

MAX_PARSED_LENGTH = 64  # characters; a longer cell is not a number, a date or a time
_QUANTITY = re.compile(
    r"(?:~|about |approx\.? |ca\. )?(?P<sign>[-−+(]?)(?P<currency>[$€£¥₹]|usd|eur|gbp|chf)? ?(?P<inner_sign>[-−]?)"
    r"(?:(?P<grouped>[1-9]\d{0,2}(?:[,'’\u00a0\u202f ]\d{3})+(?:\.\d+)?)"
    r"|(?P<comma>[1-9]\d{0,2}(?:[.\u00a0\u202f ]\d{3})+,\d+|\d+,\d+)"
    r"|(?P<plain>(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d\d?)?))(?P<trailing_sign>-?)"
    r"\s?(?:(?:°|deg |degrees )\s?(?=[cf]))?(?P<label>[^\W\d]+(?:/[^\W\d]+)?|[%°$€£¥₹¢℃℉])?\.?(?: away)?(?P<close>\))?"
)
_DURATION = re.compile(r"(\d+) ?(?:h|hrs?|hours?) ?(\d+) ?(?:m|mins?|minutes?)")
_MULTIPLIERS = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "bn": 1e9, "trillion": 1e12}
_CURRENCY_MULTIPLIERS = _MULTIPLIERS | {"k": 1e3, "m": 1e6, "b": 1e9}


class Quantity(NamedTuple):
    amount: float
    unit: str | None
    label: str  # the currency, or the word after the number even if it is not a unit ("4 stars")


def read_quantity(text: str) -> Quantity | None:
    """Parse a number with at most a currency before it and one word after it."""
    text = text.strip().lower()
    if len(text) > MAX_PARSED_LENGTH:
        return None
    match = _QUANTITY.fullmatch(text)
    if not match or (match["sign"] == "(") != bool(match["close"]):
        duration = _DURATION.fullmatch(text)
        return Quantity(int(duration[1]) * 60.0 + int(duration[2]), "min", "min") if duration else None
    suffix = match["label"] or ""
    if match["trailing_sign"] and suffix.isalpha() and not text.endswith(f" {suffix}"):
        return None  # a hyphen, as in "7-eleven"
    digits = match["plain"] or re.sub(
        r"[^\d.]", "", match["grouped"] or match["comma"].replace(".", "").replace(",", ".")
    )
    multiplier = (_CURRENCY_MULTIPLIERS if match["currency"] else _MULTIPLIERS).get(suffix)
    amount = round(float(digits) * multiplier, 6) if multiplier else float(digits)
    is_negative = match["sign"] not in ("", "+") or match["inner_sign"] or match["trailing_sign"]
    label = match["currency"] or ("" if multiplier else suffix)
    return Quantity(-amount if is_negative else amount, find_unit(label), label)
