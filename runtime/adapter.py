"""The interface between the turn loop and one kind of model."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.decoding.search import DecodingConstraints, Hypothesis, StepDecoder
from rowtalk.runtime.model.graphs import Graph
from rowtalk.runtime.model.ports import Arrays
from rowtalk.runtime.reply import Reply

type Rows = Sequence[Mapping[str, object]]


@dataclass(frozen=True, slots=True)
class TurnRequest[State]:
    text: str
    state: State
    context: TurnContext  # its position is None unless this turn gave one


class TurnBatch[State](Protocol):
    """One turn of each of several conversations. The loop calls these methods once each, in this order."""

    def encode_turns(self, encoder: Graph) -> Arrays:
        """Run the encoder graph. Returns the inputs of the memory-update graph."""

    def start_decoding(self, decoder_step: Graph, memory: Arrays) -> tuple[StepDecoder, Sequence[DecodingConstraints]]:
        """`memory` holds the inputs and outputs of the memory-update graph."""

    def finish_turns(self, hypotheses: Sequence[Sequence[Hypothesis]]) -> list[tuple[Reply, State]]:
        """Word the replies, and commit the batch's writes together or not at all."""


class ModelAdapter[State](Protocol):
    """Holds no dialog state: a conversation is one immutable `State`, passed in and returned."""

    @property
    def known_words(self) -> Container[str]: ...

    @property
    def default_beam(self) -> int: ...

    @property
    def score_margin(self) -> float: ...

    def create_state(self, context: TurnContext, results: Mapping[str, Rows] | None = None) -> State:
        """`results` are a benchmark dialog's rows, which `context.kb` then holds too."""

    def start_turns(self, requests: Sequence[TurnRequest[State]], *, explain: bool) -> TurnBatch[State]: ...

    def write_dump(self, state: State) -> bytes: ...

    def read_dump(self, dump: bytes, context: TurnContext) -> State: ...

    def provide_result(self, state: State, table: str, query: Mapping[str, str], rows: Rows) -> State:
        """Add a benchmark's search and its rows to the memory."""

    def replace_reply(self, state: State, text: str) -> State:
        """Make the next turn read `text` instead of the model's last reply."""
