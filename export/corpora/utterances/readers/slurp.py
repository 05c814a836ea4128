"""HWU64 (Liu et al. 2019), and the text of SLURP (Bastianelli et al. 2020), which has the same intents.

Both hold sentences of SLURP's test split. They are removed before any rule sees them.
"""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rowtalk.export.corpora.utterances.conversation import (
    DECLINE,
    Conversation,
    Split,
    get_comparison_key,
    get_hash_split,
)
from rowtalk.export.corpora.utterances.rules import events
from rowtalk.export.corpora.utterances.rules.clock import map_clock
from rowtalk.export.corpora.utterances.rules.coarse_intents import Rule, build_constant_rule, map_utterance
from rowtalk.export.corpora.utterances.rules.places import map_place
from rowtalk.export.corpora.utterances.rules.weather import map_weather

_IN_SCOPE_WORDS = (
    r"rem[a]?ind|cal[ae]nd|schedul|meeting|appointment|\bevents?\b|agenda"
    r"|weather|\brain|\bsnow|temperat|forecast|umbrella"
    r"|restaurant|direction|navigat|nearest|closest|near ?by|near me|traffic"
)
_OUT_OF_SCOPE_WORDS = (
    r"\b(?:play\w*|songs?|music|radio|podcasts?|audio ?books?|e ?mails?|mails?"
    r"|inbox|alarms?|wake|tweet\w*|twitter|facebook"
    r"|post|lights?|volume|mute|news|stocks?|recipes?|cook\w*|tickets?|taxi"
    r"|uber|cab|jokes?|defin\w+|dollars?|exchange|vacuum"
    r"|contacts?|lists?|games?|socket|order|president|trump|trains?|instagram"
    r"|complain\w*|louder|meaning|episode|population)\b"
)
_OUT_OF_SCOPE = (build_constant_rule(DECLINE, excludes=_IN_SCOPE_WORDS),)
_RULES: dict[str, tuple[Rule, ...]] = {
    "weather_query": (map_weather,),
    "calendar_set": (events.map_add,),
    "calendar_query": (events.map_query,),
    "calendar_remove": (events.map_cancel,),
    "datetime_query": (map_clock,),
    "transport_traffic": (map_place,),
    "transport_query": (build_constant_rule(DECLINE, r"\btrains?\b", r"station|direction"), map_place),
    "recommendation_locations": (map_place,),
    "recommendation_events": (
        build_constant_rule(DECLINE, r"\b(?:in|near|around|local|nearby|town|area)\b", r"calendar"),
    ),
    "general_praise": (build_constant_rule("thanks"),),
    "general_repeat": (build_constant_rule("repeat", r"\b(?:say|said|repeat|hear|tell|speak)\b"),),
    "general_affirm": (build_constant_rule("okay", excludes="thank"),),
    "general_greet": (build_constant_rule("hello"),),
    "general_quirky": (),
    **dict.fromkeys(
        ("general_explain", "general_negate", "general_dontcare", "general_confirm", "general_commandstop"), ()
    ),
    **dict.fromkeys(
        ("lists_query", "lists_createoradd", "lists_remove"),
        (build_constant_rule(DECLINE, r"lists?\b", rf"{_IN_SCOPE_WORDS}|to.?do"),),
    ),
}
_UNLABELLED_RULES = (
    (
        r"rem[a]?ind|cal[ae]nd|schedule|meeting|appointment|\bevents?\b",
        (events.map_cancel, events.map_add, events.map_query),
    ),
    (r"weather|\brain|\bsnow|temperat|forecast|umbrella|jacket|\b(?:hot|cold|sunny|windy|coat|warm)\b", (map_weather,)),
    (r"\b(?:time|date|day)\b", (map_clock,)),
)


class Sentence(NamedTuple):
    text: str
    intent: str | None
    split: Split


def read_hwu64(directory: Path, split: Split) -> Iterator[Conversation]:
    return _map_sentences(read_hwu64_sentences(directory), split)


def read_slurp(directory: Path, split: Split) -> Iterator[Conversation]:
    return _map_sentences(read_slurp_sentences(directory), split)


def read_hwu64_sentences(directory: Path) -> list[Sentence]:
    """Return the sentences as typed. Those that are also in SLURP's dev split are left to that."""
    dev_keys = _read_keys(directory / "slurp" / "devel.jsonl")
    return [
        Sentence(row["answer_from_user"].strip(), intent, get_hash_split(row["answer_from_anno"]))
        for row, intent in _read_hwu64_rows(directory)
        if not dev_keys & _get_row_keys(row) and "[" not in row["answer_from_user"]
    ]


def read_slurp_sentences(directory: Path) -> list[Sentence]:
    """Return the dev split, and the unlabelled sentences of `lm.txt` with HWU64's intent where it has them."""
    dev_path = directory / "slurp" / "devel.jsonl"
    excluded = _read_keys(directory / "slurp" / "test.jsonl")
    records = map(json.loads, dev_path.read_text("utf-8").splitlines())
    sentences = [Sentence(record["sentence"], f"{record['scenario']}_{record['action']}", "dev") for record in records]
    intents, held_out = dict[str, str](), _read_keys(dev_path)
    for row, intent in _read_hwu64_rows(directory):
        intents |= dict.fromkeys(_get_row_keys(row), intent)
        if get_hash_split(row["answer_from_anno"]) == "dev":
            held_out |= _get_row_keys(row)
    for text in sorted(set((directory / "slurp" / "lm.txt").read_text("utf-8").splitlines())):
        if (key := get_comparison_key(text)) not in held_out:
            sentences.append(Sentence(text.strip(), intents.get(key), "train"))
    return [sentence for sentence in sentences if get_comparison_key(sentence.text) not in excluded]


def get_rules(sentence: Sentence) -> tuple[Rule, ...]:
    if sentence.intent:
        return _RULES.get(sentence.intent, _OUT_OF_SCOPE)
    if re.search(_OUT_OF_SCOPE_WORDS, sentence.text) and not re.search(rf"{_IN_SCOPE_WORDS}|to.?do", sentence.text):
        return _OUT_OF_SCOPE
    return next((rules for pattern, rules in _UNLABELLED_RULES if re.search(pattern, sentence.text)), ())


def _map_sentences(sentences: list[Sentence], split: Split) -> Iterator[Conversation]:
    for sentence in sentences:
        if sentence.split == split and (conversation := map_utterance(sentence.text, get_rules(sentence))):
            yield conversation


def _read_hwu64_rows(directory: Path) -> Iterator[tuple[dict[str, str], str]]:
    excluded = _read_keys(directory / "slurp" / "test.jsonl")
    for path in sorted((directory / "hwu64").glob("*.csv")):
        for row in csv.DictReader(path.read_text("utf-8").splitlines(), delimiter=";"):
            if not excluded & _get_row_keys(row):
                yield row, f"{row['scenario']}_{row['intent']}"


def _get_row_keys(row: dict[str, str]) -> set[str]:
    return {get_comparison_key(row["answer_from_user"]), get_comparison_key(row["answer_from_anno"])}


def _read_keys(path: Path) -> set[str]:
    return {get_comparison_key(json.loads(line)["sentence"]) for line in path.read_text("utf-8").splitlines()}
