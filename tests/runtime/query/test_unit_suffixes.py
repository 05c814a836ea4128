"""Text cells in mixed units compare by their amounts, or are reported as unreadable."""

import pytest
from response_support import Conversation

SCRIPT = """
CREATE TABLE files (name, latency, size, rating, route);
INSERT INTO files VALUES
  ('alpha', '800 ms', '900 KB', '3 stars', '2 miles'), ('beta', '2 s', '2 MB', '5 stars', '3 miles'),
  ('gamma', '1200 ms', '3 MB', '4 stars', '4 miles'), ('delta', '90 ms', '1 GB', '1 star', '9 blocks');
"""


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        ("order by latency", ["delta", "alpha", "gamma", "beta"]),
        ("order by size", ["alpha", "beta", "gamma", "delta"]),
        ('where latency > "1500 ms"', ["beta"]),
        ('where latency > "1 second"', ["beta", "gamma"]),
        ('where size < "950 KB"', ["alpha"]),
        ('where rating >= "4 stars"', ["beta", "gamma"]),
        ("order by route desc limit 1", ["gamma"]),
    ],
)
def test_mixed_units(clauses, expected):
    with Conversation(SCRIPT) as conversation:
        reply = conversation.run(f"select name from files {clauses}")
    assert [name for (name,) in reply.table.rows] == expected
    assert ("I left out 1 cell" in reply.text) == ("route" in clauses)


@pytest.mark.parametrize("condition", ['between 500 and "800 metres"', '>= 500 and distance <= "800 metres"'])
def test_bare_bound_takes_the_unit_of_the_other(condition):
    script = (
        "CREATE TABLE runs (name, distance); INSERT INTO runs VALUES ('a', '0.3 km'), ('b', '0.6 km'), ('c', '2 km')"
    )
    with Conversation(script) as conversation:
        assert conversation.run(f"select name from runs where distance {condition}").table.rows == (("b",),)
