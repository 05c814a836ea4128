"""Checks a reply against a turn of a dialog file."""

import re
import unicodedata
from collections.abc import Collection
from typing import Literal, NamedTuple

from rowtalk.runtime.dialogs import NO_ACTION, ExpectedValue, Turn
from rowtalk.runtime.evaluation.row_matching import contains_rows
from rowtalk.runtime.reply import WRITES, Action, Reply

type Grade = Literal["right", "declined", "wrong"]

# A zero-width match at an offset inside a word. "2.4" and "1,200" are one word each.
_INSIDE_WORD = re.compile(
    r"""(?<=\w)(?=\w)
      | (?<=\d)(?=\.\d)       | (?<=\d\.)(?=\d)
      | (?<=\d)(?=,\d{3}(?!\d)) | (?<=\d,)(?=\d{3}(?!\d))""",
    re.VERBOSE,
)
_MAX_QUOTED_ROWS = 3


class CheckResult(NamedTuple):
    grade: Grade | None  # None if the turn has no check
    failures: tuple[str, ...] = ()
    is_wrong_write: bool = False


def grade_turn(turn: Turn, reply: Reply) -> CheckResult:
    """A reply that fails a check is declined if it is a question or a refusal and raised no action, else wrong."""
    if not (failures := check_turn(turn, reply)):
        return CheckResult("right" if turn.checked else None)
    is_declined = (reply.expects_answer or reply.status == "out_of_scope") and not reply.actions
    is_wrong_write = reply.wrote and bool(_check_unexpected_actions(turn, reply) or _check_expected_action(turn, reply))
    return CheckResult("declined" if is_declined else "wrong", failures, is_wrong_write)


def check_turn(turn: Turn, reply: Reply) -> tuple[str, ...]:
    """Return one message for each failed check."""
    if not turn.checked:
        return ()
    texts = [reply.text]
    failures = [f"lacks {_quote_value(value)}" for value in turn.expect or () if not _contains_value(texts, value)]
    failures += [f"says {_quote_value(value)}" for value in turn.reject or () if _contains_value(texts, value)]
    if reply.status not in _get_allowed_statuses(turn):
        failures.append(f"status is {reply.status}, not {turn.status or 'ok'}")
    if turn.answer not in (None, reply.answer):
        failures.append(f"answer is {reply.answer or 'missing'}, not {turn.answer}")
    failures += _check_rows(turn, reply)
    return (*failures, *_check_unexpected_actions(turn, reply), *_check_expected_action(turn, reply))


def contains_phrase(text: str, phrase: str) -> bool:
    """Return whether `phrase` occurs in `text` at word boundaries, ignoring case and spacing."""
    text, phrase = _normalize_text(text), _normalize_text(phrase)
    start = text.find(phrase)
    while start >= 0:
        if not _INSIDE_WORD.match(text, start) and not _INSIDE_WORD.match(text, start + len(phrase)):
            return True
        start = text.find(phrase, start + 1)
    return False


def _get_allowed_statuses(turn: Turn) -> tuple[str, ...]:
    """Without `status`, it must be "ok", or also "no_match" if the other checks expect an empty result."""
    if turn.status:
        return (turn.status,)
    return ("ok", "no_match") if turn.rows is not None or turn.answer == "no" else ("ok",)


def _check_rows(turn: Turn, reply: Reply) -> list[str]:
    if turn.rows is None:
        return []
    if reply.table is None:
        return ["has no result table"]
    if reply.table.row_count > len(reply.table.rows):
        return [f"has {reply.table.row_count:,} rows, and only {len(reply.table.rows):,} can be compared"]
    if contains_rows(reply.table.rows, turn.rows):
        return []
    return [f"rows are {_quote_rows(reply.table.rows)}, not {_quote_rows(turn.rows)}"]


def _check_unexpected_actions(turn: Turn, reply: Reply) -> list[str]:
    if turn.action == NO_ACTION:
        return [f"raised {action.name}" for action in reply.actions]
    return [f"wrote to the KB ({action.name})" for action in reply.actions if action.name in WRITES - {turn.action}]


def _check_expected_action(turn: Turn, reply: Reply) -> list[str]:
    """One action must hold all `action_values`. Of several actions, the one that lacks the fewest is reported."""
    if turn.action == NO_ACTION or not (turn.action or turn.action_values):
        return []

    def check_values(action: Action) -> list[str]:
        missing = (value for value in turn.action_values or () if not _contains_value(action.values.values(), value))
        return [f"{action.name} lacks {_quote_value(value)}" for value in missing]

    candidates = (check_values(action) for action in reply.actions if turn.action in (None, action.name))
    return min(candidates, key=len, default=[f"did not raise {turn.action or 'an action'}"])


def _contains_value(texts: Collection[str], value: ExpectedValue) -> bool:
    return any(contains_phrase(text, alternative) for text in texts for alternative in _get_alternatives(value))


def _get_alternatives(value: ExpectedValue) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value


def _quote_value(value: ExpectedValue) -> str:
    return " or ".join(f'"{alternative}"' for alternative in _get_alternatives(value))


def _quote_rows(rows: tuple[tuple[object, ...], ...]) -> str:
    remainder = f" and {len(rows) - _MAX_QUOTED_ROWS:,} more" if len(rows) > _MAX_QUOTED_ROWS else ""
    return f"{[list(row) for row in rows[:_MAX_QUOTED_ROWS]]}{remainder}"


def _normalize_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text.casefold()).split())
