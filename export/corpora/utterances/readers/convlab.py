"""Reads dialogs in ConvLab-3's unified format."""

import re
from pathlib import Path
from typing import Any

from rowtalk.export.corpora.original_text import ARCHIVE, read_member
from rowtalk.export.corpora.utterances.conversation import Split


def read_dialogs(directory: Path, split: Split) -> list[dict[str, Any]]:
    dialogs = read_member((directory / ARCHIVE).read_bytes(), "data/dialogues.json")
    return [dialog for dialog in dialogs if dialog["data_split"] == ("train" if split == "train" else "validation")]


def get_acts(turn: dict[str, Any], intent: str) -> list[dict[str, Any]]:
    return [act for acts in turn["dialogue_acts"].values() for act in acts if act["intent"] == intent]


def build_name_pattern(names: set[str]) -> str:
    """Return a pattern for any of `names`, with optional apostrophes and full stops."""
    patterns = [
        "[.']?".join(map(re.escape, re.sub("[.']", "", name.lower())))
        for name in sorted(names, key=lambda name: (-len(name), name))
    ]
    return rf"\b(?:{'|'.join(patterns)})\b"
