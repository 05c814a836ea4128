"""Role defaults, checks, paging and the other fields of a result."""

from dataclasses import replace

import pytest
from query_support import create_context, get_column_values, resolve_text, run_text

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.query import errors
from rowtalk.runtime.query.execution import execute_query, stream_rows


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("select condition from weather", ["sunny"]),
        ('select condition from weather where location = "Oslo" and date = "this evening"', ["snow"]),
        ('select date from weather where condition = "rain"', ["2027-03-04"]),
        ("select date from weather order by low limit 1", ["2027-03-02"]),
        ('select location from weather where condition = "snow"', ["Oslo"]),
        ("select event from events", ["team meeting", "lunch", "holiday", "doctor appointment", "dentist"]),
        ('select date from events where event = "team meeting"', ["2027-03-03"]),
        ('select date from events where event = "yoga"', ["2027-02-20"]),
        ('select event from events where date >= "now" order by date limit 2', ["lunch", "holiday"]),
        ('select event from events where date < "now" order by date desc limit 2', ["team meeting", "team meeting"]),
        ('select event from events where date = "now"', ["team meeting"]),
        ('select event from events where date = "Friday" and date = "at 7"', ["dentist"]),
        ('select event from events where date = "Friday" and date > "noon"', ["dentist"]),
        ('select event from events where date = "today at 10 am"', ["team meeting"]),
        ('select name from places where type = "gas station"', ["Voltara", "Far Fuel", "Nowhere Fuel"]),
        ("select name from restaurants order by price desc, name", ["Olive", "Lime", "Basil", "Feta", "Pho"]),
        ("select max(price) from restaurants", ["expensive"]),
        ("select min(time) from events", ["8 am"]),
    ],
)
def test_role_defaults(text, expected, roles):
    assert get_column_values(text, roles) == expected


def test_a_missing_default_location(roles):
    with pytest.raises(errors.MissingDefaultError, match=r"weather\.location"):
        run_text("select * from weather", replace(roles, defaults={}))


@pytest.mark.parametrize(
    ("text", "shown_count"),
    [
        ("select * from places", 1),
        ("list * from places", 5),
        ("select * from places limit 2", 2),
        ('select * from places where name = "Far Fuel" or name = "Voltara"', 2),
        ("select * from restaurants", 3),
    ],
)
def test_shown_rows_have_records(text, shown_count, roles):
    result = run_text(text, roles)
    assert result.shown_count == shown_count
    assert [dict(record.cells)["name"] for record in result.records] == [row[0] for row in result.rows[:shown_count]]


@pytest.mark.parametrize(
    ("text", "answer", "row_count"),
    [
        ('exists * from restaurants where food = "Thai"', "yes", 2),
        ('exists * from restaurants where food = "Swiss"', "no", 0),
        ('select * from weather where date = "this week" check condition = "rain"', "yes", 1),
        ('select * from weather check condition = "rain"', "no", 1),
        ('select * from restaurants where name = "Pho" check price != "cheap"', None, 1),
        ('select * from restaurants where name = "Nope" check price = "cheap"', None, 0),
        ('select * from places where type = "gas station" check distance > "5 km"', "no", 3),
        ('select * from customers where id = 1 check products.name = "kettle"', "yes", 1),
        ('select * from customers where id = 5 check products.name = "kettle"', "no", 1),
        ("select sum(shipping) from orders where id > 3 check sum(shipping) = 0.3", "yes", 1),
    ],
)
def test_answers(text, answer, row_count, all_tables):
    result = run_text(text, all_tables)
    assert (result.answer, result.row_count) == (answer, row_count)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("select price from products order by price", ["$4.50", "$9", "$12", "$30", ""]),
        ("select photo from products limit 2", ["<2 bytes>", None]),
        ("select first_name, count(*) from customers order by count(*) desc limit 1", ["Ann"]),
        ("select name, max(price) from products", ["Kettle"]),
        (
            "select weekday(placed) from orders where id < 4 order by weekday(placed)",
            ["Monday", "Thursday", "Saturday"],
        ),
        (
            "select id from customers except select customer_id from orders union select id from orders where id = 1",
            [1, 4, 5],
        ),
        ('select `a``b?1` from `odd "table" ?` where `from` = "it\'s" and rowid = "x"', [1]),
        ('select id from customers where city = "x\'; DROP TABLE orders; --"', []),
    ],
)
def test_rows(text, expected, shop):
    assert get_column_values(text, shop) == expected


@pytest.mark.parametrize(
    "text",
    [
        "select sum(city) from customers",
        "select id from orders where count(*) > 1",
        "select id from orders union select id, city from customers",
        "select id from orders where id in (select * from orders)",
        "select month(shipping) from orders",
    ],
)
def test_invalid_queries(text, shop):
    with pytest.raises(errors.InvalidQueryError):
        run_text(text, shop)


def test_units_and_unreadable_cells():
    rows = [{"shop": "ab"[index % 2], "cost": f"${index}"} for index in range(40)] + [{"shop": "a", "cost": "ask Ann"}]
    with KnowledgeBase.from_rows({"receipts": rows}) as kb:
        context = create_context(kb)
        results = [run_text(f'select sum(cost) from receipts where shop = "{shop}"', context) for shop in "ab"]
    assert [(result.rows, result.units, result.unreadable_count) for result in results] == [
        (((380,),), ("$",), 1),
        (((400,),), ("$",), 0),
    ]


def test_large_results_are_counted_paged_and_streamed():
    with KnowledgeBase.from_rows({"readings": [{"level": level} for level in range(2500)]}) as kb:
        context = create_context(kb)
        query = resolve_text("select level from readings order by level desc limit 2400", context)
        first, later = (execute_query(query, context, skip_count=count) for count in (0, 2398))
        checked = run_text("select * from readings check level >= 2498", context)
        assert (len(first.rows), first.row_count, first.shown_count) == (1000, 2400, 10)
        assert (later.rows, later.row_count) == (((101,), (100,)), 2)
        assert (checked.answer, checked.rows) == ("yes", ((2498,), (2499,)))
        assert sum(1 for _ in stream_rows(query, context)[1]) == 2400


def test_a_source_replaces_its_table(roles):
    sql = "(SELECT rowid, event, ? AS date, time, end_time, party FROM events WHERE event = ?)"
    result = run_text(
        'select date from events where date = "Friday"', roles, sources={"events": (sql, ("2027-03-05", "yoga"))}
    )
    assert (result.rows, result.records[0].rowid) == ((("2027-03-05",),), 4)


@pytest.mark.parametrize(
    ("text", "has_tie"),
    [
        ("select id from customers order by credit desc limit 1", False),
        ("select id from customers order by credit desc limit 2", True),
        ("select id from customers order by credit desc limit 3", False),
        ("select customer_id from orders group by customer_id order by count(*) desc limit 1", True),
        ("select customer_id from orders group by customer_id order by count(*) limit 1", False),
    ],
)
def test_a_limit_that_cuts_a_tie_is_reported(text, has_tie, shop):
    assert run_text(text, shop).has_tie == has_tie


def test_a_looked_up_column_drops_no_row(shop):
    shop.kb.insert_row("orders", {"id": 6, "shipping": 99})
    assert run_text("select id, customers.city from orders order by shipping desc limit 1", shop).rows == ((6, None),)
