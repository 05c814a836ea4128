"""Look-up of tables and columns in the catalog."""

from collections.abc import Collection

from rowtalk.runtime.context.catalog import Catalog, CatalogColumn, CatalogTable
from rowtalk.runtime.query.errors import InvalidQueryError
from rowtalk.runtime.query.tree import Aggregate, ColumnReference, DatePart, Expression


def find_table_name(catalog: Catalog, name: str) -> str | None:
    """Return the stored name of the table that has `name`, in any case, as its name or role."""
    by_role = (table.name for role, table in catalog.roles.items() if role == name.lower())
    return _find_ignoring_case(catalog.tables, name) or next(by_role, None)


def find_column_name(table: CatalogTable, name: str) -> str | None:
    """Return the stored name of the column that has `name`, in any case, as its name or role name."""
    role_column = table.role_columns.get(name.lower())
    return _find_ignoring_case(table.columns, name) or (role_column.name if role_column else None)


def get_table(catalog: Catalog, name: str) -> CatalogTable:
    if name not in catalog.tables:
        raise InvalidQueryError(f"the KB has no table {name!r}")
    return catalog.tables[name]


def get_column(catalog: Catalog, reference: ColumnReference) -> CatalogColumn:
    column = get_table(catalog, reference.table).columns.get(reference.column)
    if column is None:
        raise InvalidQueryError(f"table {reference.table!r} has no column {reference.column!r}")
    return column


def find_role_column(table: CatalogTable, role_name: str) -> ColumnReference | None:
    column = table.role_columns.get(role_name)
    return ColumnReference(table.name, column.name) if column else None


def find_value_column(expression: Expression) -> ColumnReference | None:
    """Return the column whose kind and unit the values of `expression` have. None for a count or arithmetic."""
    if isinstance(expression, Aggregate):
        return None if expression.function == "count" else find_value_column(expression.operand)
    if isinstance(expression, DatePart):
        return expression.column
    return expression if isinstance(expression, ColumnReference) else None


def _find_ignoring_case(names: Collection[str], name: str) -> str | None:
    if name in names:
        return name
    folded = name.casefold()
    return next((candidate for candidate in names if candidate.casefold() == folded), None)
