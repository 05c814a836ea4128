"""A file to import, its reading options, and the table that a reader produces from it."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal

from rowtalk.kb_store.database.user_tables import normalize_name
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.limits import MAX_COLUMNS, MAX_LINE_CHARACTERS
from rowtalk.kb_store.parsing.cells import is_valid_text
from rowtalk.kb_store.parsing.dates import DateOrder

FORMAT_BY_SUFFIX = {
    **{".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".tab": "tsv", ".xlsx": "xlsx", ".xlsm": "xlsx"},
    **{".json": "json", ".geojson": "json", ".ics": "ics", ".ical": "ics"},
    **dict.fromkeys((".jsonl", ".ndjson", ".geojsonl", ".geojsonseq"), "jsonl"),
}
_BLOCK_CHARACTERS = 1 << 18
_CAMEL_CASE = re.compile(r"[a-z][A-Z]")

type DecimalMark = Literal["point", "comma"]
type Record = tuple[int, list[str]]  # the line, sheet row or array position where a row starts, and its cells


@dataclass
class SourceTable:
    """A reader's output. Consuming `records` may extend the other fields, so earlier records can be shorter."""

    columns: list[str]
    records: Iterator[Record]
    notes: list[str] = field(default_factory=list)
    default_name: str | None = None  # overrides the file's stem
    has_semicolons: bool = False  # evidence of a locale with decimal commas
    is_normalized: bool = False  # no column is to be converted
    typed_number_columns: set[int] = field(default_factory=set)  # their decimal mark is known to be the point


@dataclass(frozen=True)
class Source:
    """Each field except `path` is the `rowtalk kb import` option of the same name."""

    path: Path
    format: str | None = None
    encoding: str = "utf-8-sig"
    delimiter: str | None = None
    literal_quotes: bool = False
    sheet: str | None = None
    header_line: int | None = None  # 0: there is no header
    columns: Sequence[str] = ()
    map: Mapping[str, str] = field(default_factory=dict)
    ragged: Literal["pad", "skip"] | None = None
    totals: Literal["skip", "keep"] | None = None
    dates: DateOrder | None = None
    latest_year: int | None = None
    decimal: DecimalMark | None = None
    keep: Sequence[str] = ()
    timezone: str | None = None

    def get_format(self) -> str:
        if file_format := self.format or FORMAT_BY_SUFFIX.get(self.path.suffix.lower()):
            return file_format
        raise self.build_error(None, "the file extension is not a known format. Save it as CSV, or give --format.")

    def build_error(self, line_number: int | None, cause: str) -> RowtalkError:
        if line_number is None:
            return RowtalkError(f"{self.path}: {cause}")
        unit = {"xlsx": "row", "json": "record", "ics": "event"}.get(self.get_format(), "line")
        return RowtalkError(f"{self.path}, {unit} {line_number}: {cause}")

    def check_column_count(self, line_number: int, column_count: int) -> None:
        if column_count > MAX_COLUMNS:
            raise self.build_error(line_number, f"there are {column_count:,} columns. The limit is {MAX_COLUMNS}.")

    def read_lines(self, max_length: int = MAX_LINE_CHARACTERS) -> Iterator[str]:
        """Yield decoded lines. Raises RowtalkError for a line that is undecodable or longer than `max_length`."""
        return chain.from_iterable(self._read_line_blocks(max_length))

    def _read_line_blocks(self, max_length: int) -> Iterator[list[str]]:
        line_count = 0
        # Undecodable bytes become surrogates, so that the error can name their line.
        with self.path.open(encoding=self.encoding, errors="surrogateescape") as file:
            while block := file.read(_BLOCK_CHARACTERS) + file.readline(max_length + 1):
                lines = io.StringIO(block, newline="\n").readlines()
                if not is_valid_text(block):
                    index = next(index for index, line in enumerate(lines) if not is_valid_text(line))
                    raise RowtalkError(
                        f"{self.path}, line {line_count + index + 1}: the text has a NUL or is not "
                        f"{self.encoding.removesuffix('-sig')}. Give --encoding, such as cp1252 or utf-16."
                    )
                line_count += len(lines)
                if len(lines[-1]) > max_length:
                    raise self.build_error(line_count, f"the line has more than {max_length:,} characters. Shorten it.")
                yield lines


def get_stored_name(name: str) -> str:
    """Return the name under which a header is stored. Camel case is preserved, because it marks word boundaries."""
    return " ".join(name.split()) if _CAMEL_CASE.search(name) else normalize_name(name)


def quote_excerpt(text: str) -> str:
    """Quote the start of `text` on one line, for a message."""
    return repr(text if len(text) <= 40 else text[:40] + "…")
