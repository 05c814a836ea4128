"""TOPv2 (Chen et al. 2020): requests with nested intents and slots."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rowtalk.export.corpora.utterances.conversation import DECLINE, Conversation, Split, build_conversation
from rowtalk.export.corpora.utterances.rules import events
from rowtalk.export.corpora.utterances.rules.notation import format_query
from rowtalk.export.corpora.utterances.rules.places import build_place_condition, parse_place_request
from rowtalk.export.corpora.utterances.rules.scanner import Scanner, Span
from rowtalk.export.corpora.utterances.rules.weather import map_weather

_OUT_OF_SCOPE_DOMAINS = ("alarm", "timer", "music", "messaging")
_CALENDAR_WORDS = re.compile(r"remind|calendar|appointment|meeting|schedule", re.IGNORECASE)
_ROUTE_SLOTS = (
    "OBSTRUCTION_AVOID",
    "PATH_AVOID",
    "PATH",
    "WAYPOINT",
    "DATE_TIME_ARRIVAL",
    "DATE_TIME_DEPARTURE",
    "DATE_TIME",
)
_HEADS = {
    "GET_DIRECTIONS": "navigate *",
    "GET_DISTANCE": "select distance",
    "GET_INFO_TRAFFIC": "select traffic",
    "GET_ESTIMATED_DURATION": "select distance, traffic",
    "GET_ESTIMATED_ARRIVAL": "select distance, traffic",
    "GET_LOCATION": None,
}


@dataclass
class Node:
    """An intent or a slot, with its character range in the utterance."""

    label: str
    start: int
    end: int = 0
    children: list[Node] = field(default_factory=list)

    def find_all(self, *labels: str) -> list[Node]:
        return [
            found
            for child in self.children
            for found in ([child] if child.label in labels else child.find_all(*labels))
        ]


def parse_annotation(text: str, annotation: str) -> Node | None:
    """Return the root intent, or None if the annotation's tokens are not those of `text`."""
    stack, offset = [Node("", 0)], 0
    for token in annotation.split():
        if token.startswith(("[IN:", "[SL:")):
            stack.append(Node(token[4:], len(text) - len(text[offset:].lstrip())))
            stack[-2].children.append(stack[-1])
        elif token == "]" and len(stack) > 1:
            stack.pop().end = offset
        elif (index := text.find(token, offset)) < 0:
            return None
        else:
            offset = index + len(token)
    return stack[0].children[0]


def read_conversations(directory: Path, split: Split) -> Iterator[Conversation]:
    for path in sorted((directory / "topv2").glob("*_train.tsv" if split == "train" else "*_eval.tsv")):
        for line in path.read_text("utf-8").splitlines()[1:]:
            domain, text, annotation = line.split("\t")
            root = parse_annotation(text, annotation)
            commands, role = map_request(domain, text, root) if root else (None, "")
            if commands:
                yield build_conversation(text, commands, role)


def map_request(domain: str, text: str, root: Node) -> tuple[str | None, str]:
    if domain == "weather":
        return _map_weather(text, root), "weather"
    if domain == "reminder":
        return _map_reminder(text, root), "events"
    if domain == "navigation":
        return _map_navigation(text, root), "places"
    # The event domain is about public events. Without a town or a category, it may mean the user's calendar.
    is_public_event = root.find_all("LOCATION") and not re.search(
        r"\b(?:my|i have|restaurants?)\b", text, re.IGNORECASE
    )
    is_out_of_scope = (domain in _OUT_OF_SCOPE_DOMAINS or is_public_event) and not _CALENDAR_WORDS.search(text)
    return DECLINE if is_out_of_scope else None, "out_of_scope"


def _map_weather(text: str, root: Node) -> str | None:
    towns = root.find_all("LOCATION")
    if len(towns) > 1:
        return None
    attributes = [text[node.start : node.end] for node in root.find_all("WEATHER_ATTRIBUTE")]
    commands = map_weather(text, (towns[0].start, towns[0].end) if towns else None, attributes)
    if commands is None or commands.startswith(DECLINE):
        return commands
    has_date = any(not text[node.start :].lower().startswith("current") for node in root.find_all("DATE_TIME"))
    return commands if root.label == "GET_WEATHER" and (not has_date or re.search(r"date [<>=]", commands)) else None


def _map_reminder(text: str, root: Node) -> str | None:
    people = {text[node.start : node.end].lower() for node in root.find_all("PERSON_REMINDED")}
    if people - {"me", "my", "i", "us", "our", "we"}:
        return None
    match root.label:
        case "CREATE_REMINDER":
            return events.map_add(text)
        case "DELETE_REMINDER":
            return events.map_cancel(text)
        case "GET_REMINDER" | "GET_REMINDER_AMOUNT" | "GET_REMINDER_DATE_TIME" | "GET_REMINDER_LOCATION":
            return events.map_query(text)
        case "UPDATE_REMINDER_DATE_TIME" if new_times := root.find_all("DATE_TIME_NEW"):
            return events.map_change(text, (new_times[0].start, new_times[-1].end))
    return None


def _map_navigation(text: str, root: Node) -> str | None:
    scanner = Scanner(text)
    if root.label not in _HEADS:
        return None
    slots = {node.label: node for node in root.children}
    destination = root if root.label == "GET_LOCATION" else slots.get("DESTINATION") or slots.get("LOCATION")
    if len(slots) < len(root.children) or {"DESTINATION", "LOCATION"} <= slots.keys() or root.find_all("GET_EVENT"):
        return None
    target, column, unchecked = _take_place(scanner, destination) if destination else (None, None, [])
    if destination and target is None:
        return None
    origin = None
    if (source := slots.get("SOURCE")) and not source.find_all("LOCATION_USER"):
        origin = scanner.take_range(source.start, source.end)
        if root.label != "GET_DISTANCE":
            unchecked.append(_take_with_preposition(scanner, source))
            if unchecked[-1] == origin:
                return None
    for node in root.children:
        is_driving = re.fullmatch(
            r"driv\w+|drove|car|(?:right )?now|today|current\w*", text[node.start : node.end], re.I
        )
        if is_driving or node.label == "UNIT_DISTANCE":
            if node.label != "UNIT_DISTANCE":
                scanner.take_range(node.start, node.end)
        elif node.label in (*_ROUTE_SLOTS, "METHOD_TRAVEL"):
            unchecked.append(_take_with_preposition(scanner, node))
    scanner.take_all(r"\b(?:between|leav(?:e|ing)|arriv(?:e|ing)|miles|expect|heading|headed)\b")
    request = parse_place_request(scanner, target, column, unchecked)
    if request.unknown_words or request.head != (_HEADS[root.label] or request.head) or len(request.unchecked) > 2:
        return None
    if destination is None:
        return DECLINE if root.label == "GET_INFO_TRAFFIC" and request.target is None else None
    if origin and root.label == "GET_DISTANCE":
        near = format_query("select *", "places", [build_place_condition(origin.text)])
        return format_query("select distance", "places", [request.target or ""], f"near ({near})", request.unchecked)
    return request.format_commands()


def _take_place(scanner: Scanner, node: Node) -> tuple[Span | None, str | None, list[Span]]:
    """Return the place's span, the column that it names, and its modifiers that cannot be checked."""
    places = node.find_all("CATEGORY_LOCATION", "POINT_ON_MAP")
    if not places:
        is_own = node.find_all("LOCATION_USER", "LOCATION_MODIFIER") or node.label == "GET_LOCATION"
        return None if is_own else scanner.take_range(node.start, node.end), None, []
    is_road = re.search(
        r"ways?\b|interstate|road|town|city|turnpike|bridge|exit", scanner.text[places[0].start : places[0].end]
    )
    if len(places) > 1 or (is_road and places[0].label == "CATEGORY_LOCATION"):
        return None, None, []
    target = scanner.take_range(places[0].start, places[0].end)
    modifiers = [
        _take_with_preposition(scanner, modifier)
        for modifier in node.find_all("LOCATION_MODIFIER")
        if not re.search(r"near|clos|local|around", scanner.text[modifier.start : modifier.end], re.IGNORECASE)
    ]
    return target, "type" if places[0].label == "CATEGORY_LOCATION" else "name", modifiers


def _take_with_preposition(scanner: Scanner, node: Node) -> Span:
    cue = (
        r"\b(?:from|in|by|on|via|using|taking|through|avoid\w*|without|with no|no"
        r"|(?:without|not) \w+ing(?: on)?) (?:(?:the|any|all) )?$"
    )
    match = re.search(cue, scanner.remaining[: node.start])
    return scanner.take_range(match.start() if match else node.start, node.end)
