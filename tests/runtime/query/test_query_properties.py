"""Compiled SQL against a plain Python evaluation, and arbitrary trees against SQLite."""

import operator
import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st
from query_support import TreeGenerator, create_context, run_text

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.errors import QueryError
from rowtalk.runtime.query.execution import execute_query
from rowtalk.runtime.query.resolution import resolve_statement
from rowtalk.runtime.query.traversal import find_nodes, find_tables

OPERATORS = {
    "=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
COLORS = ("red", "green", "blue")
FIRST_DAY = date(2026, 12, 29)


@dataclass
class Database:
    """Tables whose foreign keys form a tree. A row maps each column to its logical value, or None."""

    rows: dict
    keys: list  # (child table, parent table); the child's column is PARENT_id
    script: str


def create_database(rng):
    names = [f"table{letter}" for letter in "abcd"[: rng.randint(1, 4)]]
    keys = [tuple(rng.sample([name, rng.choice(names[:index])], 2)) for index, name in enumerate(names) if index]
    sizes = {name: rng.randint(2, 6) for name in names}
    rows, statements = {}, []
    for name in names:
        parents = [parent for child, parent in keys if child == name]
        format_amount = rng.choice((str, "'{}'".format, "'${}.00'".format))
        format_day = rng.choice(("'{}'".format, "'{:%B %d, %Y}'".format))
        references = "".join(f", {parent}_id INTEGER REFERENCES {parent}" for parent in parents)
        statements.append(f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, amount, color TEXT, due TEXT{references})")
        rows[name] = []
        for row_id in range(1, sizes[name] + 1):
            values = {
                "amount": rng.choice((2, 3, 10, 25)),
                "color": rng.choice(COLORS),
                "due": FIRST_DAY + timedelta(rng.randrange(6)),
            } | {f"{parent}_id": rng.randint(1, sizes[parent]) for parent in parents}
            row = {column: None if row_id > 1 and rng.random() < 0.2 else value for column, value in values.items()}
            formats = {"amount": format_amount, "color": "'{}'".format, "due": format_day}
            cells = [
                rng.choice(("NULL", "''" if column in formats else "NULL"))
                if value is None
                else formats.get(column, str)(value)
                for column, value in row.items()
            ]
            statements.append(f"INSERT INTO {name} VALUES ({row_id}, {', '.join(cells)})")
            rows[name].append({"id": row_id} | row)
    return Database(rows, keys, ";".join(statements))


def create_query(rng, names, is_nested=False):
    table = rng.choice(names)

    def create_column(*columns):
        return tree.ColumnReference(rng.choice((table, rng.choice(names))), rng.choice(columns))

    def create_condition():
        column = create_column("amount", "color", "due")
        literals = {"amount": ("2", "3", "10"), "color": COLORS, "due": ("2026-12-31", "2027-01-02")}[column.column]
        draw = rng.random()
        if draw < 0.15:
            return tree.Comparison(column, rng.choice(("is empty", "is not empty")))
        if draw < 0.3 and not is_nested:
            return tree.Comparison(create_column("id"), rng.choice(("in", "not in")), (create_query(rng, names, True),))
        comparison = rng.choice(("=", "!=") if column.column == "color" else tuple(OPERATORS))
        return tree.Comparison(column, comparison, (tree.Literal(rng.choice(literals)),))

    def create_aggregate():
        function = rng.choice(("count", "count", "sum", "avg", "min", "max"))
        if function == "count" and rng.random() < 0.5:
            return tree.Aggregate("count", tree.AllColumns(create_column("id").table))
        return tree.Aggregate(function, create_column("amount"), function == "count" and rng.random() < 0.5)

    where = tuple(tuple(create_condition() for _ in range(rng.choice((1, 1, 2)))) for _ in range(rng.randint(0, 2)))
    equalities = [item.left for item in find_nodes(where, tree.Comparison) if item.operator == "="]
    if len(set(equalities)) < len(equalities):
        where = where[:1]  # resolution would join contradictory equalities with `or`
    joined_tables = (rng.choice(names),) if rng.random() < 0.2 else ()
    if is_nested or rng.random() < 0.4:
        items = tuple(create_column("id") for _ in range(1 if is_nested else rng.randint(1, 2)))
        query = tree.Query(table, items, distinct=rng.random() < 0.3, joined_tables=joined_tables, where=where)
        if is_nested or query.distinct or rng.random() < 0.5:
            return query
        expressions = (create_column("amount", "color", "due"), *items)
        order_by = tuple(tree.Ordering(expression, rng.random() < 0.5) for expression in expressions)
        limit, offset = tree.Literal(str(rng.randint(1, 4))), rng.randint(0, 1)
        return tree.Query(table, items, where=where, order_by=order_by, limit=limit, offset=offset)
    group_by = rng.choice(((), (create_column("id"),), (tree.DatePart("month", create_column("due")),)))
    items = (*group_by, *(create_aggregate() for _ in range(rng.randint(1, 3))))
    has_having = group_by and rng.random() < 0.3
    having = ((tree.Comparison(create_aggregate(), ">", (tree.Literal("2"),)),),) if has_having else ()
    return tree.Query(table, items, joined_tables=joined_tables, where=where, group_by=group_by, having=having)


class Evaluator:
    """The semantics of docs/queries.md, by nested loops. A joined row maps each table to one of its rows, or None."""

    def __init__(self, database, query):
        self.database, self.query = database, query
        self.paths = {query.table: [query.table]}
        while len(self.paths) < len(database.rows):
            for first, second in (*database.keys, *(key[::-1] for key in database.keys)):
                if first in self.paths and second not in self.paths:
                    self.paths[second] = [*self.paths[first], second]

    def evaluate_query(self):
        query = self.query
        rows = [
            row for row in self.join_rows() if self.satisfies(query.where, lambda item, row=row: get_value(item, row))
        ]
        if not find_nodes(query.items, tree.Aggregate):
            rows = self.deduplicate_rows(rows, find_tables((query.items, query.order_by)))
            for ordering in reversed(query.order_by):
                filled = [row for row in rows if get_value(ordering.expression, row) is not None]
                filled.sort(key=lambda row, key=ordering.expression: get_value(key, row), reverse=ordering.descending)
                rows = filled + [row for row in rows if get_value(ordering.expression, row) is None]
            result = [tuple(get_value(item, row) for item in query.items) for row in rows]
            result = list(dict.fromkeys(result)) if query.distinct else result
            return result[query.offset : query.offset + int(query.limit.text)] if query.limit else result
        groups = defaultdict(list, {} if query.group_by else {(): []})
        for row in rows:
            groups[tuple(get_value(item, row) for item in query.group_by)].append(row)
        return [
            (*key, *(self.aggregate_rows(item, group) for item in query.items[len(key) :]))
            for key, group in groups.items()
            if self.satisfies(query.having, lambda item, group=group: self.aggregate_rows(item, group))
        ]

    def join_rows(self):
        query = self.query
        joined = {table for name in find_tables(query, enter_subqueries=False) for table in self.paths[name]}
        rows = [{query.table: row} for row in self.database.rows[query.table]]
        for table, path in self.paths.items():
            if table in joined and table != query.table:
                rows = [row | {table: other} for row in rows for other in self.find_partners(row, path) or [None]]
        aggregates = find_nodes((query.items, query.having), tree.Aggregate)
        plain_items = tuple(item for item in query.items if item not in aggregates)
        required = set(find_tables((plain_items, query.order_by)))
        if not aggregates and query.table in find_tables(query.items):
            required = {table for table in required if not set(pairwise(self.paths[table])) <= set(self.database.keys)}
        required.update(query.joined_tables)
        if len(find_tables(tuple(aggregates))) == 1:
            required |= {item.operand.table for item in aggregates if not isinstance(item.operand, tree.AllColumns)}
        return [row for row in rows if all(row[table] for table in required)]

    def find_partners(self, row, path):
        source, table = path[-2:]
        own_key, other_key = (f"{table}_id", "id") if (source, table) in self.database.keys else ("id", f"{source}_id")
        return [
            other for other in self.database.rows[table] if row[source] and other[other_key] == row[source][own_key]
        ]

    def deduplicate_rows(self, rows, tables):
        on_path = sorted({table for name in tables for table in self.paths[name]})
        return list({tuple(row[table] and row[table]["id"] for table in on_path): row for row in rows}.values())

    def aggregate_rows(self, aggregate, rows):
        table = aggregate.operand.table
        if isinstance(aggregate.operand, tree.AllColumns):
            return len({row[table]["id"] for row in rows if row[table]})
        values = [get_value(aggregate.operand, row) for row in self.deduplicate_rows(rows, [table])]
        values = [value for value in (set(values) if aggregate.distinct else values) if value is not None]
        if aggregate.function == "count":
            return len(values)
        functions = {"sum": sum, "min": min, "max": max, "avg": lambda numbers: sum(numbers) / len(numbers)}
        return functions[aggregate.function](values) if values else None

    def satisfies(self, predicate, evaluate):
        def is_true(condition, clause):
            value = evaluate(condition.left)
            if condition.operator.endswith("empty"):
                return (value is None) == (condition.operator == "is empty")
            (operand,) = condition.operands
            if value is None and (
                condition.operator == "not in" or (condition.operator == "!=" and operand.text in COLORS)
            ):
                # A negation holds for an empty cell. It holds for a missing row only as one of several alternatives.
                table = condition.left.table
                is_required = all(other.left.table == table and other.operator != "is empty" for other in clause)
                return not is_required or evaluate(tree.ColumnReference(table, "id")) is not None
            if value is None:
                return False
            if isinstance(operand, tree.Query):
                return ((value,) in Evaluator(self.database, operand).evaluate_query()) == (condition.operator == "in")
            parse = {date: date.fromisoformat, str: str}.get(type(value), int)
            return OPERATORS[condition.operator](value, parse(operand.text))

        return all(any(is_true(condition, clause) for condition in clause) for clause in predicate)


def get_value(expression, row):
    if isinstance(expression, tree.DatePart):
        day = get_value(expression.column, row)
        return day and f"{day:%Y-%m}"
    return row[expression.table] and row[expression.table][expression.column]


@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(st.integers(0, 2**32))
def test_compiled_sql_equals_python_evaluation(seed):
    rng = random.Random(seed)
    database = create_database(rng)
    with KnowledgeBase.from_script(database.script) as kb:
        context = create_context(kb)
        for _ in range(15):
            query = create_query(rng, list(database.rows))
            result = execute_query(resolve_statement(query, context), context)
            expected = Evaluator(database, query).evaluate_query()
            collect = list if query.order_by else Counter
            assert collect(result.rows) == collect(expected), query
            assert result.row_count == len(expected)


def test_every_tree_runs_or_raises_a_query_error(all_tables):
    tables = ("customers", "airports", "late_orders", "events", "places")
    history = [(turn, run_text(f"list * from {name}", all_tables).records) for turn, name in enumerate(tables, 1)]
    result_count = 0
    for seed in range(2500):
        query = TreeGenerator(all_tables.catalog, seed).create_query()
        try:
            resolved = resolve_statement(query, all_tables, history)
            result = execute_query(resolved, all_tables)
        except QueryError:
            continue
        result_count += 1
        assert resolve_statement(resolved, all_tables) == resolved
        assert all(len(row) == len(result.columns) == len(result.units) for row in result.rows)
        assert len(all_tables.kb.execute(result.sql, result.parameters)) >= result.row_count
    assert result_count > 600
