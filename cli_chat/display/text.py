"""Styled lines, and text measured in terminal columns."""

import re
import shutil
from typing import Literal

type Style = Literal["", "heading", "muted", "copied", "action", "notice", "error", "bar", "code"]
type StyledLine = list[tuple[Style, str]]


def create_line(text: str, style: Style = "") -> StyledLine:
    return [(style, text)]


def get_plain_text(line: StyledLine) -> str:
    return "".join(text for _, text in line)


def measure_width(text: str) -> int:
    """A CJK character takes two columns, and a combining mark none."""
    if text.isascii():
        return len(text)
    from prompt_toolkit.utils import get_cwidth  # slow to import

    return get_cwidth(text)


def fit_text(text: str, width: int, *, align_right: bool = False) -> str:
    """Pad `text` to `width` columns, or truncate it with an ellipsis."""
    if measure_width(text) > width:
        length = 0
        while measure_width(text[: length + 1]) < width:
            length += 1
        text = text[:length] + "…"
    padding = " " * (width - measure_width(text))
    return padding + text if align_right else text + padding


def get_terminal_width() -> int:
    """Return `COLUMNS` or the terminal's width, or 120 if the output is not a terminal."""
    return shutil.get_terminal_size((120, 24)).columns


def wrap_line(line: StyledLine, width: int) -> list[StyledLine]:
    """Break `line` at spaces. Code is left to the terminal's own wrapping, so that it is copied as one line."""
    text = get_plain_text(line)
    if measure_width(text) <= width or any(style == "code" for style, _ in line):
        return [line]
    starts, used_width = [0], 0
    for word in re.finditer(r" *[^ ]+", text):
        if used_width and used_width + measure_width(word[0]) > width:
            starts.append(word.end() - len(word[0].lstrip(" ")))
            used_width = measure_width(word[0].lstrip(" "))
        else:
            used_width += measure_width(word[0])
    ends = [len(text[:start].rstrip(" ")) for start in [*starts[1:], len(text)]]
    return [_slice_line(line, start, end) for start, end in zip(starts, ends, strict=True)]


def _slice_line(line: StyledLine, start: int, end: int) -> StyledLine:
    sliced: StyledLine = []
    for style, text in line:
        if part := text[max(0, start) : max(0, end)]:
            sliced.append((style, part))
        start, end = start - len(text), end - len(text)
    return sliced
