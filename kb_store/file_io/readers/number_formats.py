"""Application of a spreadsheet's number format to a number, without rounding any digit away."""

import operator
import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|.', re.IGNORECASE)
_SECTION = re.compile(r'(?:"[^"]*"|\\.|[^;])+')
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_CURRENCY = re.compile(r"\[\$([^\]-]*)")
_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "<>": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_PLACEHOLDERS = ("0", "#", "?", "General")


class _Mask(NamedTuple):
    literals: tuple[str, ...] = ("", "")  # the text before each integer placeholder, and after the number
    integer_digits: int = 0  # the minimum counts
    fraction_digits: int = 0
    is_percent: bool = False


def format_number(value: float, number_format: str) -> str:
    mask = _parse_mask(_select_section(value, number_format))
    magnitude = abs(value) * (100 if mask.is_percent else 1)
    integer, _, fraction = format(
        Decimal(magnitude if isinstance(magnitude, int) else f"{magnitude:.15g}"), "f"
    ).partition(".")
    integer, fraction = integer.zfill(mask.integer_digits), fraction.ljust(mask.fraction_digits, "0")
    prefix, *infixes, suffix = mask.literals
    text = ""
    for infix in reversed(infixes):  # placeholders fill from the right, and the first one takes the remaining digits
        integer, text = integer[:-1], infix + integer[-1:] + text
    return f"{'-' * (value < 0)}{prefix.lstrip()}{integer}{text}{'.' * bool(fraction)}{fraction}{suffix}"


def _select_section(value: float, number_format: str) -> str:
    for section in _SECTION.findall(number_format):
        condition = _CONDITION.search(section)
        if not condition or _COMPARISONS[condition[1]](value, float(condition[2])):
            return str(section)
    return ""


@lru_cache(maxsize=256)
def _parse_mask(section: str) -> _Mask:
    """A section that scales the number, or shows it as a fraction or in scientific notation, gives the plain mask."""
    tokens = _TOKEN.findall(section)
    if {"/", "E", "e"} & set(tokens) or re.search(r"[0#],+(?![0#,])", section):
        return _Mask()
    literals, integer_digits, fraction_digits, is_fraction = [""], 0, 0, False
    for token in tokens:
        if token == "." and not is_fraction:
            is_fraction = True
        elif token not in _PLACEHOLDERS:
            literals[-1] += _get_literal_text(token)
        elif is_fraction:
            fraction_digits += token == "0"
        else:
            integer_digits += token == "0"
            literals.append("")
    if len(literals) == 1:
        return _Mask(("", "%"), 0, fraction_digits, True) if "%" in tokens else _Mask()
    return _Mask(tuple(literals), integer_digits, fraction_digits, "%" in tokens)


def _get_literal_text(token: str) -> str:
    if token[0] == "[":
        return currency[1] if (currency := _CURRENCY.match(token)) else ""
    if token[0] in "_*,":  # padding, and the thousands separator
        return ""
    return token[1:-1] if token[0] == '"' else token.removeprefix("\\")
