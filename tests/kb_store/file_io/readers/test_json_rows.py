import json

import pytest
from source_files import read_rows, read_source

from rowtalk.kb_store.errors import RowtalkError

OBJECTS = [{"name": "A", "size": 1}, {"name": "B", "size": 2}]
EXPECTED = [["name", "size"], ["A", "1"], ["B", "2"]]


@pytest.mark.parametrize(
    "document", [OBJECTS, EXPECTED, {"count": 2, "data": {"items": OBJECTS}}, {"t": OBJECTS, "links": [{"a": 1}]}]
)
def test_rows_are_found_at_any_depth(tmp_path, document):
    assert read_rows(tmp_path / "t.json", json.dumps(document)) == EXPECTED


def test_sheet_option_selects_an_array(tmp_path):
    with pytest.raises(RowtalkError, match=r"--sheet: 'a\.x', 'b'"):
        read_rows(tmp_path / "t.json", json.dumps({"a": {"x": OBJECTS}, "b": [{"c": 1}]}))
    assert read_rows(tmp_path / "t.json", sheet="x") == EXPECTED


def test_nested_objects_are_flattened_and_keys_may_appear_late(tmp_path):
    rows = read_rows(tmp_path / "t.jsonl", '{"a": 4.50}\n\n{"b": {"c": ["x", 1]}, "A": null}\n')
    assert rows == [["a", "b_c"], ["4.50", ""], ["", "x, 1"]]


@pytest.mark.parametrize("content", ['[{"km": 1.234, "w": "4,5 kg"}]', '[["km", "w"], [1.234, "4,5 kg"]]'])
def test_typed_numbers_are_never_converted(tmp_path, content):
    assert read_rows(tmp_path / "t.json", content, decimal="comma")[1] == ["1.234", "4.5 kg"]


@pytest.mark.parametrize(
    ("file_name", "content", "cause"),
    [
        ("t.json", '[{"a": 1, "A": 2}]', "twice"),
        ("t.json", '[{"a": 1, "a": 2}]', "'a' twice"),
        ("t.json", "[" * 500_000, "nested"),
        ("t.json", '[{"a": "\\ud800"}]', "not text"),
        ("t.json", '{"count": 0, "items": []}', "no array of rows"),
        ("t.json", json.dumps([{f"c{number}": 1 for number in range(999)}]), "limit is 250"),
        ("t.jsonl", '{"a": 1}\n{"a": \n', "line 2"),
        ("t.jsonl", '{"a": 1}\n7\n', "not an object"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_json_is_rejected(tmp_path, file_name, content, cause):
    with pytest.raises(RowtalkError, match=cause):
        read_rows(tmp_path / file_name, content)


def build_feature(properties, geometry_type="Point", coordinates=(4.84, 45.764)):
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": geometry_type, "coordinates": coordinates},
    }


def format_collection(*features):
    return json.dumps({"type": "FeatureCollection", "features": features})


def test_geojson_properties_become_columns(tmp_path):
    content = format_collection(build_feature({"Name": "Well", "depth": 4}), build_feature({}, "LineString", []))
    rows, notes = read_source(tmp_path / "t.geojson", content)
    assert rows == [["name", "depth", "latitude", "longitude"], ["Well", "4", "45.764", "4.84"]]
    assert notes == ["Skipped features that are not a point or an area: 1."]


TAGS = {"name": "Volt", "amenity": "fuel", "addr:street": "Mill Road", "addr:housenumber": "7", "addr:city": "Ely"}
HSTORE = ",".join(f'"{key}"=>"{value}"' for key, value in TAGS.items())


@pytest.mark.parametrize("properties", [TAGS, {"tags": TAGS}, {"osm_id": "1", "name": None, "other_tags": HSTORE}])
def test_openstreetmap_tags_become_places(tmp_path, properties):
    area = build_feature({"amenity": "parking"}, "Polygon", [[[1, 2], [3, 2], [3, 4], [1, 2]]])
    features = [build_feature(properties), area, build_feature({"highway": "crossing"})]
    expected = [
        ["name", "type", "address", "cuisine", "phone", "website", "opening_hours", "latitude", "longitude"],
        ["Volt", "gas station", "7 Mill Road, Ely", "", "", "", "", "45.764", "4.84"],
        ["parking", "parking", "", "", "", "", "", "3.0", "2.0"],
    ]
    assert read_rows(tmp_path / "t.geojson", format_collection(*features)) == expected
    assert read_rows(tmp_path / "t.geojsonseq", "".join(f"\x1e{json.dumps(item)}\n" for item in features)) == expected


def test_projected_coordinates_are_rejected(tmp_path):
    with pytest.raises(RowtalkError, match="WGS 84"):
        read_rows(tmp_path / "t.geojson", format_collection(build_feature({}, "Point", [538786, 5742000])))
