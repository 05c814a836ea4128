"""The text form of statements, as docs/queries.md defines it."""

from rowtalk.runtime.query.notation.parser import parse_statement
from rowtalk.runtime.query.notation.printer import format_expression, format_name, format_statement

__all__ = ["format_expression", "format_name", "format_statement", "parse_statement"]
