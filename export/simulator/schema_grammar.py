"""Instantiates generic.txt and questions.txt for one table. docs/simulator.md describes their headings."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from rowtalk.export.simulator.grammar import Grammar, Rules, read_rules
from rowtalk.runtime.context.labels import pluralize_noun

_HEADING = re.compile(
    r"(?P<rule>\w+)(?: for (?P<tags>.+?))?(?: about (?P<about>.+?))?(?: in (?P<tables>.+?))?(?: unless (?P<unless>.+))?"
)


@dataclass(frozen=True, slots=True)
class GrammarColumn:
    """What a block's heading selects on, and what its lines substitute."""

    key: str
    tags: frozenset[str]
    labels: tuple[str, ...]  # the first is the catalog's
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _Block:
    rule: str
    tags: frozenset[str]
    column_words: frozenset[str]  # "=word" must be the whole label
    table_words: frozenset[str]
    excluding_words: frozenset[str]
    lines: Sequence[str]


def build_table_grammar(
    nouns: Sequence[str],
    columns: Sequence[GrammarColumn],
    name_key: str | None,
    schema_words: Collection[str],
    missing_labels: Sequence[str] = (),
) -> Grammar:
    """Return the grammar of a table whose rows are called `nouns`.

    `schema_words` holds the words of every label in the database, and `missing_labels` names of columns that it lacks.
    """
    rules: Rules = {"thing": list(nouns), "things": [pluralize_noun(noun) for noun in nouns]}
    rules["absent_attribute"] = [f"3* {label}" for label in missing_labels]
    table_words = {word for noun in nouns for word in noun.split()}
    for block in _read_blocks():
        if not block.excluding_words.isdisjoint(schema_words):
            continue
        if block.table_words and block.table_words.isdisjoint(table_words):
            continue
        lines = [line.replace("$name", name_key or "") for line in block.lines if name_key or "$name" not in line]
        rule_lines = rules.setdefault(block.rule, [])
        if not block.tags:
            rule_lines += lines
        for column, word in _select_columns(block, columns):
            variables = {
                "$column": column.key,
                "$labels": f"({'|'.join(map(pluralize_noun, column.labels))})",
                "$label": f"({'|'.join(column.labels)})",
                "$word": word,
                **column.variables,
            }
            rule_lines += (re.sub(r"\$[a-z]+", lambda match: variables[match[0]], line) for line in lines)  # noqa: B023
    return Grammar(read_rules("common") | rules)


@cache
def _read_blocks() -> list[_Block]:
    blocks = []
    for stem in ("generic", "questions"):
        for heading, lines in read_rules(stem).items():
            match = _HEADING.fullmatch(heading)
            if match is None:
                raise ValueError(f"{stem}.txt: invalid heading {heading!r}")
            tags, about, tables, unless = (
                frozenset((match[group] or "").split()) for group in ("tags", "about", "tables", "unless")
            )
            blocks.append(_Block(match["rule"], tags, about, tables, unless, lines))
    return blocks


def _select_columns(block: _Block, columns: Sequence[GrammarColumn]) -> list[tuple[GrammarColumn, str]]:
    """Return each column that `block` applies to, with the word that selected it.

    Wording that does not name its column ("cheapest") applies only if it fits one column, or one exactly.
    """
    tagged = [column for column in columns if not block.tags.isdisjoint(column.tags)]
    if not block.column_words:
        return [(column, "") for column in tagged]
    matches = [
        (column, word.lstrip("="))
        for column in tagged
        for word in sorted(block.column_words & {f"={column.labels[0]}", *column.labels[0].split()})[:1]
    ]
    if len(matches) > 1:
        matches = [(column, word) for column, word in matches if column.labels[0] == word]
    return matches if len(matches) == 1 else []
