"""Replaces the values that a dialog names with others of the same kind, in utterances and statements alike."""

import calendar
import re
from collections.abc import Mapping, Sequence
from random import Random

from rowtalk.export.simulator.everyday.bank_file import BankFile, WrittenTurn
from rowtalk.export.simulator.everyday.shorthand import get_literals
from rowtalk.export.simulator.everyday.text_values import generate_text

_DATE_POOLS = (
    ("last week", "last month", "last year"),
    ("this week", "this month", "this year"),
    ("next week", "next month"),
    tuple(calendar.month_name[1:]),
)
_SUBSTITUTION_PROBABILITY = 0.7
_UNSTORED_VALUE_PROBABILITY = 0.12
_QUESTION = re.compile(r"(?:how|wh(?:at|en|ere|ich|o|ose)|is|are|was|did|do|does|has|have|any\w*|and)\b", re.IGNORECASE)


def choose_substitutions(
    turns: Sequence[WrittenTurn], bank_file: BankFile, pools: Mapping[str, Sequence[str]], random: Random
) -> dict[str, str]:
    """Return a replacement for some of the literals that occur verbatim in `turns`."""
    generators = {column.key: column.generator for table in bank_file.tables.values() for column in table.columns}
    utterances = "\n".join(turn.utterance for turn in turns)
    substitutions: dict[str, str] = {}
    literals = dict.fromkeys(get_literals(turns))
    for key, literal in literals:
        if any(literal in other and literal != other for _, other in literals):
            continue
        if "!" in generators.get(key, "!")[:2] or random.random() > _SUBSTITUTION_PROBABILITY:
            continue
        users = [turn for turn in turns if literal in turn.shorthand]
        if not all(len(_find_occurrences(literal, turn.utterance)) == 1 for turn in users):
            continue
        if len(_find_occurrences(literal, utterances)) != len(users):
            continue
        generator = generators[key].lstrip("*").split(",")[-1]
        if generator.startswith("@") and len(turns) == 1 and random.random() < _UNSTORED_VALUE_PROBABILITY:
            substitutions[literal] = generate_text(generator, random)  # usually in no row, so nothing matches
            continue
        candidate_pools: Sequence[Sequence[str]] = _DATE_POOLS
        if key in pools:
            candidate_pools = [pools[key]]
            if generator == "@person":
                candidate_pools = [
                    pools[key],
                    *zip(*(name.split(" ", 1) for name in pools[key] if " " in name), strict=True),
                ]
        pool = next((pool for pool in candidate_pools if literal in pool), ())
        unused = [
            value for value in pool if value.lower() not in utterances.lower() and value not in substitutions.values()
        ]
        if unused:
            substitutions[literal] = random.choice(unused)
    return substitutions


def apply_substitutions(utterance: str, substitutions: Mapping[str, str]) -> str:
    """A lower-case occurrence gets a lower-case replacement."""
    for literal, replacement in substitutions.items():
        for match in _find_occurrences(literal, utterance)[:1]:
            text = replacement.lower() if match[0].islower() else replacement
            utterance = utterance[: match.start()] + text + utterance[match.end() :]
    return utterance


def vary_punctuation(utterance: str, random: Random) -> str:
    """Return `utterance` as written, as a punctuated sentence, or in lower case with no final punctuation."""
    match random.choice(("written", "written", "sentence", "lower")):
        case "sentence":
            suffix = "?" if _QUESTION.match(utterance) and utterance[-1].isalnum() else ""
            return utterance[0].upper() + utterance[1:] + suffix
        case "lower":
            return utterance.lower().rstrip("?.")
    return utterance


def _find_occurrences(literal: str, text: str) -> list[re.Match[str]]:
    return list(re.finditer(rf"(?<!\w){re.escape(literal)}(?!\w)", text, re.IGNORECASE))
