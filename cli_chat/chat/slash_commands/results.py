"""`/more`, `/sql` and `/export`, which act on the last result."""

from collections.abc import Generator
from contextlib import ExitStack

from rowtalk.cli_chat.chat.conversation import Conversation
from rowtalk.cli_chat.chat.result_view import ResultView
from rowtalk.cli_chat.chat.slash_commands.output_path import parse_new_path
from rowtalk.cli_chat.display.text import StyledLine, create_line, get_terminal_width
from rowtalk.kb_store.errors import RowtalkError


def draw_next_page(conversation: Conversation) -> list[StyledLine]:
    return _get_result(conversation).draw_next_page(get_terminal_width())


def draw_sql(conversation: Conversation) -> list[StyledLine]:
    reply = _get_result(conversation).reply
    lines = [
        *(create_line(f"-- {command}", "muted") for command in reply.commands[-1:]),
        create_line(reply.sql or "", "code"),
    ]
    if reply.sql_parameters:
        lines.append(create_line(f"-- parameters: {', '.join(map(repr, reply.sql_parameters))}", "muted"))
    return lines


def export_result(conversation: Conversation, argument: str) -> list[StyledLine]:
    from rowtalk.kb_store.file_io.exporter import export_rows  # slow to import

    result, path = _get_result(conversation), parse_new_path(argument)
    header, rows = result.stream_all_rows()
    with ExitStack() as stack:
        if isinstance(rows, Generator):
            stack.callback(rows.close)  # an unfinished stream holds the KB's lock
        row_count = export_rows(path, header, rows, kb_path=conversation.settings.kb)
    return [create_line(f"Wrote {row_count:,} row{'s' * (row_count != 1)} to {path}.")]


def _get_result(conversation: Conversation) -> ResultView:
    if conversation.result is None:
        raise RowtalkError("There is no result. Ask a question about the tables first.")
    return conversation.result
