"""Tab completion of slash commands and of stored values."""

import re
from collections.abc import Iterator
from contextlib import suppress

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from rowtalk.cli_chat.chat.slash_commands.dispatch import SLASH_COMMANDS
from rowtalk.cli_chat.display.sanitization import sanitize_text
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase

_MAX_PREFIX_WORDS = 5
_MAX_COMPLETIONS = 20


class ChatCompleter(Completer):
    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb = kb

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        text = document.text_before_cursor
        if text.startswith("/"):
            for command in SLASH_COMMANDS:
                if command.name.startswith(text):
                    yield Completion(command.name, -len(text), display_meta=command.summary)
        elif complete_event.completion_requested:
            with suppress(RowtalkError):  # the next turn reports an unreadable KB
                yield from self._complete_value(text)

    def _complete_value(self, text: str) -> list[Completion]:
        """Complete the longest suffix of whole words that is the prefix of a stored value."""
        self._kb.refresh()
        for word in list(re.finditer(r"\S+", text))[-_MAX_PREFIX_WORDS:]:
            if values := self._kb.complete_value(text[word.start() :], _MAX_COMPLETIONS):
                return [Completion(sanitize_text(value), word.start() - len(text)) for value in values]
        return []
