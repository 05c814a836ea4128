"""Quotation of stored cells and computed values."""

from dataclasses import dataclass

from rowtalk.kb_store.parsing.cell_keys import parse_decimal_comma_key
from rowtalk.kb_store.parsing.quantities import read_quantity
from rowtalk.kb_store.parsing.units import are_comparable, convert_to_base_units
from rowtalk.runtime.context.catalog import CatalogColumn
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.names import get_column
from rowtalk.runtime.query.result import QueryResult
from rowtalk.runtime.query.tree import Aggregate, Arithmetic, CellValue, ColumnReference, DatePart, Record
from rowtalk.runtime.rendering.phrases import Phrase, Quotation, join_phrases
from rowtalk.runtime.rendering.quantities import find_target_unit, format_converted, format_distance, format_quantity
from rowtalk.runtime.reply import Source
from rowtalk.runtime.values.vocabulary import MONTH_NAMES

MAX_QUOTED_LENGTH = 300


def get_cell(record: Record, column_name: str) -> CellValue:
    return next((value for name, value in record.cells if name == column_name), None)


def format_cell(value: CellValue) -> str:
    return "" if value is None else str(value).strip()


@dataclass(frozen=True, slots=True)
class CellFormatter:
    """Quotes cells as stored, except for the quantities that `target_unit` or the host's units convert."""

    context: TurnContext
    target_unit: str | None = None  # a unit, "metric" or "imperial"
    has_origin_row: bool = False  # the query has a `near` clause

    def is_computed_distance(self, column: CatalogColumn) -> bool:
        """A position or a `near` clause overrides the stored distances of a table that has coordinates."""
        has_origin = self.has_origin_row or self.context.position is not None
        has_coordinates = self.context.catalog.tables[column.table].stored.coordinates is not None
        is_distance = column.role_name == "distance" or column.name.lower() == "distance"
        return column.is_computed_distance or (is_distance and has_origin and has_coordinates)

    def quote_cell(self, record: Record, column: CatalogColumn) -> Quotation | None:
        """Return None for an empty cell."""
        value = get_cell(record, column.name)
        if not format_cell(value):
            return None
        if self.is_computed_distance(column) and isinstance(value, int | float):
            return self._quote_distance(value, column)
        source = Source(record.table, record.rowid, column.name, str(value))
        return Quotation(self._format_stored(value, column), source)

    def quote_name(self, record: Record) -> Phrase:
        """Return the cells that name `record`, or an empty phrase."""
        table = self.context.catalog.tables[record.table]
        return join_phrases(" ", [self.quote_cell(record, table.columns[name]) or "" for name in table.name_columns])

    def quote_result_cell(self, result: QueryResult, row_index: int, column_index: int) -> Quotation | None:
        """Return None for an empty cell. A cell of a joined table or of a group has a source with rowid 0."""
        expression, value = result.columns[column_index], result.rows[row_index][column_index]
        unit = result.units[column_index] if result.units else None
        if not format_cell(value):
            return None
        if isinstance(expression, DatePart):
            return Quotation(_format_date_part(expression, value))
        operand = expression.operand if isinstance(expression, Aggregate) else expression
        column = get_column(self.context.catalog, operand) if isinstance(operand, ColumnReference) else None
        is_count = isinstance(expression, Aggregate) and expression.function == "count"
        if column and not is_count and self.is_computed_distance(column) and isinstance(value, int | float):
            return self._quote_distance(value, column)
        if column and isinstance(expression, ColumnReference):
            record = result.records[row_index] if row_index < len(result.records) else None
            rowid = record.rowid if record and record.table == expression.table else 0
            source = Source(expression.table, rowid, expression.column, str(value))
            return Quotation(self._format_stored(value, column), source)
        if not isinstance(value, int | float):
            return Quotation(_truncate_text(format_cell(value)))
        if unit and (target_unit := find_target_unit(unit, self.target_unit)):
            return Quotation(format_converted(value, unit, target_unit))
        is_average = isinstance(expression, Aggregate) and expression.function == "avg"
        is_ratio = isinstance(operand, Arithmetic) and operand.operator == "/"
        return Quotation(format_quantity(value, unit, is_rounded=is_average or is_ratio))

    def _quote_distance(self, amount: float, column: CatalogColumn) -> Quotation:
        unit = column.stored.unit or ("mi" if self.context.units == "imperial" else "km")
        metres = convert_to_base_units(amount, unit)
        if self.target_unit and are_comparable("m", self.target_unit):
            return Quotation(format_converted(metres, "m", self.target_unit), is_computed_distance=True)
        system = self.target_unit if self.target_unit in ("metric", "imperial") else self.context.units
        is_imperial = system == "imperial" or (system is None and find_target_unit(unit, "metric") is not None)
        return Quotation(format_distance(metres, "imperial" if is_imperial else "metric"), is_computed_distance=True)

    def _format_stored(self, value: CellValue, column: CatalogColumn) -> str:
        text = format_cell(value)
        follows_host_units = column.role_name in ("distance", "low", "high")
        target = self.target_unit or (self.context.units if follows_host_units else None)
        if target and column.stored.kind == "number" and (quantity := read_quantity(text)):
            unit = quantity.unit or column.stored.unit
            amount = parse_decimal_comma_key(text, unit) if column.stored.has_decimal_comma else quantity.amount
            if unit and amount is not None and (target_unit := find_target_unit(unit, target)):
                return format_converted(amount, unit, target_unit)
        return _truncate_text(text)


def _truncate_text(text: str) -> str:
    return text if len(text) <= MAX_QUOTED_LENGTH else text[:MAX_QUOTED_LENGTH].rstrip() + "…"


def _format_date_part(part: DatePart, value: CellValue) -> str:
    year, _, month = str(value).partition("-")
    if part.unit == "month" and month.isdecimal() and 1 <= int(month) <= 12:
        return f"{MONTH_NAMES[int(month) - 1].title()} {year}"
    return str(value)
