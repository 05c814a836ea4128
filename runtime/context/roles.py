"""Assignment of roles to tables, and the built-in options of each role."""

from functools import cache
from pathlib import Path

from rowtalk.kb_store.database.schema import Table
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.context.catalog import Role
from rowtalk.runtime.context.labels import split_name
from rowtalk.runtime.context.schema_file import ROLE_COLUMN_NAMES, TableOptions, get_options, read_schema_file

KEY_COLUMN_NAMES: dict[Role, tuple[str, ...]] = {
    "places": ("name",),
    "restaurants": ("name",),
    "weather": ("location", "date"),
    "events": ("event", "date"),
}
_ROLES_BY_TABLE_NAME: dict[str, Role] = {
    name: role for role in KEY_COLUMN_NAMES for name in (role, role.removesuffix("s"))
}
_COLUMN_ALIASES: dict[Role, dict[str, tuple[str, ...]]] = {
    "places": {"type": ("category", "amenity")},
    "restaurants": {"food": ("cuisine",), "price": ("price range",), "phone": ("phone number",)},
    "weather": {"location": ("city", "town"), "condition": ("conditions",)},
    "events": {"event": ("title",), "time": ("start time",), "party": ("attendees",)},
}


@cache
def get_role_options(role: Role) -> TableOptions:
    """Return the built-in schema file entry of `role`. Its columns are keyed by role column name."""
    return read_schema_file(Path(__file__).parent / "assets" / f"{role}.toml")[role]


def assign_roles(tables: list[tuple[Table, TableOptions]]) -> dict[str, tuple[Role, dict[str, str]]]:
    """Map each table name that has a role to that role and its role column names, by stored column name.

    A role goes to one table: the one that the schema file names, else the one whose name is exactly the role's.
    """
    assigned: dict[Role, tuple[str, dict[str, str]]] = {}
    by_priority = sorted(tables, key=lambda pair: (not pair[1].role, pair[0].name.lower() not in KEY_COLUMN_NAMES))
    for table, options in by_priority:
        role = options.role or _ROLES_BY_TABLE_NAME.get(table.name.lower())
        if role is None or role == "none":
            continue
        role_names = _map_role_columns(table, options, role)
        missing = [name for name in KEY_COLUMN_NAMES[role] if name not in role_names.values()]
        if options.role and missing:
            raise RowtalkError(f'{table.name} has the role {role}, so one of its columns needs role = "{missing[0]}".')
        if options.role and role in assigned:
            raise RowtalkError(f"{assigned[role][0]} and {table.name} both have the role {role}; only one table may.")
        if not missing:
            assigned.setdefault(role, (table.name, role_names))
    return {table_name: (role, role_names) for role, (table_name, role_names) in assigned.items()}


def _map_role_columns(table: Table, options: TableOptions, role: Role) -> dict[str, str]:
    role_names: dict[str, str] = {}
    unassigned: dict[str, str] = {}  # label -> stored name
    for column in table.columns:
        column_options = get_options(options.columns, column.name)
        if column_options and column_options.ignore:
            continue
        if column_options and column_options.role in ROLE_COLUMN_NAMES[role]:
            role_names[column.name] = column_options.role
        else:
            unassigned.setdefault(split_name(column.name), column.name)
    for role_name in ROLE_COLUMN_NAMES[role]:
        labels = (split_name(role_name), *_COLUMN_ALIASES[role].get(role_name, ()))
        label = next((label for label in labels if label in unassigned), None)
        if label and role_name not in role_names.values():
            role_names[unassigned.pop(label)] = role_name
    return role_names
