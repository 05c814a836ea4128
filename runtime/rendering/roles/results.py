"""Conversational replies for look-ups on tables that have a role."""

import dataclasses

from msgspec.structs import replace

from rowtalk.runtime.context.catalog import CatalogColumn, CatalogTable, Role
from rowtalk.runtime.context.labels import pluralize_noun
from rowtalk.runtime.query.names import find_role_column
from rowtalk.runtime.query.result import QueryResult
from rowtalk.runtime.query.traversal import Tree, find_columns, find_tables, iterate_comparisons
from rowtalk.runtime.query.tree import (
    Aggregate,
    AllColumns,
    ColumnReference,
    Comparison,
    Condition,
    Literal,
    Query,
    RowCondition,
    TextValue,
)
from rowtalk.runtime.rendering.cells import CellFormatter
from rowtalk.runtime.rendering.descriptions import QueryDescriber
from rowtalk.runtime.rendering.expressions import get_label, get_row_noun
from rowtalk.runtime.rendering.phrases import (
    Enumeration,
    Message,
    Phrase,
    capitalize_phrase,
    format_count,
    join_with_conjunction,
)
from rowtalk.runtime.rendering.roles.forecast_coverage import build_coverage_query, describe_coverage
from rowtalk.runtime.rendering.roles.rows import describe_events, describe_forecasts, describe_venues, get_role_columns

_SUMMARY_COLUMNS: dict[Role, tuple[str, ...]] = {
    "places": ("address", "distance"),
    "restaurants": ("food", "area", "price"),
    "weather": ("condition", "low", "high"),
    "events": ("date", "time", "end_time"),
}
# (role, role column name) -> the words before and after a value that the column must equal.
_FILTER_WORDS = {
    ("places", "name"): ("called ", ""),
    ("places", "type"): ("of the type ", ""),
    ("places", "address"): ("at ", ""),
    ("restaurants", "name"): ("called ", ""),
    ("restaurants", "food"): ("serving ", " food"),
    ("restaurants", "area"): ("in the ", ""),
    ("restaurants", "price"): ("in the ", " price range"),
    ("weather", "location"): ("for ", ""),
    ("weather", "condition"): ("showing ", ""),
    ("events", "event"): ("called ", ""),
    ("events", "party"): ("with ", ""),
    ("events", "room"): ("in ", ""),
}


def is_role_lookup(query: Query, table: CatalogTable) -> bool:
    """Return whether `query` selects or counts the stored rows of one table that has a role."""
    if not table.role or query.group_by or query.having or query.distinct or query.set_operator:
        return False
    if find_tables(query, enter_subqueries=False) != [table.name]:
        return False
    sort_keys = [ordering.expression for ordering in query.order_by]
    if _counts_rows(query):
        return not query.check and not sort_keys
    checked = [comparison.left for comparison in iterate_comparisons(query.check)]
    return all(isinstance(item, ColumnReference | AllColumns) for item in (*query.items, *sort_keys, *checked))


def render_role_result(statement: Query, result: QueryResult, formatter: CellFormatter) -> Message:
    """`statement` is the query without the role's defaults, so it says what the user asked about."""
    table = formatter.context.catalog.tables[statement.table]
    message = _render_rows(statement, result, table, formatter)
    is_negative = message.answer == "no" or message.status == "no_match" or _counts_rows(statement)
    if table.role != "weather" or not is_negative or statement.offset:
        return message
    coverage_query = build_coverage_query(result.query, table)
    caveat = describe_coverage(coverage_query, table, formatter)
    if caveat is None:
        conditions = describe_role_filter(coverage_query, coverage_query, formatter)
        return Message(["I have no forecast", conditions, "."], "no_match")
    return dataclasses.replace(message, phrase=[message.phrase, caveat])


def _render_rows(statement: Query, result: QueryResult, table: CatalogTable, formatter: CellFormatter) -> Message:
    opening = f"{result.answer}, " if result.answer else ""
    if _counts_rows(statement):
        count = int(result.rows[0][0] or 0) if result.rows else 0
        noun, conditions = _describe_matches(statement, result.query, formatter)
        phrase = [opening, "I found ", format_count(count, noun), conditions, "."]
        return Message(capitalize_phrase(phrase), "ok" if count else "no_match", answer=result.answer)
    if not result.records:
        noun, conditions = _describe_matches(statement, result.query, formatter)
        more = "more " if statement.offset else ""
        phrase = [opening, f"I found no {more}{pluralize_noun(noun)}", conditions, "."]
        return Message(capitalize_phrase(phrase), "no_match", answer=result.answer)

    records = result.records
    asked = _find_own_columns(table, (*statement.items, statement.check))
    missing = [column for column in asked if not any(formatter.quote_cell(record, column) for record in records)]
    if table.role == "events":  # an event without a time lasts all day, and its date answers "when"
        missing = [column for column in missing if column.role_name != "time"]
    absence: Phrase = ""
    if missing:
        labels = join_with_conjunction([get_label(column) for column in missing], "or")
        absence = [
            "I have no ",
            labels,
            " for ",
            formatter.quote_name(records[0]) if len(records) == 1 else "them",
            ".",
        ]
        if missing == asked and len(records) == 1:
            return Message(absence, records=records)
    rows = _describe_rows(statement, result, table, formatter)
    phrase = [capitalize_phrase([opening, rows]), ".", [" ", absence] if absence else ""]
    if table.role == "places" and len(records) == 1 and not (statement.limit or statement.order_by or statement.check):
        phrase.append(_describe_other_matches(statement, result))
    return Message(phrase, records=records, answer=result.answer)


def _describe_other_matches(statement: Query, result: QueryResult) -> Phrase:
    """Say that the one told place is not the only match, if the query filters by a range or asks for existence."""
    is_set_question = statement.verb == "exists" or any(
        comparison.operator != "=" for comparison in iterate_comparisons(statement.where)
    )
    if not is_set_question:
        return ""
    if result.query.limit:  # an indexed search stops at the nearest row
        return " That is the nearest match."
    other_count = result.row_count - 1
    return [" I found ", format_count(other_count, "other"), " too."] if other_count else ""


def describe_role_filter(statement: Query, executed: Query, formatter: CellFormatter) -> Phrase:
    """Return " serving Greek food in the north". A forecast's default location and day are stated too."""
    table = formatter.context.catalog.tables[statement.table]
    describer = QueryDescriber(formatter.context, statement)
    parts: list[Phrase] = []
    remaining = []
    for clause in executed.where if table.role == "weather" else statement.where:
        if phrase := _describe_role_clause(clause, table, describer):
            parts.append(phrase)
        else:
            remaining.append(clause)
    if remaining:
        parts.append(["where ", describer.describe_predicate(tuple(remaining))])
    if statement.near:
        parts.append(["near the ", QueryDescriber(formatter.context, statement.near).describe_query()])
    return [[" ", part] for part in parts]


def _describe_matches(statement: Query, executed: Query, formatter: CellFormatter) -> tuple[str, Phrase]:
    """Return the noun for one matching row, and the other conditions. A place's stored type serves as its noun."""
    table = formatter.context.catalog.tables[statement.table]
    for clause in statement.where if table.role == "places" else ():
        match clause:
            case (Comparison(left, "=", (Literal(_, TextValue([noun])),)),) if left == find_role_column(table, "type"):
                others = tuple(other for other in statement.where if other is not clause)
                return noun, describe_role_filter(replace(statement, where=others), executed, formatter)
    return get_row_noun(table), describe_role_filter(statement, executed, formatter)


def _describe_role_clause(clause: tuple[Condition, ...], table: CatalogTable, describer: QueryDescriber) -> Phrase:
    first = clause[0]
    if isinstance(first, RowCondition):
        words = "other than " if first.negated else "matching "
        return [words, describer.describe_record(first.row.row)] if len(clause) == 1 else ""
    if not isinstance(first.left, ColumnReference) or first.left.table != table.name:
        return ""
    role_name = table.columns[first.left.column].role_name
    if len(clause) == 1 and role_name in ("date", "time"):
        return describer.describe_time(first)
    if len(clause) == 1 and role_name == "distance" and first.operator in ("<", "<="):
        return ["within ", describer.describe_operand(first.operands[0])]
    equalities = [item for item in clause if isinstance(item, Comparison) and item.operator == "="]
    affixes = _FILTER_WORDS.get((table.role or "", role_name or ""))
    if affixes and len(equalities) == len(clause) and all(item.left == first.left for item in equalities):
        values = [describer.describe_operand(item.operands[0]) for item in equalities]
        return [affixes[0], join_with_conjunction(values, "or"), affixes[1]]
    return ""


def _describe_rows(statement: Query, result: QueryResult, table: CatalogTable, formatter: CellFormatter) -> Phrase:
    records = result.records
    columns = _choose_columns(statement, table)
    omitted_count = max(0, result.row_count - len(records))
    if table.role == "weather":
        return describe_forecasts(records, columns, omitted_count, formatter)
    if table.role == "events":
        if len(records) > 1:
            columns = list(dict.fromkeys([*get_role_columns(table, "date", "time"), *columns]))
        return describe_events(records, columns, omitted_count, formatter)
    if len(records) == 1:
        return describe_venues(records, columns, 0, formatter)
    if _find_own_columns(table, (*statement.items, statement.check)):
        return describe_venues(records, columns, omitted_count, formatter)
    sort_columns = _find_own_columns(table, (*statement.order_by, *result.query.order_by))[:1]
    items: list[Phrase] = []
    for record in records:
        details: Phrase = [
            [" (", value, ")"] for column in sort_columns if (value := formatter.quote_cell(record, column))
        ]
        items.append([formatter.quote_name(record) or "an unnamed one", details])
    return ["I found ", Enumeration(items, omitted_count)]


def _choose_columns(statement: Query, table: CatalogTable) -> list[CatalogColumn]:
    """Return the selected, checked and sorted columns, or the role's summary if the query selects none."""
    assert table.role is not None
    columns = _find_own_columns(table, (*statement.items, statement.check))
    if table.role == "weather" and not columns:
        is_date_question = not any(isinstance(item, AllColumns) for item in statement.items)
        columns = _find_own_columns(table, (statement.where, statement.order_by)) if is_date_question else []
    if not columns:
        summary = [table.columns[name] for name in table.summary_columns]
        summary = summary or get_role_columns(table, *_SUMMARY_COLUMNS[table.role])
        filtered = _find_own_columns(table, statement.where) if table.role in ("places", "events") else []
        computed = [column for column in table.columns.values() if column.is_computed_distance]
        columns = [*summary, *computed, *(column for column in filtered if column.role_name != "type")]
    elif table.role == "events" and any(column.role_name in ("date", "time") for column in columns):
        columns += get_role_columns(table, "date", "time")
    return list(dict.fromkeys([*columns, *_find_own_columns(table, statement.order_by)]))


def _find_own_columns(table: CatalogTable, parts: Tree) -> list[CatalogColumn]:
    """Return the columns in `parts`, except those that every description of a row states."""
    references = find_columns(parts, enter_subqueries=False)
    columns = [table.columns[reference.column] for reference in references if reference.table == table.name]
    always_stated = {"date"} if table.role == "weather" else set()
    return [
        column for column in columns if column.name not in table.name_columns and column.role_name not in always_stated
    ]


def _counts_rows(query: Query) -> bool:
    return query.items == (Aggregate("count", AllColumns(query.table)),)
