"""Derives calendar statements from an utterance: add, query, cancel and change."""

import re
from dataclasses import replace

from rowtalk.export.corpora.utterances.rules.event_phrases import (
    CALENDAR,
    GENERIC_TITLE,
    LEADING_WORDS,
    REMINDER,
    EventPhrase,
    take_event_phrase,
)
from rowtalk.export.corpora.utterances.rules.notation import (
    format_assignments,
    format_condition,
    format_decline,
    format_query,
    format_where,
    quote_text,
)
from rowtalk.export.corpora.utterances.rules.scanner import Scanner, Span, build_word_set, sort_clauses
from rowtalk.export.corpora.utterances.rules.times import are_compatible, build_date_conditions

type Assignments = list[tuple[str, str]]

NEXT_EVENT = ('date >= "now"', "order by date limit 1")
_POLITE = (
    r"\b(?:please|pls|kindly|(?:can|could|would|will) (?:you|u)|i(?: would|'d) like(?: you)?(?: to)?"
    r"|i (?:need|want)(?: you)? to(?= (?:be|know|see|add|set|put|create|schedule"
    r"|delete|remove|cancel|check|change|move)\b)"
    r"|for me|thanks|thank you|go ahead and|hey|^ok(?:ay)?|^car|^hi|^hello)\b"
)
_ON_CALENDAR = (
    rf"\b(?:(?:on|to|in|into|onto|from|off|of|off of|out of) )?(?:(?:my|the|our|your) )(?:google |personal )?"
    rf"(?:{CALENDAR}|{REMINDER}(?: list)?|(?:list of )?{REMINDER})\b|\b(?:on|to|in|from"
    rf"|off) (?!schedule \w){CALENDAR}\b|\bcal[ae]nd[ae]r\b"
)
_REMIND = (
    r"(?:don'?t forget to )?(?:remind|alert|notify) (?:me|us)|(?:be|get) reminded|don'?t let me forget|help me remember"
    r"|(?:set|create|make|add|put|send|give|schedule|need|want|place|get"
    r"|program)(?: up| in| me| us)*(?: (?:a|an|the|my))?"
    rf"(?: (?:new|quick|calendar|event|recurring|repeating))*(?: \|+)? (?:{REMINDER}|event|entry|note)(?: (?:up|set))?"
)
_ADD = (
    r"^[| ,]*(?:(?:new )?reminder|add|schedule|put|set|create|make|book|mark|arrange|enter|insert|plan"
    r"|organi[sz]e|pencil|note|save|remind|setup|input|include)(?: (?:up|in|down|me))?\b(?! sure)"
)
_LEAD_TIME = (
    r"\b(?:\d+|an?|one|two|three|four|five|ten|fifteen|twenty|thirty|half an"
    r"|the|a few) (?:min\w*|hours?|days?|weeks?|night)"
    r" (?:before(?:hand)?|prior|ahead|early|earlier|in advance)\b"
)
_CANCEL = (
    r"\b(?:delete|remove|cancel|erase|clear(?: out)?|get rid of|wipe(?: out)?"
    r"|scratch|drop|discard|empty|take (?:off|out))\b"
)
_CHANGE = r"\b(?:change|move|update|reschedule|switch|edit|push(?: back)?|shift|modify|adjust|postpone|reset)\b"
_QUERY_ITEMS = {
    r"\bwhen(?:'s)?\b(?! i\b)": "date, time",
    (
        r"\b(?:(?:what|which) (?:date|day)|the (?:date|day)(?= (?:and|of|for|,))"
        r"|(?<=and )(?:date|day)|date(?=,| and))\b"
    ): "date",
    r"\b(?:what times?|the times?|(?<=and )time|(?<=, )time|time(?=,| and))\b": "time",
    r"\bwho(?:'s| all)?(?: (?:is|will|will be|else is))?(?: be)?(?: (?:going"
    r"|coming|attending|attend|invited|involved|there))?\b"
    r"|\b(?:attendees|part(?:ies|icipants))(?: involved| attending)?\b": "party",
    r"\bwhere(?:'s)?\b|\b(?:locations?|address|venue)\b": "room, location",
    r"\b(?:what|which|the) room\b": "room",
    r"\bagenda(?= (?:for|of) (?:my|the) [a-z]| and)": "agenda",
}
_CANCEL_WORDS = build_word_set("planned saved made created upcoming data details information clean completely")
_QUERY_WORDS = build_word_set(
    """what whats which do does did i we have has got is are was were there any anything show tell me give list read
    check see view display find get pull bring look looks looking let know need want like up out all my our the a
    an on for of in at about to set scheduled planned booked going happening coming upcoming pending due current
    currently if whether ive am im doing supposed be will it that and s details information info please can could
    you open review search start starts begin begins again left saved made created hear with time today remind
    any anywhere more so far"""
)


def parse_add(text: str, *, requires_verb: bool = True) -> Assignments | str | None:
    """Return the new event's fields in the order of the notation's examples, a `decline` statement, or None."""
    scanner = Scanner(text)
    if lead_time := scanner.take_pattern(_LEAD_TIME):
        return format_decline(lead_time.text)
    scanner.take_all(_POLITE)
    times = scanner.take_times()
    verb = scanner.take_pattern(rf"\b(?:{_REMIND})\b") or scanner.take_pattern(_ADD)
    if (requires_verb and verb is None) or not are_compatible([span.text for span in times]):
        return None
    if verb and re.search("recurring|repeating", verb.text, re.IGNORECASE) and not times:
        return None
    is_task = scanner.matches(r"(?:^|\|)[ ,]*(?:(?:for|on|at) \|+ )?(?:that i (?:need|have) )?to (?!my\b|the\b|cal)\w")
    scanner.take_all(_ON_CALENDAR)
    scanner.take_all(rf"\b(?:{_REMIND})\b|\band (?:add|put) (?:it )?(?=\|)")
    scanner.take_pattern(rf"\b{REMINDER}(?=[ .?!]*(?:$|\||(?:for|on|at) ))")
    agenda = None
    if scanner.matches(r"\b(?:meeting|conference)\b") and not is_task:
        agenda = scanner.take_pattern(
            r"\bto (?P<value>(?:discuss|go over|onboard) [\w' ]+?)(?= (?:on|at|for|with) [|a-z]| ?[.,|]|$)"
        )
    room = scanner.take_pattern(r"\bin (?:the )?(?P<value>(?:conference )?room \d+|conference room)\b")
    phrase = take_event_phrase(scanner, is_task=is_task)
    if phrase is None or (is_task and len(times) > 1 and text[: times[-1].start].endswith(" for ")):
        return None
    fields = [
        ("title", phrase.title),
        ("party", phrase.party),
        ("location", phrase.location),
        ("room", room),
        ("agenda", agenda),
    ]
    said = sorted((span, field) for field, span in [*fields, *(("when", span) for span in times)] if span)
    return [(field, span.text) for span, field in said]


def map_add(text: str) -> str | None:
    fields = parse_add(text)
    return f"add{format_assignments(fields)}" if isinstance(fields, list) else fields


def map_query(text: str) -> str | None:
    scanner = Scanner(text)
    scanner.take_all(rf"{_POLITE}|\b(?:currently|as well as|(?<=day )of the week|list off|a list of)\b")
    times = scanner.take_times()
    if scanner.take_pattern(r"\b(?:free(?: time)?|availab\w+(?: time)?|openings?|busy)\b"):
        scanner.take_all(_ON_CALENDAR)
        is_clear = not scanner.get_unknown_words(_QUERY_WORDS | {"when", "how", "times"})
        is_clear = is_clear and are_compatible([span.text for span in times])
        return " ".join(["free", *(quote_text(span.text) for span in times)]) if is_clear else None
    is_existence = scanner.matches(
        r"^[| ,]*(?:(?:do|did|have|has) (?:i|we)|(?:is|are) there|any|anything)\b|\b(?:if|whether) (?:i|there|we)\b"
    )
    found = [(span, item) for pattern, item in _QUERY_ITEMS.items() if (span := scanner.take_pattern(pattern))]
    items = ", ".join(dict.fromkeys(", ".join(sort_clauses(found)).split(", ")))
    counts = scanner.take_pattern(r"\b(?:how many|number of)\b")
    if scanner.matches(r"^[| ,]*(?:is|are|was|were|will) (?!there)") and not items:
        return None
    target = _take_target(scanner, times, _QUERY_WORDS)
    if target is None or (counts and items):
        return None
    conditions, tail, _ = target
    head = "select count(*)" if counts else f"select {items}" if items else "exists *" if is_existence else "select *"
    return format_query(head, "events", conditions, tail)


def map_cancel(text: str) -> str | None:
    scanner = Scanner(text)
    scanner.take_all(_POLITE)
    times = scanner.take_times()
    verb = scanner.take_pattern(rf"^[| ,]*(?:just |i need to |i want to )?{_CANCEL}")
    if verb is None:
        return None
    is_whole_calendar = scanner.matches(rf"^[| ,]*(?:(?:my|the|entire|whole) )*{CALENDAR}\b(?! (?:event|entry|item))")
    is_all = scanner.take_all(r"\b(?:all(?: of)?|every(?:thing)?|entire|whole)\b")
    target = _take_target(scanner, times, LEADING_WORDS | _CANCEL_WORDS)
    if target is None:
        return None
    conditions, tail, is_plural = target
    clears = not tail and (is_all or is_whole_calendar or is_plural or (times and "clear" in verb.text.lower()))
    return f"cancel{' all' if clears else ''}{format_where(conditions)} {tail}".strip()


def map_change(text: str, new_range: tuple[int, int]) -> str | None:
    """`new_range` is the character range of the new date and time."""
    scanner = Scanner(text)
    scanner.take_all(_POLITE)
    times = scanner.take_times()
    new_times = [span for span in times if span.start < new_range[1] and span.end > new_range[0]]
    old_times = [span for span in times if span not in new_times]
    if not new_times or any(span.start < new_range[0] - 3 for span in new_times):
        return None
    if not scanner.take_pattern(rf"^[| ,]*{_CHANGE}") or not are_compatible([span.text for span in new_times]):
        return None
    scanner.take_all(r"\binstead(?: of)?\b|\b(?:the )?(?:time|date|day) (?:of|for|on)\b|\b(?:time|to be)\b")
    target = _take_target(scanner, old_times, LEADING_WORDS)
    if target is None or not target[0] or target[2] or scanner.matches(r"\b(?:all|earlier|later|before)\b"):
        return None
    clauses = f"change{format_where(target[0])} {target[1]}".strip()
    return f"{clauses} set{format_assignments(('when', span.text) for span in new_times)}"


def _take_target(scanner: Scanner, times: list[Span], filler: frozenset[str]) -> tuple[list[str], str, bool] | None:
    """Return the conditions and the ordering that select events, and whether the user's noun is plural."""
    clauses = build_date_conditions(scanner, times)
    is_next = scanner.take_pattern(r"\bnext\b")
    is_plural = scanner.matches(r"\b(?:events|appointments|meetings|reminders|plans|entries|alerts)\b")
    is_task = scanner.matches(rf"{REMINDER} (?:\|+ )?to \w")
    scanner.take_all(_ON_CALENDAR)
    scanner.take_all(rf"\b{REMINDER}\b|\b(?:calendar )?events?\b")
    _take_filler(scanner, filler)
    phrase = take_event_phrase(scanner, is_task=is_task)
    if clauses is None or phrase is None or scanner.matches(r"\b(?:last|first|second|oldest|latest|recent\w*|past)\b"):
        return None
    is_any = is_next or re.search(r"\b(?:any|all)(?: \w+)? meeting", scanner.text, re.IGNORECASE) or phrase.party
    if phrase.title and re.fullmatch("meetings|meet" + "|meeting" * bool(is_any), phrase.title.text, re.IGNORECASE):
        phrase = replace(phrase, title=None)
    conditions = sort_clauses([*clauses, *_build_conditions(phrase)])
    if is_next and not is_plural:
        return ([*conditions, NEXT_EVENT[0]] if not times else conditions), NEXT_EVENT[1], False
    return conditions, "", is_plural


def _take_filler(scanner: Scanner, filler: frozenset[str]) -> None:
    """Consume the `filler` words at both ends of each run of words, except those that introduce a party or a venue."""
    scanner.take_all(r"\b(?:that )?(?:i|we) have(?= with| \||[ ?.]*$)|\b(?:coming|set) up\b")
    kept = scanner.get_chunks(filler - {"with"}, filler - {"it", "up", "out"})
    for word in scanner.words:
        if word.text in filler and not any(chunk.start <= word.start < chunk.end for chunk in kept):
            scanner.take_range(word.start, word.end)


def _build_conditions(phrase: EventPhrase) -> list[tuple[Span, str]]:
    title = None if phrase.title and GENERIC_TITLE.fullmatch(phrase.title.text) else phrase.title
    spans = {"event": title, "party": phrase.party, "location": phrase.location}
    return [(span, format_condition(column, span.text)) for column, span in spans.items() if span]
