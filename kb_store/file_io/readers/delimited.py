"""CSV and TSV reader."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from rowtalk.kb_store.file_io.readers.grid import SAMPLE_ROW_COUNT, read_grid
from rowtalk.kb_store.file_io.sources import Record, Source, SourceTable
from rowtalk.kb_store.limits import MAX_CELL_CHARACTERS

# Cells that a spreadsheet would evaluate. Export prefixes them with an apostrophe, and import removes it.
FORMULA_PATTERN = re.compile(r"'*\s*[=+\-@]")
_DELIMITERS = "\t;,|"  # the first wins a tie, because commas also occur inside values
_DELIMITER_DECLARATION = re.compile(r'"?sep=(.)"?\s*')
_TEXT_FORMULA = re.compile(r'="([^"]*)"')


def read_delimited(source: Source) -> SourceTable:
    lines = source.read_lines()
    sample = list(islice(lines, SAMPLE_ROW_COUNT))
    declaration = _DELIMITER_DECLARATION.fullmatch(sample[0]) if sample else None
    if declaration:
        sample[0] = "\n"
    default = "\t" if source.get_format() == "tsv" else ","
    delimiter = source.delimiter or (declaration[1] if declaration else _detect_delimiter(sample, default))
    table = read_grid(source, _read_records(source, chain(sample, lines), delimiter))
    table.has_semicolons = delimiter == ";"
    return table


def _detect_delimiter(sample: list[str], default: str) -> str:
    """Return the delimiter that gives the most rows one width, if those are at least half of the rows."""
    lines = [line for line in sample if line.strip()]

    def score_delimiter(delimiter: str) -> tuple[int, int]:
        widths: list[int] = []
        with suppress(csv.Error):
            widths.extend(len(cells) for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        row_counts = Counter(width for width in widths if width > 1)
        row_count, width = max(((count, width) for width, count in row_counts.items()), default=(0, 0))
        return (row_count, width) if 2 * row_count >= len(widths) else (0, 0)

    best = max(_DELIMITERS, key=score_delimiter)
    return best if score_delimiter(best)[0] else default


def _read_records(source: Source, lines: Iterable[str], delimiter: str) -> Iterator[Record]:
    quote = None if source.literal_quotes else '"'
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True)
    line_number = 1
    try:
        for raw_cells in reader:
            cells = list(map(str.strip, raw_cells))
            text = "".join(cells)
            if text:
                yield line_number, list(map(_unescape_formula, cells)) if "'" in text or '="' in text else cells
            line_number = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error) and reader.line_num == line_number:
            cause = f"a cell has more than {MAX_CELL_CHARACTERS:,} characters. Shorten it."
        else:
            cause = "a quote is not closed at the end of its cell. Close it, or give --literal-quotes if it is text."
        raise source.build_error(line_number, cause) from None


def _unescape_formula(cell: str) -> str:
    """Remove the apostrophe or the ="..." wrapper that makes a spreadsheet treat `cell` as text."""
    if cell.startswith("'") and FORMULA_PATTERN.match(cell):
        return cell[1:]
    return match[1] if cell.startswith("=") and (match := _TEXT_FORMULA.fullmatch(cell)) else cell
