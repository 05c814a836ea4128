"""Replaces names with random tokens, to measure whether a model copies names or has memorized them."""

import random
from collections.abc import Iterable, Mapping
from dataclasses import replace

from rowtalk.runtime.dialogs import Dialog

_CONSONANTS = "bdfgklmnprstvz"
_VOWELS = "aeiou"


def generate_replacements(tokens: Iterable[str], seed: int) -> dict[str, str]:
    """Map each token to a distinct random one, with as many words, and with numbers in the same positions."""
    rng = random.Random(seed)
    replacements: dict[str, str] = {}
    for token in sorted(set(tokens)):
        replacement = token
        while replacement == token or replacement in replacements.values():
            replacement = "_".join(_generate_word(word, rng) for word in token.split("_"))
        replacements[token] = replacement
    return replacements


def rename_values(dialog: Dialog, replacements: Mapping[str, str]) -> Dialog:
    def replace_tokens(text: str) -> str:
        return " ".join(replacements.get(token, token) for token in text.split(" "))

    turns = tuple(
        replace(
            turn,
            user=replace_tokens(turn.user),
            system=turn.system and replace_tokens(turn.system),
            entities=tuple(map(replace_tokens, turn.entities)),
        )
        for turn in dialog.turns
    )
    results = {
        table: [{column: replace_tokens(cell) for column, cell in row.items()} for row in rows]
        for table, rows in (dialog.results or {}).items()
    }
    return replace(dialog, turns=turns, results=results)


def _generate_word(word: str, rng: random.Random) -> str:
    if word.isdigit():
        return str(rng.randrange(101, 10_000))
    return "".join(rng.choice(_CONSONANTS) + rng.choice(_VOWELS) for _ in range(3)) + rng.choice(_CONSONANTS)
