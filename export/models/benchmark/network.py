"""What training, sampling and export require of a preset's network."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from torch import Tensor, nn

from rowtalk.export.datasets.benchmark.batches import Batch, SequenceGroup, Tensors
from rowtalk.export.models.stage import Stage
from rowtalk.runtime.model import ports

HIDDEN = "hidden"  # the port of the decoder GRU's state
# The dynamic axes of ports.
BATCH_AXES, TOKEN_AXES, HISTORY_AXES = ("batch",), ("batch", "token"), ("batch", "history")
CELL_AXES, ROW_AXES, SLOT_AXES = ("batch", "cell"), ("batch", "row"), ("batch", "slot")


class DecoderStart(NamedTuple):
    """The inputs of the first decoder step for each sequence of `group`, by port."""

    group: SequenceGroup
    memory: Tensors  # constant over the steps
    state: Tensors  # replaced at each step


class BenchmarkNetwork(nn.Module, ABC):
    gate_labels: tuple[str, ...]
    trains_by_turn = False  # true if decoding a reply changes the state that the next turn starts from

    @abstractmethod
    def compute_loss(self, batch: Batch) -> Tensor:
        """Return the mean over target symbols, each weighted as its sequence is."""

    @abstractmethod
    def start_decoding(self, batch: Batch) -> Iterator[DecoderStart]:
        """Yield one item for each group, with the references as history."""

    @abstractmethod
    def get_stages(self) -> tuple[Stage, Stage, Stage]:
        """Return the encoder, the memory update and the decoder step."""

    def run_sampling_step(self, symbols: Tensor, slots: Tensor, state: Tensors, memory: Tensors) -> Tensors:
        """Step several samples of each turn. Returns the step's ports, which like `state` are [turn * sample, ...].

        `symbols` and `slots` are [turn, sample], and `memory` is [turn, ...].
        """
        inputs = {name: tensor.repeat_interleave(symbols.shape[1], 0) for name, tensor in memory.items()}
        inputs |= state | {ports.SYMBOL: symbols.flatten(), ports.SLOT: slots.flatten()}
        stage = self.get_stages()[2]
        return stage.run(*(inputs[name] for name in stage.inputs))
