"""Import of a file: the whole source is validated first, and then written in one transaction."""

from dataclasses import dataclass
from pathlib import Path

from rowtalk.kb_store.file_io.sources import Source
from rowtalk.kb_store.file_io.staging import stage_source
from rowtalk.kb_store.file_io.table_writer import store_rows
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.kb_store.progress import Progress, ignore_progress


@dataclass(frozen=True)
class ImportResult:
    table: str
    columns: list[str]
    row_count: int
    notes: list[str]  # what was skipped or converted


def import_file(
    kb_path: Path,
    source: Source,
    table_name: str | None = None,
    *,
    replace: bool = False,
    progress: Progress = ignore_progress,
) -> ImportResult:
    """Append `source` to `table_name`, or replace that table's rows. The name defaults to the file's stem."""
    with stage_source(source, table_name, progress) as staged:
        notes = store_rows(kb_path, staged.name, staged.columns, staged.rows, replace=replace, progress=progress)
    return ImportResult(staged.name, staged.columns, staged.row_count, staged.notes + notes)


def open_source_in_memory(source: Source, progress: Progress = ignore_progress) -> tuple[KnowledgeBase, list[str]]:
    """Open `source` as a read-only KB with one table, writing no KB file. Also returns the import's notes."""
    with stage_source(source, None, progress) as staged:
        rows = [dict(zip(staged.columns, row, strict=True)) for row in staged.rows]
    if not rows:
        raise source.build_error(None, "there is no row below the header.")
    return KnowledgeBase.from_rows({staged.name: rows}, read_only=True), staged.notes
