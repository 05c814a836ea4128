"""Maps the user turns of SGD's three in-scope services. Each mapper holds the constraints of one dialog."""

import re
from dataclasses import dataclass, field, replace

from rowtalk.export.corpora.utterances.conversation import LabelledTurn, build_turn
from rowtalk.export.corpora.utterances.rules.event_draft import EventDraft
from rowtalk.export.corpora.utterances.rules.notation import format_condition, format_decline, format_query, quote_text
from rowtalk.export.corpora.utterances.rules.scanner import Scanner, has_time_words
from rowtalk.export.corpora.utterances.rules.times import are_compatible
from rowtalk.export.corpora.utterances.rules.weather import WeatherRequest, parse_weather_request, trim_town
from rowtalk.kb_store.parsing.word_forms import FUNCTION_WORDS

_REFERS_BACK = re.compile(
    r"\b(?:(?:that|same|this) (?:day|date|time|area|city|place)|(?<!is )(?<!are )there|then)\b", re.I
)
_COMMON_WORDS = {*FUNCTION_WORDS, "please", "restaurant", "restaurants", "food", "weather", "find", "check", "thanks"}
_PRICE_WORDS = {
    "cheap": r"cheap|inexpensive|budget|low[- ]cost",
    "moderate": r"moderate(?:ly)?|average|intermediate|affordabl[ey]|economical|reasonabl[ey]|not (?:very|too) \w+",
    "expensive": r"(?<!not )(?<!not very )(?<!too )expensive|pricey|high[- ]end|upscale|lavish|luxurious|extravagant",
}
_UNAVAILABLE_WORDS = {
    "has_live_music": r"live (?:music|bands?|entertainment)|music",
    "serves_alcohol": r"alcohol(?:ic)?|liquor|booze|drinks|cocktails|wine|beer",
}
_REQUESTED_COLUMNS = {
    "street_address": ("address", r"address|where|locat"),
    "phone_number": ("phone", r"phone|number|contact|call|reach"),
    "price_range": ("price", r"pric|expens|cost|cheap|afford"),
    "cuisine": ("food", r"food|cuisine|serve"),
}


@dataclass(frozen=True)
class UserFrame:
    text: str
    service: str
    intent: str
    acts: frozenset[str]
    informs: dict[str, str]  # by slot, as said
    canonical: dict[str, str]
    requests: tuple[str, ...]

    def find_words(self, pattern: str) -> str | None:
        match = re.search(rf"\b(?:{pattern})\b", self.text, re.IGNORECASE)
        return match[0] if match else None

    def has_unlabelled_name(self) -> bool:
        """Return whether a capitalised word is in no slot. The corpus omits a value that its system already knows."""
        names = re.findall(r"(?<=[a-z,] )[A-Z][a-z]+", self.text)
        labelled = " ".join(self.informs.values())
        return any(
            name not in labelled and not has_time_words(name) and name.lower() not in _COMMON_WORDS for name in names
        )

    def find_times(self, *slots: str) -> list[str] | None:
        """Return the time mentions, or None unless they cover the values of `slots` and nothing else."""
        scanner = Scanner(self.text)
        for slot in self.informs.keys() - set(slots):
            scanner.take_pattern(re.escape(self.informs[slot].lower()))
        texts = [
            span.text for span in scanner.take_times() if not re.fullmatch(r"(?:right )?now|currently", span.text, re.I)
        ]
        expected = [self.informs[slot] for slot in slots if slot in self.informs]
        is_covered = not has_time_words(re.sub(r"\bday\b", "", scanner.remaining)) and bool(texts) == bool(expected)
        return texts if is_covered and len(texts) <= len(expected) and are_compatible(texts) else None


@dataclass
class WeatherMapper:
    previous: WeatherRequest | None = None
    is_lost: bool = False  # a turn with constraints was skipped

    def map_turn(self, frame: UserFrame) -> LabelledTurn | None:
        if frame.requests and not frame.informs:
            words = frame.find_words(r"humidity|wind ?speed|speed of the wind|how humid")
            return build_turn(frame.text, format_decline(words)) if words else None
        if not (frame.informs or "INFORM_INTENT" in frame.acts):
            return None
        city = frame.informs.get("city")
        offset = frame.text.find(city) if city else -1
        location = (offset, offset + len(city)) if city and offset >= 0 else None
        request = parse_weather_request(frame.text, location, allows_unknown_words=True)
        is_clear = (
            frame.find_times("date") is not None and bool(city) == bool(location) and not frame.has_unlabelled_name()
        )
        if (
            self.is_lost
            or not is_clear
            or not isinstance(request, WeatherRequest)
            or (self.previous is None and _REFERS_BACK.search(frame.text))
        ):
            self.is_lost = True
            return None
        if request.question and "cool" in frame.text.lower():
            request = replace(request, question=None)
        self.previous = request.merge_previous(self.previous) if self.previous else request
        return build_turn(frame.text, self.previous.format_commands())


@dataclass
class RestaurantMapper:
    conditions: dict[str, str] = field(default_factory=dict)
    has_result: bool = False
    is_lost: bool = False

    def map_turn(self, frame: UserFrame) -> LabelledTurn | None:
        if self.is_lost:
            return None
        if frame.requests:
            return (
                self._map_request(frame)
                if self.has_result and not (frame.informs or frame.has_unlabelled_name())
                else None
            )
        if frame.intent != "FindRestaurants":
            return None
        if frame.acts == {"REQUEST_ALTS"}:
            return build_turn(frame.text, "more") if self.has_result else None
        if not (frame.informs or "INFORM_INTENT" in frame.acts):
            return None
        found, unchecked = [], []
        for slot, value in frame.informs.items():
            if value == "dontcare":
                self.conditions.pop({"price_range": "price", "cuisine": "food"}.get(slot, slot), None)
            elif slot in _UNAVAILABLE_WORDS:
                unchecked.append(frame.find_words(_UNAVAILABLE_WORDS[slot]))
            elif slot == "price_range":
                price = {"inexpensive": "cheap", "very expensive": "expensive"}.get(value, value)
                words = frame.find_words(_PRICE_WORDS[price])
                # The corpus labels "affordable" and "economical" as moderate, which other users mean as cheap.
                found.append(("price", None if not words or re.match("afford|econom|not ", words, re.I) else words))
            else:
                found.append(("area", trim_town(value)) if slot == "city" else ("food", value))
        if (
            None in unchecked
            or frame.has_unlabelled_name()
            or any(not words or words not in frame.text for _, words in found)
        ):
            self.is_lost = True
            return None
        for column, words in sorted(found, key=lambda pair: frame.text.find(pair[1] or "")):
            self.conditions.pop(column, None)
            self.conditions[column] = format_condition(column, words or "")
        self.has_result = True
        query = format_query("select *", "restaurants", self.conditions.values(), "", list(filter(None, unchecked)))
        return build_turn(frame.text, query)

    def _map_request(self, frame: UserFrame) -> LabelledTurn | None:
        asked, unchecked = [], []
        for slot in frame.requests:
            if slot in _UNAVAILABLE_WORDS and (words := frame.find_words(_UNAVAILABLE_WORDS[slot])):
                unchecked.append(words)
            elif slot in _REQUESTED_COLUMNS and (match := re.search(_REQUESTED_COLUMNS[slot][1], frame.text, re.I)):
                asked.append((match.start(), _REQUESTED_COLUMNS[slot][0]))
            else:
                return None
        unchecked.sort(key=frame.text.find)
        if not asked:
            return build_turn(frame.text, format_decline(unchecked[0]))
        items = ", ".join(column for _, column in sorted(asked))
        return build_turn(frame.text, format_query(f"select {items}", "restaurants", ["#1"], "", unchecked))


@dataclass
class CalendarMapper:
    days: list[str] = field(default_factory=list)
    draft: EventDraft = field(default_factory=EventDraft)
    is_lost: bool = False

    def map_turn(self, frame: UserFrame) -> LabelledTurn | None:
        if self.is_lost:
            return None
        if not (frame.informs or "INFORM_INTENT" in frame.acts):
            wants_more = frame.acts == {"REQUEST_ALTS"} and frame.intent == "GetEvents" and self.days
            return build_turn(frame.text, "more") if wants_more else None
        times = frame.find_times("event_date", "event_time")
        if times is None or (not self.days and not times and _REFERS_BACK.search(frame.text)):
            self.is_lost = True
            return None
        if frame.intent == "AddEvent":
            return self._map_add(frame, times)
        self.days = times or self.days
        if frame.intent == "GetAvailableTime":
            if "INFORM_INTENT" in frame.acts and not frame.find_words(
                r"free|availab\w+|open\w*|slots?|spare|empty|busy"
            ):
                self.is_lost = True
                return None
            return build_turn(frame.text, " ".join(["free", *map(quote_text, self.days)]))
        head = "exists *" if re.match(r"(?:do i have|(?:is|are) there|have i)\b", frame.text, re.I) else "select *"
        return build_turn(
            frame.text, format_query(head, "events", [format_condition("date", day) for day in self.days])
        )

    def _map_add(self, frame: UserFrame, times: list[str]) -> LabelledTurn | None:
        if "INFORM_INTENT" in frame.acts:
            self.draft = EventDraft()
        assignments = [("when", text) for text in times]
        title, _, party = frame.informs.get("event_name", "").partition(" with ")
        for name, value in (("title", title), ("party", party), ("location", frame.informs.get("event_location"))):
            if value:
                assignments.append((name, re.sub(r"^(?:a|an|my|the) ", "", value, flags=re.IGNORECASE)))
        # "Add the concert" names an event that only the corpus's own system knows.
        names_other_event = not (title or self.draft.is_started) and not frame.find_words(r"(?:an?|new) (?:\w+ )?event")
        if names_other_event or any(value not in frame.text for _, value in assignments):
            self.is_lost = True
            return None
        return self.draft.add_turn(frame.text, sorted(assignments, key=lambda pair: frame.text.find(pair[1])))
