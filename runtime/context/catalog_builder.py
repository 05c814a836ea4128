"""Builds the catalog from a file's schema and an optional schema file."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from rowtalk.kb_store.database.schema import Column, ColumnKind, ForeignKey, Schema, Table
from rowtalk.runtime.context.catalog import Catalog, CatalogColumn, CatalogTable, Role
from rowtalk.runtime.context.labels import singularize_noun, split_name
from rowtalk.runtime.context.roles import KEY_COLUMN_NAMES, assign_roles, get_role_options
from rowtalk.runtime.context.schema_file import (
    ColumnOptions,
    SchemaFile,
    TableOptions,
    find_referenced_column,
    get_options,
)
from rowtalk.runtime.context.value_synonyms import build_value_synonyms

MAX_NAME_LENGTH = 60

_NO_TABLE_OPTIONS = TableOptions()
_NO_COLUMN_OPTIONS = ColumnOptions()
_FIRST_NAME_ENDINGS = ("firstname", "fname", "givenname", "forename")
_LAST_NAME_ENDINGS = ("lastname", "lname", "familyname", "surname")
_ROLE_COLUMN_KINDS: dict[str | None, ColumnKind] = {"date": "date", "time": "time", "end_time": "time"}


def build_catalog(schema: Schema, schema_file: SchemaFile | None = None) -> Catalog:
    """Entries of `schema_file` for tables or columns that `schema` lacks are skipped."""
    schema_file = schema_file or {}
    configured = [(table, get_options(schema_file, table.name) or _NO_TABLE_OPTIONS) for table in schema.tables]
    configured = [(table, options) for table, options in configured if not options.ignore]
    roles = assign_roles(configured)
    foreign_keys = list(_merge_foreign_keys(schema, configured))
    key_columns = {(key.table, column) for key in foreign_keys for column in key.columns}
    built = (_build_table(table, options, roles.get(table.name), key_columns) for table, options in configured)
    tables = {table.name: table for table in built if table.columns}
    usable_keys = tuple(key for key in foreign_keys if key.table in tables and key.target_table in tables)
    return Catalog(tables, usable_keys, build_value_synonyms(tables.values(), schema_file))


def _merge_foreign_keys(schema: Schema, configured: Sequence[tuple[Table, TableOptions]]) -> Iterator[ForeignKey]:
    """A column's `references` replaces the keys that the file declares or implies for that column."""
    tables = {table.name: table for table in schema.tables}
    overridden = set()
    for table, options in configured:
        for column in table.columns if options.columns else ():
            reference = (get_options(options.columns, column.name) or _NO_COLUMN_OPTIONS).references
            if reference is None:
                continue
            overridden.add((table.name, (column.name,)))
            if target := find_referenced_column(reference, tables):
                yield ForeignKey(table.name, (column.name,), target[0], (target[1],))
    yield from (key for key in schema.foreign_keys if (key.table, key.columns) not in overridden)


def _build_table(
    table: Table,
    options: TableOptions,
    assigned_role: tuple[Role, dict[str, str]] | None,
    key_columns: Container[tuple[str, str]],
) -> CatalogTable:
    role, role_names = assigned_role or (None, {})
    role_options = get_role_options(role) if role else _NO_TABLE_OPTIONS
    columns: dict[str, CatalogColumn] = {}
    declared_names = []
    for stored in table.columns:
        column_options = get_options(options.columns, stored.name) or _NO_COLUMN_OPTIONS
        if column_options.ignore:
            continue
        role_name = role_names.get(stored.name)
        defaults = role_options.columns.get(role_name or "", _NO_COLUMN_OPTIONS)
        columns[stored.name] = _build_column(table.name, stored, role_name, column_options, defaults)
        if column_options.kind == "name" or stored.name.lower() == (options.named_by or "").lower():
            declared_names.append(stored.name)
    has_distance = "distance" in role_names.values() or any(
        column.name.lower() == "distance" for column in table.columns
    )
    if table.coordinates and not has_distance:
        role_name = "distance" if role == "places" else None
        distance = Column("distance", "number", unit="m")
        columns["distance"] = CatalogColumn(table.name, distance, "distance", (), role_name, is_computed_distance=True)

    inferred_label = singularize_noun(split_name(table.name))
    label, *synonyms = dict.fromkeys((*map(str.lower, options.nouns), inferred_label, *role_options.nouns))
    if role:
        name_columns = tuple(name for name, role_name in role_names.items() if role_name == KEY_COLUMN_NAMES[role][0])
    else:
        candidates = [column for column in columns.values() if (table.name, column.name) not in key_columns]
        name_columns = tuple(declared_names[:2]) or _infer_name_columns(inferred_label, candidates)
    summary = tuple(column.name for name in options.summary if (column := get_options(columns, name)))
    return CatalogTable(table, label, columns, name_columns, tuple(synonyms), role, summary)


def _build_column(
    table_name: str, stored: Column, role_name: str | None, options: ColumnOptions, defaults: ColumnOptions
) -> CatalogColumn:
    if not stored.examples and role_name in _ROLE_COLUMN_KINDS:  # an empty column has no cells to infer a kind from
        stored = replace(stored, kind=_ROLE_COLUMN_KINDS[role_name])
    words = (*options.words, split_name(stored.name), *options.low, *options.high, *defaults.words)
    label, *synonyms = dict.fromkeys(map(str.lower, words))
    order = (options.order or defaults.order) if stored.kind == "text" else ()
    ranks = tuple((rank,) if isinstance(rank, str) else rank for rank in order)
    return CatalogColumn(table_name, stored, label, tuple(synonyms), role_name, ranks)


def _infer_name_columns(table_label: str, columns: Sequence[CatalogColumn]) -> tuple[str, ...]:
    """Prefer a column whose label says that it is a name, then a first and a last name, then unique short text."""
    text_columns = {split_name(column.name): column.stored for column in columns if column.stored.kind == "text"}
    compact = {label.replace(" ", ""): column.name for label, column in text_columns.items()}
    noun = table_label.replace(" ", "")
    for label in ("name", "fullname", noun + "name"):
        if label in compact:
            return (compact[label],)
    first_name = next((name for label, name in compact.items() if _is_name_part(label, "first")), None)
    last_name = next((name for label, name in compact.items() if _is_name_part(label, "last")), None)
    if first_name and last_name:
        return first_name, last_name
    for label in ("title", noun + "title", noun):
        if label in compact:
            return (compact[label],)
    named = [name for label, name in compact.items() if label.endswith(("name", "title"))]
    unique = [
        column.name
        for column in text_columns.values()
        if column.is_unique and all(len(example) <= MAX_NAME_LENGTH for example in column.examples)
    ]
    return tuple([*named, *unique][:1])


def _is_name_part(compact_label: str, part: str) -> bool:
    endings = _FIRST_NAME_ENDINGS if part == "first" else _LAST_NAME_ENDINGS
    return compact_label in (part, "name" + part) or compact_label.endswith(endings)
