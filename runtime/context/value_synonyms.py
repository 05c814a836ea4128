"""The table of value synonyms, from the built-in roles and the schema file."""

from collections.abc import Iterable
from functools import lru_cache

from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.context.catalog import CatalogTable, Role, ValueSynonyms
from rowtalk.runtime.context.roles import get_role_options
from rowtalk.runtime.context.schema_file import ColumnOptions, SchemaFile, get_options


def build_value_synonyms(tables: Iterable[CatalogTable], schema_file: SchemaFile) -> ValueSynonyms:
    """Return the meanings of each phrase in order of preference, which puts those of `schema_file` first."""
    role_columns = []
    synonyms: ValueSynonyms = {}
    for table in tables:
        table_options = get_options(schema_file, table.name)
        for column in table.columns.values():
            if table.role and column.role_name and column.stored.kind == "text":
                role_columns.append((table.role, column.role_name, table.name, column.name))
            if table_options and (options := get_options(table_options.columns, column.name)):
                _add_column_synonyms(synonyms, table.name, column.name, options)
    built_in = _build_role_synonyms(tuple(role_columns))
    if not synonyms:
        return built_in
    return built_in | {phrase: meanings + built_in.get(phrase, ()) for phrase, meanings in synonyms.items()}


@lru_cache(maxsize=64)
def _build_role_synonyms(role_columns: tuple[tuple[Role, str, str, str], ...]) -> ValueSynonyms:
    synonyms: ValueSynonyms = {}
    for role, role_name, table_name, column_name in role_columns:
        if options := get_role_options(role).columns.get(role_name):
            _add_column_synonyms(synonyms, table_name, column_name, options)
    return synonyms


def _add_column_synonyms(synonyms: ValueSynonyms, table_name: str, column_name: str, options: ColumnOptions) -> None:
    """Each spelling is also a synonym of its group. Spellings that share a rank in `order` form a group."""
    listed = (*options.spellings, *(rank for rank in options.order if not isinstance(rank, str)))
    groups = [tuple(map(normalize, group)) for group in listed]
    group_by_spelling = {spelling: group for group in reversed(groups) for spelling in group}
    phrases_by_group = {group: list(group) for group in groups}
    for value, phrases in options.synonyms.items():
        spelling = normalize(value)
        group = group_by_spelling.get(spelling, (spelling,))
        phrases_by_group.setdefault(group, [spelling]).extend(map(normalize, phrases))
    for group, group_phrases in phrases_by_group.items():
        meaning = ((table_name, column_name, group),)
        for phrase in dict.fromkeys(filter(None, group_phrases)):
            synonyms[phrase] = synonyms.get(phrase, ()) + meaning
