"""Notices for the events that fall due while the chat is open."""

from datetime import datetime, timedelta

from rowtalk.runtime.assistant import Assistant
from rowtalk.runtime.events.plan import DueEvent
from rowtalk.runtime.values.formatting import format_time


class ReminderMonitor:
    """Reports each event once, in the minute in which it starts, or at the next poll after a suspend."""

    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant
        self._polled_until = self._get_current_minute()

    def poll_notices(self) -> list[str]:
        end = self._get_current_minute() + timedelta(minutes=1)
        if end <= self._polled_until:
            return []
        start, self._polled_until = self._polled_until, end
        return [_format_notice(due) for due in self._assistant.get_due_events(start, end)]

    def get_poll_delay(self) -> float:
        """Return the seconds until the next minute."""
        return 60.05 - self._assistant.environment.get_now().timestamp() % 60

    def _get_current_minute(self) -> datetime:
        return self._assistant.environment.get_now().replace(second=0, microsecond=0)


def _format_notice(due: DueEvent) -> str:
    event = due.event
    title = f"{event.title} with {event.party}" if event.party else event.title
    time = "all day" if event.start is None else format_time(event.start)
    return ", ".join(filter(None, (title, time, event.location, event.room)))
