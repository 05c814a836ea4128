"""Replies for the results of any table: what was computed, then the values."""

from msgspec.structs import replace

from rowtalk.runtime.context.labels import pluralize_noun
from rowtalk.runtime.query.result import QueryResult
from rowtalk.runtime.query.traversal import find_tables, is_aggregated, iterate_conditions
from rowtalk.runtime.query.tree import Aggregate, AllColumns, ColumnReference, Query, RowCondition
from rowtalk.runtime.rendering.cells import CellFormatter
from rowtalk.runtime.rendering.descriptions import QueryDescriber
from rowtalk.runtime.rendering.generic_rows import RowWords, describe_row
from rowtalk.runtime.rendering.phrases import (
    Enumeration,
    Message,
    Phrase,
    assemble_text,
    capitalize_phrase,
    format_count,
    get_indefinite_article,
    join_phrases,
    join_with_conjunction,
)
from rowtalk.runtime.reply import Status

MAX_WIDE_ROWS = 5  # in the text, if a row has several values and the query has no limit


def render_generic_result(statement: Query, result: QueryResult, formatter: CellFormatter) -> Message:
    """A role's default conditions are described, but not its default order."""
    query = replace(result.query, order_by=statement.order_by, limit=statement.limit)
    describer = QueryDescriber(formatter.context, query)
    opening = f"{result.answer}, " if result.answer else ""
    has_no_match = _has_no_match(result)
    if has_no_match and not (result.rows and result.rows[0][0] == 0):
        phrase = capitalize_phrase([opening, "I found no ", _describe_missing(describer), "."])
        return Message(phrase, "no_match", answer=result.answer)

    rows = [describe_row(result, index, describer, formatter) for index in range(max(1, result.shown_count))]
    is_wide = any(len(row.values) > 1 for row in rows)
    if is_wide and not query.limit:
        rows = rows[:MAX_WIDE_ROWS]
    caption: Phrase = ""
    if result.row_count == 1 and rows[0].name and rows[0].values and _selects_row_by_name(describer):
        body = _describe_named_row(rows[0])
    elif is_wide and is_aggregated(query) and not (query.group_by or query.set_operator or rows[0].name):
        totals = join_with_conjunction([[label, " is ", value] for label, value in rows[0].values])
        conditions = describer.describe_filter()
        body = [["for ", pluralize_noun(describer.row_noun), conditions, ", "] if any(conditions) else "", totals]
    else:
        labels_values = is_wide or any(isinstance(item, AllColumns) for item in query.items)
        items = [_join_row(row, labels_values or row.has_unselected_value) for row in rows]
        heading = _describe_heading(result, describer)
        body = [heading, ": ", _list_rows(items, result, "; " if is_wide else ", ")]
        caption = capitalize_phrase([opening, heading, "."])
    status: Status = "no_match" if has_no_match and not query.check else "ok"
    phrase = capitalize_phrase([opening, body, "."])
    return Message(phrase, status, result.records[: len(rows)], result.answer, told_count=len(rows), caption=caption)


def _list_rows(items: list[Phrase], result: QueryResult, separator: str) -> Phrase:
    """State a repeated item once, if all rows are equal or if a join has repeated the cells of another table."""
    is_uniform = len({assemble_text(item)[0] for item in items}) == len(set(result.rows)) == 1
    is_complete = len(result.rows) == result.row_count
    is_joined = result.query.table not in find_tables(result.columns) and not is_aggregated(result.query)
    if is_uniform and is_complete and len(items) > 1:
        return [items[0], "" if is_joined else [" (", format_count(result.row_count, "time"), ")"]]
    if is_joined and is_complete and not result.records:
        first_indices = sorted({row: index for index, row in reversed(list(enumerate(result.rows)))}.values())
        told = [items[index] for index in first_indices if index < len(items)]
        return Enumeration(told, len(first_indices) - len(told), separator)
    return Enumeration(items, result.row_count - len(items), separator)


def _has_no_match(result: QueryResult) -> bool:
    """Return whether no stored row matched: there is no result row, or only totals of nothing."""
    if not result.rows or result.query.group_by:
        return not result.rows
    return all(
        value is None or (isinstance(column, Aggregate) and column.function == "count" and value == 0)
        for column, value in zip(result.columns, result.rows[0], strict=True)
    ) and is_aggregated(result.query)


def _describe_missing(describer: QueryDescriber) -> Phrase:
    query = describer.query
    if query.having or query.set_operator or query.offset:
        return ["result for the ", describer.describe_query()]
    totals = [item.operand for item in query.items if isinstance(item, Aggregate) and item.function != "count"]
    label = describer.describe_expression(totals[0]) if totals else ""
    qualifier = f" with {get_indefinite_article(label)} {label}" if label else ""
    return [pluralize_noun(describer.row_noun), qualifier, describer.describe_filter()]


def _describe_heading(result: QueryResult, describer: QueryDescriber) -> Phrase:
    query = describer.query
    if query.verb == "exists" and not (is_aggregated(query) or query.set_operator or query.limit or query.distinct):
        return ["I found ", format_count(result.row_count, describer.row_noun), describer.describe_filter()]
    if not query.check or (result.row_count == 1 and result.answer != "yes") or is_aggregated(query):
        return describer.describe_query()
    check = describer.describe_predicate(query.check)
    return [check, " for these " if result.answer == "yes" else " for none of the ", describer.describe_query()]


def _selects_row_by_name(describer: QueryDescriber) -> bool:
    """Return whether the row's name says all that the conditions do."""
    query = describer.query
    if not query.where or query.order_by or query.near or query.joined_tables or is_aggregated(query):
        return False
    table = describer.context.catalog.tables[query.table]
    names = [ColumnReference(table.name, name) for name in table.name_columns]
    return not query.set_operator and all(
        not condition.negated and condition.row.row and condition.row.row.table == table.name
        if isinstance(condition, RowCondition)
        else condition.operator == "=" and condition.left in names
        for condition in iterate_conditions(query.where)
    )


def _describe_named_row(row: RowWords) -> Phrase:
    """Return "the city of Ada Marsh is Leeds", or the name and a list of labelled values."""
    if len(row.values) == 1:
        label, value = row.values[0]
        return [f"the {label} of ", row.name, " is ", value]
    return [row.name, ": ", join_with_conjunction([[label, " ", value] for label, value in row.values])]


def _join_row(row: RowWords, labels_values: bool) -> Phrase:
    values = join_phrases(", ", [[label, " ", value] if labels_values else value for label, value in row.values])
    return [row.name, " (", values, ")"] if row.name and values else row.name or values or "empty"
