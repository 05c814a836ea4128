import gzip
from pathlib import Path

import pytest
import sqlite_utils
from kb_support import fetch_rows, find_nearest_name, find_values, index_table, run_script

from rowtalk.kb_store.database.connection import open_for_writing
from rowtalk.kb_store.index.builder import drop_all_indexes, drop_index
from rowtalk.kb_store.knowledge_base import KnowledgeBase

FORMAT_1_FIXTURE = Path(__file__).parents[2] / "fixtures" / "kb-index-format-1.db.gz"  # written by commit 276775a


def list_internal_names(path):
    return fetch_rows(path, "SELECT name FROM sqlite_master WHERE name GLOB '_rowtalk_*'")


@pytest.fixture
def format_1_path(tmp_path):
    (tmp_path / "old.db").write_bytes(gzip.decompress(FORMAT_1_FIXTURE.read_bytes()))
    return tmp_path / "old.db"


def test_format_1_file_opens_unchanged(format_1_path):
    contents = format_1_path.read_bytes()
    with KnowledgeBase.open(format_1_path) as kb:
        assert [table.name for table in kb.schema.tables] == ["events", "places"]
        assert find_values(kb, "dr zelenko at brandock") == ["Dr Zelenko", "Brandock"]
        assert find_nearest_name(kb, "gas station") == "Voltara"
        assert kb.is_created_by_rowtalk
    assert format_1_path.read_bytes() == contents


def test_first_write_removes_format_1_with_its_copy_of_deleted_text(format_1_path):
    with KnowledgeBase.open(format_1_path) as kb:
        kb.delete_row("events", 1)
        assert kb.is_created_by_rowtalk
        assert find_values(kb, "dentist or gym") == ["gym"]
    run_script(format_1_path, "VACUUM")
    assert list_internal_names(format_1_path) == []
    assert b"zelenko" not in format_1_path.read_bytes().lower()


def test_indexing_one_table_migrates_all(format_1_path, cache_directory):
    run_script(format_1_path, "INSERT INTO places SELECT * FROM places;" * 10)
    index_table(format_1_path, "events")
    with KnowledgeBase.open(format_1_path) as kb:
        assert kb.is_indexed("places")
    assert not cache_directory.exists()
    assert not [name for (name,) in list_internal_names(format_1_path) if name.endswith(("_places", "_events"))]


@pytest.mark.parametrize("remove", [drop_all_indexes, lambda db: drop_index(db, "PLACES")])
def test_removal_leaves_only_the_users_objects(large_path, remove):
    index_table(large_path)
    with open_for_writing(large_path) as db:
        remove(db)
    assert fetch_rows(large_path, "SELECT name FROM sqlite_master") == [("places",)]


def test_small_table_gets_no_stored_index(tmp_path):
    run_script(tmp_path / "kb.db", "CREATE TABLE places (name); INSERT INTO places VALUES ('Voltara')")
    index_table(tmp_path / "kb.db")
    assert list_internal_names(tmp_path / "kb.db") == []


def test_index_does_not_block_a_transform(large_path):
    index_table(large_path)
    db = sqlite_utils.Database(large_path)
    db["places"].transform(drop=["lat"], rename={"lon": "rating"})
    db.close()
    with KnowledgeBase.open(large_path) as kb:
        assert find_nearest_name(kb) == "Zelenko Chemist"


@pytest.mark.parametrize("deleter", ["rowtalk", "another program"])
@pytest.mark.parametrize("storage", ["file", "cache"])
def test_deleted_text_leaves_the_index(large_path, cache_directory, deleter, storage):
    if storage == "file":
        index_table(large_path)
    with KnowledgeBase.open(large_path) as kb:
        if deleter == "rowtalk":
            kb.delete_row("places", 7)
        else:
            run_script(large_path, "DELETE FROM places WHERE rowid = 7")
        kb.refresh()
        assert find_values(kb, "zelenko chemist") == []
    run_script(large_path, "VACUUM")
    for path in (large_path, *cache_directory.glob("*.db")):
        assert b"elenko" not in path.read_bytes().lower()


def test_nearest_of_a_type_reads_an_index_in_order(large_path):
    with KnowledgeBase.open(large_path) as kb:
        source, key, rowid = kb.get_sorted_table_sql("places", "distance", "p", {"type": ["pharmacy"]})
        query = f"SELECT p.name FROM {source} ORDER BY {key} NULLS LAST, {rowid} LIMIT 1"
        assert kb.execute(query) == [("Zelenko Chemist",)]
        steps = kb._store.db.execute(f"EXPLAIN QUERY PLAN {query}")
        assert [step[3].split()[0] for step in steps] == ["SEARCH", "SEARCH"]
