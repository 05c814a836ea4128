"""JSON and JSON Lines reader."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from rowtalk.kb_store.database.user_tables import normalize_name
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.file_io.readers.geojson import is_feature, read_features
from rowtalk.kb_store.file_io.readers.grid import read_grid
from rowtalk.kb_store.file_io.readers.json_objects import JsonNumber, read_objects
from rowtalk.kb_store.file_io.sources import Source, SourceTable, quote_excerpt
from rowtalk.kb_store.limits import MAX_JSON_BYTES
from rowtalk.kb_store.parsing.cells import format_value

_RECORD_SEPARATOR = "\x1e"  # precedes each line of a JSON text sequence (RFC 7464)


def read_json_lines(source: Source) -> SourceTable:
    decoder = _build_decoder()
    lines = enumerate(source.read_lines(), start=1)
    items = (
        (number, _decode(source, decoder, line.lstrip(_RECORD_SEPARATOR), number))
        for number, line in lines
        if line.strip()
    )
    return _read_items(source, items)


def read_json(source: Source, table_name: str) -> SourceTable:
    """Read an array of objects, arrays or GeoJSON features, at the top level or under any path of keys."""
    if source.path.stat().st_size > MAX_JSON_BYTES:
        raise source.build_error(None, f"a JSON file may have {MAX_JSON_BYTES:,} bytes. Save it as JSON Lines or CSV.")
    document = _decode(source, _build_decoder(), "".join(source.read_lines(MAX_JSON_BYTES)), None)
    path, items = _select_array(source, document, table_name) if isinstance(document, dict) else ("", document)
    if not isinstance(items, list):
        raise source.build_error(None, "there is no array of rows in it. Write the rows as [{...}, {...}].")
    if items and all(isinstance(item, list) for item in items):
        rows = ([format_value(cell).strip() for cell in item] for item in items)
        table = read_grid(source, ((number, cells) for number, cells in enumerate(rows, start=1) if any(cells)))
        table.typed_number_columns = {
            index for item in items for index, cell in enumerate(item) if isinstance(cell, JsonNumber)
        }
    else:
        table = _read_items(source, enumerate(items, start=1))
    if path and path != "features":
        table.notes.append(f"Read the rows under {quote_excerpt(path)}.")
    return table


def _read_items(source: Source, items: Iterable[tuple[int, Any]]) -> SourceTable:
    items = iter(items)
    if first := next(items, None):
        items = chain([first], items)
    return read_features(source, items) if first and is_feature(first[1]) else read_objects(source, items)


def _select_array(source: Source, document: dict[str, Any], table_name: str) -> tuple[str, object]:
    """Return the key path and the items of the array that contains the rows."""
    if is_feature(document):
        return "", [document]
    arrays = dict(_find_object_arrays(document, ""))
    expected = normalize_name(source.sheet or table_name)
    matches = [path for path in arrays if expected in (normalize_name(path), normalize_name(path.rpartition(".")[2]))]
    if len(matches) == 1:
        return matches[0], arrays[matches[0]]
    if arrays and (source.sheet or len(arrays) > 1):
        raise source.build_error(
            None, f"choose one of its arrays with --sheet: {', '.join(map(quote_excerpt, arrays))}."
        )
    if arrays:
        return arrays.popitem()
    is_single_row = not any(isinstance(value, dict | list) for value in document.values())
    return "", [document] if is_single_row else None


def _find_object_arrays(node: dict[str, Any], prefix: str) -> Iterator[tuple[str, list[Any]]]:
    for key, value in node.items():
        if isinstance(value, dict):
            yield from _find_object_arrays(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield prefix + key, value


class _DuplicateKeyError(Exception):
    pass


def _build_object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _DuplicateKeyError(next(key for key, _ in pairs if members.pop(key, pairs) is pairs))
    return members


def _build_decoder() -> json.JSONDecoder:
    # Numbers stay text, so that 4.50 keeps its digits. Data frames write an empty cell as NaN.
    return json.JSONDecoder(
        parse_float=JsonNumber,
        parse_int=str,
        parse_constant=lambda name: None if name == "NaN" else name,
        object_pairs_hook=_build_object,
    )


def _decode(source: Source, decoder: json.JSONDecoder, text: str, line_number: int | None) -> Any:
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        advice = "if it is one document, give --format json" if line_number else "for JSON Lines, give --format jsonl"
        raise RowtalkError(
            f"{source.path}, line {line_number or error.lineno}: invalid JSON ({error.msg}). Correct it, or {advice}."
        ) from None
    except _DuplicateKeyError as error:
        raise source.build_error(line_number, f"an object has the key {quote_excerpt(str(error))} twice.") from None
