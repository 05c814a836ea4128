"""Assembles one turn's inputs to the memory-update graph."""

import numpy as np

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.features.memory_slots import build_memory_slots
from rowtalk.runtime.features.pruning import (
    MAX_UNPRUNED_NODES,
    compute_similarities,
    get_candidate_values,
    select_nodes,
)
from rowtalk.runtime.features.schema_graph import get_schema_graph
from rowtalk.runtime.features.turn_slots import MAX_HISTORY_WORDS, SENTENCE_SLOT, VALUE_SLOT_COUNT, TurnSlots
from rowtalk.runtime.linking.linker import link_utterance
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.ports import Arrays, Floats
from rowtalk.runtime.model.text_encoder import TextEncoder
from rowtalk.runtime.tracking.state import DialogState


def build_turn_inputs(
    text: str, word_vectors: Floats, state: DialogState, context: TurnContext, encoder: TextEncoder
) -> tuple[TurnSlots, Arrays]:
    """`word_vectors` is the encoder's output for `text`. Names and earlier utterances come from its caches."""
    utterance, graph = link_utterance(text, context), get_schema_graph(context.catalog)
    memory = build_memory_slots(state, context.catalog)
    width = word_vectors.shape[1]
    node_vectors = encoder.get_name_matrix(graph.labels, width)
    node_indices = tuple(range(len(graph.nodes)))
    if len(node_indices) > MAX_UNPRUNED_NODES:
        node_indices = select_nodes(graph, compute_similarities(word_vectors, node_vectors), utterance, memory)
    candidates = get_candidate_values(context, graph, node_indices)
    candidate_vectors = encoder.get_name_matrix(tuple(value.text for value in candidates), width)
    best = np.argsort(-compute_similarities(word_vectors, candidate_vectors), kind="stable")[:VALUE_SLOT_COUNT]
    slots = TurnSlots(utterance, graph, node_indices, [candidates[index] for index in best], memory)

    vectors = np.zeros((slots.first_memory_slot + len(memory), width), np.float32)
    vectors[: len(best)] = candidate_vectors[best]
    vectors[SENTENCE_SLOT : slots.first_node_slot] = word_vectors
    vectors[slots.first_node_slot : slots.first_memory_slot] = node_vectors[list(node_indices)]
    # The history runs from the latest utterance backwards, after one zero vector that keeps it from being empty.
    history = [one[:MAX_HISTORY_WORDS] for one in encoder.get_history_vectors(state.utterances[::-1])]
    ages = [1, *(age for age, one in enumerate(history, 1) for _ in range(len(one)))]
    return slots, slots.build_arrays() | {
        ports.VECTORS: vectors,
        ports.HISTORY: np.concatenate((np.zeros((1, width), np.float32), *history)),
        ports.AGES: np.array(ages, np.int64),
    }
