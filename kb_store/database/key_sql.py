"""SQL expressions for the values by which cells sort, compare and sum."""

from rowtalk.kb_store.database.connection import quote_identifier
from rowtalk.kb_store.database.schema import Column


def build_key_sql(column: Column, alias: str) -> str:
    """Return a number in `column.unit`, 'YYYY-MM-DD', minutes since midnight, or the cell. NULL if it has no key."""
    cell = f"{alias}.{quote_identifier(column.name)}"
    match column.kind:
        case "number":
            parsed = build_call_sql(
                "rowtalk_comma_number" if column.has_decimal_comma else "rowtalk_number", cell, column.unit
            )
            if column.is_stored_as_text and not (column.unit or column.has_decimal_comma):
                # Text that survives a round trip through a number needs no call into Python.
                plain = f"CAST({cell} AS NUMERIC)"
                return f"(CASE WHEN CAST({plain} AS TEXT) = CAST({cell} AS TEXT) THEN {plain} ELSE {parsed} END)"
            return f"(CASE WHEN typeof({cell}) IN ('integer', 'real') THEN {cell} ELSE {parsed} END)"
        case "date":
            prefix, parsed = f"substr({cell}, 1, 10)", build_call_sql("rowtalk_date", cell, column.date_format)
            return f"(CASE WHEN date({prefix}, '+0 days') = {prefix} THEN {prefix} ELSE {parsed} END)"
        case "time":
            return build_call_sql("rowtalk_time", cell)
        case _:
            return f"nullif({cell} COLLATE BINARY, '')"


def build_time_key_sql(column: Column, alias: str) -> str:
    """Return the minutes since midnight of a date column's cell, or of a time column's."""
    if column.kind == "time":
        return build_key_sql(column, alias)
    return build_call_sql("rowtalk_date_time", f"{alias}.{quote_identifier(column.name)}", column.date_format)


def build_call_sql(function: str, cell: str, option: str | None = None) -> str:
    """`option` is a canonical unit or a date format, never user text."""
    option_sql = f"'{option}'" if option else "NULL"
    return f"{function}(CAST({cell} AS BLOB), {option_sql})"
