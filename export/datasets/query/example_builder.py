"""Builds training examples by running the runtime's own stages with gold statements in place of the network's."""

import random
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from rowtalk.export.datasets.query.alignment import AlignmentError, StepAligner
from rowtalk.export.datasets.query.databases import open_database
from rowtalk.export.datasets.query.example import QueryExample
from rowtalk.export.datasets.query.gold_turns import iterate_gold_turns
from rowtalk.export.datasets.query.transplants import insert_transplants
from rowtalk.export.datasets.scenario import Scenario
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.context.schema_file import SchemaFile
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.decoding.constraints import MAX_STEPS
from rowtalk.runtime.decoding.grammar import StatementParser
from rowtalk.runtime.decoding.pointer_targets import PointerTargets
from rowtalk.runtime.decoding.step_reader import IncompleteSequenceError, Step
from rowtalk.runtime.dialogs import Dialog, Turn
from rowtalk.runtime.environment import Environment
from rowtalk.runtime.features.linearization import linearize_statements
from rowtalk.runtime.features.memory_slots import build_memory_slots
from rowtalk.runtime.features.pruning import MAX_UNPRUNED_NODES, CategoryValue, get_candidate_values, select_nodes
from rowtalk.runtime.features.schema_graph import get_schema_graph
from rowtalk.runtime.features.symbols import SYMBOL_IDS
from rowtalk.runtime.features.turn_slots import TurnSlots
from rowtalk.runtime.linking.linker import LinkedUtterance, link_utterance
from rowtalk.runtime.linking.name_index import SchemaNode
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.traversal import find_columns, find_tables
from rowtalk.runtime.tracking.state import DialogState

_MAX_WORDS = 56
_MAX_SLOTS = 152
_MAX_CANDIDATE_VALUES = 40
_PUNCTUATION = re.compile(r"[?.,!;]+(?=\s|$)|\"|(?<!\w)'|'(?!\w)")


@dataclass(frozen=True)
class Augmentation:
    """The probability of each random change to a turn."""

    strip_case_and_punctuation: float = 0.3
    drop_name_link: float = 0.08  # so that the network also learns to link by meaning
    drop_synonyms: float = 0.4  # so that it also learns the synonyms that nobody listed
    prune_schema: float = 0.25
    delete_column: float = 0.07  # an extra example, whose target declines the words that name the column
    add_transplant: float = 0.15


NO_AUGMENTATION = Augmentation(0, 0, 0, 0, 0, 0)


@dataclass
class ExampleBuilder:
    data_directory: Path
    known_words: Container[str]
    augmentation: Augmentation
    rng: random.Random
    transplants: Sequence[Turn] = ()
    schema_file: SchemaFile | None = None
    errors: Counter[str] = field(default_factory=Counter)  # why turns were skipped

    def build_examples(self, scenario: Scenario) -> list[QueryExample]:
        with open_database(scenario, self.data_directory) as kb:
            environment = Environment(kb, schema_file=self.schema_file, known_words=self.known_words)
            rate, context = self.augmentation.add_transplant, environment.create_context()
            dialogs = insert_transplants(scenario.dialogs, self.transplants, rate, context, self.rng)
            return [example for dialog in dialogs for example in self._run_dialog(scenario.source, dialog, environment)]

    def _run_dialog(self, source: str, dialog: Dialog, environment: Environment) -> Iterator[QueryExample]:
        if self.rng.random() < self.augmentation.strip_case_and_punctuation:
            turns = (replace(turn, user=_PUNCTUATION.sub("", turn.user).lower()) for turn in dialog.turns)
            dialog = replace(dialog, turns=tuple(turns))
        try:
            for gold in iterate_gold_turns(dialog, environment):
                if gold.statements:
                    yield from self._build_turn_examples(
                        source, gold.turn.user, gold.statements, gold.state, gold.context
                    )
        except RowtalkError as error:
            self.errors[f"{source}: {error}"] += 1

    def _build_turn_examples(
        self, source: str, text: str, statements: Sequence[tree.Statement], state: DialogState, context: TurnContext
    ) -> Iterator[QueryExample]:
        rng, augmentation = self.rng, self.augmentation
        utterance = link_utterance(text, context, use_synonyms=rng.random() >= augmentation.drop_synonyms)
        kept_links = [link for link in utterance.name_links if rng.random() >= augmentation.drop_name_link]
        try:
            yield self._build_example(source, replace(utterance, name_links=kept_links), statements, state, context)
            deletes_column = not state.entries and rng.random() < augmentation.delete_column
            if deletes_column and (deletion := self._choose_deletion(utterance, statements, context)):
                column, words = deletion
                links = [link for link in utterance.name_links if link.node != column]
                matches = [
                    one for one in utterance.value_matches if (one.table, one.column) != (column.table, column.column)
                ]
                utterance = replace(utterance, name_links=links, value_matches=matches)
                decline = tree.SimpleStatement("decline", tree.Literal(words))
                yield self._build_example(source, utterance, [decline], state, context, column)
        except AlignmentError as error:
            self.errors[f"{source}: {text!r}: {error}"] += 1

    def _choose_deletion(
        self, utterance: LinkedUtterance, statements: Sequence[tree.Statement], context: TurnContext
    ) -> tuple[tree.ColumnReference, str] | None:
        """Choose a column of the statement that the utterance names, and whose name nothing else shares."""
        candidates = []
        for column in find_columns(tuple(statements)):
            table = context.catalog.tables[column.table]
            indices = sorted(
                {link.word_index for link in utterance.name_links if link.node == column and link.is_whole}
            )
            is_shared = any(link.word_index in indices and link.node != column for link in utterance.name_links)
            is_contiguous = indices and indices[-1] - indices[0] < len(indices)
            if is_contiguous and not is_shared and not table.role and column.column not in table.name_columns:
                candidates.append((column, utterance.get_span_text(indices[0], indices[-1] + 1)))
        return self.rng.choice(candidates) if candidates else None

    def _build_example(
        self,
        source: str,
        utterance: LinkedUtterance,
        statements: Sequence[tree.Statement],
        state: DialogState,
        context: TurnContext,
        deleted_column: tree.ColumnReference | None = None,
    ) -> QueryExample:
        graph, memory = get_schema_graph(context.catalog), build_memory_slots(state, context.catalog)
        gold: set[SchemaNode] = {
            *find_columns(tuple(statements)),
            *map(tree.AllColumns, find_tables(tuple(statements))),
        }
        node_indices = tuple(range(len(graph.nodes)))
        prunes_randomly = len(context.catalog.tables) > 4 and self.rng.random() < self.augmentation.prune_schema
        if prunes_randomly or len(graph.nodes) > MAX_UNPRUNED_NODES:
            scores = np.array([self.rng.random() * 0.4 + 3 * (node in gold) for node in graph.nodes], np.float32)
            node_indices = select_nodes(graph, scores, utterance, memory, self.rng.randint(36, 60))
        node_indices = tuple(index for index in node_indices if graph.nodes[index] != deleted_column)
        slots = TurnSlots(utterance, graph, node_indices, get_candidate_values(context, graph, node_indices), memory)
        steps = StepAligner(slots, context).align_tokens(linearize_statements(statements, context.catalog))
        if (
            len(steps) >= MAX_STEPS
            or len(utterance.words) > _MAX_WORDS
            or slots.first_memory_slot + len(memory) > _MAX_SLOTS
        ):
            raise AlignmentError("the utterance, the statement or the memory is too long to train on")
        try:
            unsigned_steps = [Step(symbol, slot if slot >= 0 else -1 - slot) for symbol, slot in steps]
            StatementParser(unsigned_steps, PointerTargets(slots, context.catalog)).parse_statements()
        except IncompleteSequenceError:
            raise AlignmentError(
                "the grammar does not allow the steps: " + " ".join(step.symbol for step in steps)
            ) from None
        targets = [slots.values[-1 - step.slot] for step in steps if step.slot < 0]
        matched = {
            CategoryValue(tree.ColumnReference(match.table, match.column), text)
            for match in utterance.value_matches
            for text in match.values
        }
        others = [value for value in slots.values if value not in targets]
        others.sort(key=lambda value: self.rng.random() - 0.5 * (value.column in gold) - (value in matched))
        values = [*targets, *others[: _MAX_CANDIDATE_VALUES - len(targets)]]
        return QueryExample(
            source=source,
            utterance=utterance.text,
            history=state.utterances,
            node_labels=tuple(graph.labels[index] for index in node_indices),
            arrays=replace(slots, values=()).build_arrays(),
            value_texts=tuple(value.text for value in values),
            value_owners=tuple(slots.node_slots[value.column] for value in values),
            is_relevant_value=tuple(value in targets or value in matched for value in values),
            symbols=tuple(SYMBOL_IDS[step.symbol] for step in steps),
            pointers=tuple(slot if slot >= 0 else -1 - values.index(slots.values[-1 - slot]) for _, slot in steps),
        )
