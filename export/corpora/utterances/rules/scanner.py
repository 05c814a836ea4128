"""Consumes the spans of an utterance, so that a rule can check that no word is unaccounted for."""

import re
from collections.abc import Container, Iterable
from datetime import datetime
from typing import NamedTuple

from rowtalk.kb_store.parsing.text import split_words
from rowtalk.runtime.values.mentions import find_value_mentions

REFERENCE_TIME = datetime(2027, 3, 1, 9)
_CONSUMED = "|"
_WAKE_WORDS = (
    r"\b(?:(?:hey|hi|hello|ok|okay)[ ,]+)?(?:olly|ollie|alexa|siri|cortana|pda|google(?! cal)|bot|assistant)\b(?!')"
)
# Before a noun, these belong to a title: "Christmas cards".
_SEASONS = r"(?:christmas|easter|halloween|thanksgiving|(?:labor|memorial|\w+'s) day|winter|summer|spring|fall)"
_NOUN = r" (?!(?:at|on|in|to|for|from|off|and|this|next|please|falls?|is|be|weather|forecast)\b)[a-z]"
_TIME_WORDS = re.compile(
    r"\b(?:\w+days?|tomor\w+|tonight|(?<!good )morning|afternoon|evening|noon|midnight|week\w*|month\w*|years?|hours?"
    r"|minutes?|daily|every(?!thing|one)\w*|[ap]\.?m(?! i\b)|o'?clock|\d+(?:st|nd|rd|th|[ap]m)"
    r"|\d+:\d+|january|february|march|april|june"
    r"|july|august|september|october|november|december|days?|night)\b(?<!birthday)(?<!birthdays)(?<!holiday)(?<!\bi am)"
)


class Span(NamedTuple):
    start: int
    end: int
    text: str


class _AllWords:
    """Stands for the known words, so that no word is taken for a misspelt date."""

    def __contains__(self, word: object) -> bool:
        return not str(word).startswith(("tom", "wed", "thu", "tue", "sat", "feb", "toni"))


def build_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def has_time_words(text: str) -> bool:
    return bool(_TIME_WORDS.search(text.lower()))


class Scanner:
    """`remaining` is the text in lower case, with each consumed character replaced by "|"."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.words = split_words(text)
        self.remaining = "".join(character.lower()[0] for character in text).replace("’", "'")
        self.take_all(_WAKE_WORDS)

    def matches(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.remaining))

    def take_range(self, start: int, end: int) -> Span:
        """Consume the words that overlap the character range."""
        words = [word for word in self.words if word.start < end and word.end > start]
        if words:
            start, end = words[0].start, words[-1].end
        self.remaining = self.remaining[:start] + _CONSUMED * (end - start) + self.remaining[end:]
        return Span(start, end, self.text[start:end])

    def take_pattern(self, pattern: str) -> Span | None:
        """Consume the first match. Return its group "value" if it has one, and otherwise all of it."""
        match = re.search(pattern, self.remaining)
        if match is None or not match[0]:
            return None
        whole = self.take_range(*match.span())
        return self.take_range(*match.span("value")) if match.groupdict().get("value") else whole

    def take_all(self, pattern: str) -> list[Span]:
        return [self.take_range(*match.span()) for match in re.finditer(pattern, self.remaining)]

    def take_times(self) -> list[Span]:
        """Consume the date and time mentions that lie wholly in the remaining text."""
        spans = []
        for mention in find_value_mentions(self.text, self.words, REFERENCE_TIME, _AllWords()):
            start, end = self.words[mention.start].start, self.words[mention.end - 1].end
            if not mention.is_temporal or _CONSUMED in self.remaining[start:end]:
                continue
            if re.search(rf"\b{_SEASONS}$", self.remaining[start:end]) and re.match(_NOUN, self.remaining[end:]):
                continue
            is_bare_number = mention.is_numeric and re.fullmatch(r"[\w-]+", self.remaining[start:end])
            if not is_bare_number or re.search(r"\b(?:at|for|to|by|from|on|the|of|until) $", self.remaining[:start]):
                spans.append(self.take_range(start, end))
        return spans

    def get_unknown_words(self, known_words: Container[str]) -> list[str]:
        return [
            word.text for word in self.words if self.remaining[word.start] != _CONSUMED and word.text not in known_words
        ]

    def get_chunks(self, leading: Container[str], trailing: Container[str]) -> list[Span]:
        """Return the runs of remaining words, without their `leading` and `trailing` words."""
        chunks = []
        for match in re.finditer(r"(?:[^|,?!;.]|(?<=\b[dm]r)\.|(?<=\bmrs)\.|\.(?=\w))+", self.remaining):
            words = [word for word in self.words if match.start() <= word.start < match.end()]
            while words and words[0].text in leading:
                del words[0]
            while words and words[-1].text in trailing:
                del words[-1]
            if words:
                chunks.append(Span(words[0].start, words[-1].end, self.text[words[0].start : words[-1].end]))
        return chunks

    def trim_span(self, span: Span, pattern: str = r"(?:(?:the|a|an|my|our) )+") -> Span:
        """Return `span` without a leading match of `pattern`."""
        match = re.match(pattern, span.text, re.IGNORECASE)
        offset = match.end() if match else 0
        return Span(span.start + offset, span.end, span.text[offset:])


def sort_clauses(clauses: Iterable[tuple[Span, str]]) -> list[str]:
    """Return the clauses in the order in which their spans were said."""
    return [clause for _, clause in sorted(clauses)]
