"""The table of slash commands, which drives dispatch, help and completion."""

from collections.abc import Callable
from typing import NamedTuple

from rowtalk.cli_chat.chat.conversation import Conversation
from rowtalk.cli_chat.chat.slash_commands.overview import draw_kb_details, draw_suggestions
from rowtalk.cli_chat.chat.slash_commands.results import draw_next_page, draw_sql, export_result
from rowtalk.cli_chat.chat.slash_commands.save import save_conversation
from rowtalk.cli_chat.chat.slash_commands.why import explain_last_reply
from rowtalk.cli_chat.display.text import StyledLine, create_line
from rowtalk.cli_chat.options import parse_position
from rowtalk.kb_store.errors import RowtalkError

HELP_SUGGESTION_COUNT = 8


class SlashCommand(NamedTuple):
    name: str
    metavar: str  # empty if the command takes no argument
    summary: str
    handler: Callable[..., list[StyledLine]]  # takes the conversation, and the argument if there is a `metavar`


def run_slash_command(conversation: Conversation, line: str) -> list[StyledLine]:
    """Return the lines to print. `/quit` raises EOFError, as Ctrl-D does."""
    name, _, argument = line.strip().partition(" ")
    command = next((command for command in SLASH_COMMANDS if command.name == name.lower()), None)
    if command is None:
        raise RowtalkError(f"There is no command {name}. /help lists them.")
    if bool(argument) != bool(command.metavar):
        raise RowtalkError(f"Usage: {command.name} {command.metavar}".rstrip())
    conversation.assistant.kb.refresh()
    return command.handler(conversation, argument.strip()) if argument else command.handler(conversation)


def _draw_help(conversation: Conversation) -> list[StyledLine]:
    return [
        *draw_suggestions(conversation, HELP_SUGGESTION_COUNT),
        create_line("Commands", "heading"),
        *(create_line(f"  {f'{command.name} {command.metavar}':19}{command.summary}") for command in SLASH_COMMANDS),
        create_line("Keys", "heading"),
        create_line("  Tab completes a command or a stored value, Ctrl-C clears the line, Ctrl-D exits."),
    ]


def _set_position(conversation: Conversation, argument: str) -> list[StyledLine]:
    try:
        latitude, longitude = conversation.position = parse_position(argument)
    except ValueError as error:
        raise RowtalkError(f"The position is invalid: {error}.") from None
    return [create_line(f"Distances are now measured from {latitude}, {longitude}.")]


def _reset_conversation(conversation: Conversation) -> list[StyledLine]:
    conversation.reset()
    return [create_line("Started a new conversation.")]


def _exit_chat(conversation: Conversation) -> list[StyledLine]:
    raise EOFError


SLASH_COMMANDS = (
    SlashCommand("/help", "", "example questions and commands", _draw_help),
    SlashCommand("/kb", "", "the tables and their columns", draw_kb_details),
    SlashCommand("/more", "", "the next rows of the last result", draw_next_page),
    SlashCommand("/sql", "", "the SQL behind the last result", draw_sql),
    SlashCommand("/export", "FILE", "write the whole last result as CSV, xlsx or JSON", export_result),
    SlashCommand("/why", "", "the last query, the model's attention and each value's source", explain_last_reply),
    SlashCommand("/position", "LAT,LON", "set the position that distances are measured from", _set_position),
    SlashCommand("/reset", "", "start a new conversation; the KB is unchanged", _reset_conversation),
    SlashCommand("/save", "FILE", "write the conversation as a replay test", save_conversation),
    SlashCommand("/quit", "", "exit", _exit_chat),
)
