"""Join paths, and aggregates across them."""

import pytest
from query_support import create_context, get_column_values, run_text

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.query.errors import AmbiguousJoinError, NoJoinPathError
from rowtalk.runtime.query.execution import execute_query


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('select id from customers where products.name = "green tea"', [(1,), (3,)]),
        ('select sum(credit), count(*) from customers where products.name = "green tea"', [(150, 2)]),
        ("select sum(shipping), sum(order_items.quantity) from orders where customer_id = 1", [(10, 7)]),
        ("select sum(credit), count(orders.*) from customers", [(207, 5)]),
        ("select sum(quantity * products.price) from order_items where order_id = 1", [(39,)]),
        ("select id from customers where orders.id is empty", [(4,), (5,)]),
        ("select id from customers where credit = 7 or orders.shipping = 5", [(1,), (5,)]),
        ("select count(*) from customers, orders", [(3,)]),
        ("select id from customers group by id having count(orders.*) = 0", [(4,), (5,)]),
        ("select sum(shipping) from late_orders", [(10.1,)]),
        ("select count(*) from airports where flights.source = airports.code", [(2,)]),
        ('select number from flights where airports.city = "Lyon" and destination = airports.code', [(3,)]),
        ("select source, airports.city from flights where number = 3", [("OSL", "Oslo")]),
        ("select count(*) from customers where city = airports.city", [(0,)]),
    ],
)
def test_joined_rows(text, expected, shop):
    assert sorted(run_text(text, shop).rows) == expected


def test_rows_of_one_name_are_separate_groups_with_records(shop):
    names = "customers.first_name, customers.last_name"
    result = run_text(f"select {names}, count(*) from orders group by {names} order by count(*)", shop)
    assert sorted(result.rows) == [("Ann", "Lee", 1), ("Ann", "Lee", 2), ("Bob", "Ray", 2)]
    assert (result.records[0].table, result.records[0].rowid) == ("customers", 3)


@pytest.mark.parametrize(
    "template", ["{}", "select number from flights where number in ({})"], ids=["top level", "nested"]
)
def test_each_alternative_of_an_ambiguous_join_runs(template, shop):
    with pytest.raises(AmbiguousJoinError) as raised:
        run_text(template.format('select number from flights where airports.city = "Lyon"'), shop)
    rows = {item.foreign_key.columns: execute_query(item.query, shop).rows for item in raised.value.alternatives}
    assert rows == {("source",): ((1,), (2,)), ("destination",): ((3,),)}


def test_unconnected_tables(shop):
    with pytest.raises(NoJoinPathError, match="orders and airports"):
        run_text("select airports.city from orders", shop)


def test_cycles_prefer_the_bridge_and_the_plain_key():
    script = """
    CREATE TABLE departments (id INTEGER PRIMARY KEY, name TEXT, head_id REFERENCES students);
    CREATE TABLE students (id INTEGER PRIMARY KEY, name TEXT, department_id REFERENCES departments,
        mentor REFERENCES students);
    CREATE TABLE courses (id INTEGER PRIMARY KEY, title TEXT, department_id REFERENCES departments);
    CREATE TABLE enrolments (student_id REFERENCES students, course_id REFERENCES courses);
    INSERT INTO departments VALUES (1, 'Arts', 2), (2, 'Law', 1);
    INSERT INTO students VALUES (1, 'Ann', 1, 2), (2, 'Bob', 2, NULL);
    INSERT INTO courses VALUES (1, 'Drawing', 1), (2, 'Torts', 2);
    INSERT INTO enrolments VALUES (1, 2);
    """
    with KnowledgeBase.from_script(script) as kb:
        context = create_context(kb)
        assert get_column_values('select title from courses where students.name = "Ann"', context) == ["Torts"]
        members = 'select students.name from departments where name = "Arts"'
        assert get_column_values(members, context) == ["Ann"]
        assert get_column_values(f"{members} and head_id = students.id", context) == ["Bob"]
