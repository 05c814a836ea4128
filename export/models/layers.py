"""Layers that several networks use."""

import torch
from torch import Tensor, nn

MASKED_SCORE = -1e4  # finite, so that the softmax of a fully masked row is not NaN


def mask_bias(mask: Tensor) -> Tensor:
    """Return what to add to scores so that a softmax ignores the positions where `mask` is false."""
    return torch.where(mask, 0.0, MASKED_SCORE)


def take(vectors: Tensor, indices: Tensor) -> Tensor:
    """Gather from [batch, slot, width] at [batch, ...], giving [batch, ..., width]."""
    if torch.onnx.is_in_onnx_export():
        shape = (*indices.shape, vectors.shape[-1])
        arguments = vectors, indices[..., None].long()
        return torch.onnx.ops.symbolic("GatherND", arguments, {"batch_dims": 1}, dtype=vectors.dtype, shape=shape)
    starts = torch.arange(vectors.shape[0], device=vectors.device) * vectors.shape[1]
    return nn.functional.embedding(indices + starts.view(-1, *[1] * (indices.dim() - 1)), vectors.flatten(0, 1))


class FeatureBag(nn.Module):
    """The sum of the embeddings of a slot's feature ids. Id 0 adds nothing."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(count, width) * 0.3)
        self.embedding.data[0] = 0

    def forward(self, ids: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():
            return nn.functional.embedding(ids, self.embedding).sum(-2)
        # The gradient of a product with the ids' counts is much faster than that of a gather.
        counts = self.embedding.new_zeros(*ids.shape[:-1], len(self.embedding))
        return counts.scatter_add_(-1, ids, (ids > 0).to(counts.dtype)) @ self.embedding


class AdditiveAttention(nn.Module):
    """Scores v . tanh(W query + U key): [batch, width] against [batch, slot, width] gives [batch, slot]."""

    def __init__(self, query_width: int, key_width: int, hidden_width: int) -> None:
        super().__init__()
        self.query = nn.Linear(query_width, hidden_width)
        self.key = nn.Linear(key_width, hidden_width, bias=False)
        self.score = nn.Linear(hidden_width, 1, bias=False)

    def forward(self, query: Tensor, keys: Tensor) -> Tensor:
        scores: Tensor = self.score(torch.tanh(self.query(query)[:, None] + self.key(keys)))
        return scores[..., 0]
