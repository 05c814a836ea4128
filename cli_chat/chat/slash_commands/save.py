"""`/save`: writes the conversation as a replay test."""

import math
import shlex
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from rowtalk.cli_chat.chat.conversation import MAX_SAVED_TURNS, ChatSettings, Conversation, RecordedTurn
from rowtalk.cli_chat.chat.slash_commands.output_path import parse_new_path
from rowtalk.cli_chat.display.text import StyledLine, create_line
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.file_io.atomic_write import write_atomically
from rowtalk.runtime.assistant import Assistant
from rowtalk.runtime.context.turn_context import Position
from rowtalk.runtime.dialogs import MAX_LINE_BYTES, NO_ACTION, Dialog, ExpectedRows, Turn, format_dialog
from rowtalk.runtime.evaluation.checks import check_turn, contains_phrase
from rowtalk.runtime.reply import WRITES, Reply


def save_conversation(conversation: Conversation, argument: str) -> list[StyledLine]:
    if not conversation.turns:
        raise RowtalkError("There is nothing to save yet. Ask something first.")
    path, settings = parse_new_path(argument), conversation.settings
    # A later replay would see other rows: a demo's dates shift, and a write has changed the KB.
    needs_rows = settings.is_demo or any(turn.reply.wrote for turn in conversation.turns)
    tables = conversation.read_initial_tables() if needs_rows else None
    turns = tuple(_create_turns(conversation.turns))
    dialog = Dialog(path.stem, turns, kb=tables, now=conversation.started_at, defaults=settings.defaults)
    content = f"{format_dialog(dialog)}\n".encode(errors="replace")
    if len(content) > MAX_LINE_BYTES:
        raise RowtalkError(f"The conversation exceeds the {MAX_LINE_BYTES // 2**20} MB limit of a dialog.")
    with write_atomically(path, new_file_mode=0o600) as file:
        file.write(content)

    count = f"{'the first ' * (len(turns) == MAX_SAVED_TURNS)}{len(turns)} turn{'s' * (len(turns) > 1)}"
    lines = [f"Saved {count}{'' if tables is None else ' with the rows of the KB'}."]
    if needs_rows and tables is None:
        lines.append("  The KB is too large to include. Replay against a copy from before this conversation's changes.")
    elif failure := _find_first_failure(conversation.assistant, dialog):
        lines.append(f"  The test does not pass on the current KB and clock: {failure}.")
    command = _format_replay_command(path, settings, needs_kb=tables is None)
    return [*map(create_line, lines), create_line(f"  {command}", "code")]


def _create_turns(recorded_turns: list[RecordedTurn]) -> Iterator[Turn]:
    """A position is written only where it changes."""
    previous_position: Position | None = None
    for utterance, position, reply in recorded_turns:
        action = max(reversed(reply.actions), key=lambda action: action.name in WRITES, default=None)
        yield Turn(
            user=utterance,
            system=reply.text,
            commands=reply.commands,
            expect=_get_quoted_values(reply),
            status=reply.status,
            action=action.name if action else NO_ACTION,
            action_values=tuple(value for value in action.values.values() if value.strip()) if action else None,
            position=None if position == previous_position else position,
            answer=reply.answer,
            rows=_get_expected_rows(reply),
        )
        previous_position = position


def _get_quoted_values(reply: Reply) -> tuple[str, ...]:
    """Return the cells and counts in the reply's text."""
    copied = [(copy.source, reply.text[copy.start : copy.end]) for copy in reply.copies]
    values = dict.fromkeys(value for source, value in copied if value.strip() and (source or value.isdigit()))
    return tuple(value for value in values if contains_phrase(reply.text, value))


def _get_expected_rows(reply: Reply) -> ExpectedRows | None:
    """Returns None if the table is truncated, or has a number that JSON cannot represent."""
    table = reply.table
    if table is None or table.row_count > len(table.rows):
        return None
    return None if any(cell in (math.inf, -math.inf) for row in table.rows for cell in row) else table.rows


def _find_first_failure(assistant: Assistant, dialog: Dialog) -> str | None:
    """Replay `dialog`. It can fail if another program changed the KB, or if a reply depended on the running clock."""
    with closing(assistant.scratch_session(kb=dialog.kb, now=dialog.now)) as session:
        for number, turn in enumerate(dialog.turns, start=1):
            if failures := check_turn(turn, session.reply(turn.user, position=turn.position)):
                return f"turn {number} {failures[0]}"
    return None


def _format_replay_command(path: Path, settings: ChatSettings, *, needs_kb: bool) -> str:
    options = {name: getattr(settings, name) for name in ("model", "schema", "units", "beam")}
    options = {"kb": settings.kb if needs_kb else None, **options}
    arguments = [part for name, value in options.items() if value for part in (f"--{name}", str(value))]
    return shlex.join(["rowtalk", "replay", str(path), *arguments])
