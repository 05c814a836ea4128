"""The events that start in an interval, for reminders."""

from datetime import datetime, time, timedelta

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.events.event_table import find_event_table
from rowtalk.runtime.events.occurrences import list_events
from rowtalk.runtime.events.plan import DueEvent


def get_due_events(context: TurnContext, start: datetime, end: datetime) -> list[DueEvent]:
    """Return the events and occurrences with `start <= event start < end`, so consecutive intervals repeat none.

    Stored times are wall-clock times in the zone of `context.now`, or if that is naive, of `start`.
    An all-day event starts at midnight.
    """
    table = find_event_table(context)
    zone = context.now.tzinfo or start.tzinfo
    start, end = (
        (moment.astimezone(zone) if moment.tzinfo else moment).replace(tzinfo=None) for moment in (start, end)
    )
    if table is None or start >= end:
        return []
    due_events = []
    for event in list_events(table, context, start.date(), end.date()).events:
        assert event.day is not None
        midnight = datetime.combine(event.day, time())
        event_start = midnight + timedelta(minutes=event.start or 0)
        if start <= event_start < end:
            event_end = (midnight + timedelta(minutes=event.end)).replace(tzinfo=zone) if event.end else None
            due_events.append(DueEvent(event_start.replace(tzinfo=zone), event_end, event))
    return due_events
