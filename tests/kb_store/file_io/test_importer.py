import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner

from rowtalk.cli_chat.commands.kb import command
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.file_io.importer import import_file, open_source_in_memory
from rowtalk.kb_store.file_io.sources import Source
from rowtalk.kb_store.file_io.table_reader import read_table
from rowtalk.kb_store.knowledge_base import KnowledgeBase

SCHEMA = """
CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT UNIQUE, size REAL, doubled AS (size * 2));
CREATE TABLE child (t_id REFERENCES t ON DELETE CASCADE);
CREATE TABLE log (name);
CREATE VIEW names AS SELECT name FROM t;
CREATE INDEX t_size ON t (size);
INSERT INTO t VALUES (1, 'old', 1);
INSERT INTO child VALUES (1);
CREATE TRIGGER t_log AFTER INSERT ON t BEGIN INSERT INTO log VALUES (new.name); END;
"""


@pytest.fixture
def kb_path(tmp_path):
    with closing(sqlite3.connect(tmp_path / "kb.db")) as connection:
        connection.executescript(SCHEMA)
    return tmp_path / "kb.db"


def import_csv(kb_path, content, table_name="t", *, replace=False, **options):
    source_path = kb_path.with_name("source.csv")
    source_path.write_text(content)
    return import_file(kb_path, Source(source_path, **options), table_name, replace=replace)


def fetch_rows(kb_path, sql):
    with closing(sqlite3.connect(kb_path)) as connection:
        return connection.execute(sql).fetchall()


def test_append_with_renamed_and_omitted_columns(kb_path):
    import_csv(kb_path, "Title,junk,id,size\nInn,x,,\n", map={"title": "name", "junk": ""})
    assert fetch_rows(kb_path, "SELECT * FROM t") == [(1, "old", 1, 2), (2, "Inn", None, None)]


def test_replace_keeps_indexes_triggers_and_referencing_rows(kb_path):
    result = import_csv(kb_path, "id,name,doubled,colour\n1,new,9,red\n", replace=True)
    assert fetch_rows(kb_path, "SELECT * FROM t") == [(1, "new", None, None, "red")]
    assert fetch_rows(kb_path, "SELECT name FROM pragma_index_info('t_size')") == [("size",)]
    assert fetch_rows(kb_path, "SELECT * FROM log, child") == [("new", 1)]
    assert "size" in result.notes[0] and "generated" in result.notes[1]


@pytest.mark.parametrize(
    ("content", "table_name", "replace", "cause"),
    [
        ("error\ntoken expired\n", "t", True, "no column 'error'"),
        ("name,colour\nx,red\n", "t", False, "no column 'colour'"),
        ("id,name\n2,x\n", "t", True, "foreign key"),
        ("t_id\n7\n", "child", False, "foreign key"),
        ("id,name\n1,x\n2,x\n", "t", True, "UNIQUE"),
        ("id,name\n1,x\n2\n", "t", True, "line 3"),
        ("name\nx\n", "names", True, "is a view"),
        ("name\nx\n", "_rowtalk_x", False, "cannot be named"),
    ],
)
def test_rejected_import_changes_nothing(kb_path, content, table_name, replace, cause):
    original = kb_path.read_bytes()
    with pytest.raises(RowtalkError, match=cause):
        import_csv(kb_path, content, table_name, replace=replace)
    assert kb_path.read_bytes() == original


KILLED_IMPORT = """
import os, signal, sys
from pathlib import Path
from rowtalk.kb_store.file_io.table_writer import store_rows

def generate_rows():
    yield from ([f"{number:030000}"] for number in range(1800))  # exceeds the page cache
    os.kill(os.getpid(), signal.SIGKILL)

store_rows(Path(sys.argv[1]), "child", ["t_id"], generate_rows(), replace=True)
"""


def test_killed_import_leaves_the_old_rows(kb_path):
    assert subprocess.run([sys.executable, "-c", KILLED_IMPORT, kb_path], check=False).returncode == -signal.SIGKILL
    assert kb_path.stat().st_size > 1_000_000
    assert list(read_table(kb_path, "child")) == [["t_id"], ["1"]]


def test_rejected_import_and_missing_kb_create_no_file(tmp_path):
    with pytest.raises(RowtalkError, match="--dates"):
        import_csv(tmp_path / "kb.db", "day\n03/04/2027\n")
    with pytest.raises(RowtalkError, match="no KB file"):
        next(read_table(tmp_path / "kb.db", "t"))
    assert not (tmp_path / "kb.db").exists()


def test_open_source_in_memory(tmp_path):
    (tmp_path / "costs.csv").write_text("item;price\ntea;4,50\n")
    kb, notes = open_source_in_memory(Source(tmp_path / "costs.csv"))
    with closing(kb):
        assert kb.execute(f"SELECT * FROM {kb.get_table_sql('costs')}") == [("tea", "4.50")]
        assert not kb.is_writable
    assert len(notes) == 1 and len(list(tmp_path.iterdir())) == 1


def test_import_and_export_commands(tmp_path):
    def run_command(*arguments):
        return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False).stdout

    kb_path, source_path = tmp_path / "kb.db", tmp_path / "pets.csv"
    source_path.write_text("Name,Born\nRex,03/04/2020\n")
    assert run_command("import", kb_path, source_path, "--dates", "dmy") == "Imported 1 row into pets (name, born).\n"
    assert run_command("export", kb_path, "PETS") == "name,born\nRex,2020-04-03\n"
    with pytest.raises(RowtalkError, match="--force"):
        run_command("export", kb_path, "pets", "--out", source_path)
    with pytest.raises(RowtalkError, match="no table named cats"):
        run_command("export", kb_path, "cats")


def test_index_follows_append_and_replace(tmp_path):
    def find_values(word):
        with KnowledgeBase.open(kb_path) as kb:
            return [match.values for match in kb.match_values([word], frozenset())]

    kb_path, filler = tmp_path / "kb.db", "".join(f"item{number}\n" for number in range(2500))
    import_csv(kb_path, f"name\nZelenko\n{filler}")
    import_csv(kb_path, "name\nVoltara\n")
    assert find_values("zelenko") == [("Zelenko",)] and find_values("voltara") == [("Voltara",)]
    import_csv(kb_path, f"name\nQuillon\n{filler}", replace=True)
    assert find_values("quillon") == [("Quillon",)] and b"zelenko" not in kb_path.read_bytes().lower()
