"""Moves that change an earlier search."""

import re
from collections.abc import Mapping
from datetime import datetime

from msgspec.structs import replace

from rowtalk.export.simulator.dialog.conversation import Conversation, get_table_name, is_row_question
from rowtalk.export.simulator.dialog.query_builder import (
    asks_for_items,
    build_free_time,
    build_query,
)
from rowtalk.export.simulator.dialog.refinement import (
    find_clause,
    find_identifying_column,
    get_time_parts,
    merge_predicates,
    refine_query,
)
from rowtalk.export.simulator.dialog.search_moves import exclude_told_row, get_carried_day
from rowtalk.export.simulator.dialog.speaker import Speaker, get_cells
from rowtalk.export.simulator.dialog.weather_scope import adapt_weather_search
from rowtalk.export.simulator.profiles import TableProfile
from rowtalk.export.simulator.utterances.request import RejectedSampleError, Request, require
from rowtalk.runtime.query.traversal import find_literals, is_aggregated, iterate_comparisons, strip_resolution
from rowtalk.runtime.query.tree import (
    CellReference,
    ColumnReference,
    Comparison,
    FreeTime,
    Literal,
    Predicate,
    Query,
    SimpleStatement,
    Statement,
    TextValue,
)
from rowtalk.runtime.tracking.state import MemoryEntry

_PLURAL_REFERENCE = re.compile(r"\b(those|them|these|ones|the rest)\b", re.IGNORECASE)
_NARROWING = re.compile(r"\b(of|only) (them|those|these)\b", re.IGNORECASE)
_EVENT_DATE = ColumnReference("events", "date")


def refine_search(speaker: Speaker, rule: str) -> None:
    """Change the latest search. `rule` is "refine", "relax", "correct" or "supply"."""
    conversation = speaker.conversation
    latest = conversation.entries[-1]
    if isinstance(latest.statement, FreeTime):
        _refine_free_time(speaker, latest.statement, rule)
        return
    table = latest.statement.table if isinstance(latest.statement, Query) else ""
    search = conversation.find_search(table)
    if search is None:
        raise RejectedSampleError("there is no search")
    _submit_refinement(speaker, search, latest, rule)


def resume_search(speaker: Speaker) -> None:
    """Return to an earlier search and change it."""
    entries = speaker.conversation.entries
    index = speaker.rng.randrange(len(entries) - 1)
    search = entries[index].statement
    require(isinstance(search, Query) and not is_row_question(search), "the entry is not a search")
    later = [entry.statement for entry in entries[index + 1 :]]
    table = get_table_name(search)
    require(get_table_name(later[-1]) != table, "the topic has not changed")
    require(
        not any(isinstance(one, Query) and one.table == table and not is_row_question(one) for one in later),
        "superseded",
    )
    _submit_refinement(speaker, entries[index], entries[index], "resume")


def _collect_literals(predicate: Predicate, profile: TableProfile, now: datetime) -> Mapping[str, str]:
    """Return the literal that `predicate` compares each column with, by column key."""
    keys = {column.reference: key for key, column in profile.columns.items()}
    literals = {}
    for comparison in iterate_comparisons(predicate):
        operand = comparison.operands[0] if comparison.operands else None
        if isinstance(operand, Literal) and comparison.left in keys and comparison.operator != "!=":
            key = keys[comparison.left]
            is_clock_time = comparison.left == _EVENT_DATE and get_time_parts(operand, now) == {"time"}
            if operand.text != "now" and not re.fullmatch(r"\d{4}-\d\d-\d\d", operand.text):
                literals["time" if is_clock_time else key] = operand.text
    return literals


def _submit_refinement(speaker: Speaker, search: MemoryEntry, latest: MemoryEntry, rule: str) -> None:
    conversation, now = speaker.conversation, speaker.conversation.context.now
    base, latest_query = search.statement, latest.statement
    assert isinstance(base, Query) and isinstance(latest_query, Query)
    profile = speaker.get_profile(base.table)
    row = speaker.sample_row(profile, search.records)
    if rule == "resume" and search.records:
        told = get_cells(profile, search.records[0])
        row = {**row, **{key: told[key] for key in told if key in ("type", "food")}}
    speaker.start_utterance()
    request = speaker.say(rule, profile, row, _collect_literals(base.where, profile, now))
    for slot in request.get_slots("ref"):
        cells = {get_cells(profile, record).get(slot.key) for record in search.records}
        require(find_clause(base.where, slot.key) and cells == {slot.cell}, "the words describe another search")
    utterance = speaker.render_utterance()
    if _PLURAL_REFERENCE.search(request.template):
        is_plural = search.row_count > 1 or is_aggregated(base) or (profile.role == "places" and search.records)
        require(is_plural and not (base.limit and base.limit.text == "1" and not profile.role), "one row was found")
    update = build_query(request)
    if "more" in request.marks:
        conversation.submit_turn(utterance, [_build_continuation(search, latest, update, request, conversation)])
        return
    stored_values = {
        spelling
        for literal in find_literals(base.where)
        if isinstance(literal.value, TextValue)
        for spelling in literal.value.spellings
    }
    repeats_order = update.order_by and (update.order_by, update.offset) == (base.order_by, base.offset)
    require(all(slot.cell not in stored_values for slot in request.get_slots("where")), "the value is unchanged")
    require(not repeats_order or update.verb != "select" or asks_for_items(request), "the order is unchanged")
    require("offset" not in request.marks or isinstance(get_carried_day(conversation), CellReference), "no anchor")
    base = conversation.rebase_references(base)
    if "exclude" in request.marks:
        require(not find_identifying_column(base.where, profile) and not is_aggregated(base), "there is no other row")
        exclusion = exclude_told_row(conversation, base.table, latest)
        query = replace(base, where=base.where + exclusion, offset=0)
    else:
        if profile.role == "weather":
            base = adapt_weather_search(base, search, update, request, now)
        query = refine_query(
            base,
            latest_query,
            update,
            request,
            now,
            row_count=search.row_count,
            is_correction=rule in ("correct", "supply"),
        )
    query = strip_resolution(query)
    base = strip_resolution(base)
    old_clauses, new_clauses = ({repr(clause).lower() for clause in one.where} for one in (base, query))
    is_same_question = replace(query, where=()) == replace(base, where=())
    require(not (is_same_question and old_clauses == new_clauses), "the query is unchanged")
    if _NARROWING.search(request.template):
        require(old_clauses <= new_clauses, "a condition on the found rows would replace an earlier one")
    if search.outcome == "empty" and rule != "correct":
        require(not old_clauses <= new_clauses, "an empty result cannot be narrowed")
    require(len(query.where) < 5, "the query is long")
    conversation.submit_turn(utterance, [query], may_fail=query.near is not None)


def _build_continuation(
    search: MemoryEntry, latest: MemoryEntry, update: Query, request: Request, conversation: Conversation
) -> Statement:
    base = search.statement
    assert isinstance(base, Query)
    profile = request.profile
    is_lookup = find_identifying_column(base.where, profile) and search.row_count < 2
    require(search.records and not is_lookup, "there is no list")
    require(profile.role != "weather" or search.row_count > len(search.records), "the forecast is complete")
    if (
        not asks_for_items(request)
        and update.verb != "navigate"
        and (not update.order_by or update.order_by == base.order_by)
    ):
        return SimpleStatement("more")
    listed = conversation.get_listed_rows(base.table)
    require(profile.role == "places" and len(search.records) == len(listed) == 1, "the next row is not the second")
    require(not base.offset and (not base.order_by or base.order_by[0].expression.column == "distance"), "other order")  # type: ignore[union-attr]
    order_by = update.order_by or base.order_by
    query = replace(
        base, verb=update.verb, items=update.items, order_by=order_by, limit=Literal("1"), offset=1, check=()
    )
    return strip_resolution(conversation.rebase_references(query))


def _refine_free_time(speaker: Speaker, base: FreeTime, rule: str) -> None:
    profile, now = speaker.profiles["events"], speaker.conversation.context.now
    base_predicate = tuple((Comparison(_EVENT_DATE, "=", (value,)),) for value in strip_resolution(base).when)
    speaker.start_utterance()
    request = speaker.say(rule, profile, speaker.sample_row(profile), _collect_literals(base_predicate, profile, now))
    require(request.slots and request.marks.keys() <= {"when"}, "the follow-up is not a day or a time")
    require(not _PLURAL_REFERENCE.search(request.template) and not re.search("Only|Just", request.template), "no rows")
    utterance = speaker.render_utterance()
    update = tuple((Comparison(_EVENT_DATE, "=", (value,)),) for value in build_free_time(request).when)
    merged = iterate_comparisons(merge_predicates(base_predicate, update, now))
    values = tuple(one.operands[0] for one in merged if isinstance(one.operands[0], Literal))
    speaker.conversation.submit_turn(utterance, [FreeTime(values)])
