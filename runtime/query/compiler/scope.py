"""The FROM clause of one query level, and the SQL of its columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.index.index_sql import SortedTable
from rowtalk.runtime.context.turn_context import Position, TurnContext
from rowtalk.runtime.query.compiler.quantities import convert_quantity, get_host_length_unit
from rowtalk.runtime.query.errors import MissingPositionError
from rowtalk.runtime.query.join_planner import is_join_condition, plan_joins
from rowtalk.runtime.query.names import get_column
from rowtalk.runtime.query.sql_text import ParameterBinder, get_rowid_name
from rowtalk.runtime.query.traversal import find_nodes, find_tables, is_aggregated, iterate_comparisons
from rowtalk.runtime.query.tree import (
    Aggregate,
    AllColumns,
    CellValue,
    ColumnReference,
    Comparison,
    Literal,
    Query,
    TextValue,
)

type Sources = Mapping[str, tuple[str, Sequence[CellValue]]]  # table -> a FROM item that replaces it, and parameters

_ROW_NUMBER = '"rowtalk_row_number"'


@dataclass(frozen=True, slots=True)
class CompilerEnvironment:
    """What all levels of one statement share."""

    context: TurnContext
    sources: Sources
    find_origin: Callable[[Query], Position]  # the coordinates of a `near` query's row
    binder: ParameterBinder = field(default_factory=ParameterBinder)


class Scope:
    def __init__(self, query: Query, environment: CompilerEnvironment) -> None:
        self.query = query
        self.environment = environment
        self.context = environment.context
        self.catalog = environment.context.catalog
        self.bind_value = environment.binder.bind_value
        self.joins = {join.table: join for join in plan_joins(query, self.catalog)}
        self.aliases = {table: f"t{index}" for index, table in enumerate((query.table, *self.joins), 1)}
        self.origin = environment.find_origin(query.near) if query.near else self.context.position
        self.filters = tuple(
            clause
            for clause in query.where
            if not any(is_join_condition(clause, join.key) for join in self.joins.values())
        )
        self._numbered_tables: set[str] = set()
        self._sorted_column, self.sorted_table = self._find_sorted_table()

    def get_path_tables(self, tables: Iterable[str]) -> list[str]:
        """Return the query's table, `tables`, and the tables on the paths between them, in join order."""
        on_path = {self.query.table}
        for table in tables:
            while table not in on_path:
                on_path.add(table)
                table = self.joins[table].parent
        return [table for table in self.aliases if table in on_path]

    def has_duplicates(self, tables: Sequence[str]) -> bool:
        """Return whether the join can repeat one combination of rows of `tables`."""
        for join in self.joins.values():
            if join.table not in tables:
                if not join.is_to_one:
                    return True
            elif join.parent not in tables:
                return True
        return self.query.table not in tables

    def get_row_id_sql(self, table: str) -> str:
        """Return a value that identifies a row of `table`. Call it before `build_from_sql`."""
        rowid_name = get_rowid_name(self.catalog.tables[table])
        if rowid_name and table not in self.environment.sources:
            return f"{self.aliases[table]}.{rowid_name}"
        self._numbered_tables.add(table)
        return f"{self.aliases[table]}.{_ROW_NUMBER}"

    def is_computed(self, reference: ColumnReference) -> bool:
        """Return whether the column is a distance from `origin`. A stored distance serves when there is none."""
        column = get_column(self.catalog, reference)
        has_coordinates = self.catalog.tables[reference.table].stored.coordinates is not None
        return column.is_computed_distance or (column.role_name == "distance" and has_coordinates and bool(self.origin))

    def get_unit(self, reference: ColumnReference) -> str | None:
        unit = get_column(self.catalog, reference).stored.unit
        return unit or (get_host_length_unit(self.context) if self.is_computed(reference) else None)

    def get_cell_sql(self, reference: ColumnReference) -> str:
        if self.is_computed(reference):
            metres_per_unit = convert_quantity(1, self.get_unit(reference), "m") or 1
            return f"({self.get_distance_sql(reference.table)} / {float(metres_per_unit)})"
        return f"{self.aliases[reference.table]}.{quote_identifier(reference.column)}"

    def get_key_sql(self, reference: ColumnReference) -> str:
        """Return the sortable value of a cell, which is NULL if the cell is empty or unparsable."""
        if self.is_computed(reference):
            return self.get_cell_sql(reference)
        if self.sorted_table and reference == self._sorted_column:
            return self.sorted_table.key_sql
        return self.context.kb.get_key_sql(reference.table, reference.column, self.aliases[reference.table])

    def get_time_key_sql(self, reference: ColumnReference) -> str:
        return self.context.kb.get_time_key_sql(reference.table, reference.column, self.aliases[reference.table])

    def get_nonempty_cell_sql(self, reference: ColumnReference) -> str:
        cell = self.get_cell_sql(reference)
        return f"iif(trim({cell}) != '', {cell}, NULL)"

    def get_distance_sql(self, table: str) -> str:
        if self.origin is None:
            raise MissingPositionError(table)
        fragment = self.context.kb.get_distance_sql(table, self.aliases[table], *self.origin)
        return self.environment.binder.bind_fragment(*fragment)

    def get_bounding_box_sql(self, table: str, radius_m: float) -> str:
        if self.origin is None:
            raise MissingPositionError(table)
        categories = self._find_text_filters(table)
        fragment = self.context.kb.get_bounding_box_sql(table, self.aliases[table], *self.origin, radius_m, categories)
        return self.environment.binder.bind_fragment(*fragment)

    def get_value_filter_sql(self, reference: ColumnReference, spellings: Sequence[str]) -> str:
        table = reference.table
        fragment = self.context.kb.get_value_filter_sql(table, reference.column, self.aliases[table], spellings)
        return self.environment.binder.bind_fragment(*fragment)

    def find_full_name_sql(self, reference: ColumnReference, spellings: Sequence[str]) -> str | None:
        """Return the first and last name joined, if `spellings` on this column may be full names."""
        name_columns = self.catalog.tables[reference.table].name_columns
        if len(name_columns) != 2 or reference.column != name_columns[0] or not any(" " in text for text in spellings):
            return None
        return " || ' ' || ".join(self.get_cell_sql(ColumnReference(reference.table, name)) for name in name_columns)

    def build_from_sql(self) -> str:
        parts = [self.sorted_table.from_sql if self.sorted_table else self._build_table_sql(self.query.table)]
        required_tables = self.get_path_tables(self._find_required_tables()) if self.joins else []
        for join in sorted(self.joins.values(), key=lambda join: join.table not in required_tables):
            alias, target_alias = self.aliases[join.key.table], self.aliases[join.key.target_table]
            equalities = " AND ".join(
                f"{alias}.{quote_identifier(column)} = {target_alias}.{quote_identifier(target)}"
                for column, target in zip(join.key.columns, join.key.target_columns, strict=True)
            )
            keyword = "JOIN" if join.table in required_tables else "LEFT JOIN"
            parts.append(f"{keyword} {self._build_table_sql(join.table)} ON {equalities}")
        return " ".join(parts)

    def _build_table_sql(self, table: str) -> str:
        source = self.environment.sources.get(table)
        sql = self.environment.binder.bind_fragment(*source) if source else self.context.kb.get_table_sql(table)
        if table in self._numbered_tables:
            sql = f"(SELECT *, row_number() OVER () AS {_ROW_NUMBER} FROM {sql})"
        return f"{sql} AS {self.aliases[table]}"

    def _find_text_filters(self, table: str) -> dict[str, tuple[str, ...]]:
        """Return the spellings that `where` requires of the text columns of `table`, as a hint for its index."""
        filters = {}
        for clause in self.filters:
            match clause:
                case (Comparison(ColumnReference() as column, "=", (Literal(value=TextValue(spellings)),)),):
                    if column.table == table and spellings and not self.find_full_name_sql(column, spellings):
                        filters[column.column] = spellings
        return filters

    def _find_sorted_table(self) -> tuple[ColumnReference | None, SortedTable | None]:
        """Return the first sort column of a limited query on one indexed table, and a FROM item in that order."""
        query, kb = self.query, self.context.kb
        column = query.order_by[0].expression if query.order_by and query.limit else None
        if not isinstance(column, ColumnReference) or self.joins or query.table in self.environment.sources:
            return None, None
        if self.is_computed(column) or not kb.is_indexed(query.table) or query.distinct or is_aggregated(query):
            return None, None
        filters = self._find_text_filters(query.table)
        return column, kb.get_sorted_table_sql(query.table, column.column, self.aliases[query.table], filters)

    def _find_required_tables(self) -> set[str]:
        """Return the tables that need a matching row. The others are outer-joined, so that they drop no rows.

        Those are named only by a part of a disjunction, by `is empty`, by `check`, by `count(table.*)`, or by one of
        several aggregates over different tables, or they only add columns to the selected rows.
        """
        query = self.query
        expressions = (
            *query.items,
            *query.group_by,
            *(ordering.expression for ordering in query.order_by),
            *(comparison.left for comparison in iterate_comparisons(query.having)),
        )
        aggregates = tuple(find_nodes(expressions, Aggregate))
        required = set(find_tables(tuple(item for item in expressions if item not in aggregates)))
        if not is_aggregated(query) and query.table in find_tables(query.items):
            required = {table for table in required if not self._is_lookup(table)}
        required.update(query.joined_tables)
        if len(find_tables(aggregates)) == 1:
            required.update(find_tables(tuple(item for item in aggregates if not isinstance(item.operand, AllColumns))))
        for clause in query.where:
            tables_by_condition = [
                set()
                if isinstance(condition, Comparison) and condition.operator == "is empty"
                else set(find_tables(condition, enter_subqueries=False))
                for condition in clause
            ]
            required.update(set.intersection(*tables_by_condition) if clause else ())
        return required

    def _is_lookup(self, table: str) -> bool:
        """Return whether the query's rows reach `table` by following their own foreign keys."""
        joins = (self.joins[name] for name in self.get_path_tables([table])[1:])
        return all(join.is_to_one and join.key.target_table == join.table for join in joins)
