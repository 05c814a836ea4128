"""Labels for the columns, aggregates and sort keys of a query."""

from collections.abc import Sequence
from dataclasses import dataclass

from rowtalk.runtime.context.catalog import CatalogColumn, CatalogTable
from rowtalk.runtime.context.labels import pluralize_noun
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.names import get_column, get_table
from rowtalk.runtime.query.traversal import find_tables
from rowtalk.runtime.query.tree import (
    Aggregate,
    AllColumns,
    Arithmetic,
    ColumnReference,
    DatePart,
    Expression,
    Ordering,
    Query,
)

_ROLE_COLUMN_LABELS = {"phone": "phone number", "party": "attendees", "event": "title"}
_FUNCTION_WORDS = {"sum": "total", "avg": "average", "min": "lowest", "max": "highest"}
_TEMPORAL_FUNCTION_WORDS = _FUNCTION_WORDS | {"min": "earliest", "max": "latest"}
_ARITHMETIC_WORDS = {"+": "plus", "-": "minus", "*": "times", "/": "divided by"}


@dataclass(frozen=True, slots=True)
class ExpressionDescriber:
    context: TurnContext
    query: Query

    @property
    def row_noun(self) -> str:
        return get_row_noun(get_table(self.context.catalog, self.query.table))

    def is_group_key(self, expression: Expression) -> bool:
        """The name of a row counts as a key if the query groups by that row's primary key."""
        if expression in self.query.group_by:
            return True
        return self._is_identifier(expression) and any(
            isinstance(key, ColumnReference)
            and self._is_identifier(key)
            and find_tables(key) == find_tables(expression)
            for key in self.query.group_by
        )

    def describe_expressions(self, expressions: Sequence[Expression]) -> list[str]:
        """Return distinct labels. The key or the names of another table's row become that table's noun."""
        labels = (
            get_row_noun(self.context.catalog.tables[item.table])
            if isinstance(item, ColumnReference) and self._is_identifier(item) and self._stands_for_row(item)
            else self.describe_expression(item)
            for item in expressions
        )
        return list(dict.fromkeys(labels))

    def describe_expression(self, expression: Expression) -> str:
        catalog = self.context.catalog
        match expression:
            case ColumnReference():
                label, owner = get_label(get_column(catalog, expression)), get_table(catalog, expression.table).label
                return label if expression.table == self.query.table or owner in label else f"{owner} {label}"
            case AllColumns():
                return pluralize_noun(get_row_noun(get_table(catalog, expression.table)))
            case Arithmetic(operator, left, right):
                return (
                    f"{self.describe_expression(left)} {_ARITHMETIC_WORDS[operator]} {self.describe_expression(right)}"
                )
            case DatePart(unit, column):
                return unit if self._is_only_date_column(column) else f"{unit} of {self.describe_expression(column)}"
            case Aggregate(function, operand, distinct):
                label = self.describe_expression(operand)
                if function == "count":
                    return f"number of {'different ' * distinct}{pluralize_noun(label)}"
                word = (_TEMPORAL_FUNCTION_WORDS if self._is_temporal(operand) else _FUNCTION_WORDS)[function]
                return f"{word} {'of ' * label.startswith(word)}{'distinct ' * distinct}{label}"

    def describe_extreme(self, ordering: Ordering) -> str:
        """Return "lowest price" or "latest date"."""
        words = _TEMPORAL_FUNCTION_WORDS if self._is_temporal(ordering.expression) else _FUNCTION_WORDS
        return f"{words['max' if ordering.descending else 'min']} {self.describe_expression(ordering.expression)}"

    def describe_ordering(self, ordering: Ordering) -> str:
        """Return "lowest price first", or "sorted by name" for a text column."""
        key = ordering.expression
        if isinstance(key, ColumnReference) and get_column(self.context.catalog, key).stored.kind == "text":
            return f"sorted by {self.describe_expression(key)}{', descending' * ordering.descending}"
        return f"{self.describe_extreme(ordering)} first"

    def _is_identifier(self, expression: Expression) -> bool:
        if not isinstance(expression, ColumnReference):
            return False
        table = get_table(self.context.catalog, expression.table)
        is_name = expression.column in table.name_columns and table.role != "weather"  # a location has many forecasts
        return is_name or table.columns[expression.column].stored.is_primary_key

    def _stands_for_row(self, reference: ColumnReference) -> bool:
        """A group key stands for its row, and so does a name if the query selects all of the name columns."""
        names = {
            ColumnReference(reference.table, name) for name in self.context.catalog.tables[reference.table].name_columns
        }
        is_whole_name = reference in names and names <= set(self.query.items)
        if reference in self.query.group_by:
            return is_whole_name or (reference not in names and bool(names) and names <= set(self.query.items))
        return is_whole_name and reference.table != self.query.table

    def _is_only_date_column(self, expression: Expression) -> bool:
        columns = get_table(self.context.catalog, self.query.table).columns.values()
        dates = [ColumnReference(column.table, column.name) for column in columns if column.stored.kind == "date"]
        return dates == [expression]

    def _is_temporal(self, expression: Expression) -> bool:
        if isinstance(expression, ColumnReference):
            return get_column(self.context.catalog, expression).stored.kind in ("date", "time")
        return isinstance(expression, DatePart)


def get_row_noun(table: CatalogTable) -> str:
    return "forecast" if table.label == "weather" else table.label


def get_label(column: CatalogColumn) -> str:
    """Return the column's label, or a clearer one if it is only the name of a role column."""
    return _ROLE_COLUMN_LABELS.get(column.label, column.label) if column.label == column.role_name else column.label
