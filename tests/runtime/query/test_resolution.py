"""Literals, defaults and remembered rows."""

from dataclasses import replace

import pytest
from query_support import get_column_values, resolve_text, run_text

from rowtalk.runtime.query import errors, tree
from rowtalk.runtime.query.resolution import resolve_statement
from rowtalk.runtime.query.traversal import find_literals


@pytest.mark.parametrize(
    ("table", "condition", "expected"),
    [
        ("customers", 'city = "ZURICH"', [1, 2]),
        ("customers", 'city = "York"', [4]),
        ("customers", 'city = "Zurick"', [1, 2]),
        ("customers", 'city = "Paris"', []),
        ("customers", 'city = "York" and credit is not empty and city = "New York"', [3]),
        ("customers", 'first_name = "Ann" and first_name = "Marsh"', [4]),
        ("orders", 'placed = "February 1" and placed = "yesterday"', [1, 4]),
        ("orders", 'placed = "February 1" and placed = "this month"', []),
        ("customers", 'city != "Zurich"', [3, 4, 5]),
        ("customers", 'city contains "zurich"', [1, 2]),
        ("customers", 'first_name = "ann marsh"', [4]),
        ("customers", 'first_name = "Ray"', [2]),
        ("customers", 'first_name = "Bob Marsh"', []),
        ("customers", "vip = 1", [1, 4]),
        ("customers", 'vip = "false"', [2, 3, 5]),
        ("customers", "credit != 50", [1, 5]),
        ("customers", 'credit > "fifty credits"', [1]),
        ("products", 'in_stock = "no"', [2, 5]),
        ("products", 'name = "the kettles"', [2]),
        ("products", 'name = "tea"', [1]),
        ("products", 'name = "black tea"', []),
        ("products", 'name contains "0%"', [3]),
        ("products", 'name starts with "_"', []),
        ("products", 'price < "ten dollars"', [1, 3]),
        ("products", 'weight >= "0.9 kg"', [2, 5]),
        ("orders", 'placed = "last month"', [1, 2]),
        ("orders", 'placed = "December"', [3]),
        ("orders", 'placed = "three months ago"', [3]),
        ("orders", 'placed between "February" and "December"', [3, 5]),
        ("orders", 'placed < "before 2027"', [3, 5]),
        ("orders", 'placed = "in the evening"', [2, 5]),
        ("orders", 'placed > "2027-02-27 18:00"', [2, 4]),
        ("orders", 'placed = "on Tuesdays"', [4, 5]),
        ("orders", 'month(placed) = "February"', [1, 2, 5]),
        ("orders", 'weekday(placed) = "Saturday"', [2]),
        ("orders", "year(placed) = 2026", [3, 5]),
        ("orders", "placed = (select max(placed) from orders)", [4]),
    ],
)
def test_literals(table, condition, expected, shop):
    assert sorted(get_column_values(f"select id from {table} where {condition}", shop)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('places where type = "car park"', ["Museum Garage"]),
        ('places where name = "museum"', ["City Museum"]),
        ('places where type = "Voltara"', ["Voltara"]),
        ('places where type = "pizza"', ["Pizza Piazza"]),
        ('restaurants where price < "expensive" and food = "Greek"', ["Feta"]),
        ('events where event = "dentist appointment"', ["dentist"]),
        ('events where event = "my meeting"', ["team meeting"]),
        ('events where event = "board meeting"', []),
    ],
)
def test_literals_of_roles(text, expected, roles):
    assert get_column_values(f"select * from {text}", roles) == expected


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ('orders where placed = "blue"', "date"),
        ('orders where placed = "two hours"', "date"),
        ('orders where shipping > "lots"', "number"),
        ('products where price > "5 km"', "unit"),
        ("orders limit 0", "number"),
    ],
)
def test_unparsable_literals(text, kind, shop):
    with pytest.raises(errors.UnparsableLiteralError) as raised:
        run_text(f"select * from {text}", shop)
    assert raised.value.expected == kind


def test_a_remembered_literal_keeps_its_value(shop):
    resolved = resolve_text('select id from orders where placed = "yesterday"', shop)
    assert resolve_statement(resolved, replace(shop, now=shop.now.replace(day=20))) == resolved


def test_row_and_cell_references(shop):
    history = [
        (1, run_text("select * from customers", shop).records),
        (2, run_text("select * from orders", shop).records),
        (3, ()),
    ]
    assert get_column_values("select id from orders where #-1", shop, history) == [5]
    assert get_column_values("select id from orders where #2@1", shop, history) == [3, 5]
    assert get_column_values("select id from customers where city = #1@1.city and not #1@1", shop, history) == [2]
    assert get_column_values("select id from orders where placed > #2.placed", shop, history) == [4]
    with pytest.raises(errors.UnknownRowError):
        run_text("select id from orders where #6", shop, history)
    with pytest.raises(errors.EmptyCellError):
        run_text("select id from customers where city = #5@1.city", shop, history)


def test_a_row_without_a_rowid_is_found_by_its_cells(shop):
    history = [(1, run_text("select code from airports order by code", shop).records)]
    assert get_column_values("select city from airports where #2", shop, history) == ["Lyon"]


def test_a_remembered_row_is_read_again(roles):
    history = [(1, run_text('select * from events where event = "dentist"', roles).records)]
    roles.kb.update_row("events", 1, {"date": "2027-03-09", "time": "1 pm"})
    assert get_column_values("select time from events where #1", roles, history) == ["1 pm"]


def test_a_reused_rowid_is_not_trusted(roles):
    history = [(1, run_text('select * from events where event = "dentist"', roles).records)]
    cells = roles.kb.get_row("events", 1)
    roles.kb.update_row("events", 1, {"event": "opera", "time": "8 pm"})
    with pytest.raises(errors.StaleRowError):
        run_text("select * from events where #1", roles, history)
    assert "opera" in get_column_values("select event from events where not #1", roles, history)
    roles.kb.insert_row("events", cells)
    assert get_column_values("select event from events where #1", roles, history) == ["dentist"]


def test_a_deleted_row_is_not_replaced_by_another_of_its_name(shop, roles):
    for context, table, rowid in ((shop, "customers", 6), (roles, "places", 7)):
        copy = context.kb.get_row(table, 1) | ({"id": rowid, "credit": 1} if table == "customers" else {"address": "x"})
        context.kb.insert_row(table, copy)
        history = [(1, [tree.Record(table, rowid, tuple(copy.items()))])]
        context.kb.delete_row(table, rowid)
        with pytest.raises(errors.StaleRowError):
            run_text(f"select * from {table} where #1", context, history)


def test_a_day_offset_counts_from_the_told_row(roles):
    history = [(1, run_text('select * from weather where date = "yesterday"', roles).records)]
    resolved = resolve_text('select * from weather where date = "the day after"', roles, history)
    assert [literal.text for literal in find_literals(resolved)] == ["2027-03-03"]


def test_an_unparsable_time_of_a_write_is_left_to_the_planner(roles):
    assert resolve_text('add when "whenever"', roles).assignments[0].value == tree.Literal("whenever")
