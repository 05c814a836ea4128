"""Schema-Guided Dialogue (Rastogi et al. 2020). Its Calendar, Weather and Restaurants services are in scope."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rowtalk.export.corpora.utterances.conversation import (
    DECLINE,
    Conversation,
    LabelledTurn,
    Split,
    build_turn,
    get_hash_split,
)
from rowtalk.export.corpora.utterances.readers.sgd_services import (
    CalendarMapper,
    RestaurantMapper,
    UserFrame,
    WeatherMapper,
)
from rowtalk.export.corpora.utterances.rules.small_talk import map_small_talk

# The other services search for doctors, hotels and attractions, which a places table may hold.
_OUT_OF_SCOPE_SERVICES = ("Banks", "Buses", "Events", "Flights", "Homes", "Media", "Movies", "Music", "RideSharing")
_BOOKING = re.compile(r"\b(?:book|reserv)", re.IGNORECASE)
_AMBIGUOUS = re.compile(r"\b(?:schedul|calendar|appointment|visit|dates?\b|when\b|events?\b)", re.IGNORECASE)
_DOMAINS = {"Calendar_1": "events", "Weather_1": "weather", "Restaurants_1": "restaurants"}


@dataclass
class _DialogMapper:
    calendar: CalendarMapper = field(default_factory=CalendarMapper)
    weather: WeatherMapper = field(default_factory=WeatherMapper)
    restaurants: RestaurantMapper = field(default_factory=RestaurantMapper)

    def map_turn(self, frame: UserFrame) -> LabelledTurn | None:
        if frame.acts <= {"THANK_YOU", "GOODBYE", "SELECT", "NEGATE"}:
            closing = map_small_talk(frame.text)
            return build_turn(frame.text, closing) if closing else None
        if frame.intent == "ReserveRestaurant" and _BOOKING.search(frame.text) and not frame.requests:
            return (
                None if re.search(r"find|search|look", frame.text, re.IGNORECASE) else build_turn(frame.text, DECLINE)
            )
        match frame.service:
            case "Calendar_1":
                return self.calendar.map_turn(frame)
            case "Weather_1":
                return self.weather.map_turn(frame)
            case "Restaurants_1":
                return self.restaurants.map_turn(frame)
        is_out_of_scope = frame.service.startswith(_OUT_OF_SCOPE_SERVICES) or _BOOKING.search(frame.text)
        if "INFORM_INTENT" in frame.acts and is_out_of_scope and not _AMBIGUOUS.search(frame.text):
            return build_turn(frame.text, DECLINE)
        return None


def read_conversations(directory: Path, split: Split) -> Iterator[Conversation]:
    for path in sorted((directory / "sgd").glob("dialogues_*.json")):
        for dialog in json.loads(path.read_bytes()):
            if get_hash_split(dialog["dialogue_id"]) == split and (conversation := map_dialog(dialog)):
                yield conversation


def map_dialog(dialog: dict[str, Any]) -> Conversation | None:
    """Keep the turns whose meaning does not depend on the replies of the corpus's own system."""
    mapper, turns, stored_values = _DialogMapper(), list[LabelledTurn](), dict[str, str]()
    domain = "out_of_scope"
    for turn in dialog["turns"]:
        if turn["speaker"] != "USER":
            continue
        frames = [_read_frame(turn["utterance"], frame) for frame in turn["frames"]]
        frame = next((frame for frame in frames if "INFORM_INTENT" in frame.acts), frames[-1])
        labelled = mapper.map_turn(frame)
        if labelled is None:
            continue
        is_closing = labelled.commands[0] in ("thanks", "bye", "okay")
        is_repeated = turns and labelled.commands == turns[-1].commands == (DECLINE,)
        if is_repeated or (is_closing and (not turns or turns[-1].commands[0] in ("thanks", "bye", "okay", DECLINE))):
            continue
        turns.append(labelled)
        stored_values |= {
            frame.informs[slot]: frame.canonical[slot]
            for slot in ("city", "cuisine", "price_range")
            if slot in frame.informs
        }
        if labelled.commands != (DECLINE,) and not is_closing:
            domain = _DOMAINS[frame.service]
    return Conversation(tuple(turns), domain, stored_values) if turns else None


def _read_frame(text: str, frame: dict[str, Any]) -> UserFrame:
    informs = [action for action in frame["actions"] if action["act"] == "INFORM"]
    return UserFrame(
        text,
        frame["service"],
        frame["state"]["active_intent"],
        frozenset(action["act"] for action in frame["actions"]),
        {action["slot"]: action["values"][0] for action in informs},
        {action["slot"]: action["canonical_values"][0] for action in informs},
        tuple(action["slot"] for action in frame["actions"] if action["act"] == "REQUEST"),
    )
