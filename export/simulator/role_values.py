"""Loads the sample values and the category vocabulary of the four role tables from the phrase bank."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

BANK_DIRECTORY = Path(__file__).parent / "bank"
ROLE_COLUMNS = {
    "places": ("name", "type", "address", "distance", "traffic"),
    "restaurants": ("name", "food", "area", "price", "address", "phone", "postcode"),
    "weather": ("location", "date", "condition", "low", "high"),
    "events": ("event", "date", "time", "party", "room", "agenda", "end_time", "location", "recurrence"),
}


@dataclass(frozen=True, eq=False)
class Category:
    """One value of a category column. `forms` holds its phrases by form: "called", "thing", "hint", "adjective"..."""

    spellings: tuple[str, ...]
    forms: Mapping[str, list[str]] = field(default_factory=dict)
    weight: int = 1


@cache
def read_bank_toml(stem: str) -> dict[str, Any]:
    return tomllib.loads((BANK_DIRECTORY / f"{stem}.toml").read_text("utf-8"))


@cache
def get_categories(role: str, column: str) -> tuple[Category, ...]:
    """Return the values of a role's category column, or nothing if `column` is not one."""
    return tuple(
        Category(
            tuple(block["stored"]),
            {form: phrases for form, phrases in block.items() if form not in ("stored", "weight")},
            block.get("weight", 1),
        )
        for block in read_bank_toml(role).get("category", {}).get(column, ())
    )


@cache
def find_category(role: str, column: str, spelling: str) -> Category | None:
    """Return the category that has `spelling`, ignoring case."""
    categories = get_categories(role, column)
    return next((one for one in categories if spelling.lower() in map(str.lower, one.spellings)), None)


def get_event_samples(column: str) -> list[str]:
    """Return sample cells of `column`: "event", "party", "room", "agenda", or "task" for verb-phrase titles."""
    samples: list[str] = read_bank_toml("events")["text"][column]
    return samples
