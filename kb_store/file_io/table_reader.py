"""Streaming of a whole table from a KB file, as text."""

from collections.abc import Generator, Sequence
from os import PathLike
from pathlib import Path

from rowtalk.kb_store.database.connection import open_for_reading, quote_identifier
from rowtalk.kb_store.database.user_tables import find_table, list_table_names
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.parsing.cells import format_value


def read_table(path: str | PathLike[str], name: str) -> Generator[Sequence[str]]:
    """Yield the header, and then every row. NULL is "", and a blob is hexadecimal."""
    with open_for_reading(Path(path)) as db:
        table = find_table(db, name)
        if table is None:
            raise RowtalkError(
                f"{path} has no table named {name}. It has: {', '.join(list_table_names(db)) or 'none'}."
            )
        header = [column.name for column in table.columns]
        yield header
        for row in db.execute(f"SELECT {', '.join(map(quote_identifier, header))} FROM {table.sql}"):
            yield list(map(format_value, row))
