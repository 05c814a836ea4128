"""Contexts and slots over the small test KB, and a tiny query network."""

from contextlib import contextmanager

from response_support import NOW, OTHER_TABLES, ROLE_TABLES

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.environment import Environment
from rowtalk.runtime.features.memory_slots import build_memory_slots
from rowtalk.runtime.features.pruning import get_candidate_values
from rowtalk.runtime.features.schema_graph import get_schema_graph
from rowtalk.runtime.features.turn_slots import TurnSlots
from rowtalk.runtime.linking.linker import link_utterance
from rowtalk.runtime.model.manifest import NetworkConfig
from rowtalk.runtime.query.notation import parse_statement
from rowtalk.runtime.tracking.interpretation import Interpretation
from rowtalk.runtime.tracking.responder import respond
from rowtalk.runtime.tracking.state import DialogState

SCRIPT = ROLE_TABLES + OTHER_TABLES
LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789"
TINY_VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "?", *LETTERS, *(f"##{letter}" for letter in LETTERS)]
TINY_VOCABULARY += "where is the nearest gas station take me there cheap food total amount play jazz".split()  # noqa: SIM905
TINY_CONFIG = NetworkConfig(len(TINY_VOCABULARY), 96, 1, 64, 512, 2, 2, 1)


@contextmanager
def open_context(script=SCRIPT):
    with KnowledgeBase.from_script(script) as kb:
        yield Environment(kb, NOW, {"weather.location": "Averly"}).create_context()


def run_commands(context, *commands):
    state = DialogState()
    for command in commands:
        state = respond("earlier words", Interpretation((parse_statement(command, context.catalog),)), state, context)[
            1
        ]
    return state


def build_slots(text, context, state=None):
    """Return unpruned slots, whose `values` hold every candidate."""
    graph = get_schema_graph(context.catalog)
    nodes = tuple(range(len(graph.nodes)))
    memory = build_memory_slots(state or DialogState(), context.catalog)
    return TurnSlots(link_utterance(text, context), graph, nodes, get_candidate_values(context, graph, nodes), memory)
