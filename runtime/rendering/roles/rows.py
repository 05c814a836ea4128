"""Conversational wording for the rows of tables that have a role."""

from collections.abc import Sequence
from itertools import groupby

from rowtalk.runtime.context.catalog import CatalogColumn, CatalogTable
from rowtalk.runtime.query.tree import Record
from rowtalk.runtime.rendering.cells import CellFormatter
from rowtalk.runtime.rendering.dates import describe_day_cell, describe_end_cell, describe_recurrence_cell, is_past_day
from rowtalk.runtime.rendering.phrases import (
    Enumeration,
    Phrase,
    capitalize_phrase,
    get_indefinite_article,
    join_phrases,
    join_with_conjunction,
)

# Role column name -> (verb, words before the value, words after it).
_PREDICATES = {
    "type": ("is", "{article} ", ""),
    "address": ("is", "at ", ""),
    "distance": ("is", "", " away"),
    "traffic": ("has", "", " on the way"),
    "food": ("serves", "", " food"),
    "area": ("is", "in the ", ""),
    "price": ("is", "in the ", " price range"),
    "phone": ("can be reached", "on ", ""),
}
_EVENT_PREPOSITIONS = {"party": "with ", "room": "in ", "location": "at "}


def describe_venues(
    records: Sequence[Record], columns: Sequence[CatalogColumn], omitted_count: int, formatter: CellFormatter
) -> Phrase:
    """Return one clause for each place or restaurant: "Voltara is at 18 Millrace Road, 1.4 miles away"."""
    clauses = [_describe_venue(record, columns, formatter) for record in records]
    return Enumeration(clauses, omitted_count, "; " if len(columns) > 1 else ", ")


def _describe_venue(record: Record, columns: Sequence[CatalogColumn], formatter: CellFormatter) -> Phrase:
    predicates: list[tuple[str, Phrase]] = []
    for column in columns:
        if (value := formatter.quote_cell(record, column)) is None:
            continue
        role_name = "distance" if column.is_computed_distance else column.role_name or ""
        verb, prefix, suffix = _PREDICATES.get(role_name, ("has", f"the {column.label} ", ""))
        if role_name == "traffic" and "traffic" not in value.text.lower() and " " not in value.text:
            prefix = "traffic rated "
        elif role_name == "price" and column.stored.kind == "number":
            verb, prefix, suffix = "costs", "", ""
        prefix = prefix.replace("{article}", get_indefinite_article(value.text))
        predicates.append((verb, [prefix, value, suffix]))
    verb_phrases = [
        [verb, " ", join_phrases(", ", [phrase for _, phrase in group])]
        for verb, group in groupby(predicates, key=lambda predicate: predicate[0])
    ]
    name = formatter.quote_name(record) or "an unnamed one"
    return [name, " ", join_with_conjunction(verb_phrases) or "is listed"]


def describe_forecasts(
    records: Sequence[Record], columns: Sequence[CatalogColumn], omitted_count: int, formatter: CellFormatter
) -> Phrase:
    """Return "Averly tomorrow: windy, low 53F, high 67F", and repeat the location only when it changes."""
    table = formatter.context.catalog.tables[records[0].table]
    items: list[Phrase] = []
    previous_location = None
    for record in records:
        location = formatter.quote_cell(record, table.role_columns["location"])
        is_new_location = location is not None and location.text != previous_location
        previous_location = location and location.text
        values: list[Phrase] = [
            [f"{column.label} " if column.role_name != "condition" else "", value]
            for column in columns
            if (value := formatter.quote_cell(record, column))
        ]
        day = describe_day_cell(record, table, formatter)
        heading = join_phrases(" ", [location if location and is_new_location else "", day])
        items.append(join_phrases(": ", [heading, join_phrases(", ", values) or ("not recorded" if columns else "")]))
    return Enumeration(items, omitted_count, "; ")


def describe_events(
    records: Sequence[Record], columns: Sequence[CatalogColumn], omitted_count: int, formatter: CellFormatter
) -> Phrase:
    """Return "you have yoga today at 6:30 pm". Several events of one day state the day once."""
    table = formatter.context.catalog.tables[records[0].table]
    days = [describe_day_cell(record, table, formatter) for record in records]
    is_past = all(is_past_day(record, table, formatter) for record in records)
    verb = "you had " if is_past else "you have "
    day_cells = {
        cell and cell.text for cell in (formatter.quote_cell(row, table.role_columns["date"]) for row in records)
    }
    opening: Phrase = verb
    if len(records) > 1 and len(day_cells) == 1 and not omitted_count and "time" in table.role_columns:
        opening = join_phrases(" ", [days[0], verb])
        columns = [column for column in columns if column.role_name != "date"]
    items = [describe_event(record, columns, formatter) for record in records]
    has_commas = any(column.role_name in (None, "agenda", "recurrence") for column in columns)
    return [opening, Enumeration(items, omitted_count, "; " if has_commas else ", ")]


def describe_event(record: Record, columns: Sequence[CatalogColumn], formatter: CellFormatter) -> Phrase:
    """Return the title, followed by the non-empty cells of `columns`: "lunch on Friday at 12:30 pm with Noor"."""
    return [formatter.quote_name(record) or "an untitled event", describe_event_details(record, columns, formatter)]


def describe_event_details(record: Record, columns: Sequence[CatalogColumn], formatter: CellFormatter) -> Phrase:
    """Return the non-empty cells of `columns`, each with a leading separator."""
    table = formatter.context.catalog.tables[record.table]
    values = {column.role_name: formatter.quote_cell(record, column) for column in columns}
    parts: list[Phrase] = []
    if values.get("date"):
        parts += [" ", describe_day_cell(record, table, formatter)]
    start, end = values.get("time"), values.get("end_time")
    end = end and describe_end_cell(end, formatter)
    if start:
        parts += [" from " if end else " at ", start]
    if end:
        parts += [" to " if start else " until ", end]
    for role_name, preposition in _EVENT_PREPOSITIONS.items():
        if value := values.get(role_name):
            parts += [" ", preposition, value]
    if recurrence := values.get("recurrence"):
        parts += [", repeating ", describe_recurrence_cell(recurrence, formatter)]
    for column in columns:
        if column.role_name in (None, "agenda") and (value := formatter.quote_cell(record, column)):
            parts += [f", {column.label}: ", value]
    return parts


def get_role_columns(table: CatalogTable, *role_names: str) -> list[CatalogColumn]:
    """Return the columns of `table` that have these role names, in that order."""
    return [table.role_columns[name] for name in role_names if name in table.role_columns]


def describe_choices(records: Sequence[Record], omitted_count: int, formatter: CellFormatter) -> Phrase:
    """Return the question "Which one: A or B?", with the cells that tell rows of one name apart."""
    table = formatter.context.catalog.tables[records[0].table]
    items: list[Phrase] = []
    names = [tuple(value for name, value in record.cells if name in table.name_columns) for record in records]
    for record, name in zip(records, names, strict=True):
        if table.role == "events":
            items.append(describe_event(record, get_role_columns(table, "date", "time"), formatter))
            continue
        details = get_role_columns(table, "address", "area") if names.count(name) > 1 else []
        detail = next(filter(None, (formatter.quote_cell(record, column) for column in details)), None)
        items.append([formatter.quote_name(record) or "an unnamed one", [" (", detail, ")"] if detail else ""])
    return capitalize_phrase(["which one: ", Enumeration(items, omitted_count, conjunction="or"), "?"])
