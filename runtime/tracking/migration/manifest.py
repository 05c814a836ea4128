"""Converts the schema and synonyms of a command-writing bundle to a schema file."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.context.schema_file import ColumnOptions, SchemaFile, TableOptions


class _Column(Struct):
    name: str
    kind: str
    label: str
    ranks: tuple[tuple[str, ...], ...] = ()


class _Table(Struct):
    name: str
    label: str
    columns: tuple[_Column, ...]  # the first names a row


class _Schema(Struct):
    tables: tuple[_Table, ...]


class _Manifest(Struct):
    schema: _Schema
    synonyms: tuple[tuple[str, str, tuple[str, ...], tuple[str, ...]], ...] = ()  # table, column, spellings, phrases


def convert_legacy_manifest(manifest: Mapping[str, Any]) -> SchemaFile:
    """`manifest` is the parsed manifest.json. The result may name tables that a KB lacks."""
    try:
        parsed = msgspec.convert(manifest, _Manifest)
    except msgspec.ValidationError as error:
        raise RowtalkError(f"The bundle's manifest has no valid schema: {error}.") from error
    return {
        table.name: TableOptions(
            columns={column.name: _convert_column(column, table, parsed) for column in table.columns},
            nouns=(table.label,),
            named_by=table.columns[0].name if table.columns else None,
        )
        for table in parsed.schema.tables
    }


def _convert_column(column: _Column, table: _Table, manifest: _Manifest) -> ColumnOptions:
    groups = [
        (spellings, phrases)
        for table_name, column_name, spellings, phrases in manifest.synonyms
        if (table_name, column_name) == (table.name, column.name) and spellings
    ]
    return ColumnOptions(
        words=() if column.label == column.name else (column.label,),
        order=column.ranks,
        spellings=tuple(spellings for spellings, _ in groups if len(spellings) > 1),
        synonyms={spellings[0]: phrases for spellings, phrases in groups},
    )
