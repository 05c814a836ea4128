"""Dialog files: JSON Lines with one dialog a line, read by training and by replay."""

import codecs
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from datetime import datetime
from difflib import get_close_matches
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import inspect

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.reply import Status

Cells = dict[str, str]
Tables = dict[str, list[Cells]]
NonBlankText = Annotated[str, msgspec.Meta(pattern=r"\S")]
ExpectedValue = NonBlankText | Annotated[tuple[NonBlankText, ...], msgspec.Meta(min_length=1)]  # a tuple: any one of
ExpectedRows = tuple[Annotated[tuple[str | int | float | None, ...], msgspec.Meta(min_length=1)], ...]

CHECK_KEYS = ("expect", "reject", "status", "action", "action_values", "answer", "rows")
NO_ACTION = "none"  # as a turn's `action`: the reply must have no action
MAX_LINE_BYTES = 16 * 2**20


class DialogError(RowtalkError):
    """A line of a dialog file is not a valid dialog."""


@dataclass(frozen=True, slots=True)
class Search:
    """A query that a benchmark ran for the model, and its rows."""

    table: str
    query: Cells
    rows: list[Cells]


@dataclass(frozen=True, slots=True)
class Slot:
    """A slot value. `start` and `end` are offsets into the utterance, if the corpus has them."""

    slot: str
    value: str
    start: int | None = None
    end: int | None = None


@dataclass(frozen=True, slots=True)
class Labels:
    """A corpus's slot labels for one utterance."""

    inform: tuple[Slot, ...] = ()
    request: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Turn:
    """A check that is None is absent. An empty `expect` still makes the turn a checked one."""

    user: str
    system: str | None = None
    entities: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    expect: tuple[ExpectedValue, ...] | None = None
    reject: tuple[ExpectedValue, ...] | None = None
    status: Status | None = None
    action: str | None = None
    action_values: tuple[ExpectedValue, ...] | None = None
    results: tuple[Search, ...] = ()  # added to the model's memory before this turn
    labels: Labels | None = None
    position: tuple[float, float] | None = None  # latitude, longitude; kept until the next one
    answer: Literal["yes", "no"] | None = None
    rows: ExpectedRows | None = None

    @property
    def checked(self) -> bool:
        return any(getattr(self, key) is not None for key in CHECK_KEYS)


@dataclass(frozen=True, slots=True)
class Dialog:
    id: str
    turns: tuple[Turn, ...]
    kb: Tables | None = None
    results: Tables | None = None
    domain: str | None = None
    kind: str | None = None
    now: datetime | None = None
    defaults: dict[str, str] = field(default_factory=dict)


class Line(NamedTuple):
    """One unparsed line of a JSON Lines file."""

    path: Path
    number: int
    content: bytes

    @property
    def location(self) -> str:
        return f"{self.path}:{self.number}"


def read_dialogs(path: str | Path) -> Iterator[Dialog]:
    return map(parse_dialog, read_lines(Path(path)))


def read_lines(path: Path) -> Iterator[Line]:
    """Yield the non-blank lines. One longer than `MAX_LINE_BYTES` is truncated, and `parse_dialog` rejects it."""
    try:
        with path.open("rb") as file:
            read_line = partial(file.readline, MAX_LINE_BYTES + 1)
            for number, content in enumerate(iter(read_line, b""), start=1):
                if content.strip():
                    yield Line(path, number, content)
                remainder = content
                while remainder and not remainder.endswith(b"\n"):
                    remainder = read_line()
    except OSError as error:
        raise RowtalkError(f"cannot read dialogs from {path}: {error.strerror}") from error


def parse_dialog(line: Line) -> Dialog:
    try:
        if len(line.content) > MAX_LINE_BYTES:
            raise ValueError(f"a dialog may take at most {MAX_LINE_BYTES // 2**20} MB; put its rows in a KB file")
        document = msgspec.json.decode(line.content.removeprefix(codecs.BOM_UTF8), type=dict[str, Any])
        document = {"id": f"{line.path.name}:{line.number}", **_coerce_value(document, _get_dialog_type())}
        return _validate_dialog(msgspec.convert(document, Dialog))
    except msgspec.ValidationError as error:
        cause = str(error)
    except msgspec.DecodeError as error:
        cause = f"{error}; a dialog must be one JSON object on one line"
    except UnicodeError:
        cause = "not valid UTF-8 text"
    except RecursionError:
        cause = "the JSON is nested too deeply"
    except ValueError as error:
        cause = str(error)
    raise DialogError(f"{line.location}: {cause}")


def format_dialog(dialog: Dialog) -> str:
    """Return the dialog as one line of JSON, without a newline and without keys that have their default value."""
    return json.dumps(dialog, ensure_ascii=False, default=_convert_to_json)


def write_dialogs(path: str | Path, dialogs: Iterable[Dialog]) -> None:
    try:
        with Path(path).open("w", encoding="utf-8") as file:
            file.writelines(format_dialog(dialog) + "\n" for dialog in dialogs)
    except OSError as error:
        raise RowtalkError(f"cannot write dialogs to {path}: {error.strerror}") from error


def _convert_to_json(value: Any) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    defaults: dict[str, object] = {spec.name: spec.default for spec in fields(value)} | {"defaults": {}}
    items = {spec.name: getattr(value, spec.name) for spec in fields(value)}
    if isinstance(value, Turn | Dialog):
        return {name: item for name, item in items.items() if item != defaults[name]}
    return items


@cache
def _get_dialog_type() -> inspect.Type:
    return inspect.type_info(Dialog)


def _coerce_value(value: Any, target: inspect.Type) -> Any:
    """Apply the format's conversions: numbers to text, null to a missing key or an empty cell, and ISO timestamps."""
    match value, target:
        case str(), inspect.StrType():
            return value
        case int() | float(), inspect.StrType() if not isinstance(value, bool):
            return str(value)
        case str(), inspect.DateTimeType():
            try:
                return datetime.fromisoformat(value)
            except ValueError:
                raise ValueError(f"{value!r} is not an ISO date and time, such as 2027-03-01T09:00") from None
        case dict(), inspect.DictType(value_type=item_type):
            return {key: _coerce_value("" if item is None else item, item_type) for key, item in value.items()}
        case list(), inspect.CollectionType(item_type=item_type):
            return [_coerce_value(item, item_type) for item in value]
        case dict(), inspect.DataclassType():
            types = {spec.name: spec.type for spec in target.fields}
            for key in value.keys() - types.keys():
                _check_unknown_key(key, types)
            return {
                key: _coerce_value(item, types[key]) for key, item in value.items() if key in types and item is not None
            }
        case _, inspect.UnionType(types=members) if not any(isinstance(one, inspect.FloatType) for one in members):
            for member in members:
                value = _coerce_value(value, member)
    return value


def _check_unknown_key(key: str, known_keys: Iterable[str]) -> None:
    """Unknown keys are allowed, except a misspelt or misplaced check, which would never run."""
    if key in CHECK_KEYS:
        raise ValueError(f'"{key}" belongs in a turn')
    if suggestions := get_close_matches(key.lower(), known_keys, n=1, cutoff=0.8):
        raise ValueError(f'unknown key "{key}"; did you mean "{suggestions[0]}"?')


def _validate_dialog(dialog: Dialog) -> Dialog:
    """Check the constraints that involve several values."""
    if dialog.kb is not None and dialog.results is not None:
        raise ValueError('a dialog has "kb" or "results", not both')
    for number, turn in enumerate(dialog.turns, start=1):
        if len({len(row) for row in turn.rows or ()}) > 1:
            raise ValueError(f'turn {number}: each of "rows" must have the same number of cells')
        if turn.action == NO_ACTION and turn.action_values:
            raise ValueError(f'turn {number}: "action_values" contradicts "action": "{NO_ACTION}"')
    return dialog
