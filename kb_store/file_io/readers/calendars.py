"""iCalendar reader. Events become rows in local time, and a recurring series stays one row where it can."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import islice, takewhile
from typing import Any
from zoneinfo import ZoneInfo

from dateutil.rrule import rrulestr
from icalendar import Calendar, vRecur

from rowtalk.kb_store.file_io.sources import Source, SourceTable, quote_excerpt
from rowtalk.kb_store.limits import MAX_JSON_BYTES

_EVENT_COLUMNS = ("event", "date", "time", "end_time", "location", "recurrence", "party", "agenda")
_FOLD = re.compile(rb"(?:\r\n?|\n)[ \t]")
_LINE_BREAK = re.compile(r"\r\n?|\n")
_EXPANSION_YEARS = 5
_MAX_OCCURRENCES = 20_000
_TIME_PROPERTIES = {"DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID"}


@dataclass
class _Event:
    """Datetimes are naive, in `zone`. An all-day event starts at midnight."""

    component: Any
    start: datetime
    zone: tzinfo | None  # None for floating time
    local_zone: tzinfo | None  # None for the system's time zone
    is_all_day: bool
    duration: timedelta = timedelta()
    excluded_days: set[date] = field(default_factory=set)

    def to_event_time(self, value: date) -> datetime:
        if not isinstance(value, datetime):
            return datetime.combine(value, self.start.time())
        if value.tzinfo and not self.is_all_day:
            value = value.astimezone(self.zone or self.local_zone)
        return value.replace(tzinfo=None)

    def to_local_time(self, value: datetime) -> datetime:
        return value.replace(tzinfo=self.zone).astimezone(self.local_zone).replace(tzinfo=None) if self.zone else value


def read_calendar(source: Source) -> SourceTable:
    try:
        local_zone = ZoneInfo(source.timezone) if source.timezone else None
    except KeyError, ValueError, OSError:
        raise source.build_error(None, f"--timezone {source.timezone!r} is not a zone such as Europe/Paris.") from None
    components = _parse_components(source)
    overrides = defaultdict(list)
    for component in components:
        if "RECURRENCE-ID" in component:
            overrides[component.get("UID")].append(component["RECURRENCE-ID"])
    notes: list[str] = []
    records = []
    for number, component in enumerate(components, start=1):
        if str(component.get("STATUS")).upper() == "CANCELLED":
            continue
        try:
            event = _parse_event(component, local_zone)
            overridden = [] if "RECURRENCE-ID" in component else overrides[component.get("UID")]
            records += [(number, cells) for cells in _build_rows(event, overridden, notes)]
        except (ValueError, TypeError, AttributeError, LookupError, OverflowError) as error:
            cause = " ".join(str(error).split())[:200]
            raise source.build_error(number, f"{quote_excerpt(_get_text(component, 'SUMMARY'))}: {cause}.") from None
    return SourceTable(list(_EVENT_COLUMNS), iter(records), notes, default_name="events", is_normalized=True)


def _parse_components(source: Source) -> list[Any]:
    if source.path.stat().st_size > MAX_JSON_BYTES:
        raise source.build_error(None, f"a calendar may have {MAX_JSON_BYTES:,} bytes. Export a shorter period.")
    # Unfolding precedes decoding, because a fold may split a multi-byte character.
    lines = _LINE_BREAK.split(_FOLD.sub(b"", source.path.read_bytes()).decode(source.encoding))
    # Exchange writes spaces inside a rule, and Google sometimes an EXDATE with no value.
    lines = [line.replace(" ", "") if line.startswith("RRULE") else line.rstrip() for line in lines]
    content = "\r\n".join(line for line in lines if not (line.startswith("EXDATE") and line.endswith(":")))
    try:
        with warnings.catch_warnings(action="ignore"):  # about vendor prefixes in time zone names
            calendars = Calendar.from_ical(content.encode(), multiple=True)
    except (ValueError, TypeError, AttributeError, LookupError) as error:
        raise source.build_error(None, f"invalid iCalendar ({quote_excerpt(str(error))}). Export it again.") from None
    if not (components := [event for calendar in calendars for event in calendar.walk("VEVENT")]):
        raise source.build_error(None, "there is no complete calendar with an event in it. Export it again.")
    return components


def _parse_event(component: Any, local_zone: tzinfo | None) -> _Event:
    if invalid := [name for name, _ in component.errors if name in _TIME_PROPERTIES]:
        raise ValueError(f"its {invalid[0]} is invalid")
    if not isinstance(start := getattr(component.get("DTSTART"), "dt", None), date):
        raise ValueError("it needs one DTSTART")
    zone = getattr(start, "tzinfo", None)
    is_all_day = not isinstance(start, datetime) or component.get("X-MICROSOFT-CDO-ALLDAYEVENT") == "TRUE"
    if not (is_all_day or zone) and (zone_name := component["DTSTART"].params.get("TZID")):
        raise ValueError(f"its time zone {zone_name!r} is unknown")
    naive_start = start.replace(tzinfo=None) if isinstance(start, datetime) else datetime.combine(start, time())
    event = _Event(component, naive_start, None if is_all_day else zone, local_zone, is_all_day)
    if "DTEND" in component:
        event.duration = event.to_event_time(component["DTEND"].dt) - event.start
    elif "DURATION" in component:
        event.duration = component["DURATION"].dt
    return event


def _build_rows(event: _Event, overridden: list[Any], notes: list[str]) -> Iterator[list[str]]:
    """`overridden` has the RECURRENCE-ID of each occurrence that another component replaces or cancels."""
    component = event.component
    if any(recurrence_id.params.get("RANGE") for recurrence_id in overridden) or "EXRULE" in component:
        raise ValueError("RANGE=THISANDFUTURE and EXRULE are not supported")
    exclusions = [item for exdate in _get_all(component, "EXDATE") for item in exdate.dts]
    event.excluded_days = {event.to_event_time(item.dt).date() for item in exclusions + overridden}
    rules = [] if "RECURRENCE-ID" in component else _get_all(component, "RRULE")
    if len(rules) > 1:
        raise ValueError("it has more than one RRULE")
    durations = {event.start: event.duration}
    for value in (item.dt for rdate in _get_all(component, "RDATE") for item in rdate.dts):
        first, last = value if isinstance(value, tuple) else (value, event.duration)
        start = event.to_event_time(first)
        durations[start] = last if isinstance(last, timedelta) else event.to_event_time(last) - start
    if rules:
        occurrences, is_truncated = _expand_rule(event, rules[0])
        local_start = event.to_local_time(event.start)
        local_times = ((event.to_local_time(start), start.date()) for start in (event.start, *occurrences))
        if occurrences and all(
            local_time == datetime.combine(day, local_start.time()) for local_time, day in local_times
        ):
            # A DTSTART that does not match the rule stays in `durations`, as a single event.
            yield _build_row(event, occurrences[0], event.duration, _format_recurrence(event, rules[0]))
            for start in occurrences:
                durations.pop(start, None)
        elif occurrences:  # no single rule gives these local times
            durations = dict.fromkeys(occurrences, event.duration) | durations
            title = quote_excerpt(_get_text(component, "SUMMARY"))
            limit = f", up to {occurrences[-1].date()}" if is_truncated else ""
            notes.append(f"{title} does not repeat at one local time, and is stored as single events{limit}.")
    for start, duration in sorted(durations.items()):
        if start.date() not in event.excluded_days:
            yield _build_row(event, start, duration, "")


def _format_rule(event: _Event, rule: vRecur, *, is_date_only: bool) -> str:
    """Format `rule` with UNTIL as a floating time in the event's zone, or as the last date on which it may occur."""
    parts = vRecur({key: value for key, value in rule.items() if key != "UNTIL"})
    text: str = parts.to_ical().decode()  # type: ignore[no-untyped-call]
    if "UNTIL" not in rule or (until := rule["UNTIL"][0]).year == date.max.year:
        return text
    until = event.to_event_time(until) if isinstance(until, datetime) else datetime.combine(until, time.max)
    if is_date_only:
        return f"{text};UNTIL={until - timedelta(days=until.time() < event.start.time()):%Y%m%d}"
    return f"{text};UNTIL={until:%Y%m%dT%H%M%S}"


def _expand_rule(event: _Event, rule: vRecur) -> tuple[list[datetime], bool]:
    """Return the occurrences up to the expansion limit, and whether there are later ones."""
    if int(rule.get("INTERVAL", [1])[0]) < 1:
        raise ValueError("its INTERVAL is not positive")
    last_year = max(date.today().year, event.start.year) + _EXPANSION_YEARS
    with warnings.catch_warnings(action="ignore"):  # about COUNT together with UNTIL
        series = iter(rrulestr(_format_rule(event, rule, is_date_only=False), dtstart=event.start))
    occurrences = list(islice(takewhile(lambda start: start.year <= last_year, series), _MAX_OCCURRENCES))
    return occurrences, next(series, None) is not None


def _format_recurrence(event: _Event, rule: vRecur) -> str:
    excluded = ",".join(f"{day:%Y%m%d}" for day in sorted(event.excluded_days))
    return f"RRULE:{_format_rule(event, rule, is_date_only=True)}" + (excluded and f"\nEXDATE;VALUE=DATE:{excluded}")


def _build_row(event: _Event, event_start: datetime, duration: timedelta, recurrence: str) -> list[str]:
    start, end = event.to_local_time(event_start), event.to_local_time(event_start + duration)
    is_multi_day = end - start > timedelta(days=1) if event.is_all_day else end - start >= timedelta(days=1)
    if event.is_all_day:  # DTEND is exclusive, and the cell is inclusive
        start_text, end_text = "", f"{end - timedelta(seconds=1):%Y-%m-%d}" if is_multi_day else ""
    else:
        end_format = "%Y-%m-%d %H:%M" if is_multi_day else "%H:%M"
        start_text, end_text = f"{start:%H:%M}", f"{end:{end_format}}" if end - start >= timedelta(minutes=1) else ""
    title, location, agenda = (_get_text(event.component, name) for name in ("SUMMARY", "LOCATION", "DESCRIPTION"))
    party = _get_party(event.component)
    return [title or "untitled event", str(start.date()), start_text, end_text, location, recurrence, party, agenda]


def _get_party(component: Any) -> str:
    people = (
        person
        for person in _get_all(component, "ORGANIZER") + _get_all(component, "ATTENDEE")
        if person.params.get("CUTYPE") not in ("ROOM", "RESOURCE")
    )
    names = (str(person.params.get("CN") or str(person).rpartition(":")[2]) for person in people)
    return ", ".join(dict.fromkeys(names))


def _get_text(component: Any, name: str) -> str:
    return "\n".join(map(str, _get_all(component, name))).strip()


def _get_all(component: Any, name: str) -> list[Any]:
    value = component.get(name, [])
    return value if isinstance(value, list) else [value]
