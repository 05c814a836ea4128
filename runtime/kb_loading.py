"""Opens the file that a command's `--kb` names: a SQLite database, or a data file as one read-only table."""

from contextlib import suppress
from pathlib import Path

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.kb_store.progress import Progress, ignore_progress


def open_kb_file(
    path: Path, *, read_only: bool = False, progress: Progress = ignore_progress
) -> tuple[KnowledgeBase, list[str]]:
    """Also returns notes on what was skipped or converted in a data file."""
    if not _has_sqlite_header(path):
        from rowtalk.kb_store.file_io.importer import open_source_in_memory  # slow to import
        from rowtalk.kb_store.file_io.sources import FORMAT_BY_SUFFIX, Source

        if path.suffix.lower() in FORMAT_BY_SUFFIX:
            return open_source_in_memory(Source(path), progress)
    return KnowledgeBase.open(path, read_only=read_only, progress=progress), []


def _has_sqlite_header(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(16) == b"SQLite format 3\0"
    return False
