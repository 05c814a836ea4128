"""Writes a date or a time in the format that a column's cells already have."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from rowtalk.kb_store.parsing.cell_keys import parse_date_keys
from rowtalk.kb_store.parsing.dates import MONTHS, read_date, read_time
from rowtalk.runtime.values.formatting import format_ordinal
from rowtalk.runtime.values.vocabulary import MONTH_NAMES, WEEKDAY_NAMES

TIMESTAMP_SCALES = {"unix": 1, "unix_ms": 1000}
_CLOCK = re.compile(
    r"(?P<hour>\d\d?)(?:(?P<mark>[:.h])(?P<minute>\d\d)(?P<seconds>:\d\d(?:\.\d+)?)?)?"
    r"(?:(?P<space>\s*)(?P<half>[ap])(?P<half_suffix>\.?\s?m\b\.?))?(?P<zone>\s*(?:z|utc|uhr|h)$|\+\d\d(?::?\d\d)?$)?",
    re.IGNORECASE,
)
_DATE_FIELD = re.compile(r"(\d+)(st|nd|rd|th)?|[a-z]{3,}", re.IGNORECASE)


def format_time_cell(minute: int, examples: Sequence[str]) -> str:
    """Follow the first of `examples` that is a clock time; the others show padding. The default is "14:30"."""
    clocks = [_CLOCK.match(example.strip()) for example in examples if read_time(example) is not None]
    matches = [match for match in clocks if match and (match["minute"] or match["half"])]
    hour, minute = divmod(minute, 60)
    if not matches:
        return f"{hour:02}:{minute:02}"
    template = matches[0]
    matches = [match for match in matches if bool(match["half"]) == bool(template["half"])]
    suffix = ""
    if template["half"]:
        half = "a" if hour < 12 else "p"
        suffix = template["space"] + (half.upper() if template["half"].isupper() else half) + template["half_suffix"]
        hour = hour % 12 or 12
    text = _format_number(hour, [match["hour"] for match in matches], pads_by_default=not suffix)
    # "9:30 am" does not show whether the column has "2:00 pm" or "2 pm", so the first whole hour decides.
    whole_hour = next((match for match in matches if match["minute"] in (None, "00")), None)
    if minute or not suffix or template["seconds"] or (whole_hour and whole_hour["minute"]):
        mark = next((match["mark"] for match in matches if match["mark"]), ":")
        text += f"{mark}{minute:02}" + re.sub(r"\d", "0", template["seconds"] or "")
    return text + suffix + (template["zone"] or "")


def format_date_cell(day: date, minute: int | None, examples: Sequence[str], date_format: str | None) -> str | int:
    """Follow the first of `examples` that is a date. The cell has a time of day only if `minute` is given."""
    if date_format in TIMESTAMP_SCALES:
        moment = datetime.combine(day, time()) + timedelta(minutes=minute or 0)
        return int(moment.timestamp()) * TIMESTAMP_SCALES[date_format]
    halves = [split_date_cell(example) for example in examples if parse_date_keys(example, date_format)[0]]
    text = _format_date_like(day, [half[0] for half in halves], date_format) if halves else ""
    if parse_date_keys(text, date_format)[0] != day.isoformat():  # such as a two-digit year in another century
        text = day.isoformat()
    if minute is None:
        return text
    separator = next((half[1] for half in halves if half[2]), " ")
    return text + separator + format_time_cell(minute, [half[2] for half in halves])


def split_date_cell(cell: str) -> tuple[str, str, str]:
    """Return the date, the separator and the clock time, which is empty if the cell has none."""
    cell = cell.strip()
    clock_length = len(read_date(cell)[1])
    if not clock_length:
        return cell, "", ""
    day = re.sub(r"(?i)(?:t|,?\s+(?:at\s+)?)$", "", cell[:-clock_length])
    return day, cell[len(day) : -clock_length], cell[-clock_length:]


def _format_date_like(day: date, examples: list[str], date_format: str | None) -> str:
    numbers = re.findall(r"\d+", examples[0])
    has_month_name = len(numbers) == 2
    if has_month_name:
        values = [day.day, day.year]
    elif len(numbers[0]) == 4:
        values = [day.year, day.month, day.day]
    else:
        values = [day.month, day.day, day.year] if date_format == "mdy" else [day.day, day.month, day.year]
    year_index = 0 if len(numbers[0]) == 4 else len(numbers) - 1
    short_numbers = [
        number for example in examples for number in re.findall(r"\b\d\d?(?!\d)", example)[: len(numbers) - 1]
    ]
    fields = iter(enumerate(values))

    def replace_field(match: re.Match[str]) -> str:
        if match[1] is None:
            return _format_name_like(day, match[0], examples)
        index, value = next(fields)
        if index == year_index:
            return f"{value:04}"[-len(match[1]) :]
        if match[2]:
            return format_ordinal(value)
        return _format_number(value, short_numbers, pads_by_default=not has_month_name)

    return _DATE_FIELD.sub(replace_field, examples[0])


def _format_name_like(day: date, example: str, examples: list[str]) -> str:
    names = MONTH_NAMES if example.lower() in MONTHS else WEEKDAY_NAMES
    name = names[day.month - 1 if names is MONTH_NAMES else day.weekday()]
    is_full = any(len(word) > 3 and word in names for word in re.findall("[a-z]+", " ".join(examples).lower()))
    name = name if is_full else name[:3]
    return name.upper() if example.isupper() else name if example.islower() else name.title()


def _format_number(value: int, examples: list[str], *, pads_by_default: bool) -> str:
    evidence = next((example for example in examples if int(example) < 10), None)
    return f"{value:02}" if (len(evidence) == 2 if evidence else pads_by_default) else str(value)
