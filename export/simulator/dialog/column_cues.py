"""Locates the words with which a request asks for a role's column."""

import re
from collections.abc import Sequence

from rowtalk.export.simulator.utterances.request import Request

_CUES = {
    column: re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)
    for column, pattern in {
        "address": "street address|address|addresses|location|where|whereabouts|street|road",
        "distance": "how far|how close|how many miles|distances?|mileage|nearest|closest|nearer|closer|far|miles",
        "traffic": "traffic|congestion|roads|delays|hold-ups",
        "type": "type|kind|sort|category",
        "phone": "phone numbers?|telephone number|contact number|numbers?|phone|telephone|digits",
        "postcode": "postcode|post code|postal code|zip code|zip",
        "price": "price range|prices?|pricing|cost|expensive|pricey|priciest|cheapest|how much",
        "food": "cuisine|food|serves?|cooking",
        "area": "area|part of town|side of town|neighbou?rhood|district",
        "condition": "conditions|sky",
        "low": "lows?|min|minimum|how cold",
        "high": "highs?|max|maximum|how hot|how warm",
        "date": "when|date|day|timing",
        "time": "when|time|timing|start|how long",
        "room": "room|where|location|venue|place",
        "party": "who|whom|attendees|participants|guest list|party|people",
        "agenda": "agenda|topic|subject|purpose|about",
        "end_time": "end time|end|finish|wrap up|over|how long|until when",
        "recurrence": "how often|repeat|repeating|recurring",
    }.items()
}


def order_asked_columns(request: Request, keys: Sequence[str]) -> list[str]:
    """Return `keys` in the order of the template's words. "Where" asks for an event's room and its location."""
    frame = re.sub(r"\{[^}]*\}|\[[^\]]*\]", "", request.template)
    ordered = list(dict.fromkeys(keys))
    if request.profile.role in (None, "weather"):
        return ordered
    matches = {key: list(_CUES[key].finditer(frame)) if key in _CUES else [] for key in ordered}
    if all(matches.values()):
        ordered.sort(key=lambda key: matches[key][-1].start())
    if "room" in ordered and "room" not in frame.lower() and request.profile.columns["location"].is_stored:
        ordered.insert(ordered.index("room") + 1, "location")
        return [key for key in ordered if key != "room" or request.profile.columns[key].is_stored]
    return ordered


def find_cue(request: Request, key: str) -> str | None:
    """Return the last words of the utterance that refer to column `key`."""
    matches = _CUES[key].findall(request.text) if key in _CUES else []
    return matches[-1] if matches else None
