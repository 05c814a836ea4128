"""Conversion of Python values to cell text."""

import json
from datetime import date, datetime, time, timedelta

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.limits import MAX_CELL_CHARACTERS


def format_cell(value: object) -> str:
    """Return `format_value(value)`. Raises RowtalkError if the text is too long or is not valid Unicode."""
    text = value if isinstance(value, str) else format_value(value)
    if len(text) > MAX_CELL_CHARACTERS:
        raise RowtalkError(f"A cell has more than {MAX_CELL_CHARACTERS:,} characters. Shorten it.")
    if not is_valid_text(text):
        raise RowtalkError("A cell contains a NUL or an unpaired surrogate, which is not text. Remove it.")
    return text


def is_valid_text(text: str) -> bool:
    """Whether `text` has no NUL and no unpaired surrogate."""
    return "\0" not in text and (text.isascii() or text.encode(errors="ignore").decode() == text)


def format_value(value: object) -> str:
    """Format None as "", dates and times in ISO 8601, durations as H:MM, bytes in hex, and containers as JSON."""
    match value:
        case str():
            return value
        case None:
            return ""
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case datetime():
            return f"{value.date()} {format_value(value.time())}"
        case time():
            return value.isoformat("milliseconds" if value.microsecond else "seconds" if value.second else "minutes")
        case timedelta():
            minutes, seconds = divmod(abs(value.total_seconds()), 60)
            suffix = f":{seconds:06.3f}".removesuffix(".000") if seconds else ""
            return f"{'-' * (value < timedelta())}{minutes // 60:.0f}:{minutes % 60:02.0f}{suffix}"
        case date():
            return value.isoformat()
        case bytes():
            return value.hex()
        case list() if not any(isinstance(item, list | dict) for item in value):
            return ", ".join(map(format_value, value))
        case bool() | list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)
