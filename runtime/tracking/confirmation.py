"""Decides whether an utterance answers a pending question. The network never does."""

import re
from datetime import datetime
from typing import Literal

from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.tracking.state import DialogState

CONFIRMATION_TIMEOUT_SECONDS = 120
MAX_ANSWER_LENGTH = 80

type Confirmation = Literal["confirmed", "denied", "expired"]

_AFFIRMATIVE = (
    "yes|y|yeah|yea|yep|yup|aye|ok|okay|sure|sure thing|correct|confirm|confirmed|i confirm|affirmative|absolutely|"
    "definitely|certainly|of course|indeed|exactly|please do|do it|do that|go ahead|go for it|proceed|sounds good|"
    "thats right|that is right|thats correct|that is correct|thats the one|alright|all right|im sure|i am sure"
)
_NEGATIVE = (
    "no|n|nope|nah|negative|dont|do not|dont do it|dont do that|never mind|nevermind|forget it|leave it|keep it|"
    "not now|no way|better not|absolutely not|of course not|wrong|thats wrong"
)
_FILLER = "please|oh|um|uh|er|erm|well"
_THANKS = "thanks|thank you|cheers"
# Each ends an affirmative only for the pending action that it names: "yes, cancel it" does not confirm an add.
_ACTION_VERBS = {"add": "add|save|create", "change": "move|change|rename|reschedule", "cancel": "cancel|delete|remove"}
_ALLOWED_PUNCTUATION = frozenset(" \t\r\n,.!'’")


def get_confirmation(utterance: str, state: DialogState, now: datetime) -> Confirmation | None:
    """Return None unless a question is pending and `utterance` is wholly affirmative or wholly negative."""
    pending = state.pending
    if pending is None or len(utterance) > MAX_ANSWER_LENGTH or ".." in utterance:
        return None
    if not all(character.isalpha() or character in _ALLOWED_PUNCTUATION for character in utterance):
        return None
    text = normalize(utterance) + " "
    if re.fullmatch(f"(({_FILLER}) )*({_NEGATIVE}) (({_NEGATIVE}|{_FILLER}|{_THANKS}) )*", text):
        return "denied"
    verbs = _ACTION_VERBS[pending.plan.kind] if pending.plan else None
    echo = f"|(and )?({verbs}) (it|that|them|them all)" if verbs else ""
    ending = f"{_AFFIRMATIVE}|please|{_THANKS}|i do|i would|it is|you can|thats fine{echo}"
    if not re.fullmatch(f"(({_FILLER}) )*({_AFFIRMATIVE}) (({ending}) )*", text):
        return None
    elapsed_seconds = now.timestamp() - pending.timestamp
    return "confirmed" if 0 <= elapsed_seconds <= CONFIRMATION_TIMEOUT_SECONDS else "expired"
