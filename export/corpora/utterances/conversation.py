"""Labelled utterances, before they are given a database."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

type Split = Literal["train", "dev"]

DECLINE = "decline"
_DEV_BUCKET_COUNT = 10


@dataclass(frozen=True)
class LabelledTurn:
    user: str
    commands: tuple[str, ...]  # in query notation, with the user's words as literals; empty for a confirmation
    # Replaces `commands` if the previous turn already saved the event that they complete. Empty ends the dialog.
    commands_after_write: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Conversation:
    turns: tuple[LabelledTurn, ...]
    domain: str  # a role, "clock", "small_talk" or "out_of_scope"
    stored_values: Mapping[str, str] = field(default_factory=dict)  # by literal: "Philly" -> "Philadelphia"


def build_turn(text: str, commands: str) -> LabelledTurn:
    """`commands` separates its statements with " ; "."""
    return LabelledTurn(text, tuple(commands.split(" ; ")))


def build_conversation(text: str, commands: str, domain: str) -> Conversation:
    return Conversation((build_turn(text, commands),), domain)


def get_comparison_key(text: str) -> str:
    """Return `text` in lower case and without punctuation. Equal keys mean the same sentence."""
    return " ".join(re.sub(r"[^\w\s]", "", text.lower()).split())


def hash_text(text: str) -> str:
    return hashlib.sha1(get_comparison_key(text).encode()).hexdigest()[:8]


def get_hash_split(text: str) -> Split:
    """Assign a tenth of all texts to "dev", for a corpus that has no usable dev split."""
    return "dev" if int(hash_text(text), 16) % _DEV_BUCKET_COUNT == 0 else "train"
