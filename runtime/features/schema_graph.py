"""The tables and columns of a catalog as graph nodes, with the features and relations that no utterance changes."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rowtalk.runtime.context.catalog import Catalog, CatalogColumn, CatalogTable
from rowtalk.runtime.features.feature_ids import RELATION_KINDS, Relation, get_magnitude_feature
from rowtalk.runtime.linking.name_index import SchemaNode
from rowtalk.runtime.query.tree import AllColumns, ColumnReference
from rowtalk.runtime.values.number_parser import parse_quantity

_CURRENCIES = frozenset({"$", "€", "£", "¥", "₹", "chf"})


class SchemaGraph:
    """Each table's node precedes the nodes of its columns."""

    def __init__(self, catalog: Catalog) -> None:
        self.nodes: list[SchemaNode] = []
        self._labels: list[str] = []
        self.features: list[list[str]] = []
        self.category_columns: dict[int, ColumnReference] = {}  # by node index
        table_indices, name_columns = [], []
        keys = [
            (ColumnReference(key.table, column), ColumnReference(key.target_table, target))
            for key in catalog.foreign_keys
            for column, target in zip(key.columns, key.target_columns, strict=True)
        ]
        sources, targets = {source for source, _ in keys}, {target for _, target in keys}
        for table in catalog.tables.values():
            table_indices += [len(self.nodes)] * (1 + len(table.columns))
            name_columns += [False, *(name in table.name_columns for name in table.columns)]
            roles = [f"role {table.role}"] if table.role else []
            self._add_node(
                AllColumns(table.name), table.label, ["table", *roles, *["only table"] * (len(catalog.tables) == 1)]
            )
            for column in table.columns.values():
                node = ColumnReference(table.name, column.name)
                key_features = ["foreign key"] * (node in sources) + ["referenced key"] * (node in targets)
                label = column.role_name.replace("_", " ") if column.role_name else column.label
                self._add_node(node, label, [*_get_column_features(table, column), *key_features, *roles])
                if column.stored.is_category and column.stored.kind == "text":
                    self.category_columns[len(self.nodes) - 1] = node
        self.labels = tuple(self._labels)
        self.node_indices = {node: index for index, node in enumerate(self.nodes)}
        self.table_indices = np.array(table_indices, np.intp)  # of each node's table
        self.is_name_column = np.array(name_columns, bool)
        self._keys = [
            (self.node_indices[source], self.node_indices[target])
            for source, target in keys
            if source in self.node_indices and target in self.node_indices
        ]
        self.get_relations = lru_cache(maxsize=8)(self._build_relations)

    def _add_node(self, node: SchemaNode, label: str, features: list[str]) -> None:
        self.nodes.append(node)
        self._labels.append(label)
        self.features.append(features)

    def _build_relations(self, selected: Sequence[int]) -> NDArray[np.uint8]:
        """Return the [node, node] relation ids among the `selected` node indices."""
        indices = np.array(selected, np.intp)
        positions = {index: position for position, index in enumerate(selected)}
        tables = self.table_indices[indices]
        is_table = tables == indices
        forward = np.zeros((len(indices), len(indices)), np.uint8)
        for source, target in self._keys:
            source_table, target_table = (positions.get(int(self.table_indices[end])) for end in (source, target))
            if source_table is not None and target_table is not None and source_table != target_table:
                for table, other in ((source_table, target_table), (target_table, source_table)):
                    forward[(tables == indices[table]) & ~is_table, other] = Relation.COLUMN_OF_ADJACENT_TABLE
                forward[source_table, target_table] = Relation.TABLE_REFERENCE
            if source in positions and target in positions:
                forward[positions[source], positions[target]] = Relation.FOREIGN_KEY
        is_own_table = (tables[:, None] == indices) & ~is_table[:, None]
        forward[is_own_table] = Relation.COLUMN_OF
        forward[is_own_table & self.is_name_column[indices, None]] = Relation.NAME_COLUMN_OF
        relations = add_inverse_relations(forward)
        relations[(relations == 0) & (tables[:, None] == tables)] = Relation.SAME_TABLE
        return relations


def add_inverse_relations(forward: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.where((forward == 0) & (forward.T > 0), forward.T + RELATION_KINDS, forward)


@lru_cache(maxsize=32)
def get_schema_graph(catalog: Catalog) -> SchemaGraph:
    return SchemaGraph(catalog)


def _get_column_features(table: CatalogTable, column: CatalogColumn) -> list[str]:
    stored = column.stored
    flags = {
        "primary key": stored.is_primary_key,
        "name column": column.name in table.name_columns,
        "unique": stored.is_unique and not stored.is_primary_key,
        "category": stored.is_category,
        "ranked": bool(column.ranks),
        "has time": stored.has_time,
        "has money" if stored.unit in _CURRENCIES else "has unit": bool(stored.unit),
    }
    features = [f"{stored.kind} column", *(name for name, is_set in flags.items() if is_set)]
    if stored.kind == "number" and (quantities := [*filter(None, map(parse_quantity, stored.examples))]):
        amounts = sorted(amount for amount, _ in quantities)
        features.append(get_magnitude_feature(amounts[len(amounts) // 2]))
    return features
