"""In-Car (Eric et al. 2017): dialogs about weather, a calendar and navigation. Its slot labels are noisy."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from rowtalk.export.corpora.utterances.conversation import Conversation, LabelledTurn, Split, build_turn
from rowtalk.export.corpora.utterances.readers.convlab import build_name_pattern, get_acts, read_dialogs
from rowtalk.export.corpora.utterances.rules import events
from rowtalk.export.corpora.utterances.rules.event_draft import EventDraft
from rowtalk.export.corpora.utterances.rules.places import parse_place_request
from rowtalk.export.corpora.utterances.rules.scanner import Scanner, build_word_set
from rowtalk.export.corpora.utterances.rules.small_talk import map_small_talk
from rowtalk.export.corpora.utterances.rules.weather import WeatherRequest, parse_weather_request

type Turns = list[dict[str, Any]]

_PLACE_FILLER = build_word_set(
    """yes yeah sure great sounds perfect fine so then just screen info its their them lets work works no alright
    cool awesome that thats much very all also select choose make able as soon asap been via same"""
)
_UNCLEAR_WORDS = build_word_set(
    """other others another else instead not dont isnt cant no less least destination mile miles two but except only
    without"""
)


def read_conversations(directory: Path, split: Split) -> Iterator[Conversation]:
    dialogs = read_dialogs(directory / "incar", split)
    rows = [
        row
        for dialog in dialogs
        for turn in dialog["turns"]
        for rows in turn.get("db_results", {}).values()
        for row in rows
    ]
    names = build_name_pattern({row["poi"] for row in rows if "poi" in row} - {"home"})
    towns = build_name_pattern({row["location"] for row in rows if "location" in row})
    for dialog in dialogs:
        user_turns = [turn for turn in dialog["turns"] if turn["speaker"] == "user"]
        match dialog["domains"]:
            case ["weather"]:
                turns, domain = tuple(_map_weather(user_turns, towns)), "weather"
            case ["navigate"]:
                turns, domain = tuple(_map_navigation(user_turns, names)), "places"
            case _:
                turns, domain = tuple(_map_schedule(user_turns)), "events"
        if turns:
            yield Conversation(turns, domain)


def _map_weather(turns: Turns, towns: str) -> Iterator[LabelledTurn]:
    previous = WeatherRequest((), None)
    for turn in turns:
        text = turn["utterance"].strip()
        if closing := map_small_talk(text):
            yield build_turn(text, closing)
            continue
        town = re.search(rf"{towns}(?: city)?", text.lower())
        request = parse_weather_request(text, town.span() if town else None, allows_unknown_words=bool(town))
        if not isinstance(request, WeatherRequest) or not (request.conditions or request.question):
            return
        previous = request.merge_previous(previous)
        yield build_turn(text, previous.format_commands())


def _map_navigation(turns: Turns, names: str) -> Iterator[LabelledTurn]:
    has_result = False
    for turn in turns:
        text = turn["utterance"].strip()
        if closing := map_small_talk(text):
            yield build_turn(text, closing)
            continue
        scanner = Scanner(text)
        target, column = scanner.take_pattern(names), "name"
        types = [act for act in get_acts(turn, "inform") if act["slot"] == "poi_type" and "start" in act]
        if target is None and types:
            target, column = scanner.take_range(types[0]["start"], types[0]["end"]), "type"
        scanner.take_all(rf"\b(?:{'|'.join(sorted(_PLACE_FILLER))})\b(?!'| traffic| heavy)|\b(?:that|it)'s\b")
        request = parse_place_request(scanner, target, column)
        is_labelled = target or (has_result and request.head and not types and request.target is None)
        is_clear = not _UNCLEAR_WORDS.intersection(request.unknown_words) if is_labelled else not request.unknown_words
        is_clear = (
            is_clear
            and not scanner.matches(r"\d|\bwhich\b(?! one is it)|\bor\b")
            and not (target and re.search("near|clos", target.text, re.IGNORECASE))
        )
        if has_result and target is None and (request.target or "").startswith("name"):
            continue
        if is_clear and request.target:
            has_result = True
            yield build_turn(text, request.format_commands())
        elif (
            is_clear and has_result and request.head not in (None, "exists *") and not re.search("est one|other", text)
        ):
            yield build_turn(text, replace(request, conditions=()).format_commands())
        elif not has_result:
            return


def _map_schedule(turns: Turns) -> Iterator[LabelledTurn]:
    draft, has_result = EventDraft(), False
    for turn in turns:
        text = turn["utterance"].strip()
        is_question = re.search(r"\b(?:what|when|who|where|which|check|find|tell|do i)\b", text, re.IGNORECASE)
        assignments = None if is_question else events.parse_add(text, requires_verb=not draft.is_started)
        if closing := map_small_talk(text):
            yield build_turn(text, closing)
        elif isinstance(assignments, list) and not has_result:
            is_unlabelled = "event" not in {act["slot"] for act in get_acts(turn, "inform")}
            if draft.is_started and (not assignments or ("title" in dict(assignments) and is_unlabelled)):
                return
            yield draft.add_turn(text, assignments)
        elif is_question and not draft.is_started and (query := events.map_query(text)):
            if " where " not in query and has_result:
                if not query.startswith("select") or "*" in query:
                    return
                query += " where #1"
            elif has_result and "event =" not in query:
                return
            has_result = True
            yield build_turn(text, query)
        else:
            return
