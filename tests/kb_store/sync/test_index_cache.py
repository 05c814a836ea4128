import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from kb_support import LARGE_TABLE_SQL, find_nearest_name, find_values, index_table, run_script

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase


def open_and_list_stages(path, on_advance=lambda step_count: None):
    """Check a lookup in `path`, and return the progress stages of opening it."""
    stages = []

    @contextmanager
    def record_stage(stage, step_count):
        stages.append(stage)
        yield on_advance

    with KnowledgeBase.open(path, progress=record_stage) as kb:
        assert kb.is_indexed("places")
        assert find_nearest_name(kb) == "Zelenko Chemist"
        assert find_values(kb, "zelenko chemist") == ["Zelenko Chemist"]
    return stages


def test_index_is_built_once_and_is_private(large_path, cache_directory):
    contents = large_path.read_bytes()
    assert open_and_list_stages(large_path)
    assert open_and_list_stages(large_path) == []
    assert large_path.read_bytes() == contents
    assert {path.stat().st_mode & 0o077 for path in (cache_directory, *cache_directory.iterdir())} == {0}


def test_indexed_file_needs_no_cache_and_no_write(large_path, cache_directory):
    index_table(large_path)
    contents = large_path.read_bytes()
    assert open_and_list_stages(large_path) == []
    assert large_path.read_bytes() == contents
    assert not cache_directory.exists()


@pytest.mark.parametrize("distance", ["'1' || distance", "replace(distance, 'km', 'm')"])
def test_only_stale_parts_are_rebuilt(large_path, distance):
    open_and_list_stages(large_path)
    run_script(large_path, f"UPDATE places SET distance = {distance}")
    assert open_and_list_stages(large_path) == ["Indexing places: type, distance"]


def test_change_that_keeps_size_and_modification_time_is_detected(large_path):
    open_and_list_stages(large_path)
    status = large_path.stat()
    run_script(large_path, "UPDATE places SET name = 'Brandock' WHERE rowid = 7")
    os.utime(large_path, ns=(status.st_atime_ns, status.st_mtime_ns))
    with KnowledgeBase.open(large_path) as kb:
        assert find_values(kb, "brandock") == ["Brandock"]


def test_index_stays_in_memory_without_a_cache_directory(large_path, cache_directory):
    cache_directory.write_text("not a directory")
    assert open_and_list_stages(large_path)


@pytest.mark.parametrize("kept_byte_count", [0, 4096, 20_480])
def test_damaged_cache_file_is_replaced(large_path, cache_directory, kept_byte_count):
    open_and_list_stages(large_path)
    (cache_file,) = cache_directory.glob("*.db")
    contents = cache_file.read_bytes()
    cache_file.write_bytes(contents[:kept_byte_count].ljust(len(contents), b"x"))
    assert open_and_list_stages(large_path)


def test_cache_file_damaged_while_open_is_not_blamed_on_the_kb(large_path, cache_directory):
    open_and_list_stages(large_path)
    (cache_file,) = cache_directory.glob("*.db")
    with KnowledgeBase.open(large_path) as kb:
        contents = cache_file.read_bytes()
        cache_file.write_bytes(contents[:20_480].ljust(len(contents), b"x"))
        with pytest.raises(RowtalkError, match="cached index was damaged"):
            find_values(kb, "zelenko chemist")
        assert find_values(kb, "zelenko chemist") == ["Zelenko Chemist"]


def test_interrupted_build_is_restarted(large_path):
    def interrupt(step_count):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        open_and_list_stages(large_path, interrupt)
    assert open_and_list_stages(large_path)


def test_other_programs_can_write_during_a_build(large_path):
    open_and_list_stages(
        large_path, lambda step_count: run_script(large_path, "INSERT INTO places (name) VALUES ('Brandock')")
    )
    with KnowledgeBase.open(large_path) as kb:
        assert find_values(kb, "brandock") == ["Brandock"]


def test_concurrent_openings_share_one_build(large_path):
    with ThreadPoolExecutor(3) as pool:
        assert sum(map(bool, pool.map(open_and_list_stages, [large_path] * 3))) == 1


def test_cache_of_a_deleted_kb_is_removed(large_path, tmp_path, cache_directory):
    open_and_list_stages(large_path)
    large_path.unlink()
    run_script(tmp_path / "other.db", LARGE_TABLE_SQL)
    open_and_list_stages(tmp_path / "other.db")
    assert len(list(cache_directory.glob("*.db"))) == 1
