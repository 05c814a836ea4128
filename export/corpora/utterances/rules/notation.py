"""Writes the clauses of statements in query notation."""

import json
from collections.abc import Iterable, Sequence


def quote_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def format_condition(column: str, text: str, operator: str = "=") -> str:
    return f"{column} {operator} {quote_text(text)}"


def format_where(conditions: Iterable[str]) -> str:
    predicate = " and ".join(conditions)
    return f" where {predicate}" if predicate else ""


def format_query(
    head: str, table: str, conditions: Iterable[str], tail: str = "", unchecked: Sequence[str] = ()
) -> str:
    """`head` is the verb with its items, and `tail` the clauses after `where`."""
    unchecked_clause = f"unchecked {', '.join(map(quote_text, unchecked))}" if unchecked else ""
    return " ".join(filter(None, (f"{head} from {table}{format_where(conditions)}", tail, unchecked_clause)))


def format_decline(words: str | None = None) -> str:
    return f"decline {quote_text(words)}" if words else "decline"


def format_assignments(assignments: Iterable[tuple[str, str]]) -> str:
    return "".join(f" {field} {quote_text(text)}" for field, text in assignments)
