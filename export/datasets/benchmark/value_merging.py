"""Merges a value that a reference spells in parts, such as "01223 350688", into the token that its row has.

Otherwise a network would learn to generate such values from memory instead of copying them.
"""

from dataclasses import replace

from rowtalk.export.datasets.benchmark.corpus import Corpus
from rowtalk.runtime.dialogs import Dialog, Turn

_MIN_VALUE_LENGTH = 4  # characters
_MAX_PART_COUNT = 10


def merge_split_values(corpus: Corpus) -> Corpus:
    """Only the training split changes."""
    return replace(corpus, train=[_merge_dialog_values(dialog) for dialog in corpus.train])


def _merge_dialog_values(dialog: Dialog) -> Dialog:
    cells = (value for rows in (dialog.results or {}).values() for row in rows for value in row.values())
    values = {_keep_alphanumerics(value): value for value in cells if len(value) >= _MIN_VALUE_LENGTH}
    return replace(dialog, turns=tuple(_merge_turn_values(turn, values) for turn in dialog.turns))


def _merge_turn_values(turn: Turn, values: dict[str, str]) -> Turn:
    """The longest match wins. `values` are keyed by their alphanumeric characters."""
    tokens, entities = (turn.system or "").split(), dict.fromkeys(turn.entities)
    keys, start, merged = [*map(_keep_alphanumerics, tokens)], 0, []
    while start < len(tokens):
        ends = range(min(start + _MAX_PART_COUNT, len(tokens)), start + 1, -1) if keys[start] else ()
        end = next((end for end in ends if keys[end - 1] and "".join(keys[start:end]) in values), start + 1)
        merged.append(values["".join(keys[start:end])] if end > start + 1 else tokens[start])
        if end > start + 1:
            entities[merged[-1]] = None
        start = end
    return replace(turn, system=" ".join(merged), entities=tuple(entities))


def _keep_alphanumerics(text: str) -> str:
    return "".join(filter(str.isalnum, text))
