"""A conversation's KB, clock and host settings, from which each turn's context is made."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from rowtalk.kb_store.database.schema import Schema
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.context.roles import KEY_COLUMN_NAMES, get_role_options
from rowtalk.runtime.context.schema_file import SchemaFile
from rowtalk.runtime.context.turn_context import Position, TurnContext, UnitSystem


@dataclass
class Environment:
    kb: KnowledgeBase
    fixed_now: datetime | None = None
    defaults: Mapping[str, str] = field(default_factory=dict)
    units: UnitSystem | None = None
    schema_file: SchemaFile | None = None
    known_words: Container[str] = frozenset()
    cached_catalog: tuple[Schema, Catalog] | None = None  # `dataclasses.replace` shares it with a scratch view

    def get_now(self) -> datetime:
        return self.fixed_now or datetime.now()

    def create_context(self, position: Position | None = None) -> TurnContext:
        """Detect other programs' changes to the KB first."""
        self.kb.refresh()
        schema, cached = self.kb.schema, self.cached_catalog
        if cached is None or cached[0] is not schema:
            cached = self.cached_catalog = schema, build_catalog(schema, self.schema_file)
        position = None if position is None else validate_position(position)
        return TurnContext(self.kb, cached[1], self.get_now(), self.defaults, position, self.units, self.known_words)

    def validate_defaults(self) -> None:
        """A default must name a column of the KB or of a role. A host may set one before its table exists."""
        if not self.defaults:
            return
        known = {f"{table.name}.{column.name}".lower() for table in self.kb.schema.tables for column in table.columns}
        known |= {f"{role}.{column}" for role in KEY_COLUMN_NAMES for column in get_role_options(role).columns}
        for name in self.defaults:
            if name.lower() not in known:
                raise RowtalkError(f'A default is set for {name!r}, which is not the "table.column" of any column.')


def validate_position(position: Position) -> Position:
    match position:
        case [int() | float() as latitude, int() | float() as longitude] if (
            abs(latitude) <= 90 and abs(longitude) <= 180
        ):
            return float(latitude), float(longitude)
    raise RowtalkError(f"A position is (latitude from -90 to 90, longitude from -180 to 180), not {position!r}.")
