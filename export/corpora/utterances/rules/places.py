"""Derives a statement about places from an utterance."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rowtalk.export.corpora.utterances.categories import find_phrase_category
from rowtalk.export.corpora.utterances.rules.notation import format_condition, format_decline, format_query
from rowtalk.export.corpora.utterances.rules.scanner import Scanner, Span, build_word_set

NEAREST = "order by distance limit 1"
TRAVEL_TIME = (
    r"\b(?:how long|how (?:much|many) (?:time|minutes|hours)|how much longer"
    r"|eta|(?:travel|drive|driving|arrival|commute) time"
    r"|(?:what time|when) (?:will|would|should|do|can|must) (?:i|we) (?:\w+ to )?(?:arrive|leave|get|be|reach))\b"
)
_NAVIGATION = (
    r"\b(?:directions?|navigat\w+|(?:take|get|drive|guide|lead|bring|direct"
    r"|send|route) (?:me|us) (?:to|there|home|back)"
    r"|routes?|(?:how (?:do|can|would|should) (?:i|we)|how to) (?:get|go|drive|reach)"
    r"|(?:best|fastest|quickest|shortest|easiest"
    r"|the) (?:way|path)|gps|let'?s go|(?:need|want|like) to (?:go|get)(?= to| there| home)"
    r"|(?:go|get|reach) there|let'?s try|wanna go|head (?:to|there))\b"
)
_ITEMS = {
    r"\b(?:address|where(?:'s| is| are)|located|location of)\b": "address",
    (
        r"\b(?:how far(?: away)?|(?<!shortest )(?<!least )distance"
        r"|how many (?:miles|kilomet\w+|km)|how close|mileage)\b"
    ): "distance",
    r"\b(?:traffic|delays?|congest\w+|backed up|backups?)\b": "traffic",
}
_AVOIDS_TRAFFIC = (
    r"\b(?:avoid(?:s|ing)?|without|with no|has no|with (?:the )?(?:least|less|lowest"
    r"|little)(?: amount of)?|no|least(?: amount of)?)"
    r" (?:(?:all|any|the|of) )*(?:heavy )?traffic\b"
)
_FILLER = build_word_set(
    """a about along am an and any anywhere are area around at available away be best by can car check close could
    current currently display do does drive driving exact fast fastest find for from get getting give go going
    good have heavy help here hey hi how hows i id if im in is it its know let like list local locate location
    look looking looks map me my near nearby need now of ok okay on one our out pick place please position
    possible provide pull quick quickest quickly reach right search see send set shortest should show some
    somewhere start take tell thank thanks that the there this to today up us use vicinity want way we what whats
    where which will with would you bad much conditions condition situation report update easiest direct most
    route issues status alert alerts until before till takes arrive trip commute"""
)
_OWN_PLACES = {r"(?:(?:my|our) )?(?:home|house)(?: address)?": "home", r"(?:(?:my|the) )?(?:work|office|job)": "work"}


@dataclass(frozen=True)
class PlaceRequest:
    head: str | None  # None where the utterance asks for no column and no navigation
    target: str | None  # the condition on `name` or `type`
    conditions: tuple[str, ...]
    tail: str
    unchecked: tuple[str, ...]
    unknown_words: tuple[str, ...]

    def format_commands(self) -> str:
        conditions = [self.target or "#1", *self.conditions]
        return format_query(self.head or "select *", "places", conditions, self.tail, self.unchecked)


def build_place_condition(text: str, column: str | None = None) -> str:
    """Return the condition that finds the place `text`. `column` is "name" or "type" where the corpus says which."""
    for pattern, place_type in _OWN_PLACES.items():
        if match := re.fullmatch(pattern, text, re.IGNORECASE):
            return format_condition("type", next((w for w in match[0].split() if w.lower() == place_type), place_type))
    text = re.sub(r"^(?:(?:the|a|an|my|some) )+", "", text, flags=re.IGNORECASE)
    if column == "type":
        text = re.sub(
            (r"^(?:best|good|nearby|local|tea or|coffee or) " r"| (?:nearby|near me)$"), "", text, flags=re.IGNORECASE
        )
    return format_condition("type" if find_phrase_category("places", "type", text) else column or "name", text)


def parse_place_request(
    scanner: Scanner, target: Span | None, column: str | None = None, unchecked: Sequence[Span] = ()
) -> PlaceRequest:
    """`target` and `unchecked` are spans that `scanner` has consumed."""
    unchecked, conditions = list(unchecked), []
    travel_time = scanner.take_pattern(TRAVEL_TIME)
    is_nearest = scanner.take_all(r"\b(?:nearest|closest)\b")
    radius = scanner.take_pattern(
        r"\b(?:within|less than|under) (?:a )?(?P<value>[\w.]+ (?:miles?|km))(?: radius| distance)?"
    )
    avoidance = scanner.take_pattern(_AVOIDS_TRAFFIC)
    is_existence = scanner.matches(r"^[| ,]*(?:car,? )?(?:(?:is|are) there|any)\b")
    navigates = scanner.take_all(_NAVIGATION)
    found = sorted((span, item) for pattern, item in _ITEMS.items() for span in scanner.take_all(pattern)[:1])
    items = ", ".join(item for _, item in found)
    if target is None and (target := _find_target(scanner)):
        scanner.take_range(target.start, target.end)
    if radius:
        conditions.append(format_condition("distance", radius.text, "<="))
    if avoidance:
        unchecked.append(avoidance)
    asks_only_about_route = navigates and all(span.text.lower() in ("route", "the way") for span in navigates)
    if travel_time:
        head = "select distance, traffic"
        unchecked.append(travel_time)
    elif navigates and not (asks_only_about_route and items in ("traffic", "distance")):
        head = "navigate *"
    else:
        head = f"select {items}" if items else "exists *" if is_existence else ""
    return PlaceRequest(
        head or None,
        build_place_condition(target.text, column) if target else None,
        tuple(conditions),
        NEAREST if is_nearest and target else "",
        tuple(span.text for span in sorted(unchecked)),
        tuple(scanner.get_unknown_words(_FILLER)),
    )


def map_place(text: str) -> str | None:
    """Map an utterance that has no slot labels."""
    scanner = Scanner(text)
    if scanner.matches(r"\bfrom (?!here|my (?:current )?location)"):
        return None
    mode = scanner.take_all(r"\b(?:by (?:bus|train|bike|foot|subway)|on foot)\b")
    request = parse_place_request(scanner, None, unchecked=mode)
    if request.unknown_words:
        return None
    if request.target is None:
        return format_decline() if request.head == "select traffic" else None
    return request.format_commands() if request.head or request.target.startswith("type") else None


def _find_target(scanner: Scanner) -> Span | None:
    """Return the only run of unknown words, if it is a place type or directly follows a cue for a destination."""
    chunks = scanner.get_chunks(_FILLER, _FILLER)
    if len(chunks) != 1 or len(words := chunks[0].text.lower().split()) > 4 or "restaurant" in words[-1]:
        return None
    if find_phrase_category("places", "type", chunks[0].text):
        return chunks[0]
    is_cued = re.search(r"(?:\bto|\||\bis) (?:the )?$", scanner.remaining[: chunks[0].start])
    return chunks[0] if is_cued and not _FILLER.intersection(words) - {"of", "the", "and"} else None
