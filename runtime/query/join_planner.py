"""Connects the tables of a query with a tree of foreign keys."""

import heapq
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from rowtalk.kb_store.database.schema import ForeignKey
from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.query.errors import AmbiguousJoinError, JoinAlternative, NoJoinPathError
from rowtalk.runtime.query.names import get_table
from rowtalk.runtime.query.traversal import find_columns, find_tables
from rowtalk.runtime.query.tree import ColumnReference, Comparison, Condition, Query

MAX_ALTERNATIVES = 6

# Path costs. Each penalty only breaks the ties that the larger ones leave.
_EDGE_COST = 10_000
_UNDECLARED_CONDITION_COST = 15_000  # `a.x = b.y` on no foreign key: dearer than a direct key, cheaper than a bridge
_SHARED_PARENT_PENALTY = 5_000  # child -> parent -> other child relates rows only loosely
_BRIDGE_PENALTY = 1_000
_UNMENTIONED_PENALTY = 400
_INFERRED_PENALTY = 100
_QUALIFIED_NAME_PENALTY = 20  # `manager_id` against `employee_id`
_DEPTH_PENALTY = 1


@dataclass(frozen=True, slots=True)
class Join:
    """An edge of the join tree. `parent` is the table that is nearer to the query's own."""

    parent: str
    table: str
    key: ForeignKey
    is_to_one: bool  # a row of `parent` joins at most one row of `table`


type _Graph = dict[str, list[tuple[Join, int]]]  # table -> its edges, with their costs
type _Path = tuple[Join, ...]

_GRAPHS: WeakKeyDictionary[Catalog, _Graph] = WeakKeyDictionary()


@lru_cache(maxsize=16)  # a query is planned when it is checked, and again for each statement compiled from it
def plan_joins(query: Query, catalog: Catalog) -> tuple[Join, ...]:
    """Return the joins of one query level, each after the join of its parent.

    The tree grows from the query's table by the cheapest path to a table that is still missing. A join condition in
    `where` selects its edge. Raises `NoJoinPathError`, or `AmbiguousJoinError` if several paths cost the same.
    """
    tables = [get_table(catalog, name).name for name in find_tables(query, enter_subqueries=False)]
    if len(tables) == 1:
        return ()
    graph = _add_join_conditions(_get_graph(catalog), query, catalog)
    mentioned = {(column.table, column.column) for column in find_columns(query, enter_subqueries=False)}
    depths = {query.table: 0}
    joins: list[Join] = []
    while missing := [table for table in tables if table not in depths]:
        paths = _find_cheapest_paths(graph, depths, missing, mentioned)
        if not paths:
            raise NoJoinPathError(query.table, missing[0])
        if len(paths) > 1:
            raise AmbiguousJoinError(tuple(_create_alternative(query, path, paths) for path in paths))
        for join in paths[0]:
            depths[join.table] = depths[join.parent] + 1
            joins.append(join)
    return tuple(joins)


def create_join_condition(key: ForeignKey) -> Comparison:
    target = ColumnReference(key.target_table, key.target_columns[0])
    return Comparison(ColumnReference(key.table, key.columns[0]), "=", (target,))


def is_join_condition(clause: tuple[Condition, ...], key: ForeignKey) -> bool:
    """Return whether `clause` equates a column of `key` with its target, in either order."""
    columns = get_equated_columns(clause)
    return columns is not None and any(
        set(columns) == {ColumnReference(key.table, column), ColumnReference(key.target_table, target)}
        for column, target in zip(key.columns, key.target_columns, strict=True)
    )


def get_equated_columns(clause: tuple[Condition, ...]) -> tuple[ColumnReference, ColumnReference] | None:
    match clause:
        case (Comparison(ColumnReference() as left, "=", (ColumnReference() as right,)),) if left.table != right.table:
            return left, right
    return None


def _get_graph(catalog: Catalog) -> _Graph:
    if catalog not in _GRAPHS:
        graph: _Graph = defaultdict(list)
        for key in dict.fromkeys(catalog.foreign_keys):
            if key.table != key.target_table and key.table in catalog.tables and key.target_table in catalog.tables:
                cost = _EDGE_COST + _INFERRED_PENALTY * (not key.is_declared)
                cost += _QUALIFIED_NAME_PENALTY * (not _is_named_after_target(key, catalog))
                for join in _create_joins(key, catalog):
                    graph[join.parent].append((join, cost))
        _GRAPHS[catalog] = dict(graph)
    return _GRAPHS[catalog]


def _create_joins(key: ForeignKey, catalog: Catalog) -> tuple[Join, Join]:
    """Return the edge in both directions. Uniqueness is only sampled, so it is trusted for a key's target alone."""
    target = catalog.tables[key.target_table]
    is_target_unique = _covers_primary_key(catalog, key.target_table, key.target_columns) or (
        key in catalog.foreign_keys and any(target.columns[name].stored.is_unique for name in key.target_columns)
    )
    return (
        Join(key.table, key.target_table, key, is_target_unique),
        Join(key.target_table, key.table, key, _covers_primary_key(catalog, key.table, key.columns)),
    )


def _covers_primary_key(catalog: Catalog, table: str, columns: tuple[str, ...]) -> bool:
    primary_key = {column.name for column in catalog.tables[table].stored.columns if column.is_primary_key}
    return bool(primary_key) and primary_key.issubset(columns)


def _is_named_after_target(key: ForeignKey, catalog: Catalog) -> bool:
    target = catalog.tables[key.target_table]
    label, target_label = catalog.tables[key.table].columns[key.columns[0]].label, target.label
    target_column_label = target.columns[key.target_columns[0]].label
    return label in (target_label, target_column_label, f"{target_label} {target_column_label}", f"{target_label} id")


def _add_join_conditions(graph: _Graph, query: Query, catalog: Catalog) -> _Graph:
    for clause in query.where:
        if not (columns := get_equated_columns(clause)):
            continue
        left, right = columns
        key = next((key for key in catalog.foreign_keys if is_join_condition(clause, key)), None)
        cost = 0 if key else _UNDECLARED_CONDITION_COST
        key = key or ForeignKey(left.table, (left.column,), right.table, (right.column,), is_declared=False)
        for join in _create_joins(key, catalog):
            edges = graph.get(join.parent, [])
            # A second condition between the same tables stays a filter.
            if not any(other.table == join.table and other_cost == cost for other, other_cost in edges):
                graph = graph | {join.parent: [*edges, (join, cost)]}
    return graph


def _find_cheapest_paths(
    graph: _Graph, depths: dict[str, int], targets: list[str], mentioned: set[tuple[str, str]]
) -> list[_Path]:
    """Dijkstra's algorithm from the tables in `depths`. Returns every cheapest path to the nearest of `targets`."""
    sequence = count()
    queue: list[tuple[int, int, str, _Path]] = sorted(
        (depth * _DEPTH_PENALTY, next(sequence), table, ()) for table, depth in depths.items()
    )
    visits: dict[tuple[str, bool], list[int]] = defaultdict(list)  # the costs, by table and direction of arrival
    paths: list[_Path] = []
    best_cost = 0
    while queue and len(paths) < MAX_ALTERNATIVES:
        cost, _, table, path = heapq.heappop(queue)
        if paths and cost > best_cost:
            break
        if table in targets:
            if not paths or paths[0][-1].table == table:
                paths.append(path)
                best_cost = cost
            continue
        costs = visits[table, bool(path) and path[-1].key.target_table == table]
        if costs and (cost > costs[0] or len(costs) >= MAX_ALTERNATIVES):
            continue
        costs.append(cost)
        for join, edge_cost in graph.get(table, ()):
            if join.table in depths or any(step.table == join.table for step in path):
                continue
            edge_cost += _UNMENTIONED_PENALTY * ((join.key.table, join.key.columns[0]) not in mentioned)
            edge_cost += _get_turn_penalty(path[-1], join) if path else 0
            heapq.heappush(queue, (cost + edge_cost, next(sequence), join.table, (*path, join)))
    return paths


def _get_turn_penalty(arrival: Join, departure: Join) -> int:
    table = arrival.table
    if arrival.key.target_table == departure.key.target_table == table:
        return _SHARED_PARENT_PENALTY
    return _BRIDGE_PENALTY if arrival.key.table == departure.key.table == table else 0


def _create_alternative(query: Query, path: _Path, paths: list[_Path]) -> JoinAlternative:
    keys = [join.key for join in path if not all(join in other for other in paths)]
    conditions = tuple((create_join_condition(key),) for key in keys)
    return JoinAlternative(keys[0], replace(query, where=query.where + conditions))
