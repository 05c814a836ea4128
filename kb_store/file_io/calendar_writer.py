"""iCalendar export of rows with the columns of `events`. Times are floating, as they are in the table."""

import uuid
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import BinaryIO

from icalendar import Calendar, Event, vRecur

from rowtalk.kb_store.database.user_tables import normalize_name
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.file_io.sources import quote_excerpt
from rowtalk.kb_store.parsing.dates import read_date, read_time

_TEXT_PROPERTIES = {"event": "SUMMARY", "location": "LOCATION", "agenda": "DESCRIPTION"}


def write_calendar(output: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    columns = [normalize_name(name) for name in header]
    if not {"event", "date"} <= set(columns):
        raise RowtalkError(
            f"An iCalendar file needs the columns event and date, not {', '.join(header)}. Export as CSV."
        )
    calendar = Calendar()
    calendar.add("PRODID", "-//rowtalk//EN")
    calendar.add("VERSION", "2.0")
    key_counts: Counter[str] = Counter()
    for row_number, row in enumerate(rows, start=1):
        cells = {column: cell.strip() for column, cell in zip(columns, row, strict=True)}
        try:
            event = _build_event(cells)
        except ValueError as error:
            raise RowtalkError(f"Row {row_number:,}, {quote_excerpt(cells['event'])}: {error}. Correct it.") from None
        # A stable UID lets a calendar program update an event that it imported earlier.
        key = f"{cells['event']} {cells['date']} {cells.get('time')}"
        key_counts[key] += 1
        event.add("UID", str(uuid.uuid5(uuid.NAMESPACE_OID, f"{key} {key_counts[key]}")))
        event.add("DTSTAMP", datetime.now(UTC))
        calendar.add_component(event)
    output.write(calendar.to_ical())


def _build_event(cells: Mapping[str, str]) -> Event:
    event = Event()
    day, clock = _parse_date(cells["date"])
    clock = cells.get("time") or clock
    start = _add_clock_time(day, clock) if clock and clock.lower() != "all day" else day
    event.add("DTSTART", start)
    if end := _parse_end(start, cells.get("end_time", "")):
        event.add("DTEND", end)
    for column, name in _TEXT_PROPERTIES.items():
        if cells.get(column):
            event.add(name, cells[column])
    for name in filter(None, map(str.strip, cells.get("party", "").split(","))):
        event.add("ATTENDEE", "invalid:nomail", {"CN": name})  # the customary URI for an attendee with no address
    for line in cells.get("recurrence", "").upper().split():
        _add_recurrence_line(event, start, line)
    return event


def _parse_end(start: date, text: str) -> date | None:
    if not isinstance(start, datetime):
        return (_parse_date(text)[0] if read_date(text)[0] else start) + timedelta(days=1)
    if not text:
        return None
    if read_date(text)[0]:
        day, clock = _parse_date(text)
        return _add_clock_time(day, clock or "24:00")
    end = _add_clock_time(start.date(), text)
    return end if end > start else end + timedelta(days=1)


def _add_recurrence_line(event: Event, start: date, line: str) -> None:
    """Add an RRULE, RDATE or EXDATE line. RFC 5545 requires their dates to have the value type of DTSTART."""
    name, _, value = line.rpartition(":")
    name = name.partition(";")[0]
    if name in ("EXDATE", "RDATE"):
        days = [date.fromisoformat(item[:8]) for item in value.split(",")]
        if isinstance(start, datetime):
            event.add(name, [datetime.combine(day, start.time()) for day in days])
        else:
            event.add(name, days, {"VALUE": "DATE"})
        return
    rule = vRecur.from_ical(value)
    if name not in ("RRULE", "") or "FREQ" not in rule:
        raise ValueError(f"{quote_excerpt(line)} is not an RRULE, RDATE or EXDATE line")
    if "UNTIL" in rule:
        until = rule["UNTIL"][0]
        until = until.replace(tzinfo=None) if isinstance(until, datetime) else datetime.combine(until, time(23, 59, 59))
        rule["UNTIL"] = [until if isinstance(start, datetime) else until.date()]
    event.add("RRULE", rule)


def _parse_date(text: str) -> tuple[date, str]:
    candidates, clock = read_date(text)
    if len(days := set(candidates.values())) != 1:
        raise ValueError(f"{quote_excerpt(text)} is not an unambiguous date")
    return days.pop(), clock


def _add_clock_time(day: date, clock: str) -> datetime:
    if (minutes := read_time(clock)) is None:
        raise ValueError(f"{quote_excerpt(clock)} is not a time")
    return datetime.combine(day, time()) + timedelta(minutes=minutes)
