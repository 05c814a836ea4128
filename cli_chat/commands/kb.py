"""`rowtalk kb`: import, export and inspection of the tables of a KB file."""

import codecs
import io
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from rowtalk.cli_chat.commands import kb_inspection
from rowtalk.cli_chat.display.sanitization import sanitize_text
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.file_io.sources import FORMAT_BY_SUFFIX, Source

_PATH = click.Path(path_type=Path, dir_okay=False)
_FORMAT = click.Choice(sorted(set(FORMAT_BY_SUFFIX.values())))


@click.group("kb", commands=[kb_inspection.show, kb_inspection.check, kb_inspection.index])
def command() -> None:
    """Import, show, check, index and export the tables of a KB file."""


def _parse_header_map(context: click.Context, option: click.Parameter, pairs: Sequence[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write it as HEADER=COLUMN")
    return {header: column for header, _, column in (pair.rpartition("=") for pair in pairs)}


def _parse_column_names(context: click.Context, option: click.Parameter, names: str | None) -> list[str]:
    if names is not None and not all(map(str.strip, names.split(","))):
        raise click.BadParameter("give each column a name, as in name,type,address")
    return names.split(",") if names else []


def _parse_delimiter(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    text = "\t" if text in ("tab", "\\t") else text
    if text is not None and (len(text) != 1 or text in '"\r\n '):
        raise click.BadParameter("give one character other than a quote or a space, or the word tab")
    return text


def _parse_encoding(context: click.Context, option: click.Parameter, name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, UnicodeError:
        raise click.BadParameter(f"{name!r} is not a text encoding; try cp1252 or utf-16") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


@command.command("import")
@click.argument("kb_file", type=_PATH)
@click.argument("source", type=_PATH)
@click.option("--table", help="The table's name. By default, the source's name without its extension.")
@click.option("--replace", is_flag=True, help="Replace the table's rows. By default they are appended to.")
@click.option(
    "--map", multiple=True, callback=_parse_header_map, metavar="HEADER=COLUMN", help="Rename; HEADER= omits it."
)
@click.option(
    "--columns", callback=_parse_column_names, metavar="A,B,C", help="Name all columns, whatever the header says."
)
@click.option("--header-line", type=click.IntRange(min=0), help="The header's line number; 0 if there is none.")
@click.option("--format", type=_FORMAT, help="By default, inferred from the source's extension.")
@click.option("--sheet", help="The sheet of a workbook, or the key of the array in a JSON object.")
@click.option("--encoding", default="utf-8", show_default=True, callback=_parse_encoding, help="Of a text file.")
@click.option("--delimiter", callback=_parse_delimiter, help="By default whichever of , ; | and tab fits.")
@click.option("--literal-quotes", is_flag=True, help="Quotes are text and do not enclose cells.")
@click.option("--ragged", type=click.Choice(["pad", "skip"]), help="Pad short rows, or skip short and long ones.")
@click.option("--totals", type=click.Choice(["skip", "keep"]), help="Skip or keep a last row labelled Total.")
@click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="Whether 03/04/2027 has the day or the month first.")
@click.option("--latest-year", type=click.IntRange(100, 9999), help="The last year that a two-digit year may mean.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="The mark before decimals.")
@click.option("--keep", multiple=True, metavar="COLUMN", help="Store a column unconverted; * for all.")
@click.option("--timezone", metavar="ZONE", help="The zone for a calendar's times. By default, the system's.")
def import_table(kb_file: Path, source: Path, table: str | None, replace: bool, **reading_options: Any) -> None:
    """Load a CSV, TSV, JSON, GeoJSON, xlsx or iCalendar file atomically. KB_FILE is created if it is missing."""
    from rowtalk.kb_store.file_io.importer import import_file

    if source.suffix.lower() in (".db", ".sqlite", ".sqlite3") and not reading_options["format"]:
        raise RowtalkError(f"{source} looks like a KB. The KB comes first: rowtalk kb import KB_FILE SOURCE")
    progress = kb_inspection.show_progress_bar
    result = import_file(kb_file, Source(source, **reading_options), table, replace=replace, progress=progress)
    rows = f"{result.row_count:,} row{'s' * (result.row_count != 1)}"
    click.echo(sanitize_text(f"Imported {rows} into {result.table} ({', '.join(result.columns)})."))
    for note in result.notes:
        click.echo(sanitize_text(note), err=True)


@command.command("export")
@click.argument("kb_file", type=_PATH)
@click.argument("table")
@click.option("--out", "output_path", type=_PATH, help="The file to write. By default, standard output.")
@click.option("--format", "file_format", type=_FORMAT, help="By default, inferred from --out, or else CSV.")
@click.option("--force", is_flag=True, help="Overwrite --out if it exists.")
def export_table(kb_file: Path, table: str, output_path: Path | None, file_format: str | None, force: bool) -> None:
    """Write a table as CSV, TSV, JSON, JSON Lines, xlsx or iCalendar. No cell becomes a spreadsheet formula."""
    from rowtalk.kb_store.file_io.exporter import export_rows, write_rows
    from rowtalk.kb_store.file_io.table_reader import read_table

    if output_path and output_path.exists() and not force:
        raise RowtalkError(f"{output_path} exists. Choose another name, or give --force.")
    with closing(read_table(kb_file, table)) as rows:
        header = next(rows)
        if output_path:
            export_rows(output_path, header, rows, file_format, kb_path=kb_file)
        elif not sys.stdout.isatty():
            write_rows(sys.stdout.buffer, header, rows, file_format or "csv")
        elif file_format == "xlsx":
            raise RowtalkError("A workbook cannot be shown in a terminal. Give --out FILE.")
        else:
            write_rows(buffer := io.BytesIO(), header, rows, file_format or "csv")
            for line in buffer.getvalue().decode().splitlines():
                click.echo(sanitize_text(line))
