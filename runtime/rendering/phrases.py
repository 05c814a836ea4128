"""Reply text as a tree, so that quoted cells keep their sources and lists can be abridged for speech."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from rowtalk.runtime.context.labels import pluralize_noun
from rowtalk.runtime.query.tree import Record
from rowtalk.runtime.reply import Copy, Source, Status

MAX_SPOKEN_ITEMS = 3


@dataclass(frozen=True, slots=True)
class Quotation:
    """Text that came from a cell (`source`), a computed value or the user's words."""

    text: str
    source: Source | None = None
    is_computed_distance: bool = False


@dataclass(frozen=True, slots=True)
class Enumeration:
    items: Sequence[Phrase]
    omitted_count: int = 0  # further items that the text only counts
    separator: str = ", "
    conjunction: str = "and"


type Phrase = str | Quotation | Enumeration | Sequence[Phrase]


@dataclass(frozen=True, slots=True)
class Message:
    """The wording of one statement's outcome."""

    phrase: Phrase
    status: Status = "ok"
    records: tuple[Record, ...] = ()  # the rows that `phrase` tells, in order
    answer: Literal["yes", "no"] | None = None
    is_question: bool = False
    told_count: int = 0  # the result rows that `phrase` tells, if they have no `records`
    caption: Phrase = ""  # `phrase` without its list of rows


def join_phrases(separator: str, phrases: Sequence[Phrase]) -> Phrase:
    return [part for phrase in phrases if phrase for part in (separator, phrase)][1:]


def join_with_conjunction(phrases: Sequence[Phrase], conjunction: str = "and") -> Phrase:
    """Join as "a, b and c". Unlike an `Enumeration`, speech keeps every item."""
    return join_phrases(f" {conjunction} ", [join_phrases(", ", phrases[:-1]), *phrases[-1:]])


def format_count(count: int, noun: str) -> Phrase:
    return [Quotation(f"{count:,}" if count >= 10_000 else str(count)), " ", pluralize_noun(noun, count)]


def get_indefinite_article(noun: str) -> str:
    folded = noun.lower()
    return "an" if folded.startswith(tuple("aeiou")) and not folded.startswith(("uni", "use", "eu")) else "a"


def capitalize_phrase(phrase: Phrase) -> Phrase:
    """Capitalize the first letter, unless it belongs to a value that is quoted as stored."""
    if isinstance(phrase, str):
        return phrase[:1].upper() + phrase[1:]
    if isinstance(phrase, Quotation):
        is_reworded = phrase.source is not None and phrase.text not in phrase.source.value
        return replace(phrase, text=phrase.text[:1].upper() + phrase.text[1:]) if is_reworded else phrase
    if isinstance(phrase, Enumeration):
        return replace(phrase, items=[*map(capitalize_phrase, phrase.items[:1]), *phrase.items[1:]])
    parts = [part for part in phrase if part]
    return [*map(capitalize_phrase, parts[:1]), *parts[1:]]


def assemble_text(phrase: Phrase, max_items: int | None = None) -> tuple[str, tuple[Copy, ...]]:
    """Return the text of `phrase` and the span of each quotation. `max_items` limits each enumeration."""
    text, copies = "", []
    for leaf in _iterate_leaves(phrase, max_items):
        if isinstance(leaf, Quotation):
            copies.append(Copy(len(text), len(text) + len(leaf.text), leaf.source))
            text += leaf.text
        else:
            text += leaf[1:] if leaf[0] == "." and text.endswith(".") else leaf
    return text, tuple(copies)


def has_computed_distance(phrase: Phrase) -> bool:
    return any(isinstance(leaf, Quotation) and leaf.is_computed_distance for leaf in _iterate_leaves(phrase, None))


def _iterate_leaves(phrase: Phrase, max_items: int | None) -> Iterator[str | Quotation]:
    if isinstance(phrase, str | Quotation):
        if phrase:
            yield phrase
    elif isinstance(phrase, Enumeration):
        items = list(phrase.items[:max_items])
        if omitted_count := phrase.omitted_count + len(phrase.items) - len(items):
            items.append([Quotation(f"{omitted_count:,}"), " more"])
        last_separator = f"{phrase.separator.strip(', ')} {phrase.conjunction} "
        joined = join_phrases(last_separator, [join_phrases(phrase.separator, items[:-1]), *items[-1:]])
        yield from _iterate_leaves(joined, max_items)
    else:
        for part in phrase:
            yield from _iterate_leaves(part, max_items)
