"""Session dumps of a benchmark model: a header, then compressed JSON and the two dialog memories as raw floats.

The records are JSON arrays. Those of format 1 have further trailing elements, which decoding ignores.
"""

import json
import struct
import zlib

import msgspec
import numpy as np
from msgspec import Struct

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.benchmark.linking import Token
from rowtalk.runtime.benchmark.manifest import Schema
from rowtalk.runtime.benchmark.searches import ProvidedSearch, create_search, get_table
from rowtalk.runtime.benchmark.state import BenchmarkState
from rowtalk.runtime.reply import Row

DUMP_VERSION = 2
MAX_PAYLOAD_BYTES = 64 << 20
_MAGIC = b"rowtalk\0"
_HEADER = struct.Struct("<8sH16s")  # magic, version, the bundle's fingerprint
_FLOAT = np.dtype("<f4")


class _Link(Struct, array_like=True):
    table: str
    column: str
    values: tuple[str, ...]
    is_partial: bool
    is_from_lexicon: bool


class _Token(Struct, array_like=True):
    text: str
    words: tuple[str, ...]
    is_user: bool
    links: list[_Link]


class _Value(Struct, array_like=True):
    text: str


class _Query(Struct, array_like=True):
    verb: str
    table: str
    conditions: list[tuple[str, str, _Value]]  # column, operator, value


class _Search(Struct, array_like=True):
    query: _Query
    outcome: str
    turn_number: int
    rows: list[tuple[str, int, dict[str, str]]]


class _State(Struct, array_like=True):
    turn_count: int
    history: list[_Token]
    ages: tuple[int, ...]
    last_reply: list[_Token]
    searches: list[_Search]


def write_dump(state: BenchmarkState, fingerprint: str) -> bytes:
    history, last_reply = ([*map(_encode_token, tokens)] for tokens in (state.history, state.last_reply))
    record = _State(state.turn_count, history, state.ages, last_reply, [*map(_encode_search, state.searches)])
    memories = (state.history_memory, state.state_memory)
    floats = b"".join(memory.astype(_FLOAT).tobytes() for memory in memories if memory is not None)
    payload = json.dumps(msgspec.to_builtins(record)).encode() + b"\n" + floats
    return _HEADER.pack(_MAGIC, DUMP_VERSION, fingerprint.encode()) + zlib.compress(payload)


def read_dump(dump: bytes, fingerprint: str, schema: Schema) -> BenchmarkState:
    """The memories are activations of one network, so a dump opens only with the bundle that wrote it."""
    try:
        magic, version, dump_fingerprint = _HEADER.unpack_from(dump)
        if magic != _MAGIC or version == 0:
            raise ValueError("invalid header")
        if version > DUMP_VERSION:
            raise RowtalkError(f"The session has format {version} and this rowtalk reads up to {DUMP_VERSION}.")
        if dump_fingerprint != fingerprint.encode():
            raise RowtalkError("The session was saved with another model; open it with that one, or start a new one.")
        decompressor = zlib.decompressobj()
        payload = decompressor.decompress(dump[_HEADER.size :], MAX_PAYLOAD_BYTES)
        if not decompressor.eof or decompressor.unused_data:
            raise ValueError("truncated or oversized payload")
        return _decode_state(payload, schema)
    except (ValueError, KeyError, RecursionError, struct.error, zlib.error, msgspec.MsgspecError) as error:
        raise RowtalkError("The saved session is damaged; start a new one.") from error


def _decode_state(payload: bytes, schema: Schema) -> BenchmarkState:
    document, _, floats = payload.partition(b"\n")
    record = msgspec.convert(json.loads(document), _State)
    if len(record.ages) != len(record.history):
        raise ValueError("the ages do not match the history")
    history, last_reply = (tuple(map(_decode_token, tokens)) for tokens in (record.history, record.last_reply))
    searches = tuple(_decode_search(search, schema) for search in record.searches)
    memories = np.frombuffer(floats, _FLOAT).reshape(2, len(history), -1) if history else (None, None)
    return BenchmarkState(record.turn_count, history, record.ages, last_reply, searches, *memories)


def _encode_token(token: Token) -> _Token:
    links = [_Link(*column, (token.text,), False, not token.is_stored) for column in token.columns]
    return _Token(token.text, token.words, token.is_user, links)


def _decode_token(token: _Token) -> Token:
    columns = tuple((link.table, link.column) for link in token.links)
    return Token(token.text, token.words, token.is_user, columns, bool(columns) and not token.links[0].is_from_lexicon)


def _encode_search(search: ProvidedSearch) -> _Search:
    query = _Query("find", search.table.name, [(name, "=", _Value(text)) for name, text in search.conditions.items()])
    return _Search(query, "given", search.turn_number, [(row.table, row.rowid, dict(row.cells)) for row in search.rows])


def _decode_search(search: _Search, schema: Schema) -> ProvidedSearch:
    table = get_table(schema, search.query.table)
    rows = [
        Row(table.name, rowid, {column.name: cells.get(column.name, "") for column in table.columns})
        for _, rowid, cells in search.rows
    ]
    query = {column: value.text for column, _, value in search.query.conditions}
    return create_search(table, query, rows, search.turn_number)
