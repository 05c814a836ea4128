"""The features, relations and pruning of a turn's slots."""

from dataclasses import replace

import numpy as np
from query_model_support import build_slots, open_context, run_commands

from rowtalk.runtime.features.feature_ids import FEATURE_IDS, RELATION_KINDS, Relation
from rowtalk.runtime.features.pruning import PRUNED_NODE_COUNT, select_nodes
from rowtalk.runtime.features.turn_slots import FIRST_WORD_SLOT
from rowtalk.runtime.model import ports
from rowtalk.runtime.query.tree import AllColumns, ColumnReference, RowReference

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id REFERENCES customers (id), total);
INSERT INTO customers VALUES (1, 'Ada Marsh'); INSERT INTO orders VALUES (1, 1, 20);
"""


def test_relations_join_words_columns_and_keys():
    with open_context(SHOP) as context:
        slots = replace(build_slots("total of Ada Marsh", context), values=())
    relations, nodes = slots.build_arrays()[ports.RELATIONS], slots.node_slots
    key, target = nodes[ColumnReference("orders", "customer_id")], nodes[ColumnReference("customers", "id")]
    assert relations[FIRST_WORD_SLOT, nodes[ColumnReference("orders", "total")]] == Relation.WHOLE_NAME
    assert relations[FIRST_WORD_SLOT + 3, nodes[ColumnReference("customers", "name")]] == Relation.WHOLE_VALUE
    assert (relations[key, target], relations[target, key]) == (
        Relation.FOREIGN_KEY,
        Relation.FOREIGN_KEY + RELATION_KINDS,
    )
    assert relations[key, nodes[AllColumns("orders")]] == Relation.COLUMN_OF


def test_only_the_remembered_row_that_holds_a_mentioned_value_is_marked():
    with open_context() as context:
        state = run_commands(context, 'select * from restaurants where area = "centre"')
        slots = replace(build_slots("the Chinese one", context, state), values=())
    features = slots.build_arrays()[ports.FEATURES][slots.first_memory_slot :]
    marks = [
        FEATURE_IDS["whole value"] in ids
        for slot, ids in zip(slots.memory, features, strict=True)
        if isinstance(slot.target, RowReference)
    ]
    assert marks == [False, True, False]


def test_pruning_keeps_linked_and_remembered_columns_with_their_tables():
    script = "".join(
        f"CREATE TABLE t{index} (name, size, c{index}); INSERT INTO t{index} VALUES ('n{index}', 1, 2);"
        for index in range(100)
    )
    with open_context(script) as context:
        slots = build_slots("c77 please", context, run_commands(context, "select c91 from t91"))
    selected = select_nodes(slots.graph, np.zeros(400, np.float32), slots.utterance, slots.memory)
    expected = {
        AllColumns("t77"),
        ColumnReference("t77", "c77"),
        ColumnReference("t77", "name"),
        ColumnReference("t91", "c91"),
    }
    assert expected <= {slots.graph.nodes[index] for index in selected}
    assert len(selected) <= PRUNED_NODE_COUNT + 3
