"""Building, updating and removing the indexes that are stored in a KB file. The caller holds a write transaction."""

import re
import sqlite3
from collections.abc import Sequence

from rowtalk.kb_store.database.connection import APPLICATION_ID, FILE, quote_identifier, read_pragma
from rowtalk.kb_store.database.schema_inspection import TableProfile, inspect_table
from rowtalk.kb_store.database.sql_functions import register_functions
from rowtalk.kb_store.database.user_tables import (
    INTERNAL_PREFIX,
    find_table,
    list_table_names,
    normalize_name,
    read_table_definitions,
)
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.index.change_log import create_triggers, find_pending_update
from rowtalk.kb_store.index.layout import MIN_INDEXED_ROWS, count_rows, is_indexable, plan_layout
from rowtalk.kb_store.index.table_index import (
    TableIndex,
    create_index,
    delete_index,
    list_internal_names,
    read_index_ids,
)
from rowtalk.kb_store.progress import Progress, ignore_progress

_FORMAT_1_MARKER = f"{INTERNAL_PREFIX}about_"  # followed by the name of the indexed table
_FORMAT_1_NAME = re.compile(
    rf"{INTERNAL_PREFIX}(?:about|log|logged|common|phrases|words|typos|keys|pin|insert|update|delete)_"
)


def build_index(db: sqlite3.Connection, table_name: str, progress: Progress = ignore_progress) -> bool:
    """Build or update the index of a table. Returns False if it needs none: it is small, a view or without rowids.

    The file is attached as `FILE`, or else is `main`. Format 1 indexes of all tables are migrated too.
    """
    schema = _get_schema_name(db)
    register_functions(db, db.execute("PRAGMA encoding").fetchone()[0])
    definition = find_table(db, table_name, schema)
    if definition is None:
        raise RowtalkError(f"The KB has no table {table_name}. See `rowtalk kb show`.")
    migrated_names = remove_format_1_indexes(db, schema)
    profiles = {
        table.name: inspect_table(db, table)
        for name in {definition.name, *migrated_names, *read_index_ids(db, schema)}
        if (table := find_table(db, name, schema))
    }
    for name, index_id in read_index_ids(db, schema).items():
        if name not in profiles:
            delete_index(db, schema, index_id)
    indexes = {name: _update_or_rebuild_index(db, schema, profiles[name], progress) for name in sorted(profiles)}
    for index in filter(None, indexes.values()):
        index.set_source_state(str(read_pragma(db, "schema_version", schema)))
    return indexes[definition.name] is not None


def rebuild_indexes(db: sqlite3.Connection, table_names: Sequence[str], progress: Progress) -> list[str]:
    """Build the indexes of `table_names`, or of all tables, from scratch. Returns the tables that got one."""
    names = table_names or [table.name for table in read_table_definitions(db)[0]]
    for name in names:
        drop_index(db, name)
    return [name for name in names if build_index(db, name, progress)]


def drop_index(db: sqlite3.Connection, table_name: str) -> None:
    """Remove the index of a table, if it has one."""
    schema = _get_schema_name(db)
    for name, index_id in read_index_ids(db, schema).items():
        if normalize_name(name) == normalize_name(table_name):
            delete_index(db, schema, index_id)


def drop_all_indexes(db: sqlite3.Connection, schema: str = FILE) -> None:
    """Remove all of rowtalk's tables and triggers, of any format."""
    remove_format_1_indexes(db, schema)
    _drop_objects(db, schema, keep_current_format=False)


def is_created_by_rowtalk(db: sqlite3.Connection, schema: str = FILE) -> bool:
    """Return whether the file has rowtalk's application id, or has none and a format 1 index on every table."""
    application_id = read_pragma(db, "application_id", schema)
    if application_id:
        return application_id == APPLICATION_ID
    indexed_names = _list_format_1_tables(db, schema)
    return bool(indexed_names) and set(list_table_names(db, schema)) <= set(indexed_names)


def remove_format_1_indexes(db: sqlite3.Connection, schema: str = FILE) -> list[str]:
    """Return the names of the tables that had one."""
    names = _list_format_1_tables(db, schema)
    if names:
        if is_created_by_rowtalk(db, schema):
            db.execute(f"PRAGMA {schema}.application_id = {APPLICATION_ID}")
        _drop_objects(db, schema, keep_current_format=True)
    return names


def _update_or_rebuild_index(
    db: sqlite3.Connection, schema: str, profile: TableProfile, progress: Progress
) -> TableIndex | None:
    index_id = read_index_ids(db, schema).get(profile.table.name)
    if index_id is not None:
        if update := find_pending_update(db, schema, index_id, profile):
            update.apply_changes(force_purge=True)
            return update.index
        delete_index(db, schema, index_id)
    if not is_indexable(profile) or count_rows(db, profile.definition.sql, MIN_INDEXED_ROWS) < MIN_INDEXED_ROWS:
        return None
    index = create_index(db, schema, profile.definition, plan_layout(db, profile))
    index.load_parts(progress)
    create_triggers(index)
    return index


def _list_format_1_tables(db: sqlite3.Connection, schema: str) -> list[str]:
    names = list_internal_names(db, schema, "table")
    return [name.removeprefix(_FORMAT_1_MARKER) for name in names if name.startswith(_FORMAT_1_MARKER)]


def _drop_objects(db: sqlite3.Connection, schema: str, *, keep_current_format: bool) -> None:
    for object_type in ("trigger", "index", "table"):
        # In name order, a virtual table precedes its shadow tables, which are dropped with it.
        for name in sorted(list_internal_names(db, schema, object_type)):
            if not keep_current_format or _FORMAT_1_NAME.match(name):
                db.execute(f"DROP {object_type} IF EXISTS {schema}.{quote_identifier(name)}")


def _get_schema_name(db: sqlite3.Connection) -> str:
    return FILE if any(name == FILE for _, name, _ in db.execute("PRAGMA database_list").fetchall()) else "main"
