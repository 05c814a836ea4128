from datetime import datetime

import pytest
from kb_support import LARGE_TABLE_SQL, find_nearest_name, find_values, read_keys, run_script

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase


@pytest.mark.parametrize(
    ("cells", "kind", "unit", "keys"),
    [
        (["$10", "$40", "$4.50", "50 cents", "($3)"], "number", "$", [10, 40, 4.5, 0.5, -3]),
        (["$900K", "$1.2M", "$3 billion"], "number", "$", [900_000, 1_200_000, 3e9]),
        (["1.4 km", "30", "2 km", "800 m", "3 kg"], "number", "km", [1.4, 30, 2, 0.8, None]),
        (["30F", "41 °F", "0C"], "number", "f", [30, 41, 32]),
        (["4,5", "1,234", "1.200", "1.200,25"], "number", None, [4.5, 1.234, 1200, 1200.25]),
        (["1,234", "4.50", "13.10-", "-7", "1e3"], "number", None, [1234, 4.5, -13.1, -7, 1000]),
        ([1, 2.5, "", None, "n/a", "3"], "number", None, [1, 2.5, None, None, None, 3]),
        (["25:30", "9:15", "1:02:30"], "number", "min", [25.5, 9.25, 62.5]),
        (["4 stars", "1 star"], "number", None, [4, 1]),
        (["4.50", "12.30"], "number", None, [4.5, 12.3]),
        (["9:30 am", "2 pm", "14:05:00", "noon", "all day"], "time", None, [570, 840, 845, 720, None]),
        (
            ["2027-03-04", "5 March 2027", "2027-02-30", "2027-03-06T10:00"],
            "date",
            None,
            ["2027-03-04", "2027-03-05", None, "2027-03-06"],
        ),
        (["03/04/2027", "25/03/2027"], "date", None, ["2027-04-03", "2027-03-25"]),
        (["03/04/2027", "03/25/2027"], "date", None, ["2027-03-04", "2027-03-25"]),
        (["03/04/2027", "05/05/2027"], "date", None, [None, "2027-05-05"]),
        (["03/04/2027", "25/03/2027", "03/25/2027"], "date", None, [None, "2027-03-25", "2027-03-25"]),
        (["02134", "94305", ""], "text", None, ["02134", "94305", None]),
        (["12A", "14B", "3A"], "text", None, ["12A", "14B", "3A"]),
        (["7 Eleven", "12 Monkeys"], "text", None, ["7 Eleven", "12 Monkeys"]),
        (["+15551234567", "+15551234568"], "text", None, ["+15551234567", "+15551234568"]),
        ([b"\x00\xff"], "blob", None, [b"\x00\xff"]),
    ],
)
def test_kind_unit_and_keys(cells, kind, unit, keys):
    with KnowledgeBase.from_rows({"t": [{"value": cell} for cell in cells]}) as kb:
        (column,) = kb.schema.tables[0].columns
        assert (column.kind, column.unit, read_keys(kb, "t", "value")) == (kind, unit, keys)


def test_name_distinguishes_codes_and_durations():
    row = {"home_zip_code": "94305", "phone_bill": "45", "duration": "3:45", "start": "3:45"}
    with KnowledgeBase.from_rows({"t": [row]}) as kb:
        assert [column.kind for column in kb.schema.tables[0].columns] == ["text", "number", "number", "time"]


def test_time_of_day_of_dates_and_timestamps():
    timestamp = int(datetime(2027, 3, 4, 9, 30).timestamp())
    row = {
        "start": "2027-03-04 09:30:00",
        "created_at": timestamp,
        "updatedAt": timestamp * 1000,
        "population": timestamp,
    }
    with KnowledgeBase.from_rows({"t": [row]}) as kb:
        assert [column.has_time for column in kb.schema.tables[0].columns] == [True, True, True, False]
        for name in ("start", "created_at", "updatedAt"):
            query = f"SELECT {kb.get_key_sql('t', name, 't')}, {kb.get_time_key_sql('t', name, 't')} FROM t"
            assert kb.execute(query) == [("2027-03-04", 570)]


def test_empty_table_uses_declared_types():
    with KnowledgeBase.from_script(
        "CREATE TABLE t (a INTEGER NOT NULL, b DATETIME DEFAULT 0, c TEXT, d BLOB, e AS (a + 1))"
    ) as kb:
        a, b, *_, e = columns = kb.schema.tables[0].columns
    assert [column.kind for column in columns[:4]] == ["number", "date", "text", "blob"]
    assert (a.is_not_null, a.has_default, b.has_default, e.is_generated) == (True, False, True, True)


def test_categories_are_listed_most_common_first():
    rows = [{"size": size, "paid": index % 2} for index, size in enumerate(["S", "L", "L", "", None])]
    with KnowledgeBase.from_rows({"t": rows}) as kb:
        assert all(column.is_category for column in kb.schema.tables[0].columns)
        assert (kb.get_category_values("t", "size"), kb.get_category_values("t", "paid")) == (("L", "S"), ("0", "1"))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (("stop_lon", "stop_lat"), ("stop_lat", "stop_lon")),
        (("Latitude", "Longitude"), ("Latitude", "Longitude")),
        (("lat", "long_jump"), None),
    ],
)
def test_coordinates(names, expected):
    with KnowledgeBase.from_rows({"t": [dict.fromkeys(names, "4.5")]}) as kb:
        assert kb.schema.tables[0].coordinates == expected


def test_unusual_tables():
    script = """
    CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('alder');
    CREATE TABLE notes_archive (body); INSERT INTO notes_archive VALUES ('birch');
    CREATE VIRTUAL TABLE boxes USING rtree(id, x0, x1);
    CREATE TABLE "o`dd ""name" ("select", "a.b ?", "_rowid_"); INSERT INTO "o`dd ""name" VALUES ('cedar', '$4', 5);
    CREATE TABLE pairs (code PRIMARY KEY) WITHOUT ROWID; INSERT INTO pairs VALUES ('hazel');
    CREATE VIEW upper_pairs AS SELECT upper(code) || 'NUT' FROM pairs;
    CREATE VIEW broken AS SELECT * FROM missing;
    CREATE VIEW needs_function AS SELECT unknown_function(code) FROM pairs;
    """
    with KnowledgeBase.from_script(script) as kb:
        assert {table.name: (table.is_view, table.has_rowid) for table in kb.schema.tables} == {
            "notes": (False, True),
            "notes_archive": (False, True),
            "boxes": (False, True),
            'o`dd "name': (False, False),
            "pairs": (False, False),
            "upper_pairs": (True, False),
        }
        assert find_values(kb, "alder birch cedar hazel hazelnut") == ["alder", "birch", "cedar", "hazel", "HAZELNUT"]
        assert read_keys(kb, 'o`dd "name', "a.b ?") == [4]
        assert read_keys(kb, "notes", "body") == ["alder"]
        assert read_keys(kb, "boxes", "x0") == []


@pytest.mark.parametrize("row_limit", [10, 3000])
def test_invalid_utf_8_links_and_filters(row_limit):
    script = f"""DELETE FROM places WHERE rowid > {row_limit};
    UPDATE places SET name = CAST(x'4dfc6c6c6572204b696f736b' AS TEXT),
    distance = CAST(x'ff' AS TEXT) WHERE rowid = 3"""
    with KnowledgeBase.from_script(LARGE_TABLE_SQL + script) as kb:
        (match,) = kb.match_values(["kiosk"], ())
        condition, parameters = kb.get_value_filter_sql("places", "name", "p", match.values)
        assert kb.execute(
            f"SELECT p._rowid_, {kb.get_key_sql('places', 'distance', 'p')} FROM places p WHERE {condition}", parameters
        ) == [(3, None)]


def test_utf_16_file_and_extreme_rowids(tmp_path):
    extremes = (
        f"UPDATE places SET rowid = {2**63 - 1} WHERE rowid = 7; UPDATE places SET rowid = {-(2**63)} WHERE rowid = 8"
    )
    run_script(tmp_path / "kb.db", "PRAGMA encoding = 'UTF-16le';" + LARGE_TABLE_SQL + extremes)
    with KnowledgeBase.open(tmp_path / "kb.db") as kb:
        assert find_nearest_name(kb) == "Zelenko Chemist"
        assert find_values(kb, "zelenko chemist") == ["Zelenko Chemist"]


def test_view_that_fails_after_its_sample_does_not_prevent_opening():
    view = "CREATE VIEW parsed AS SELECT json(iif(rowid < 1500, json_quote(name), name)) AS name FROM places"
    with KnowledgeBase.from_script(LARGE_TABLE_SQL + view) as kb:
        assert "Zelenko Chemist" in find_values(kb, "zelenko chemist")


def test_unknown_collation_and_module_do_not_prevent_opening(large_path):
    run_script(
        large_path,
        """CREATE TABLE small (title); INSERT INTO small VALUES ('Brandock'); PRAGMA writable_schema = ON;
        UPDATE sqlite_master SET sql = replace(sql, '(name, type,', '(name COLLATE custom, type COLLATE custom,');
        UPDATE sqlite_master SET sql = replace(sql, '(title', '(title COLLATE custom');
        INSERT INTO sqlite_master VALUES ('table', 'vec', 'vec', 0, 'CREATE VIRTUAL TABLE vec USING vec0(a)')""",
    )
    with KnowledgeBase.open(large_path) as kb:
        assert [table.name for table in kb.schema.tables] == ["places", "small"]
        assert find_values(kb, "zelenko chemist or brandock") == ["Zelenko Chemist", "Brandock"]
        assert find_nearest_name(kb) == "Zelenko Chemist"
        assert kb.get_category_values("small", "title") == tuple(read_keys(kb, "small", "title")) == ("Brandock",)


def test_endless_view_is_ignored(monkeypatch):
    monkeypatch.setattr("rowtalk.kb_store.limits.QUERY_TIMEOUT_SECONDS", 0.05)
    script = (
        "CREATE TABLE t (a); CREATE VIEW v AS WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) "
        "SELECT max(n) FROM r"
    )
    with KnowledgeBase.from_script(script) as kb:
        assert [table.name for table in kb.schema.tables] == ["t"]


@pytest.mark.parametrize(
    ("table_count", "column_count", "message"), [(1001, 1, "1,001 tables"), (11, 2000, "22,000 columns")]
)
def test_schema_limits(tmp_path, table_count, column_count, message):
    columns = ", ".join(f"c{number}" for number in range(column_count))
    statements = "".join(f"CREATE TABLE t{number} ({columns});" for number in range(table_count))
    run_script(tmp_path / "kb.db", f"BEGIN; {statements} COMMIT")
    with pytest.raises(RowtalkError, match=message):
        KnowledgeBase.open(tmp_path / "kb.db")
