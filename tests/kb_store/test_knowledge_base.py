import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from kb_support import fetch_rows, find_nearest_name, find_values, index_table, run_script

from rowtalk.kb_store.database.connection import open_for_writing
from rowtalk.kb_store.errors import QueryTimeoutError, RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase

SCRIPT = """
CREATE TABLE events (id INTEGER PRIMARY KEY, event NOT NULL UNIQUE ON CONFLICT REPLACE,
    status DEFAULT 'planned', size AS (length(event)));
CREATE TABLE guests (event_id REFERENCES events ON DELETE CASCADE, guest);
CREATE VIEW titles AS SELECT upper(event) || '!' AS title FROM events;
INSERT INTO events (event) VALUES ('dentist'), ('gym');
INSERT INTO guests VALUES (1, 'Zelenko');
"""


@pytest.fixture
def path(tmp_path):
    run_script(tmp_path / "kb.db", SCRIPT)
    return tmp_path / "kb.db"


@pytest.fixture(params=["file", "memory", "scratch"])
def kb(request, path):
    with KnowledgeBase.from_script(SCRIPT) if request.param == "memory" else KnowledgeBase.open(path) as kb:
        yield kb.scratch() if request.param == "scratch" else kb


def list_events(kb):
    return [event for (event,) in kb.execute(f"SELECT event FROM {kb.get_table_sql('events')} ORDER BY _rowid_")]


def test_writes_reach_queries_and_the_index(kb):
    version = kb.refresh()
    assert find_values(kb, "lunch with noor") == []
    with kb.transaction():
        kb.add_column("events", "party")
        rowid = kb.insert_row("events", {"event": "lunch"})
        kb.update_row("events", rowid, {"party": "Noor"})
        kb.delete_row("events", 2)
    assert kb.refresh() != version
    assert list_events(kb) == ["dentist", "lunch"]
    assert kb.get_row("events", rowid).items() >= {"id": 3, "status": "planned", "party": "Noor"}.items()
    assert kb.get_row("events", 2) is None
    assert {"lunch", "Noor"} <= set(find_values(kb, "lunch with noor"))
    assert "gym" not in find_values(kb, "gym")
    assert kb.get_category_values("events", "event") == ("dentist", "lunch")


def test_deleted_row_can_be_restored(kb):
    row = kb.get_row("events", 2)
    kb.delete_row("events", 2)
    assert kb.insert_row("events", row, rowid=2) == 2
    assert kb.get_row("events", 2) == row


def test_failed_transaction_rolls_back_rows_and_schema(kb):
    schema = kb.schema
    with pytest.raises(RowtalkError, match="NOT NULL"), kb.transaction():
        kb.create_table("notes", ["note"])
        kb.insert_row("notes", {"note": "milk"})
        kb.add_column("events", "party")
        kb.delete_row("events", 2)
        kb.insert_row("events", {})
    assert (kb.schema, list_events(kb), find_values(kb, "milk")) == (schema, ["dentist", "gym"], [])


def test_failed_inner_transaction_keeps_the_outer_one(kb):
    with kb.transaction():
        kb.insert_row("events", {"event": "lunch"})
        with pytest.raises(RowtalkError, match="no longer exists"), kb.transaction():
            kb.delete_row("events", 2)
            kb.delete_row("events", 99)
    assert list_events(kb) == ["dentist", "gym", "lunch"]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda kb: kb.insert_row("titles", {"title": "x"}), "is a view"),
        (lambda kb: kb.insert_row("missing", {}), "no table missing"),
        (lambda kb: kb.insert_row("events", {"nope": 1}), "no column nope"),
        (lambda kb: kb.insert_row("events", {"event": "x" * 32_001}), "longer than"),
        (lambda kb: kb.update_row("events", 99, {"event": "x"}), "no longer exists"),
        (lambda kb: kb.create_table("EVENTS", ["a"]), "already exists"),
    ],
)
def test_invalid_write_is_refused(kb, write, message):
    with pytest.raises(RowtalkError, match=message):
        write(kb)


def test_constraints_and_foreign_keys_apply(path):
    with KnowledgeBase.open(path) as kb:
        with pytest.raises(RowtalkError, match="UNIQUE"):
            kb.insert_row("events", {"event": "gym"})
        kb.delete_row("events", 1)
        assert find_values(kb, "zelenko at the dentist") == []
        assert fetch_rows(path, "SELECT count(*) FROM guests") == [(0,)]


def test_insert_that_a_trigger_discards_is_an_error():
    with (
        KnowledgeBase.from_script(
            SCRIPT + "CREATE TRIGGER t BEFORE INSERT ON events BEGIN SELECT RAISE(IGNORE); END"
        ) as kb,
        pytest.raises(RowtalkError, match="discarded"),
    ):
        kb.insert_row("events", {"event": "lunch"})


def test_scratch_writes_are_private(path):
    contents = path.read_bytes()
    with KnowledgeBase.open(path, read_only=True) as kb, kb.scratch() as first, kb.scratch() as second:
        first.insert_row("events", {"event": "lunch"})
        assert list_events(kb) == list_events(second) == ["dentist", "gym"]
        assert (find_values(first, "lunch"), find_values(second, "lunch")) == (["lunch"], [])
        assert second.schema is kb.schema
        with pytest.raises(RowtalkError, match="read-only"):
            kb.delete_row("events", 1)
    assert path.read_bytes() == contents


def test_scratch_of_a_scratch_keeps_defaults():
    with KnowledgeBase.from_script(
        """CREATE TABLE t (a DEFAULT word, b DEFAULT "two words", c DEFAULT (1 + 1), d DEFAULT -1)"""
    ) as kb:
        first = kb.scratch()
        first.insert_row("t", {})
        second = first.scratch()
        assert second.get_row("t", second.insert_row("t", {})) == {"a": "word", "b": "two words", "c": 2, "d": -1}
        assert (second.get_row("t", 1), first.get_row("t", 2)) == (first.get_row("t", 1), None)


def test_scratch_write_needs_no_lock_on_the_file(path):
    with KnowledgeBase.open(path) as kb, kb.scratch() as scratch, open_for_writing(path):
        scratch.delete_row("events", 1)
        assert list_events(scratch) == ["gym"]


def test_write_to_an_indexed_table_is_visible_inside_its_transaction(large_path):
    index_table(large_path)
    with KnowledgeBase.open(large_path) as kb:
        with kb.transaction():
            kb.insert_row("places", {"name": "Brandock", "type": "pharmacy", "distance": "1 km"})
            assert find_nearest_name(kb) == "Brandock"
        assert kb.is_indexed("places")
        assert find_nearest_name(kb) == "Brandock"


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM file.`events` WHERE _rowid_ = ?",
        "WITH x AS (SELECT ?) UPDATE events SET event = (SELECT * FROM x)",
        "DROP TABLE guests",
        "CREATE TEMP TABLE t (a)",
        "PRAGMA foreign_keys = OFF",
        "ATTACH ':memory:' AS other",
        "BEGIN",
        "SELECT 1; DELETE FROM guests",
    ],
)
def test_execute_is_read_only(path, sql):
    with KnowledgeBase.open(path) as kb:
        kb.delete_row("events", 2)  # prepares and caches a DELETE statement
        with pytest.raises(RowtalkError, match=r"authoriz|one statement"):
            kb.execute(sql, [1] * sql.count("?"))
        assert list_events(kb) == ["dentist"]


def test_table_named_like_a_shadow_table_is_read_only():
    with KnowledgeBase.from_script("CREATE TABLE tree_node (a); INSERT INTO tree_node VALUES (1)") as kb:
        with pytest.raises(RowtalkError, match="authoriz"):
            kb.execute("DELETE FROM tree_node")
        assert kb.execute("SELECT a FROM tree_node") == [(1,)]


def test_query_timeout_and_row_limit(kb, monkeypatch):
    monkeypatch.setattr("rowtalk.kb_store.limits.QUERY_TIMEOUT_SECONDS", 0.05)
    numbers = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT"
    with pytest.raises(QueryTimeoutError):
        kb.execute(f"{numbers} max(n) FROM r")
    assert kb.execute(f"{numbers} n FROM r", max_rows=2) == [(1,), (2,)]
    assert len(list(kb.iterate_rows(f"{numbers} n FROM r LIMIT 2500"))) == 2500


def test_threads_share_a_kb(kb):
    def add_event(number):
        kb.insert_row("events", {"event": f"task{number}"})
        return find_values(kb, f"task{number}")[0]

    with ThreadPoolExecutor(4) as pool:
        assert [value.lower().rstrip("!") for value in pool.map(add_event, range(12))] == [
            f"task{number}" for number in range(12)
        ]


def test_closed_kb_refuses_queries():
    kb = KnowledgeBase.from_script(SCRIPT)
    kb.close()
    with pytest.raises(RowtalkError, match="closed"):
        kb.execute("SELECT 1")


@pytest.mark.parametrize(("contents", "message"), [(None, "no KB file"), (b"name,type\n" * 200, "not a SQLite file")])
def test_invalid_file_is_refused(tmp_path, contents, message):
    if contents:
        (tmp_path / "kb.db").write_bytes(contents)
    with pytest.raises(RowtalkError, match=message):
        KnowledgeBase.open(tmp_path / "kb.db")
    assert len(list(tmp_path.iterdir())) == bool(contents)


def test_path_with_uri_characters_opens(path):
    with KnowledgeBase.open(path.rename(path.with_name("a b?mode=x#%41 é.db"))) as kb:
        assert list_events(kb) == ["dentist", "gym"]


def test_old_sqlite_is_refused(monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 40, 1))
    with pytest.raises(RowtalkError, match=r"needs SQLite 3\.43"):
        KnowledgeBase.from_script(SCRIPT)


def test_only_a_file_that_rowtalk_created_is_marked(path, tmp_path):
    for file_path, expected in ((path, False), (tmp_path / "new.db", True)):
        with open_for_writing(file_path) as db:
            db.execute("CREATE TABLE file.notes (note)")
        with KnowledgeBase.open(file_path) as kb:
            assert kb.is_created_by_rowtalk == expected


@pytest.mark.parametrize("journal_mode", ["DELETE", "WAL"])
def test_file_in_a_read_only_directory_opens(path, journal_mode):
    run_script(path, f"PRAGMA journal_mode = {journal_mode}")
    path.chmod(0o444)
    path.parent.chmod(0o555)
    try:
        with KnowledgeBase.open(path) as kb:
            assert (kb.is_writable, list_events(kb)) == (False, ["dentist", "gym"])
    finally:
        path.parent.chmod(0o755)


@pytest.mark.parametrize("journal_mode", ["DELETE", "WAL"])
def test_killed_process_keeps_committed_writes_only(large_path, journal_mode):
    index_table(large_path)
    run_script(large_path, f"PRAGMA journal_mode = {journal_mode}")
    program = """if True:
        import os, signal, sys
        from rowtalk.kb_store.knowledge_base import KnowledgeBase
        kb = KnowledgeBase.open(sys.argv[1])
        kb.insert_row("places", {"name": "Brandock", "type": "pharmacy", "distance": "2 km"})
        with kb.transaction():
            for _ in range(120):  # more than the page cache holds, so that uncommitted pages reach the disk
                kb.insert_row("places", {"name": "x" * 30_000, "type": "pharmacy", "distance": "1 km"})
            os.kill(os.getpid(), signal.SIGKILL)
    """
    assert subprocess.run([sys.executable, "-c", program, large_path], check=False).returncode == -signal.SIGKILL
    with KnowledgeBase.open(large_path) as kb:
        assert find_nearest_name(kb) == "Brandock"
    assert fetch_rows(large_path, "PRAGMA integrity_check") == [("ok",)]
