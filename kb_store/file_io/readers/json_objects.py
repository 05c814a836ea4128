"""Conversion of JSON objects to records: each key is a column, and nested objects are flattened."""

from collections.abc import Iterable, Iterator
from typing import Any

from rowtalk.kb_store.database.user_tables import normalize_name
from rowtalk.kb_store.file_io.sources import Record, Source, SourceTable, get_stored_name, quote_excerpt
from rowtalk.kb_store.parsing.cells import format_value, is_valid_text


class JsonNumber(str):
    """The source text of a JSON number with a fraction or an exponent."""


def read_objects(source: Source, items: Iterable[tuple[int, Any]]) -> SourceTable:
    """`items` pairs each object with its line number or array position."""
    table = SourceTable([get_stored_name(name) for name in source.columns], iter(()))
    index_by_key = {normalize_name(name): index for index, name in enumerate(table.columns)}

    def add_key(number: int, key: str) -> int:
        if not key.strip() or not is_valid_text(key):
            raise source.build_error(number, "a key is empty or is not text. Correct it.")
        index = index_by_key[key] = index_by_key.setdefault(normalize_name(key), len(table.columns))
        if index == len(table.columns):
            table.columns.append(get_stored_name(key))
            source.check_column_count(number, len(table.columns))
        return index

    def read_records() -> Iterator[Record]:
        for number, item in items:
            if not isinstance(item, dict):
                raise source.build_error(number, 'this is not an object. Write each row as {"column": "value"}.')
            cells: dict[int, str] = {}
            for key, value in _flatten_object(item, ""):
                index = index_by_key[key] if key in index_by_key else add_key(number, key)
                if index in cells:
                    raise source.build_error(number, f"an object has the key {quote_excerpt(key)} twice. Rename one.")
                if isinstance(value, JsonNumber):
                    table.typed_number_columns.add(index)
                cells[index] = format_value(value).strip()
            if any(cells.values()):
                yield number, [cells.get(index, "") for index in range(len(table.columns))]

    table.records = read_records()
    return table


def _flatten_object(item: dict[str, Any], prefix: str) -> Iterator[tuple[str, object]]:
    for key, value in item.items():
        if isinstance(value, dict):
            yield from _flatten_object(value, f"{prefix}{key}_")
        else:
            yield prefix + key, value
