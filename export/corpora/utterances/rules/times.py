"""Turns date and time mentions into conditions on `date`."""

import re
from collections.abc import Sequence

from rowtalk.export.corpora.utterances.rules.notation import format_condition
from rowtalk.export.corpora.utterances.rules.scanner import REFERENCE_TIME, Scanner, Span
from rowtalk.runtime.values.time_parser import parse_time_value
from rowtalk.runtime.values.time_value import TimeValue


def parse_time(text: str) -> TimeValue:
    """Return the value of `text` at the reference time, or an empty value if it is unparsable."""
    return parse_time_value(text, REFERENCE_TIME, prefer_future=True) or TimeValue()


def are_compatible(texts: Sequence[str]) -> bool:
    """Return whether all `texts` parse and describe one schedule: at most one day and one clock time."""
    values = [parse_time(text) for text in texts]
    day_ranges = [value.days for value in values if value.days and not value.recurrence]
    minute_ranges = [value.minutes for value in values if value.minutes]
    overlap = not day_ranges or max(days[0] for days in day_ranges) <= min(days[1] for days in day_ranges)
    if minute_ranges[1:] and max(minutes[0] for minutes in minute_ranges) > min(
        minutes[1] for minutes in minute_ranges
    ):
        return False
    return TimeValue() not in values and overlap


def build_date_conditions(scanner: Scanner, spans: Sequence[Span]) -> list[tuple[Span, str]] | None:
    """Return a condition for each span, or None if the spans contradict each other or are no dates."""
    # In "remove the event from Monday", "from" does not open a range.
    spans = [scanner.trim_span(span, r"from (?!.*(?:\b(?:to|until|till|through|on(?:wards?)?$)|-))") for span in spans]
    values = [parse_time(span.text) for span in spans]
    if any(value.recurrence or not (value.days or value.minutes or value.is_now) for value in values):
        return None
    if len(spans) == 2 and scanner.text[spans[0].end : spans[1].start].strip(" ,").lower() in ("and", "or", "and on"):
        return [(spans[0], " or ".join(format_condition("date", span.text) for span in spans))]
    if not are_compatible([span.text for span in spans]):
        return None
    conditions = []
    for span in spans:
        match = re.search(r"\b(before|after|until|till|by) (?:the )?$", scanner.remaining[: span.start])
        operator = {"before": "<", "after": ">"}.get(match[1], "<=") if match else "="
        if match:
            scanner.take_range(*match.span(1))
        conditions.append((span, format_condition("date", span.text, operator)))
    return conditions
