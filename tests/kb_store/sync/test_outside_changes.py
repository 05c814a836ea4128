import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from kb_support import LARGE_TABLE_SQL, fetch_rows, find_nearest_name, find_values, index_table, run_script

from rowtalk.kb_store.errors import DatabaseLockedError, RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase

NEW_ROW = "INSERT INTO places (name, type, distance) VALUES ('Brandock', 'pharmacy', '800 m');"
RENAME_ROW = "UPDATE places SET name = 'Brandock' WHERE rowid = 14;"


@pytest.fixture(params=["memory", "cache", "file", "read-only file", "wal file"])
def kb(request, large_path):
    if request.param == "memory":
        run_script(large_path, "DELETE FROM places WHERE rowid > 50")
    if request.param.endswith("file"):
        index_table(large_path)
    if request.param == "wal file":
        run_script(large_path, "PRAGMA journal_mode = WAL")
    with KnowledgeBase.open(large_path, read_only=request.param == "read-only file") as kb:
        assert find_nearest_name(kb) == "Zelenko Chemist"
        yield kb


@pytest.mark.parametrize(
    "sql",
    [
        NEW_ROW,
        RENAME_ROW + "DELETE FROM places WHERE rowid = 7",
        RENAME_ROW + "UPDATE places SET distance = iif(rowid = 14, 1, 2) || ' km'",
        RENAME_ROW + "DELETE FROM places WHERE rowid < 9; VACUUM",
        "REPLACE INTO places (rowid, name, type, distance) VALUES (7, 'Brandock', 'pharmacy', '9 km')",
        RENAME_ROW + "UPDATE OR REPLACE places SET rowid = 7 WHERE rowid = 14",
        RENAME_ROW
        + "ALTER TABLE places DROP distance; ALTER TABLE places ADD distance;"
        + "UPDATE places SET distance = '1 km' WHERE rowid = 14",
        "ALTER TABLE places RENAME TO old; CREATE TABLE places AS SELECT * FROM old ORDER BY lat; DROP TABLE old;"
        + NEW_ROW,
    ],
    ids=["insert", "delete", "update all", "vacuum", "replace", "rowid", "alter", "recreate"],
)
def test_next_lookup_sees_the_change(kb, sql):
    version = kb.refresh()
    run_script(kb.path, sql)
    assert kb.refresh() != version
    assert find_nearest_name(kb) == "Brandock"
    assert find_values(kb, "to brandok") == ["Brandock"]


def test_swapping_columns_without_changing_a_row_invalidates_the_index(large_path):
    run_script(
        large_path,
        RENAME_ROW + "ALTER TABLE places ADD other; UPDATE places SET other = iif(rowid = 14, '1 km', distance)",
    )
    index_table(large_path)
    run_script(large_path, "ALTER TABLE places DROP distance; ALTER TABLE places RENAME other TO distance")
    with KnowledgeBase.open(large_path) as kb:
        assert find_nearest_name(kb) == "Brandock"


def test_restored_dump_with_renumbered_rows(large_path, tmp_path):
    run_script(large_path, "DELETE FROM places WHERE rowid < 5")
    index_table(large_path)
    ((version,),) = fetch_rows(large_path, "PRAGMA schema_version")
    run_script(large_path, f"VACUUM; PRAGMA schema_version = {version}")
    with KnowledgeBase.open(large_path) as kb:
        assert find_nearest_name(kb) == "Zelenko Chemist"
        assert find_values(kb, "zelenko chemist") == ["Zelenko Chemist"]


@pytest.mark.parametrize("replace_file", [os.replace, shutil.copyfile])
def test_file_is_replaced(kb, tmp_path, replace_file):
    run_script(tmp_path / "new.db", LARGE_TABLE_SQL + NEW_ROW)
    replace_file(tmp_path / "new.db", kb.path)
    assert find_nearest_name(kb) == "Brandock"


def test_idle_kb_keeps_no_wal_that_could_corrupt_a_replacement(tmp_path, large_path):
    path = tmp_path / "kb.db"
    run_script(path, "PRAGMA journal_mode = WAL; CREATE TABLE events (event)")
    with KnowledgeBase.open(path) as kb:
        kb.insert_row("events", {"event": "lunch"})
        run_script(path, "INSERT INTO events VALUES ('gym')")
        assert not os.path.exists(f"{path}-wal")
        os.replace(large_path, path)
        assert find_nearest_name(kb) == "Zelenko Chemist"
    assert fetch_rows(path, "PRAGMA integrity_check") == [("ok",)]


def test_commit_that_stays_in_the_wal_is_seen(large_path):
    run_script(large_path, "PRAGMA journal_mode = WAL")
    with closing(sqlite3.connect(large_path, isolation_level=None)) as writer, KnowledgeBase.open(large_path) as kb:
        for number in range(3):
            writer.execute("UPDATE places SET name = ? WHERE rowid = 7", [f"Shop{number}"])
            kb.refresh()
            assert find_values(kb, f"shop{number}") == [f"Shop{number}"]


def test_missing_file_is_an_error_until_it_returns(large_path, tmp_path):
    with KnowledgeBase.open(large_path) as kb:
        large_path.rename(tmp_path / "moved.db")
        with pytest.raises(RowtalkError, match="no KB file"):
            kb.refresh()
        assert not large_path.exists()
        run_script(tmp_path / "moved.db", NEW_ROW)
        (tmp_path / "moved.db").rename(large_path)
        assert find_nearest_name(kb) == "Brandock"


def test_locked_file_is_an_error_until_it_is_released(large_path, monkeypatch):
    monkeypatch.setattr("rowtalk.kb_store.database.connection.LOCK_WAIT_SECONDS", 0.01)
    with KnowledgeBase.open(large_path) as kb, closing(sqlite3.connect(large_path, isolation_level=None)) as writer:
        writer.executescript("BEGIN EXCLUSIVE;" + NEW_ROW)
        with pytest.raises(DatabaseLockedError):
            kb.refresh()
        writer.commit()
        assert find_nearest_name(kb) == "Brandock"


def test_index_is_not_updated_in_the_file_while_another_program_reads_it(large_path, monkeypatch):
    monkeypatch.setattr("rowtalk.kb_store.database.connection.LOCK_WAIT_SECONDS", 0.01)
    index_table(large_path)
    run_script(large_path, NEW_ROW)
    with closing(sqlite3.connect(large_path, isolation_level=None)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM places")
        with KnowledgeBase.open(large_path) as kb:
            assert find_nearest_name(kb) == "Brandock"


def test_schema_is_the_same_object_until_it_changes(tmp_path):
    path = tmp_path / "kb.db"
    run_script(path, "CREATE TABLE log (amount); CREATE TABLE other (a); INSERT INTO other VALUES (5), (5), (6), (7)")
    with KnowledgeBase.open(path) as kb:
        schema = kb.schema
        run_script(path, "INSERT INTO other VALUES (8)")
        kb.refresh()
        assert kb.schema is schema
        run_script(path, "INSERT INTO log VALUES ('$4')")
        kb.refresh()
        assert (schema.tables[0].columns[0].unit, kb.schema.tables[0].columns[0].unit) == (None, "$")


def test_view_that_reads_the_clock_is_reindexed_without_a_write():
    script = (
        "CREATE VIEW clock AS SELECT 'at' || strftime('%H%M%f', 'now') AS stamp; CREATE VIEW copy AS SELECT * "
        "FROM clock"
    )
    with KnowledgeBase.from_script(script) as kb:
        stamps, version = kb.complete_value("at", 5), kb.refresh()
        time.sleep(0.002)
        assert kb.refresh() != version
        assert set(stamps).isdisjoint(kb.complete_value("at", 5))


@settings(
    max_examples=4,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(st.tuples(st.integers(-3000, 5000), st.sampled_from(["pharmacy", "kiosk", None])), min_size=1, max_size=4)
)
@pytest.mark.parametrize("storage", ["file", "cache"])
def test_updated_index_agrees_with_the_table(large_path, storage, changes):
    if storage == "file":
        index_table(large_path)
    with KnowledgeBase.open(large_path) as kb:
        for rowid, place_type in changes:
            insert = (
                f"REPLACE INTO places (rowid, name, type, distance) VALUES ({rowid}, 'Stall', '{place_type}', '1 km')"
            )
            run_script(large_path, insert if place_type else f"DELETE FROM places WHERE rowid = {rowid}")
        kb.refresh()
        types = fetch_rows(large_path, "SELECT type FROM places GROUP BY 1 ORDER BY count(*) DESC, 1")
        assert kb.get_category_values("places", "type") == tuple(name for (name,) in types)
        for column, value in (("name", "Stall"), ("type", "kiosk"), ("type", "pharmacy")):
            condition, parameters = kb.get_value_filter_sql("places", column, "p", [value])
            expected = fetch_rows(large_path, f"SELECT rowid FROM places WHERE {column} = '{value}'")
            assert kb.execute(f"SELECT p._rowid_ FROM places p WHERE {condition} ORDER BY 1", parameters) == expected
