"""Splits the description of an event into its title, party and location."""

import re
from dataclasses import dataclass

from rowtalk.export.corpora.utterances.rules.scanner import Scanner, Span, build_word_set, has_time_words

CALENDAR = r"(?:cal[ae]nd[ae]r|schedule|agenda|diary|planner|itinerary)"
REMINDER = r"(?:rem[a]?inders?|alerts?|notifications?)"
GENERIC_TITLE = re.compile(
    rf"(?:(?:new|calendar|scheduled|upcoming|other|pending|planned) )*(?:events?|appointments?|entry|entries|plans?"
    rf"|engagements?|{REMINDER}|{CALENDAR}|things?|something|anything|everything|items?|tasks?|activit(?:y|ies)|stuff)",
    re.IGNORECASE,
)
_GATHERING = (
    r"(?:meetings?|meet(?:ing)? ?up|meet|appointments?|appt|lunch(?:eon)?|dinner|breakfast|brunch|coffee|drinks|date"
    r"|call|conference|interview|party|session|class|lessons?|practice"
    r"|activity|game|event|playdate|visit|review|movies?"
    r"|tennis|golf|yoga|football|swimming|reservations?|concert|medicine|reminder|plans|check ?up)"
)
_PERSON_WORD = (
    r"(?!(?:on|at|for|to|in|about|who|from|by|regarding|please|is|and|so|that"
    r"|off|as|scheduled|every|this|next)\b)[\w'&-]+"
)
_PERSON = rf"(?:(?:dr|mr|mrs|ms)\.? )?{_PERSON_WORD}(?: {_PERSON_WORD}){{0,2}}"
_PARTY = rf"\bwith (?:(?:my|the|our|a) )?(?P<value>{_PERSON}(?: and (?:my )?{_PERSON})?)"
_EDGE_WORDS = """a an the my our me i for on at to in of from by about that is it and please as also so s set
    scheduled thanks thank you can could would will due this"""
LEADING_WORDS = build_word_set(
    f"{_EDGE_WORDS} have has ive im got need want am there theres we us regarding called named titled labeled new hey"
    " ok okay kindly up with id like some any upcoming"
)
TRAILING_WORDS = build_word_set(f"{_EDGE_WORDS} starting beginning around with") - {"it", "me", "you", "this", "set"}
_UNSAFE_TITLE = re.compile(
    rf"\b(?:remind\w*|{CALENDAR}s?(?! (?:a|an|my|the)\b)|alarm|alerts?|notif\w+|list"
    r"|instead|don'?t|not|if|when|because|before|after"
    r"|repeat\w*|recurr?ing|i|i'\w+|you|please|changed|advance|prior|all|what|which|following|located"
    r"|related|reschedule|must|meeting rooms?|is|are|was|will|xx+|x)\b|^\d+$|^(?:it|this|that|them)\b"
    r"|\b(?:this|that|these) (?:event|date|person|people|time)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class EventPhrase:
    title: Span | None
    party: Span | None
    location: Span | None


def take_event_phrase(scanner: Scanner, *, is_task: bool = False) -> EventPhrase | None:
    """Consume all remaining words, or return None if they are not one event. A task's title is a verb phrase."""
    if is_task:
        has_party = re.search(rf"\b{_GATHERING} [| ]*with\b", scanner.remaining) or re.search(
            r" with [A-Z][a-z]", scanner.text
        )
    else:
        has_party = re.search(rf"\b{_GATHERING}\b|^[| ]*$|\|[ ,]*$", scanner.remaining.partition("with ")[0])
    party = scanner.take_pattern(_PARTY) if has_party else None
    location = None
    if not is_task:
        location = scanner.take_pattern(
            rf"(?:(?<=\| )|(?<=\|, ))(?:at|in) (?:the |my )?(?P<value>{_PERSON})(?=[ .?!,]*(?:$|\||on |please))"
        ) or _take_venue(scanner)
    chunks = scanner.get_chunks(LEADING_WORDS - {"set"} if is_task else LEADING_WORDS, TRAILING_WORDS)
    titles = [chunk for chunk in chunks if not GENERIC_TITLE.fullmatch(chunk.text)]
    spans = [span for span in (*titles, party, location) if span]
    if len(titles) > 1 or any(_is_unsafe(span.text) for span in spans):
        return None
    title = titles[0] if titles else None
    if title and len(title.text.split()) > (12 if is_task else 6):
        return None
    return EventPhrase(title or (chunks[0] if party and chunks else None), party, location)


def _take_venue(scanner: Scanner) -> Span | None:
    match = re.search(
        rf"\b{_GATHERING} ((?:at|in) (?:the |my )?({_PERSON}))(?=[ .?!,]*(?:$|\||(?:on|at|for) \|))", scanner.remaining
    )
    if match is None:
        return None
    scanner.take_range(*match.span(1))
    return scanner.take_range(*match.span(2))


def _is_unsafe(text: str) -> bool:
    return has_time_words(text) or bool(_UNSAFE_TITLE.search(text))
