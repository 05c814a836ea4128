"""Distances from the position and from a row."""

import math
import random
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from query_support import create_context, get_column_values, run_text

from rowtalk.kb_store.index.builder import build_index
from rowtalk.kb_store.index.layout import MIN_INDEXED_ROWS
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.query import errors

POSITIONS = [(90, 0), (-89.99, 120), (0, 180), (10, -179.99), (45, 5), (-45, -175)]


def compute_angle(place, position):
    first, second = math.radians(place["latitude"]), math.radians(position[0])
    longitude_gap = math.radians(place["longitude"] - position[1])
    return math.acos(math.sin(first) * math.sin(second) + math.cos(first) * math.cos(second) * math.cos(longitude_gap))


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    rng = random.Random(0)
    centres = [(89.9, 0), (-89.9, 0), (0, 180), (10, 180), (45, 5)]
    places = [
        {
            "name": f"Place {index}",
            "type": "observatory" if index in (4, 9) else rng.choice(("cafe", "bank")),
            "rating": f"{index * 7919 % 100_003}%" if index % 10 else "",
            "latitude": latitude + rng.uniform(-0.1, 0.1),
            "longitude": (longitude + rng.uniform(-1, 1) * (180 if abs(latitude) > 80 else 0.1) + 180) % 360 - 180,
        }
        for index in range(MIN_INDEXED_ROWS + 100)
        for latitude, longitude in [centres[index % len(centres)]]
    ]
    path = tmp_path_factory.mktemp("world") / "places.db"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE places (name TEXT, type TEXT, latitude REAL, longitude REAL, rating TEXT)")
        db.executemany("INSERT INTO places VALUES (:name, :type, :latitude, :longitude, :rating)", places)
        build_index(db, "places")
    with KnowledgeBase.open(path) as kb:
        assert kb.is_indexed("places")
        yield create_context(kb), places


@pytest.mark.parametrize("position", POSITIONS)
@pytest.mark.parametrize("place_type", ["cafe", "observatory"])
def test_nearest_rows_equal_brute_force(position, place_type, world):
    context, places = replace(world[0], position=position), world[1]
    nearest = sorted(
        (place for place in places if place["type"] == place_type), key=lambda place: compute_angle(place, position)
    )
    names = [place["name"] for place in nearest]
    query = f'select name from places where type = "{place_type}"'
    assert get_column_values(query, context) == names[:1]
    assert get_column_values(f"{query} order by distance limit 3 offset 1", context) == names[1:4]
    assert run_text(query, context, skip_count=1).rows == ((names[1],),)
    within_count = sum(compute_angle(place, position) * 6371.0088 < 6 for place in nearest)
    assert get_column_values(f'select count(*) from places where type = "{place_type}" and distance < 6', context) == [
        within_count
    ]


@pytest.mark.parametrize("direction", ["asc", "desc"])
def test_an_indexed_sort_equals_brute_force(direction, world):
    context, places = world
    ratings = [int(place["rating"][:-1]) for place in places if place["type"] == "bank" and place["rating"]]
    expected = [f"{rating}%" for rating in sorted(ratings, reverse=direction == "desc")[:3]]
    query = f'select rating from places where type = "bank" order by rating {direction} limit 3'
    assert get_column_values(query, context) == expected


def test_a_named_place_is_found_far_from_the_position(world):
    context = replace(world[0], position=(45, 5))
    assert get_column_values('select name from places where name = "Place 11"', context) == ["Place 11"]


def test_near_measures_from_another_row_and_omits_it(roles):
    result = run_text('select name, distance from places near (select * from places where type = "museum")', roles)
    assert result.rows[0] == ("Museum Garage", pytest.approx(111, abs=1))
    assert (result.origin, result.units[1]) == ((45.11, 5), "m")


def test_a_bare_radius_is_in_the_host_unit(roles):
    text = "select count(*) from places where distance < 2"
    assert get_column_values(text, roles) == [1]
    assert get_column_values(text, replace(roles, units="imperial")) == [2]


def test_missing_position_and_origin(roles):
    context = replace(roles, position=None)
    assert get_column_values('select * from places where type = "museum"', context) == ["City Museum"]
    with pytest.raises(errors.MissingPositionError):
        run_text("select * from places order by distance limit 1", context)
    with pytest.raises(errors.MissingOriginError):
        run_text('select * from places near (select * from places where name = "Nowhere Fuel")', context)


def test_near_names_the_table_without_coordinates(roles):
    with pytest.raises(errors.MissingOriginError, match="restaurants"):
        run_text('select * from restaurants near (select * from places where type = "museum")', roles)


def test_a_position_overrides_a_stored_distance():
    places = [
        {"name": "North", "distance": "1 mile", "latitude": 46, "longitude": 5},
        {"name": "South", "distance": "9 miles", "latitude": 45, "longitude": 5},
    ]
    with KnowledgeBase.from_rows({"places": places}) as kb:
        assert run_text("select name, distance from places", create_context(kb)).rows[0] == ("North", "1 mile")
        moved = run_text("select name, distance from places", create_context(kb, position=(45.1, 5)))
    assert (moved.rows[0], moved.units[1]) == (("South", pytest.approx(6.91, abs=0.01)), "mi")
