"""GeoJSON reader. Each point or area becomes a row, and OpenStreetMap tags become the columns of `places`."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from rowtalk.kb_store.database.user_tables import normalize_name
from rowtalk.kb_store.file_io.readers.json_objects import JsonNumber, read_objects
from rowtalk.kb_store.file_io.sources import Source, SourceTable
from rowtalk.kb_store.parsing.cells import format_value

_DETECTION_SAMPLE_SIZE = 1000
_OSM_ID = re.compile(r"(?:node|way|relation)/\d+|[nwra]\d+")
_OSM_ID_KEYS = {"@id", "osm_id", "osm_way_id", "other_tags"}
_OSM_TYPE_KEYS = ("amenity", "shop", "tourism", "leisure", "healthcare", "office", "craft", "historic", "aeroway")
_OSM_NAMED_TYPE_KEYS = ("railway", "highway", "public_transport", "place", "natural", "building")  # only if named
_OSM_TYPE_NAMES = {"fuel": "gas station", "doctors": "doctor", "convenience": "convenience store"}
_OSM_DETAIL_KEYS = ("cuisine", "phone", "website", "opening_hours")
_HSTORE_PAIR = re.compile(r'"((?:[^"\\]|\\.)*)"=>"((?:[^"\\]|\\.)*)"')


def is_feature(item: object) -> bool:
    return isinstance(item, dict) and item.get("type") == "Feature" and "geometry" in item


def read_features(source: Source, items: Iterator[tuple[int, Any]]) -> SourceTable:
    sample = list(islice(items, _DETECTION_SAMPLE_SIZE))
    is_osm = any(is_feature(item) and _is_osm_feature(item) for _, item in sample)

    def build_rows() -> Iterator[tuple[int, dict[str, Any]]]:
        skipped_counts: Counter[str] = Counter()
        for number, feature in chain(sample, items):
            if not is_feature(feature):
                raise source.build_error(number, "this is not a GeoJSON feature. Correct or remove it.")
            position = _get_position(source, number, feature["geometry"])
            properties = _build_place(_get_tags(feature)) if is_osm else _get_properties(feature)
            if position is None:
                skipped_counts["that are not a point or an area"] += 1
            elif properties is None:
                skipped_counts["with no OpenStreetMap tag of a place"] += 1
            else:
                yield (
                    number,
                    {key: value for key, value in properties.items() if normalize_name(key) not in position} | position,
                )
        table.notes += [f"Skipped features {reason}: {count:,}." for reason, count in skipped_counts.items()]

    table = read_objects(source, build_rows())
    table.is_normalized, table.default_name = is_osm, "places" if is_osm else None
    return table


def _get_position(source: Source, number: int, geometry: Any) -> dict[str, JsonNumber] | None:
    """Return the coordinates of a point, or the centre of an area's bounding box."""
    try:
        match geometry:
            case {"type": "Point", "coordinates": [_, _, *_] as point} | {"type": "MultiPoint", "coordinates": [point]}:
                longitude, latitude = point[:2]
            case {"type": "Polygon", "coordinates": [ring, *_]} | {
                "type": "MultiPolygon",
                "coordinates": [[ring, *_], *_],
            }:
                axes = ([float(vertex[axis]) for vertex in ring] for axis in (0, 1))
                longitude, latitude = (round((min(values) + max(values)) / 2, 7) for values in axes)
            case _:
                return None
        is_valid = abs(float(latitude)) <= 90 and abs(float(longitude)) <= 180
    except TypeError, ValueError, LookupError:
        is_valid = False
    if not is_valid:
        raise source.build_error(number, "the coordinates are not [longitude, latitude]. Export the file in WGS 84.")
    return {"latitude": JsonNumber(latitude), "longitude": JsonNumber(longitude)}


def _get_properties(feature: dict[str, Any]) -> dict[str, Any]:
    properties = feature.get("properties")
    return properties if isinstance(properties, dict) else {}


def _is_osm_feature(feature: dict[str, Any]) -> bool:
    tags = _get_tags(feature)
    has_osm_id = bool(_OSM_ID.fullmatch(str(feature.get("id")))) or not _OSM_ID_KEYS.isdisjoint(tags)
    has_osm_key = any(key.startswith("addr:") for key in tags) or ("amenity" in tags and "type" not in tags)
    return has_osm_key or (has_osm_id and _build_place(tags) is not None)


def _get_tags(feature: dict[str, Any]) -> dict[str, str]:
    """Merge the three layouts of OpenStreetMap tags: flat, under "tags", and GDAL's "other_tags" hstore."""
    properties = _get_properties(feature)
    nested = properties["tags"] if isinstance(properties.get("tags"), dict) else {}
    pairs = _HSTORE_PAIR.findall(format_value(properties.get("other_tags")))
    hstore = {key: re.sub(r"\\(.)", r"\1", value) for key, value in pairs}
    return {key: format_value(value) for key, value in (properties | nested | hstore).items() if value}


def _build_place(tags: dict[str, str]) -> dict[str, str] | None:
    type_keys = _OSM_TYPE_KEYS + _OSM_NAMED_TYPE_KEYS if "name" in tags else _OSM_TYPE_KEYS
    key = next((key for key in type_keys if tags.get(key, "no") != "no"), None)
    if key is None:
        return None
    value = tags[key].partition(";")[0]
    place_type = key if value == "yes" else _OSM_TYPE_NAMES.get(value, value.replace("_", " "))
    street = tags.get("addr:street") or tags.get("addr:place")
    street_address = street and f"{tags.get('addr:housenumber', '')} {street}".strip()
    details = {key: tags.get(key) or tags.get(f"contact:{key}", "") for key in _OSM_DETAIL_KEYS}
    details["cuisine"] = details["cuisine"].replace(";", ", ").replace("_", " ")
    return {
        "name": tags.get("name") or tags.get("brand") or tags.get("operator") or place_type,
        "type": place_type,
        "address": tags.get("addr:full") or ", ".join(filter(None, (street_address, tags.get("addr:city")))),
        **details,
    }
