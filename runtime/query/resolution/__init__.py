"""Resolution: fills in the values of literals and the records of row references."""

from rowtalk.runtime.query.resolution.remembered_rows import History, reread_record
from rowtalk.runtime.query.resolution.statements import resolve_statement

__all__ = ["History", "reread_record", "resolve_statement"]
