"""Cardinal and ordinal numbers that are spelled in words."""

from collections.abc import Sequence

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
CARDINALS = (
    {word: value for value, word in enumerate(_SMALL.split())}
    | {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
    | {"fourty": 40}
)
ORDINALS = {word: value for value, word in enumerate(_ORDINALS.split(), 1)} | {
    "thirtieth": 30,
    "twelth": 12,
    "twelveth": 12,
    "nineth": 9,
}
SCALES = {"billion": 10**9, "million": 10**6, "thousand": 1000}
NUMBER_STARTS = frozenset({*CARDINALS, *ORDINALS, "a", "oh", "o"})


def parse_number_words(words: Sequence[str]) -> tuple[str, int] | None:
    """Return the leading number of `words` as a token ("25", "2.5", "21th", "05"), and its word count."""
    padded = [*words, "", "", ""]
    first, second = padded[:2]
    if first in ORDINALS:
        return f"{ORDINALS[first]}th", 1
    if first in ("twenty", "thirty") and ORDINALS.get(second, 10) < 10:
        return f"{CARDINALS[first] + ORDINALS[second]}th", 2
    if first in ("oh", "o", "zero") and 0 < CARDINALS.get(second, 0) < 10:
        return f"0{CARDINALS[second]}", 2
    total, end = 0, 0
    for name, scale in SCALES.items():
        group = (1, 1) if end == 0 and (first, second) == ("a", name) else _parse_hundreds(padded, end)
        if group and padded[group[1]] == name:
            total, end = total + group[0] * scale, group[1] + 1
    if group := _parse_hundreds(padded, end):
        total, end = total + group[0], group[1]
    if end == 0:
        return None
    decimals = ""
    while padded[end] == "point" and (digit := CARDINALS.get(padded[end + 1 + len(decimals)], 10)) < 10:
        decimals += str(digit)
    return (f"{total}.{decimals}", end + 1 + len(decimals)) if decimals else (str(total), end)


def _parse_hundreds(words: list[str], start: int) -> tuple[int, int] | None:
    start += start > 0 and words[start] == "and"
    group = (1, start + 1) if words[start : start + 2] == ["a", "hundred"] else _parse_tens(words, start)
    if group is None or words[group[1]] != "hundred":
        return group
    end = group[1] + 1
    remainder, end = _parse_tens(words, end + (words[end] == "and")) or (0, end)
    return group[0] * 100 + remainder, end


def _parse_tens(words: list[str], start: int) -> tuple[int, int] | None:
    value = CARDINALS.get(words[start])
    if value is None:
        return None
    ones = CARDINALS.get(words[start + 1], 0)
    return (value + ones, start + 2) if value >= 20 and 1 <= ones <= 9 else (value, start + 1)
