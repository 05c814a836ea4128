"""Helpers for the tests of `kb_store`."""

import sqlite3
from contextlib import closing

from rowtalk.kb_store.database.connection import open_for_writing
from rowtalk.kb_store.index.builder import build_index
from rowtalk.kb_store.parsing.text import normalize

LARGE_ROW_COUNT = 2100  # enough for a stored index, in three chunks
# Row 7 is the nearest pharmacy. Each name ends with a word that spells its row number.
LARGE_TABLE_SQL = f"""
CREATE TABLE places (name, type, distance, lat, lon);
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {LARGE_ROW_COUNT})
INSERT INTO places SELECT 'Depot ' || char(98 + n % 20, 97, 98 + n / 20 % 20, 111, 98 + n / 400, 117),
    iif(n % 7, 'car wash', 'pharmacy'), n || ' km', n * 37 % 179 - 89.5, n * 101 % 359 - 179.5 FROM numbers;
UPDATE places SET name = 'Zelenko Chemist' WHERE rowid = 7;
"""


def run_script(path, sql):
    """Write as another program would: on a plain connection, without rowtalk's functions."""
    with closing(sqlite3.connect(path, timeout=0)) as db:
        db.executescript(f"PRAGMA synchronous = OFF; {sql}")


def fetch_rows(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def index_table(path, table="places"):
    with open_for_writing(path) as db:
        build_index(db, table)


def find_values(kb, text):
    """Return the values that `text` mentions whole."""
    matches = kb.match_values(normalize(text).split(), frozenset())
    return [value for match in matches if not match.partial for value in match.values]


def read_keys(kb, table, column):
    query = f"SELECT {kb.get_key_sql(table, column, 't')} FROM {kb.get_table_sql(table)} t"
    return [key for (key,) in kb.execute(query)]


def find_nearest_name(kb, place_type="pharmacy"):
    kb.refresh()
    condition, parameters = kb.get_value_filter_sql("places", "type", "p", [place_type])
    default = (f"{kb.get_table_sql('places')} p", kb.get_key_sql("places", "distance", "p"), "p._rowid_")
    source, key, rowid = kb.get_sorted_table_sql("places", "distance", "p", {"type": [place_type]}) or default
    return kb.execute(
        f"SELECT p.name FROM {source} WHERE {condition} ORDER BY {key} NULLS LAST, {rowid}", parameters, 1
    )[0][0]
