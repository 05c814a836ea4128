"""Completes, compiles and runs queries against one KB."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from rowtalk.runtime.context.turn_context import Position, TurnContext
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.compiler.scope import CompilerEnvironment, Sources
from rowtalk.runtime.query.compiler.select import Select, compile_select, get_limit
from rowtalk.runtime.query.errors import AmbiguousJoinError, JoinAlternative, MissingOriginError
from rowtalk.runtime.query.execution.role_defaults import apply_defaults, find_distance_column, get_page_size
from rowtalk.runtime.query.join_planner import plan_joins
from rowtalk.runtime.query.names import get_table
from rowtalk.runtime.query.traversal import find_nodes, is_aggregated, transform_nodes

_SEARCH_RADII_M = tuple(250.0 * 4**step for step in range(8))  # up to 4,096 km
_SELECTIVITY_CHECK_RADIUS_M = _SEARCH_RADII_M[3]
_MAX_SORTED_ROWS = 200  # so few matches are sorted faster than large boxes are searched


class Executor:
    """Lives for one statement."""

    def __init__(self, context: TurnContext, sources: Sources) -> None:
        self.context = context
        self._environment = CompilerEnvironment(context, sources, self._find_origin)
        self.binder = self._environment.binder
        self._origins: dict[tree.Query, tuple[Position, tree.Record]] = {}

    def complete_query(self, query: tree.Query) -> tree.Query:
        """Return `query` with the defaults of every level. Raises `AmbiguousJoinError` for any level."""
        levels = find_nodes(query, tree.Query)
        for level in levels:
            try:
                plan_joins(level, self.context.catalog)
            except AmbiguousJoinError as error:
                alternatives = (_replace_level(query, level, alternative) for alternative in error.alternatives)
                raise AmbiguousJoinError(tuple(alternatives)) from None
        if len(levels) == 1:
            return self._complete_level(query)
        return transform_nodes(query, lambda node: self._complete_level(node) if isinstance(node, tree.Query) else node)

    def limit_to_page(self, query: tree.Query, skip_count: int) -> tree.Query:
        """Limit a nearest-first query on a large table to the rows that a reply tells, to avoid sorting all of them."""
        table = self.context.catalog.tables[query.table]
        if query.limit or not (table.role or query.near) or not self._is_indexed_nearest_search(query):
            return query
        return replace(query, limit=create_limit(skip_count + get_page_size(query, table)))

    def compile_query(self, query: tree.Query, radius_m: float | None = None) -> Select:
        return compile_select(self._exclude_origin(query), self._environment, radius_m=radius_m)

    def iterate_searches(self, query: tree.Query) -> Iterator[tuple[Select, int]]:
        """Yield statements to try in order, each with the row count at which its result is the query's.

        The nearest rows within a radius are the nearest overall, so a limited search starts with a small radius.
        """
        limit, table = get_limit(query), self.context.catalog.tables[query.table]
        has_origin = table.stored.coordinates and (query.near or self.context.position)
        if limit and has_origin and self._is_indexed_nearest_search(query):
            for radius_m in _SEARCH_RADII_M:
                if radius_m == _SELECTIVITY_CHECK_RADIUS_M and not self.has_rows(query, _MAX_SORTED_ROWS):
                    break
                yield self.compile_query(query, radius_m), limit
        yield self.compile_query(query), 0

    def run_sql(self, sql: str, max_rows: int | None = None) -> list[tuple[Any, ...]]:
        """`sql` has the numbered parameters of this executor's binder."""
        return self.context.kb.execute(*self.binder.build_statement(sql), max_rows)

    def has_rows(self, query: tree.Query, min_count: int = 1) -> bool:
        """Return whether at least `min_count` rows satisfy `where`."""
        rows = tree.Query(query.table, (tree.AllColumns(query.table),), where=query.where, near=query.near)
        select = self.compile_query(replace(rows, joined_tables=query.joined_tables))
        return bool(self.run_sql(f"SELECT 1 {select.body} LIMIT 1 OFFSET {min_count - 1}"))

    def _complete_level(self, query: tree.Query) -> tree.Query:
        return apply_defaults(query, self.context, self.has_rows)

    def _is_indexed_nearest_search(self, query: tree.Query) -> bool:
        if not self.context.kb.is_indexed(query.table) or query.set_operand:
            return False
        distance = find_distance_column(self.context.catalog.tables[query.table])
        if distance is None or query.distinct or is_aggregated(query):
            return False
        return query.order_by[:1] == (tree.Ordering(distance),)

    def _exclude_origin(self, query: tree.Query) -> tree.Query:
        """A place is not near itself."""
        if query.near is None or query.near.table != query.table:
            return query
        self._find_origin(query.near)
        condition = tree.RowCondition(tree.RowReference(1, row=self._origins[query.near][1]), negated=True)
        return replace(query, where=(*query.where, (condition,)))

    def _find_origin(self, query: tree.Query) -> Position:
        if query not in self._origins:
            self._origins[query] = self._read_origin(query)
        return self._origins[query][0]

    def _read_origin(self, query: tree.Query) -> tuple[Position, tree.Record]:
        coordinates = get_table(self.context.catalog, query.table).stored.coordinates
        if coordinates is None or is_aggregated(query) or query.set_operand:
            raise MissingOriginError(query)
        items = tuple(tree.ColumnReference(query.table, name) for name in coordinates)
        for select, _ in self.iterate_searches(replace(query, items=items, distinct=False, limit=create_limit(1))):
            keys = ", ".join(value.key for value in select.values)
            for latitude, longitude, rowid in self.run_sql(f"SELECT {keys}, {select.record_sql[0]} {select.body}"):
                if latitude is None or longitude is None or abs(latitude) > 90 or abs(longitude) > 180:
                    raise MissingOriginError(query)
                cells = tuple(zip(coordinates, (latitude, longitude), strict=True))
                return (latitude, longitude), tree.Record(query.table, rowid, cells)
        raise MissingOriginError(query)


def create_limit(row_count: int) -> tree.Literal:
    return tree.Literal(str(row_count), tree.NumberValue(row_count))


def _replace_level(query: tree.Query, level: tree.Query, alternative: JoinAlternative) -> JoinAlternative:
    whole = transform_nodes(query, lambda node: alternative.query if node == level else node)
    return JoinAlternative(alternative.foreign_key, whole)
