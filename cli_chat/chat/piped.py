"""The chat on pipes: one plain line for each utterance."""

import sys

from rowtalk.cli_chat.chat.conversation import Conversation
from rowtalk.cli_chat.chat.standard_streams import decode_line, read_input_lines, write_line
from rowtalk.cli_chat.display.sanitization import sanitize_text
from rowtalk.cli_chat.display.text import get_plain_text
from rowtalk.kb_store.errors import RowtalkError


def run_piped_chat(conversation: Conversation) -> int:
    """Answer each line, and report errors on standard error. Returns the number of lines with an error."""
    error_count = 0
    for number, line in enumerate(read_input_lines(), start=1):
        try:
            for output_line in _process_line(conversation, decode_line(line)):
                write_line(sanitize_text(output_line))
        except RowtalkError as error:
            print(f"Error: line {number}: {sanitize_text(str(error))}", file=sys.stderr)
            error_count += 1
        except EOFError:
            break
    return error_count


def _process_line(conversation: Conversation, text: str) -> list[str]:
    if not text.startswith("/"):
        return [conversation.run_turn(text).text]
    from rowtalk.cli_chat.chat.slash_commands.dispatch import run_slash_command  # not needed for the first answer

    return list(map(get_plain_text, run_slash_command(conversation, text)))
