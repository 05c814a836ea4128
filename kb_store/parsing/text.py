"""Folding and word splitting, the same for stored values and for utterances."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

_APOSTROPHES = "'’‘`´ʼ"
# Combining marks belong to their word, but `\w` leaves them out.
_MARKS = (
    "\u0300-\u036f\u0483-\u0489\u0591-\u05bd\u0610-\u061a\u064b-\u065f\u0900-\u0963\u0966-\u0df3"
    "\u0e31-\u0e3a\u0e47-\u0e4e\u0eb1-\u0ebc\u0f71-\u0f84\u102b-\u103e\u17b4-\u17d3\u1dc0-\u1dff\u3099\u309a"
)
_WORD = re.compile(
    # A trailing sign distinguishes grades, blood groups and languages: B+, AB-, C#.
    r"(?<!\w)(?:[A-Za-z]|AB|ab)(?:\+\+?|[#-])(?![\w+#-])|"
    r"\d{4}-\d\d?-\d\d?(?!\d)|&|(?:(?<![\w.])\.(?=\d))?[^\W_]+"
    rf"(?:[{_MARKS}]+[^\W_]*|[{_APOSTROPHES}][^\W_]+|(?<=\d)[.,:/](?=\d)[^\W_]+)*"
)
_PLAIN_WORDS = re.compile(r"[A-Za-z0-9]++(?:(?: & | |'(?=[A-Za-z]))[A-Za-z0-9]++)*+")  # needs no tokenization
_ACCENT_OR_SPACE = re.compile(r"[\u0300-\u036f\s·]")
# Letters that Unicode does not decompose, as an English keyboard spells them.
_TRANSLITERATIONS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i", "ħ": "h", "⁄": "/", "&": "and"}
    | dict.fromkeys(_APOSTROPHES, "")
)


class Word(NamedTuple):
    """A folded word, and its character offsets in the original string."""

    text: str
    start: int
    end: int


def split_words(text: str) -> list[Word]:
    """Return the words of `text` without case, accents or punctuation. A number, date or clock time is one word."""
    return [Word(word, *match.span()) for match in _WORD.finditer(text) if (word := _fold_word(match[0]))]


def normalize(text: str) -> str:
    """Return the folded words of `text`, joined by a space."""
    plain = text if text.isascii() else text.translate(_get_latin_letters())
    if _PLAIN_WORDS.fullmatch(plain):
        return plain.lower().replace("'", "").replace("&", "and")
    return " ".join(filter(None, map(_fold_word, _WORD.findall(text))))


@cache
def _get_latin_letters() -> tuple[str, ...]:
    """Return a `str.translate` table that folds the accented Latin letters."""
    return tuple(
        _fold_word(letter) if letter >= "À" and letter.isalpha() else letter for letter in map(chr, range(0x180))
    )


def _fold_word(word: str) -> str:
    if word.isascii():
        return word.lower() if word.isalnum() else word.lower().translate(_TRANSLITERATIONS)
    unaccented = _ACCENT_OR_SPACE.sub("", unicodedata.normalize("NFKD", word).casefold())
    return unicodedata.normalize("NFC", unaccented.translate(_TRANSLITERATIONS))
