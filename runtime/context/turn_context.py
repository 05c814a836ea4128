"""The environment in which one turn runs."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog import Catalog

type Position = tuple[float, float]  # latitude, longitude
type UnitSystem = Literal["metric", "imperial"]


@dataclass(frozen=True, slots=True)
class TurnContext:
    kb: KnowledgeBase
    catalog: Catalog
    now: datetime
    defaults: Mapping[str, str] = field(default_factory=dict)  # by "table.column"
    position: Position | None = None
    units: UnitSystem | None = None  # None: as stored, else kilometres
    known_words: Container[str] = frozenset()  # ordinary words, which are not corrected as typos
