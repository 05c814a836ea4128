"""The words of dates and times, and the canonical token for each spelling."""

from functools import lru_cache

WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
WEEKDAY_CODES = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")

_VARIANTS = {
    "today": "todays 2day tday",
    "tonight": "tonights tonite 2nite tnite",
    "tomorrow": "tomorrows tmrw tmr tmw tmrrw tmoro tomoz tomo tomoro tomorro tomorow tommorow tommorrow tomarrow "
    "2moro 2morrow tomorows tommorows",
    "yesterday": "yesterdays",
    "W1": "tues teusday tusday tuseday",
    "W2": "weds wensday wendsday wednsday wedensday wenesday wendesday",
    "W3": "thur thurs thrusday thurday thusday thirsday",
    "W5": "saterday satuday",
    "M2": "febuary",
    "M9": "sept",
    "weekend": "wknd",
    "afternoon": "arvo",
    "night": "nite",
    "noon": "midday",
    "christmas": "xmas",
    "minute": "min",
    "minutes": "mins",
    "hour": "hr",
    "hours": "hrs",
    "week": "wk",
    "weeks": "wks",
    "year": "yr",
    "years": "yrs",
    "until": "till til untill",
    "through": "thru",
    "coming": "upcoming",
    "a": "an",
    "autumn": "fall",
}
# Upper-case tokens cannot collide with folded words: W0 is Monday, W0s is "Mondays", and M1 is January.
CANONICAL_TOKENS = (
    {spelling: f"W{index}" for index, name in enumerate(WEEKDAY_NAMES) for spelling in (name, name[:3])}
    | {f"{name}s": f"W{index}s" for index, name in enumerate(WEEKDAY_NAMES)}
    | {spelling: f"M{number}" for number, name in enumerate(MONTH_NAMES, 1) for spelling in (name, name[:3])}
    | {spelling: token for token, spellings in _VARIANTS.items() for spelling in spellings.split()}
)
_CORRECTABLE_WORDS = (
    *WEEKDAY_NAMES,
    *(name for name in MONTH_NAMES if len(name) > 5),
    *("today", "tonight", "tomorrow", "yesterday", "morning", "afternoon", "evening", "weekend", "christmas"),
)


def _list_deletions(word: str) -> set[str]:
    return {word[:index] + word[index + 1 :] for index in range(1, len(word) + 1)}


_WORD_BY_DELETION = {deletion: word for word in _CORRECTABLE_WORDS for deletion in _list_deletions(word)}


@lru_cache(maxsize=4096)
def correct_spelling(word: str) -> str:
    """Return the date word that is one edit from `word`, else `word`. The first letter is never edited."""
    if not 5 <= len(word) <= 11 or word.removesuffix("s") in _CORRECTABLE_WORDS:
        return word
    for stem in dict.fromkeys((word, word.removesuffix("s"))):
        for candidate in {_WORD_BY_DELETION.get(deletion) for deletion in _list_deletions(stem)}:
            is_name = candidate is not None and len(stem) < 6 and candidate.startswith(stem)  # "Frida"
            if candidate and not is_name and _is_one_edit(stem, candidate):
                return candidate
    return word


def _is_one_edit(word: str, candidate: str) -> bool:
    """A shared deletion also admits two edits. A substitution in a short word is more often a name ("Sundar")."""
    if len(word) != len(candidate):
        return word in _list_deletions(candidate) or candidate in _list_deletions(word)
    differences = [index for index, pair in enumerate(zip(word, candidate, strict=True)) if pair[0] != pair[1]]
    if len(differences) == 1:
        return len(word) > 6 or differences[0] < len(word) - 1
    return len(differences) == 2 and differences[1] - differences[0] == 1 and sorted(word) == sorted(candidate)
