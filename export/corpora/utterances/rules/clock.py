"""Derives `tell_time` and `tell_date` from an utterance."""

from rowtalk.export.corpora.utterances.rules.notation import format_decline, quote_text
from rowtalk.export.corpora.utterances.rules.scanner import Scanner, build_word_set
from rowtalk.export.corpora.utterances.rules.times import parse_time

_FILLER = build_word_set(
    """a about am are at be can check clock could current currently display do does exact exactly fall falls find
    for get give going got have hello here hey i id in is it its just kindly know let like local me moment my
    need now of ok okay on out please present right say see show tell that the this to us want was we what whats
    which will would you your look up wondering mind telling happen precise correct full"""
)


def map_clock(text: str) -> str | None:
    scanner = Scanner(text)
    asks_time = scanner.take_pattern(r"\b(?:time(?: of day)?|hour)\b(?! ?zone)")
    asks_date = scanner.take_all(r"\bday of (?:the )?(?:week|month)\b")
    times = [span for span in scanner.take_times() if not parse_time(span.text).is_now]
    asks_date += scanner.take_all(r"\b(?:date|day|month|year|weekday)\b")
    if (
        asks_time
        and not asks_date
        and (town := scanner.take_pattern(r"\bin (?:the )?(?P<value>(?!my |here)[a-z][a-z ,.]+)"))
    ):
        words = town.text.removesuffix(" right now").removesuffix(" now").removesuffix(" please")
        return format_decline(words)
    days = [span for span in times if span.text.lower() not in ("today", "today's", "todays", "today’s")]
    if scanner.get_unknown_words(_FILLER | {"and"}) or len(days) > 1 or (days and asks_time):
        return None
    if days:
        value = parse_time(days[0].text)
        return f"tell_date {quote_text(days[0].text)}" if value.days and value.days[0] == value.days[1] else None
    if asks_time and asks_date:
        return "tell_time ; tell_date" if asks_time < asks_date[0] else "tell_date ; tell_time"
    return "tell_time" if asks_time else "tell_date" if asks_date or times else None
