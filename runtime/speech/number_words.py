"""Numbers in English words."""

_SMALL_NUMBERS = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
    "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)  # fmt: skip
_TENS = ("", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SCALES = ((10**12, "trillion"), (10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred"))
_IRREGULAR_ORDINALS = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth",
    "twelve": "twelfth",
}  # fmt: skip
MAX_CARDINAL_DIGITS = 15


def spell_cardinal(number: int) -> str:
    """`number` must not be negative."""
    if number < 20:
        return _SMALL_NUMBERS[number]
    if number < 100:
        return _TENS[number // 10] + (f" {_SMALL_NUMBERS[number % 10]}" if number % 10 else "")
    scale, scale_name = next(pair for pair in _SCALES if number >= pair[0])
    quotient, remainder = divmod(number, scale)
    return f"{spell_cardinal(quotient)} {scale_name}" + (f" {spell_cardinal(remainder)}" if remainder else "")


def spell_ordinal(number: int) -> str:
    prefix, space, last = spell_cardinal(number).rpartition(" ")
    return prefix + space + (_IRREGULAR_ORDINALS.get(last) or (last[:-1] + "ieth" if last[-1] == "y" else last + "th"))


def spell_digits(digits: str) -> str:
    """Spell each digit of `digits`, and skip other characters."""
    return " ".join(_SMALL_NUMBERS[int(digit)] for digit in digits if digit.isdecimal())


def spell_decimal(number: str) -> str:
    """Spell an unsigned number such as "1,204.5". One with a leading zero is spelled digit by digit."""
    whole, _, fraction = number.replace(",", "").partition(".")
    is_code = len(whole) > MAX_CARDINAL_DIGITS or (len(whole) > 1 and whole[0] == "0")
    words = spell_digits(whole) if is_code else spell_cardinal(int(whole or 0))
    return f"{words} point {spell_digits(fraction)}" if fraction else words


def spell_year(year: int) -> str:
    century, remainder = divmod(year, 100)
    if century < 10 or (century % 10 == 0 and remainder < 10):
        return spell_cardinal(year)
    return f"{spell_cardinal(century)} {spell_minutes(remainder) or 'hundred'}"


def spell_minutes(minutes: int) -> str:
    """Spell the two digits after an hour or a century: "" for 0, and "oh five" for 5."""
    if minutes == 0:
        return ""
    return f"oh {spell_cardinal(minutes)}" if minutes < 10 else spell_cardinal(minutes)
