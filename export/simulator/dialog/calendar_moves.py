"""Moves that add, change or cancel events, and that answer the assistant's questions about them."""

import re
from datetime import datetime
from typing import cast

from msgspec.structs import replace

from rowtalk.export.simulator.dialog.conversation import is_cancellation, select_row
from rowtalk.export.simulator.dialog.query_builder import build_query
from rowtalk.export.simulator.dialog.refinement import find_clause, get_time_parts, merge_predicates
from rowtalk.export.simulator.dialog.row_moves import say_row_choice
from rowtalk.export.simulator.dialog.search_moves import get_carried_day
from rowtalk.export.simulator.dialog.speaker import Speaker
from rowtalk.export.simulator.utterances.request import Request, require
from rowtalk.runtime.query.traversal import strip_resolution
from rowtalk.runtime.query.tree import (
    AddEvent,
    AllColumns,
    Assignment,
    CellReference,
    ChangeEvents,
    EventField,
    Literal,
    Query,
    SimpleStatement,
    Statement,
)
from rowtalk.runtime.tracking.state import MemoryEntry

type Assignments = tuple[Assignment, ...]

_FIELDS = {"event": "title", "date": "when", "time": "when", "end_time": "end"}
_ALL_EVENTS = Query("events", (AllColumns("events"),))


def request_write(speaker: Speaker, rule: str) -> None:
    """Make a self-contained request. `rule` is "add", "move" or "cancel". Some are retracted in the same utterance."""
    profile = speaker.profiles["events"]
    require(profile.is_stored or rule == "add", "the table is missing")
    speaker.start_utterance(is_new_request=True)
    request = speaker.say(rule, profile, None if rule == "add" else speaker.sample_row(profile))
    is_retracted = speaker.rng.random() < 0.05
    if is_retracted:
        speaker.say_template(",")
        speaker.say("retraction", profile)
    utterance = speaker.render_utterance(allows_suffix=not is_retracted)
    speaker.conversation.submit_turn(
        utterance, [SimpleStatement("okay") if is_retracted else build_write(rule, request)]
    )
    if is_retracted:
        speaker.conversation.digression_turn = speaker.conversation.state.turn


def mention_write(speaker: Speaker, rule: str) -> None:
    """Mention a write without requesting it. `rule` is "negated_write" or "questioned_write"."""
    profile = speaker.profiles["events"]
    speaker.start_utterance(is_new_request=True)
    speaker.say(rule, profile, speaker.sample_row(profile))
    statement = SimpleStatement("okay" if rule == "negated_write" else "decline")
    speaker.conversation.submit_turn(speaker.render_utterance(), [statement])
    speaker.conversation.digression_turn = speaker.conversation.state.turn


def add_event_from_result(speaker: Speaker, entry: MemoryEntry) -> None:
    """Add an event on the day of the latest result, or at the place that it told."""
    conversation, profile = speaker.conversation, speaker.profiles["events"]
    if len(entry.records) == 1 and entry.records[0].table in ("places", "restaurants"):
        name = CellReference(conversation.get_row_reference(entry, entry.records[0]), "name")
        rule, carried = "add_at_that_place", Assignment("location", name)
    else:
        rule, carried = "add_on_that_day", Assignment("when", get_carried_day(conversation))
    speaker.start_utterance()
    request = speaker.say(rule, profile)
    utterance = speaker.render_utterance()
    assignments = _build_assignments(request, includes_conditions=True)
    index = re.split(r"\b(?:that day|same day|there|that place)\b", request.template)[0].count("{")
    conversation.submit_turn(utterance, [AddEvent((*assignments[:index], carried, *assignments[index:]))])


def write_told_rows(speaker: Speaker, entry: MemoryEntry) -> None:
    """Change or cancel the told event, one of a list, or all of a list."""
    conversation, profile, rng = speaker.conversation, speaker.profiles["events"], speaker.rng
    speaker.start_utterance()
    if len(entry.records) == 1:
        rule = rng.choice(("move_it", "move_it", "move_it", "cancel_it", "cancel_it"))
        request = speaker.say(rule, profile)
        target = select_row(_ALL_EVENTS, conversation.get_row_reference(entry, entry.records[0]))
    elif rng.random() < 0.75:
        request, reference = say_row_choice(speaker, "write_pick", profile, [(entry, row) for row in entry.records])
        rule, target = "cancel" if "cancel" in request.marks else "move", select_row(_ALL_EVENTS, reference)
    else:
        previous = entry.statement
        require(isinstance(previous, Query) and previous.where and not previous.limit, "the list has no conditions")
        rule, request = "cancel", speaker.say("cancel_them", profile)
        target = replace(
            _ALL_EVENTS, where=strip_resolution(conversation.rebase_references(cast("Query", previous))).where
        )
    utterance = speaker.render_utterance()
    statement = ChangeEvents(target, _build_assignments(request), rule.startswith("cancel"), "all" in request.marks)
    conversation.submit_turn(utterance, [statement])


def supply_missing_value(speaker: Speaker, entry: MemoryEntry) -> None:
    """Answer a question for the title, the day or the time of a write."""
    conversation, now = speaker.conversation, speaker.conversation.context.now
    previous = strip_resolution(conversation.rebase_references(cast("AddEvent | ChangeEvents", entry.statement)))
    require(not is_cancellation(previous), "a cancellation takes no value")
    speaker.start_utterance()
    request = speaker.say("supply", speaker.profiles["events"])
    utterance = speaker.render_utterance()
    supplied = _build_assignments(request, includes_conditions=True)
    known, new = _get_parts(previous.assignments, now), _get_parts(supplied, now)
    lacks_title = isinstance(previous, AddEvent) and "title" not in known
    require(known.isdisjoint(new) and ("title" in new) == lacks_title, "the value was not asked for")
    conversation.submit_turn(utterance, [replace(previous, assignments=previous.assignments + supplied)])


def choose_event(speaker: Speaker, entry: MemoryEntry) -> None:
    """Answer "Which one?"."""
    conversation, previous = speaker.conversation, entry.statement
    speaker.start_utterance()
    rows = [(entry, record) for record in entry.records]
    request, reference = say_row_choice(speaker, "choose", speaker.profiles["events"], rows)
    utterance = speaker.render_utterance()
    statement: Statement
    if isinstance(previous, ChangeEvents):
        previous = strip_resolution(conversation.rebase_references(previous))
        if "all" in request.marks:
            statement = replace(previous, applies_to_all=True)
        else:
            statement = replace(previous, target=select_row(_ALL_EVENTS, reference))
    else:
        require("all" not in request.marks, "only a write applies to all")
        statement = strip_resolution(select_row(cast("Query", previous), reference))
    conversation.submit_turn(utterance, [statement], may_fail=isinstance(previous, Query))


def amend_write(speaker: Speaker, entry: MemoryEntry) -> None:
    """Correct a value of a write that awaits confirmation, or of one that was just saved."""
    conversation, now = speaker.conversation, speaker.conversation.context.now
    previous = cast("AddEvent | ChangeEvents", entry.statement)
    require(previous.assignments, "a cancellation has no value")
    literals = {
        "date" if parts == {"day"} else "time": one.value.text
        for one in previous.assignments
        if isinstance(one.value, Literal) and (parts := _get_parts((one,), now)) in ({"day"}, {"time"})
    }
    speaker.start_utterance()
    request = speaker.say("amend", speaker.profiles["events"], None, literals)
    utterance = speaker.render_utterance()
    update = _build_assignments(request)
    statement: Statement
    if entry.outcome == "done":
        require(len(entry.records) == 1 and not request.template.startswith("Y"), "no single event was saved")
        statement = ChangeEvents(
            select_row(_ALL_EVENTS, conversation.get_row_reference(entry, entry.records[0])), update
        )
    else:
        previous = strip_resolution(conversation.rebase_references(previous))
        new_parts = _get_parts(update, now)
        kept = []
        for assignment in previous.assignments:
            parts = _get_parts((assignment,), now)
            require(assignment.field not in ("later", "earlier"), "the shift cannot be amended")
            require(parts <= new_parts or parts.isdisjoint(new_parts), "a part of a literal cannot be kept")
            kept += [assignment] * parts.isdisjoint(new_parts)
        statement = replace(previous, assignments=(*kept, *update))
    conversation.submit_turn(utterance, [statement])


def retarget_write(speaker: Speaker, entry: MemoryEntry) -> None:
    """Correct which event a change or a cancellation applies to."""
    conversation, profile = speaker.conversation, speaker.profiles["events"]
    previous = strip_resolution(conversation.rebase_references(cast("ChangeEvents", entry.statement)))
    speaker.start_utterance()
    request = speaker.say("retarget", profile, speaker.sample_row(profile))
    utterance = speaker.render_utterance()
    where = build_query(request).where
    if not find_clause(where, "event"):
        require(find_clause(previous.target.where, "event"), "the title is unknown")
        where = merge_predicates(previous.target.where, where, conversation.context.now)
    require(not previous.applies_to_all, "several events were meant")
    conversation.submit_turn(utterance, [replace(previous, target=replace(_ALL_EVENTS, where=where))])


def build_write(rule: str, request: Request) -> Statement:
    if rule == "add":
        return AddEvent(_build_assignments(request, includes_conditions=True))
    query = build_query(request)
    require(not query.unchecked, "the target needs a missing column")
    return ChangeEvents(query, _build_assignments(request), rule == "cancel", "all" in request.marks)


def _build_assignments(request: Request, *, includes_conditions: bool = False) -> Assignments:
    usages = ("to", "argument", "where") if includes_conditions else ("to", "argument")
    assignments = tuple(
        Assignment(cast("EventField", _FIELDS.get(slot.key, slot.key)), Literal(slot.span))
        for slot in request.slots
        if slot.usage in usages
    )
    fields = [one.field for one in assignments if one.field != "when"]
    require(len(set(fields)) == len(fields), "two values for one field")
    return assignments


def _get_parts(assignments: Assignments, now: datetime) -> frozenset[str]:
    """Return the fields that `assignments` set, with "when" split into "day", "time" and "duration"."""
    parts = [get_time_parts(one.value, now) if one.field == "when" else {one.field} for one in assignments]
    return frozenset().union(*parts)
