import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from kb_support import LARGE_TABLE_SQL, fetch_rows, index_table, run_script

from rowtalk.kb_store.database.sql_functions import compute_distance
from rowtalk.kb_store.knowledge_base import KnowledgeBase

EDGE_ROWS = """INSERT INTO places (name, type, lat, lon)
VALUES ('north pole', 'pharmacy', 90, 0), ('east', 'pharmacy', 0, 180),
('west', 'car wash', '0.0', '-179.9999'), ('no position', 'pharmacy', '', NULL),
('invalid', 'pharmacy', 200, 5), ('no type', NULL, 0, 179);"""


@pytest.fixture(scope="module", params=["scan", "rtree"])
def kb(request):
    truncation = "DELETE FROM places WHERE rowid > 300;" * (request.param == "scan")
    with KnowledgeBase.from_script(LARGE_TABLE_SQL + truncation + EDGE_ROWS) as kb:
        assert kb.is_indexed("places") == (request.param == "rtree")
        yield kb


def find_rowids_within(kb, latitude, longitude, radius_m, place_type=None, *, use_box=True):
    distance, distance_parameters = kb.get_distance_sql("places", "p", latitude, longitude)
    categories = {"type": [place_type]} if place_type else {}
    box, box_parameters = (
        kb.get_bounding_box_sql("places", "p", latitude, longitude, radius_m, categories) if use_box else ("1", ())
    )
    query = (
        f"SELECT p._rowid_ FROM {kb.get_table_sql('places')} p WHERE {box} AND {distance} <= ? "
        f"AND (? IS NULL OR type = ?) ORDER BY 1"
    )
    return kb.execute(query, [*box_parameters, *distance_parameters, radius_m, place_type, place_type])


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.floats(-90, 90),
    st.floats(-180, 180),
    st.sampled_from([5e5, 2e6, 9e6, 2.1e7]),
    st.sampled_from([None, "pharmacy"]),
)
@example(89.9999, 120, 100, "pharmacy")
@example(0, -180, 100, None)
@example(0, 179.9999, 100, "car wash")
def test_bounding_box_loses_no_row(kb, latitude, longitude, radius_m, place_type):
    expected = find_rowids_within(kb, latitude, longitude, radius_m, place_type, use_box=False)
    assert find_rowids_within(kb, latitude, longitude, radius_m, place_type) == expected


def test_circle_crosses_the_antimeridian_and_the_pole(kb):
    assert len(find_rowids_within(kb, 0, -180, 100)) == 2
    assert len(find_rowids_within(kb, 89.9999, 120, 100)) == 1


def test_distance_from_paris_to_lyon():
    assert compute_distance(48.8566, 2.3522, 45.764, 4.8357) == pytest.approx(391_500, abs=500)


def test_packed_rtree_is_valid_before_and_after_updates(large_path):
    index_table(large_path)
    ((rtree_name,),) = fetch_rows(large_path, "SELECT name FROM sqlite_master WHERE sql LIKE '%USING rtree%'")
    assert fetch_rows(large_path, f"SELECT rtreecheck('{rtree_name}')") == [("ok",)]
    with KnowledgeBase.open(large_path) as kb:
        run_script(
            large_path,
            "UPDATE places SET lat = 45.76, lon = 4.84 WHERE rowid = 1500; DELETE FROM places WHERE rowid < 900",
        )
        kb.refresh()
        assert find_rowids_within(kb, 45.76, 4.84, 10) == [(1500,)]
    assert fetch_rows(large_path, f"SELECT rtreecheck('{rtree_name}'), count(*) FROM {rtree_name}") == [("ok", 1201)]
