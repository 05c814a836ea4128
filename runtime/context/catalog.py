"""The schema as a conversation sees it: the file's tables, with labels, roles, synonyms and category orders."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from rowtalk.kb_store.database.schema import Column, ForeignKey, Table

type Role = Literal["places", "weather", "events", "restaurants"]
# Normalized phrase -> (table, column, normalized spellings that it may stand for), in order of preference:
# "car park" -> "parking garage". The KB need not hold any of the spellings.
type ValueSynonyms = dict[str, tuple[tuple[str, str, tuple[str, ...]], ...]]


@dataclass(frozen=True, eq=False)
class CatalogColumn:
    table: str
    stored: Column
    label: str  # lower-case words: "unit price" for UnitPrice
    synonyms: tuple[str, ...] = ()  # other words for the column
    role_name: str | None = None  # its name in the table's role, such as "date" or "address"
    ranks: tuple[tuple[str, ...], ...] = ()  # an ordered category's spellings, lowest first
    is_computed_distance: bool = False  # not stored: the table has coordinates and no distance column

    @property
    def name(self) -> str:
        return self.stored.name


@dataclass(frozen=True, eq=False)
class CatalogTable:
    stored: Table
    label: str  # lower-case words for one row: "order item" for OrderItems
    columns: dict[str, CatalogColumn]  # by stored name, in the file's order
    name_columns: tuple[str, ...] = ()  # those that name a row: one, or a first and a last name
    synonyms: tuple[str, ...] = ()
    role: Role | None = None
    summary_columns: tuple[str, ...] = ()  # those that a reply states for `*`, if the schema file lists any

    @property
    def name(self) -> str:
        return self.stored.name

    @cached_property
    def role_columns(self) -> dict[str, CatalogColumn]:
        return {column.role_name: column for column in self.columns.values() if column.role_name}


@dataclass(frozen=True, eq=False)
class Catalog:
    """One instance for each schema version. It is compared and hashed by identity, so caches may key on it."""

    tables: dict[str, CatalogTable]  # by stored name
    foreign_keys: tuple[ForeignKey, ...] = ()
    value_synonyms: ValueSynonyms = field(default_factory=dict)  # shared between catalogs: do not mutate

    @cached_property
    def roles(self) -> dict[Role, CatalogTable]:
        return {table.role: table for table in self.tables.values() if table.role}
