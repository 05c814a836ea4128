"""Translates gold SQL to a query tree that still has all of its tables and join conditions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import sqlglot
from msgspec.structs import replace
from sqlglot import exp

from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.names import find_column_name, find_table_name

_AGGREGATES: dict[type, tree.AggregateFunction] = {
    exp.Count: "count", exp.Sum: "sum", exp.Avg: "avg", exp.Min: "min", exp.Max: "max",
}  # fmt: skip
_ARITHMETIC: dict[type, tree.ArithmeticOperator] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
_COMPARISONS: dict[type, tree.ComparisonOperator] = {
    exp.EQ: "=", exp.NEQ: "!=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=",
}  # fmt: skip
_SET_OPERATORS: dict[type, tree.SetOperator] = {exp.Union: "union", exp.Intersect: "intersect", exp.Except: "except"}
_NEGATIONS: dict[tree.ComparisonOperator, tree.ComparisonOperator] = {
    "=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<",
    "in": "not in", "contains": "not contains", "is empty": "is not empty",
}  # fmt: skip
_LIKE_OPERATORS: dict[tuple[bool, bool], tree.ComparisonOperator] = {
    (True, True): "contains", (False, True): "starts with", (True, False): "ends with", (False, False): "=",
}  # fmt: skip
ANY_TABLE = ""  # the table of `count(*)`, until the counted table is chosen


class ConversionError(Exception):
    """The query language cannot express the SQL. The message is a short category, for the coverage report."""


def repair_sql(sql: str) -> str:
    """Rejoin the operators that a corpus's tokenizer split, as in `> =`."""
    return re.sub(r"([<>!]) =", r"\1=", sql).strip().rstrip(";")


def read_sql(sql: str, catalog: Catalog) -> tree.Query:
    try:
        root = sqlglot.parse_one(sql, read="sqlite")
    except sqlglot.errors.SqlglotError:
        raise ConversionError("invalid gold SQL") from None
    return _read_query(root, catalog)


def _read_query(node: exp.Expr, catalog: Catalog) -> tree.Query:
    while isinstance(node, exp.Subquery | exp.Paren):
        node = node.this
    if isinstance(node, exp.Select):
        return _read_select(node, catalog)
    if type(node) not in _SET_OPERATORS:
        raise ConversionError("not a query")
    right = node.expression
    for modifier in ("order", "limit"):  # the corpora mean these to belong to the last operand
        if node.args.get(modifier):
            right.set(modifier, node.args[modifier])
    return _append_operand(_read_query(node.this, catalog), _SET_OPERATORS[type(node)], _read_query(right, catalog))


def _append_operand(query: tree.Query, operator: tree.SetOperator, operand: tree.Query) -> tree.Query:
    if query.set_operand:
        return replace(query, set_operand=_append_operand(query.set_operand, operator, operand))
    return replace(query, set_operator=operator, set_operand=operand)


def _read_select(node: exp.Select, catalog: Catalog) -> tree.Query:
    source, joins = node.args.get("from_"), node.args.get("joins") or []
    if source is None:
        raise ConversionError("not a query")
    if isinstance(source.this, exp.Subquery) and not joins:
        return _read_derived_count(node, _read_query(source.this, catalog))
    tables = {}
    for table in (source.this, *(join.this for join in joins)):
        name = find_table_name(catalog, table.name) if isinstance(table, exp.Table) else None
        if name is None:
            raise ConversionError("derived or unknown table")
        tables[table.alias_or_name.lower()] = name
    clauses = [join.args.get("on") for join in joins] + [node.args["where"].this if node.args.get("where") else None]
    conditions = [term for clause in clauses if clause for term in _split_conjunction(clause)]
    nested = _nest_repeated_tables(node, catalog, tables, conditions)
    reader = _ExpressionReader(
        catalog, tables, {item.alias.lower(): item.this for item in node.expressions if item.alias}
    )
    group, having, order, limit = (node.args.get(name) for name in ("group", "having", "order", "limit"))
    first_table, *other_tables = tables.values()
    return tree.Query(
        first_table,
        tuple(item for expression in node.expressions for item in reader.read_items(expression)),
        distinct=bool(node.args.get("distinct")),
        joined_tables=tuple(other_tables),
        where=(*(clause for term in conditions for clause in reader.read_predicate(term)), *nested),
        group_by=tuple(map(reader.read_expression, group.expressions)) if group else (),
        having=reader.read_predicate(having.this) if having else (),
        order_by=tuple(
            tree.Ordering(reader.read_expression(key.this), bool(key.args.get("desc")))
            for key in (order.expressions if order else ())
        ),
        limit=tree.Literal(limit.expression.name) if limit else None,
    )


def _read_derived_count(node: exp.Select, inner: tree.Query) -> tree.Query:
    """`SELECT count(*) FROM (SELECT x ...)` counts the values of x that the inner query returns."""
    key = (inner.group_by if len(inner.group_by) == 1 and not inner.set_operand else inner.items)[0]
    is_count = len(node.expressions) == 1 and isinstance(node.expressions[0], exp.Count)
    if not is_count or node.args.get("where") or not isinstance(key, tree.ColumnReference):
        raise ConversionError("derived or unknown table")
    condition = tree.Comparison(key, "in", (replace(inner, items=(key,)),))
    return tree.Query(key.table, (tree.Aggregate("count", key, distinct=True),), where=((condition,),))


def _split_conjunction(node: exp.Expr) -> Iterator[exp.Expr]:
    node = node.unnest()
    if isinstance(node, exp.And):
        yield from _split_conjunction(node.left)
        yield from _split_conjunction(node.right)
    elif not isinstance(node, exp.Boolean):
        yield node


def _nest_repeated_tables(
    node: exp.Select, catalog: Catalog, tables: dict[str, str], conditions: list[exp.Expr]
) -> tree.Predicate:
    """Move each filtering alias of a repeated table from `tables` and `conditions` into an `in` condition."""

    def get_aliases(*expressions: exp.Expr) -> set[str]:
        return {column.table.lower() for item in expressions for column in item.find_all(exp.Column)} & set(tables)

    names = list(tables.values())
    output = get_aliases(*node.expressions, *filter(None, map(node.args.get, ("group", "having", "order"))))
    reader = _ExpressionReader(catalog, dict(tables), {})
    nested: list[tuple[tree.Condition, ...]] = []
    for alias in [alias for alias, name in tables.items() if names.count(name) > 1 and alias not in output]:
        filters = [term for term in conditions if get_aliases(term) == {alias}]
        links = [term for term in conditions if get_aliases(term) > {alias}]
        if len(links) != 1 or not isinstance(links[0], exp.EQ):
            continue
        outer, inner = sorted((links[0].left, links[0].right), key=lambda side: alias in get_aliases(side))
        where = tuple(clause for term in filters for clause in reader.read_predicate(term))
        subquery = tree.Query(tables.pop(alias), (reader.read_expression(inner),), where=where)
        nested.append((tree.Comparison(reader.read_expression(outer), "in", (subquery,)),))
        conditions[:] = [term for term in conditions if not any(term is used for used in filters + links)]
    if len(set(tables.values())) < len(tables):
        raise ConversionError("self-join")
    return tuple(nested)


@dataclass(frozen=True, slots=True)
class _ExpressionReader:
    catalog: Catalog
    tables: Mapping[str, str]  # by lower-case alias
    item_aliases: Mapping[str, exp.Expr]

    def read_items(self, node: exp.Expr) -> list[tree.Expression]:
        if isinstance(node, exp.Star):
            return [tree.AllColumns(table) for table in self.tables.values()]
        if isinstance(node, exp.Column) and node.is_star and node.table.lower() in self.tables:
            return [tree.AllColumns(self.tables[node.table.lower()])]
        return [self.read_expression(node.unalias())]

    def read_expression(self, node: exp.Expr) -> tree.Expression:
        node = node.unnest()
        if isinstance(node, exp.Column):
            if column := self._find_column(node):
                return column
            if node.name.lower() in self.item_aliases:
                return self.read_expression(self.item_aliases[node.name.lower()])
            raise ConversionError("unknown or correlated column")
        if operator := _ARITHMETIC.get(type(node)):
            left, right = self.read_expression(node.this), self.read_expression(node.expression)
            if isinstance(left, tree.ColumnReference) and isinstance(right, tree.ColumnReference):
                return tree.Arithmetic(operator, left, right)
        if function := _AGGREGATES.get(type(node)):
            argument, distinct = node.this, isinstance(node.this, exp.Distinct)
            argument = argument.expressions[0] if distinct else argument
            if argument is None or isinstance(argument, exp.Star):
                return tree.Aggregate(function, tree.AllColumns(ANY_TABLE))
            operand = self.read_expression(argument)
            if isinstance(operand, tree.ColumnReference | tree.Arithmetic):
                return tree.Aggregate(function, operand, distinct and function not in ("min", "max"))
        raise ConversionError("unsupported expression")

    def read_predicate(self, node: exp.Expr, negated: bool = False) -> tree.Predicate:
        """Return the conjunctive normal form."""
        node = node.unnest()
        if isinstance(node, exp.Not):
            return self.read_predicate(node.this, not negated)
        if isinstance(node, exp.And | exp.Or):
            left, right = self.read_predicate(node.left, negated), self.read_predicate(node.right, negated)
            if isinstance(node, exp.And) != negated:
                return left + right
            return tuple(first + second for first, second in product(left, right))
        comparisons = self._read_comparisons(node)
        if negated == bool(node.args.get("negate")):
            return (tuple(comparisons),)
        if any(comparison.operator not in _NEGATIONS for comparison in comparisons):
            raise ConversionError("unsupported condition")
        return tuple((replace(comparison, operator=_NEGATIONS[comparison.operator]),) for comparison in comparisons)

    def _read_comparisons(self, node: exp.Expr) -> list[tree.Comparison]:
        """Return the alternatives of one SQL comparison."""
        if not isinstance(node, (*_COMPARISONS, exp.In, exp.Between, exp.Is, exp.Like)):
            raise ConversionError("unsupported condition")
        left = self.read_expression(node.this)
        if isinstance(node, exp.In):
            if node.args.get("query"):
                return [tree.Comparison(left, "in", (_read_query(node.args["query"], self.catalog),))]
            return [tree.Comparison(left, "=", (self._read_operand(item),)) for item in node.expressions]
        if isinstance(node, exp.Between):
            return [
                tree.Comparison(left, "between", tuple(self._read_operand(node.args[key]) for key in ("low", "high")))
            ]
        if isinstance(node, exp.Is):
            return [tree.Comparison(left, "is empty")]
        operand = self._read_operand(node.expression)
        if isinstance(node, exp.Like):
            text = operand.text if isinstance(operand, tree.Literal) else ""
            if not text.strip("% ") or "%" in text.strip("%"):
                raise ConversionError("unsupported condition")
            operator = _LIKE_OPERATORS[text.startswith("%"), text.endswith("%")]
            return [tree.Comparison(left, operator, (tree.Literal(text.strip("% ")),))]
        if operand == left:
            raise ConversionError("invalid gold SQL")  # a mistyped join condition
        operator = _COMPARISONS[type(node)]
        if operator in ("=", "!=") and isinstance(operand, tree.Literal) and operand.text.lower() in ("", "null"):
            return [tree.Comparison(left, "is empty" if operator == "=" else "is not empty")]
        return [tree.Comparison(left, operator, (operand,))]

    def _read_operand(self, node: exp.Expr) -> tree.Operand:
        if isinstance(node, exp.Subquery):
            return _read_query(node, self.catalog)
        node = node.unnest()
        if isinstance(node, exp.Literal):
            return tree.Literal(node.name.strip())
        if isinstance(node, exp.Neg) and isinstance(node.this, exp.Literal):
            return tree.Literal(f"-{node.this.name}")
        if isinstance(node, exp.Column):
            if column := self._find_column(node):
                return column
            if node.this.quoted and not node.table:  # SQLite reads an unknown quoted name as a string
                return tree.Literal(node.name.strip())
            raise ConversionError("unknown or correlated column")
        raise ConversionError("unsupported expression")

    def _find_column(self, node: exp.Column) -> tree.ColumnReference | None:
        qualifier = node.table.lower()
        for alias, table in self.tables.items():
            if qualifier in ("", alias) and (name := find_column_name(self.catalog.tables[table], node.name)):
                return tree.ColumnReference(table, name)
        return None
