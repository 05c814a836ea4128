"""Removes terminal control sequences from text that a KB or a file supplied."""

import re

# C0 and C1 controls, line separators, bidirectional overrides, and lone surrogates.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def sanitize_text(text: str) -> str:
    """Replace each control character with one space, which preserves offsets into `text`."""
    return _CONTROL.sub(" ", text)
