"""Generic traversal of query trees. Resolved values and remembered records are leaves and are not visited."""

from collections.abc import Callable, Iterator
from typing import cast

from msgspec.structs import replace

from rowtalk.runtime.query.tree import (
    Aggregate,
    AllColumns,
    ColumnReference,
    Comparison,
    Condition,
    Literal,
    Node,
    Predicate,
    Query,
    RowReference,
)

type Tree = Node | tuple[Tree, ...]

_LEAVES = (Literal, RowReference, ColumnReference, AllColumns)


def walk_nodes(tree: Tree, *, enter_subqueries: bool = True) -> Iterator[Node]:
    """Yield every node in pre-order. Without `enter_subqueries`, a `Query` below the root is yielded as a leaf."""
    stack: list[object] = [tree]
    while stack:
        item = stack.pop()
        if isinstance(item, tuple):
            stack.extend(reversed(item))
        elif isinstance(item, Node):
            yield item
            if not isinstance(item, _LEAVES) and (enter_subqueries or item is tree or not isinstance(item, Query)):
                stack.extend([getattr(item, name) for name in reversed(item.__struct_fields__)])


def find_nodes[T: Node](tree: Tree, node_type: type[T], *, enter_subqueries: bool = True) -> list[T]:
    return [node for node in walk_nodes(tree, enter_subqueries=enter_subqueries) if isinstance(node, node_type)]


def find_literals(tree: Tree) -> list[Literal]:
    return find_nodes(tree, Literal)


def find_columns(tree: Tree, *, enter_subqueries: bool = True) -> list[ColumnReference]:
    """Return the distinct column references, in order of first occurrence."""
    return list(dict.fromkeys(find_nodes(tree, ColumnReference, enter_subqueries=enter_subqueries)))


def find_tables(tree: Tree, *, enter_subqueries: bool = True) -> list[str]:
    """Return the distinct table names, in order of first occurrence. A query's own table comes first."""
    tables: list[str] = []
    for node in walk_nodes(tree, enter_subqueries=enter_subqueries):
        if isinstance(node, ColumnReference | AllColumns):
            tables.append(node.table)
        elif isinstance(node, Query) and (enter_subqueries or node is tree):
            tables += (node.table, *node.joined_tables)
        elif isinstance(node, RowReference) and node.row:
            tables.append(node.row.table)
    return list(dict.fromkeys(tables))


def iterate_conditions(predicate: Predicate) -> Iterator[Condition]:
    return (condition for clause in predicate for condition in clause)


def iterate_comparisons(predicate: Predicate) -> Iterator[Comparison]:
    return (condition for clause in predicate for condition in clause if isinstance(condition, Comparison))


def is_aggregated(query: Query) -> bool:
    """Return whether the result rows are groups, or one total, instead of stored rows."""
    if query.group_by or query.having:
        return True
    expressions = (
        *query.items,
        *(ordering.expression for ordering in query.order_by),
        *(comparison.left for comparison in iterate_comparisons(query.check)),
    )
    return any(isinstance(expression, Aggregate) for expression in expressions)


def transform_nodes[T: Tree](tree: T, transform: Callable[[Node], Node]) -> T:
    """Rebuild `tree` bottom-up, replacing each node with `transform(node)`."""
    if isinstance(tree, tuple):
        return cast("T", tuple(transform_nodes(item, transform) if _is_tree(item) else item for item in tree))
    node = cast("Node", tree)
    if not isinstance(node, _LEAVES):
        children = ((name, getattr(node, name)) for name in node.__struct_fields__)
        node = replace(node, **{name: transform_nodes(child, transform) for name, child in children if _is_tree(child)})
    return cast("T", transform(node))


def strip_resolution[T: Tree](tree: T) -> T:
    """Remove the values of literals and the records of row references."""

    def strip_node(node: Node) -> Node:
        if isinstance(node, Literal):
            return Literal(node.text)
        return RowReference(node.position, node.turn) if isinstance(node, RowReference) else node

    return transform_nodes(tree, strip_node)


def _is_tree(value: object) -> bool:
    return isinstance(value, Node | tuple)
