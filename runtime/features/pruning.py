"""Chooses the schema nodes and category values that a turn's memory holds, so that its cost is bounded."""

from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.features.memory_slots import MemorySlot
from rowtalk.runtime.features.schema_graph import SchemaGraph
from rowtalk.runtime.linking.linker import LinkedUtterance
from rowtalk.runtime.model.ports import Floats
from rowtalk.runtime.query.tree import ColumnReference

MAX_UNPRUNED_NODES = 72
PRUNED_NODE_COUNT = 56
MAX_CANDIDATE_VALUES = 256
_IMPLIED_CONDITIONS = ("rain", "snow", "sunny")  # "do I need an umbrella?" asks about rain in a dry week too
_WHOLE_LINK_BONUS, _PARTIAL_LINK_BONUS, _MEMORY_BONUS = 0.3, 0.08, 0.4


class CategoryValue(NamedTuple):
    column: ColumnReference
    text: str


def compute_similarities(word_vectors: Floats, name_vectors: Floats) -> Floats:
    """Return each name's greatest cosine with a word. Training makes it high for the names that the statement uses."""
    words, names = (
        vectors / np.linalg.norm(vectors, axis=1, keepdims=True) for vectors in (word_vectors, name_vectors)
    )
    similarities: Floats = (words @ names.T).max(0)
    return similarities


def select_nodes(
    graph: SchemaGraph,
    similarities: Floats,
    utterance: LinkedUtterance,
    memory: Sequence[MemorySlot],
    node_count: int = PRUNED_NODE_COUNT,
) -> tuple[int, ...]:
    """Return the indices of the best nodes, with their tables and those tables' name columns, in schema order."""
    bonuses = np.zeros(len(graph.nodes), np.float32)
    links = [(link.node, link.is_whole) for link in utterance.name_links]
    links += [(ColumnReference(match.table, match.column), not match.partial) for match in utterance.value_matches]
    for node, is_whole in sorted(links, key=lambda link: link[1]):
        bonuses[graph.node_indices[node]] = _WHOLE_LINK_BONUS if is_whole else _PARTIAL_LINK_BONUS
    for owner in {slot.owner for slot in memory if slot.owner in graph.node_indices}:
        bonuses[graph.node_indices[owner]] += _MEMORY_BONUS
    scores = similarities + bonuses
    # A column is ranked with its table's name and best column, since many tables have columns of the same name.
    table_scores = np.full(len(scores), -np.inf, np.float32)
    np.maximum.at(table_scores, graph.table_indices, scores)
    scores = scores + 0.6 * (table_scores + scores)[graph.table_indices]
    selected: set[int] = set()
    for index in np.argsort(-scores, kind="stable").tolist():
        if len(selected) >= node_count:
            break
        table = int(graph.table_indices[index])
        if table not in selected:
            selected.update(np.flatnonzero(graph.is_name_column & (graph.table_indices == table)).tolist())
        selected.update((index, table))
    return tuple(sorted(selected))


def get_candidate_values(
    context: TurnContext, graph: SchemaGraph, node_indices: Sequence[int]
) -> Sequence[CategoryValue]:
    """Return the category values of these nodes. Past the limit, each column keeps its most common ones."""
    columns = (graph.category_columns[index] for index in node_indices if index in graph.category_columns)
    return _limit_values(tuple((column, _get_column_values(context, column)) for column in columns))


@lru_cache(maxsize=16)
def _limit_values(values_by_column: tuple[tuple[ColumnReference, tuple[str, ...]], ...]) -> Sequence[CategoryValue]:
    ranked = [(rank, column, text) for column, texts in values_by_column for rank, text in enumerate(texts)]
    if len(ranked) > MAX_CANDIDATE_VALUES:
        ranked = sorted(ranked, key=itemgetter(0))[:MAX_CANDIDATE_VALUES]
    return tuple(CategoryValue(column, text) for _, column, text in ranked)


def _get_column_values(context: TurnContext, column: ColumnReference) -> tuple[str, ...]:
    values = context.kb.get_category_values(column.table, column.column)
    if context.catalog.tables[column.table].columns[column.column].role_name != "condition":
        return values
    stored = {value.lower() for value in values}
    return (*values, *(value for value in _IMPLIED_CONDITIONS if value not in stored))
