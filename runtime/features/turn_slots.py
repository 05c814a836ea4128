"""The slots that the memory-update graph reads and the decoder points at.

In order: VALUE_SLOT_COUNT category values, the sentence, its words, the schema nodes, and Multi-Level Memory.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.features.feature_ids import Relation, encode_features, get_magnitude_feature
from rowtalk.runtime.features.memory_slots import MemorySlot
from rowtalk.runtime.features.pruning import CategoryValue
from rowtalk.runtime.features.schema_graph import SchemaGraph, add_inverse_relations
from rowtalk.runtime.linking.linker import LinkedUtterance
from rowtalk.runtime.linking.name_index import SchemaNode, get_stem
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.ports import Arrays
from rowtalk.runtime.query import tree
from rowtalk.runtime.values.number_parser import parse_quantity

VALUE_SLOT_COUNT = 10
SENTENCE_SLOT = VALUE_SLOT_COUNT  # also the decoder's input after a symbol that has no pointer
FIRST_WORD_SLOT = SENTENCE_SLOT + 1
MAX_HISTORY_WORDS = 32  # of each earlier utterance
_QUOTES = tuple("\"'“‘`")
_LINK_FEATURES = {
    Relation.PARTIAL_NAME: "partial name",
    Relation.WHOLE_NAME: "whole name",
    Relation.PARTIAL_VALUE: "partial value",
    Relation.WHOLE_VALUE: "whole value",
}


@dataclass(frozen=True)
class TurnSlots:
    utterance: LinkedUtterance
    graph: SchemaGraph
    node_indices: tuple[int, ...]
    values: Sequence[CategoryValue]  # at most VALUE_SLOT_COUNT
    memory: Sequence[MemorySlot]

    @property
    def first_node_slot(self) -> int:
        return FIRST_WORD_SLOT + len(self.utterance.words)

    @property
    def first_memory_slot(self) -> int:
        return self.first_node_slot + len(self.node_indices)

    @cached_property
    def node_slots(self) -> dict[SchemaNode, int]:
        return {self.graph.nodes[index]: slot for slot, index in enumerate(self.node_indices, self.first_node_slot)}

    def get_node(self, slot: int) -> SchemaNode:
        return self.graph.nodes[self.node_indices[slot - self.first_node_slot]]

    def get_memory_slot(self, slot: int) -> MemorySlot:
        return self.memory[slot - self.first_memory_slot]

    def build_arrays(self) -> Arrays:
        """Return every input of the memory-update graph that holds no encoder output."""
        first_node, first_memory = self.first_node_slot, self.first_memory_slot
        slot_count = first_memory + len(self.memory)
        features = [["category value"] if slot < len(self.values) else [] for slot in range(VALUE_SLOT_COUNT)]
        features += [["sentence"], *self._get_word_features()]
        features += [[*self.graph.features[index]] for index in self.node_indices]
        features += [[*slot.features] for slot in self.memory]
        owners, parents = np.zeros(slot_count, np.int64), np.zeros(slot_count, np.int64)
        owners[: len(self.values)] = [self.node_slots[value.column] for value in self.values]
        for node, slot in self.node_slots.items():
            if isinstance(node, tree.ColumnReference):
                owners[slot] = self.node_slots[tree.AllColumns(node.table)]
        forward = np.zeros((slot_count, slot_count), np.uint8)
        spans = [(mention.start, mention.end) for mention in self.utterance.value_mentions]
        for start, end in spans + [(match.start, match.end) for match in self.utterance.value_matches]:
            span = slice(FIRST_WORD_SLOT + start, FIRST_WORD_SLOT + end)
            forward[span, span] = Relation.SAME_MENTION
        word_slots = np.arange(FIRST_WORD_SLOT, first_node - 1)
        forward[word_slots, word_slots + 1] = Relation.NEXT
        for slot, memory_slot in enumerate(self.memory, first_memory):
            if memory_slot.owner in self.node_slots:
                owners[slot] = owner = self.node_slots[memory_slot.owner]
                forward[slot, owner] = Relation.OWNER
                _add_feature(features[owner], "in memory")
            if memory_slot.parent is not None:
                parents[slot] = parent = first_memory + memory_slot.parent
                forward[slot, parent:slot] = Relation.SAME_ENTRY
                forward[slot, slot - 1] = Relation.NEXT
                forward[slot, parent] = Relation.PARENT
        for word_index, slot, relation in sorted(self._find_links(), key=lambda link: link[2]):
            forward[FIRST_WORD_SLOT + word_index, slot] = relation
            _add_feature(features[slot], _LINK_FEATURES[relation])
            if slot < first_memory:
                _add_feature(features[FIRST_WORD_SLOT + word_index], _LINK_FEATURES[relation])
        relations = add_inverse_relations(forward)
        relations[first_node:first_memory, first_node:first_memory] = self.graph.get_relations(self.node_indices)
        return {
            ports.FEATURES: np.array([encode_features(names) for names in features], np.int32),
            ports.OWNERS: owners,
            ports.PARENTS: parents,
            ports.RELATIONS: relations,
        }

    def _get_word_features(self) -> list[list[str]]:
        utterance = self.utterance
        features = [["word"] for _ in utterance.words]
        for index, word in enumerate(utterance.words):
            if index and utterance.text[word.start].isupper():
                features[index].append("capitalized")
            if utterance.text.endswith(_QUOTES, 0, word.start) or utterance.text.startswith(_QUOTES, word.end):
                features[index].append("quoted")
        for mention in utterance.value_mentions:
            for kind in ["temporal"] * mention.is_temporal + ["numeric"] * mention.is_numeric:
                _add_feature(features[mention.start], f"{kind} start")
                for index in range(mention.start, mention.end):
                    _add_feature(features[index], kind)
            if mention.is_numeric and (quantity := parse_quantity(utterance.get_span_text(mention.start, mention.end))):
                features[mention.start] += [get_magnitude_feature(quantity[0]), *["has unit"] * bool(quantity[1])]
        for match in utterance.value_matches:
            _add_feature(features[match.start], "fuzzy value" if match.fuzzy else "value start")
        return features

    def _find_links(self) -> Iterator[tuple[int, int, Relation]]:
        """Yield (word index, slot, relation) for the names, stored values and remembered values that words match."""
        for link in self.utterance.name_links:
            if slot := self.node_slots.get(link.node):
                yield link.word_index, slot, Relation.WHOLE_NAME if link.is_whole else Relation.PARTIAL_NAME
        for match in self.utterance.value_matches:
            relation = Relation.PARTIAL_VALUE if match.partial else Relation.WHOLE_VALUE
            column = tree.ColumnReference(match.table, match.column)
            slots = [self.node_slots[column]] if column in self.node_slots else []
            for slot, memory_slot in enumerate(self.memory, self.first_memory_slot):
                if _holds_value(memory_slot, column, match.values):
                    slots.append(slot)
            yield from ((index, slot, relation) for index in range(match.start, match.end) for slot in slots)
        for slot, memory_slot in enumerate(self.memory, self.first_memory_slot):
            if isinstance(memory_slot.target, tree.Literal):
                stems = {get_stem(word) for word in normalize(memory_slot.target.text).split()}
                words = enumerate(self.utterance.words)
                yield from (
                    (index, slot, Relation.PARTIAL_NAME) for index, word in words if get_stem(word.text) in stems
                )


def _add_feature(features: list[str], name: str) -> None:
    if name not in features:
        features.append(name)


def _holds_value(slot: MemorySlot, column: tree.ColumnReference, spellings: Sequence[str]) -> bool:
    match slot.target:
        case tree.RowReference(row=tree.Record(table, _, cells)) if table == column.table:
            return any(name == column.column and value in spellings for name, value in cells)
        case tree.Literal(value=tree.TextValue(remembered)) if slot.owner == column:
            return not set(remembered).isdisjoint(spellings)
    return False
