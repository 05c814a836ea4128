"""Snips (Coucke et al. 2018): seven intents with slots. Only GetWeather is in scope."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from rowtalk.export.corpora.utterances.conversation import (
    DECLINE,
    Conversation,
    Split,
    build_conversation,
    get_comparison_key,
    get_hash_split,
)
from rowtalk.export.corpora.utterances.rules.weather import map_weather

type Parts = list[dict[str, str]]

_LOCATION_SLOTS = ("city", "geographic_poi", "state", "country")  # most specific first


def read_conversations(directory: Path, split: Split) -> Iterator[Conversation]:
    paths = sorted((directory / "snips").glob("validate_*.json"))
    excluded = {get_comparison_key(_join_parts(parts)) for path in paths for _, parts in _read_file(path)}
    for path in sorted((directory / "snips").glob("train_*_full.json")):
        for intent, parts in _read_file(path):
            text = _join_parts(parts)
            if get_comparison_key(text) in excluded or get_hash_split(text) != split or "\n" in text.strip():
                continue
            if intent == "GetWeather":
                if commands := _map_weather(parts):
                    yield build_conversation(text.strip(), commands, "weather")
            elif not _may_be_search(intent, text):
                yield build_conversation(text.strip(), DECLINE, "out_of_scope")


def _may_be_search(intent: str, text: str) -> bool:
    """Return whether `text` may ask for a restaurant or a cinema, which the tables hold."""
    if intent == "BookRestaurant":
        return not re.search(r"\b(?:book|reserv|table|seat)", text, re.IGNORECASE)
    return intent == "SearchScreeningEvent" and bool(re.search(r"nearest|closest", text))


def _read_file(path: Path) -> Iterator[tuple[str, Parts]]:
    for intent, utterances in json.loads(path.read_bytes().decode("utf-8", "ignore")).items():
        for utterance in utterances:
            yield intent, utterance["data"]


def _join_parts(parts: Parts) -> str:
    return "".join(part["text"] for part in parts)


def _map_weather(parts: Parts) -> str | None:
    """The most specific location is the town. The state or country that qualifies it is blanked for the rules."""
    slots = [part.get("entity") for part in parts]
    town_slot = next((slot for slot in _LOCATION_SLOTS if slot in slots), None)
    text, location = "", None
    for part, slot in zip(parts, slots, strict=True):
        if slot and slot == town_slot and location is None:
            location = (len(text), len(text) + len(part["text"]))
            text += part["text"]
        elif slot in (*_LOCATION_SLOTS, "current_location", "spatial_relation"):
            text += " " * len(part["text"])
        else:
            text += part["text"]
    commands = map_weather(text, location, [part["text"] for part in parts if "condition" in part.get("entity", "")])
    if commands is None or ("timeRange" in slots and "date" not in commands):
        return None
    return None if "  " in commands or "second" in text else commands
