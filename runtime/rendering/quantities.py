"""Formatting of computed numbers, and conversion between units."""

import math

from rowtalk.kb_store.parsing.units import are_comparable, convert_amount
from rowtalk.runtime.context.labels import pluralize_noun
from rowtalk.runtime.context.turn_context import UnitSystem

_CURRENCY_SYMBOLS = frozenset("$€£¥₹")
_ATTACHED_UNITS = {"c": "°C", "f": "°F", "degree": "°", "%": "%"}
_UNIT_NOUNS = {"mi": "mile", "inch": "inch", "day": "day", "week": "week", "h": "hour", "cent": "cent"}
_UNIT_SYMBOLS = {"kb": "kB", "mb": "MB", "gb": "GB", "tb": "TB", "kw": "kW", "kwh": "kWh", "chf": "CHF"}
_METRIC_BY_IMPERIAL = {
    "mi": "km", "ft": "m", "yd": "m", "inch": "cm", "f": "c", "lb": "kg", "oz": "g", "gal": "l", "mph": "km/h",
}  # fmt: skip
_IMPERIAL_BY_METRIC = {metric: imperial for imperial, metric in reversed(_METRIC_BY_IMPERIAL.items())}


def format_quantity(amount: float, unit: str | None, *, is_rounded: bool = False) -> str:
    """Keep every decimal except floating-point error; with `is_rounded`, two decimals or three significant digits."""
    if not math.isfinite(amount):
        return "too large to represent"
    decimals = 0
    if amount and not isinstance(amount, int):
        magnitude = math.floor(math.log10(abs(amount))) + 1
        decimals = max(2, 3 - magnitude) if is_rounded else min(9, max(2, 13 - magnitude))
    is_money = unit in _CURRENCY_SYMBOLS
    grouping = "," if is_money or abs(amount) >= 10_000 else ""
    number = format(abs(amount), grouping if isinstance(amount, int) else f"{grouping}.{decimals}f")
    whole, _, fraction = number.partition(".")
    fraction = fraction.rstrip("0")
    if is_money and unit != "¥":
        fraction = fraction.ljust(2, "0")
    number = f"{whole}.{fraction}" if fraction else whole
    sign = "-" if amount < 0 and number.strip("0.") else ""
    if unit is None or is_money:
        return f"{sign}{unit or ''}{number}"
    if unit in _ATTACHED_UNITS:
        return f"{sign}{number}{_ATTACHED_UNITS[unit]}"
    if unit in _UNIT_NOUNS:
        return f"{sign}{number} {pluralize_noun(_UNIT_NOUNS[unit], 1 if number == '1' else 2)}"
    return f"{sign}{number} {_UNIT_SYMBOLS.get(unit, unit)}"


def format_distance(metres: float, units: UnitSystem | None) -> str:
    if units == "imperial":
        miles = convert_amount(metres, "m", "mi") or 0
        if miles < 0.1:
            return format_quantity(round(convert_amount(metres, "m", "ft") or 0, -1), "ft")
        return format_quantity(round(miles, 1), "mi")
    if metres < 995:
        return format_quantity(round(metres, -1), "m")
    return format_quantity(round(metres / 1000, 1), "km")


def find_target_unit(unit: str | None, target: str | None) -> str | None:
    """Return the unit to convert `unit` to, or None if there is none. `target` is a unit or a unit system."""
    if unit is None or target is None:
        return None
    if target in ("metric", "imperial"):
        return (_METRIC_BY_IMPERIAL if target == "metric" else _IMPERIAL_BY_METRIC).get(unit)
    return target if target != unit and are_comparable(unit, target) and not are_comparable(unit, "$") else None


def format_converted(amount: float, unit: str, target_unit: str) -> str:
    converted = convert_amount(amount, unit, target_unit) or 0
    if target_unit in ("c", "f") or abs(converted) >= 1:
        converted = round(converted, 1)
    return format_quantity(converted, target_unit, is_rounded=True)
