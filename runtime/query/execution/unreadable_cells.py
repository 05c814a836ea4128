"""Counting the cells that a query had to parse and could not."""

from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.execution.executor import Executor
from rowtalk.runtime.query.names import get_column
from rowtalk.runtime.query.traversal import find_columns, iterate_comparisons

_PARSING_OPERATORS = ("=", "!=", "<", "<=", ">", ">=", "between")


def count_unreadable_cells(query: tree.Query, executor: Executor) -> int:
    """Count them in the rows that satisfy the conditions on the other columns."""
    columns = [column for column in _find_parsed_columns(query) if _has_unreadable_cell(column, executor)]
    if not columns:
        return 0
    where = tuple(
        clause for clause in query.where if not set(columns) & set(find_columns(clause, enter_subqueries=False))
    )
    select = executor.compile_query(tree.Query(query.table, tuple(columns), where=where, near=query.near))
    flags = " + ".join(f"({value.key} IS NULL AND coalesce(trim({value.output}), '') != '')" for value in select.values)
    ((count,),) = executor.run_sql(f"SELECT total(flags) FROM (SELECT {flags} AS flags {select.body})")
    return int(count)


def _find_parsed_columns(query: tree.Query) -> list[tree.ColumnReference]:
    compared = (
        comparison.left
        for comparison in iterate_comparisons(query.where + query.having)
        if comparison.operator in _PARSING_OPERATORS
        and any(
            isinstance(operand, tree.Literal) and not isinstance(operand.value, tree.TextValue)
            for operand in comparison.operands
        )
    )
    computed = (item for item in query.items + query.group_by if not isinstance(item, tree.ColumnReference))
    expressions = (*compared, *computed, *(ordering.expression for ordering in query.order_by))
    return find_columns(
        tuple(item for item in expressions if not (isinstance(item, tree.Aggregate) and item.function == "count"))
    )


def _has_unreadable_cell(reference: tree.ColumnReference, executor: Executor) -> bool:
    kb, column = executor.context.kb, get_column(executor.context.catalog, reference)
    table = executor.context.catalog.tables[reference.table]
    is_computed = column.is_computed_distance or (column.role_name == "distance" and table.stored.coordinates)
    if is_computed or column.stored.kind not in ("number", "date", "time"):
        return False
    cell, key = f"t.{quote_identifier(column.name)}", kb.get_key_sql(table.name, column.name, "t")
    condition = f"typeof({cell}) = 'text' AND trim({cell}) != '' AND {key} IS NULL"
    return bool(kb.execute(f"SELECT 1 FROM {kb.get_table_sql(table.name)} AS t WHERE {condition} LIMIT 1"))
