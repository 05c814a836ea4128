"""Conversion of a column's dates, decimal marks and header unit to one stored form.

A column is converted only if it has one interpretation. If its meaning is ambiguous, the error names the option.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from rowtalk.kb_store.file_io.cell_shapes import (
    DATE_SHAPES,
    NUMBER_SHAPES,
    Shape,
    classify_cell,
    classify_shape,
    get_date_spans,
    get_shape_text,
    split_number,
)
from rowtalk.kb_store.file_io.column_profile import ColumnProfile, Example
from rowtalk.kb_store.file_io.sources import Source, SourceTable, quote_excerpt
from rowtalk.kb_store.parsing.dates import DateOrder, read_date
from rowtalk.kb_store.parsing.units import find_unit

_DATE_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")
_DATE_HEADER = re.compile(r"(?<![a-z])(?:date|datum)(?![a-z])(?![ _-]?(?:code|id|key|no|number)\b)", re.IGNORECASE)
_DAY_NUMBER = re.compile(r"[2-7]\d{4}|(?:19|20)\d{6}")  # a spreadsheet's serial number, or YYYYMMDD
_SERIAL_EPOCH = date(1899, 12, 30)
_COMMA_TO_POINT = str.maketrans(",", ".", ".'’\u202f ")  # also removes thousands separators
_COMMA_SHAPES = (Shape.COMMA_DECIMAL, Shape.COMMA_DECIMAL_OR_LIST)
_AMBIGUOUS_SHAPES = (Shape.AMBIGUOUS_POINT, Shape.AMBIGUOUS_COMMA)


class Conversion(NamedTuple):
    convert: Callable[[str], str] | None = None
    notes: Sequence[str] = ()


def infer_conversion(
    source: Source, table: SourceTable, profiles: Sequence[ColumnProfile], index: int, column_name: str
) -> Conversion:
    """Infer the conversion of the column at `index`. The other `profiles` are evidence of the file's locale."""
    profile = profiles[index]
    has_date_header = bool(_DATE_HEADER.search(column_name))
    if profile.has_majority(DATE_SHAPES):
        return _infer_date_conversion(source, profile, profiles, has_date_header)
    if not profile.has_majority(NUMBER_SHAPES):
        return Conversion()
    if (
        has_date_header
        and not profile.has_other_digits
        and profile.shape_examples.keys() & NUMBER_SHAPES == {Shape.INTEGER}
    ):
        cell = profile.shape_examples[Shape.INTEGER].cell
        if _convert_day_number(cell) != cell:
            return Conversion(_convert_day_number, [_describe_conversion(profile, cell, _convert_day_number)])
    is_typed = index in table.typed_number_columns
    conversion = Conversion() if is_typed else _infer_decimal_conversion(source, table, profile, profiles)
    return _add_header_unit(profile, conversion) if profile.unit else conversion


def _infer_date_conversion(
    source: Source, profile: ColumnProfile, profiles: Sequence[ColumnProfile], has_date_header: bool
) -> Conversion:
    examples = profile.date_examples
    if not examples:
        return Conversion()
    code = profile.shape_examples.get(Shape.DATE_OR_CODE)
    if code and not (source.dates or has_date_header):
        if profile.has_other_digits or "invalid" in examples or ("dmy" in examples and "mdy" in examples):
            return Conversion()
        raise _build_error(
            source, code, f"may be a date or a code. Give --dates dmy or mdy, or --keep {profile.name!r}."
        )
    if example := examples.get("unknown century"):
        raise _build_error(source, example, "has no century. Give --latest-year, the last year that it may mean.")
    order = source.dates or _infer_date_order(profile, profiles)
    if order is None and (example := examples.get("either")):
        raise _build_error(source, example, "may have the day or the month first. Give --dates dmy or --dates mdy.")
    if order and (example := examples.get("dmy" if order == "mdy" else "mdy")):
        raise _build_error(source, example, f"does not fit --dates {order}. Correct it, or --keep {profile.name!r}.")

    @cache
    def parse_day(date_text: str) -> str | None:
        return next(map(str, read_date(date_text, order, latest_year=source.latest_year)[0].values()), None)

    def convert_date(cell: str) -> str:
        shape_text = get_shape_text(cell)
        if classify_shape(shape_text) not in (Shape.DATE, Shape.DATE_OR_CODE):
            return cell
        date_span, clock_span = get_date_spans(shape_text)
        day = parse_day(cell[date_span])
        return f"{day} {cell[clock_span]}".rstrip() if day else cell

    valid_examples = [example for evidence, example in examples.items() if evidence != "invalid"]
    notes = [_describe_conversion(profile, example.cell, convert_date) for example in valid_examples[:1]]
    non_dates = [example for shape, example in profile.shape_examples.items() if shape not in DATE_SHAPES]
    if example := examples.get("invalid") or min(non_dates, default=None):
        cell = quote_excerpt(example.cell)
        notes.append(f"{profile.name}: {cell} (line {example.line_number}) is not a date, and is stored unchanged.")
    return Conversion(convert_date, notes)


def _infer_date_order(profile: ColumnProfile, profiles: Sequence[ColumnProfile]) -> DateOrder | None:
    """Return the only order that the column's cells prove, or else the only one that the other columns prove."""
    date_profiles = [
        other
        for other in profiles
        if other.has_majority(DATE_SHAPES) and Shape.DATE_OR_CODE not in other.shape_examples
    ]
    for candidates in ([profile], date_profiles):
        if orders := [order for order in _DATE_ORDERS if any(order in other.date_examples for other in candidates)]:
            return orders[0] if len(orders) == 1 else None
    return None


def _convert_day_number(cell: str) -> str:
    if _DAY_NUMBER.fullmatch(cell):
        with suppress(ValueError):
            return str(_SERIAL_EPOCH + timedelta(int(cell)) if len(cell) == 5 else date.fromisoformat(cell))
    return cell


def _infer_decimal_conversion(
    source: Source, table: SourceTable, profile: ColumnProfile, profiles: Sequence[ColumnProfile]
) -> Conversion:
    examples = profile.shape_examples
    comma = next((examples[shape] for shape in _COMMA_SHAPES if shape in examples), None)
    ambiguous = next((examples[shape] for shape in _AMBIGUOUS_SHAPES if shape in examples), None)
    example = comma or ambiguous
    if example is None or source.decimal == "point":
        return Conversion()
    if source.decimal is None:
        file_shapes = {
            shape for other in profiles if other.has_majority(NUMBER_SHAPES) for shape in other.shape_examples
        }
        file_has_points = Shape.POINT_DECIMAL in file_shapes
        file_has_commas = Shape.COMMA_DECIMAL in file_shapes or (
            table.has_semicolons and Shape.COMMA_DECIMAL_OR_LIST in file_shapes
        )
        is_comma_locale = file_has_commas and not file_has_points
        if Shape.POINT_DECIMAL in examples:
            is_comma, is_certain = False, not (comma and ambiguous)
        elif Shape.COMMA_DECIMAL in examples:
            is_comma, is_certain = True, True
        elif comma:  # bare "8,10" may be a list. Left unchanged, it loses nothing.
            is_comma, is_certain = is_comma_locale, is_comma_locale or not ambiguous
        elif is_comma_locale:  # other columns are never enough evidence to multiply 1.250 by 1,000
            is_comma, is_certain = True, Shape.AMBIGUOUS_POINT not in examples
        else:
            is_comma, is_certain = False, not file_has_commas and (file_has_points or not table.has_semicolons)
        if ambiguous and not is_certain:
            raise _build_error(source, ambiguous, "may have decimals or thousands. Give --decimal comma or point.")
        if not is_comma:
            note = f"{profile.name}: {quote_excerpt(example.cell)} is unchanged. For decimals, give --decimal comma."
            return Conversion(None, [note] if comma else [])
    return Conversion(_convert_decimal_comma, [_describe_conversion(profile, example.cell, _convert_decimal_comma)])


def _convert_decimal_comma(cell: str) -> str:
    if classify_cell(cell) not in _COMMA_SHAPES + _AMBIGUOUS_SHAPES or not (parts := split_number(cell)):
        return cell
    return parts.prefix + parts.digits.translate(_COMMA_TO_POINT) + parts.suffix


def _add_header_unit(profile: ColumnProfile, conversion: Conversion) -> Conversion:
    is_temperature_symbol = find_unit(profile.unit) in ("c", "f") and len(profile.unit) < 3
    unit = profile.unit.upper() if is_temperature_symbol else profile.unit

    def append_unit(cell: str) -> str:
        cell = conversion.convert(cell) if conversion.convert else cell
        parts = split_number(cell)
        if not parts or parts.unit:
            return cell
        return f"{parts.prefix}{unit}{parts.digits}{parts.suffix}" if unit in "$€£¥₹" else f"{cell} {unit}"

    return Conversion(append_unit, [*conversion.notes, f"{profile.name}: bare numbers are stored with {unit}."])


def _describe_conversion(profile: ColumnProfile, cell: str, convert: Callable[[str], str]) -> str:
    return f"{profile.name}: cells such as {quote_excerpt(cell)} are stored as {quote_excerpt(convert(cell))}."


def _build_error(source: Source, example: Example, cause: str) -> Exception:
    return source.build_error(example.line_number, f"{quote_excerpt(example.cell)} {cause}")
