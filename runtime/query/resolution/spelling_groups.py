"""Extends a literal to the stored values that the catalog lists as other spellings of it."""

import re

from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.context.catalog import CatalogColumn
from rowtalk.runtime.context.turn_context import TurnContext

_ENDING = re.compile(r"(?<=\w{3})(?:ing|[eys])\b")
# "Snow" includes a blizzard, but "a blizzard" does not include all snow.
_SPECIFIC_CONDITION = re.compile(r"\b(?:light|heavy|partly|mostly|freezing|drizzl|blizzard|flurr|gale)")


def find_group_spellings(phrase: str, column: CatalogColumn, context: TurnContext) -> tuple[str, ...]:
    """Return the stored values of `column` in the spelling group that the normalized `phrase` is a member of."""
    group = next(
        (
            spellings
            for table, name, spellings in context.catalog.value_synonyms.get(phrase, ())
            if (table, name) == (column.table, column.name) and phrase in spellings
        ),
        (),
    )
    is_condition = column.role_name == "condition"
    if not group and not is_condition:
        return ()
    stored_values = context.kb.get_category_values(column.table, column.name)
    if not is_condition:
        return tuple(value for value in stored_values if normalize(value) in group)
    stems = {_ENDING.sub("", member) for member in (phrase, *(() if is_specific_condition(phrase, column) else group))}
    return tuple(value for value in stored_values if _ENDING.sub("", normalize(value)) in stems)


def is_specific_condition(phrase: str, column: CatalogColumn) -> bool:
    """Return whether `phrase` names only one kind of the weather in its group."""
    return column.role_name == "condition" and _SPECIFIC_CONDITION.search(phrase) is not None
