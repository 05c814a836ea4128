"""Outcomes of the statements that read: queries, navigation, `more` and `convert`."""

from dataclasses import replace

import msgspec

from rowtalk.kb_store.parsing.text import split_words
from rowtalk.kb_store.parsing.units import find_unit
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.result import QueryResult
from rowtalk.runtime.query.tree import Query, RowCondition, RowReference, SimpleStatement
from rowtalk.runtime.rendering.cells import CellFormatter
from rowtalk.runtime.rendering.descriptions import quote_words
from rowtalk.runtime.rendering.phrases import Message, assemble_text
from rowtalk.runtime.rendering.results import convert_result, describe_caveats, render_result
from rowtalk.runtime.rendering.roles.rows import describe_choices
from rowtalk.runtime.tracking.navigation import plan_navigation
from rowtalk.runtime.tracking.outcome import StatementOutcome
from rowtalk.runtime.tracking.preview import Preview
from rowtalk.runtime.tracking.state import MemoryEntry, Outcome


def answer_query(preview: Preview, turn: int, context: TurnContext, *, may_act: bool) -> StatementOutcome:
    """Without `may_act`, a `navigate` query asks before it raises its action."""
    query, result = preview.statement, preview.result
    assert isinstance(query, Query) and result is not None
    formatter = CellFormatter(context, has_origin_row=query.near is not None)
    if candidates := preview.candidates:
        omitted_count = result.row_count - len(candidates) if candidates == result.records else 0
        message = Message(describe_choices(candidates, omitted_count, formatter), records=candidates, is_question=True)
        return StatementOutcome(message, (_build_entry(query, "ambiguous", turn, message, result),))
    if query.verb == "navigate" and result.records:
        return _navigate(query, result, turn, formatter, may_act)
    message = render_result(query, result, context)
    outcome: Outcome = "empty" if message.status == "no_match" else "found"
    return StatementOutcome(message, (_build_entry(query, outcome, turn, message, result),), result)


def answer_more(preview: Preview, turn: int, context: TurnContext) -> StatementOutcome:
    base, result = preview.base_entry, preview.result
    if base is None:
        return StatementOutcome(Message("More of what?", is_question=True))
    if result is None or not result.rows:
        return StatementOutcome(Message("There are no more.", "no_match"))
    assert isinstance(base.statement, Query)
    page = msgspec.structs.replace(base.statement, offset=base.statement.offset + base.skipped_count)
    message = render_result(page, result, context)
    entry = _build_entry(base.statement, "found", turn, message, result)
    return StatementOutcome(message, (msgspec.structs.replace(entry, skipped_count=base.skipped_count),), result)


def answer_conversion(preview: Preview, context: TurnContext) -> StatementOutcome:
    statement, base, result = preview.statement, preview.base_entry, preview.result
    assert isinstance(statement, SimpleStatement)
    if statement.argument is None:
        return StatementOutcome(Message("In which unit?", is_question=True))
    unit_words = quote_words(statement.argument.text)
    target_unit = _parse_target_unit(statement.argument.text)
    if target_unit is None:
        return StatementOutcome(Message(["I don't know the unit ", unit_words, "."], "out_of_scope"))
    if base is None or result is None or not isinstance(base.statement, Query):
        return StatementOutcome(Message("I have no result to convert yet.", "out_of_scope"))
    stored_units = replace(context, units=None)
    message = render_result(base.statement, result, stored_units, target_unit)
    unconverted = render_result(base.statement, result, stored_units)
    is_unchanged = assemble_text(message.phrase)[0] == assemble_text(unconverted.phrase)[0]
    if is_unchanged and target_unit not in (*result.units, "metric", "imperial"):
        return StatementOutcome(Message(["I can't convert that to ", unit_words, "."], "out_of_scope"))
    formatter = CellFormatter(stored_units, target_unit, base.statement.near is not None)
    return StatementOutcome(message, result=convert_result(result, formatter))


def _parse_target_unit(text: str) -> str | None:
    """Return a canonical unit, "metric" or "imperial". The last word decides, as in "degrees celsius"."""
    words = [word.text for word in reversed(split_words(text))]
    return next(filter(None, (word if word in ("metric", "imperial") else find_unit(word) for word in words)), None)


def _navigate(
    query: Query, result: QueryResult, turn: int, formatter: CellFormatter, may_act: bool
) -> StatementOutcome:
    records = result.records[:1]
    planned = plan_navigation(records[0], formatter)
    if planned is None:
        message = Message(["I have no address for ", formatter.quote_name(records[0]) or "that", "."], records=records)
        return StatementOutcome(message, (_build_entry(query, "failed", turn, message, result),))
    action, destination = planned
    if not may_act:
        message = Message(["Shall I navigate to ", destination, "?"], records=records, is_question=True)
        entry = _build_entry(query, "pending", turn, message, result)
        return StatementOutcome(message, (entry,), pending_statements=(_select_told_row(query),))
    message = Message(
        ["Heading to ", destination, ".", describe_caveats(query, result, "", formatter)], records=records
    )
    return StatementOutcome(message, (_build_entry(query, "done", turn, message, result),), result, (action,))


def _select_told_row(query: Query) -> Query:
    """Return a query for the row that was read back, which a change of position cannot redirect."""
    return Query(
        query.table, query.items, "navigate", where=((RowCondition(RowReference(1)),),), unchecked=query.unchecked
    )


def _build_entry(query: Query, outcome: Outcome, turn: int, message: Message, result: QueryResult) -> MemoryEntry:
    told_count = len(message.records) or message.told_count or len(result.rows[:1])
    return MemoryEntry(query, outcome, turn, message.records, result.row_count, told_count=told_count)
