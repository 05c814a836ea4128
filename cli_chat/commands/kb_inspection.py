"""`rowtalk kb show`, `rowtalk kb check` and `rowtalk kb index`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from rowtalk.cli_chat.display.sanitization import sanitize_text
from rowtalk.kb_store.errors import RowtalkError

_PATH = click.Path(path_type=Path, dir_okay=False)
_MAX_CELL_WIDTH = 40


@click.command("show")
@click.argument("kb_file", type=_PATH)
@click.argument("table", required=False)
@click.option(
    "--rows",
    "row_limit",
    type=click.IntRange(0, 100_000),
    default=10,
    show_default=True,
    help="Rows to print from each table.",
)
def show(kb_file: Path, table: str | None, row_limit: int) -> None:
    """Print the first rows of every table, or of TABLE."""
    from rowtalk.kb_store.sync.file_report import read_previews

    previews = read_previews(kb_file, table, row_limit)
    if not previews:
        _print_line(f"{kb_file} has no tables. Add one with `rowtalk kb import`.")
    for index, preview in enumerate(previews):
        if index:
            click.echo()
        _print_line(f"{preview.name}: {_format_row_count(preview.row_count)}")
        _print_columns([preview.column_names, *preview.rows], max_cell_width=_MAX_CELL_WIDTH)


@click.command("check")
@click.argument("kb_file", type=_PATH)
@click.option("--model", type=click.Path(path_type=Path), hidden=True, expose_value=False)
def check(kb_file: Path) -> None:
    """Print the inferred schema: column kinds, foreign keys, and cells that do not parse.

    Exits with 1 if the file has no readable table.
    """
    from rowtalk.kb_store.sync.file_report import check_file

    report = check_file(kb_file)
    for table in report.tables:
        _print_line(f"{table.name}: {'view, ' * table.is_view}{_format_row_count(table.row_count)}")
        _print_columns(table.columns)
        for note in table.notes:
            _print_line(f"  Note: {note}.")
    if report.foreign_keys:
        _print_line("Foreign keys:")
    for key in report.foreign_keys:
        source, target = (
            f"{key.table}({', '.join(key.columns)})",
            f"{key.target_table}({', '.join(key.target_columns)})",
        )
        _print_line(f"  {source} -> {target}, {'declared' if key.is_declared else 'inferred'}")
    for name, error in report.unreadable_tables.items():
        _print_line(f"{name}: ignored, because it cannot be read: {error}")
    if not report.tables:
        _print_line(f"{kb_file} has no readable tables. Add one with `rowtalk kb import`.")
        sys.exit(1)


@click.command("index")
@click.argument("kb_file", type=_PATH)
@click.argument("tables", nargs=-1)
@click.option("--remove", is_flag=True, help="Remove all of rowtalk's tables and triggers from the file.")
def index(kb_file: Path, tables: tuple[str, ...], remove: bool) -> None:
    """Store the index of large tables in the file itself, with triggers that follow other programs' writes."""
    from rowtalk.kb_store.database.connection import open_for_writing
    from rowtalk.kb_store.index.builder import drop_all_indexes, rebuild_indexes
    from rowtalk.kb_store.index.layout import MIN_INDEXED_ROWS

    if remove and tables:
        raise click.UsageError("--remove applies to the whole file. Leave out the tables.")
    if not kb_file.is_file():
        raise RowtalkError(f"There is no KB file at {kb_file}. Check the path, or create it with `rowtalk kb import`.")
    with open_for_writing(kb_file) as db:
        if remove:
            drop_all_indexes(db)
            summary = f"Removed rowtalk's tables and triggers from {kb_file}."
        elif indexed_names := rebuild_indexes(db, tables, show_progress_bar):
            summary = f"Indexed: {', '.join(indexed_names)}."
        else:
            summary = (
                f"No index is needed. Views, and tables of under {MIN_INDEXED_ROWS:,} rows, are indexed in memory."
            )
    _print_line(summary)


@contextmanager
def show_progress_bar(stage: str, step_count: int | None) -> Iterator[Callable[[int], object]]:
    """A `Progress` that draws on standard error, if that is a terminal and the stage lasts over half a second."""
    from tqdm import tqdm

    with tqdm(desc=sanitize_text(stage), total=step_count, delay=0.5, leave=False, disable=None, unit="") as bar:
        yield bar.update


def _print_columns(rows: Sequence[Sequence[str]], max_cell_width: int = 200) -> None:
    from prompt_toolkit.utils import get_cwidth

    cells = [
        [sanitize_text(cell if len(cell) <= max_cell_width else f"{cell[: max_cell_width - 1]}…") for cell in row]
        for row in rows
    ]
    widths = [max(map(get_cwidth, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (width - get_cwidth(cell)) for cell, width in zip(row, widths, strict=True))
        click.echo(f"  {'  '.join(padded)}".rstrip())


def _format_row_count(row_count: int | None) -> str:
    return "too many rows to count" if row_count is None else f"{row_count:,} row{'s' * (row_count != 1)}"


def _print_line(line: str) -> None:
    click.echo(sanitize_text(line))
