"""Header detection and row validation for formats that are a grid of cells."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from statistics import median_high

from rowtalk.kb_store.database.user_tables import normalize_name
from rowtalk.kb_store.file_io.cell_shapes import NUMBER_SHAPES, classify_cell, is_measurement
from rowtalk.kb_store.file_io.sources import Record, Source, SourceTable, get_stored_name, quote_excerpt
from rowtalk.kb_store.parsing.units import find_unit

SAMPLE_ROW_COUNT = 60
_TOTAL_LABEL = re.compile(r"(?:(?:grand )?totals?|sum):?", re.IGNORECASE)


def read_grid(source: Source, records: Iterator[Record], *, allow_short_rows: bool = False) -> SourceTable:
    """`records` excludes blank rows. `allow_short_rows` is for formats that omit trailing empty cells."""
    if header_line := source.header_line:
        records = (record for record in records if record[0] >= header_line)
    sample = list(islice(records, SAMPLE_ROW_COUNT))
    if not sample:
        raise source.build_error(header_line or None, "there is no header and no row. Check the file.")
    title_count = _count_title_rows(sample) if header_line is None else 0
    titles = (" ".join(cells).strip() for _, cells in sample[:title_count])
    notes = [f"Skipped {quote_excerpt(title)} above the header." for title in titles]
    if header_line == 0:
        if not source.columns:
            raise source.build_error(None, "without a header, name the columns with --columns.")
        header, rows = (sample[0][0], list(source.columns)), sample
    else:
        header, rows = sample[title_count], sample[title_count + 1 :]
    names = _get_column_names(source, header, rows)
    if rows and _is_unit_row(rows[0][1]):
        units = list(map(_get_unit_text, rows[0][1])) + [""] * len(names)
        names = [f"{name} ({unit})" if name and unit else name for name, unit in zip(names, units, strict=False)]
        rows = rows[1:]
    body = _validate_rows(
        source, _drop_total_row(source, chain(rows, records), notes), header, names, allow_short_rows, notes
    )
    return SourceTable([name for name in names if name], body, notes)


def _count_title_rows(sample: Sequence[Record]) -> int:
    """Count the leading rows that cannot be the header. A row that could be is never skipped."""
    width = median_high(_get_width(cells) for _, cells in sample[len(sample) // 2 :])
    filled_counts = [sum(map(bool, cells)) for _, cells in sample]
    index = 0
    # A preamble is a block of narrow rows that a blank line separates from a full row.
    for end in range(1, len(sample)):
        if filled_counts[end - 1] >= width:
            break
        if sample[end][0] > sample[end - 1][0] + 1 and filled_counts[end] >= width:
            is_header = filled_counts[end - 1] > 1 and any(map(is_measurement, sample[end][1]))
            index = 0 if is_header else end
            break
    while index < len(sample) - 1:
        cells = sample[index][1]
        is_single_cell = filled_counts[index] == 1 and width > min(len(cells), 2)
        is_comment = cells[0].startswith("# ") and len(cells) != len(sample[-1][1])
        if not (is_single_cell or is_comment):
            break
        index += 1
    return index


def _get_column_names(source: Source, header: Record, rows: Sequence[Record]) -> list[str]:
    line_number, cells = header
    width = _get_width(cells)
    source.check_column_count(line_number, max(width, len(source.columns)))
    names = [get_stored_name(name) for name in source.columns or cells[:width]]
    if len(names) < width:
        raise source.build_error(line_number, f"the header has {width} cells. Name them all in --columns.")
    if not names[0] and all(names[1:]) and any(row[0] for _, row in rows):
        names[0] = "index"  # data frames write their index without a header
    folded_names = [normalize_name(name) for name in names if name]
    if duplicate := next((name for name in folded_names if folded_names.count(name) > 1), None):
        raise source.build_error(
            line_number,
            f"the header has {quote_excerpt(duplicate)} twice. Name all columns with --columns A,B,C, "
            "or give --header-line.",
        )
    if source.header_line is None and (value := next(filter(is_measurement, cells), None)):
        raise source.build_error(
            line_number,
            f"{quote_excerpt(value)} looks like data and not like a header. Give the header's line with "
            "--header-line, or if there is none, --header-line 0 --columns A,B,C.",
        )
    return names


def _is_unit_row(cells: Sequence[str]) -> bool:
    units = list(filter(None, map(_get_unit_text, cells)))
    return not _get_unit_text(cells[0]) and bool(units) and all(map(find_unit, units))


def _get_unit_text(cell: str) -> str:
    """Remove the brackets around a unit. A dash means that the column has none."""
    return cell.strip("()[]-–").lower()


def _drop_total_row(source: Source, records: Iterator[Record], notes: list[str]) -> Iterator[Record]:
    """Drop the last record if it is a totals label followed by numbers. With no empty cell, it is ambiguous."""
    if (previous := next(records, None)) is None:
        return
    for record in records:
        yield previous
        previous = record
    line_number, cells = previous
    label = next(filter(None, cells))
    totals = [cell for cell in cells if cell and cell != label]
    is_numeric = all(classify_cell(cell) in NUMBER_SHAPES or is_measurement(cell) for cell in totals)
    if source.totals == "keep" or not (_TOTAL_LABEL.fullmatch(label) and totals and is_numeric):
        yield previous
    elif source.totals == "skip" or len(totals) < len(cells) - 1:
        notes.append(f"Skipped the totals on line {line_number}.")
    else:
        raise source.build_error(line_number, "this may be a row of totals. Give --totals skip or --totals keep.")


def _validate_rows(
    source: Source,
    records: Iterator[Record],
    header: Record,
    names: list[str],
    allow_short_rows: bool,
    notes: list[str],
) -> Iterator[Record]:
    """Yield each record with exactly one cell for each named column."""
    header_line, header_cells = header
    width, ragged_count, repeat_count = len(names), 0, 0
    unnamed_indices = [index for index in reversed(range(width)) if not names[index]]
    for record in records:
        line_number, cells = record
        if cells == header_cells and width > 1:  # concatenated files repeat the header
            repeat_count += 1
            continue
        if len(cells) != width:
            is_short = len(cells) < width and not allow_short_rows and source.ragged != "pad"
            if is_short or any(cells[width:]):
                if source.ragged == "skip":
                    ragged_count += 1
                    continue
                advice = "--ragged pad or skip" if is_short else "--ragged skip, --header-line or --columns"
                raise source.build_error(
                    line_number,
                    f"the header (line {header_line}) has {width} cells, this row {len(cells)}. "
                    f"Correct the row, or give {advice}.",
                )
            cells[:] = cells[:width] + [""] * (width - len(cells))
        for index in unnamed_indices:
            if value := cells.pop(index):
                raise source.build_error(
                    line_number,
                    f"{quote_excerpt(value)} is in column {index + 1}, which has no header on line {header_line}. "
                    "Name all columns with --columns A,B,C, or give --header-line.",
                )
        yield record
    if ragged_count:
        notes.append(f"Skipped ragged rows: {ragged_count:,}.")
    if repeat_count:
        notes.append(f"Skipped repeated headers: {repeat_count:,}.")


def _get_width(cells: Sequence[str]) -> int:
    """Return the number of cells up to the last non-empty one."""
    return max((position for position, cell in enumerate(cells, start=1) if cell), default=0)
