"""Inflections, compound splits and single-edit variants of a folded word."""

from collections.abc import Sequence
from functools import lru_cache
from string import ascii_lowercase

ARTICLES = ("the", "a", "an")
_FUNCTION_WORD_LIST = (
    "a about after all am an and any are as at be been before but by can could did do does for from had has have he "
    "her here him his how i id if ill im in into is it its ive me my no not of off on one or our out over she should "
    "so some than that thats the their them then there theres these they this those to up us was we were what whats "
    "when where wheres which who whos why will with would you your"
)
FUNCTION_WORDS = frozenset(_FUNCTION_WORD_LIST.split())
MIN_CORRECTED_LENGTH = 4
_MAX_WORD_LENGTH = 30  # longer words are neither split nor corrected
_MIN_STEM_LENGTH = 3
_SUFFIXES = (("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe"), ("men", "man"))  # plural, singular


@lru_cache(maxsize=8192)
def get_inflections(word: str) -> tuple[str, ...]:
    """Return the plurals and singulars of `word`. Folding drops apostrophes, so these cover possessives."""
    if word in FUNCTION_WORDS or len(word) < _MIN_STEM_LENGTH or word[-1].isdigit():
        return ()
    forms = [
        word.removesuffix(old) + new
        for plural, singular in _SUFFIXES
        for old, new in ((plural, singular), (singular, plural))
        if word.endswith(old) and (plural != "es" or word.removesuffix(old).endswith(("s", "x", "z", "ch", "sh", "o")))
    ]
    return tuple(form for form in forms if len(form) >= _MIN_STEM_LENGTH and form not in FUNCTION_WORDS)


@lru_cache(maxsize=8192)
def get_splits(word: str) -> tuple[tuple[str, str], ...]:
    """Return the word pairs whose concatenation is `word`, its singular or its plural."""
    if word in FUNCTION_WORDS or not 4 <= len(word) <= _MAX_WORD_LENGTH:
        return ()
    forms = (word, *(form for form in get_inflections(word) if len(form) < len(word) or form == word + "s"))
    return tuple((form[:index], form[index:]) for form in forms for index in range(1, len(form)))


def is_correctable(word: str) -> bool:
    return MIN_CORRECTED_LENGTH <= len(word) <= _MAX_WORD_LENGTH and not any(map(str.isdigit, word))


def get_single_edits(word: str) -> set[str]:
    """Return every string one deletion, transposition, substitution or insertion away from `word`."""
    alphabet = ascii_lowercase if word.isascii() else _get_alphabet(ord(max(word)) >> 7)
    cuts = [(word[:index], word[index:], word[index + 1 :]) for index in range(len(word) + 1)]
    edits = {head + letter + tail for head, *tails in cuts for tail in tails for letter in alphabet}
    edits.update(head + rest for head, _, rest in cuts)
    edits.update(head + rest[0] + tail[0] + rest[1:] for head, tail, rest in cuts if rest)
    return edits - {word}


def find_nearest_word(word: str, candidates: Sequence[str], max_edits: int) -> str | None:
    """Return the first candidate at the least edit distance, if at most `max_edits`. A transposition is one edit."""
    from rapidfuzz import distance, process  # slow to import, and few utterances need it

    best = process.extractOne(word, candidates, scorer=distance.OSA.distance, score_cutoff=max_edits)
    return best[0] if best else None


@lru_cache(maxsize=64)
def _get_alphabet(block: int) -> str:
    """Return the folded letters among the 128 code points of `block`."""
    letters = map(chr, range(block << 7, (block + 1) << 7))
    return "".join(letter for letter in letters if letter.isalpha() and letter == letter.casefold())
