"""Rewrites a translated query to the canonical form: the right `from` table, and as few joins as possible."""

from dataclasses import dataclass

from msgspec.structs import replace

from rowtalk.export.corpora.text_to_sql.sql_reader import ANY_TABLE
from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.errors import QueryError
from rowtalk.runtime.query.join_planner import create_join_condition, get_equated_columns, is_join_condition, plan_joins
from rowtalk.runtime.query.traversal import find_nodes, find_tables, transform_nodes

type _Clause = tuple[tree.Condition, ...]


@dataclass(frozen=True, slots=True)
class Variant:
    """The rewrites that may change a result, and so have to be verified."""

    drops_lookups: bool = True  # drop a join to a parent table that nothing mentions
    trusts_planner: bool = False  # replace the gold joins with the planner's
    groups_by_name: bool = True  # group by the selected name instead of the key behind it
    selects_from_joined_rows: bool = False  # choose `from` as for `count(*)`


VARIANTS = (
    Variant(),
    Variant(drops_lookups=False),
    Variant(groups_by_name=False),
    Variant(selects_from_joined_rows=True),
    Variant(drops_lookups=False, groups_by_name=False, selects_from_joined_rows=True),
    Variant(trusts_planner=True),
)


def canonicalize_query(query: tree.Query, catalog: Catalog, variant: Variant) -> tree.Query:
    def canonicalize_node(node: tree.Node) -> tree.Node:
        return _canonicalize_level(node, catalog, variant) if isinstance(node, tree.Query) else node

    return transform_nodes(query, canonicalize_node)


def _canonicalize_level(query: tree.Query, catalog: Catalog, variant: Variant) -> tree.Query:
    tables = [query.table, *query.joined_tables]
    edges = [_orient_edge(clause, catalog) for clause in query.where if get_equated_columns(clause)]
    query = replace(query, joined_tables=(), where=tuple(item for item in query.where if not get_equated_columns(item)))
    query = _canonicalize_groups(query, edges, catalog, variant)

    first_table = next((table for table in find_tables(query.items) if table != ANY_TABLE), tables[0])
    table = first_table
    if variant.selects_from_joined_rows or tree.AllColumns(ANY_TABLE) in find_nodes(query, tree.AllColumns):
        # The counted table is the one that no other joined table refers to.
        parents = [find_tables(edge)[1] for edge in edges]
        mentioned = find_tables((query.items, query.group_by))
        table = min(tables, key=lambda name: (parents.count(name), name in mentioned))
    counted, placeholder = tree.AllColumns(table), tree.AllColumns(ANY_TABLE)
    query = transform_nodes(replace(query, table=table), lambda node: counted if node == placeholder else node)

    mentioned = find_tables(query, enter_subqueries=False)
    while variant.drops_lookups and (lookup := _find_unused_lookup(edges, mentioned)):
        edges.remove(lookup)
        tables.remove(find_tables(lookup)[1])
    leaves = [name for name in tables if name not in mentioned and _count_edges(edges, name) <= 1]
    query = replace(query, joined_tables=tuple(leaves))
    return query if variant.trusts_planner or not edges else _add_needed_joins(query, edges, tables, catalog)


def _orient_edge(clause: _Clause, catalog: Catalog) -> _Clause:
    """Put the referring column first. Without a foreign key, that is the one whose values are not unique."""
    if key := next((key for key in catalog.foreign_keys if is_join_condition(clause, key)), None):
        return (create_join_condition(key),)

    def get_uniqueness(reference: tree.ColumnReference) -> tuple[bool, bool]:
        column = catalog.tables[reference.table].columns[reference.column].stored
        return column.is_unique, column.is_primary_key

    child, parent = sorted(find_nodes(clause, tree.ColumnReference), key=get_uniqueness)
    return (tree.Comparison(child, "=", (parent,)),)


def _count_edges(edges: list[_Clause], table: str) -> int:
    return len({other for edge in edges if table in find_tables(edge) for other in find_tables(edge)} - {table})


def _find_unused_lookup(edges: list[_Clause], mentioned: list[str]) -> _Clause | None:
    for edge in edges:
        parent = find_tables(edge)[1]
        if parent not in mentioned and sum(parent in find_tables(other) for other in edges) == 1:
            return edge
    return None


def _canonicalize_groups(query: tree.Query, edges: list[_Clause], catalog: Catalog, variant: Variant) -> tree.Query:
    """Of the two columns of a join, group by the selected table's. Then prefer that table's selected name."""
    columns = [item for item in query.items if isinstance(item, tree.ColumnReference)]
    if len(query.group_by) != 1 or not columns or not isinstance(key := query.group_by[0], tree.ColumnReference):
        return query
    is_key = False
    for child, parent in filter(None, map(get_equated_columns, edges)):
        if key in (child, parent):
            is_key = is_key or key == parent or parent.table == columns[0].table
            key = next((side for side in (parent, child) if side in columns or side.table == columns[0].table), key)
    table = catalog.tables[key.table]
    names = tuple(item for item in columns if item.table == table.name and item.column in table.name_columns)
    has_name = names and len(names) == len(table.name_columns)
    is_renamed = variant.groups_by_name and is_key and has_name and key not in columns
    return replace(query, group_by=names if is_renamed else (key,))


def _add_needed_joins(query: tree.Query, edges: list[_Clause], tables: list[str], catalog: Catalog) -> tree.Query:
    """Return the shortest form of `query` for which the planner chooses `edges`."""

    def has_gold_plan(candidate: tree.Query) -> bool:
        try:
            keys = [join.key for join in plan_joins(candidate, catalog)]
        except QueryError:
            return False
        return all(any(is_join_condition(edge, key) for edge in edges) for key in keys) and all(
            edge in candidate.where or any(is_join_condition(edge, key) for key in keys) for edge in edges
        )

    def add_edges(selected: list[_Clause]) -> tree.Query:
        named = find_tables(tuple(selected))
        joined_tables = tuple(name for name in query.joined_tables if name not in named)
        return replace(query, joined_tables=joined_tables, where=(*query.where, *selected))

    mentioned = find_tables(query, enter_subqueries=False)
    bridges = (replace(query, joined_tables=(*query.joined_tables, name)) for name in tables if name not in mentioned)
    if shortest := next(filter(has_gold_plan, (query, *bridges)), None):
        return shortest
    needed = list(dict.fromkeys(edges))
    for edge in tuple(needed):
        if has_gold_plan(add_edges(fewer := [other for other in needed if other != edge])):
            needed = fewer
    return add_edges(needed)
