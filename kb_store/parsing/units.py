"""Units of measure, and their conversion to one base unit for each dimension."""

from typing import NamedTuple


class _Unit(NamedTuple):
    dimension: str
    factor: float
    spellings: str
    zero: float = 0.0


_UNITS = {
    "mm": _Unit("length", 0.001, "millimeter millimeters millimetre millimetres"),
    "cm": _Unit("length", 0.01, "centimeter centimeters centimetre centimetres"),
    "m": _Unit("length", 1, "meter meters metre metres"),
    "km": _Unit("length", 1000, "kms kilometer kilometers kilometre kilometres"),
    "inch": _Unit("length", 0.0254, "inches"),
    "ft": _Unit("length", 0.3048, "foot feet"),
    "yd": _Unit("length", 0.9144, "yds yard yards"),
    "mi": _Unit("length", 1609.344, "mile miles"),
    "c": _Unit("temperature", 1, "°c ℃ celsius centigrade"),
    "f": _Unit("temperature", 5 / 9, "°f ℉ fahrenheit", zero=32),
    "mg": _Unit("mass", 0.001, "milligram milligrams"),
    "g": _Unit("mass", 1, "gram grams"),
    "kg": _Unit("mass", 1000, "kgs kilo kilos kilogram kilograms"),
    "tonne": _Unit("mass", 1e6, "tonnes"),
    "oz": _Unit("mass", 28.349523125, "ounce ounces"),
    "lb": _Unit("mass", 453.59237, "lbs pound pounds"),  # against a column of money it is not converted
    "ml": _Unit("volume", 0.001, "milliliter milliliters millilitre millilitres"),
    "l": _Unit("volume", 1, "liter liters litre litres"),
    "gal": _Unit("volume", 3.785411784, "gallon gallons"),
    "ms": _Unit("duration", 1 / 60_000, ""),
    "sec": _Unit("duration", 1 / 60, "secs seconds"),
    "min": _Unit("duration", 1, "mins minute minutes"),
    "h": _Unit("duration", 60, "hr hrs hour hours"),
    "day": _Unit("duration", 1440, "days"),
    "week": _Unit("duration", 10080, "weeks"),
    "km/h": _Unit("speed", 1, "kph kmh"),
    "mph": _Unit("speed", 1.609344, ""),
    "kb": _Unit("data", 0.001, ""),
    "mb": _Unit("data", 1, "megabyte megabytes"),
    "gb": _Unit("data", 1000, "gigabyte gigabytes"),
    "tb": _Unit("data", 1e6, "terabyte terabytes"),
    "kw": _Unit("power", 1, "kilowatt kilowatts"),
    "kwh": _Unit("energy", 1, ""),
    "%": _Unit("share", 1, "percent pct"),
    # Currencies are not exchanged: amounts compare by their numeric value.
    "$": _Unit("money", 1, "usd dollar dollars buck bucks"),
    "€": _Unit("money", 1, "eur euro euros"),
    "£": _Unit("money", 1, "gbp quid"),
    "¥": _Unit("money", 1, "jpy yen"),
    "₹": _Unit("money", 1, "inr rupee rupees"),
    "chf": _Unit("money", 1, "francs"),
    "cent": _Unit("money", 0.01, "¢ cents pence"),
    "degree": _Unit("unspecified", 1, "° deg degrees"),
}
# These are units only directly after the number of a known quantity. Elsewhere "ms" is a title and "s" a size.
_UNIT_BY_SUFFIX = {"ms": "ms", "msec": "ms", "milliseconds": "ms", "s": "sec", "second": "sec", "kb": "kb"}
_UNIT_BY_SPELLING = {
    spelling: name
    for name, unit in _UNITS.items()
    for spelling in (name, *unit.spellings.split())
    if spelling not in _UNIT_BY_SUFFIX
}


def find_suffix_unit(label: str) -> str | None:
    """Like `find_unit`, for the folded label of a value that is known to be a quantity."""
    return find_unit(label) or _UNIT_BY_SUFFIX.get(label)


def find_unit(word: str) -> str | None:
    """The canonical unit that a folded word or a symbol stands for."""
    return _UNIT_BY_SPELLING.get(word)


def convert_to_base_units(amount: float, unit: str | None) -> float:
    """Metres, degrees Celsius, grams, litres, minutes and so on; rounded, so that equal quantities are equal."""
    if unit is None:
        return amount
    return round((amount - _UNITS[unit].zero) * _UNITS[unit].factor, 6)


def are_comparable(unit: str | None, other: str | None) -> bool:
    """Whether both are units of one dimension."""
    return unit in _UNITS and other in _UNITS and _UNITS[unit].dimension == _UNITS[other].dimension


def convert_amount(amount: float, unit: str | None, target_unit: str | None) -> float | None:
    """Convert `amount` to `target_unit`. Returns it unchanged if either unit is unspecified, None if they conflict."""
    if unit is None or target_unit is None or unit == target_unit or "degree" in (unit, target_unit):
        return amount
    if not are_comparable(unit, target_unit):
        return None
    source, target = _UNITS[unit], _UNITS[target_unit]
    return round((amount - source.zero) * source.factor / target.factor + target.zero, 9)


def get_dimension(unit: str) -> str:
    """Return "length", "temperature", "money" and so on for a canonical `unit`."""
    return _UNITS[unit].dimension
