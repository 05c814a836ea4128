"""`chat --json`: one JSON object out for each line in. docs/embedding.md is its specification."""

import base64
import json
from datetime import datetime, timedelta
from typing import Annotated, Any, NamedTuple

import msgspec

from rowtalk.cli_chat.chat.standard_streams import decode_line, read_input_lines, write_line
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.assistant import Assistant, Session
from rowtalk.runtime.context.turn_context import Position
from rowtalk.runtime.events.plan import DueEvent

MAX_SESSIONS = 1000
MAX_SESSION_NAME_LENGTH = 200
MAX_INTERVAL_DAYS = 366
_MAX_ERROR_LENGTH = 200
_ECHOED_KEYS = ("id", "session")


class Interval(msgspec.Struct, forbid_unknown_fields=True):
    """ISO 8601 timestamps. They are text because msgspec's `datetime` requires seconds."""

    start: str
    end: str


class Request(msgspec.Struct, forbid_unknown_fields=True):
    """Its parts are executed in the order of the fields."""

    id: str | int | None = None
    session: Annotated[str, msgspec.Meta(max_length=MAX_SESSION_NAME_LENGTH)] | int = ""
    due_events: Interval | None = None
    reset: bool = False
    restore: str | None = None
    position: tuple[float, float] | None = None
    text: str | None = None
    dump: bool = False

    def __post_init__(self) -> None:
        if self.reset and self.restore is not None:
            raise ValueError('A request has "reset" or "restore", not both.')
        if self.position and self.text is None:
            raise ValueError('"position" needs "text".')
        if not (self.needs_session or self.reset or self.due_events):
            raise ValueError('A request needs "text", "reset", "dump", "restore" or "due_events".')

    @property
    def needs_session(self) -> bool:
        return self.text is not None or self.restore is not None or self.dump


class _SessionEntry(NamedTuple):
    session: Session
    initial_position: Position | None  # None after the session's first turn


class LineProtocol:
    def __init__(self, assistant: Assistant, initial_position: Position | None = None) -> None:
        self._assistant, self._initial_position = assistant, initial_position
        self._sessions: dict[str | int, _SessionEntry] = {}

    def serve(self) -> None:
        for line in read_input_lines():
            # msgspec encodes an infinite cell as null, and `json` escapes non-ASCII characters.
            write_line(json.dumps(json.loads(msgspec.json.encode(self.handle_line(line)))))

    def handle_line(self, line: bytes) -> dict[str, Any]:
        echoed = {}
        try:
            fields = _decode_fields(decode_line(line))
            echoed = {key: fields[key] for key in _ECHOED_KEYS if type(fields.get(key)) in (str, int)}
            return echoed | self._execute_request(msgspec.convert(fields, Request))
        except RowtalkError as error:
            return echoed | {"error": str(error)}
        except msgspec.ValidationError as error:
            return echoed | {"error": str(error)[:_MAX_ERROR_LENGTH]}

    def _execute_request(self, request: Request) -> dict[str, Any]:
        """`_sessions` is updated last, so that a failed request leaves it unchanged."""
        events = {"due_events": self._list_due_events(request.due_events)} if request.due_events else {}
        if not request.needs_session:
            if request.reset:
                self._sessions.pop(request.session, None)
            return {"ok": True} | events
        session, position = self._get_session(request)
        response: dict[str, Any] = {"ok": True}
        if request.text is not None:
            response, position = session.reply(request.text, position=request.position or position).as_json(), None
        self._sessions[request.session] = _SessionEntry(session, position)
        return response | events | ({"dump": base64.b64encode(session.dump()).decode()} if request.dump else {})

    def _get_session(self, request: Request) -> _SessionEntry:
        entry = self._sessions.get(request.session)
        if entry is None and len(self._sessions) >= MAX_SESSIONS:
            raise RowtalkError(f'At most {MAX_SESSIONS} sessions can be open. End one with "reset": true.')
        if entry and not request.reset and request.restore is None:
            return entry
        try:
            dump = None if request.restore is None else base64.b64decode(request.restore, validate=True)
        except ValueError:
            raise RowtalkError('"restore" must be a string that "dump" returned.') from None
        return _SessionEntry(self._assistant.session(dump), self._initial_position)

    def _list_due_events(self, interval: Interval) -> list[dict[str, Any]]:
        try:
            start, end = datetime.fromisoformat(interval.start), datetime.fromisoformat(interval.end)
            if end - start > timedelta(MAX_INTERVAL_DAYS):
                raise RowtalkError(f'"due_events" may span at most {MAX_INTERVAL_DAYS} days.')
        except ValueError, TypeError:
            raise RowtalkError(
                '"start" and "end" must be ISO timestamps, as in 2027-03-01T09:00, with an offset in both or neither.'
            ) from None
        return list(map(_serialize_due_event, self._assistant.get_due_events(start, end)))


def _decode_fields(line: str) -> dict[str, Any]:
    if not line.startswith("{"):
        return {"text": line}
    try:
        return msgspec.json.decode(line, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise RowtalkError(f"A line that starts with {{ must be one JSON object: {error}") from None


def _serialize_due_event(due: DueEvent) -> dict[str, Any]:
    event = due.event
    return {
        "title": event.title,
        "start": due.start.isoformat(),
        "end": due.end.isoformat() if due.end else None,
        "all_day": event.start is None,
        **{name: getattr(event, name) for name in ("party", "location", "room", "agenda")},
    }
