"""Parses a turn's shorthand, and applies a follow-up's edits to the previous query."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rowtalk.export.simulator.everyday.bank_file import BankFile, WrittenTurn

SIMPLE_VERBS = ("more", "thanks", "okay", "hello", "bye", "help", "repeat")
AGGREGATE = re.compile(r"(n|sum|avg|min|max)(?: (.+))?")
CONDITION = re.compile(r"(?P<left>[a-z][\w *+/-]*?)(?P<operator>!=|<=|>=|!~|\^=|\$=|[=<>~])(?P<value>.*)")
_CLAUSE = re.compile(r"(?:\{[^}]*\}|[^;])+")
_EQUALITY = re.compile(r"(\w+)!?=([^;{}]+)")
_ORDERING_KEYWORDS = ("top", "low", "sort", "skip")


@dataclass(frozen=True, slots=True)
class ShorthandQuery:
    items: str
    clauses: tuple[str, ...]
    table: str  # the key of the table whose rows are selected or counted
    default_table: str  # of a bare `*`, `n` or `any`


def parse_dialog(turns: Sequence[WrittenTurn], bank_file: BankFile) -> Iterator[ShorthandQuery | str]:
    """Yield each turn's whole query, or its shorthand if it is a refusal or a simple verb."""
    previous = None
    for turn in turns:
        if turn.shorthand.startswith("?") or turn.shorthand in SIMPLE_VERBS:
            yield turn.shorthand
        else:
            previous = parse_query(turn.shorthand, bank_file, previous)
            yield previous


def parse_query(shorthand: str, bank_file: BankFile, previous: ShorthandQuery | None = None) -> ShorthandQuery:
    clauses = _CLAUSE.findall(shorthand)
    default_table = next(iter(bank_file.tables))
    if not shorthand.startswith((";", "^")):
        items = clauses.pop(0)
    elif previous is None:
        raise ValueError(f"{shorthand!r} edits a query, but none precedes it")
    else:
        items, carried, default_table = previous.items, list(previous.clauses), previous.default_table
        if shorthand.startswith("^"):
            items, default_table = clauses.pop(0)[1:], previous.table
            has_aggregate = any(AGGREGATE.fullmatch(item) for item in items.split(","))
            dropped = ("if", *_ORDERING_KEYWORDS) if has_aggregate else ("if",)
            carried = [clause for clause in carried if clause.split()[0] not in dropped]
        carried = [old for old in carried if not any(_is_replaced(old, new) for new in clauses)]
        clauses = [*carried, *(clause for clause in clauses if not clause.startswith("-"))]
    return ShorthandQuery(items, tuple(clauses), _infer_table(items, clauses, bank_file, default_table), default_table)


def get_literals(turns: Sequence[WrittenTurn]) -> Iterator[tuple[str, str]]:
    """Yield the column key and the literal of each `=` and `!=` condition."""
    for turn in turns:
        for key, alternatives in _EQUALITY.findall(turn.shorthand):
            for alternative in alternatives.split("|"):
                if condition := CONDITION.fullmatch(alternative):
                    if condition["operator"] == "=" and condition["value"]:
                        yield condition["left"], condition["value"]
                elif alternative and not alternative.startswith(("#", ".")):
                    yield key, alternative


def split_ordering(clause: str) -> tuple[str, str | None]:
    """Return the expression and the limit of a `top`, `low` or `sort` clause."""
    expression, _, limit = clause.split(" ", 1)[1].partition(":")
    return expression, None if clause.startswith("sort") else limit or "1"


def _is_replaced(old: str, new: str) -> bool:
    old_keyword, new_keyword = old.split()[0], new.removeprefix("-").split()[0]
    if old_keyword in _ORDERING_KEYWORDS:
        return new_keyword in _ORDERING_KEYWORDS and (new_keyword != "skip" or old_keyword == "skip")
    old_condition, new_condition = CONDITION.fullmatch(old), CONDITION.fullmatch(new)
    if not old_condition:
        return new == f"-{old}"
    if not new_condition:
        return new == f"-{old_condition['left']}"
    if old_keyword == new_keyword == "if":
        return True
    operators = {old_condition["operator"], new_condition["operator"]}
    return old_condition["left"] == new_condition["left"] and (
        "=" in operators or (len(operators) == 1 and operators != {"!="})
    )


def _infer_table(items: str, clauses: Sequence[str], bank_file: BankFile, default_table: str) -> str:
    """Return the table of the first aggregate, else the selected or sorted table that references the others."""
    expressions = items.removeprefix("distinct ").split(",")
    expressions += [split_ordering(c)[0] for c in clauses if c.split()[0] in ("top", "low", "sort")]
    conditions = (CONDITION.fullmatch(clause) for clause in clauses)
    expressions += [match["left"] for match in conditions if match and AGGREGATE.fullmatch(match["left"])]
    tables = []
    for expression in [text for text in expressions if AGGREGATE.fullmatch(text)][:1] or expressions:
        keys = re.findall(r"\w+", expression)
        found = [bank_file.column_tables.get(key, key) for key in keys]
        tables += [key for key in found if key in bank_file.tables] or [default_table]
    return max(tables, key=lambda key: len(bank_file.get_ancestors(key) & set(tables)))
