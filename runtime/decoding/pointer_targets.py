"""Which slots each kind of pointer may select in one turn."""

from collections.abc import Sequence
from functools import cached_property

from rowtalk.runtime.context.catalog import Catalog, CatalogColumn
from rowtalk.runtime.features.turn_slots import FIRST_WORD_SLOT, TurnSlots
from rowtalk.runtime.linking.linker import OperandType
from rowtalk.runtime.query import tree
from rowtalk.runtime.values.time_value import TimeValue


class PointerTargets:
    def __init__(self, slots: TurnSlots, catalog: Catalog) -> None:
        self.slots, self.catalog = slots, catalog
        self.words = range(FIRST_WORD_SLOT, slots.first_node_slot)
        self.nodes = range(slots.first_node_slot, slots.first_memory_slot)

    @cached_property
    def tables(self) -> list[int]:
        return [slot for slot in self.nodes if slot not in self._columns]

    @cached_property
    def columns(self) -> list[int]:
        return [slot for slot, column in self._columns.items() if column.stored.kind != "blob"]

    @cached_property
    def date_columns(self) -> list[int]:
        return [slot for slot, column in self._columns.items() if column.stored.kind == "date"]

    @cached_property
    def rows(self) -> list[int]:
        return self._find_memory_slots(tree.RowReference)

    @cached_property
    def cells(self) -> list[int]:
        return self._find_memory_slots(tree.CellReference)

    def get_mentions(self, operand_type: OperandType) -> Sequence[int]:
        return [FIRST_WORD_SLOT + start for start in self.slots.utterance.get_mention_spans(operand_type)]

    def get_categories(self, operand_type: OperandType) -> Sequence[int]:
        return [slot for slot, value in enumerate(self.slots.values) if value.column == operand_type.column]

    def get_remembered_literals(self) -> Sequence[int]:
        return self._find_memory_slots(tree.Literal)

    def get_remembered_literal(self, slot: int, operand_type: OperandType) -> tree.Literal:
        """A date keeps its resolved value, so "tomorrow" survives midnight. Other literals are resolved again."""
        literal = self.slots.get_memory_slot(slot).target
        assert isinstance(literal, tree.Literal)
        keeps_value = operand_type.kind == "temporal" and isinstance(literal.value, TimeValue)
        return literal if keeps_value else tree.Literal(literal.text)

    @cached_property
    def _columns(self) -> dict[int, CatalogColumn]:
        return {
            slot: self.catalog.tables[node.table].columns[node.column]
            for node, slot in self.slots.node_slots.items()
            if isinstance(node, tree.ColumnReference)
        }

    def _find_memory_slots(self, target_type: type[tree.Node]) -> list[int]:
        memory = enumerate(self.slots.memory, self.slots.first_memory_slot)
        return [slot for slot, memory_slot in memory if isinstance(memory_slot.target, target_type)]
