"""The stored words that one or more utterance words may stand for: inflected, split, joined or misspelled."""

from collections import defaultdict
from collections.abc import Collection, Container, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from rowtalk.kb_store.index.lexicon import ColumnId, Lexicon
from rowtalk.kb_store.parsing.word_forms import (
    FUNCTION_WORDS,
    get_inflections,
    get_single_edits,
    get_splits,
    is_correctable,
)

CACHE_SIZE = 4096
_MAX_JOINED_WORDS = 5
_MIN_CORRECTED_JOIN_LENGTH = 7


class Edit(IntEnum):
    """How far a candidate is from the utterance. Of two matches of one span, the lower value wins."""

    NONE = 0
    FORM = 1
    TYPO = 2
    KNOWN_WORD = 3  # a typo that is itself a word: accepted only inside a whole value


class Candidate(NamedTuple):
    """`word_count` utterance words, interpreted as the stored words `phrase` of `column`."""

    column: ColumnId
    lexicon_index: int
    phrase: str
    word_count: int
    edit: Edit


class CandidateFinder:
    """Caches its lookups, so changed lexicons need a new instance."""

    def __init__(self, lexicons: Sequence[Lexicon]) -> None:
        self._lexicons = lexicons
        self.find_forms = lru_cache(CACHE_SIZE)(self._find_forms)
        self.find_corrections = lru_cache(CACHE_SIZE)(self._find_corrections)
        self._find_concatenation = lru_cache(CACHE_SIZE)(self._look_up_concatenation)

    def find_joins(self, words: Sequence[str], start: int, known_words: Container[str]) -> list[Candidate]:
        """Return the stored words that a speech recognizer may have split into the words from index `start` on."""
        candidates: list[Candidate] = []
        for end in range(start + 2, min(start + _MAX_JOINED_WORDS, len(words)) + 1):
            parts = words[start:end]
            if (
                parts[-2][-1].isdigit()
                and parts[-1][0].isdigit()
                and not (parts[0].isalpha() or len(parts[-2]) == 1 < len(parts) - 1)
            ):
                break
            content = [part for part in parts if part not in FUNCTION_WORDS]
            has_fragment = any(part not in known_words or len(part) == 1 or part.isdigit() for part in content)
            joined = "".join(parts)
            # "to go" is not Togo and "a round" is not Around, but "in digo" is Indigo.
            if (
                has_fragment
                or len(content) == len(parts)
                or (content and len(parts) > 2 and len(joined) >= _MIN_CORRECTED_JOIN_LENGTH)
            ):
                exact = self._find_concatenation(joined, len(parts), Edit.FORM)
                candidates += exact
                is_correctable_join = has_fragment and len(parts) <= 3 and len(joined) >= _MIN_CORRECTED_JOIN_LENGTH
                if (
                    not exact
                    and is_correctable_join
                    and len(content) == len(parts)
                    and self._is_misrecognized(parts, known_words)
                ):
                    candidates += self._find_concatenation(joined, len(parts), Edit.TYPO)
        return candidates

    def _is_misrecognized(self, parts: Sequence[str], known_words: Container[str]) -> bool:
        """Return whether one of `parts` is neither a known word nor a stored one."""
        is_alphabetic = all(len(part) > 1 and part.isalpha() for part in parts)
        return is_alphabetic and any(part not in known_words and not self.find_forms(part) for part in parts)

    def _look_up_concatenation(self, joined: str, word_count: int, edit: Edit) -> tuple[Candidate, ...]:
        if edit == Edit.FORM:
            return self._build_candidates([joined, *get_inflections(joined)], word_count, edit)
        return self._build_candidates(get_single_edits(joined), word_count, edit) if is_correctable(joined) else ()

    def _find_forms(self, word: str) -> tuple[Candidate, ...]:
        splits = get_splits(word)
        columns = self._find_columns({word, *get_inflections(word), *(first for first, _ in splits)})
        candidates = [
            Candidate(*column, form, 1, Edit.NONE if form == word else Edit.FORM)
            for form in (word, *get_inflections(word))
            for column in sorted(columns.get(form, ()))
        ]
        if pairs := [(first, second) for first, second in splits if first in columns]:
            second_columns = self._find_columns({second for _, second in pairs})
            candidates += [
                Candidate(*column, f"{first} {second}", 1, Edit.FORM)
                for first, second in pairs
                for column in sorted(columns[first].intersection(second_columns.get(second, ())))
            ]
        return tuple(candidates)

    def _find_corrections(self, word: str, edit: Edit) -> tuple[Candidate, ...]:
        # A dropped letter can leave a known word shorter than the minimum length for a correction.
        if not is_correctable(word if edit == Edit.TYPO else word + "s"):
            return ()
        singulars = [form for form in get_inflections(word) if edit == Edit.TYPO and 4 < len(form) < len(word)]
        variants = get_single_edits(word).union(*map(get_single_edits, singulars)) - FUNCTION_WORDS - {word}
        return tuple(
            candidate for candidate in self._build_candidates(variants, 1, edit) if is_correctable(candidate.phrase)
        )

    def _build_candidates(self, words: Collection[str], word_count: int, edit: Edit) -> tuple[Candidate, ...]:
        columns = self._find_columns(words)
        return tuple(sorted(Candidate(*column, word, word_count, edit) for word in columns for column in columns[word]))

    def _find_columns(self, words: Collection[str]) -> dict[str, set[tuple[ColumnId, int]]]:
        columns = defaultdict(set)
        for lexicon_index, lexicon in enumerate(self._lexicons):
            for word, column in lexicon.find_columns(words):
                columns[word].add((column, lexicon_index))
        return columns
