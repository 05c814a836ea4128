"""Checks on the utterance that decide whether an action may run without a question.

They never choose the meaning of an utterance. A failed check only makes the assistant ask first.
"""

import re

from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.query.traversal import Tree, find_literals
from rowtalk.runtime.query.tree import AddEvent

_COURTESY_WORDS = (
    "a actually ah ahead alright also an and appreciate assistant awesome can cool could er erm for go good "
    "grateful great hello hey hi hmm i id ill im it its ive just kinda kindly let lets like lot me much my need "
    "nice now oh ok okay our perfect please pls plz quickly really right rowtalk so sounds sure thank thanks that "
    "thats the then this to u uh um us very wanna want we well weve will would yeah yes you"
)
# No word here changes a date or a time, as "next", "every", "until" and "am" do.
_ADD_REQUEST_WORDS = (
    "about add adding address agenda alert another appointment appt are around arrange as at attend be beginning "
    "block book booking by calendar calender called create creating date diary discuss do down due enter entry "
    "event events fit from get give going gonna got has have help important in include input insert into invite is "
    "itinerary jot keep label labeled labelled list located location log make making mark meet meeting must name "
    "named needs new note notification notify noting nudge of off on one onto organise organize out pencil ping "
    "plan planner pop put putting quick record regarding remember remind reminded reminder reminders reminding "
    "reminds room s save schedule scheduling self send set setting setup should slot some start starting starts "
    "stick subject supposed tell there theres throw time title titled topic under up update use with write your"
)
_UNDO_REQUEST_WORDS = (
    "action actually again another as before bring change did didnt do done edit how last latest mean more move no "
    "one oops previous put roll sorry step take thing things too wait was way what whoops wrong"
)
_ADD_WORDS = frozenset(f"{_COURTESY_WORDS} {_ADD_REQUEST_WORDS}".split())
_REFERENCE_WORDS = frozenset({"same", "day", "place"})
_FREQUENCY_WORDS = frozenset({"every", "each", "daily", "weekly", "monthly", "yearly"})
_RECURRENCE_WORDS = frozenset({"recurring", "repeating", "repeat", "regular"})
_UNDO_VERBS = frozenset({"undo", "revert", "reverse", "restore", "back", "scratch", "mistake"})
_UNDO_WORDS = _UNDO_VERBS.union(_COURTESY_WORDS.split(), _UNDO_REQUEST_WORDS.split())
_OPENING = r"(?:(?:hey|hi|ok|okay|oh|um|uh|so|and|but|well|wait|sorry|rowtalk) )*"
_QUESTION = re.compile(
    _OPENING + r"(?:why|did|didnt|when|whens|who|whos|which|what(?! about)|whats|where|wheres|was|were|has|had|is|isnt|"
    r"are|am i|does|should|shall i|(?:do|have|will|would) (?:i|we)|(?:have|do) you|how(?! about)|"
    r"you(?! can| could| should| need))\b|.*\b(?:tell|give|send) me (?:about|the|my)\b"
)
_POLITE_REQUEST = re.compile(r"\b(?:(?:can|could|would|will) (?:you|u|we|i)|please|how about|what about)\b")
_IDIOM = re.compile(
    r"\b(?:(?:dont|do not|not to|not) (?:let me )?forget|before i forget|call it|i am|you know|(?<=would you )mind)\b"
)
_RETRACTION = r"never ?mind|forget (?:it|that)|scratch that|cancel that|no wait|(?:actually|wait) no$|not (?:yet|now)"
_NEGATION = re.compile(
    r"\b(?:no|nope|not|dont|never|nevermind|didnt|wont|cant|cannot|shouldnt|neednt|forget|"
    rf"second thoughts?|maybe|whether|why|kidding|{_RETRACTION})\b"
)
_OTHER_ACTION = re.compile(
    _OPENING + r"(?:(?:please|can you|could you) )*(?:cancel|delete|remove|clear|undo|move|reschedule|stop)\b"
)
_NEGATED_VERB = r"\b(?:dont|not|never|no need|didnt|wont|shouldnt|stop|quit) (?:\w+ ){0,3}?(?:%s)\b"
_NEGATED_NAVIGATION = re.compile(
    _NEGATED_VERB % r"navigat\w+|take me|go|going|driv\w+|head\w*|rout\w+|direct\w+|guid\w+|start"
    + rf"|\b(?:{_RETRACTION})|\b(?:dont|do not)$|^{_OPENING}(?:why|did|should i|are we|are you (?!able)\w+|have you)\b"
)
_NEGATED_STOP = re.compile(
    _NEGATED_VERB.replace("|stop|quit", "") % "stop|cancel|end|quit|exit|turn"
    + rf"|^{_OPENING}(?:why|did|should i|have you)\b"
)


def is_clear_add_request(utterance: str, statement: AddEvent, *, completes_request: bool) -> bool:
    """Return whether `utterance` states the event's title and nothing that `statement` leaves unexplained.

    With `completes_request`, the assistant has just asked for a missing value, so any value may stand for the title.
    """
    words = set(normalize(utterance).split())
    titles = find_literals(tuple(item for item in statement.assignments if item.field == "title"))
    has_title = any(_get_literal_words(title) <= words for title in titles)
    has_value = completes_request and bool(_get_literal_words(statement) & words)
    return (has_title or has_value) and is_explained_by_add(utterance, statement)


def is_explained_by_add(utterance: str, statement: AddEvent) -> bool:
    """Return whether the literals of `statement` and ordinary request wording account for all of `utterance`."""
    text = normalize(utterance)
    content = _IDIOM.sub("", text)
    if _NEGATION.search(content) or _OTHER_ACTION.match(text) or _is_question(utterance, text):
        return False
    words, literal_words = set(content.split()), _get_literal_words(statement)
    unexplained = words - literal_words
    if not literal_words <= words:  # a value comes from an earlier turn, as with "on that day"
        unexplained -= _REFERENCE_WORDS
    if not literal_words.isdisjoint(_FREQUENCY_WORDS):
        unexplained -= _RECURRENCE_WORDS
    return unexplained <= _ADD_WORDS


def is_clear_undo_request(utterance: str) -> bool:
    text = normalize(utterance)
    words = text.split()
    if (
        "no" in words[2:]
        or ("didnt" in words and "didnt mean to do" not in text)
        or words[-1:] in (["no"], ["wait"])
        or _is_question(utterance, text)
    ):
        return False
    return not _UNDO_VERBS.isdisjoint(words) and set(words) <= _UNDO_WORDS


def is_clear_navigation_request(utterance: str, *, starts_navigation: bool) -> bool:
    """Return whether `utterance` neither negates, retracts nor questions the start or the stop of navigation."""
    pattern = _NEGATED_NAVIGATION if starts_navigation else _NEGATED_STOP
    return pattern.search(normalize(utterance)) is None


def _is_question(utterance: str, text: str) -> bool:
    return bool(_QUESTION.match(text)) or ("?" in utterance and not _POLITE_REQUEST.search(text))


def _get_literal_words(tree: Tree) -> set[str]:
    return {word for literal in find_literals(tree) for word in normalize(literal.text).split()}
