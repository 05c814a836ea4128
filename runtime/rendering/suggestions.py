"""Example questions and a summary of the topics, for any catalog."""

from collections.abc import Iterator
from itertools import zip_longest

from rowtalk.runtime.context.catalog import Catalog, CatalogColumn, CatalogTable
from rowtalk.runtime.context.labels import pluralize_noun
from rowtalk.runtime.rendering.phrases import Enumeration, Phrase

MAX_LISTED_TABLES = 6
MAX_EXAMPLE_LENGTH = 40

_ROLE_TOPICS = {"weather": "the weather", "events": "your calendar"}


def suggest_questions(catalog: Catalog, count: int = 4) -> list[str]:
    """Return up to `count` questions that `catalog` can answer, taking one from each table in turn."""
    key_columns = {(key.table, name) for key in catalog.foreign_keys for name in key.columns}
    suggestions = []
    for table in _rank_tables(catalog)[:count]:
        columns = [column for column in table.columns.values() if (table.name, column.name) not in key_columns]
        suggestions.append(list(_suggest_for_role(table) if table.role else _suggest_for_table(table, columns)))
    return [question for row in zip_longest(*suggestions) for question in row if question][:count]


def describe_topics(catalog: Catalog) -> Phrase:
    """Return "places, the weather and your calendar"."""
    topics = [_ROLE_TOPICS.get(table.role or "") or pluralize_noun(table.label) for table in _rank_tables(catalog)]
    return Enumeration(topics[:MAX_LISTED_TABLES], max(0, len(topics) - MAX_LISTED_TABLES))


def _rank_tables(catalog: Catalog) -> list[CatalogTable]:
    """Tables that have rows come first, and among them those that have a role."""
    return sorted(
        catalog.tables.values(),
        key=lambda table: (not any(column.stored.examples for column in table.columns.values()), not table.role),
    )


def _get_example(column: CatalogColumn | None) -> str | None:
    examples = column.stored.examples if column else ()
    return next((text for text in examples if len(text) <= MAX_EXAMPLE_LENGTH and text.isprintable()), None)


def _suggest_for_role(table: CatalogTable) -> Iterator[str]:
    columns = table.role_columns
    if table.role == "events":
        yield "what's on my calendar tomorrow?"
        if not table.stored.is_view:
            yield "add lunch on Friday at noon"
    elif table.role == "weather":
        if location := _get_example(columns["location"]):
            yield f"what's the weather in {location} tomorrow?"
    else:
        if (place_type := _get_example(columns.get("type"))) and "distance" in columns:
            yield f"where's the nearest {place_type}?"
        if food := _get_example(columns.get("food")):
            yield f"are there any {food} restaurants?"
        if (name := _get_example(columns["name"])) and "address" in columns:
            yield f"what's the address of {name}?"
        yield f"how many {pluralize_noun(table.label)} are there?"


def _suggest_for_table(table: CatalogTable, columns: list[CatalogColumn]) -> Iterator[str]:
    rows = pluralize_noun(table.label)
    attributes = [
        column
        for column in columns
        if not column.stored.is_primary_key and not column.is_computed_distance
        if column.label.split()[-1:] != ["id"]
        and column.name not in (*table.name_columns, *(table.stored.coordinates or ()))
    ]
    number = next((column for column in attributes if column.stored.kind == "number"), None)
    category = next(
        (
            column
            for column in attributes
            if column.stored.is_category and column.stored.kind == "text" and not column.stored.is_unique
        ),
        None,
    )
    if number and table.name_columns:
        yield f"which {table.label} has the highest {number.label}?"
    if number and category:
        yield f"what is the average {number.label} for each {category.label}?"
    elif category:
        yield f"how many {rows} are there for each {category.label}?"
    yield f"how many {rows} are there?"
    if len(table.name_columns) == 1 and attributes and (name := _get_example(table.columns[table.name_columns[0]])):
        yield f"what is the {attributes[0].label} of {name}?"
