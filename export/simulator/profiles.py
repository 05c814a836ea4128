"""What the simulator knows about a table: its columns, sample rows and grammar."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from rowtalk.export.simulator.databases import RoleDatabase
from rowtalk.export.simulator.grammar import Grammar, get_grammar
from rowtalk.export.simulator.role_values import ROLE_COLUMNS, get_categories
from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.query.tree import ColumnReference

type ProfileKind = Literal["name", "category", "text", "number", "date", "time", "flag", "id", "parent"]

_ROLE_KINDS: dict[str, ProfileKind] = {
    "distance": "number", "low": "number", "high": "number", "date": "date", "time": "time", "end_time": "time",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class ColumnProfile:
    reference: ColumnReference  # of a parent table, for a joined column
    kind: ProfileKind
    is_stored: bool = True  # False for a role's column that this database lacks
    category_values: frozenset[str] = frozenset()  # the stored values that a statement may name without a span
    labels: tuple[str, ...] = ()
    last_name: ColumnReference | None = None  # selected with `reference`, if that is a first name


@dataclass(frozen=True, eq=False)
class TableProfile:
    """`columns` and the cells of `rows` are keyed as the grammar's placeholders name them."""

    table: str
    grammar: Grammar
    columns: Mapping[str, ColumnProfile]
    rows: Sequence[Mapping[str, str]]
    name_key: str | None
    name_items: tuple[ColumnReference, ...] = ()  # what "which" and "who" select; empty for a table with a role
    role: str | None = None
    is_stored: bool = True
    has_unique_names: bool = True
    children: Sequence[tuple[ColumnReference, ColumnReference]] = ()  # a key, and a foreign key that references it
    vocabulary: frozenset[str] = frozenset()  # singular words that suggest a question about a table without a role
    landmarks: Sequence[tuple[str, str]] = ()  # the name and type of each place that `near` may measure from


def build_role_profiles(database: RoleDatabase, catalog: Catalog) -> list[TableProfile]:
    """Return a profile for each role, including those whose table `database` lacks."""
    landmarks = [(row["name"], row["type"]) for row in database.tables.get("places", ()) if row.get("type")]
    today = database.now.date().isoformat()
    profiles = []
    for role, names in ROLE_COLUMNS.items():
        table = catalog.tables.get(role)
        columns = {}
        for name in names:
            kind: ProfileKind | None = (
                "name" if name == names[0] else "category" if get_categories(role, name) else None
            )
            stored = table.columns.get(name) if table else None
            cells = (row[name] for row in database.tables[role]) if stored and stored.stored.is_category else ()
            columns[name] = ColumnProfile(
                ColumnReference(role, name),
                kind or _ROLE_KINDS.get(name, "text"),
                stored is not None,
                frozenset(filter(None, cells)),
            )
        if role == "restaurants":
            has_distance = table is not None and "distance" in table.columns
            columns["distance"] = ColumnProfile(ColumnReference(role, "distance"), "number", has_distance)
        profiles.append(
            TableProfile(
                role,
                get_grammar(role),
                columns,
                [row for row in database.complete_tables[role] if row.get("date", today) >= today],
                names[0],
                role=role,
                is_stored=table is not None,
                has_unique_names=role in ("places", "restaurants"),
                landmarks=landmarks,
            )
        )
    return profiles
