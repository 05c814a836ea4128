"""The value of a literal, read according to the kind of the expression that it is compared with."""

import math
import re
from datetime import date, datetime, time

from msgspec.structs import replace

from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.database.schema import ColumnKind
from rowtalk.kb_store.parsing.dates import MONTHS
from rowtalk.kb_store.parsing.quantities import read_quantity
from rowtalk.kb_store.parsing.units import find_suffix_unit
from rowtalk.kb_store.parsing.word_forms import get_inflections
from rowtalk.runtime.context.catalog import CatalogColumn
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.errors import EmptyCellError, MissingDefaultError, UnparsableLiteralError
from rowtalk.runtime.query.names import find_column_name, find_value_column, get_column, get_table
from rowtalk.runtime.query.resolution.text_values import parse_flag, resolve_substring, resolve_text
from rowtalk.runtime.values.number_parser import parse_quantity
from rowtalk.runtime.values.time_parser import parse_time_value
from rowtalk.runtime.values.time_value import TimeValue

_SUBSTRING_OPERATORS = ("contains", "not contains", "starts with", "ends with")
_VALUE_TYPES: dict[ColumnKind, type] = {
    "text": tree.TextValue,
    "blob": tree.TextValue,
    "number": tree.NumberValue,
    "date": TimeValue,
    "time": TimeValue,
}
_LAST_WORD = re.compile(r"(.*?\d|.*\S(?= )) ?([^\W\d]+)")
_FLOAT = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?")


def resolve_literal(literal: tree.Literal, left: tree.Expression, operator: str, context: TurnContext) -> tree.Literal:
    """A value that the literal already has is kept if it suits `left`. Raises `UnparsableLiteralError`."""
    text, reference = literal.text, find_value_column(left)
    if reference is None:
        return literal if isinstance(literal.value, tree.NumberValue) else resolve_count(literal)
    column = get_column(context.catalog, reference)
    kind = column.stored.kind
    if operator in _SUBSTRING_OPERATORS:
        is_indexed = kind == "text" and operator.endswith("contains")
        return tree.Literal(text, resolve_substring(text, column, context) if is_indexed else None)
    if isinstance(literal.value, _VALUE_TYPES[kind]):
        return literal
    value: tree.TextValue | tree.NumberValue | TimeValue | None
    if kind in ("date", "time"):
        value = _parse_date_part(text, left.unit) if isinstance(left, tree.DatePart) else None
        value = value or _parse_time(text, operator, column, context)
        if isinstance(value, TimeValue) and not (value.days or value.minutes or value.weekdays):
            value = None
    elif kind == "number":
        value = (
            parse_number(text)
            or parse_number(_strip_label_word(text, column))
            or _parse_like_cell(text, column)
            or _parse_non_number(text, column, context)
        )
    else:
        value = resolve_text(text, column, context)
    if value is None:
        raise UnparsableLiteralError(text, kind if kind in ("date", "time") else "number", reference)
    return tree.Literal(text, value)


def resolve_count(literal: tree.Literal) -> tree.Literal:
    """Resolve a limit, or a literal that is compared with a count or with arithmetic. A noun may follow the number."""
    value = parse_number(literal.text) or parse_number(literal.text.rpartition(" ")[0])
    if value is None:
        raise UnparsableLiteralError(literal.text, "number")
    return tree.Literal(literal.text, value)


def parse_number(text: str) -> tree.NumberValue | None:
    quantity = (float(text), None) if _FLOAT.fullmatch(text) else parse_quantity(text)
    return tree.NumberValue(*quantity) if quantity and math.isfinite(quantity[0]) else None


def _prefers_future(column: CatalogColumn, context: TurnContext) -> bool:
    return context.catalog.tables[column.table].role in ("events", "weather")


def order_date_bounds(
    low: tree.Literal, high: tree.Literal, column: CatalogColumn, context: TurnContext
) -> tuple[tree.Literal, tree.Literal]:
    """Bounds with no year may resolve in the wrong order. Then one is parsed again, relative to the other."""
    match low.value, high.value:
        case TimeValue(days=(first, _)), TimeValue(days=(_, last)) if first > last:
            if _prefers_future(column, context):
                value = parse_time_value(high.text, datetime.combine(first, time()), prefer_future=True)
                return low, tree.Literal(high.text, value or high.value)
            value = parse_time_value(low.text, datetime.combine(last, time()), prefer_future=False)
            return tree.Literal(low.text, value or low.value), high
    return low, high


def find_default(reference: tree.ColumnReference, context: TurnContext) -> tree.Literal:
    """Return the host's default for the column, else its only value. Raises `MissingDefaultError`."""
    column = get_column(context.catalog, reference)
    table = context.catalog.tables[reference.table]
    defaults = {name.lower(): text for name, text in context.defaults.items()}
    for name in (f"{table.name}.{column.name}", f"{table.role}.{column.role_name}"):
        if text := defaults.get(name.lower()):
            return tree.Literal(text)
    values = () if column.is_computed_distance else context.kb.get_category_values(table.name, column.name)
    if len({value.strip().casefold() for value in values}) != 1:
        raise MissingDefaultError(reference)
    return tree.Literal(values[0])


def read_cell_literal(record: tree.Record, column_name: str, context: TurnContext) -> tree.Literal:
    """Return a remembered cell as a literal, parsed in the format and unit of its own column."""
    table = get_table(context.catalog, record.table)
    name = find_column_name(table, column_name)
    cell = dict(record.cells).get(name or "")
    if name is None or cell is None or not str(cell).strip():
        raise EmptyCellError(record, name or column_name)
    column, kb = table.columns[name], context.kb
    if column.is_computed_distance:
        return tree.Literal(f"{float(cell):.0f} m", tree.NumberValue(float(cell), "m"))
    if column.stored.kind not in ("number", "date", "time"):
        return tree.Literal(str(cell))
    time_key = kb.get_time_key_sql(table.name, name, "t") if column.stored.has_time else "NULL"
    sql = f"SELECT {kb.get_key_sql(table.name, name, 't')}, {time_key} FROM (SELECT ? AS {quote_identifier(name)}) AS t"
    ((key, minute),) = kb.execute(sql, (cell,))
    if key is None:
        return tree.Literal(str(cell))
    if column.stored.kind == "number":
        return tree.Literal(str(cell), tree.NumberValue(key, column.stored.unit))
    if column.stored.kind == "time":
        return tree.Literal(str(cell), TimeValue(minutes=(key, key)))
    day = date.fromisoformat(key)
    if minute is None:
        return tree.Literal(key, TimeValue(days=(day, day)))
    return tree.Literal(f"{key} {minute // 60:02}:{minute % 60:02}", TimeValue((day, day), (minute, minute)))


def _parse_time(text: str, operator: str, column: CatalogColumn, context: TurnContext) -> TimeValue | None:
    """As a bound, "two months ago" is a day. In an equality it is that whole month."""
    value = parse_time_value(text, context.now, prefer_future=_prefers_future(column, context))
    if value and value.equality_days and operator in ("=", "!="):
        return replace(value, days=value.equality_days)
    return value


def _strip_label_word(text: str, column: CatalogColumn) -> str:
    """Remove a last word that is also in the column's label: "400 pages" for `page_count`, "100ms" for `time_ms`."""
    match = _LAST_WORD.fullmatch(text)
    forms = {match[2].lower(), *get_inflections(match[2].lower())} if match else set()
    return match[1] if match and not forms.isdisjoint(column.label.split()) else text


def _parse_like_cell(text: str, column: CatalogColumn) -> tree.NumberValue | None:
    """Parse a number with a suffix that only the column's cells explain: "1500 ms", or "4 stars" among "5 stars"."""
    quantity = read_quantity(text)
    if quantity is None:
        return None
    if column.stored.unit and (unit := find_suffix_unit(quantity.label)):
        return tree.NumberValue(quantity.amount, unit)
    labels = {
        cell.label.removesuffix("s") for cell in map(read_quantity, column.stored.examples) if cell and cell.label
    }
    is_stored_label = not column.stored.unit and quantity.label.removesuffix("s") in labels
    return tree.NumberValue(quantity.amount) if is_stored_label else None


def _parse_date_part(text: str, unit: tree.DateUnit) -> tree.NumberValue | None:
    """Parse a month of any year, a day of any month, or a year."""
    if unit == "month" and (month := MONTHS.get(text.lower().removeprefix("in "))):
        return tree.NumberValue(month)
    number = parse_number(text.lower().removeprefix("the "))
    maximum = {"day": 31, "month": 12, "year": 9999, "weekday": 0}[unit]
    return number if number and not number.unit and 1 <= number.amount <= maximum else None


def _parse_non_number(
    text: str, column: CatalogColumn, context: TurnContext
) -> tree.NumberValue | tree.TextValue | None:
    """Parse what else a number column is compared with: "yes" for a flag, "last year", or a stray text cell."""
    if (flag := parse_flag(text)) is not None and column.stored.is_category:
        return tree.NumberValue(int(flag))
    if "year" in column.label.split():
        match _parse_time(text, "=", column, context):
            case TimeValue(days=(first, last)) if first.year == last.year and (first.month, last.month) == (1, 12):
                return tree.NumberValue(first.year)
    if column.is_computed_distance:
        return None
    cell, source = f"t.{quote_identifier(column.name)}", context.kb.get_table_sql(column.table)
    rows = context.kb.execute(f"SELECT DISTINCT {cell} FROM {source} AS t WHERE {cell} = ? COLLATE NOCASE", (text,))
    return tree.TextValue(tuple(str(spelling) for (spelling,) in rows)) if rows else None
