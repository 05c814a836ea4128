"""Limits on input size and on run time."""

MAX_CELL_CHARACTERS = 32_000
MAX_LINE_CHARACTERS = 1_000_000
MAX_COLUMNS = 250
MAX_JSON_BYTES = 50_000_000  # a JSON document is parsed whole; JSON Lines has no such limit
LOCK_WAIT_SECONDS = 2.0
QUERY_TIMEOUT_SECONDS = 10.0
MAX_TABLES = 1000
MAX_SCHEMA_COLUMNS = 20_000  # over all tables of a file
MIN_SQLITE_VERSION = (3, 43, 0)  # FTS5's contentless_delete option
