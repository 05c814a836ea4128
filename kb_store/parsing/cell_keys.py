"""The sort key of a stored cell, given the unit or the date format of its column."""

import re
from datetime import datetime
from functools import lru_cache

from rowtalk.kb_store.parsing.dates import DateOrder, read_date, read_time
from rowtalk.kb_store.parsing.quantities import MAX_PARSED_LENGTH, read_quantity
from rowtalk.kb_store.parsing.units import convert_amount, find_suffix_unit, find_unit

_TIMESTAMP_SCALES = {"unix": 1, "unix_ms": 1000}
_DATE_ORDERS: dict[str | None, DateOrder] = {"dmy": "dmy", "mdy": "mdy"}
_THOUSANDS_POINT = re.compile(r"(?<=\d)\.(?=\d{3}(?!\d))")
_SIMPLE_QUANTITY = re.compile(r"([$€£])?(-?[0-9]{1,15}(?:\.[0-9]{1,20})?)(?: ([a-z]+))?")
CLOCK_DURATION = re.compile(r"(?:([0-9]{1,5}):)?([0-9]{1,5}):([0-5][0-9](?:\.[0-9]{1,9})?)")  # 1:02:30 is 62.5 minutes
_INTEGER = re.compile(r"-?[0-9]{1,18}")


def parse_number_key(text: str, unit: str | None) -> float | None:
    """Return the amount in `unit`. A bare number is in `unit`; one in an unknown or incomparable unit has no key."""
    if _INTEGER.fullmatch(text):
        return int(text)
    simple = _SIMPLE_QUANTITY.fullmatch(text)
    label = simple and (simple[1] or simple[3])
    amount: float | None
    if simple and not (simple[1] and simple[3]) and (not label or find_unit(label) == unit is not None):
        amount = float(simple[2])  # the usual case, which is several times faster than the full parser
    elif duration := CLOCK_DURATION.fullmatch(text.strip()):
        amount = round(int(duration[1] or 0) * 60 + int(duration[2]) + float(duration[3]) / 60, 9)
    else:
        quantity = read_quantity(text)
        cell_unit = find_suffix_unit(quantity.label) if quantity else None
        if quantity is None or (unit and quantity.label and not cell_unit):
            return None
        amount = convert_amount(quantity.amount, cell_unit, unit)
    return int(amount) if amount is not None and abs(amount) < 2**53 and amount == int(amount) else amount


def parse_decimal_comma_key(text: str, unit: str | None) -> float | None:
    """Like `parse_number_key`, for a column in which 1,234 has three decimals and 1.234 has none."""
    return parse_number_key(_THOUSANDS_POINT.sub("", text).replace(",", "."), unit)


@lru_cache(maxsize=8192)
def parse_date_keys(text: str, date_format: str | None) -> tuple[str | None, int | None]:
    """Return the ISO date and the minutes since midnight. 03/04/2027 has no date unless `date_format` is set."""
    if len(text) > MAX_PARSED_LENGTH:
        return None, None
    if date_format in _TIMESTAMP_SCALES:
        try:
            moment = datetime.fromtimestamp(float(text) / _TIMESTAMP_SCALES[date_format])
        except ValueError, OverflowError, OSError:
            return parse_date_keys(text, None)
        return moment.date().isoformat(), moment.hour * 60 + moment.minute
    candidates, clock = read_date(text, _DATE_ORDERS.get(date_format))
    days = set(candidates.values())
    return days.pop().isoformat() if len(days) == 1 else None, read_time(clock) if clock else None


def parse_time_key(text: str) -> int | None:
    """Return the minutes since midnight of a clock time, with or without a date before it."""
    if len(text) > MAX_PARSED_LENGTH:
        return None
    minutes = read_time(text)
    return parse_date_keys(text, None)[1] if minutes is None else minutes
