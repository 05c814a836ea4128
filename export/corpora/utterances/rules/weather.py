"""Derives a weather statement from an utterance."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rowtalk.export.corpora.utterances.rules.notation import format_condition, format_decline, format_query, quote_text
from rowtalk.export.corpora.utterances.rules.scanner import Scanner, Span, build_word_set, has_time_words, sort_clauses
from rowtalk.export.corpora.utterances.rules.times import build_date_conditions, parse_time

_UNAVAILABLE = (
    r"\b(?:humidity|pollen(?: count)?|uv(?: index)?|heat index|dew ?point|air quality|wind ?(?:speeds?|chill)"
    r"|sun ?(?:rises?|sets?)|(?:barometric|air) pressure|visibility|(?:high |low )?tides?|hurricanes?|tornado(?:e?s)?"
    r"|flood(?:s|ing)?|earthquakes?|drought|tsunami|allerg\w+|smog|monsoons?|cyclones?|typhoons?"
    r"|how (?:much|many (?:inches|cm|centimet\w+|millimet\w+|mm|feet)(?: of)?) (?:rain|snow|precipitation)\w*"
    r"|(?:inches|centimet\w+) of (?:rain|snow)|(?:water|ocean|sea|lake) temp\w*)\b"
)
_CONDITIONS = (
    r"\b(?:partly cloudy|clear sk(?:y|ies)|snow ?storms?|thunder ?storms?|rain(?:s|y|ing|fall|ed)?|showers?"
    r"|snow(?:s|y|ing|fall|ed)?|sunny|sunshine|sun|cloud(?:s|y)?|wind(?:s|y)?|fog(?:gy)?|storm(?:s|y|ing)?|overcast"
    r"|drizzl\w+|hail(?:ing)?|frosty?|mist(?:y|ing)?|humid|muggy|sleet(?:ing)?"
    r"|blizzards?|hazy|icy|ice|breezy|dew|dry|clear)\b"
)
_IMPLIED_CONDITIONS = {
    (
        r"\b(?:umbrellas?|rain ?(?:coat|jacket|boots|gear)|poncho|wellies"
        r"|galoshes|precipitation|wet|pour(?:ing)?)\b"
    ): "rain",
    r"\b(?:sun ?(?:screen|block|glasses|cream|hat|tan lotion)|shades)\b": "sunny",
    r"\b(?:snow ?(?:boots|shoes|tires|chains|man)|shovel|flurries)\b": "snow",
    r"\b(?:thunder(?:ing)?|lightning)\b(?! storm)": "stormy",
}
_CLOTHES = (
    r"\b(?:jackets?|coat|sweater|sweatshirt|jumper|hoodie|shorts|pants|jeans|gloves|mittens|scarf|hat|sandals|skirt"
    r"|flip flops|(?:long|short) sleeves?|t-?shirt|shirt|tank top|layers|bundle up|dress warm\w*|warm(?:er)? clothes)\b"
)
_HIGH = r"\b(?:hot(?:ter)?|warm(?:er)?|highs?|heat|max(?:imum)?|highest|hottest|warmest)\b"
_LOW = r"\b(?:cold(?:er)?|cool(?:er)?|chill(?:y|ier)|freez(?:e|ing)|lows?|min(?:imum)?|lowest|coldest|coolest)\b"
_TEMPERATURE = r"\b(?:temp[eraut]*s?|degrees?)\b"
_UNIT = r"\b(?:cel[cs]+i?us|centigrade|f[ae]h?re?i?nh?[ei]+g?h?t|kelvin|(?<=in )[cf])\b"
_NUMBER = r"(?P<value>\d+(?: ?(?:degrees?|°))?(?: ?(?:celsius|fahrenheit|[cf]\b))?)"
_QUESTION = (
    r"\b(?:is|will|are|does|do|should|any|if|whether|chances?|going to|gonna|expect\w*|supposed|was|did|likely)\b"
)
_FILLER = build_word_set(
    """a about ahead all also am an and any anything anytime are area around at be been being bring bringing by can
    car carry chance chances check city climate come coming condition conditions could current currently day days
    describe details did display do does doing dress during enough ever exact expect expected expecting fall feel
    feeling find for forcast forecast forecasted forecasts from full get getting give go going gonna good got
    grab happen have having heavy hello help here hey hi how hows i id if im in info information inform is it its
    itll just kind kindly know leave let light like likelihood likely local location look looking looks lookup me
    my near nearby necessary need needed nice now of ok okay on or our out outdoors outlook outside over overall
    pack place please pls possibility possible predicted prediction predictions present probability provide pull
    put range reach read really report reports require required right say says search see shall shine shining
    should show situation sky so some soon status still suppose supposed take tell thank thanks that the there
    theres this time to too town type up update updates us use very want wanna was we wear wearing weather whats
    what wheather whether will winter with wondering would you your yes warning warnings beautiful pleasant bad
    fine okay lovely alright actually much appreciate projected request forecasting throughout wise shaping
    needing wanting whole entire"""
)
_STATE_SUFFIX = re.compile(
    r"(?:,.*| (?:(?-i:[A-Z]{2})|california|florida|texas|ohio|michigan|illinois|georgia|oregon|arizona|colorado|nevada"
    r"|tennessee|utah|alaska|hawaii|maine|iowa|idaho|indiana|kansas|kentucky|missouri|minnesota|wisconsin|alabama"
    r"|pennsylvania|massachusetts|maryland|louisiana|oklahoma|(?:north|south) (?:carolina|dakota)|new (?:york|jersey)"
    r"|england|france|italy|spain|germany|japan|china|india|canada|australia"
    r"|ireland|scotland|uk|ca|tx|fl|ny|nj|nc|il))$",
    re.IGNORECASE,
)
_HERE = re.compile(
    (
        r"(?:(?:my|this|our|current) .*|the (?:area|city)|here|home|outside|outdoors"
        r"|out(?: there)?|local\w*|near.*|area|town|me|there)"
    ),
    re.I,
)


@dataclass(frozen=True)
class WeatherRequest:
    """`question` is None where the utterance only gives a location or a date."""

    conditions: tuple[str, ...]
    question: tuple[str, str, str] | None  # the head, one more condition or "", and the tail
    unit: str | None = None

    def format_commands(self) -> str:
        head, condition, tail = self.question or ("select *", "", "")
        query = format_query(head, "weather", [*filter(None, [condition]), *self.conditions], tail)
        return f"{query} ; convert {quote_text(self.unit)}" if self.unit else query

    def merge_previous(self, previous: WeatherRequest) -> WeatherRequest:
        """Carry over the question and the conditions of `previous` that this request does not replace."""
        columns = {condition.split()[0] for condition in self.conditions}
        kept = [condition for condition in previous.conditions if condition.split()[0] not in columns]
        return replace(self, conditions=(*kept, *self.conditions), question=self.question or previous.question)


def map_weather(
    text: str, location: tuple[int, int] | None = None, attributes: Sequence[str] | None = None
) -> str | None:
    """`location` (the town's character range) and `attributes` (what is asked about) are the corpus's labels."""
    request = parse_weather_request(text, location)
    if request is None and attributes is not None and all(_take_questions(Scanner(word), ()) for word in attributes):
        request = parse_weather_request(text, location, allows_unknown_words=True)
        request = request if isinstance(request, WeatherRequest) and request.question else None
    return request.format_commands() if isinstance(request, WeatherRequest) else request


def parse_weather_request(
    text: str, location: tuple[int, int] | None = None, *, allows_unknown_words: bool = False
) -> WeatherRequest | str | None:
    """Return the request, a `decline` statement, or None if the meaning is uncertain."""
    scanner = Scanner(text)
    town = scanner.take_range(*location) if location else None
    if unavailable := scanner.take_pattern(_UNAVAILABLE):
        return None if scanner.matches(rf"{_TEMPERATURE}|weather and") else format_decline(unavailable.text)
    if scanner.matches(
        r"\b(?:how (?:long|much|many|often)|stop|end|go away|weather leave"
        r"|not|than|average|usual\w*|normal\w*|record)\b|n't\b"
    ):
        return None
    threshold = _take_threshold(scanner)
    times = scanner.take_times()
    clauses = build_date_conditions(scanner, times)
    unit = scanner.take_pattern(_UNIT)
    names_forecast = scanner.matches(r"\b(?:weather|forecast)\b")
    questions = _take_questions(scanner, times) if threshold is None else [("select *", "", f"check {threshold}")]
    if threshold:
        scanner.take_all(f"{_TEMPERATURE}|{_HIGH}|{_LOW}")
    if town is None and not allows_unknown_words and (town := _find_town(scanner)):
        scanner.take_range(town.start, town.end)
    unknown_words = scanner.get_unknown_words(_FILLER)
    if clauses is None or len(questions) > 1 or (threshold and unit) or has_time_words(" ".join(unknown_words)):
        return None
    if unknown_words and (not allows_unknown_words or scanner.matches(r"\d|\b(?:why|where|who|which)\b(?! one)")):
        return None
    if town and re.search(r"\bthe $", text[: town.start]) and town.text.islower():
        return None
    if town and not _HERE.fullmatch(town.text):
        name = trim_town(scanner.trim_span(town, "the ").text)
        clauses.append((town, format_condition("location", name)))
    question = questions[0] if questions else ("select *", "", "") if names_forecast else None
    if unit and question is None:
        question = ("select low, high", "", "")
    return WeatherRequest(tuple(sort_clauses(clauses)), question, unit.text if unit else None)


def trim_town(text: str) -> str:
    """Return `text` without the state or country that follows the town."""
    town = _STATE_SUFFIX.sub("", text)
    is_qualifier = re.fullmatch(r"(?:north|south|east|west|central|upstate|new|upper|lower|washington)\w*", town, re.I)
    return text if is_qualifier or not town or town.endswith((" of", " in")) else town


def _find_town(scanner: Scanner) -> Span | None:
    chunks = scanner.get_chunks(_FILLER, _FILLER)
    if len(chunks) == 1 and len(chunks[0].text.split()) <= 3 and not has_time_words(chunks[0].text):
        before = scanner.remaining[: chunks[0].start]
        if re.search(r"\bin $", before) or re.search(r"\b(?:weather|forecast|report|\|) (?:for|of|at) $", before):
            end = chunks[0].end + 5 * scanner.remaining.startswith(" city", chunks[0].end)
            return Span(chunks[0].start, end, scanner.text[chunks[0].start : end])
    return None


def _take_threshold(scanner: Scanner) -> str | None:
    if span := scanner.take_pattern(rf"\b(?:above|over|exceed) {_NUMBER}(?![\w:])(?! (?:days|inch|mph))"):
        return format_condition("high", span.text, ">")
    if span := scanner.take_pattern(rf"\b(?:(?:drop|dip) )?(?:below|under) {_NUMBER}(?![\w:])"):
        return format_condition("low", span.text, "<")
    return None


def _take_questions(scanner: Scanner, times: Sequence[Span]) -> list[tuple[str, str, str]]:
    """Return each distinct thing that is asked."""
    asks_day = scanner.take_pattern(r"\b(?:when(?! i\b| we\b)|(?:what|which) days?)\b")
    is_question = scanner.matches(_QUESTION) or scanner.text.endswith("?")
    if scanner.take_all(_CLOTHES.replace("(?:jackets?", "(?<!rain )(?<!sun )(?:jackets?")):
        scanner.take_all(f"{_HIGH}|{_LOW}")
        temperature: str | None = "select low, high"
        tail = ""
    else:
        temperature, tail = _take_temperature(scanner, times, asks_day is not None)
    conditions = [name for pattern, name in _IMPLIED_CONDITIONS.items() if scanner.take_all(pattern)]
    said = [span.text for span in scanner.take_all(_CONDITIONS)]
    if said and all(text.lower().startswith(name[:3]) for text in said for name in conditions):
        conditions = said
    else:
        conditions += said
    questions = [(temperature, "", tail)] if temperature else []
    predicate = " or ".join(format_condition("condition", text) for text in dict.fromkeys(conditions))
    if len(conditions) > 1 and not scanner.matches(r"\| or \|"):
        return [*questions, ("", "", ""), ("", "", "")]
    if asks_day and predicate:
        scanner.take_pattern(r"\b(?:next|again)\b")
        questions.append(("select date", predicate, ""))
    elif predicate and (is_question or not questions):
        questions.append(("select *", "", f"check {predicate}"))
    elif predicate or (asks_day and not tail):
        return [("", "", ""), ("", "", "")]
    return questions


def _take_temperature(scanner: Scanner, times: Sequence[Span], asks_day: bool) -> tuple[str | None, str]:
    asks_day = asks_day or scanner.matches(r"est days?\b")
    high, low = scanner.take_all(_HIGH), scanner.take_all(_LOW)
    if not (scanner.take_all(_TEMPERATURE) or high or low):
        return None, ""
    if bool(high) == bool(low):
        return ("select low, high" if not high or low[0] < high[0] else "select high, low"), ""
    column, function, direction = ("high", "max", " desc") if high else ("low", "min", "")
    if not (high or low)[0].text.lower().endswith("est"):
        return f"select {column}", ""
    if asks_day:
        return "select date", f"order by {column}{direction} limit 1"
    spans_days = any((days := parse_time(span.text).days) and days[0] != days[1] for span in times)
    return (f"select {function}({column})" if spans_days else f"select {column}"), ""
