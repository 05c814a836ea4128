"""`edge`'s schema slots: the tables, their columns, and the category values of the provided rows."""

from collections.abc import Sequence

import numpy as np

from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.benchmark.edge import feature_ids
from rowtalk.runtime.benchmark.manifest import ColumnId, Schema
from rowtalk.runtime.benchmark.searches import ProvidedSearch
from rowtalk.runtime.benchmark.vocabulary import InputVocabulary
from rowtalk.runtime.model.ports import Ints

MAX_CATEGORY_VALUES = 64  # for each column

type CategoryValues = tuple[tuple[ColumnId, tuple[str, ...]], ...]


class SchemaMemory:
    """Slot 0 is the null slot. Each table is followed by its columns, and the category values come last."""

    def __init__(self, schema: Schema, vocabulary: InputVocabulary, categories: CategoryValues) -> None:
        self.table_slots: dict[str, int] = {}
        self.column_slots: dict[ColumnId, int] = {}
        self.value_slots: dict[tuple[str, str, str], int] = {}  # by table, column and value
        self.category_columns: set[ColumnId] = set()
        slots: list[tuple[int, ...]] = []

        def add_slot(text: str, owner_slot: int, kind: int, detail: int = 0) -> int:
            word_ids = vocabulary.encode_words(tuple(normalize(text.replace("_", " ")).split()))
            slots.append((*word_ids, owner_slot, kind, detail, 0))
            return len(slots) - 1

        add_slot("", 0, feature_ids.NULL_SLOT)
        for table in schema.tables:
            table_slot = add_slot(table.name, 0, feature_ids.TABLE, feature_ids.SERIES if table.is_series else 0)
            self.table_slots[table.name] = table_slot
            for column in table.columns:
                column_id = table.name, column.name
                self.column_slots[column_id] = add_slot(column.name, table_slot, feature_ids.COLUMN_KINDS[column.kind])
                if column.kind == "category":
                    self.category_columns.add(column_id)
        for column_id, values in categories:
            column_slot = self.column_slots[column_id]
            for value in values:
                self.value_slots[*column_id, value] = add_slot(value, column_slot, feature_ids.CATEGORY_VALUE)
        self.fields: Ints = np.array(slots, np.int32)  # the `names` port


def collect_category_values(searches: Sequence[ProvidedSearch]) -> CategoryValues:
    """Columns and values are in order of first occurrence."""
    categories: dict[ColumnId, dict[str, None]] = {}
    for search in searches:
        names = [column.name for column in search.table.columns if column.kind == "category"]
        for row in search.rows:
            for name in names:
                if value := row.cells[name]:
                    categories.setdefault((row.table, name), {})[value] = None
    return tuple((column_id, tuple(values)[:MAX_CATEGORY_VALUES]) for column_id, values in categories.items())
