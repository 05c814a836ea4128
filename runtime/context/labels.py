"""English labels for table and column names, and noun inflection."""

import re
from functools import lru_cache

_WORD_BOUNDARY = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[^\W\d_]{2})(?=\d)")
_IRREGULAR_PLURALS = {
    "person": "people", "child": "children", "man": "men", "woman": "women", "salesman": "salesmen", "foot": "feet",
    "tooth": "teeth", "mouse": "mice", "goose": "geese", "shelf": "shelves", "leaf": "leaves", "life": "lives",
    "knife": "knives", "wife": "wives", "half": "halves", "loaf": "loaves", "analysis": "analyses",
    "diagnosis": "diagnoses", "thesis": "theses", "criterion": "criteria", "quiz": "quizzes", "hero": "heroes",
    "potato": "potatoes", "tomato": "tomatoes", "movie": "movies", "cookie": "cookies", "calorie": "calories",
    "pie": "pies", "tie": "ties", "bus": "buses", "status": "statuses", "campus": "campuses", "bonus": "bonuses",
    "virus": "viruses", "gas": "gases", "alias": "aliases", "lens": "lenses", "menu": "menus", "taxi": "taxis",
    "sku": "skus", "cache": "caches", "headache": "headaches",
}  # fmt: skip
_IRREGULAR_SINGULARS = {plural: singular for singular, plural in _IRREGULAR_PLURALS.items()}
_INVARIANT_NOUNS = frozenset(
    {"series", "species", "news", "staff", "data", "media", "equipment", "aircraft", "sheep", "fish", "deer"}
    | {"information", "feedback", "furniture", "software", "personnel", "music", "physics", "mathematics", "clothes"}
)
_HEAD_NOUN = re.compile(r"(.*?)([^\W\d_]+)((?: (?:of|to|for|in) .*)?)")


@lru_cache(maxsize=8192)
def split_name(name: str) -> str:
    """Return the lower-case words of an identifier: "unit price" for UnitPrice and unit_price."""
    return " ".join(word for word in _WORD_BOUNDARY.split(name) if word).lower() or name


def pluralize_noun(noun: str, count: int = 2) -> str:
    """Return the form of the noun phrase `noun` that agrees with `count`: "pieces of furniture"."""
    match = _HEAD_NOUN.fullmatch(noun)
    if count == 1 or match is None:
        return noun
    prefix, head, suffix = match.groups()
    folded = head.lower()
    if folded in _IRREGULAR_PLURALS:
        head = head[0] + _IRREGULAR_PLURALS[folded][1:]
    elif folded in _INVARIANT_NOUNS or singularize_noun(folded) != folded:
        pass
    elif folded.endswith(("s", "x", "z", "ch", "sh")):
        head += "es"
    elif folded.endswith("y") and folded[-2:-1] not in "aeiou":
        head = head[:-1] + "ies"
    else:
        head += "s"
    return prefix + head + suffix


@lru_cache(maxsize=4096)
def singularize_noun(noun: str) -> str:
    """Return the singular of the lower-case noun phrase `noun`."""
    match = _HEAD_NOUN.fullmatch(noun)
    if match is None:
        return noun
    prefix, head, suffix = match.groups()
    if head in _IRREGULAR_SINGULARS:
        head = _IRREGULAR_SINGULARS[head]
    elif head in _INVARIANT_NOUNS or head in _IRREGULAR_PLURALS or len(head) < 3 or head.endswith(("ss", "us", "is")):
        pass
    elif head.endswith("ies"):
        head = head[:-3] + "y"
    elif head.endswith(("sses", "xes", "ches", "shes", "zzes")):
        head = head[:-2]
    else:
        head = head.removesuffix("s")
    return prefix + head + suffix
