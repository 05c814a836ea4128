"""Moves that ask a new question."""

import re
from typing import cast

from msgspec.structs import replace

from rowtalk.export.simulator.dialog.conversation import Conversation, get_table_name
from rowtalk.export.simulator.dialog.query_builder import (
    MissingColumnError,
    build_free_time,
    build_query,
)
from rowtalk.export.simulator.dialog.refinement import (
    find_clause,
)
from rowtalk.export.simulator.dialog.speaker import Speaker
from rowtalk.export.simulator.dialog.weather_scope import carry_weather_scope
from rowtalk.export.simulator.profiles import TableProfile
from rowtalk.export.simulator.utterances.request import RejectedSampleError, Request, require
from rowtalk.runtime.query.traversal import find_literals
from rowtalk.runtime.query.tree import (
    AllColumns,
    CellReference,
    ColumnReference,
    Comparison,
    FreeTime,
    Literal,
    Predicate,
    Query,
    RowCondition,
    SimpleStatement,
    SimpleVerb,
    Statement,
)
from rowtalk.runtime.tracking.state import MemoryEntry
from rowtalk.runtime.values.time_value import TimeValue

_EVENT_DATE = ColumnReference("events", "date")


def ask_new_question(speaker: Speaker, profile: TableProfile, rule: str) -> None:
    speaker.start_utterance(is_new_request=True)
    request = speaker.say(rule, profile, speaker.sample_row(profile))
    utterance = speaker.render_utterance()
    statement = build_statement(request)
    entries = speaker.conversation.entries
    if isinstance(statement, Query) and profile.role == "weather":
        statement = carry_weather_scope(statement, request, speaker)
    follows_same_table = entries and get_table_name(entries[-1].statement) == profile.table
    if isinstance(statement, Query) and profile.role == "restaurants" and follows_same_table:
        is_self_contained = find_clause(statement.where, "food") or find_clause(statement.where, "name")
        require(is_self_contained or speaker.has_topic_switch or rule == "summarize", "it may be a follow-up")
    speaker.conversation.submit_turn(
        utterance, _append_conversion(statement, request), may_fail=_needs_location(request)
    )
    if isinstance(statement, SimpleStatement):
        speaker.conversation.digression_turn = speaker.conversation.state.turn


def ask_two_questions(speaker: Speaker, topics: list[tuple[TableProfile, str]]) -> None:
    speaker.start_utterance(is_new_request=True)
    requests = []
    for index, (profile, rule) in enumerate(topics):
        if index:
            speaker.say("join")
        request = speaker.say(rule, profile, speaker.sample_row(profile))
        is_clock = rule in ("tell_time", "tell_date")
        require(is_clock or (request.slots and len(request.template) < 110), "the request is not short and specific")
        require(index or "navigate" not in request.marks, "only the last statement may be an action")
        require(not request.find_argument("unit"), "the conversion would be a third statement")
        require(profile.role != "weather" or is_clock or "{location" in request.template, "the town is implicit")
        requests.append((request, rule))
    utterance = speaker.render_utterance()
    statements = [
        build_simple_statement(rule, request) if rule.startswith("tell_") else build_statement(request)
        for request, rule in requests
    ]
    speaker.conversation.submit_turn(utterance, statements)


def ask_about_that_day(speaker: Speaker, profile: TableProfile) -> None:
    """Ask another table, or the same one, about the day of the latest result."""
    conversation = speaker.conversation
    speaker.start_utterance()
    request = speaker.say("carry", profile, speaker.sample_row(profile))
    utterance = speaker.render_utterance()
    day = get_carried_day(conversation)
    statement = build_statement(request)
    has_offset = "offset" in request.marks
    require(not has_offset or isinstance(day, CellReference), "no told row anchors the offset")
    if isinstance(statement, FreeTime):
        statement = statement if has_offset else FreeTime((day, *statement.when))
    elif isinstance(statement, Query):
        where = statement.where
        if not has_offset:
            where = ((Comparison(ColumnReference(profile.table, "date"), "=", (day,)),), *where)
        if "exclude" in request.marks:
            where += exclude_told_row(conversation, profile.table)
        statement = replace(statement, where=where)
        if profile.role == "weather":
            statement = carry_weather_scope(statement, request, speaker)
    conversation.submit_turn(utterance, [statement])


def ask_weather_on_event_day(speaker: Speaker) -> None:
    weather, events = speaker.profiles["weather"], speaker.profiles["events"]
    parts = re.split(r"(?:on )?that day(?!')", weather.grammar.sample_template("carry", speaker.rng))
    require(len(parts) == 2 and weather.is_stored and events.is_stored, "the template cannot name an event")
    speaker.start_utterance(is_new_request=True)
    row = speaker.sample_row(weather)
    first = speaker.say_template(parts[0], weather, row)
    event = speaker.say("day_of", events, speaker.sample_row(events))
    second = speaker.say_template(parts[1], weather, row)
    utterance = speaker.render_utterance()
    request = Request(weather, parts[0] + parts[1], first.slots + second.slots, first.marks | second.marks, utterance)
    query = build_query(request)
    day = Query("events", (_EVENT_DATE,), where=build_query(event).where)
    where = (*query.where, (Comparison(ColumnReference("weather", "date"), "=", (day,)),))
    query = carry_weather_scope(replace(query, where=where), request, speaker)
    speaker.conversation.submit_turn(utterance, [query])


def ask_near_told_row(speaker: Speaker, profile: TableProfile, entry: MemoryEntry) -> None:
    speaker.start_utterance()
    request = speaker.say("nearby", profile, speaker.sample_row(profile))
    utterance = speaker.render_utterance()
    record = entry.records[0]
    reference = speaker.conversation.get_row_reference(entry, record)
    origin = Query(record.table, (AllColumns(record.table),), where=((RowCondition(reference),),))
    require(profile.is_stored, "the table is missing")
    speaker.conversation.submit_turn(utterance, [replace(build_query(request), near=origin)], may_fail=True)


def build_statement(request: Request) -> Statement:
    """Return the gold statement of a read that needs no history."""
    words = request.find_argument("words")
    if words or not request.profile.is_stored:
        require(not (words and not request.profile.is_stored), "both the table and the column are missing")
        return SimpleStatement("decline", Literal(words.span) if words else None)
    if "free" in request.marks:
        return build_free_time(request)
    try:
        return build_query(request)
    except MissingColumnError as error:
        return error.statement


def build_simple_statement(verb: str, request: Request) -> SimpleStatement:
    """Return the statement `verb`, with the request's argument if it has one."""
    argument = Literal(request.slots[0].span) if request.slots else None
    return SimpleStatement(cast("SimpleVerb", verb), argument)


def get_carried_day(conversation: Conversation) -> CellReference | Literal:
    """Return the operand for "that day": the date of the told rows, else the one day that the query named."""
    entry = conversation.entries[-1]
    days = {dict(record.cells).get("date") for record in entry.records}
    if len(days) == 1 and None not in days:
        return CellReference(conversation.get_row_reference(entry, entry.records[0]), "date")
    statement = entry.statement
    dates = (find_clause(statement.where, "date") or ()) if isinstance(statement, Query) else statement
    for literal in find_literals(dates) if not entry.records and isinstance(statement, Query | FreeTime) else ():
        value = literal.value
        if isinstance(value, TimeValue) and value.days and value.days[0] == value.days[1] and not value.minutes:
            return Literal(literal.text)
    raise RejectedSampleError("no single day was mentioned")


def exclude_told_row(conversation: Conversation, table: str, entry: MemoryEntry | None = None) -> Predicate:
    entry = entry or conversation.entries[-1]
    require(len(entry.records) == 1 and entry.records[0].table == table, "no single row was told")
    return ((RowCondition(conversation.get_row_reference(entry, entry.records[0]), negated=True),),)


def _append_conversion(statement: Statement, request: Request) -> list[Statement]:
    unit = request.find_argument("unit")
    is_converted = unit and isinstance(statement, Query)
    return [statement, SimpleStatement("convert", Literal(unit.span))] if unit and is_converted else [statement]


def _needs_location(request: Request) -> bool:
    """Return whether a correct statement may fail for lack of an address or of coordinates."""
    return request.find_argument("near") is not None or "navigate" in request.marks
