import pytest
from click.testing import CliRunner
from kb_support import LARGE_TABLE_SQL, fetch_rows, run_script

from rowtalk.cli_chat.commands import kb_inspection
from rowtalk.kb_store.errors import RowtalkError


@pytest.fixture
def path(tmp_path):
    script = """CREATE TABLE shops (id INTEGER PRIMARY KEY, name, distance);
    INSERT INTO shops VALUES (1, 'Vol' || char(27) || '[2J', '1.4 km'), (2, x'00ff', '30'),
        (3, NULL, 'far'), (4, 'Zed', '2 km');
    CREATE TABLE visits (shop_id, date); INSERT INTO visits VALUES (1, '25/03/2027'), (1, '03/04/2027');
    CREATE VIRTUAL TABLE notes USING fts5(a); CREATE TABLE notes_archive (a);
    CREATE VIEW broken AS SELECT * FROM missing"""
    run_script(tmp_path / "kb.db", script)
    return tmp_path / "kb.db"


def run_command(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def test_show_prints_aligned_rows_without_control_characters(path):
    assert run_command(kb_inspection.show, path, "SHOPS", "--rows", 3).output.splitlines() == [
        "shops: 4 rows",
        "  id  name       distance",
        "  1   Vol [2J    1.4 km",
        "  2   (2 bytes)  30",
        "  3              far",
    ]


def test_show_omits_only_shadow_tables(path):
    headings = [line for line in run_command(kb_inspection.show, path).output.splitlines() if ": " in line]
    assert headings == ["shops: 4 rows", "visits: 2 rows", "notes: 0 rows", "notes_archive: 0 rows"]
    with pytest.raises(RowtalkError, match="no table nope"):
        run_command(kb_inspection.show, path, "nope")


def test_check_prints_kinds_keys_and_problems(path):
    result = run_command(kb_inspection.check, path)
    assert result.exit_code == 0
    for expected in (
        "distance  number, in km",
        "date, day first",
        'distance has 1 cell without one clear number, such as "far"',
        'bare numbers, such as "30"',
        "visits(shop_id) -> shops(id), inferred",
        "broken: ignored",
    ):
        assert expected in result.output


def test_check_fails_without_tables(tmp_path):
    (tmp_path / "empty.db").touch()
    assert run_command(kb_inspection.check, tmp_path / "empty.db").exit_code == 1


def test_index_is_added_and_removed(path):
    run_script(path, LARGE_TABLE_SQL)
    objects = fetch_rows(path, "SELECT name FROM sqlite_master")
    assert "rowtalk kb index" in run_command(kb_inspection.check, path).output
    assert run_command(kb_inspection.index, path).output == "Indexed: places.\n"
    assert "rowtalk kb index" not in run_command(kb_inspection.check, path).output
    run_command(kb_inspection.index, path, "--remove")
    assert fetch_rows(path, "SELECT name FROM sqlite_master") == objects


def test_index_creates_no_file(tmp_path):
    with pytest.raises(RowtalkError, match="no KB file"):
        run_command(kb_inspection.index, tmp_path / "typo.db")
    assert list(tmp_path.iterdir()) == []
