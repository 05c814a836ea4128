import json
import sqlite3
import stat
from contextlib import closing

import openpyxl
import pytest
from source_files import read_rows

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.file_io.atomic_write import write_atomically
from rowtalk.kb_store.file_io.exporter import export_rows

VALUES = ["=1+1", "+49 30 123", "@x", "-3", "'=quoted", "007", 'a,"b"\nc;é', "_x000D_", "a\x1bb"]


@pytest.mark.parametrize("extension", ["csv", "tsv", "json", "jsonl", "xlsx"])
def test_export_imports_unchanged(tmp_path, extension):
    path, table = tmp_path / f"t.{extension}", [["name", "floors"], *([value, "1,2"] for value in VALUES)]
    assert export_rows(path, table[0], table[1:]) == len(VALUES)
    assert read_rows(path) == table


def test_no_cell_becomes_a_formula(tmp_path):
    for extension in ("csv", "xlsx"):
        export_rows(tmp_path / f"t.{extension}", ["name"], [[value] for value in VALUES])
    assert (tmp_path / "t.csv").read_text("utf-8-sig").splitlines()[1:5] == ["'=1+1", "'+49 30 123", "'@x", "-3"]
    assert {cell.data_type for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active for cell in row} == {"s"}


def test_exported_workbook_is_not_converted_on_import(tmp_path):
    export_rows(tmp_path / "t.xlsx", ["size (km)", "code"], [["4,5", "03/04/2027"]])
    assert read_rows(tmp_path / "t.xlsx") == [["size (km)", "code"], ["4,5", "03/04/2027"]]


def test_typed_values_and_repeated_names(tmp_path):
    export_rows(tmp_path / "t.json", ["name", "Name", "data"], [(None, 1.5, b"\x01")])
    assert json.loads((tmp_path / "t.json").read_text()) == [{"name": "", "Name_2": "1.5", "data": "01"}]


def test_sqlite_file_is_not_overwritten_and_limits_the_mode(tmp_path):
    kb_path = tmp_path / "kb.db"
    with closing(sqlite3.connect(kb_path)) as connection:
        connection.execute("CREATE TABLE t (a)")
    kb_path.chmod(0o600)
    with pytest.raises(RowtalkError, match="SQLite file"):
        export_rows(kb_path, ["a"], [])
    export_rows(tmp_path / "t.csv", ["a"], [], kb_path=kb_path)
    assert stat.S_IMODE((tmp_path / "t.csv").stat().st_mode) == 0o600


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_atomic_write_preserves_the_mode_and_a_symbolic_link(tmp_path, mode):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch()
    target.chmod(mode)
    link.symlink_to(target)
    with write_atomically(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), target.read_text(), stat.S_IMODE(target.stat().st_mode)) == (True, "new", mode)


def test_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "t").write_text("old")
    with pytest.raises(RowtalkError, match="No space"), write_atomically(tmp_path / "t"):
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
