"""Plans a calendar write. Planning only reads the KB."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import islice

from msgspec import structs

from rowtalk.kb_store.database.schema import Column, Table
from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.events.assignments import apply_assignments
from rowtalk.runtime.events.changes import plan_changes
from rowtalk.runtime.events.event_table import DEFAULT_TABLE_NAME, ROLE_NAMES, EventTable, find_event_table
from rowtalk.runtime.events.free_time import get_interval
from rowtalk.runtime.events.occurrences import list_events
from rowtalk.runtime.events.plan import (
    ConfirmationReason,
    Event,
    EventChange,
    MissingField,
    NoMatchingEvent,
    Problem,
    RowChange,
    UnsupportedWrite,
    WritePlan,
)
from rowtalk.runtime.events.row_builder import RowBuilder, UnstorableEventError
from rowtalk.runtime.events.schedule import Schedule
from rowtalk.runtime.events.series import Series
from rowtalk.runtime.query.tree import AddEvent, ChangeEvents
from rowtalk.runtime.values.time_parser import truncate_to_minute
from rowtalk.runtime.values.time_value import MINUTES_PER_DAY

_CLASH_HORIZON = timedelta(92)  # how far the occurrences of a series are checked
_MAX_CLASHES = 5


def plan_write(statement: AddEvent | ChangeEvents, context: TurnContext) -> WritePlan | Problem:
    """`statement` is resolved. Ask the user before `apply_plan` if the plan has `confirmation_reasons`."""
    stored_table = find_event_table(context)
    if problem := _check_writable(stored_table, context):
        return problem
    if stored_table is None and isinstance(statement, ChangeEvents):
        return NoMatchingEvent()
    columns = {name: Column(name, "text") for name in ROLE_NAMES}
    table = find_event_table(context) or EventTable(Table(DEFAULT_TABLE_NAME, tuple(columns.values())), columns)
    builder = RowBuilder(table, ("2 pm",) if context.kb.is_created_by_rowtalk else (), context.now.tzinfo)
    try:
        plan = (
            _plan_add(statement, builder, context)
            if isinstance(statement, AddEvent)
            else plan_changes(statement, builder, context)
        )
    except UnstorableEventError as error:
        return UnsupportedWrite(str(error))
    if not isinstance(plan, WritePlan):
        return plan
    rescheduled = [
        change.after
        for change in plan.events
        if change.after and (not change.before or _get_schedule_key(change.before) != _get_schedule_key(change.after))
    ]
    clashes = _find_clashes(plan, rescheduled, stored_table, context) if stored_table else ()
    now = truncate_to_minute(context.now)
    conditions: dict[ConfirmationReason, object] = {
        "in_the_past": any(event.day and Schedule(event.day, event.start, None).is_past(now) for event in rescheduled),
        "duplicate": plan.kind == "add" and any(_is_duplicate(rescheduled[0], clash) for clash in clashes),
        "creates_table": stored_table is None and not context.kb.is_created_by_rowtalk,
        "adds_columns": builder.new_columns,
        "unstored_values": builder.unstored_values,
        "changes_rows": plan.kind != "add",
    }
    return structs.replace(
        plan,
        role_columns={role_name: column.name for role_name, column in table.columns.items()},
        clashes=clashes,
        creates_table=stored_table is None,
        new_columns=tuple(builder.new_columns),
        unstored_values=tuple(builder.unstored_values),
        confirmation_reasons=(*plan.confirmation_reasons, *(reason for reason in conditions if conditions[reason])),
    )


def _check_writable(table: EventTable | None, context: TurnContext) -> UnsupportedWrite | None:
    if not context.kb.is_writable:
        return UnsupportedWrite("The KB is read-only, so I cannot change the calendar.")
    if table and not table.stored.has_rowid:
        kind = "a view" if table.stored.is_view else "a table without rowids"
        return UnsupportedWrite(f"{table.name} is {kind}, so I cannot change the calendar.")
    if table is None and any(other.name.lower() == DEFAULT_TABLE_NAME for other in context.kb.schema.tables):
        return UnsupportedWrite("The events table is not a calendar, which needs an event column and a date column.")
    return None


def _plan_add(statement: AddEvent, builder: RowBuilder, context: TurnContext) -> WritePlan | Problem:
    result = apply_assignments(statement.assignments, None, truncate_to_minute(context.now))
    if not isinstance(result, tuple):
        return result
    event, is_next_year = result
    if not event.title:
        return MissingField("title", event)
    row = builder.build_insert(event, {}, f"RRULE:{event.recurrence}" if event.recurrence else None)
    change = EventChange(None, builder.table.read_event(row, None))
    reasons: tuple[ConfirmationReason, ...] = ("next_year",) if is_next_year else ()
    return WritePlan("add", builder.table.name, (change,), (RowChange(None, None, row),), confirmation_reasons=reasons)


def _get_schedule_key(event: Event) -> tuple[object, ...]:
    return event.day, event.start, event.end, event.recurrence


def _is_duplicate(event: Event, other: Event) -> bool:
    return (normalize(event.title), event.day, event.start) == (normalize(other.title), other.day, other.start)


def _find_clashes(
    plan: WritePlan, events: Sequence[Event], table: EventTable, context: TurnContext
) -> tuple[Event, ...]:
    """An all-day event clashes only with its duplicate."""
    candidates = [structs.replace(event, day=day) for event in events for day in _list_days(event)]
    if not candidates:
        return ()
    first = min(get_interval(event)[0] for event in candidates) // MINUTES_PER_DAY
    last = min(
        max(get_interval(event)[1] - 1 for event in candidates) // MINUTES_PER_DAY, first + 4 * _CLASH_HORIZON.days
    )
    moved = {
        (before.record.rowid, before.day if before.is_occurrence else None)
        for change in plan.events
        if (before := change.before) and before.record
    }
    clashes = (
        other
        for other in list_events(table, context, date.fromordinal(first), date.fromordinal(last)).events
        if other.record and not moved & {(other.record.rowid, None), (other.record.rowid, other.day)}
        if any(_is_duplicate(event, other) or _overlaps(event, other) for event in candidates)
    )
    return tuple(islice(clashes, _MAX_CLASHES))


def _list_days(event: Event) -> list[date]:
    if event.day is None or event.recurrence is None:
        return [event.day] if event.day else []
    days = islice(Series(event.day, event.recurrence).iterate_days(), _CLASH_HORIZON.days)
    return [day for day in days if day - event.day <= _CLASH_HORIZON]


def _overlaps(event: Event, other: Event) -> bool:
    if event.start is None or other.start is None:
        return False
    (start, end), (other_start, other_end) = get_interval(event), get_interval(other)
    return start < other_end and other_start < end
