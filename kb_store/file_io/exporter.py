"""Export of rows as text cells that a spreadsheet does not evaluate."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.file_io.atomic_write import write_atomically
from rowtalk.kb_store.file_io.cell_shapes import is_measurement
from rowtalk.kb_store.file_io.readers.delimited import FORMULA_PATTERN
from rowtalk.kb_store.file_io.sources import FORMAT_BY_SUFFIX
from rowtalk.kb_store.parsing.cells import format_value

_MAX_SHEET_ROWS = 1_048_576
_MAX_SHEET_CELL_CHARACTERS = 32_767
_NEEDS_SHEET_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SQLITE_MAGIC = b"SQLite format 3\0"


def export_rows(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    file_format: str | None = None,
    *,
    kb_path: Path | None = None,
) -> int:
    """Write `rows` to `path` atomically, and return their count. The format defaults to the suffix's, or CSV.

    A SQLite file is never overwritten. A new file is no more readable than the file at `kb_path`.
    """
    file_format = file_format or FORMAT_BY_SUFFIX.get(path.suffix.lower(), "csv")
    new_file_mode = kb_path.stat().st_mode & 0o066 | 0o600 if kb_path and kb_path.exists() else 0o666
    with write_atomically(path, new_file_mode=new_file_mode) as output:
        if path.exists():
            with path.open("rb") as existing:
                if existing.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC:
                    raise RowtalkError(
                        f"{path} is a SQLite file, which an export never overwrites. Choose another name."
                    )
        if file_format in ("csv", "tsv"):
            output.write("\ufeff".encode())  # without a BOM, Excel assumes the local code page
        return write_rows(output, header, rows, file_format)


def write_rows(output: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[object]], file_format: str) -> int:
    """Write `rows` to an open stream, and return their count."""
    header = _deduplicate_names(header)
    counter = count()
    text_rows = (list(map(format_value, row)) for row, _ in zip(rows, counter, strict=False))
    if file_format == "xlsx":
        _write_workbook(output, chain([header], text_rows))
    elif file_format == "ics":
        from rowtalk.kb_store.file_io.calendar_writer import write_calendar  # icalendar is slow to import

        write_calendar(output, header, text_rows)
    else:
        _write_text(output, header, text_rows, file_format)
    return next(counter)


def _deduplicate_names(header: Sequence[str]) -> list[str]:
    """Add a numeric suffix to a repeated name, which the result of a join can have."""
    names: dict[str, str] = {}
    for name in header:
        candidates = chain([name], (f"{name}_{number}" for number in count(2)))
        unique_name = next(candidate for candidate in candidates if candidate.lower() not in names)
        names[unique_name.lower()] = unique_name
    return list(names.values())


def _write_text(output: BinaryIO, header: list[str], rows: Iterator[list[str]], file_format: str) -> None:
    stream = io.TextIOWrapper(output, "utf-8", newline="")
    try:
        objects = (json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) for row in rows)
        if file_format == "json":
            stream.writelines(
                chain("[", (f"{',' * (index > 0)}\n{text}" for index, text in enumerate(objects)), "\n]\n")
            )
        elif file_format == "jsonl":
            stream.writelines(f"{text}\n" for text in objects)
        else:
            writer = csv.writer(stream, delimiter="\t" if file_format == "tsv" else ",")
            writer.writerows(map(_escape_formula, row) for row in chain([header], rows))
    finally:
        stream.detach()


def _escape_formula(cell: str) -> str:
    is_formula = FORMULA_PATTERN.match(cell) and not (cell.startswith("-") and is_measurement(cell))
    return f"'{cell}" if is_formula else cell


def _write_workbook(output: BinaryIO, rows: Iterator[list[str]]) -> None:
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell.cell import WriteOnlyCell

    from rowtalk.kb_store.file_io.readers.workbooks import EXPORT_CREATOR

    workbook = Workbook(write_only=True)
    workbook.properties.creator = EXPORT_CREATOR
    sheet = workbook.create_sheet()
    try:
        for row_number, row in enumerate(rows, start=1):
            texts = [_NEEDS_SHEET_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text) for text in row]
            if row_number > _MAX_SHEET_ROWS or any(len(text) > _MAX_SHEET_CELL_CHARACTERS for text in texts):
                raise RowtalkError(f"Row {row_number:,} exceeds the size of a sheet or of a cell. Export as CSV.")
            cells = [WriteOnlyCell(sheet, text) for text in texts]
            for cell in cells:
                cell.data_type, cell.number_format = "s", "@"
            sheet.append(cells)
    except BaseException:
        sheet.close()
        raise
    workbook.save(output)
