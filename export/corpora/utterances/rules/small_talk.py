"""Recognises the closing turns of a dialog whose corpus does not label them."""

from rowtalk.export.corpora.utterances.rules.scanner import Scanner, build_word_set

_FILLER = build_word_set(
    """a again all alright am and anyway appreciate appreciated assistance awesome be been car cool day do else
    enough excellent fine for good got great have help helpful i info information is it its just know lot me much
    need needed nice no nope nothing now oh ok okay perfect should so sounds that thats thatll the then this to
    today very wanted was will wonderful kindly bunch wow letting reminder reminding everything many ton works
    you your youve yes"""
)


def map_small_talk(text: str) -> str | None:
    scanner = Scanner(text)
    says_goodbye = scanner.take_all(r"\b(?:(?:good ?)?bye|have a \w+ day)\b")
    thanks = scanner.take_all(r"\b(?:thank\w*|thx|cheers)\b")
    if scanner.get_unknown_words(_FILLER) or scanner.matches(r"\byes\b|\b(?:is|do|will) (?:that|it|i|you)\b"):
        return None
    if not (says_goodbye or thanks) and scanner.matches(r"\b(?:need|help|know)\b"):
        return None
    return "bye" if says_goodbye else "thanks" if thanks else "okay"
