"""Model-labelled statements for the utterances on which the rules fail. The table holds no corpus text.

A line of `labels.txt` has the hash of an utterance, a tab, and its statements or "skip". In a statement, `{2:4}` stands
for the utterance's words 2 and 3.
"""

import re
from functools import cache
from pathlib import Path

from rowtalk.export.corpora.utterances.conversation import hash_text
from rowtalk.export.corpora.utterances.rules.notation import quote_text

SKIP = "skip"


def find_label(text: str) -> str | None:
    """Return the statements of `text` or SKIP, or None if the table has no entry."""
    template = _read_table().get(hash_text(text))
    return expand_template(template, text) if template else None


def expand_template(template: str, text: str) -> str:
    words = find_word_ranges(text)
    return re.sub(
        r"\{(\d+):(\d+)\}",
        lambda match: quote_text(text[words[int(match[1])][0] : words[int(match[2]) - 1][1]]),
        template,
    )


def find_word_ranges(text: str) -> list[tuple[int, int]]:
    """Split at whitespace and trim punctuation, so that texts with equal hashes have the same word count."""
    return [match.span() for match in re.finditer(r"\w(?:\S*\w)?", text)]


@cache
def _read_table() -> dict[str, str]:
    lines = Path(__file__).with_name("labels.txt").read_text("utf-8").splitlines()
    return {key: template for key, _, template in (line.partition("\t") for line in lines)}
