"""The chat in a terminal."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from prompt_toolkit import PromptSession, print_formatted_text
from prompt_toolkit.formatted_text import FormattedText
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.styles import Style

from rowtalk.cli_chat.chat.completion import ChatCompleter
from rowtalk.cli_chat.chat.conversation import Conversation
from rowtalk.cli_chat.chat.reminders import ReminderMonitor
from rowtalk.cli_chat.chat.slash_commands.dispatch import run_slash_command
from rowtalk.cli_chat.chat.slash_commands.overview import draw_welcome
from rowtalk.cli_chat.chat.user_files import ensure_user_file
from rowtalk.cli_chat.display.sanitization import sanitize_text
from rowtalk.cli_chat.display.text import StyledLine, create_line, get_terminal_width, wrap_line
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.reply import Reply

# ANSI colours come from the terminal's palette, so they suit both light and dark themes.
_STYLE = Style.from_dict(
    {
        "prompt": "ansigreen bold",
        "heading": "bold",
        "muted": "ansibrightblack",
        "copied": "ansicyan bold",
        "action": "ansiyellow",
        "notice": "ansimagenta bold",
        "error": "ansired",
        "bar": "ansicyan",
    }
)


class _BestEffortHistory(FileHistory):
    """Keeps the history in memory if its file becomes unreadable or unwritable, as on a full disk."""

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):
            return super().load_history_strings()
        return ()

    def store_string(self, string: str) -> None:
        with suppress(OSError, UnicodeError):
            super().store_string(string)


def run_terminal_chat(conversation: Conversation) -> None:
    prompt: PromptSession[str] = PromptSession(
        [("class:prompt", "> ")],
        history=_open_history(),
        completer=ChatCompleter(conversation.assistant.kb),
        bottom_toolbar=partial(_format_toolbar, conversation),
        reserve_space_for_menu=6,
        style=_STYLE,
    )
    monitor = ReminderMonitor(conversation.assistant)

    def start_reminders() -> None:
        prompt.app.create_background_task(_watch_reminders(monitor))

    _print_lines(draw_welcome(conversation))
    while True:
        try:
            _print_notices(monitor)
            _process_line(conversation, sanitize_text(prompt.prompt(pre_run=start_reminders)).strip())
        except RowtalkError as error:
            _print_lines([create_line(str(error), "error")])
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _process_line(conversation: Conversation, text: str) -> None:
    if text.startswith("/"):
        _print_lines(run_slash_command(conversation, text))
    elif text:
        reply = conversation.run_turn(text)
        result = conversation.result
        drawn_result = result if result and result.reply is reply and result.has_several_rows else None
        _print_lines([create_line(reply.caption) if drawn_result and reply.caption else _highlight_copies(reply)])
        _print_lines(
            [("action", f"[{action.name}] "), ("", ", ".join(dict.fromkeys(action.values.values())))]
            for action in reply.actions
        )
        if drawn_result:
            _print_lines(drawn_result.draw_next_page(get_terminal_width()))


def _highlight_copies(reply: Reply) -> StyledLine:
    line: StyledLine = []
    offset = 0
    for copy in reply.copies:
        line += [("", reply.text[offset : copy.start]), ("copied", reply.text[copy.start : copy.end])]
        offset = copy.end
    return [*line, ("", reply.text[offset:])]


async def _watch_reminders(monitor: ReminderMonitor) -> None:
    """Runs while the prompt waits for input. `print_formatted_text` prints above the prompt."""
    while True:
        await asyncio.sleep(monitor.get_poll_delay())
        _print_notices(monitor)


def _print_notices(monitor: ReminderMonitor) -> None:
    try:
        _print_lines([("notice", "[reminder] "), ("", notice)] for notice in monitor.poll_notices())
    except RowtalkError as error:
        _print_lines([create_line(f"Reminders could not be read: {error}", "error")])


def _print_lines(lines: Iterable[StyledLine]) -> None:
    width = get_terminal_width()
    for line in lines:
        for wrapped in wrap_line([(style, sanitize_text(text)) for style, text in line], width):
            print_formatted_text(
                FormattedText((style and f"class:{style}", text) for style, text in wrapped), style=_STYLE
            )


def _format_toolbar(conversation: Conversation) -> str:
    settings = conversation.settings
    parts = [
        settings.model.resolve().name if settings.model else "built-in model",
        settings.kb.name,
        conversation.assistant.provider.replace("ExecutionProvider", ""),
    ]
    if conversation.last_turn_seconds is not None:
        parts.append(f"{conversation.last_turn_seconds * 1000:.1f} ms")
    return sanitize_text(" " + " | ".join(parts))


def _open_history() -> History:
    try:
        return _BestEffortHistory(ensure_user_file("history"))
    except OSError:
        return InMemoryHistory()
