import random

import pytest

from rowtalk.export.simulator.databases import generate_role_database


@pytest.mark.parametrize("seed", range(30))
def test_required_rows_are_present(seed: int) -> None:
    required = {
        "places": [{"type": "pharmacy", "distance": "2 miles"}],
        "restaurants": [{"food": "Thai", "area": "north"}],
        "weather": [{"location": "Lyon", "condition": "hail"}],
        "events": [{"event": "kiln firing", "location": "the barn"}],
    }
    tables = generate_role_database(random.Random(seed), required_rows=required).tables
    for table, (expected,) in required.items():
        assert any(expected.items() <= row.items() for row in tables[table])
    assert sum(row["location"] == "Lyon" for row in tables["weather"]) >= 5


def test_databases_vary_in_structure_and_are_seeded() -> None:
    databases = [generate_role_database(random.Random(seed)) for seed in range(80)]
    assert databases[0] == generate_role_database(random.Random(0))
    assert {len(database.tables) for database in databases} >= {3, 4}
    assert {"recurrence" in one.tables["events"][0] for one in databases if "events" in one.tables} == {True, False}
    for database in databases:
        for row in database.tables.get("places", ()):
            assert ("latitude" in row) == (database.position is not None)
            assert not ("latitude" in row and "distance" in row)
