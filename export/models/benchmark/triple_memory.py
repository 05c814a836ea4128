"""DDMN's KB memory manager, Eq. 7-9."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from rowtalk.runtime.benchmark.word_level.strategy import RELATION, SUBJECT

_PART_COUNT = 4  # subject, its qualifier, object, relation


class TripleMemoryOutput(NamedTuple):
    contents: Tensor  # [batch, cell, width], c^K
    pointer_logits: Tensor  # [batch, cell], Eq. 9


class TripleEmbedding(nn.Module):
    """[batch, cell, field] gives [batch, cell, part, width]."""

    def __init__(self, relation_count: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(relation_count + 1, width) * 0.5)

    def forward(self, cells: Tensor, word_embedding: Tensor) -> Tensor:
        ids = torch.cat((cells[..., SUBJECT:], cells[..., RELATION, None] + len(word_embedding)), -1)
        return nn.functional.embedding(ids, torch.cat((word_embedding, self.embedding)))


class TripleMemory(nn.Module):
    """Each C^k is the shared embedding table, scaled for that hop and for each part of a triple.

    Eq. 9 reads q^K and c^K. The last hop's read from C^(K+1) reaches no output, and is omitted.
    """

    def __init__(self, width: int, hop_count: int) -> None:
        super().__init__()
        self.scales = nn.Parameter(1 + 0.5 * torch.randn(hop_count, _PART_COUNT * width))
        self.score_scale = width**-0.5

    def forward(self, query: Tensor, triples: Tensor, bias: Tensor) -> TripleMemoryOutput:
        """A product with c^k equals one with the triple's parts, so only the last hop materializes its contents."""
        parts = triples.flatten(2)
        for hop in range(len(self.scales) - 1):
            scaled_query = query.repeat(1, _PART_COUNT) * self.scales[hop] * self.score_scale
            attention = ((scaled_query[:, None] @ parts.transpose(1, 2)).squeeze(1) + bias).softmax(-1)  # Eq. 7
            read = (attention[:, None] @ parts).squeeze(1) * self.scales[hop + 1]
            query = query + torch.unflatten(read, -1, (_PART_COUNT, -1)).sum(1)  # Eq. 8
        contents = (triples * self.scales[-1].view(_PART_COUNT, -1)).sum(2)
        return TripleMemoryOutput(contents, (query[:, None] @ contents.transpose(1, 2)).squeeze(1) * self.score_scale)
