"""The reply to an executed query, with the caveats that apply to it."""

from dataclasses import replace
from itertools import product

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.names import get_column
from rowtalk.runtime.query.notation import format_expression
from rowtalk.runtime.query.result import QueryResult
from rowtalk.runtime.query.traversal import find_columns, find_literals, find_nodes
from rowtalk.runtime.query.tree import ColumnReference, FreeTime, Query, SimpleStatement, Statement
from rowtalk.runtime.rendering.cells import CellFormatter
from rowtalk.runtime.rendering.dates import describe_time_zone
from rowtalk.runtime.rendering.descriptions import QueryDescriber, quote_words
from rowtalk.runtime.rendering.generic_results import render_generic_result
from rowtalk.runtime.rendering.phrases import (
    Message,
    Phrase,
    Quotation,
    capitalize_phrase,
    format_count,
    has_computed_distance,
    join_with_conjunction,
)
from rowtalk.runtime.rendering.roles.results import describe_role_filter, is_role_lookup, render_role_result
from rowtalk.runtime.rendering.unknown_values import describe_unknown_value, find_unknown_values
from rowtalk.runtime.reply import ResultTable

_CLOCK_REQUESTS = {"tell_time": "the time", "tell_date": "the date"}


def render_result(
    statement: Query, result: QueryResult, context: TurnContext, target_unit: str | None = None
) -> Message:
    """`statement` is resolved but has no role defaults. `target_unit` converts the quantities that it can."""
    formatter = CellFormatter(context, target_unit, statement.near is not None)
    if result.answer == "no" and result.unreadable_count and not statement.check:
        result = replace(result, answer=None)  # a row with an unreadable cell may match
    is_role_result = is_role_lookup(statement, context.catalog.tables[statement.table])
    message = (render_role_result if is_role_result else render_generic_result)(statement, result, formatter)
    message = _report_unknown_values(message, statement, is_role_result, context)
    caveats = describe_caveats(statement, result, message.phrase, formatter)
    return replace(message, phrase=[message.phrase, caveats], caption=message.caption and [message.caption, caveats])


def _report_unknown_values(message: Message, statement: Query, is_role_result: bool, context: TurnContext) -> Message:
    """An empty result that one unknown value explains is reported as that value alone, not as a count of 0."""
    values = find_unknown_values(statement, context)
    if not values:
        return message
    is_empty = message.status == "no_match"
    if is_role_result and is_empty:
        table = context.catalog.tables[statement.table]
        if len(statement.where) == 1 or table.role == "weather":  # `message` already names the value as the cause
            return message
    sentences = [[" ", capitalize_phrase(describe_unknown_value(value, context))] for value in values]
    if is_empty and not is_role_result and len(values) == 1 and values[0].is_required:
        phrase = ["no, " if message.answer else "", describe_unknown_value(values[0], context)]
        return replace(message, phrase=capitalize_phrase(phrase), caption="")
    return replace(
        message, phrase=[message.phrase, sentences], caption=message.caption and [message.caption, sentences]
    )


def describe_caveats(statement: Query, result: QueryResult, phrase: Phrase, formatter: CellFormatter) -> Phrase:
    """Return sentences, each with a leading space, on what `phrase` would otherwise overstate."""
    sentences: list[Phrase] = []
    filtered = (get_column(formatter.context.catalog, reference) for reference in find_columns(statement.where))
    if has_computed_distance(phrase) or any(map(formatter.is_computed_distance, filtered)):
        sentences.append(" Distances are in a straight line.")
    if unchecked := [literal for query in find_nodes(statement, Query) for literal in query.unchecked]:
        constraints = join_with_conjunction([quote_words(literal.text) for literal in unchecked], "or")
        sentences.append([" I couldn't check ", constraints, "."])
    if formatter.context.catalog.tables[statement.table].role == "events":
        sentences.append(describe_time_zone(formatter.context))
    if result.has_tie and result.rows and statement.limit:
        keys = QueryDescriber(formatter.context, statement).describe_expressions(
            [ordering.expression for ordering in statement.order_by]
        )
        subject = "It is" if result.row_count == 1 else "The last is"
        sentences.append([f" {subject} tied with at least one other on ", join_with_conjunction(keys), "."])
    if result.unreadable_count:
        sentences.append([" I left out ", format_count(result.unreadable_count, "cell"), " that I couldn't read."])
    return sentences


def render_read_back(statement: Statement, context: TurnContext) -> Phrase:
    """Return the words after "Do you want", or an empty phrase if `statement` needs no confirmation as a read."""
    if isinstance(statement, FreeTime):
        return ["to know if you're free", [[" ", Quotation(literal.text)] for literal in find_literals(statement)]]
    if not isinstance(statement, Query):
        return _CLOCK_REQUESTS.get(statement.verb, "") if isinstance(statement, SimpleStatement) else ""
    describer, conditions = QueryDescriber(context, statement), None
    if is_role_lookup(statement, context.catalog.tables[statement.table]):
        conditions = describe_role_filter(statement, statement, CellFormatter(context))
    subject = describer.describe_query(conditions)
    if statement.verb == "exists":
        return ["to know if there are any ", subject]
    if statement.check:
        return ["to know whether ", describer.describe_predicate(statement.check), ", for the ", subject]
    return ["directions to the " if statement.verb == "navigate" else "the ", subject]


def convert_result(result: QueryResult, formatter: CellFormatter) -> QueryResult:
    """Replace each cell that `formatter.target_unit` converts with text that carries the new unit."""
    unconverted = replace(formatter, target_unit=None)
    rows = [list(row) for row in result.rows]
    units = list(result.units)
    for row_index, column_index in product(range(len(rows)), range(len(result.columns))):
        cell = formatter.quote_result_cell(result, row_index, column_index)
        if cell and cell != unconverted.quote_result_cell(result, row_index, column_index):
            rows[row_index][column_index], units[column_index] = cell.text, None
    return replace(result, rows=tuple(map(tuple, rows)), units=tuple(units))


def build_result_table(result: QueryResult) -> ResultTable:
    names = tuple(
        column.column
        if isinstance(column, ColumnReference) and column.table == result.query.table
        else format_expression(column, result.query.table)
        for column in result.columns
    )
    return ResultTable(names, result.rows, result.row_count, result.units, result.query)
