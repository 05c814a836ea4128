"""Databases, a statement runner and a generator of random trees for the tests of `runtime.query`."""

import random
from datetime import datetime
from typing import get_args

from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.execution import execute_query
from rowtalk.runtime.query.notation import parse_statement
from rowtalk.runtime.query.resolution import resolve_statement

NOW = datetime(2027, 3, 3, 10, 15)  # a Wednesday

SHOP_SCRIPT = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, city TEXT, credit INTEGER, vip TEXT);
INSERT INTO customers VALUES (1, 'Ann', 'Lee', 'Zürich', 100, 'yes'), (2, 'Bob', 'Ray', 'zurich', 50, 'no'),
    (3, 'Ann', 'Lee', 'New York', 50, 'no'), (4, 'Ann', 'Marsh', 'York', NULL, 'yes'), (5, 'Cy', 'Dunn', '', 7, 'no');
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, price TEXT, weight TEXT, in_stock INTEGER, photo BLOB);
INSERT INTO products VALUES (1, 'Green Tea', '$4.50', '250 g', 1, x'0102'), (2, 'Kettle', '$30', '1.2 kg', 0, NULL),
    (3, '100% Cocoa', '$9', '100 g', 1, NULL), (4, 'Mug', '$12', '300 g', 1, NULL), (5, 'Tray', '', '900 g', 0, NULL);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, placed TEXT, shipping REAL);
INSERT INTO orders VALUES (1, 1, '2027-02-01 09:00', 5), (2, 1, '2027-02-27 18:30', 5), (3, 2, '2026-12-24 12:00', 2.5),
    (4, 3, '2027-03-02 08:00', 0.1), (5, 2, '2026-02-10 20:00', 0.2);
CREATE TABLE order_items (order_id INTEGER REFERENCES orders, product_id INTEGER REFERENCES products, quantity INTEGER);
INSERT INTO order_items VALUES (1, 1, 2), (1, 2, 1), (2, 1, 4), (3, 3, 1), (4, 1, 1), (4, 4, 3);
CREATE TABLE airports (code TEXT PRIMARY KEY, city TEXT) WITHOUT ROWID;
INSERT INTO airports VALUES ('LYS', 'Lyon'), ('OSL', 'Oslo'), ('FCO', 'Rome');
CREATE TABLE flights (number INTEGER, source TEXT REFERENCES airports, destination TEXT REFERENCES airports);
INSERT INTO flights VALUES (1, 'LYS', 'OSL'), (2, 'LYS', 'FCO'), (3, 'OSL', 'LYS');
CREATE TABLE "odd ""table"" ?" ("from" TEXT, "a`b?1" INTEGER, rowid TEXT, customer_id INTEGER REFERENCES customers);
INSERT INTO "odd ""table"" ?" VALUES ('it''s', 1, 'x', 1), ('y', 2, 'x', 1);
CREATE VIEW late_orders AS SELECT customer_id, shipping FROM orders WHERE placed > '2027';
"""

ROLE_SCRIPT = """
CREATE TABLE places (name TEXT, type TEXT, address TEXT, latitude REAL, longitude REAL);
INSERT INTO places VALUES ('Far Fuel', 'gas station', '9 Hill Road', 45.1, 5),
    ('Voltara', 'gas station', '1 Mill Lane', 45.01, 5),
    ('City Museum', 'museum', '2 Art Street', 45.11, 5), ('Pizza Piazza', 'restaurant', '3 Oven Way', 45.02, 5),
    ('Museum Garage', 'parking garage', '4 Art Street', 45.111, 5), ('Nowhere Fuel', 'gas station', '', NULL, NULL);
CREATE TABLE restaurants (name TEXT, food TEXT, price TEXT);
INSERT INTO restaurants VALUES ('Olive', 'Greek', 'expensive'), ('Basil', 'Thai', 'cheap'),
    ('Lime', 'Thai', 'moderate'),
    ('Feta', 'Greek', 'cheap'), ('Pho', 'Vietnamese', '');
CREATE TABLE weather (location TEXT, date TEXT, condition TEXT, low TEXT, high TEXT);
INSERT INTO weather VALUES ('Lyon', '2027-03-02', 'rain', '1C', '8C'), ('Lyon', '2027-03-04', 'rain', '3C', '10C'),
    ('Lyon', '2027-03-03', 'sunny', '2C', '15C'), ('Oslo', '2027-03-03', 'snow', '-9C', '-2C');
CREATE TABLE events (event TEXT, date TEXT, time TEXT, end_time TEXT, party TEXT);
INSERT INTO events VALUES ('dentist', '2027-03-05', '7 pm', '', ''),
    ('team meeting', '2027-03-03', '9 am', '11 am', 'Noor'),
    ('team meeting', '2027-02-24', '9 am', '', 'Noor'), ('yoga', '2027-02-20', '6 pm', '', ''),
    ('holiday', '2027-03-03', '', '', ''), ('lunch', '2027-03-03', '12:30', '', 'Ines'),
    ('doctor appointment', '2027-03-05', '8 am', '', '');
"""


def create_context(kb, **settings):
    return TurnContext(kb, build_catalog(kb.schema), settings.pop("now", NOW), **settings)


def resolve_text(text, context, history=()):
    return resolve_statement(parse_statement(text, context.catalog), context, history)


def run_text(text, context, history=(), **options):
    return execute_query(resolve_text(text, context, history), context, **options)


def get_column_values(text, context, history=()):
    return [row[0] for row in run_text(text, context, history).rows]


class TreeGenerator:
    """Generates well-formed trees with no regard to kinds or meaning, as an untrained decoder would."""

    LITERALS = (
        *("1", "3", "0", "-2.5", "two", "5 km", "$10", "1e999", "99999999999999999999", "yes", "cheap", "Ann Lee"),
        *("now", "today", "last month", "March", "at 7", "tomorrow evening", "on Mondays", "before noon", "2 hours"),
        *("the day after", "Lyon", "gas station", "", "100%", 'a"b\\', "?1 `x` 'y'", "é\n"),
    )

    def __init__(self, catalog, seed):
        self.catalog, self.random = catalog, random.Random(seed)

    def choose_member(self, literal_type):
        return self.random.choice(get_args(literal_type.__value__))

    def create_some(self, create, probability, max_count=2):
        count = self.random.randint(1, max_count) if self.random.random() < probability else 0
        return tuple(create() for _ in range(count))

    def choose_table(self, table):
        keys = [key for key in self.catalog.foreign_keys if table in (key.table, key.target_table)]
        if keys and self.random.random() < 0.3:
            key = self.random.choice(keys)
            return self.random.choice((key.table, key.target_table))
        return table if self.random.random() < 0.98 else self.random.choice(list(self.catalog.tables))

    def create_column(self, table):
        table = self.choose_table(table)
        return tree.ColumnReference(table, self.random.choice(list(self.catalog.tables[table].columns)))

    def create_literal(self):
        return tree.Literal(self.random.choice(self.LITERALS))

    def create_row_reference(self):
        return tree.RowReference(self.random.choice((1, 2, -1)), self.random.choice((None, 1, 2, 3, 4, 5)))

    def create_expression(self, table, aggregate_probability=0.2):
        draw = self.random.random()
        if draw < 0.05:
            operator = self.choose_member(tree.ArithmeticOperator)
            operand = tree.Arithmetic(operator, self.create_column(table), self.create_column(table))
        elif draw < 0.13:
            operand = tree.AllColumns(self.choose_table(table))
        elif draw < 0.17:
            return tree.DatePart(self.choose_member(tree.DateUnit), self.create_column(table))
        else:
            operand = self.create_column(table)
        if self.random.random() < aggregate_probability:
            return tree.Aggregate(self.choose_member(tree.AggregateFunction), operand, self.random.random() < 0.2)
        return operand

    def create_operand(self, table, depth):
        draw = self.random.random()
        if draw < 0.1 and depth < 2:
            return self.create_query(depth + 1)
        if draw < 0.25:
            return self.create_column(table)
        if draw < 0.28:
            return tree.Default()
        if draw < 0.33:
            return tree.CellReference(self.create_row_reference(), self.create_column(table).column)
        return self.create_literal()

    def create_condition(self, table, depth, aggregate_probability):
        if self.random.random() < 0.08:
            return tree.RowCondition(self.create_row_reference(), self.random.random() < 0.5)
        left, operator = (
            self.create_expression(table, aggregate_probability),
            self.choose_member(tree.ComparisonOperator),
        )
        if operator in ("in", "not in"):
            return tree.Comparison(left, operator, (self.create_query(depth + 1),))
        count = 0 if operator.endswith("empty") else 2 if operator == "between" else 1
        return tree.Comparison(left, operator, tuple(self.create_operand(table, depth) for _ in range(count)))

    def create_predicate(self, table, depth, probability, aggregate_probability=0.02):
        def create_clause():
            return self.create_some(
                lambda: self.create_condition(table, depth, aggregate_probability), 1, 1 + (depth < 1)
            )

        return self.create_some(
            create_clause, probability / (1 + depth) if depth < 3 else 0, self.random.choice((1, 1, 2))
        )

    def create_query(self, depth=0):
        table = self.random.choice(list(self.catalog.tables))
        has_set_operand = depth < 2 and self.random.random() < 0.08
        return tree.Query(
            table,
            self.create_some(lambda: self.create_expression(table), 1, 1 if depth else 2),
            verb=self.choose_member(tree.QueryVerb),
            distinct=self.random.random() < 0.15,
            joined_tables=self.create_some(lambda: self.choose_table(table), 0.1),
            where=self.create_predicate(table, depth, 0.5),
            near=self.create_query(depth + 1) if depth < 2 and self.random.random() < 0.04 else None,
            group_by=self.create_some(lambda: self.create_expression(table, 0.02), 0.2),
            having=self.create_predicate(table, depth, 0.1, 0.7),
            order_by=self.create_some(
                lambda: tree.Ordering(self.create_expression(table), self.random.random() < 0.5), 0.3
            ),
            limit=tree.Literal(self.random.choice(self.LITERALS[:5])) if self.random.random() < 0.2 else None,
            offset=self.random.choice((0, 0, 0, 1)),
            check=self.create_predicate(table, depth, 0.15, 0.2),
            unchecked=self.create_some(self.create_literal, 0.1),
            set_operator=self.choose_member(tree.SetOperator) if has_set_operand else None,
            set_operand=self.create_query(depth + 1) if has_set_operand else None,
        )
