"""The result of the last query: its pages as a table or a bar chart, and the stream of all its rows."""

import math
from collections.abc import Iterator
from functools import cached_property

from rowtalk.cli_chat.display.charts import Bar, draw_bar_chart
from rowtalk.cli_chat.display.sanitization import sanitize_text
from rowtalk.cli_chat.display.tables import MARGIN, DisplayColumn, draw_table
from rowtalk.cli_chat.display.text import StyledLine, create_line
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.events.occurrences import build_event_sources, execute_event_query
from rowtalk.runtime.query.execution import stream_rows
from rowtalk.runtime.query.execution.role_defaults import get_page_size
from rowtalk.runtime.query.names import get_column
from rowtalk.runtime.query.result import QueryResult
from rowtalk.runtime.query.tree import Aggregate, CellValue, ColumnReference, Expression, Query
from rowtalk.runtime.rendering.cells import CellFormatter
from rowtalk.runtime.rendering.descriptions import QueryDescriber
from rowtalk.runtime.rendering.phrases import assemble_text
from rowtalk.runtime.reply import Reply, ResultTable

PAGE_ROWS = 12


class ResultView:
    """`context` is that of the turn that produced `table`."""

    def __init__(self, reply: Reply, table: ResultTable, query: Query, context: TurnContext) -> None:
        self.reply, self._table, self._query, self._context = reply, table, query, context
        self._formatter = CellFormatter(context, has_origin_row=query.near is not None)
        self._shown_count = 0

    @property
    def has_several_rows(self) -> bool:
        """False for a lookup such as "the nearest pharmacy", whose answer is only the first row of its result."""
        page_size = get_page_size(self._query, self._context.catalog.tables[self._query.table])
        return self._table.row_count > 1 and page_size > 1 and not self.reply.actions

    def draw_next_page(self, width: int) -> list[StyledLine]:
        table = self._table
        indices = range(self._shown_count, min(self._shown_count + PAGE_ROWS, len(table.rows)))
        if not indices:
            if table.row_count > len(table.rows):
                raise RowtalkError(
                    f"The chat shows {len(table.rows):,} rows. /export FILE saves all {table.row_count:,}."
                )
            raise RowtalkError("There are no more rows.")
        columns = [self._build_column(index, indices) for index in range(len(table.columns))]
        non_empty = [column for index, column in enumerate(columns) if self._has_values(index)]
        lines = self._draw_chart(columns, indices, width) or draw_table(non_empty or columns, width)
        self._shown_count = indices.stop
        if table.row_count > len(indices):
            hint = " /more, /export FILE" if indices.stop < table.row_count else ""
            footer = f"{MARGIN}Rows {indices.start + 1:,}-{indices.stop:,} of {table.row_count:,}.{hint}"
            lines.append(create_line(footer, "muted"))
        return lines

    def stream_all_rows(self) -> tuple[list[str], Iterator[tuple[CellValue, ...]]]:
        """Run the query again without a row limit. A computed column's header names its unit."""
        expressions, rows = self._run_query()
        units = execute_event_query(self._query, self._context).units  # `convert` clears those of the reply's table
        header = [
            f"{name} ({unit})" if unit and self._is_computed(expression) else name
            for name, unit, expression in zip(self._table.columns, units, expressions, strict=True)
        ]
        return header, rows

    def _run_query(self) -> tuple[tuple[Expression, ...], Iterator[tuple[CellValue, ...]]]:
        return stream_rows(self._query, self._context, build_event_sources(self._query, self._context)[0])

    @cached_property
    def _result(self) -> QueryResult:
        """The table in the form that `CellFormatter` takes, so that cells are formatted as in the reply's text."""
        table = self._table
        return QueryResult(self._query, self._run_query()[0], table.rows, table.row_count, "", units=table.units)

    def _is_computed(self, expression: Expression) -> bool:
        return not isinstance(expression, ColumnReference) or self._formatter.is_computed_distance(
            get_column(self._context.catalog, expression)
        )

    def _has_values(self, column_index: int) -> bool:
        return any(row[column_index] not in (None, "") for row in self._table.rows)

    def _build_column(self, column_index: int, row_indices: range) -> DisplayColumn:
        expression, header = self._result.columns[column_index], self._table.columns[column_index]
        if isinstance(expression, ColumnReference):
            is_numeric = get_column(self._context.catalog, expression).stored.kind == "number"
        else:
            is_numeric = any(isinstance(row[column_index], int | float) for row in self._table.rows)
            header = assemble_text(QueryDescriber(self._context, self._query).describe_expression(expression))[0]
        quotations = (self._formatter.quote_result_cell(self._result, index, column_index) for index in row_indices)
        cells = [sanitize_text(quotation.text) if quotation else "" for quotation in quotations]
        return DisplayColumn(sanitize_text(header), cells, is_numeric)

    def _draw_chart(self, columns: list[DisplayColumn], row_indices: range, width: int) -> list[StyledLine] | None:
        """Returns None unless the result is one finite number for each group."""
        aggregates = [index for index, column in enumerate(self._result.columns) if isinstance(column, Aggregate)]
        if not self._query.group_by or len(aggregates) != 1 or len(columns) < 2:
            return None
        cells = [row[aggregates[0]] or 0 for row in self._table.rows]
        values = [cell for cell in cells if not isinstance(cell, str) and math.isfinite(cell)]
        if len(values) < len(cells):
            return None
        value_column = columns[aggregates[0]]
        label_rows = zip(*(column.cells for column in columns if column is not value_column), strict=True)
        bars = [
            Bar(" ".join(filter(None, labels)) or "(empty)", values[index], text)
            for index, labels, text in zip(row_indices, label_rows, value_column.cells, strict=True)
        ]
        return draw_bar_chart(bars, (min(values), max(values)), width)
