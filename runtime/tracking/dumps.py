"""Session dumps: a header, then the dialog state as compressed JSON. They do not depend on the model."""

import json
import struct
import zlib

import msgspec
from msgspec.structs import replace

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.tracking.migration.format_1 import migrate_format_1
from rowtalk.runtime.tracking.state import DialogState, drop_invalid_parts

DUMP_VERSION = 2
MAX_PAYLOAD_BYTES = 16 << 20

_MAGIC = b"rowtalk\0"
_HEADER = struct.Struct("<8sH16s")  # magic, version, and a model fingerprint that only format 1 uses


def write_dump(state: DialogState) -> bytes:
    """If the state exceeds MAX_PAYLOAD_BYTES, the older half of the undo stack is left out, repeatedly."""
    # The standard encoder keeps infinities and lone surrogates, which msgspec's does not.
    while len(payload := json.dumps(msgspec.to_builtins(state), separators=(",", ":")).encode()) > MAX_PAYLOAD_BYTES:
        if not state.undo_stack:
            raise RowtalkError(f"The session remembers more than {MAX_PAYLOAD_BYTES:,} bytes, so it cannot be saved.")
        state = replace(state, undo_stack=state.undo_stack[(len(state.undo_stack) + 1) // 2 :])
    return _HEADER.pack(_MAGIC, DUMP_VERSION, b"") + zlib.compress(payload)


def read_dump(dump: bytes, context: TurnContext) -> DialogState:
    """Read a dump of format 1 or 2. Whatever refers to a table or column that the KB lacks is forgotten."""
    try:
        magic, version, _ = _HEADER.unpack_from(dump)
        if magic != _MAGIC or version == 0:
            raise ValueError("invalid header")
        if version > DUMP_VERSION:
            raise RowtalkError(f"The session has format {version} and this rowtalk reads up to {DUMP_VERSION}.")
        decompressor = zlib.decompressobj()
        payload = decompressor.decompress(dump[_HEADER.size :], MAX_PAYLOAD_BYTES + 1)
        if not decompressor.eof or decompressor.unused_data:
            raise ValueError("truncated or oversized payload")
        state = (
            migrate_format_1(payload, context) if version == 1 else msgspec.convert(json.loads(payload), DialogState)
        )
        return drop_invalid_parts(state, context.catalog)
    except (
        ValueError,
        KeyError,
        OverflowError,
        RecursionError,
        struct.error,
        zlib.error,
        msgspec.MsgspecError,
    ) as error:
        raise RowtalkError("The saved session is damaged; start a new one.") from error
