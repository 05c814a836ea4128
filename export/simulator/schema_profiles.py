"""Builds the profile of any table from the catalog and a sample of its rows."""

import random
import re
from collections.abc import Mapping, Sequence

from rowtalk.export.simulator.profiles import ColumnProfile, ProfileKind, TableProfile
from rowtalk.export.simulator.schema_grammar import GrammarColumn, build_table_grammar
from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog import Catalog, CatalogColumn, CatalogTable
from rowtalk.runtime.context.labels import singularize_noun
from rowtalk.runtime.query.tree import ColumnReference

_SAMPLE_ROW_COUNT = 150
_MIN_ROW_COUNT = 3
_MAX_COLUMN_COUNT = 9
_FLAG_VALUES = (("0", "1"), ("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"))
_FLAG_LABEL = re.compile(
    r"(?:is )(.+)|(\w+(?:ed|able|ive)|paid|done|sent|read|sold|open|urgent|vegan|vegetarian|in stock)"
)
_YEAR = re.compile(r"(1[6-9]|20)\d\d")
_IDENTIFIER_WORDS = frozenset({"id", "code", "zip", "postcode", "phone", "fax", "ssn", "isbn", "key", "no", "ref"})
_NON_MEASURE_WORDS = frozenset(
    {"year", "no", "rank", "ranking", "position", "floor", "room", "latitude", "longitude", "month", "day", "round"}
    | {"extension", "episode", "season", "week", "track", "aisle", "shelf", "platform", "seat", "version", "order"}
)
_NON_ADDITIVE_WORDS = frozenset(
    {"age", "rating", "score", "rate", "percent", "percentage", "height", "temperature", "average", "avg", "speed"}
    | {"stars", "grade", "level", "gpa", "pace", "max", "min", "highest", "lowest", "size", "share", "ratio"}
)
_MAIN_MEASURE_WORDS = frozenset({"amount", "total", "cost", "spent", "revenue"})


def list_describable_tables(catalog: Catalog) -> list[CatalogTable]:
    """Return the tables that generated questions can be about: stored, without a role, and with a plain name."""
    return [
        table
        for table in catalog.tables.values()
        if not table.role and table.stored.has_rowid and not table.stored.is_view and _is_noun(table.label)
    ]


def build_table_profile(
    kb: KnowledgeBase, catalog: Catalog, table: CatalogTable, rng: random.Random, missing_labels: Sequence[str] = ()
) -> TableProfile | None:
    """Return None if `table` has too few rows or columns to ask about. A wide table gets a random subset of columns."""
    sources = _list_sources(kb, catalog, table)
    if not sources:
        return None
    selected = ", ".join(sql for _, _, sql in sources)
    sql = f"SELECT {selected} FROM {kb.get_table_sql(table.name)} AS t LIMIT {_SAMPLE_ROW_COUNT}"
    rows = [
        {f"c{index}": _format_cell(cell) for index, cell in enumerate(row) if cell is not None and str(cell).strip()}
        for row in kb.execute(sql)
    ]
    columns = {}
    for index, (column, fixed_kind, _) in enumerate(sources):
        cells = [row[f"c{index}"] for row in rows if f"c{index}" in row]
        if cells and (kind := fixed_kind or _infer_kind(column, cells)):
            columns[f"c{index}"] = _build_column(catalog, table, column, kind)
    optional_keys = [key for key, column in columns.items() if column.kind not in ("name", "date", "parent")]
    for key in rng.sample(optional_keys, min(len(optional_keys), max(len(columns) - _MAX_COLUMN_COUNT, 0))):
        del columns[key]
    if len(rows) < _MIN_ROW_COUNT or sum(column.kind != "id" for column in columns.values()) < 2:
        return None
    if table.name_columns and rng.random() < 0.7:  # people prefer a row's name to its id
        columns = {key: column for key, column in columns.items() if column.kind != "id"}
    name_key = next((key for key, column in columns.items() if column.kind == "name"), None)
    names = [row[name_key] for row in rows if name_key in row] if name_key else []
    has_unique_names = len(set(names)) >= 0.8 * len(names)
    children = [
        (ColumnReference(table.name, key.target_columns[0]), ColumnReference(key.table, key.columns[0]))
        for key in catalog.foreign_keys
        if key.target_table == table.name != key.table and len(key.columns) == 1
    ]
    grammar_columns = [_tag_column(key, columns, rows, table, has_unique_names) for key in columns]
    grammar_columns += [
        GrammarColumn(str(index), frozenset({"child"}), (label,))
        for index, (_, foreign) in enumerate(children)
        if _is_noun(label := catalog.tables[foreign.table].label)
        and sum(other.table == foreign.table for _, other in children) == 1
    ]
    vocabulary = collect_schema_words(catalog)
    nouns = [*[table.label] * 8, *filter(_is_plain, table.synonyms)]
    if len(catalog.tables) == 1:
        nouns += ["entry", "record", "row"]
    return TableProfile(
        table.name,
        build_table_grammar(nouns, grammar_columns, name_key, vocabulary, missing_labels),
        columns,
        rows,
        name_key,
        tuple(ColumnReference(table.name, name) for name in table.name_columns) if name_key else (),
        has_unique_names=has_unique_names,
        children=children,
        vocabulary=vocabulary | _get_implied_words(vocabulary),
    )


def collect_schema_words(catalog: Catalog) -> frozenset[str]:
    """Return each word of every table's and column's label, in its own and in its singular form."""
    labels = [label for table in catalog.tables.values() for label in (table.label, *table.synonyms)]
    for table in catalog.tables.values():
        labels += [label for column in table.columns.values() for label in (column.label, *column.synonyms)]
    words = {word for label in labels for word in label.split()}
    return frozenset(words | set(map(singularize_noun, words))) - {
        "of",
        "the",
        "to",
        "in",
        "is",
        "a",
        "for",
        "on",
        "at",
    }


def _get_implied_words(vocabulary: frozenset[str]) -> set[str]:
    has_money = not vocabulary.isdisjoint({"amount", "price", "cost", "total", "balance"})
    return {"spend", "spent", "much", "balance", "bill"} if has_money else set()


def _list_sources(
    kb: KnowledgeBase, catalog: Catalog, table: CatalogTable
) -> list[tuple[CatalogColumn, ProfileKind | None, str]]:
    """Return each candidate column, its kind if the schema fixes it, and the SQL of its cell."""
    sources: list[tuple[CatalogColumn, ProfileKind | None, str]] = []
    if table.name_columns:
        sources.append((table.columns[table.name_columns[0]], "name", _get_name_sql(table, "t")))
    foreign_keys = [key for key in catalog.foreign_keys if key.table == table.name]
    excluded = {*table.name_columns, *(name for key in foreign_keys for name in key.columns)}
    for column in table.columns.values():
        if column.name not in excluded and _is_plain(column.label) and not column.is_computed_distance:
            is_date = column.stored.kind == "date"
            cell_sql = kb.get_key_sql(table.name, column.name, "t") if is_date else f"t.{quote_identifier(column.name)}"
            sources.append((column, None, cell_sql))
    for key in foreign_keys:
        parent = catalog.tables[key.target_table]
        is_only_path = (
            sum({other.table, other.target_table} == {table.name, parent.name} for other in catalog.foreign_keys) == 1
        )
        if (
            len(key.columns) == 1
            and parent is not table
            and is_only_path
            and parent.name_columns
            and _is_noun(parent.label)
        ):
            condition = f"p.{quote_identifier(key.target_columns[0])} = t.{quote_identifier(key.columns[0])}"
            cell_sql = (
                f"(SELECT {_get_name_sql(parent, 'p')} FROM {kb.get_table_sql(parent.name)} AS p WHERE {condition})"
            )
            sources.append((parent.columns[parent.name_columns[0]], "parent", cell_sql))
    return sources


def _get_name_sql(table: CatalogTable, alias: str) -> str:
    return " || ' ' || ".join(f"{alias}.{quote_identifier(name)}" for name in table.name_columns)


def _infer_kind(column: CatalogColumn, cells: Sequence[str]) -> ProfileKind | None:
    stored, values = column.stored, set(cells)
    is_identifier = not _IDENTIFIER_WORDS.isdisjoint(column.label.split())
    if stored.kind in ("date", "time"):
        return stored.kind
    if tuple(sorted({value.lower() for value in values})) in _FLAG_VALUES and len(values) == 2:
        return "flag" if _FLAG_LABEL.fullmatch(column.label) else None
    if stored.kind == "number":
        return ("id" if stored.is_primary_key else None) if is_identifier else "number"
    if stored.kind != "text" or column.label.endswith(" id"):
        return None
    is_wordy = all(len(value) > 2 and value[0].isalpha() for value in values)
    return "category" if stored.is_category and is_wordy and len(values) <= 0.7 * len(cells) else "text"


def _build_column(catalog: Catalog, table: CatalogTable, column: CatalogColumn, kind: ProfileKind) -> ColumnProfile:
    owner = catalog.tables[column.table]
    short_label = column.label.removeprefix(f"{table.label} ").removesuffix(" code")
    is_ambiguous = any(other is not column and other.label == short_label for other in table.columns.values())
    labels = (column.label, *[short_label] * (not is_ambiguous), *filter(_is_plain, column.synonyms))
    has_last_name = kind in ("name", "parent") and len(owner.name_columns) > 1
    if kind == "parent" or has_last_name:
        labels = (owner.label,) if kind == "parent" else ("name",)
    last_name = ColumnReference(owner.name, owner.name_columns[1]) if has_last_name else None
    return ColumnProfile(ColumnReference(column.table, column.name), kind, labels=labels, last_name=last_name)


def _tag_column(
    key: str,
    columns: Mapping[str, ColumnProfile],
    rows: Sequence[Mapping[str, str]],
    table: CatalogTable,
    has_unique_names: bool,
) -> GrammarColumn:
    column = columns[key]
    tags: set[str] = {column.kind}
    variables = {}
    if column.kind == "flag":
        false, true = sorted({row[key] for row in rows if key in row}, key=str.lower)
        variables = {"$flag": column.labels[0].removeprefix("is "), "$true": true, "$false": false}
    elif column.kind == "name" and not has_unique_names:
        tags.add("repeated_name")
    elif _is_measure(column) and not all(_YEAR.fullmatch(row[key]) for row in rows if key in row):
        additive_keys = [other for other in columns if _is_additive(columns[other])]
        preferred = [
            other for other in additive_keys if not _MAIN_MEASURE_WORDS.isdisjoint(columns[other].labels[0].split())
        ]
        measure_count = sum(map(_is_measure, columns.values()))
        is_main = preferred == [key] or (additive_keys == [key] and measure_count == 1 and not table.name_columns)
        tags |= {"measure", *["additive"] * (key in additive_keys), *["main_measure"] * is_main}
    elif column.kind == "date":
        date_keys = [other for other in columns if columns[other].kind == "date"]
        preferred = [other for other in date_keys if "date" in columns[other].labels]
        is_birth_date = re.search("birth|born|dob|expir", column.labels[0])
        tags |= {"main_date"} if [key] in (date_keys, preferred) and not is_birth_date else set()
    if column.kind in ("text", "category", "number", "date") and (
        column.kind == "text" or any(key not in row for row in rows)
    ):
        tags.add("optional")
    return GrammarColumn(key, frozenset(tags), column.labels, variables)


def _is_measure(column: ColumnProfile) -> bool:
    label = column.labels[0]
    return column.kind == "number" and _NON_MEASURE_WORDS.isdisjoint(label.split()) and not label.endswith("number")


def _is_additive(column: ColumnProfile) -> bool:
    return _is_measure(column) and _NON_ADDITIVE_WORDS.isdisjoint(column.labels[0].split())


def _is_plain(label: str) -> bool:
    """Return whether `label` is a short phrase that has none of the grammar's metacharacters."""
    return re.fullmatch(r"[a-z][a-z0-9]+( [a-z0-9]+){0,3}", label) is not None


def _is_noun(label: str) -> bool:
    """Return whether a table's label can name its rows, unlike those of most junction and code tables."""
    return _is_plain(label) and re.search(r"^(ref|has|is) |\b(in|to|with|on|by|of|for|and)( |$)", label) is None


def _format_cell(cell: object) -> str:
    return f"{round(cell, 2):.12g}" if isinstance(cell, float) else str(cell).strip()
