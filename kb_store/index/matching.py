"""Finding the stored values that an utterance mentions."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rowtalk.kb_store.index.lexicon import ColumnId, Lexicon, PhraseValues
from rowtalk.kb_store.index.word_candidates import CACHE_SIZE, Candidate, CandidateFinder, Edit
from rowtalk.kb_store.parsing.word_forms import FUNCTION_WORDS

_MAX_UNANCHORED_WORDS = 3  # a corrected known word and the function words after it


class Match(NamedTuple):
    """The words from index `start` to `end` (exclusive) mention `values` of a column."""

    start: int
    end: int
    table: str
    column: str
    values: tuple[str, ...]  # every stored spelling
    partial: bool = False  # the words are only part of each value
    fuzzy: bool = False  # a typo was corrected


class _Span(NamedTuple):
    """The words from `start` to `end`, interpreted as the adjacent stored words `phrase`."""

    start: int
    end: int
    column: ColumnId
    lexicon_index: int
    phrase: str = ""
    edit: Edit = Edit.NONE
    has_anchor: bool = False  # has a content word that is not a corrected known word

    @property
    def is_plausible(self) -> bool:
        return self.has_anchor or self.edit != Edit.KNOWN_WORD

    def append_candidate(self, candidate: Candidate) -> _Span:
        is_anchor = candidate.edit != Edit.KNOWN_WORD and candidate.phrase not in FUNCTION_WORDS
        return _Span(
            self.start,
            self.end + candidate.word_count,
            self.column,
            self.lexicon_index,
            f"{self.phrase} {candidate.phrase}" if self.phrase else candidate.phrase,
            max(self.edit, candidate.edit),
            self.has_anchor or is_anchor,
        )


class Matcher:
    """Caches its lookups, so changed lexicons need a new instance."""

    def __init__(self, lexicons: Sequence[Lexicon]) -> None:
        self._lexicons = lexicons
        self._finder = CandidateFinder(lexicons)
        self._find_values = lru_cache(CACHE_SIZE)(self._look_up_values)

    def match_values(self, words: Sequence[str], known_words: Container[str]) -> list[Match]:
        candidates = [
            [*self._finder.find_forms(word), *self._finder.find_joins(words, index, known_words)]
            for index, word in enumerate(words)
        ]
        content_indices = [index for index, word in enumerate(words) if word not in FUNCTION_WORDS]
        known_indices = []
        for index in content_indices:
            if words[index] in known_words or any(candidate.edit == Edit.NONE for candidate in candidates[index]):
                known_indices.append(index)
            else:
                candidates[index] += self._finder.find_corrections(words[index], Edit.TYPO)
        if not any(candidates):
            return []
        anchors = {index for index in content_indices if candidates[index]}
        matches = self._build_matches(candidates, words)
        # A known word is corrected only if it is next to a stored word and is not already inside a longer value.
        long_matches = (match for match in matches if not match.partial and match.end - match.start > 1)
        covered = {index for match in long_matches for index in range(match.start, match.end)}
        has_corrections = False
        for index in known_indices:
            if index not in covered and _is_next_to_anchor(index, anchors, content_indices):
                corrections = self._finder.find_corrections(words[index], Edit.KNOWN_WORD)
                candidates[index] += corrections
                has_corrections |= bool(corrections)
        return self._build_matches(candidates, words) if has_corrections else matches

    def _look_up_values(self, lexicon_index: int, column: ColumnId, phrase: str) -> PhraseValues | None:
        return self._lexicons[lexicon_index].find_values(column, phrase)

    def _build_matches(self, candidates: Sequence[Sequence[Candidate]], words: Sequence[str]) -> list[Match]:
        # By column, then by (start, end, is_partial): the least edit, and the values that it finds.
        best: defaultdict[ColumnId, dict[tuple[int, int, bool], tuple[Edit, dict[str, None]]]] = defaultdict(dict)
        spans = sorted(
            self._find_spans(candidates), key=lambda item: (item[0].start - item[0].end, item[0].edit, item[0].phrase)
        )
        for span, values in spans:
            ranges = best[span.column]
            is_nested = any(
                start <= span.start and span.end <= end and end - start > span.end - span.start
                for start, end, _ in ranges
            )
            allows_partial = (
                span.edit != Edit.KNOWN_WORD
                and not is_nested
                and _is_distinctive(words[span.start : span.end], span.phrase)
            )
            for is_partial, spellings in ((False, values.whole), (True, values.partial if allows_partial else ())):
                if spellings:
                    edit, kept = ranges.setdefault((span.start, span.end, is_partial), (span.edit, {}))
                    if edit == span.edit:
                        kept.update(dict.fromkeys(spellings))
        return [
            Match(start, end, *column, tuple(spellings), is_partial, edit >= Edit.TYPO)
            for column, ranges in best.items()
            for (start, end, is_partial), (edit, spellings) in ranges.items()
        ]

    def _find_spans(self, candidates: Sequence[Sequence[Candidate]]) -> Iterator[tuple[_Span, PhraseValues]]:
        continuations: defaultdict[tuple[int, ColumnId], list[Candidate]] = defaultdict(list)
        pending = []
        for start, group in enumerate(candidates):
            for candidate in group:
                continuations[start, candidate.column].append(candidate)
                pending.append(
                    _Span(start, start, candidate.column, candidate.lexicon_index).append_candidate(candidate)
                )
        while pending:
            span = pending.pop()
            if span.is_plausible:
                values = self._find_values(span.lexicon_index, span.column, span.phrase)
                if values is None:
                    continue
                yield span, values
            elif span.end - span.start > _MAX_UNANCHORED_WORDS:
                continue
            pending += [
                span.append_candidate(candidate)
                for candidate in continuations.get((span.end, span.column), ())
                if not span.edit == candidate.edit == Edit.KNOWN_WORD
            ]


def remove_redundant_corrections(matches: list[Match]) -> list[Match]:
    """Drop each fuzzy match whose words lie inside an exact one. Returns the others in order of position."""
    exact_ranges = {(match.start, match.end) for match in matches if not match.fuzzy}
    return sorted(
        match
        for match in matches
        if not (match.fuzzy and any(start <= match.start and match.end <= end for start, end in exact_ranges))
    )


def _is_distinctive(words: Sequence[str], phrase: str) -> bool:
    """Return whether `words`, interpreted as `phrase`, are specific enough for a partial match."""
    if " " not in phrase and len(words) > 1:
        words = [phrase]
    if words[0] in FUNCTION_WORDS or words[-1] in FUNCTION_WORDS:
        return False
    return any(word not in FUNCTION_WORDS and len(word) > 1 and any(map(str.isalpha, word)) for word in words)


def _is_next_to_anchor(index: int, anchors: Container[int], content_indices: Sequence[int]) -> bool:
    """Return whether the nearest content word on either side of `index` is in `anchors`."""
    position = content_indices.index(index)
    return any(other != index and other in anchors for other in content_indices[max(position - 1, 0) : position + 2])
