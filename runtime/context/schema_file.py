"""The schema file: a user's additions to the inferred schema. docs/schema-file.md documents each key."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from rowtalk.kb_store.database.schema import Schema, Table
from rowtalk.kb_store.errors import RowtalkError

MAX_SCHEMA_FILE_BYTES = 2_000_000
ROLE_COLUMN_NAMES = {
    "places": ("name", "type", "address", "distance", "traffic"),
    "restaurants": ("name", "food", "area", "price", "address", "phone", "postcode"),
    "weather": ("location", "date", "condition", "low", "high"),
    "events": ("event", "date", "time", "party", "room", "agenda", "end_time", "location", "recurrence"),
}


class ColumnOptions(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    kind: Literal["name", "category", "text", "number", "date", "time"] | None = None
    words: tuple[str, ...] = ()
    low: tuple[str, ...] = ()
    high: tuple[str, ...] = ()
    order: tuple[str | tuple[str, ...], ...] = ()
    spellings: tuple[tuple[str, ...], ...] = ()
    synonyms: dict[str, tuple[str, ...]] = {}
    references: str | None = None
    role: str | None = None
    ignore: bool = False
    # Reply templates of earlier schema files. They are accepted and have no effect.
    says: str = ""
    filter: str = ""
    as_noun: bool = False


class TableOptions(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    columns: dict[str, ColumnOptions] = {}
    nouns: tuple[str, ...] = ()
    summary: tuple[str, ...] = ()
    named_by: str | None = None
    role: Literal["places", "weather", "events", "restaurants", "none"] | None = None
    ignore: bool = False
    # Training options of earlier schema files. They are accepted and have no effect.
    lead: str = ""
    nearest: str = ""
    calendar: bool = False
    series: bool = False
    writable: bool = False


type SchemaFile = Mapping[str, TableOptions]  # by table name


def read_schema_file(path: str | Path) -> SchemaFile:
    """Read and validate the TOML file at `path`."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_SCHEMA_FILE_BYTES + 1)
    except OSError as error:
        raise RowtalkError(f"Cannot read the schema file {path}: {error.strerror}.") from error
    if len(content) > MAX_SCHEMA_FILE_BYTES:
        raise RowtalkError(f"The schema file {path} is larger than {MAX_SCHEMA_FILE_BYTES:,} bytes.")
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise RowtalkError(f"{path} is not valid TOML in UTF-8: {error}") from error
    return {name: _parse_table_options(name, fields, path) for name, fields in document.items()}


def _parse_table_options(table_name: str, fields: object, path: str | Path) -> TableOptions:
    try:
        return msgspec.convert(fields, TableOptions)
    except msgspec.ValidationError as error:
        raise RowtalkError(f"{path}, table {table_name}: {error}.") from error


def get_options[T](options_by_name: Mapping[str, T], name: str) -> T | None:
    """Look `name` up case-insensitively, as SQLite resolves identifiers."""
    return next((options for key, options in options_by_name.items() if key.lower() == name.lower()), None)


def check_schema_file(schema_file: SchemaFile, schema: Schema) -> None:
    """Raise a RowtalkError if `schema_file` names a table or column that `schema` lacks.

    `build_catalog` skips such entries, so that a schema change does not end a running session.
    """
    tables = {table.name: table for table in schema.tables}
    for table_name, options in schema_file.items():
        table = get_options(tables, table_name)
        if options.ignore:
            continue
        if table is None:
            raise RowtalkError(f"The schema file names the table {table_name}, which the KB does not have.")
        column_names = {column.name.lower() for column in table.columns} | {"distance"}
        listed = [name for name, column in options.columns.items() if not column.ignore]
        for name in (*listed, *options.summary, *filter(None, [options.named_by])):
            if name.lower() not in column_names:
                raise RowtalkError(f"The schema file names the column {table.name}.{name}, which the KB does not have.")
        for name, column in options.columns.items():
            if column.references and find_referenced_column(column.references, tables) is None:
                raise RowtalkError(
                    f'{table.name}.{name} references "{column.references}", which is not a table.column of the KB.'
                )
            if column.role and not any(column.role in names for names in ROLE_COLUMN_NAMES.values()):
                raise RowtalkError(f'{table.name}.{name} has the role "{column.role}", which is not a role column.')


def find_referenced_column(reference: str, tables: Mapping[str, Table]) -> tuple[str, str] | None:
    """Return the stored table and column names for `reference`, which is "table.column"."""
    for table in tables.values():
        for column in table.columns:
            if f"{table.name}.{column.name}".lower() == reference.lower():
                return table.name, column.name
    return None
