"""Builds a `QueryResult` from the rows of the compiled statement."""

import dataclasses
import typing
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.compiler.scope import Sources
from rowtalk.runtime.query.compiler.select import Select, get_limit
from rowtalk.runtime.query.execution.executor import Executor, create_limit
from rowtalk.runtime.query.execution.role_defaults import get_page_size
from rowtalk.runtime.query.execution.unreadable_cells import count_unreadable_cells
from rowtalk.runtime.query.resolution.remembered_rows import create_record
from rowtalk.runtime.query.result import MAX_RESULT_ROWS, QueryResult
from rowtalk.runtime.query.traversal import find_tables, is_aggregated, iterate_comparisons
from rowtalk.runtime.query.tree import Aggregate, Arithmetic, CellValue, Expression, Query, Record

type _Rows = list[tuple[Any, ...]]
type _Answer = typing.Literal["yes", "no"] | None


def execute_query(
    query: Query, context: TurnContext, sources: Sources | None = None, *, skip_count: int = 0, record_count: int = 0
) -> QueryResult:
    """Run a resolved query. Raises a `QueryError`, or `QueryTimeoutError`.

    `sources` replaces tables with FROM items that have the same columns and `rowid`. `skip_count` drops leading rows
    of the whole result, for paging. The result has the records of the shown rows, or of the first `record_count`.
    """
    executor = Executor(context, sources or {})
    completed = executor.complete_query(query)
    page_size = get_page_size(completed, context.catalog.tables[query.table])
    executed = executor.limit_to_page(completed, skip_count)
    unselected = _find_unselected_values(executed)
    extended = replace(executed, items=(*executed.items, *unselected))
    for select, required_count in executor.iterate_searches(extended):
        # Each fetched row has the result's cells, then the record's rowid and cells, then the value of `check`.
        sql = select.build_sql(*select.record_sql, f"{select.check_sql or 'NULL'} AS rowtalk_check")
        rows, row_count = _fetch_rows(executor, sql, skip_count)
        if row_count + skip_count >= required_count and (rows or not required_count):
            break

    answer: _Answer = None
    if select.check_sql and rows:
        # On a table with a role, `select` means the best row, and the check is about that one.
        checked = rows[:1] if page_size == 1 else rows
        passing = [row for row in checked if row[-1]]
        passing_count = len(passing)
        if page_size > 1 and row_count > len(rows):
            passing, passing_count = _fetch_rows(executor, f"SELECT * FROM ({sql}) WHERE rowtalk_check", skip_count)
        if passing:
            answer, rows, row_count = "yes", passing, passing_count
        elif any(row[-1] is not None for row in checked):
            answer = "no"
    elif query.verb == "exists":
        is_total = is_aggregated(executed) and not executed.group_by
        answer = "yes" if rows and (not is_total or rows[0][0]) else "no"

    width = len(select.columns)
    statement = executor.binder.build_statement(select.build_sql())
    # Finding unreadable cells, or ties in distance, scans the table, which an index has spared the query itself.
    is_scan_avoided = not is_aggregated(executed) and context.kb.is_indexed(query.table)
    checks_tie = bool(query.order_by) and not (is_scan_avoided and select.origin)
    result = QueryResult(
        query=extended,
        columns=select.columns,
        rows=tuple(_convert_row(row[:width]) for row in rows),
        row_count=row_count,
        sql=statement.sql,
        parameters=statement.parameters,
        shown_count=min(page_size, len(rows)),
        records=_create_records(select, rows[: max(page_size, record_count)]),
        answer=answer,
        units=tuple(value.unit for value in select.values),
        unreadable_count=0 if is_scan_avoided else count_unreadable_cells(executed, executor),
        has_tie=checks_tie and _has_tie(executor, executed, row_count + skip_count),
        origin=select.origin,
    )
    return _drop_unselected_columns(result, executed, executor) if unselected else result


def stream_rows(
    query: Query, context: TurnContext, sources: Sources | None = None
) -> tuple[tuple[Expression, ...], Iterator[tuple[CellValue, ...]]]:
    """Return the columns and all rows of a resolved query, without `MAX_RESULT_ROWS`."""
    executor = Executor(context, sources or {})
    select = executor.compile_query(executor.complete_query(query))
    width = len(select.columns)
    sql = select.build_sql(f"{select.check_sql or 'NULL'} AS rowtalk_check")
    passing_sql = f"SELECT * FROM ({sql}) WHERE rowtalk_check"
    sql = passing_sql if select.check_sql and executor.run_sql(passing_sql, 1) else sql
    rows = context.kb.iterate_rows(*executor.binder.build_statement(sql))
    return select.columns, (_convert_row(row[:width]) for row in rows)


def _find_unselected_values(query: Query) -> tuple[Expression, ...]:
    """Return the totals of groups, or the arithmetic of rows, that `query` sorts by or checks but does not select."""
    if query.distinct or query.set_operand or (is_aggregated(query) and not query.group_by):
        return ()
    keys = [ordering.expression for ordering in query.order_by]
    keys += [comparison.left for comparison in iterate_comparisons(query.check)]
    own_keys = (key for key in keys if isinstance(key, Arithmetic) and find_tables(key) == [query.table])
    computed = (key for key in keys if isinstance(key, Aggregate)) if query.group_by else own_keys
    return tuple(dict.fromkeys(key for key in computed if key not in query.items))


def _drop_unselected_columns(extended: QueryResult, query: Query, executor: Executor) -> QueryResult:
    select = executor.compile_query(query)
    width, statement = len(select.columns), executor.binder.build_statement(select.build_sql())
    return dataclasses.replace(
        extended,
        query=query,
        columns=select.columns,
        rows=tuple(row[:width] for row in extended.rows),
        sql=statement.sql,
        parameters=statement.parameters,
        units=extended.units[:width],
        extended=extended,
    )


def _fetch_rows(executor: Executor, sql: str, skip_count: int) -> tuple[_Rows, int]:
    """Return at most `MAX_RESULT_ROWS` rows, and the exact number of all."""
    if skip_count:
        sql = f"SELECT * FROM ({sql}) LIMIT -1 OFFSET {skip_count:d}"
    rows = executor.run_sql(sql, MAX_RESULT_ROWS)
    if len(rows) < MAX_RESULT_ROWS:
        return rows, len(rows)
    return rows, executor.run_sql(f"SELECT count(*) FROM ({sql})")[0][0]


def _has_tie(executor: Executor, query: Query, row_count: int) -> bool:
    """Compare the sort keys of the last row within the limit and the first beyond it."""
    if row_count != get_limit(query) or query.distinct or query.set_operand:
        return False
    keys = tuple(ordering.expression for ordering in query.order_by)
    boundary = replace(query, items=(*query.items, *keys), limit=create_limit(2), offset=query.offset + row_count - 1)
    select = executor.compile_query(boundary)
    sort_keys = [key for value in select.values[-len(keys) :] for key in value.get_sort_keys()]
    rows = [row[len(select.values) :] for row in executor.run_sql(select.build_sql(*sort_keys))]
    return len(rows) == 2 and rows[0] == rows[1]


def _create_records(select: Select, rows: _Rows) -> tuple[Record, ...]:
    table, start = select.record_table, len(select.columns)
    return tuple(create_record(table, select.record_columns, row[start:-1]) for row in rows) if table else ()


def _convert_row(row: Sequence[Any]) -> tuple[CellValue, ...]:
    if bytes not in map(type, row):
        return tuple(row)
    return tuple(f"<{len(cell)} bytes>" if isinstance(cell, bytes) else cell for cell in row)
