"""What `ddmn` and `mlm` share: the word encoder, and the mixture of generating and copying."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from rowtalk.export.datasets.benchmark.batches import SequenceGroup, Tensors
from rowtalk.export.models.benchmark.gru import BidirectionalGRU
from rowtalk.export.models.layers import AdditiveAttention, mask_bias, take
from rowtalk.runtime.benchmark.manifest import BenchmarkManifest
from rowtalk.runtime.benchmark.vocabulary import COPY, RESERVED_SYMBOLS, RESERVED_WORDS, UNKNOWN_ID
from rowtalk.runtime.benchmark.word_level.strategy import OBJECT, ROW, SYSTEM
from rowtalk.runtime.model import ports

SLOT_WORDS = "slot_words"  # a port, [batch, slot]: the word id that each slot would copy
_COPY_ID = RESERVED_SYMBOLS.index(COPY)
_EPSILON = 1e-12
_WORD_DROPOUT = 0.05


class Mixture(NamedTuple):
    """At each step, one distribution over the symbols to generate and the slots to copy."""

    logits: Tensor  # [batch, step, symbol]
    generation_probability: Tensor  # [batch, step, 1]
    copy_probabilities: Tensor  # [batch, step, slot]

    @classmethod
    def from_parts(cls, logits: Tensor, generation: Tensor, history_copies: Tensor, cell_copies: Tensor) -> Self:
        return cls(logits, generation, torch.cat((torch.zeros_like(generation), history_copies, cell_copies), -1))

    def compute_loss(self, group: SequenceGroup) -> Tensor:
        """Return the summed cross-entropy. A token's probability includes all its sources; slot 0 has none."""
        generated = self.generation_probability * self.logits.log_softmax(-1).gather(-1, group.symbols[..., None]).exp()
        copied = self.copy_probabilities.gather(-1, group.target_slots).sum(-1)
        log_probabilities = torch.log(generated[..., 0] * (group.symbols != _COPY_ID) + copied + _EPSILON)
        return -((log_probabilities * (group.symbols > 0)).sum(1) * group.weights).sum()

    def compute_scores(self) -> Tensors:
        """Return the score ports of a single step. The probability of COPY is the sum over the slots."""
        copies = self.copy_probabilities.squeeze(1).clamp(min=_EPSILON)  # the exporter would drop `+ _EPSILON`
        copy_score = copies.sum(-1, keepdim=True).log()
        generation_score = self.generation_probability.squeeze(1).clamp(min=_EPSILON).log()
        generated = self.logits.squeeze(1).log_softmax(-1) + generation_score
        symbol_scores = torch.cat((generated[:, :_COPY_ID], copy_score, generated[:, _COPY_ID + 1 :]), -1)
        return {ports.SYMBOL_SCORES: symbol_scores, ports.SLOT_SCORES: copies.log() - copy_score}


class WordEncoder(nn.Module):
    """Eq. 1. One table embeds the dialog, the KB and the reply: symbol i is word i + len(RESERVED_WORDS)."""

    def __init__(self, manifest: BenchmarkManifest, width: int, dropout: float) -> None:
        super().__init__()
        word_count = manifest.trained_word_count + manifest.unknown_word_buckets
        self.embedding = nn.Parameter(torch.randn(word_count, width) * 0.5)
        self.speaker_embedding = nn.Parameter(torch.randn(SYSTEM + 1, width) * 0.2)
        self.gru = BidirectionalGRU(width, width // 2)
        self.dropout = nn.Dropout(dropout)

    def embed_words(self, words: Tensor) -> Tensor:
        return functional.embedding(words, self.embedding)

    def embed_previous_tokens(self, symbols: Tensor, slots: Tensor, slot_words: Tensor) -> Tensor:
        """[batch, step] gives [batch, step, width], the embedding of the generated or copied token."""
        words = torch.where(symbols == _COPY_ID, slot_words.gather(1, slots), symbols + len(RESERVED_WORDS))
        embedded: Tensor = self.dropout(self.embed_words(words))
        return embedded

    def forward(self, words: Tensor, speakers: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return the hidden states [batch, token, width], and the final states of both directions [batch, width]."""
        if self.training:
            words = words.masked_fill(torch.rand_like(words, dtype=torch.float) < _WORD_DROPOUT, UNKNOWN_ID)
        embedded = self.embed_words(words) + functional.embedding(speakers, self.speaker_embedding)
        states: Tensor = self.gru(self.dropout(embedded), mask)
        forward_states, backward_states = states.chunk(2, -1)
        return states, torch.cat((take(forward_states, mask.sum(1) - 1), backward_states[:, 0]), -1)


class StepAttention(AdditiveAttention):
    """For all steps at once: [batch, step, width] against [batch, slot, width] gives [batch, step, slot]."""

    def forward(self, query: Tensor, keys: Tensor) -> Tensor:
        return torch.tanh_(self.query(query)[:, :, None] + self.key(keys)[:, None]) @ self.score.weight[0]


def compute_gate(logit: Tensor) -> tuple[Tensor, ...]:
    """Return a sigmoid and its complement. onnxruntime's Sigmoid is too imprecise near 0 and 1 for a logarithm."""
    return functional.pad(logit, (0, 1)).softmax(-1).chunk(2, -1)


def get_slot_words(inputs: Tensors) -> Tensor:
    return functional.pad(torch.cat((inputs[ports.WORDS], inputs[ports.CELLS][..., OBJECT]), 1), (1, 0))


def compute_result_bias(cells: Tensor, queries: Tensor) -> Tensor:
    """[batch, cell]: masks all but the cells of result rows. The padding row and a query row are their own query."""
    rows = cells[..., ROW]
    return mask_bias(queries.gather(1, rows) != rows)
