"""Conversion of gold SQL to notation, on a small corpus in the official layout."""

import json
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from query_support import SHOP_SCRIPT

from rowtalk.export.corpora.text_to_sql.dev_dialogs import write_dev_dialogs
from rowtalk.export.corpora.text_to_sql.loaders import get_database_path
from rowtalk.export.corpora.text_to_sql.scenarios import generate_scenarios

ORDERS = "FROM customers AS T1 JOIN orders AS T2 ON T1.id = T2.customer_id"
# The utterance, the gold SQL and the expected notation of each turn of one dialog.
TURNS = [
    (
        "How many orders came from new york?",
        f'SELECT count(*) {ORDERS} WHERE T1.city = "New York"',
        'select count(*) from orders where customers.city = "new york"',
    ),
    (
        "Those with shipping below three",
        f"SELECT T2.id {ORDERS} WHERE T2.shipping < = 3 AND T1.city = 'New York'",
        'select id from orders where customers.city = "new york" and shipping <= "three"',
    ),
    ("Who shares a city?", "SELECT a.id, b.id FROM customers a JOIN customers b ON a.city = b.city", None),
    ("Cities of buyers", f"SELECT T1.city {ORDERS}", "select city from customers, orders"),
    (
        "Who ordered more than 1 time?",
        f"SELECT first_name, last_name {ORDERS} GROUP BY T2.customer_id HAVING count(*) >= 2",
        "select customers.first_name, customers.last_name from orders "
        "group by customers.first_name, customers.last_name having count(*) > 1",
    ),
    (
        "Flights from Lyon to Rome",
        "SELECT number FROM flights f JOIN airports a ON f.source = a.code JOIN airports b ON f.destination = b.code "
        "WHERE a.city = 'Lyon' AND b.city = 'Rome'",
        'select number from flights where source in (select code from airports where city = "Lyon") '
        'and destination in (select code from airports where city = "Rome")',
    ),
    (
        "Flights to Oslo",
        "SELECT number FROM flights JOIN airports ON code = destination WHERE city = 'oslo'",
        'select number from flights where airports.city = "Oslo" and destination = airports.code',
    ),
    (
        "Products without tea in the name, never ordered",
        "SELECT name FROM products WHERE name NOT LIKE '%tea%' AND id NOT IN (SELECT product_id FROM order_items)",
        'select name from products where name not contains "tea" and id not in (select product_id from order_items)',
    ),
]


@pytest.fixture
def data_directory(tmp_path):
    path = tmp_path / get_database_path("shop")
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(SHOP_SCRIPT)
    interaction = [{"utterance": utterance, "query": sql} for utterance, sql, _ in TURNS]
    (tmp_path / "sparc").mkdir()
    (tmp_path / "sparc" / "dev.json").write_text(json.dumps([{"database_id": "shop", "interaction": interaction}]))
    return tmp_path


def test_scenarios_have_canonical_commands(data_directory):
    outcomes = Counter()
    (scenario,) = generate_scenarios(data_directory, "dev", sources=["sparc"], outcomes=outcomes)
    assert scenario.database_path == "spider/database/shop/shop.sqlite"
    assert [turn.commands for turn in scenario.dialogs[0].turns] == [(text,) if text else () for *_, text in TURNS]
    assert outcomes == {("sparc", "equal"): 6, ("sparc", "equal on clean values"): 1, ("sparc", "self-join"): 1}


def test_dev_dialogs_check_only_gold_results_with_rows(data_directory):
    (path,) = write_dev_dialogs(data_directory, data_directory, "sparc")
    turns = json.loads(path.read_text())["turns"]
    assert path == data_directory / "eval" / "sparc" / "shop.jsonl"
    assert (turns[0], turns[6]) == ({"user": TURNS[0][0], "rows": [[1]]}, {"user": "Flights to Oslo"})
