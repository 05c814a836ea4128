"""Numbers in digits or words, with a sign and a unit or currency."""

from typing import NamedTuple

from rowtalk.kb_store.parsing.text import split_words
from rowtalk.kb_store.parsing.units import find_unit
from rowtalk.runtime.values.number_words import SCALES
from rowtalk.runtime.values.tokens import TokenStream, tokenize

MAX_VALUE_LENGTH = 200  # characters

_MULTIPLIERS = SCALES | {"hundred": 100, "dozen": 12, "k": 1000, "grand": 1000, "bn": 10**9}
# A leading zero marks a code, not a number.
_NUMBER = r"((?:0|(?=\.\d)|[1-9]\d{0,2}(?:,\d{3}){1,5}|[1-9]\d{0,17})(?:\.\d{1,17})?)(?:e(\d\d?))? "
_FRACTION = r"(?:(?:a |1 )?(half|quarter)|(3) quarters|([1-3])/([2-4])) (?:of )?(?:a )?"
_APPROXIMATION = r"(?:(?:about|around|approximately|roughly|exactly|just|the|top|number|#|\+) )*"
_AMBIGUOUS_AFTER_ARTICLE = frozenset({"m", "c", "f", "g", "l", "h", "sec", "day", "week"})  # "a day off"
_COUNT_WORDS = {"once": 1, "twice": 2, "single": 1, "both": 2, "dozen": 12, "hundred": 100, "thousand": 1000}


class Quantity(NamedTuple):
    amount: float
    unit: str | None


def parse_quantity(text: str) -> Quantity | None:
    """Parse the whole of `text` as one number. An ordinal gives its rank. Returns None for any other text."""
    if len(text) > MAX_VALUE_LENGTH:
        return None
    stream = tokenize(text, split_words(text), (), is_isolated=True)
    result = match_quantity(stream, stream.skip(_APPROXIMATION, 0))
    if result is None or stream.skip(r"(?:(?:away|long|old|times|\+) )*", result[1]) != len(stream.text):
        return None
    return result[0]


def match_quantity(stream: TokenStream, start: int) -> tuple[Quantity, int] | None:
    """Return the quantity at offset `start`, and the offset after it."""
    if ordinal := stream.match(r"(\d{1,9})th ", start):
        return Quantity(float(ordinal[1]), None), ordinal.end()
    offset = stream.skip(r"(?:minus|negative) ", start)
    sign = -1 if offset > start else 1
    unit = None
    if currency := stream.match(r"([$€£¥₹]|usd|eur|gbp|chf) ", offset):
        unit, offset = find_unit(currency[1]), currency.end()
    number = _match_number(stream, offset)
    if number is None:
        return None
    amount, offset = _add_fraction(stream, *number)
    if (multiplier := stream.get_token(offset)) in _MULTIPLIERS:
        amount, offset = amount * _MULTIPLIERS[multiplier], offset + len(multiplier) + 1
    if suffix := match_unit(stream, offset):
        unit = unit or suffix[0]
        amount, offset = _add_fraction(stream, amount, suffix[1])
        amount, unit, offset = _add_minor_unit(stream, amount, unit, offset)
    if (end := stream.skip("below 0 ", offset)) > offset:
        sign, offset = -1, end
    return Quantity(sign * amount, unit), offset


def match_unit(stream: TokenStream, start: int) -> tuple[str, int] | None:
    """Return the unit at offset `start`, and the offset after it."""
    if stream.match("per cent ", start):
        return "%", start + len("per cent ")
    if speed := stream.match(r"(mi|k)\w* (?:per|a) hour ", start):
        return ("mph" if speed[1] == "mi" else "km/h"), speed.end()
    start = stream.skip(r"(?:°|deg|degrees?) (?=(?:c|f|celsius|centigrade|fahrenheit) )", start)
    token = stream.get_token(start)
    unit = find_unit(token)
    return (unit, start + len(token) + 1) if unit else None


def _match_number(stream: TokenStream, start: int) -> tuple[float, int] | None:
    if (match := stream.match(r"(19|20) (\d\d) ", start)) and stream.is_spelled(start):  # a year
        return float(match[1] + match[2]), match.end()
    if match := stream.match(_NUMBER, start):
        return float(match[1].replace(",", "")) * 10 ** int(match[2] or 0), match.end()
    if match := stream.match(_FRACTION, start):
        amount = {"half": 0.5, "quarter": 0.25}.get(match[1]) or (0.75 if match[2] else int(match[3]) / int(match[4]))
    elif match := stream.match(r"(?:a )?couple (?:of )?", start):
        amount = 2.0
    elif (match := stream.match(r"(?:a )?(\w+) ", start)) and match[1] in _COUNT_WORDS:
        return (float(_COUNT_WORDS[match[1]]), match.end()) if stream.is_isolated or match[1] != "both" else None
    elif match := stream.match("a ", start):
        amount = 1.0
        if not stream.is_isolated and stream.get_token(match.end()) in _AMBIGUOUS_AFTER_ARTICLE:
            return None
    else:
        return None
    # These words are numbers only before a unit, or when the text is known to be a number.
    is_number = stream.is_isolated or stream.get_token(match.end()) in _MULTIPLIERS or match_unit(stream, match.end())
    return (amount, match.end()) if is_number else None


def _add_fraction(stream: TokenStream, amount: float, offset: int) -> tuple[float, int]:
    match = stream.match(r"and a (half|quarter) |([1-3])/([2-4]) ", offset)
    if match is None:
        return amount, offset
    return amount + ({"half": 0.5, "quarter": 0.25}.get(match[1]) or int(match[2]) / int(match[3])), match.end()


def _add_minor_unit(stream: TokenStream, amount: float, unit: str, offset: int) -> tuple[float, str, int]:
    """Extend "2 hours" by "15 minutes", "4 dollars" by "50 cents" and "6 feet" by "2 inches"."""
    match = stream.match(r"(?:and )?(\d\d?) (\w+) ", offset)
    minor_unit = find_unit(match[2]) if match else None
    if match and minor_unit == "cent" and unit in "$€£":
        return amount + int(match[1]) / 100, unit, match.end()
    factor = {("h", "min"): 60, ("min", "sec"): 60, ("ft", "inch"): 12, ("lb", "oz"): 16}.get((unit, minor_unit or ""))
    if match and minor_unit and factor:
        return amount * factor + int(match[1]), minor_unit, match.end()
    return amount, unit, offset
