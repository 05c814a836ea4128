"""CamRest676 (Wen et al. 2016): restaurant searches, with the dialog state of each turn."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rowtalk.export.corpora.original_text import ARCHIVE, read_member
from rowtalk.export.corpora.utterances.conversation import Conversation, LabelledTurn, Split, build_turn
from rowtalk.export.corpora.utterances.readers.convlab import build_name_pattern, get_acts, read_dialogs
from rowtalk.export.corpora.utterances.rules.notation import format_condition, format_query
from rowtalk.export.corpora.utterances.rules.small_talk import map_small_talk

_COLUMNS = {"food": "food", "area": "area", "price range": "price", "address": "address", "phone": "phone"}
_ITEM_WORDS = {
    "address": r"address|where (?:is|are) (?:it|they)|located",
    "phone": r"phone|(?<!phone )number",
    "postcode": r"post(?:al)? ?code|zip",
    "price": r"price|cost",
    "food": r"type of (?:food|cuisine)|food type|kind of food|cuisine",
    "area": r"area|part of town",
}
_VALUE_WORDS = {"moderate": r"moderate(?:ly)?", "centre": r"cent(?:re|er|ral)"}


def read_conversations(directory: Path, split: Split) -> Iterator[Conversation]:
    rows = read_member((directory / "camrest" / ARCHIVE).read_bytes(), "data/CamRestDB.json")
    names = build_name_pattern({re.sub("^the | restaurant$", "", row["name"]) for row in rows} - {"ask"})
    for dialog in read_dialogs(directory / "camrest", split):
        if turns := tuple(_map_turns([turn for turn in dialog["turns"] if turn["speaker"] == "user"], names)):
            yield Conversation(turns, "restaurants")


def _map_turns(turns: list[dict[str, Any]], names: str) -> Iterator[LabelledTurn]:
    values: dict[str, str] = {}
    conditions: dict[str, str] = {}
    for turn in turns:
        text = turn["utterance"].strip()
        state = {
            _COLUMNS[slot]: value
            for slot, value in turn["state"]["restaurant"].items()
            if value not in ("", "dontcare")
        }
        changed = {column: value for column, value in state.items() if values.get(column) != value}
        found = {column: _find_value(text, value) for column, value in changed.items()}
        conditions = {
            column: clause for column, clause in conditions.items() if column in state and column not in changed
        }
        for column in sorted(changed, key=lambda name: text.find(found[name] or "")):
            conditions[column] = format_condition(column, found[column] or changed[column])
        requested = {_COLUMNS.get(act["slot"], act["slot"]) for act in get_acts(turn, "request")}
        offsets = {item: re.search(words, text, re.IGNORECASE) for item, words in _ITEM_WORDS.items()}
        asked = sorted((match.start(), item) for item, match in offsets.items() if match and item in requested)
        items = ", ".join(item for _, item in asked)
        if None in found.values() or len(asked) != len(requested):
            return
        if name := re.search(names, text, re.IGNORECASE):
            if not items:
                return
            yield build_turn(text, format_query(f"select {items}", "restaurants", [format_condition("name", name[0])]))
        elif state != values or not values:
            is_existence = not items and re.match(r"(?:is|are) there\b", text, re.IGNORECASE)
            head = "exists *" if is_existence else f"select {items or '*'}"
            yield build_turn(text, format_query(head, "restaurants", conditions.values()))
        elif items:
            yield build_turn(text, format_query(f"select {items}", "restaurants", ["#1"]))
        elif closing := map_small_talk(text):
            yield build_turn(text, closing)
        elif re.search(r"\b(?:anything else|any others?|another (?:one|option|restaurant))\b", text, re.IGNORECASE):
            yield build_turn(text, "more")
        values = state


def _find_value(text: str, value: str) -> str | None:
    match = re.search(rf"\b(?:{_VALUE_WORDS.get(value, re.escape(value))})(?:ern)?\b", text, re.IGNORECASE)
    return match[0] if match else None
