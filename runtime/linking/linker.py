"""Links an utterance to schema names, stored values, dates and numbers. It assigns no intent."""

import re
import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rowtalk.kb_store.knowledge_base import Match
from rowtalk.kb_store.parsing.text import Word, split_words
from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.linking.name_index import NameLink, get_name_index
from rowtalk.runtime.query.tree import ColumnReference
from rowtalk.runtime.values.mentions import ValueMention, find_value_mentions

_MAX_SYNONYM_WORDS = 4
_NUMBER_PREFIX = re.compile(r"(?:(?<!\w)[-−])?[$€£¥₹]?$")
_NUMBER_SUFFIX = re.compile(r"[%°$€£]?")


class OperandType(NamedTuple):
    """What a literal is compared with. "words" is a free span, such as an event's title."""

    kind: typing.Literal["text", "number", "temporal", "words"]
    column: ColumnReference | None = None


@dataclass(frozen=True, slots=True)
class LinkedUtterance:
    text: str
    words: Sequence[Word]
    name_links: Sequence[NameLink]
    value_matches: Sequence[Match]
    value_mentions: Sequence[ValueMention]

    def get_mention_spans(self, operand_type: OperandType) -> dict[int, int]:
        """Map the first word of each mention of this type to the exclusive end of the longest one."""
        spans: list[tuple[int, int]] = []
        if operand_type.kind == "number":
            spans = [(mention.start, mention.end) for mention in self.value_mentions if mention.is_numeric]
        elif operand_type.kind == "temporal":
            spans = [(mention.start, mention.end) for mention in self.value_mentions if mention.is_temporal]
        elif column := operand_type.column:
            key = column.table, column.column
            spans = [(match.start, match.end) for match in self.value_matches if (match.table, match.column) == key]
        return dict(sorted(spans))

    def get_span_text(self, start: int, end: int) -> str:
        """Return words `start` to `end` (exclusive) as typed, with a number's sign, currency or percent symbol."""
        first, last = self.words[start].start, self.words[end - 1].end
        if self.text[first].isdigit() and (prefix := _NUMBER_PREFIX.search(self.text, max(first - 2, 0), first)):
            first = prefix.start()
        if self.text[last - 1].isdigit() and (suffix := _NUMBER_SUFFIX.match(self.text, last)):
            last = suffix.end()
        return self.text[first:last]


def link_utterance(text: str, context: TurnContext, *, use_synonyms: bool = True) -> LinkedUtterance:
    words = split_words(text)
    folded_words = [word.text for word in words]
    matches = list(context.kb.match_values(folded_words, context.known_words)) if words else []
    matches = [match for match in matches if _is_in_catalog(match, context.catalog)]
    if use_synonyms:
        matches += list(_match_synonyms(folded_words, matches, context.catalog))
    name_links = list(get_name_index(context.catalog).find_links(folded_words))
    mentions = find_value_mentions(text, words, context.now, context.known_words)
    return LinkedUtterance(text, words, name_links, matches, mentions)


def _is_in_catalog(match: Match, catalog: Catalog) -> bool:
    return match.table in catalog.tables and match.column in catalog.tables[match.table].columns


def _match_synonyms(words: Sequence[str], stored_matches: Sequence[Match], catalog: Catalog) -> Iterator[Match]:
    """Words inside an exactly matched stored value keep that meaning alone: "Copper Tea" is no request for tea."""
    matched_end = 0
    for start in range(len(words)) if catalog.value_synonyms else ():
        for end in range(min(start + _MAX_SYNONYM_WORDS, len(words)), max(start, matched_end), -1):  # longest first
            phrase = " ".join(words[start:end])
            meanings = catalog.value_synonyms.get(phrase) or catalog.value_synonyms.get(phrase.removesuffix("s"))
            if meanings and not any(_covers_span(match, start, end) for match in stored_matches):
                yield from (Match(start, end, *meaning, False, False) for meaning in meanings)
                matched_end = end
                break


def _covers_span(match: Match, start: int, end: int) -> bool:
    is_exact = not match.fuzzy and (not match.partial or match.end - match.start > end - start)
    return is_exact and match.start <= start and end <= match.end
