"""Lines of UTF-8 on standard input and output."""

import sys
from collections.abc import Iterator

from rowtalk.kb_store.errors import RowtalkError

MAX_LINE_BYTES = 2**20


def read_input_lines() -> Iterator[bytes]:
    """A line longer than `MAX_LINE_BYTES` is truncated, and `decode_line` rejects it."""
    while line := sys.stdin.buffer.readline(MAX_LINE_BYTES + 1):
        yield line
        while line and not line.endswith(b"\n"):
            line = sys.stdin.buffer.readline(MAX_LINE_BYTES)


def decode_line(line: bytes) -> str:
    if len(line) > MAX_LINE_BYTES:
        raise RowtalkError(f"A line may take at most {MAX_LINE_BYTES:,} bytes.")
    try:
        return line.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise RowtalkError("The line is not UTF-8 text.") from None


def write_line(text: str) -> None:
    sys.stdout.buffer.write(f"{text}\n".encode())
    sys.stdout.buffer.flush()
