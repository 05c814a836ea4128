"""Parsing and printing statements."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from query_support import TreeGenerator

from rowtalk.runtime.query import tree
from rowtalk.runtime.query.errors import NotationError
from rowtalk.runtime.query.notation import format_statement, parse_statement

STATEMENTS = [
    'select customers.city, count(*) from orders where placed = "last month" group by customers.city limit 3 offset 1',
    'exists * from products where in_stock = 1 and price < "$5" or weight between -1.5 and 2',
    'select `from`, `a``b?1` from `odd "table" ?` where not #-1@3 and `from` = #1.city',
    "select sum(quantity * products.price), count(distinct product_id), month(orders.placed) from order_items",
    'list * from places near (select * from places where type = "museum") unchecked "open now", "free"',
    "select id from customers, orders except select id from customers where city is not empty",
    'select * from weather where location = default check condition = "rain"',
    'add title "choir \\"practice\\"" when "Thursday" when #1.time',
    'change all where event = "yoga" order by date desc limit 1 set later "an hour"',
    *("cancel where #2", "add", "change", 'free "Friday" "noon"', "free", 'decline "stars"', "tell_date", "more"),
]


@pytest.mark.parametrize("text", STATEMENTS)
def test_canonical_text_round_trips(text, all_tables):
    assert format_statement(parse_statement(text, all_tables.catalog)) == text


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(seed=st.integers(0, 2**32))
def test_random_trees_round_trip(seed, all_tables):
    query = TreeGenerator(all_tables.catalog, seed).create_query()
    assert parse_statement(format_statement(query), all_tables.catalog) == query


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(text=st.sampled_from(STATEMENTS), start=st.integers(0, 90), length=st.integers(0, 9), insert=st.text(max_size=3))
def test_edited_text_round_trips_or_raises_notation_error(text, start, length, insert, all_tables):
    with contextlib.suppress(NotationError):
        statement = parse_statement(text[:start] + insert + text[start + length :], all_tables.catalog)
        assert parse_statement(format_statement(statement), all_tables.catalog) == statement


def test_or_binds_tighter_and_names_ignore_case(shop):
    query = parse_statement("SELECT ID FROM Orders WHERE id = 1 and id = 2 or id = 3", shop.catalog)
    column = tree.ColumnReference("orders", "id")
    first, second, third = (tree.Comparison(column, "=", (tree.Literal(text),)) for text in "123")
    assert query == tree.Query("orders", (column,), where=((first,), (second, third)))


def test_a_write_parses_without_an_events_table(shop):
    assert parse_statement('cancel where event = "yoga"', shop.catalog).target.table == "events"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a verb"),
        ("select id", "expected 'from'"),
        ("select id from nothing", "no table 'nothing'"),
        ("select stars from orders", "no column 'stars'"),
        ('select id from orders where id = "5', "unterminated quote at character 34"),
        ("select id from orders where id 5", "expected a comparison operator at character 32, found '5'"),
        ("select id from orders where #0", "count from 1"),
        ('add colour "red"', "an event field"),
        ("okay then", "the end of the statement"),
        ("select id from orders" + " where id in (select id from orders" * 20, "nest at most"),
        ("select " + "id, " * 5000, "at most 10000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_the_cause(text, message, shop):
    with pytest.raises(NotationError, match=message):
        parse_statement(text, shop.catalog)
