"""Rewrites text so that it holds only letters, spaces, apostrophes and sentence punctuation."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from rowtalk.runtime.speech.number_words import (
    spell_cardinal,
    spell_decimal,
    spell_digits,
    spell_minutes,
    spell_ordinal,
    spell_year,
)
from rowtalk.runtime.values.vocabulary import MONTH_NAMES

type _Rule = tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]

_MONTHS = tuple(name.title() for name in MONTH_NAMES)
_CURRENCIES = {
    "$": ("dollar", "dollars", "cent", "cents"),
    "€": ("euro", "euros", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
    "₹": ("rupee", "rupees", "paisa", "paise"),
    "¥": ("yen", "yen", "sen", "sen"),
}
# "~" stands for the plural ending.
_UNITS = {
    "km/h": "kilometre~ per hour", "mph": "mile~ per hour", "km": "kilometre~", "cm": "centimetre~",
    "mm": "millimetre~", "m": "metre~", "mi": "mile~", "yd": "yard~", "ft": "feet", "kg": "kilogram~",
    "mg": "milligram~", "g": "gram~", "lb": "pound~", "lbs": "pound~", "oz": "ounce~", "ml": "millilitre~",
    "l": "litre~", "L": "litre~", "gal": "gallon~", "sec": "second~", "min": "minute~", "mins": "minute~",
    "h": "hour~", "hr": "hour~", "hrs": "hour~", "kWh": "kilowatt hour~", "kW": "kilowatt~", "MB": "megabyte~",
    "GB": "gigabyte~", "TB": "terabyte~", "kcal": "calorie~", "°C": "degree~ Celsius", "°F": "degree~ Fahrenheit",
    "C": "degree~ Celsius", "F": "degree~ Fahrenheit", "°": "degree~", "%": "percent",
}  # fmt: skip
_STREET_TYPES = {
    "St": "Street", "Rd": "Road", "Ave": "Avenue", "Av": "Avenue", "Blvd": "Boulevard", "Dr": "Drive", "Ln": "Lane",
    "Ct": "Court", "Pl": "Place", "Sq": "Square", "Hwy": "Highway", "Pkwy": "Parkway", "Ter": "Terrace",
    "Cir": "Circle", "Expy": "Expressway", "Apt": "Apartment", "Ste": "Suite",
}  # fmt: skip
_TITLES = {"St": "Saint", "Dr": "Doctor", "Mt": "Mount", "Mr": "Mister"}
_DIRECTIONS = {"N": "North", "S": "South", "E": "East", "W": "West"}
_SYMBOLS = {
    "&": " and ", "@": " at ", "%": " percent ", "+": " plus ", "=": " equals ", "#": " number ", "°": " degrees ",
    "×": " times ", "<": " less than ", ">": " more than ", "’": "'", ":": ",", ";": ",", "(": ", ", ")": ", ",
    "—": ", ", "⁄": " over ",
} | {symbol: f" {names[1]} " for symbol, names in _CURRENCIES.items()}  # fmt: skip
_NUMBER = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?"


def verbalize_text(text: str) -> str:
    """Spell out the numbers, times, dates, units, phone numbers and street abbreviations in `text`."""
    text = unicodedata.normalize("NFKC", text)
    for pattern, replacement in _compile_rules():
        text = pattern.sub(replacement, text)
    text = " ".join("".join(map(_replace_symbol, text)).split())
    return re.sub(r"[ ,]*([,.?!])", r"\1", text).strip(" ,")


@cache
def _compile_rules() -> tuple[_Rule, ...]:
    """The order matters: each rule must run before a more general one consumes its digits."""
    month = "|".join(_MONTHS)
    unit = "|".join(map(re.escape, sorted(_UNITS, key=len, reverse=True)))
    currency = re.escape("".join(_CURRENCIES))
    rules: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
        (r"\b([0-9]{4})-(0[1-9]|1[0-2])(?:-([0-3][0-9])(T(?=[0-9]))?)?(?![0-9-])", _spell_iso_date),
        (r"\b([0-2]?[0-9])(?::([0-5][0-9]))?(?::[0-5][0-9])? ?([AaPp])(?:[Mm]\b|\.[Mm]\.)", _spell_time),
        (r"\b([0-2]?[0-9]):([0-5][0-9])(?::[0-5][0-9])?()(?![0-9])", _spell_time),
        (rf"\b({month}) ([0-9]{{1,2}})(?:st|nd|rd|th)?\b", lambda match: f"{match[1]} {spell_ordinal(int(match[2]))}"),
        (rf"\b([0-9]{{1,2}}) ({month})\b", lambda match: f"the {spell_ordinal(int(match[1]))} of {match[2]}"),
        (r"(?<![\w.,])\+?(?:\([0-9]+\) ?|[0-9]+[ -]){1,5}[0-9]{2,}\b(?![.,][0-9])", _spell_phone_number),
        (r"\b[A-Z]{1,2}[0-9][A-Z0-9]? [0-9][A-Z]{2}\b", lambda match: " ".join(match[0].replace(" ", ","))),
        (rf"(?<![\w])[-−](?=[{currency}]?[0-9])", "minus "),
        (r"(?<=[0-9])[-–](?=[0-9])", " to "),
        (rf"([{currency}]) ?({_NUMBER})", lambda match: _spell_money(match[1], match[2])),
        (rf"({_NUMBER}) ?([{currency}])", lambda match: _spell_money(match[2], match[1])),
        (rf"(?<![\w.])({_NUMBER}) ?({unit})(?![\w/'])", _spell_quantity),
        (r"(?<=[0-9] )([NSEW])\b\.?(?= \w)", lambda match: _DIRECTIONS[match[1]]),
        (
            rf"(\w+,? )?\b({'|'.join(_STREET_TYPES | _TITLES)})\b(\.(?= [^A-Z]|,))?(?=(\.? [A-Z])?)",
            _expand_abbreviation,
        ),
        (r"\b([0-9]{1,9})(?:st|nd|rd|th)\b", lambda match: spell_ordinal(int(match[1]))),
        (r"(?<![\w.])(?<![0-9],)(1[5-9]|20)[0-9]{2}\b(?![.,][0-9])", lambda match: spell_year(int(match[0]))),
        (r"(?<![0-9.,])[0-9]{5,}(?![0-9]|\.[0-9])", lambda match: f" {spell_digits(match[0])} "),
        (_NUMBER, lambda match: f" {spell_decimal(match[0])} "),
        (r"(?<=[^\W\d_])\.(?=[^\W\d_]{2})", " dot "),
        (r"\b(Doctor|Saint|Mount|Mister)\.", r"\1"),
    ]
    return tuple((re.compile(pattern), replacement) for pattern, replacement in rules)


def _spell_iso_date(match: re.Match[str]) -> str:
    day = f" {spell_ordinal(int(match[3]))}," if match[3] else ""
    return f"{_MONTHS[int(match[2]) - 1]}{day} {spell_year(int(match[1]))}{' at ' if match[4] else ''}"


def _spell_time(match: re.Match[str]) -> str:
    hour, minutes = int(match[1]), int(match[2] or 0)
    if hour > 23:  # a duration
        return f"{spell_cardinal(hour)} {spell_minutes(minutes)}"
    half = match[3].upper() or ("P" if hour >= 12 else "A" if match[1][0] == "0" else "")
    suffix = f"{half}M" if half else "" if minutes else "o'clock"
    return " ".join(filter(None, (spell_cardinal(hour % 12 or 12), spell_minutes(minutes), suffix)))


def _spell_phone_number(match: re.Match[str]) -> str:
    groups = re.findall("[0-9]+", match[0])
    if sum(map(len, groups)) < 7:
        return match[0]
    return ("plus " if match[0][0] == "+" else "") + ", ".join(map(spell_digits, groups))


def _spell_money(symbol: str, number: str) -> str:
    singular, plural, minor_singular, minor_plural = _CURRENCIES[symbol]
    whole, _, fraction = number.partition(".")
    if len(fraction) > 2:
        return f" {spell_decimal(number)} {plural} "
    minor = int(fraction.ljust(2, "0"))
    major_words = f"{spell_decimal(whole)} {singular if whole == '1' else plural}"
    minor_words = f"{spell_cardinal(minor)} {minor_singular if minor == 1 else minor_plural}"
    if minor == 0:
        return f" {major_words} "
    return f" {minor_words} " if whole == "0" else f" {major_words} and {minor_words} "


def _spell_quantity(match: re.Match[str]) -> str:
    if match[2] in "CF" and re.search(r"(?i)\b(room|gate|seat|flat|apt|suite|unit) $", match.string[: match.start()]):
        return f"{spell_decimal(match[1])} {match[2]}"
    return f"{spell_decimal(match[1])} {_UNITS[match[2]].replace('~', '' if match[1] == '1' else 's')} "


def _expand_abbreviation(match: re.Match[str]) -> str:
    """St and Dr are titles before a capitalised word, unless a street's name precedes them."""
    previous, abbreviation = match[1] or "", match[2]
    follows_street_name = previous[:1].isupper() or re.match(r"[0-9]+[a-z]{2} ", previous)
    is_title = match[4] and not follows_street_name
    names = (_STREET_TYPES | _TITLES) if is_title else (_TITLES | _STREET_TYPES)
    return previous + names[abbreviation]


def _replace_symbol(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isdecimal():  # of a script other than Latin
        return f" {spell_digits(character)} "
    return character if character in ",.?!'" or unicodedata.category(character)[0] in "LM" else " "
