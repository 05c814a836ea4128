"""Helpers that read a source file as an import would, without writing a KB."""

from rowtalk.kb_store.file_io.sources import Source
from rowtalk.kb_store.file_io.staging import stage_source
from rowtalk.kb_store.progress import ignore_progress


def read_source(path, content=None, **options):
    """Write `content` to `path` if it is given. Returns the header followed by the rows, and the notes."""
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with stage_source(Source(path, **options), None, ignore_progress) as staged:
        return [staged.columns, *map(list, staged.rows)], staged.notes


def read_rows(path, content=None, **options):
    return read_source(path, content, **options)[0]
