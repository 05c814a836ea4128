"""Inferring a column's kind, unit and date format from a sample of its cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rowtalk.kb_store.database.schema import Column, ColumnKind, DateFormat
from rowtalk.kb_store.database.user_tables import ColumnDefinition
from rowtalk.kb_store.parsing.cell_keys import CLOCK_DURATION, parse_time_key
from rowtalk.kb_store.parsing.dates import read_date
from rowtalk.kb_store.parsing.identifiers import split_identifier
from rowtalk.kb_store.parsing.quantities import MAX_PARSED_LENGTH, Quantity, read_quantity
from rowtalk.kb_store.parsing.units import find_suffix_unit

type Cell = str | int | float | bytes | None
MAX_CATEGORY_VALUES = 64
_MAX_CATEGORY_LENGTH = 60
_MAX_PARSED_VALUES = 100
_MIN_PARTIAL_SAMPLE = 400  # a smaller sample is taken to be the whole column
_MAX_SINGLETON_FRACTION = 0.03
_EXAMPLE_COUNT = 3
_PLACEHOLDERS = frozenset(
    {"-", "--", "–", "—", "?", "n/a", "na", "nan", "inf", "nil", "null", "none", "unknown", "tbd", "tba"}
)
_DIGIT_OR_NAMED_TIME = re.compile(r"\d|noon|mid(?:day|night)", re.IGNORECASE)
_DECIMAL_MARK = re.compile(r"(?<=\d)[.,](?=(?:\d\d?|\d{4,})(?![\d.,]))")  # one that cannot separate thousands
_DURATION_WORDS = frozenset({"duration", "elapsed", "length", "pace", "runtime"})
_CODE_WORDS = frozenset({"zip", "zipcode", "postal", "postcode", "phone", "telephone", "fax", "isbn", "sku", "barcode"})
_CODE = re.compile(r"0\d+|\+\d{7,}|\d{16,}|\+?\d+(?: \d+){2,}")  # postal codes, phone and card numbers
_DATE_WORDS = frozenset(
    {"date", "datetime", "timestamp", "time", "at", "ts", "created", "updated", "modified", "epoch"}
)
_TIMESTAMP_RANGES: dict[DateFormat, tuple[float, float]] = {"unix": (3e8, 4.2e9), "unix_ms": (3e11, 4.2e12)}


def infer_column(definition: ColumnDefinition, cells: Sequence[Cell]) -> Column:
    values = [cell for cell in cells if cell is not None and not (isinstance(cell, str) and not cell.strip())]
    distinct = list(dict.fromkeys(values))
    column = Column(
        definition.name,
        "text",
        is_primary_key=definition.is_primary_key,
        is_unique=len(distinct) == len(values) > 0,
        is_generated=definition.is_generated,
        is_not_null=definition.is_not_null,
        has_default=definition.default_sql is not None,
        examples=tuple(str(cell)[:200] for cell in distinct[:_EXAMPLE_COUNT] if not isinstance(cell, bytes)),
    )
    if not values:
        kind = _get_declared_kind(definition)
        return replace(column, kind=kind, has_time=kind == "date" and "time" in definition.declared_type.lower())
    if 2 * sum(isinstance(cell, bytes) for cell in distinct) > len(distinct):
        return replace(column, kind="blob")
    informative = [cell for cell in distinct if not (isinstance(cell, str) and cell.strip().lower() in _PLACEHOLDERS)]
    sample = informative[:: len(informative) // _MAX_PARSED_VALUES + 1]
    texts = [cell.strip() for cell in sample if isinstance(cell, str)]
    numbers = [cell for cell in sample if isinstance(cell, int | float)]
    candidates = [text for text in texts if len(text) <= MAX_PARSED_LENGTH and _DIGIT_OR_NAMED_TIME.search(text)]
    if sample and 2 * (len(candidates) + len(numbers)) >= len(sample):
        inferred = (
            _infer_timestamp(column, definition, numbers, len(sample))
            or _infer_date(column, candidates, len(sample), informative)
            or _infer_duration(column, candidates, len(sample))
            or _infer_time(column, candidates, len(sample))
            or _infer_number(column, candidates, len(numbers), len(sample))
        )
        if inferred:
            is_flag = inferred.kind == "number" and not column.is_primary_key and set(distinct) <= {0, 1, "0", "1"}
            return replace(inferred, is_category=is_flag)
    is_category = len(distinct) <= MAX_CATEGORY_VALUES and all(
        len(str(cell)) <= _MAX_CATEGORY_LENGTH for cell in distinct
    )
    return replace(column, is_category=is_category and (len(cells) < _MIN_PARTIAL_SAMPLE or not has_long_tail(cells)))


def has_long_tail(cells: Sequence[Cell]) -> bool:
    """Return whether so many values occur once in the sample that the column must have many more (Good-Turing)."""
    return sum(count == 1 for count in Counter(cells).values()) > _MAX_SINGLETON_FRACTION * len(cells)


def _get_declared_kind(definition: ColumnDefinition) -> ColumnKind:
    """Return the kind of a column without values, from its declared type and then its name."""
    declared, words = definition.declared_type.lower(), split_identifier(definition.name)
    if "date" in declared or "timestamp" in declared:
        return "date"
    if "time" in declared:
        return "time"
    if re.search("int|real|floa|doub|num|dec|bool|money|bit|year", declared):
        return "number"
    if "blob" in declared:
        return "blob"
    return "date" if "date" in words else "time" if words[-1:] == ("time",) else "text"


def _infer_timestamp(column: Column, definition: ColumnDefinition, numbers: list[float], count: int) -> Column | None:
    words = (
        *split_identifier(definition.name)[-1:],
        *split_identifier(definition.name)[:1],
        definition.declared_type.lower(),
    )
    if len(numbers) == count and not _DATE_WORDS.isdisjoint(words) and not {"by", "id"} & set(words):
        for date_format, (low, high) in _TIMESTAMP_RANGES.items():
            if low <= min(numbers) and max(numbers) <= high:
                return replace(column, kind="date", has_time=True, date_format=date_format)
    return None


def _infer_date(column: Column, texts: list[str], count: int, all_values: Sequence[Cell]) -> Column | None:
    dates = [(days, clock) for days, clock in map(read_date, texts) if days]
    if 2 * len(dates) < count:
        return None
    date_format: DateFormat | None = None
    if any(len(days) == 1 or len(set(days.values())) > 1 for days, _ in dates):
        # One cell such as 25/03/2027 determines the order for the column, unless another contradicts it.
        all_days = (
            read_date(cell)[0] for cell in all_values if isinstance(cell, str) and len(cell) <= MAX_PARSED_LENGTH
        )
        orders = {order for days in all_days if len(days) == 1 for order in days}
        date_format = orders.pop() if len(orders) == 1 else None
    return replace(column, kind="date", has_time=any(clock for _, clock in dates), date_format=date_format)


def _infer_duration(column: Column, texts: list[str], count: int) -> Column | None:
    """Recognize 25:30 and 1:02:30. Without a three-part cell, the unit may be minutes or hours, and is left unset."""
    durations = [match for text in texts if (match := CLOCK_DURATION.fullmatch(text))]
    is_named = not _DURATION_WORDS.isdisjoint(split_identifier(column.name))
    clock_count = sum(parse_time_key(match[0]) is not None for match in durations)
    if 3 * len(durations) < 2 * count or not (is_named or 5 * clock_count < 4 * len(durations)):
        return None
    return replace(
        column, kind="number", is_stored_as_text=True, unit="min" if any(match[1] for match in durations) else None
    )


def _infer_time(column: Column, texts: list[str], count: int) -> Column | None:
    times = [text for text in texts if parse_time_key(text) is not None]
    # "4.50" and "1h30" also parse as clock times, so a column needs a cell that is not a quantity.
    has_clock_time = any(not (quantity := read_quantity(text)) or quantity.label in ("am", "pm") for text in times)
    return replace(column, kind="time") if has_clock_time and 2 * len(times) >= count else None


def _infer_number(column: Column, texts: list[str], native_count: int, count: int) -> Column | None:
    is_named_as_code = not _CODE_WORDS.isdisjoint(_get_head_words(column.name))
    if (is_named_as_code or any(_CODE.fullmatch(text) for text in texts)) and 2 * native_count < count:
        return None
    quantities = [quantity for text in texts if (quantity := read_quantity(text)) and _is_amount(text, quantity)]
    labels = Counter(
        quantity.label.removesuffix("s") for quantity in quantities if quantity.label and not quantity.unit
    )
    # "4 stars" and "5 stars" are amounts. "7 Eleven" and "12 Monkeys" are names.
    other_label_count = labels.total() - max((total for total in labels.values() if total > 1), default=0)
    parsed_count = native_count + len(quantities) - other_label_count
    if 3 * parsed_count < 2 * count:
        return None
    units = Counter(filter(None, (find_suffix_unit(quantity.label) for quantity in quantities)))
    unit = units.most_common(1)[0][0] if units else None
    marks = {mark for text in texts for mark in _DECIMAL_MARK.findall(text)}
    return replace(
        column, kind="number", is_stored_as_text=bool(quantities), unit=unit, has_decimal_comma=marks == {","}
    )


def _get_head_words(name: str) -> list[str]:
    """Return the last word apart from "code" or "number": "zip" for home_zip_code, but "bill" for phone_bill."""
    return [word for word in split_identifier(name) if word not in ("code", "number", "no")][-1:]


def _is_amount(text: str, quantity: Quantity) -> bool:
    """Return False for a seat or an ordinal such as "12A" or "3rd": a suffix that is attached and is not a unit."""
    return bool(quantity.unit) or not quantity.label or f" {quantity.label}" in text.lower()
