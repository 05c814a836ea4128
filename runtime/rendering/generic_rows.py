"""Chooses and quotes the cells that a reply states for one result row of any table."""

from dataclasses import dataclass

from rowtalk.runtime.context.catalog import Catalog, CatalogTable
from rowtalk.runtime.query.result import QueryResult
from rowtalk.runtime.query.traversal import find_columns, is_aggregated
from rowtalk.runtime.query.tree import AllColumns, ColumnReference, Comparison, Query
from rowtalk.runtime.rendering.cells import CellFormatter
from rowtalk.runtime.rendering.descriptions import QueryDescriber
from rowtalk.runtime.rendering.phrases import Phrase, join_phrases

MAX_SELECTED_COLUMNS = 16
MAX_COLUMNS_OF_ONE_ROW = 8
MAX_COLUMNS_OF_SEVERAL_ROWS = 4


@dataclass(frozen=True, slots=True)
class RowWords:
    name: Phrase  # the row's name or its group's keys; may be empty
    values: list[tuple[str, Phrase]]  # label and value
    has_unselected_value: bool = False  # a sorted or checked cell was added, so a heading cannot label the values


def describe_row(result: QueryResult, row_index: int, describer: QueryDescriber, formatter: CellFormatter) -> RowWords:
    query, catalog = describer.query, formatter.context.catalog
    table = catalog.tables[query.table]
    selects_rows = query.items == (AllColumns(table.name),)
    record = result.records[row_index] if row_index < len(result.records) and not is_aggregated(query) else None
    record = record if record and record.table == table.name else None

    name_indices = _find_name_columns(result, describer, catalog)
    names = [formatter.quote_result_cell(result, row_index, index) or "" for index in name_indices]
    if query.group_by:
        separator = " " if len(describer.describe_expressions(query.group_by)) == 1 else ", "
        name = join_phrases(separator, [name or "empty" for name in names])
    else:
        name = join_phrases(" ", names)
    selects_name_part = any(ColumnReference(table.name, column) in result.columns for column in table.name_columns)
    if record and not name_indices and not selects_name_part:
        name = formatter.quote_name(record)

    if not name and table.name_columns and not query.group_by and (selects_rows or name_indices):
        name = "an unnamed one"

    indices = _choose_summary_columns(result, query, table) if selects_rows else range(len(result.columns))
    values: list[tuple[str, Phrase]] = []
    told = {result.columns[index] for index in name_indices}
    expands_tables = not selects_rows and any(isinstance(item, AllColumns) for item in query.items)
    for index in indices[: _get_column_limit(result) if expands_tables else MAX_SELECTED_COLUMNS]:
        expression, value = result.columns[index], formatter.quote_result_cell(result, row_index, index)
        if expression not in told and (value or not selects_rows):
            values.append((describer.describe_expression(expression), value or "empty"))
            told.add(expression)
    selected_count = len(values)
    if extended := result.extended:
        for index in range(len(result.columns), len(extended.columns)):
            value = formatter.quote_result_cell(extended, row_index, index)
            values.append((describer.describe_expression(extended.columns[index]), value or "empty"))
        if query.group_by and selected_count == 0 and len(values) == 1:
            selected_count = 1  # the heading names this total
    for reference in find_columns((query.check, query.order_by), enter_subqueries=False):
        if record and reference.table == table.name and reference not in told:
            value = formatter.quote_cell(record, table.columns[reference.column])
            values.append((describer.describe_expression(reference), value or "empty"))
    return RowWords(name, values, len(values) > selected_count)


def _find_name_columns(result: QueryResult, describer: QueryDescriber, catalog: Catalog) -> list[int]:
    """Return the indices of the group keys, or else of the first whole name among the result's columns."""
    if describer.query.group_by:
        return [index for index, column in enumerate(result.columns) if describer.is_group_key(column)]
    for column in find_columns(result.columns):
        names = [ColumnReference(column.table, name) for name in catalog.tables[column.table].name_columns]
        if column in names and all(name in result.columns for name in names):
            return [result.columns.index(name) for name in names]
    return []


def _choose_summary_columns(result: QueryResult, query: Query, table: CatalogTable) -> list[int]:
    """Return the indices to state for `*`: a few that are not keys, coordinates or fixed, compared ones first."""
    names = [column.column if isinstance(column, ColumnReference) else "" for column in result.columns]
    if query.check:
        return []
    if table.summary_columns:
        return [names.index(name) for name in table.summary_columns if name in names]
    fixed = {
        clause[0].left
        for clause in query.where
        if len(clause) == 1 and isinstance(clause[0], Comparison) and clause[0].operator == "="
    }

    def is_informative(index: int) -> bool:
        column = table.columns.get(names[index])
        if column is None or column.name in (*table.name_columns, *(table.stored.coordinates or ())):
            return False
        is_repeated = result.row_count > 1 and len({row[index] for row in result.rows[: result.shown_count]}) == 1
        is_key = column.label.split()[-1:] == ["id"]
        return not (is_key or column.stored.kind == "blob" or (is_repeated and result.columns[index] in fixed))

    indices = list(range(len(names)))
    informative = list(filter(is_informative, indices)) or ([] if table.name_columns else indices)
    compared = set(find_columns(query.where, enter_subqueries=False)) - fixed
    informative.sort(key=lambda index: result.columns[index] not in compared)
    return sorted(informative[: _get_column_limit(result)])


def _get_column_limit(result: QueryResult) -> int:
    return MAX_COLUMNS_OF_ONE_ROW if result.row_count == 1 else MAX_COLUMNS_OF_SEVERAL_ROWS
