"""Turns the row of a `navigate` query into an action."""

from rowtalk.runtime.context.catalog import CatalogColumn, CatalogTable
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.execution import execute_query
from rowtalk.runtime.query.resolution import resolve_statement
from rowtalk.runtime.query.traversal import find_literals
from rowtalk.runtime.query.tree import AllColumns, ColumnReference, Comparison, Literal, Query, Record, TextValue
from rowtalk.runtime.rendering.cells import CellFormatter, format_cell, get_cell
from rowtalk.runtime.rendering.phrases import Phrase, join_phrases
from rowtalk.runtime.reply import Action

_ADDRESS_LABELS = ("address", "street address", "location")


def plan_navigation(record: Record, formatter: CellFormatter) -> tuple[Action, Phrase] | None:
    """Return the action and the words for its destination, or None if `record` has no address or coordinates."""
    table = formatter.context.catalog.tables[record.table]
    address_column = _find_address_column(table)
    address = formatter.quote_cell(record, address_column) if address_column else None
    if table.role == "events" and address:
        venue = _find_venue(address.text, formatter.context)
        if venue and (planned := plan_navigation(venue, formatter)):
            return planned
    computed = {name for name, column in table.columns.items() if formatter.is_computed_distance(column)}
    values = {name: text for name, value in record.cells if (text := format_cell(value)) and name not in computed}
    coordinates = [format_cell(get_cell(record, name)) for name in table.stored.coordinates or ()]
    has_coordinates = bool(coordinates) and all(coordinates)
    if has_coordinates:
        values |= {"latitude": coordinates[0], "longitude": coordinates[1]}
    if address and address_column:
        values["address"] = values[address_column.name]
    elif not has_coordinates:
        return None
    if table.role == "events" and address:
        return Action("navigate", values), address
    return Action("navigate", values), join_phrases(
        " at ", [formatter.quote_name(record), address or ""]
    ) or "that point"


def _find_address_column(table: CatalogTable) -> CatalogColumn | None:
    by_label = {column.label: column for column in table.columns.values() if column.stored.kind == "text"}
    labelled = next((by_label[label] for label in _ADDRESS_LABELS if label in by_label), None)
    return table.role_columns.get("address") or table.role_columns.get("location") or labelled


def _find_venue(name: str, context: TurnContext) -> Record | None:
    """Return the one place or restaurant whose whole name is `name`."""
    for table in context.catalog.tables.values():
        if table.role not in ("places", "restaurants"):
            continue
        condition = Comparison(ColumnReference(table.name, table.name_columns[0]), "=", (Literal(name),))
        query = resolve_statement(
            Query(table.name, (AllColumns(table.name),), "list", where=((condition,),)), context, ()
        )
        value = find_literals(query)[0].value
        if isinstance(query, Query) and isinstance(value, TextValue) and not (value.is_partial or value.is_fuzzy):
            records = execute_query(query, context).records
            if len(records) == 1:
                return records[0]
    return None
