"""What differs between the two kinds of preset: their input features and their decoding rule.

A pointer chooses among slots: the schema's names (or one slot of padding), the history's tokens, then the cells.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from rowtalk.runtime.benchmark.searches import ProvidedSearch
from rowtalk.runtime.benchmark.state import TurnInput
from rowtalk.runtime.benchmark.vocabulary import InputVocabulary, OutputVocabulary
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.graphs import Graph
from rowtalk.runtime.model.ports import Arrays, Floats
from rowtalk.runtime.reply import Row


class Cell(NamedTuple):
    """A slot of the KB memory: a row's cell, a condition if `row` is None, or the search itself if `column` is too."""

    search: ProvidedSearch
    column: str | None = None
    row: Row | None = None
    value: str = ""


@dataclass(frozen=True, slots=True)
class TurnFeatures:
    turn: TurnInput
    encoder_inputs: Arrays
    memory_inputs: Arrays
    cells: Sequence[Cell]
    copyable_tokens: Mapping[int, str]  # by index into `turn.history` followed by `cells`


class SlotOffsets(NamedTuple):
    """The first slot of the history and of the cells. They depend on the padding of the batch."""

    history: int
    cells: int

    @classmethod
    def from_batch(cls, inputs: Mapping[str, Sequence[Sequence[object]]] | Arrays) -> SlotOffsets:
        name_count = len(inputs[ports.NAMES][0]) if ports.NAMES in inputs else 1
        return cls(name_count, name_count + len(inputs[ports.AGES][0]))

    def get_slot(self, turn: TurnInput, index: int) -> int:
        """Convert an index into the turn's history followed by its cells."""
        return index + (self.history if index < len(turn.history) else self.cells - len(turn.history))

    def get_copyable_slots(self, features: TurnFeatures) -> dict[int, str]:
        return {self.get_slot(features.turn, index): token for index, token in features.copyable_tokens.items()}


class Continuation(NamedTuple):
    score: float  # added to the hypothesis's
    symbol: int
    slot: int  # 0 unless the symbol is COPY


class ContinuationSelector(Protocol):
    def select_continuations(self, symbol_scores: Floats, slot_scores: Floats, width: int) -> list[Continuation]:
        """Return the best `width` continuations of one step, best first."""


class PresetStrategy(Protocol):
    input_vocabulary: InputVocabulary
    output_vocabulary: OutputVocabulary

    def build_features(self, turn: TurnInput) -> TurnFeatures: ...

    def create_selector(self, copyable_slots: Mapping[int, str]) -> ContinuationSelector: ...

    def wrap_decoder_step(self, graph: Graph) -> Graph:
        """Return a graph that runs one step for each batch row, for one search."""
