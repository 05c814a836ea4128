"""Identifiers and parameters of SQL text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rowtalk.runtime.context.catalog import CatalogTable
from rowtalk.runtime.query.tree import CellValue

_PLACEHOLDER_OR_QUOTED = re.compile(r"""\?([0-9]*)|`[^`]*`|"[^"]*"|'[^']*'""")


class SqlStatement(NamedTuple):
    sql: str
    parameters: tuple[CellValue, ...] = ()


def get_rowid_name(table: CatalogTable) -> str | None:
    """Return the alias of the rowid that no column shadows. None for a view or a table without rowids."""
    if table.stored.is_view or not table.stored.has_rowid:
        return None
    shadowed = {name.lower() for name in table.columns}
    return next((name for name in ("rowid", "_rowid_", "oid") if name not in shadowed), None)


class ParameterBinder:
    """Numbers the parameters of a statement, so that its fragments can be repeated, reordered or dropped."""

    def __init__(self) -> None:
        self._values: list[CellValue] = []

    def bind_value(self, value: CellValue) -> str:
        self._values.append(value)
        return f"?{len(self._values)}"

    def bind_fragment(self, sql: str, parameters: Sequence[CellValue]) -> str:
        """Number the positional placeholders of `sql`."""
        values = iter(parameters)
        return _PLACEHOLDER_OR_QUOTED.sub(
            lambda match: match[0] if match[1] is None else self.bind_value(next(values)), sql
        )

    def build_statement(self, sql: str) -> SqlStatement:
        """Return `sql` with positional placeholders, and their values in order."""
        parameters: list[CellValue] = []

        def replace_placeholder(match: re.Match[str]) -> str:
            if match[1] is None:
                return match[0]
            parameters.append(self._values[int(match[1]) - 1])
            return "?"

        return SqlStatement(_PLACEHOLDER_OR_QUOTED.sub(replace_placeholder, sql), tuple(parameters))
