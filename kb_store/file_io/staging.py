"""The first pass of an import: validate and profile the whole source, and spool it to a temporary file."""

import marshal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched, zip_longest
from typing import IO

from rowtalk.kb_store.database.user_tables import normalize_name
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.file_io.cell_shapes import NUMBER_SHAPES, SEPARATOR
from rowtalk.kb_store.file_io.column_profile import ColumnProfile
from rowtalk.kb_store.file_io.locale_inference import Conversion, infer_conversion
from rowtalk.kb_store.file_io.readers.delimited import read_delimited
from rowtalk.kb_store.file_io.readers.json_rows import read_json, read_json_lines
from rowtalk.kb_store.file_io.sources import Source, SourceTable, get_stored_name, quote_excerpt
from rowtalk.kb_store.limits import MAX_CELL_CHARACTERS
from rowtalk.kb_store.parsing.cells import format_cell, is_valid_text
from rowtalk.kb_store.progress import Progress

_BATCH_ROW_COUNT = 1000
_CONVERSION_CACHE_SIZE = 16_384


@dataclass(frozen=True)
class StagedTable:
    name: str
    columns: list[str]
    row_count: int
    notes: list[str]  # what was skipped or converted
    rows: Iterator[Sequence[str]]


@contextmanager
def stage_source(source: Source, table_name: str | None, progress: Progress) -> Iterator[StagedTable]:
    """Read all of `source`, raising RowtalkError at its first problem. `rows` is valid inside the context."""
    try:
        with tempfile.TemporaryFile() as spool:
            table = _read_source(source, table_name or source.path.stem)
            profiles, row_count = _spool_records(source, table, spool, progress)
            names = _get_target_names(source, table, profiles)
            conversions = {
                index: Conversion()
                if _is_kept(source, table, profiles[index], name)
                else infer_conversion(source, table, profiles, index, name)
                for index, name in enumerate(names)
                if name
            }
            yield StagedTable(
                get_stored_name(table_name or table.default_name or source.path.stem),
                [names[index] for index in conversions],
                row_count,
                [*table.notes, *(note for conversion in conversions.values() for note in conversion.notes)],
                _read_spool(spool, conversions, row_count, progress),
            )
    except OSError as error:
        cause = error.strerror or error
        raise RowtalkError(f"Nothing was imported: {error.filename or source.path}: {cause}.") from error
    except RecursionError:
        raise source.build_error(None, "it is nested too deeply. Write each row as one flat object.") from None
    except UnicodeError as error:
        raise source.build_error(None, f"it is not {source.encoding} ({error}). Give another --encoding.") from error


def _read_source(source: Source, table_name: str) -> SourceTable:
    match source.get_format():  # openpyxl and icalendar are slow to import
        case "xlsx":
            from rowtalk.kb_store.file_io.readers.workbooks import read_workbook

            return read_workbook(source, table_name)
        case "ics":
            from rowtalk.kb_store.file_io.readers.calendars import read_calendar

            return read_calendar(source)
        case "json":
            return read_json(source, table_name)
        case "jsonl":
            return read_json_lines(source)
    return read_delimited(source)


def _spool_records(
    source: Source, table: SourceTable, spool: IO[bytes], progress: Progress
) -> tuple[list[ColumnProfile], int]:
    """Write each batch as one joined string for each column. Returns the column profiles and the row count."""
    profiles: list[ColumnProfile] = []
    row_count = 0

    def add_missing_profiles() -> None:
        profiles.extend(ColumnProfile(header, source.latest_year) for header in table.columns[len(profiles) :])

    with progress("Reading", None) as advance:
        for batch in batched(table.records, _BATCH_ROW_COUNT):  # noqa: B911
            add_missing_profiles()
            line_numbers, rows = zip(*batch, strict=True)
            joined_columns = []
            for profile, cells in zip(profiles, zip_longest(*rows, fillvalue=""), strict=False):
                _validate_cells(source, line_numbers, cells)
                joined = SEPARATOR.join(cells)
                if "\u00a0" in joined:
                    joined = joined.replace("\u00a0", " ")
                    cells = tuple(joined.split(SEPARATOR))
                profile.add_batch(line_numbers, cells, joined)
                joined_columns.append(joined)
            marshal.dump(joined_columns, spool)
            row_count += len(batch)
            advance(len(batch))
    add_missing_profiles()
    if not profiles:
        raise source.build_error(None, "there is no row. To create an empty table, name its columns with --columns.")
    return profiles, row_count


def _validate_cells(source: Source, line_numbers: Sequence[int], cells: Sequence[str]) -> None:
    text = "".join(cells)
    if is_valid_text(text) and (len(text) <= MAX_CELL_CHARACTERS or max(map(len, cells)) <= MAX_CELL_CHARACTERS):
        return
    for line_number, cell in zip(line_numbers, cells, strict=True):
        try:
            format_cell(cell)
        except RowtalkError as error:
            raise source.build_error(line_number, str(error)) from None


def _is_kept(source: Source, table: SourceTable, profile: ColumnProfile, target_name: str) -> bool:
    names = {"*", *map(normalize_name, (profile.header, profile.name, target_name))}
    return table.is_normalized or not names.isdisjoint(map(normalize_name, source.keep))


def _get_target_names(source: Source, table: SourceTable, profiles: Sequence[ColumnProfile]) -> list[str]:
    """Return the column name for each header, or "" for a header that is omitted."""
    renames = {normalize_name(header): get_stored_name(name) for header, name in source.map.items()}
    base_names = [normalize_name(profile.name) for profile in profiles]
    names = []
    for profile, base_name in zip(profiles, base_names, strict=True):
        # A unit leaves the header only if it moves into the cells.
        is_numeric = not profile.shape_examples or profile.has_majority(NUMBER_SHAPES)
        renamed = renames.get(normalize_name(profile.header), renames.get(base_name))
        is_collision = base_names.count(base_name) > 1
        keeps_header = is_collision or not is_numeric or _is_kept(source, table, profile, renamed or "")
        names.append(renamed if renamed is not None else profile.header if keeps_header else profile.name)
    headers = {*base_names, *(normalize_name(profile.header) for profile in profiles)}
    folded_names = [normalize_name(name) for name in names if name]
    if unknown := sorted(
        (renames.keys() - headers) | (set(map(normalize_name, source.keep)) - {"*", *headers, *folded_names})
    ):
        listed = ", ".join(quote_excerpt(profile.header) for profile in profiles)
        raise source.build_error(None, f"--map or --keep names {quote_excerpt(unknown[0])}; the headers are {listed}.")
    if duplicate := next((name for name in folded_names if folded_names.count(name) > 1), None):
        raise source.build_error(None, f"two columns would be named {quote_excerpt(duplicate)}. Rename one with --map.")
    if not folded_names:
        raise source.build_error(None, "--map omits every column.")
    return names


def _read_spool(
    spool: IO[bytes], conversions: dict[int, Conversion], row_count: int, progress: Progress
) -> Iterator[Sequence[str]]:
    converters = {
        index: lru_cache(_CONVERSION_CACHE_SIZE)(conversion.convert) if conversion.convert else None
        for index, conversion in conversions.items()
    }
    spool.seek(0)
    with progress("Writing", row_count) as advance:
        for _ in range(0, row_count, _BATCH_ROW_COUNT):
            columns = [joined.split(SEPARATOR) for joined in marshal.load(spool)]
            batch_size = len(columns[0])
            columns += [[""] * batch_size] * (max(converters) + 1 - len(columns))
            converted = (
                map(convert, columns[index]) if convert else columns[index] for index, convert in converters.items()
            )
            yield from zip(*converted, strict=True)
            advance(batch_size)
