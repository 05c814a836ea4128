"""Inferring undeclared foreign keys from column names and value overlap."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.database.schema import Column, ForeignKey
from rowtalk.kb_store.database.schema_inspection import SAMPLE_ROW_COUNT, TableProfile
from rowtalk.kb_store.parsing.identifiers import split_identifier

_KEY_WORDS = frozenset({"id", "code", "no", "num", "number", "key", "nr", "ref", "uuid", "sku"})
_SELF_REFERENCE_STEMS = frozenset({"parent", "manager", "supervisor", "reportto"})
_COUNT_WORDS = frozenset({"count", "total", "quantity", "qty"})
_TABLE_PREFIXES = frozenset({"ref", "tbl", "dim", "lu"})
_MAX_PROBED_VALUES = 50
_MIN_OVERLAP = 0.6


@dataclass(frozen=True, slots=True, eq=False)
class _Candidate:
    """A column, as the source or the target of a foreign key."""

    profile: TableProfile
    column: Column
    words: tuple[str, ...]
    table_words: tuple[str, ...]
    values: frozenset[str]
    is_table_key: bool  # the only primary key column, or else the first column if it is unique

    @property
    def stem(self) -> str:
        """The name without key words and separators: "customer" for customer_id."""
        return "".join(word for word in self.words if word not in _KEY_WORDS)

    @property
    def is_count(self) -> bool:
        """Whether the name suggests a count of the target's rows: home_games, order_count."""
        words = split_identifier(self.column.name)
        is_plural = words[-1].endswith("s") and not words[-1].endswith(("ss", "us", "is"))
        return self.column.kind == "number" and (is_plural or not _COUNT_WORDS.isdisjoint((words[0], words[-1])))

    @property
    def is_abbreviated_table(self) -> bool:
        return len(self.table_words) == 1 and self.table_words[0].startswith(self.stem)

    @property
    def is_named_after_table(self) -> bool:
        return self.stem in ("", "".join(self.table_words), *self.table_words[-1:])


def infer_foreign_keys(
    db: sqlite3.Connection, profiles: Iterable[TableProfile], declared: Sequence[ForeignKey]
) -> list[ForeignKey]:
    """Return at most one key for each column that has no `declared` key. A tie between targets yields none."""
    candidates = [candidate for profile in profiles for candidate in _list_candidates(profile)]
    targets: defaultdict[str, list[_Candidate]] = defaultdict(list)
    for target in candidates:
        if target.is_table_key or (
            target.column.is_unique and (target.column.kind == "text" or target.words[-1] in _KEY_WORDS)
        ):
            for term in _get_terms(target.table_words) | (_get_terms(target.words) if target.is_table_key else set()):
                targets[term].append(target)
    declared_sources = {(key.table, name) for key in declared for name in key.columns}
    links = {frozenset({(key.table, key.columns), (key.target_table, key.target_columns)}) for key in declared}
    keys = []
    for source in candidates:
        if (source.profile.table.name, source.column.name) in declared_sources:
            continue
        terms = _get_terms(source.words) | _get_terms(
            source.table_words if source.stem in _SELF_REFERENCE_STEMS else ()
        )
        related = dict.fromkeys(target for term in sorted(terms) for target in targets.get(term, ()))
        best = _choose_target(db, source, related)
        if best:
            ends = [(end.profile.table.name, (end.column.name,)) for end in (source, best)]
            if frozenset(ends) not in links:
                links.add(frozenset(ends))
                keys.append(ForeignKey(*ends[0], *ends[1], is_declared=False))
    return keys


def _choose_target(db: sqlite3.Connection, source: _Candidate, targets: Iterable[_Candidate]) -> _Candidate | None:
    scored = []
    for target in targets:
        name_score = _score_names(source, target) if target is not source else 0
        if not name_score:
            continue
        if source.values and target.values:
            overlap = _measure_overlap(db, source, target)
            if overlap >= (_MIN_OVERLAP if name_score > 1 else 0.95):
                scored.append(((name_score, target.is_table_key, round(overlap, 1)), target))
        elif name_score >= 3 and target.is_table_key and source.words[-1].endswith(tuple(_KEY_WORDS)):
            scored.append(((name_score, True, 0.0), target))
    scored.sort(key=lambda entry: entry[0], reverse=True)
    return scored[0][1] if scored and (len(scored) == 1 or scored[0][0] > scored[1][0]) else None


def _score_names(source: _Candidate, target: _Candidate) -> int:
    """Return 0 for unrelated names, up to 5 for a source named exactly after the target's table and column."""
    name, target_name, table = "".join(source.words), "".join(target.words), "".join(target.table_words)
    if source.is_count or (source.is_table_key and (source.is_named_after_table or source.is_abbreviated_table)):
        return 0
    if source.profile is target.profile:
        return 2 if target.is_table_key and source.stem.removesuffix(table) in _SELF_REFERENCE_STEMS else 0
    if name == table + target_name or (name == target_name and target.stem == table):
        return 5
    if source.stem == table:
        return 4 if target.is_table_key or target.column.kind == "text" else 0
    if not target.is_table_key:
        return 0
    if name == target_name:
        is_generic = source.is_table_key and not target.column.is_primary_key
        return (
            0
            if is_generic or name in ("name", "title", "rank")
            else 3
            if target.is_named_after_table or not source.is_table_key
            else 2
        )
    if (target.stem and name.endswith(target_name)) or source.stem.endswith(table):
        return 3 if source.words[-1] in _KEY_WORDS else 2
    is_abbreviation = len(source.stem) >= 3 and (table.startswith(source.stem) or source.stem in target.table_words)
    return 1 if is_abbreviation and (source.words[-1] in _KEY_WORDS or source.column.kind == "text") else 0


def _measure_overlap(db: sqlite3.Connection, source: _Candidate, target: _Candidate) -> float:
    """Return the fraction of the source's sampled values that the target column contains."""
    overlap = len(source.values & target.values) / len(source.values)
    if overlap == 1 or len(target.profile.sample[0]) < SAMPLE_ROW_COUNT // 2:
        return overlap
    probes = sorted(source.values)[:: len(source.values) // _MAX_PROBED_VALUES + 1]
    cell, values = quote_identifier(target.column.name), [*probes, *(int(text) for text in probes if text.isdecimal())]
    query = (
        f"SELECT count(DISTINCT {cell}) FROM {target.profile.definition.sql} WHERE {cell} IN (SELECT value "
        f"FROM json_each(?))"
    )
    return int(db.execute(query, [json.dumps(values)]).fetchone()[0]) / len(probes)


def _list_candidates(profile: TableProfile) -> list[_Candidate]:
    table = profile.table
    if table.is_view or profile.definition.is_virtual:
        return []
    table_words = _get_singular_words(table.name)
    table_words = table_words[1:] if len(table_words) > 1 and table_words[0] in _TABLE_PREFIXES else table_words
    primary_key = [column for column in table.columns if column.is_primary_key]
    first = table.columns[0]
    table_key = primary_key[0] if len(primary_key) == 1 else first if first.is_unique else None
    return [
        _Candidate(
            profile,
            column,
            _get_singular_words(column.name),
            table_words,
            frozenset(str(cell).removesuffix(".0") for cell in set(cells) if cell not in (None, "")),
            column is table_key,
        )
        for column, cells in zip(table.columns, profile.sample, strict=True)
        if column.kind in ("text", "number") and not column.unit and split_identifier(column.name)
    ]


def _get_terms(words: tuple[str, ...]) -> set[str]:
    """Return the lookup terms of a name. Only names that share a term are scored, which avoids quadratic work."""
    terms = {word[:3] for word in words if word not in _KEY_WORDS} | {"".join(words)[:3]}
    return terms - {"id"}


@lru_cache(maxsize=8192)
def _get_singular_words(name: str) -> tuple[str, ...]:
    words: list[str] = []
    for word in split_identifier(name):
        has_id_suffix = len(word) > 4 and word.endswith("id")
        words += [_singularize_word(word[:-2]), "id"] if has_id_suffix else [_singularize_word(word)]
    return tuple(words)


def _singularize_word(word: str) -> str:
    """Return a stem that the singular and the plural share. It need not be a word."""
    if word in _KEY_WORDS or len(word) < 3:
        return word
    word = {"people": "person", "children": "child"}.get(word, word)
    stem = word.removesuffix("s").removesuffix("e").rstrip("s")
    return stem[:-1] + "i" if stem.endswith("y") else stem
