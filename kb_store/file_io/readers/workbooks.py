"""xlsx reader. A cell is read as the spreadsheet displays it."""

import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import iterparse
from zipfile import BadZipFile

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.cell_range import CellRange

from rowtalk.kb_store.database.user_tables import normalize_name
from rowtalk.kb_store.file_io.readers.grid import SAMPLE_ROW_COUNT, read_grid
from rowtalk.kb_store.file_io.readers.number_formats import format_number
from rowtalk.kb_store.file_io.sources import Record, Source, SourceTable, quote_excerpt
from rowtalk.kb_store.limits import MAX_COLUMNS
from rowtalk.kb_store.parsing.cells import format_value

EXPORT_CREATOR = "rowtalk export"  # the "creator" property of an exported workbook


def read_workbook(source: Source, table_name: str) -> SourceTable:
    with _open_workbook(source) as workbook:
        properties = workbook.properties
        is_unedited_export = properties.creator == EXPORT_CREATOR and not properties.lastModifiedBy
        sheet = _select_sheet(source, workbook, table_name)
        merged_ranges = _scan_sheet(source, sheet)
        error_cells: list[Any] = []
        float_columns: set[int] = set()
        records = list(_read_records(sheet, merged_ranges, error_cells, float_columns))
    table = read_grid(
        replace(source, totals="keep", header_line=1) if is_unedited_export else source,
        iter(records),
        allow_short_rows=True,
    )
    table.is_normalized = is_unedited_export
    used_columns = sorted({index for _, cells in records for index, cell in enumerate(cells) if cell})
    table.typed_number_columns = {index for index, column in enumerate(used_columns) if column in float_columns}
    if error_cells:
        first = error_cells[0]
        table.notes.append(
            f"Error cells, such as {first.value} in {first.coordinate}, are empty: {len(error_cells):,}."
        )
    return table


@contextmanager
def _open_workbook(source: Source) -> Iterator[Any]:
    try:
        with source.path.open("rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions that it discards
            yield openpyxl.load_workbook(file, read_only=True, data_only=True)
    except (BadZipFile, LookupError, TypeError, ValueError, SyntaxError, EOFError, zlib.error) as error:
        raise source.build_error(None, "this is not an xlsx workbook. Save it again, or give --format.") from error


def _select_sheet(source: Source, workbook: Any, table_name: str) -> Any:
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some programs declare wrong dimensions
    sheets = {normalize_name(sheet.title): sheet for sheet in workbook.worksheets}
    if (expected := normalize_name(source.sheet or table_name)) in sheets:
        return sheets[expected]
    candidates = [sheet for sheet in sheets.values() if sheet.sheet_state == "visible" and _count_columns(sheet)]
    if not source.sheet:  # a sheet with one column is taken for notes
        candidates = [sheet for sheet in candidates if _count_columns(sheet) > 1] or candidates
    if source.sheet or len(candidates) > 1:
        titles = ", ".join(quote_excerpt(sheet.title) for sheet in candidates)
        raise source.build_error(None, f"choose a sheet with --sheet: {titles}.")
    return candidates[0] if candidates else workbook.worksheets[0]


def _count_columns(sheet: Any) -> int:
    rows = sheet.iter_rows(max_row=SAMPLE_ROW_COUNT, values_only=True)
    return max((sum(value is not None for value in row) for row in rows), default=0)


def _scan_sheet(source: Source, sheet: Any) -> list[CellRange]:
    """Return the merged ranges, and refuse a formula with no saved result. openpyxl's streaming mode hides both."""
    merged_ranges = []
    with sheet._get_source() as stream:
        for _, element in iterparse(stream):
            if element.tag.endswith("}mergeCell"):
                merged_ranges.append(CellRange(element.attrib["ref"]))
            elif element.tag.endswith("}row"):
                for cell in element.iterfind("{*}c[{*}f]"):
                    value = cell.findtext("{*}v")
                    if not value and (value is None or cell.get("t") != "str") and cell.find("{*}is") is None:
                        coordinate = cell.get("r", "A1")
                        raise source.build_error(
                            coordinate_to_tuple(coordinate)[0],
                            f"the formula in {coordinate} has no saved result. Save the file from a spreadsheet.",
                        )
                element.clear()
    return merged_ranges


def _read_records(
    sheet: Any, merged_ranges: list[CellRange], error_cells: list[Any], float_columns: set[int]
) -> Iterator[Record]:
    """Yield the non-blank rows, and fill `error_cells` and `float_columns`. Merged cells repeat their value."""
    ranges_by_first_row = defaultdict(list)
    for merged in merged_ranges:
        ranges_by_first_row[merged.min_row].append(merged)
    active_ranges: list[tuple[CellRange, str]] = []
    for row_number, row in enumerate(sheet.iter_rows(), start=1):
        cells = [_format_sheet_cell(cell).strip() for cell in row]
        error_cells += [cell for cell in row if cell.data_type == "e"]
        float_columns.update(index for index, cell in enumerate(row) if isinstance(cell.value, float))
        active_ranges = [(merged, text) for merged, text in active_ranges if merged.max_row >= row_number]
        if not any(cells):
            continue
        is_single_value = sum(map(bool, cells)) == 1 and not active_ranges
        for merged in ranges_by_first_row.get(row_number, ()):
            is_title = is_single_value and merged.max_col > merged.min_col
            if merged.min_col <= len(cells) and cells[merged.min_col - 1] and not is_title:
                active_ranges.append((merged, cells[merged.min_col - 1]))
        for merged, text in active_ranges:
            end = min(merged.max_col, merged.min_col + MAX_COLUMNS)
            cells += [""] * (end - len(cells))
            cells[merged.min_col - 1 : end] = [text] * (end - merged.min_col + 1)
        yield row_number, cells


def _format_sheet_cell(cell: Any) -> str:
    match cell.value:
        case str() as text:
            return "" if cell.data_type == "e" else unescape(text).replace("\r\n", "\n")
        case int() | float() as number if not isinstance(number, bool):
            return format_number(number, cell.number_format or "")
    return format_value(cell.value)
