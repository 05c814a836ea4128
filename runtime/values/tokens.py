"""Rewrites words as one string of canonical tokens, on which the grammar's regular expressions run.

Each token is followed by a space. Numbers are digits, ordinals end in "th", "," is a pause and "-" is a range dash.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from rowtalk.kb_store.parsing.text import Word
from rowtalk.runtime.values.number_words import NUMBER_STARTS, parse_number_words
from rowtalk.runtime.values.vocabulary import CANONICAL_TOKENS, correct_spelling

_MAX_NUMBER_WORDS = 20
_SYMBOL = re.compile(r"[$€£¥₹¢%°+#]")
_DASH = re.compile(r"[-–—−/]|\.\.")
_NUMBER_WITH_SUFFIX = re.compile(r"(?:t(?=\d\d:))?([\d.][\d.,:/]*)([a-z]*)", re.ASCII)
_PHRASES = {
    ("a", "m"): "am",
    ("p", "m"): "pm",
    ("o", "clock"): "oclock",
    ("week", "end"): "weekend",
    ("mid", "day"): "noon",
    ("after", "noon"): "afternoon",
    ("lunch", "time"): "lunchtime",
    ("dinner", "time"): "dinnertime",
    ("to", "morrow"): "tomorrow",
    ("every", "day"): "daily",
}


class Token(NamedTuple):
    text: str
    start: int  # word index
    end: int  # exclusive; equal to `start` for punctuation
    source: str = ""  # the first word, as it was spelled


@dataclass(frozen=True, slots=True)
class TokenStream:
    text: str
    tokens: dict[int, Token]  # by offset in `text`
    is_isolated: bool  # the whole text is known to be a value, so "may" and "sun" need no context

    def match(self, pattern: str, offset: int) -> re.Match[str] | None:
        return _compile_pattern(pattern).match(self.text, offset)

    def skip(self, pattern: str, offset: int) -> int:
        """Return the offset after `pattern`, or `offset` if it does not match there."""
        match = self.match(pattern, offset)
        return match.end() if match else offset

    def get_token(self, offset: int) -> str:
        return self.tokens[offset].text if offset in self.tokens else ""

    def get_previous_token(self, offset: int) -> str:
        return self.text[self.text.rfind(" ", 0, offset - 1) + 1 : offset - 1] if offset else ""

    def is_spelled(self, offset: int) -> bool:
        """Return whether the token at `offset` was written in letters."""
        return self.tokens[offset].source[:1].isalpha()


@cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    """Compile on first use, which keeps the import fast."""
    return re.compile(pattern, re.ASCII)


def tokenize(text: str, words: Sequence[Word], known_words: Container[str], *, is_isolated: bool) -> TokenStream:
    """Tokenize `words` of `text`. A word in `known_words` is never corrected as a typo."""
    starts = [0, *(word.end for word in words)]
    gaps = [text[start : word.start] for start, word in zip(starts, words, strict=False)] + [text[starts[-1] :]]
    tokens: list[Token] = []
    index = 0
    while index < len(words):
        texts, word_count = _convert_word(words, gaps, index, known_words)
        word = words[index].text
        if texts and gaps[index] != " ":
            joined = _join_digits(tokens, gaps[index], texts[0])
            if joined:
                tokens[-1] = tokens[-1]._replace(text=joined, end=index + 1)
                texts = texts[1:]
            else:
                tokens += [Token(mark, index, index) for mark in _convert_gap(tokens, gaps[index], texts[0], word)]
        for token in texts:
            if tokens and (phrase := _PHRASES.get((tokens[-1].text, token))):
                tokens[-1] = tokens[-1]._replace(text=phrase, end=index + word_count)
            else:
                tokens.append(Token(token, index, index + word_count, word))
        index += word_count
    tokens += [Token(symbol, index, index) for symbol in _SYMBOL.findall(gaps[-1])]
    tokens_by_offset, offset = {}, 0
    for entry in tokens:
        tokens_by_offset[offset] = entry
        offset += len(entry.text) + 1
    return TokenStream("".join([f"{entry.text} " for entry in tokens]), tokens_by_offset, is_isolated)


def _convert_word(
    words: Sequence[Word], gaps: list[str], index: int, known_words: Container[str]
) -> tuple[list[str], int]:
    """Return the tokens that start at word `index`, and the number of words that they cover."""
    word = words[index].text
    if word in NUMBER_STARTS:
        end = index + 1
        while end < min(len(words), index + _MAX_NUMBER_WORDS) and gaps[end] in (" ", "-"):
            end += 1
        if number := parse_number_words([entry.text for entry in words[index:end]]):
            return [number[0]], number[1]
    if word == "s" and index and not gaps[index].isspace():  # a detached possessive: "today 's"
        return [], 1
    if not word.isalpha() and word not in CANONICAL_TOKENS:
        match = _NUMBER_WITH_SUFFIX.fullmatch(word)
        if match is None:
            return [word], 1
        digits, suffix = match.groups()
        if suffix in ("st", "nd", "rd", "th"):
            return [f"{digits}th"], 1
        return ([digits, CANONICAL_TOKENS.get(suffix, suffix)] if suffix else [digits]), 1
    is_possessive = words[index].end - words[index].start > len(word) and word.endswith("s")
    if is_possessive:
        word = word[:-1]
    if word not in CANONICAL_TOKENS and word not in known_words:
        word = correct_spelling(word)
    return [CANONICAL_TOKENS.get(word, word)], 1


def _join_digits(tokens: list[Token], gap: str, following: str) -> str | None:
    """Rejoin "9 : 30" and "3 / 14"."""
    mark = gap.strip()
    if tokens and mark in (":", "/") and following.isdigit() and tokens[-1].text.replace(mark, "").isdigit():
        return f"{tokens[-1].text}{mark}{following}"
    return None


def _convert_gap(tokens: list[Token], gap: str, following: str, following_word: str) -> list[str]:
    """Return the punctuation tokens for the characters between two words."""
    marks = _SYMBOL.findall(gap)
    previous = tokens[-1] if tokens else Token("", 0, 0)
    is_digit_next = not following_word[0].isalpha()
    if is_digit_next and re.search(r"\s[-−–][$€£¥₹]?\Z", gap if tokens else f" {gap}"):
        return ["minus", *marks] if not previous.text[:1].isdigit() else ["-", *marks]
    if tokens and _DASH.search(gap):
        is_name_next = following[0] in "WM" and previous.text not in ("mid", "early", "late")
        is_range = is_digit_next or is_name_next or following in ("noon", "midnight", "today", "tomorrow", "next")
        return ["-", *marks] if is_range else marks
    is_abbreviation = len(previous.source) <= 5 and not previous.text[-1:].isdigit()
    is_pause = any(mark in gap for mark in ",;:!?\n") or ("." in gap and not is_abbreviation)
    return [",", *marks] if tokens and is_pause else marks
