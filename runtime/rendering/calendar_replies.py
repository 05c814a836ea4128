"""Replies for calendar writes, undo and free time."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from rowtalk.runtime.context.labels import pluralize_noun, split_name
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.events.plan import (
    AmbiguousEvents,
    Event,
    EventChange,
    FreeTimeResult,
    MissingField,
    NoMatchingEvent,
    Problem,
    UndoRecord,
    UnreadableTime,
    UnsupportedWrite,
    WritePlan,
)
from rowtalk.runtime.query.tree import ChangeEvents, Record, Statement
from rowtalk.runtime.rendering.cells import CellFormatter, format_cell, get_cell
from rowtalk.runtime.rendering.dates import describe_day, describe_time_zone
from rowtalk.runtime.rendering.descriptions import quote_words
from rowtalk.runtime.rendering.phrases import (
    Enumeration,
    Message,
    Phrase,
    Quotation,
    capitalize_phrase,
    format_count,
    join_phrases,
    join_with_conjunction,
)
from rowtalk.runtime.rendering.roles.results import describe_role_filter
from rowtalk.runtime.reply import Source
from rowtalk.runtime.values.formatting import format_recurrence, format_time, format_time_value
from rowtalk.runtime.values.time_value import MINUTES_PER_DAY, TimeValue

MAX_LISTED_EVENTS = 7

_DETAIL_PREFIXES = {"party": " with ", "room": " in ", "location": " at ", "agenda": " about "}
_PAST_TENSES = {"add": "added", "cancel": "cancelled", "move": "moved", "rename": "renamed", "change": "changed"}
_MISSING_FIELD_QUESTIONS = {
    "title": "What shall I call it?",
    "day": "On which day?",
    "time": "At what time?",
    "end": "When does it end?",
    "party": "With whom?",
    "location": "Where?",
    "room": "In which room?",
    "agenda": "What is it about?",
    "change": "To when?",
}
_REASON_SENTENCES = {
    "in_the_past": "That is in the past. ",
    "next_year": "That date has just passed, so I took next year's. ",
    "duplicate": "That is already in your calendar. ",
    "creates_table": "This file has no events table, so I would create one. ",
}


def render_write_question(plan: WritePlan, context: TurnContext) -> Message:
    warnings: list[Phrase] = [_REASON_SENTENCES.get(reason, "") for reason in plan.confirmation_reasons]
    if plan.new_columns and not plan.creates_table:
        columns = join_with_conjunction([split_name(name) for name in plan.new_columns])
        warnings.append(
            ["I would add the ", columns, f" {pluralize_noun('column', len(plan.new_columns))} to the table. "]
        )
    if plan.unstored_values:
        warnings.append(["I can't store ", _describe_unstored(plan), ". "])
    if plan.clashes:
        warnings.append(["It clashes with ", _list_events(plan.clashes, context), ". "])
    verb, words = _describe_changes(plan.events, context, is_question=True)
    records = _get_records(change.before for change in plan.events)
    return Message([warnings, f"Shall I {verb} ", words, "?"], records=records, is_question=True)


def render_write(plan: WritePlan, applied: UndoRecord, context: TurnContext) -> Message:
    verb, words = _describe_changes(applied.events, context, is_question=False)
    sentences: list[Phrase] = [f"I {_PAST_TENSES[verb]} ", words, "."]
    if plan.unstored_values:
        sentences.append([" I didn't store ", _describe_unstored(plan), "."])
    if plan.clashes:
        sentences.append([" It clashes with ", _list_events(plan.clashes, context), "."])
    return Message(sentences, records=_get_records(change.after or change.before for change in applied.events))


def render_undo(record: UndoRecord, context: TurnContext, *, is_question: bool) -> Message:
    events = [event for change in record.events if (event := change.before or change.after)]
    verb, past_tense = ("remove", "removed") if record.kind == "add" else ("restore", "restored")
    listed = _list_events(events, context)
    if is_question:
        return Message([f"Shall I undo the last change and {verb} ", listed, "?"], is_question=True)
    return Message([f"Undone. I {past_tense} ", listed, "."], records=_get_records(events))


def render_calendar_problem(problem: Problem, statement: Statement, context: TurnContext) -> Message:
    match problem:
        case MissingField(field, event):
            question = _MISSING_FIELD_QUESTIONS[field]
            return Message(question, records=_get_records([event]), is_question=True)
        case AmbiguousEvents(events, event_count):
            told = events[:MAX_LISTED_EVENTS]
            needs_details = len({(event.title.lower(), event.day, event.start) for event in told}) < len(told)
            items = [
                [describe_event(one, context), _describe_details(one, None, context) * needs_details] for one in told
            ]
            choices = Enumeration(items, event_count - len(told), conjunction="or")
            return Message(["Which one: ", choices, "?"], records=_get_records(told), is_question=True)
        case NoMatchingEvent():
            conditions: Phrase = ""
            if isinstance(statement, ChangeEvents) and statement.target.table in context.catalog.tables:
                conditions = describe_role_filter(statement.target, statement.target, CellFormatter(context))
            return Message(["I found no events", conditions, "."], "no_match")
        case UnreadableTime(text, is_stored):
            if is_stored:
                return Message(["I can't read its stored date or time, ", quote_words(text), "."], "out_of_scope")
            return Message(
                ["I couldn't read ", quote_words(text), " as one date or time. When is it?"], is_question=True
            )
        case UnsupportedWrite(message):
            return Message(message, "out_of_scope")


def render_free_time(result: FreeTimeResult, context: TurnContext) -> Message:
    today = context.now.date()
    period = format_time_value(TimeValue(result.days, result.minutes if result.has_requested_time else None), today)
    caveat: Phrase = describe_time_zone(context)
    if result.unreadable:
        titles = _limit_items([_quote_field(event, "event", event.title, context) for event in result.unreadable])
        caveat = [" I couldn't read the date or time of ", titles, ", so check that.", caveat]
    if not result.busy:
        if caveat:
            return Message([f"I found nothing scheduled {period}.", caveat])
        return Message(f"Yes, you're free {period}.", answer="yes")
    is_one_day = result.days[0] == result.days[1]
    slots = _limit_items([_describe_slot(slot, result, today) for slot in result.slots if slot[1] < slot[2]])
    free: Phrase = ["you're free ", slots, "."] if slots.items else ""
    if result.has_requested_time or not free:
        busy: Phrase = ["No, you have ", _list_events(result.busy, context), "."]
        phrase = [join_phrases(" ", [busy, capitalize_phrase(["otherwise ", free]) if free else ""]), caveat]
        return Message(phrase, records=_get_records(result.busy), answer="no")
    count = format_count(len(result.busy), "event")
    opening = [period, " you have ", _list_events(result.busy, context, with_day=False) if is_one_day else count, ". "]
    records = _get_records(result.busy) if is_one_day else ()
    return Message([capitalize_phrase(opening), capitalize_phrase(free), caveat], records=records)


def describe_event(event: Event, context: TurnContext, *, with_day: bool = True) -> Phrase:
    """Return the title and the schedule: "yoga on Friday at 6 pm"."""
    title = _quote_field(event, "event", event.title, context) if event.title else "an untitled event"
    return join_phrases(" ", [title, _describe_schedule(event, context, with_day=with_day)])


def _describe_changes(changes: Sequence[EventChange], context: TurnContext, *, is_question: bool) -> tuple[str, Phrase]:
    """Return the verb and its object."""
    described = [_describe_change(change, context, is_question) for change in changes]
    count = [format_count(len(changes), "event"), ": "] if len(changes) > 1 else ""
    verbs = {verb for verb, _ in described}
    return verbs.pop() if len(verbs) == 1 else "change", [count, _limit_items([words for _, words in described])]


def _describe_change(change: EventChange, context: TurnContext, is_question: bool) -> tuple[str, Phrase]:
    before, after = change.before, change.after
    if before is None:
        assert after is not None
        return "add", [describe_event(after, context), _describe_details(after, None, context)]
    scope = " (only that day)" if before.is_occurrence else ""
    if after is None:
        return "cancel", [describe_event(before, context), scope]
    is_moved = any(getattr(before, name) != getattr(after, name) for name in ("day", "start", "end", "recurrence"))
    details = _describe_details(after, before, context)
    subject = [describe_event(before, context), scope]
    if before.title != after.title and not is_moved and not details:
        return "rename", [subject, " to ", _quote_field(after, "event", after.title, context)]
    if is_moved and before.title == after.title and not details:
        subject = subject if is_question else [_quote_field(after, "event", after.title, context), scope]
        return "move", [subject, " to ", _describe_schedule(after, context, with_preposition=False)]
    if before.title == after.title and details and not is_moved:
        return "change", [subject, " to be", details]
    return "change", [subject, " to ", describe_event(after, context), details]


def _describe_schedule(
    event: Event, context: TurnContext, *, with_day: bool = True, with_preposition: bool = True
) -> Phrase:
    today = context.now.date()
    parts: list[Phrase] = []
    day_words = describe_day(event.day, today) if event.day and with_day else ""
    if event.recurrence:
        parts.append(format_recurrence(event.recurrence, today))
    elif day_words:
        preposition = "on " * (with_preposition and day_words.startswith("on "))
        if with_preposition and event.start is None and (event.end or 0) > MINUTES_PER_DAY:
            preposition = "from "
        parts.append([preposition, _quote_field(event, "date", day_words.removeprefix("on "), context)])
    if event.start is not None:
        start = _quote_field(event, "time", format_time(event.start), context)
        parts.append(["at " if event.end is None else "from ", start])
    if event.end is not None:
        parts.append(_describe_end(event, event.end, context))
    schedule = join_phrases(" ", parts)
    return [schedule, f", starting {day_words}"] if event.recurrence and day_words else schedule


def _describe_end(event: Event, end: int, context: TurnContext) -> Phrase:
    """State the last day of an event that lasts a day or more. An all-day event's `end` is the midnight after it."""
    today, day_offset = context.now.date(), (end - (event.start is None)) // MINUTES_PER_DAY
    last_day = describe_day(event.day + timedelta(days=day_offset), today) if event.day and day_offset else ""
    if event.start is None:
        return last_day and f"through {last_day.removeprefix('on ')}"
    time = _quote_field(event, "end_time", format_time(end), context)
    return join_phrases(" ", ["to", time, last_day if end - event.start >= MINUTES_PER_DAY else ""])


def _describe_details(event: Event, previous: Event | None, context: TurnContext) -> list[Phrase]:
    """Return the party, room, location and agenda that differ from those of `previous`."""
    return [
        [prefix, _quote_field(event, field, text, context)]
        for field, prefix in _DETAIL_PREFIXES.items()
        if (text := getattr(event, field)) and text != getattr(previous, field, "")
    ]


def _describe_unstored(plan: WritePlan) -> Phrase:
    return join_with_conjunction(
        [[f"the {split_name(field)} ", quote_words(text)] for field, text in plan.unstored_values], "or"
    )


def _describe_slot(slot: tuple[date, int, int], result: FreeTimeResult, today: date) -> str:
    day, start, end = slot
    hours = f"from {format_time(start)} to {format_time(end + (end % 5 == 4))}"
    if result.days[0] == result.days[1]:
        return hours
    return describe_day(day, today) + ("" if (start, end) == result.minutes else f" {hours}")


def _quote_field(event: Event, role_name: str, text: str, context: TurnContext) -> Quotation:
    record, table = event.record, context.catalog.roles.get("events")
    column = table.role_columns.get(role_name) if table else None
    column_name = column.name if column else role_name  # the write may have just created the column
    value = format_cell(get_cell(record, column_name)) if record else ""
    return Quotation(text, Source(record.table, record.rowid, column_name, value) if record and value else None)


def _list_events(events: Sequence[Event], context: TurnContext, *, with_day: bool = True) -> Enumeration:
    return _limit_items([describe_event(event, context, with_day=with_day) for event in events])


def _limit_items(items: Sequence[Phrase]) -> Enumeration:
    return Enumeration(items[:MAX_LISTED_EVENTS], max(0, len(items) - MAX_LISTED_EVENTS))


def _get_records(events: Iterable[Event | None]) -> tuple[Record, ...]:
    return tuple(event.record for event in events if event and event.record)[:MAX_LISTED_EVENTS]
