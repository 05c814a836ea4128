"""DDMN's dialog memory manager, Eq. 3-6."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from rowtalk.export.models.layers import AdditiveAttention, take


class DialogMemoryOutput(NamedTuple):
    state: Tensor  # [batch, history, width], the state memory after the last round
    context: Tensor  # [batch, width], read from the history memory in the last round
    weights: Tensor  # [batch, history], that round's attention


def advance_window(previous: Tensor, new: Tensor, previous_indices: Tensor) -> Tensor:
    """Return a memory's next window in training. A slot comes from `previous`, or from `new` where its index is -1."""
    retained = take(previous[: len(new)], previous_indices.clamp(min=0))
    return torch.where((previous_indices >= 0)[..., None], retained, new)


class MemoryRound(nn.Module):
    def __init__(self, width: int, attention_width: int) -> None:
        super().__init__()
        self.read_address = AdditiveAttention(width, width, attention_width)
        self.write_address = AdditiveAttention(width, width, attention_width)
        self.imitate = nn.GRUCell(width, width)  # the paper's term: it imitates a decoder step
        self.forget_and_add = nn.Linear(width, 2 * width)

    def forward(self, query: Tensor, state: Tensor, history: Tensor, bias: Tensor, update: bool) -> DialogMemoryOutput:
        weights = (self.read_address(query, state) + bias).softmax(-1)  # Eq. 3
        context = (weights[:, None] @ history)[:, 0]
        if not update:
            return DialogMemoryOutput(state, context, weights)
        intermediate = self.imitate(context, query)  # Eq. 4
        write_weights = (self.write_address(intermediate, state) + bias).softmax(-1)[..., None]
        forget, add = torch.sigmoid(self.forget_and_add(intermediate))[:, None].chunk(2, -1)
        updated = torch.addcmul(state, write_weights, torch.addcmul(add, state, -forget))  # Eq. 5 and 6
        return DialogMemoryOutput(updated, context, weights)


class DialogMemory(nn.Module):
    def __init__(self, width: int, attention_width: int, round_count: int, *, update: bool = True) -> None:
        super().__init__()
        self.rounds = nn.ModuleList(MemoryRound(width, attention_width) for _ in range(round_count))
        self.update = update

    def forward(self, query: Tensor, state: Tensor, history: Tensor, bias: Tensor) -> DialogMemoryOutput:
        """`query` is [batch, width], and `bias` [batch, history] masks the padding."""
        output: DialogMemoryOutput
        for memory_round in self.rounds:
            output = memory_round(query, state, history, bias, self.update)
            state = output.state
        return output
