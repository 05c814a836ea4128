"""Words for stored dates and for conditions on dates."""

import re
from collections.abc import Sequence
from datetime import date

from rowtalk.kb_store.parsing.cell_keys import parse_date_keys
from rowtalk.runtime.context.catalog import CatalogTable
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.tree import ComparisonOperator, Record
from rowtalk.runtime.rendering.cells import CellFormatter, format_cell, get_cell
from rowtalk.runtime.rendering.phrases import Phrase, Quotation
from rowtalk.runtime.values.formatting import format_recurrence, format_time_value
from rowtalk.runtime.values.time_value import TimeValue
from rowtalk.runtime.values.time_zones import SCHEDULE_ROLE_NAMES, find_foreign_zone

_OPERATOR_WORDS = {"<": "before", "<=": "no later than", ">": "after", ">=": "no earlier than"}
_LEADING_PREPOSITION = re.compile(r"^(?:on|in|at) ")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_RECURRENCE_RULE = re.compile(r"FREQ=\S+")


def describe_day(day: date, today: date, minute: int | None = None) -> str:
    """Return "tomorrow", "on Friday" or "on Friday at 3 pm"."""
    return format_time_value(TimeValue((day, day), None if minute is None else (minute, minute)), today)


def describe_time_comparison(operator: ComparisonOperator, values: Sequence[TimeValue], today: date) -> str:
    """Return an adverbial: "in February 2027", "before Friday"."""
    phrases = [format_time_value(value, today) for value in values]
    nouns = [_LEADING_PREPOSITION.sub("", phrase) for phrase in phrases]
    relations = ("before", "until") if operator in ("<", "<=") else ("after", "since")
    if operator == "between":
        return f"between {nouns[0]} and {nouns[-1]}"
    if operator == "!=":
        return f"not {phrases[0]}"
    if operator not in _OPERATOR_WORDS or values[0].relation in relations:
        return phrases[0]
    if operator == ">=" and nouns[0] in ("now", "today"):
        return f"from {nouns[0]} on"
    return f"{_OPERATOR_WORDS[operator]} {'the period ' * nouns[0].startswith('from ')}{nouns[0]}"


def parse_day_cell(record: Record, table: CatalogTable) -> tuple[date | None, int | None]:
    """Return the day of a forecast or an event, and the minute if its date cell holds one."""
    column = table.role_columns["date"]
    day, minute = parse_date_keys(format_cell(get_cell(record, column.name)), column.stored.date_format)
    return date.fromisoformat(day) if day else None, minute


def describe_day_cell(record: Record, table: CatalogTable, formatter: CellFormatter) -> Phrase:
    """Word a readable date relative to the clock, and quote any other as stored."""
    cell = formatter.quote_cell(record, table.role_columns["date"])
    if cell is None:
        return ""
    day, minute = parse_day_cell(record, table)
    if day is None:
        return ["on ", cell]
    is_time_told = bool(minute) and "time" not in table.role_columns
    words = describe_day(day, formatter.context.now.date(), minute if is_time_told else None)
    return ["on " * words.startswith("on "), Quotation(words.removeprefix("on "), cell.source)]


def describe_end_cell(cell: Quotation, formatter: CellFormatter) -> Quotation:
    """Word an event's end relative to the clock if it starts with an ISO date, and quote any other as stored."""
    day, minute = parse_date_keys(cell.text, None) if _ISO_DATE.match(cell.text) else (None, None)
    if day is None:
        return cell
    words = describe_day(date.fromisoformat(day), formatter.context.now.date(), minute)
    return Quotation(words.removeprefix("on "), cell.source)


def describe_time_zone(context: TurnContext) -> str:
    """Return a sentence with a leading space if the calendar's cells have another UTC offset than the session."""
    table = context.catalog.roles.get("events")
    columns = [table.role_columns.get(name) for name in SCHEDULE_ROLE_NAMES] if table else []
    cells = (cell for column in columns if column for cell in column.stored.examples)
    zone = find_foreign_zone(cells, context.now.tzinfo)
    return f" Dates and times are in {zone}, not your time zone." if zone else ""


def is_past_day(record: Record, table: CatalogTable, formatter: CellFormatter) -> bool:
    day = parse_day_cell(record, table)[0]
    return day is not None and day < formatter.context.now.date()


def describe_recurrence_cell(cell: Quotation, formatter: CellFormatter) -> Quotation:
    rule = _RECURRENCE_RULE.search(cell.text)
    try:
        return Quotation(format_recurrence(rule[0], formatter.context.now.date()), cell.source) if rule else cell
    except ValueError:  # an UNTIL part that is not a date
        return cell
