"""Finds the simulator's category that a user's phrase names, such as "gas station" for "petrol"."""

from functools import cache

from rowtalk.export.simulator.role_values import Category, get_categories
from rowtalk.kb_store.parsing.text import normalize

# Words of the corpora that the simulator's vocabulary lacks.
_SYNONYMS = {
    **dict.fromkeys(("moderately", "intermediate", "average", "mid", "reasonably priced"), "moderate"),
    **dict.fromkeys(("pricey", "lavish", "luxurious", "extravagant"), "expensive"),
    **{f"{side}ern": side for side in ("north", "south", "east", "west")},
    "veg": "vegetarian",
    "friend": "friend's house",
    "pizza": "pizza place",
}


def find_phrase_category(role: str, column: str, phrase: str) -> Category | None:
    index, key = _build_phrase_index(role, column), normalize(phrase)
    forms = (*get_singular_forms(key), normalize(_SYNONYMS.get(key, "")))
    return next((index[form] for form in forms if form in index), None)


def get_singular_forms(key: str) -> tuple[str, ...]:
    """Return the normalized phrase `key`, then its possible singulars."""
    return key, key.removesuffix("s"), key.removesuffix("es"), key.removesuffix("ies") + "y"


@cache
def _build_phrase_index(role: str, column: str) -> dict[str, Category]:
    categories = get_categories(role, column)
    index = {
        normalize(phrase): category
        for form in ("thing", "verb", "ing", "adjective", "called")
        for category in reversed(categories)
        for phrase in category.forms.get(form, ())
    }
    return index | {normalize(spelling): category for category in categories for spelling in category.spellings}
