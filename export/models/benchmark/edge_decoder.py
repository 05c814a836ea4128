"""`edge`'s decoder. Attention does not feed back into its GRU, so training runs all steps in one call.

The shapes are chosen to keep the step graph short: at this size, dispatching an operator costs more than computing it.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from rowtalk.export.models.benchmark.gru import DecoderGRU
from rowtalk.export.models.layers import take

# A slot's relations to the earlier copies: in the last one's row, in the row after it, in any one's row, itself copied.
RELATION_COUNT = 4
_IS_CUMULATIVE = (0.0, 0.0, 1.0, 1.0)


class DecoderMemory(NamedTuple):
    """Every slot that the decoder can attend to or point at. The field names are those of the step's ports."""

    slots: Tensor  # [batch, slot, width]
    bias: Tensor  # [batch, 1, slot], masks the padding
    pointer_prior: Tensor  # [batch, 1, slot], `bias` plus the log probability of the KB pointer
    relation_queries: Tensor  # [batch, slot, relation]: a copied slot is related to the slots whose keys equal these
    relation_keys: Tensor  # [batch, relation, slot]

    @classmethod
    def from_rows(cls, slots: Tensor, bias: Tensor, pointer_prior: Tensor, rows: Tensor) -> Self:
        """`rows` [batch, slot] is each cell's row, and 0 for other slots."""
        indices = torch.zeros_like(rows) + torch.arange(rows.shape[1], device=rows.device)
        queries, keys = torch.stack((rows, rows + 1, rows, indices), -1), torch.stack((rows, rows, rows, indices), 1)
        return cls(slots, bias[:, None], pointer_prior[:, None], queries, keys)


class DecoderOutput(NamedTuple):
    symbol_logits: Tensor  # [batch * step, symbol]
    slot_logits: Tensor  # [batch, step, slot]
    attention: Tensor  # [batch, step * head, slot], of the last hop


class AttentionHop(nn.Module):
    """A transformer block whose keys and values are the slots themselves, so a turn does not project its memory."""

    def __init__(self, width: int, head_count: int, dropout: float) -> None:
        super().__init__()
        self.head_count = head_count
        self.query, self.output = nn.Linear(width, head_count * width), nn.Linear(head_count * width, width)
        self.relation_weights = nn.Parameter(torch.randn(head_count, RELATION_COUNT))
        self.expand, self.project = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.attention_norm, self.feedforward_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, states: Tensor, step_count: int, memory: DecoderMemory, relations: Tensor
    ) -> tuple[Tensor, Tensor]:
        width = states.shape[-1]
        queries = self.query(self.attention_norm(states)).view(-1, step_count * self.head_count, width)
        scores = queries * width**-0.5 @ memory.slots.transpose(1, 2)
        relation_scores = _group_steps(3 * self.relation_weights @ relations, step_count)
        weights = (scores + relation_scores + memory.bias).softmax(-1)
        states = states + self.dropout(self.output((weights @ memory.slots).view(-1, self.head_count * width)))
        return states + self.dropout(self.project(torch.relu(self.expand(self.feedforward_norm(states))))), weights


class EdgeDecoder(nn.Module):
    def __init__(self, symbol_count: int, width: int, hop_count: int, head_count: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(symbol_count, width) * 0.5)
        self.symbol_bias = nn.Parameter(torch.zeros(symbol_count))
        self.slot_projection = nn.Linear(width, width, bias=False)
        self.gru = DecoderGRU(width)
        self.hops = nn.ModuleList(AttentionHop(width, head_count, dropout) for _ in range(hop_count))
        self.norm = nn.LayerNorm(width)
        self.pointer_query, self.pointer_relations = nn.Linear(width, width), nn.Linear(width, RELATION_COUNT)
        self.dropout = nn.Dropout(dropout)

    def forward(self, symbols: Tensor, slots: Tensor, hidden: Tensor, memory: DecoderMemory) -> DecoderOutput:
        """`symbols` and `slots` [batch, step] are the last symbol and the last copied slot before each step."""
        inputs = self._embed_inputs(symbols, slots, memory)
        latest = _compute_relations(slots, memory).to(inputs.dtype)
        relations = torch.cat((latest[:, :, :2], latest[:, :, 2:].cumsum(1).clamp(max=1)), 2)
        states = self.gru(inputs, hidden) + inputs
        return self._compute_logits(states.flatten(0, 1), symbols.shape[1], memory, relations.flatten(0, 1))

    def run_draft(
        self, symbols: Tensor, slot: Tensor, hidden: Tensor, relations: Tensor, memory: DecoderMemory
    ) -> tuple[DecoderOutput, Tensor, Tensor]:
        """Run consecutive steps without a new copy: `symbols` is [batch, step], and `slot` [batch].

        Also returns each step's next `hidden` and cumulative `relations`, [batch * step, ...].
        """
        inputs = self._embed_inputs(symbols, slot[:, None], memory)
        relations = torch.where(take(memory.relation_queries, slot)[..., None] == memory.relation_keys, 1.0, relations)
        relations = relations[:, None].expand(-1, symbols.shape[1], -1, -1).flatten(0, 1)
        return self._finish_steps(inputs, self.gru(inputs, hidden).flatten(0, 1), relations, memory)

    def run_samples(
        self, symbols: Tensor, slots: Tensor, hidden: Tensor, relations: Tensor, memory: DecoderMemory
    ) -> tuple[DecoderOutput, Tensor, Tensor]:
        """Run one step of several samples that share a memory.

        `symbols` and `slots` are [batch, sample]. `hidden` and `relations` are [batch * sample, ...], as in the result.
        """
        inputs = self._embed_inputs(symbols, slots, memory)
        relations = torch.where(_compute_relations(slots, memory).flatten(0, 1), 1.0, relations)
        return self._finish_steps(inputs, self.gru.run_step(inputs.flatten(0, 1), hidden), relations, memory)

    def _finish_steps(
        self, inputs: Tensor, hidden: Tensor, relations: Tensor, memory: DecoderMemory
    ) -> tuple[DecoderOutput, Tensor, Tensor]:
        output = self._compute_logits(hidden + inputs.flatten(0, 1), inputs.shape[1], memory, relations)
        return output, hidden, relations * torch.tensor(_IS_CUMULATIVE, device=relations.device)[:, None]

    def _embed_inputs(self, symbols: Tensor, slots: Tensor, memory: DecoderMemory) -> Tensor:
        embedded = functional.embedding(symbols, self.embedding) + self.slot_projection(take(memory.slots, slots))
        inputs: Tensor = self.dropout(embedded)
        return inputs

    def _compute_logits(
        self, states: Tensor, step_count: int, memory: DecoderMemory, relations: Tensor
    ) -> DecoderOutput:
        """`states` is [batch * step, width], and `relations` [batch * step, relation, slot]."""
        for hop in self.hops:
            states, attention = hop(states, step_count, memory, relations)
        states = self.norm(states)
        width = states.shape[-1]
        scale = 2 * width**-0.5
        slot_logits = self.pointer_query(states).view(-1, step_count, width) * scale @ memory.slots.transpose(1, 2)
        relation_scores = _group_steps(self.pointer_relations(states)[:, None] @ relations, step_count)
        symbol_logits = functional.linear(states, self.embedding * scale, self.symbol_bias)
        return DecoderOutput(symbol_logits, slot_logits + memory.pointer_prior + relation_scores, attention)


def _compute_relations(slots: Tensor, memory: DecoderMemory) -> Tensor:
    """[batch, step] gives [batch, step, relation, slot]: whether each slot is so related to the step's copied slot."""
    return take(memory.relation_queries, slots)[..., None] == memory.relation_keys[:, None]


def _group_steps(scores: Tensor, step_count: int) -> Tensor:
    """Reshape [batch * step, head, slot] to [batch, step * head, slot]."""
    return scores.view(-1, step_count * scores.shape[1], scores.shape[2])
