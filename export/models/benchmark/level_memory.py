"""Multi-Level Memory's attention over queries, their results and the results' cells."""

import torch
from torch import Tensor, nn

from rowtalk.export.models.benchmark.word_level import StepAttention
from rowtalk.export.models.layers import mask_bias
from rowtalk.runtime.benchmark.word_level.strategy import RELATION, ROW

_MAX_SCORE = 30.0  # keeps exp finite


class LevelMemory(nn.Module):
    def __init__(self, key_count: int, width: int, attention_width: int) -> None:
        super().__init__()
        self.key_embedding = nn.Parameter(torch.randn(key_count + 1, width) * 0.5)
        self.query_attention = StepAttention(2 * width, width, attention_width)
        self.result_attention = StepAttention(2 * width, width, attention_width)
        self.cell_attention = StepAttention(2 * width, width, attention_width)

    def forward(self, states: Tensor, bags: Tensor, cells: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        """Return each cell's alpha * beta * gamma [batch, step, cell], and the results' mean [batch, step, width]."""
        rows, is_query = cells[..., ROW], _find_query_rows(queries)
        is_result = (queries > 0) & ~is_query
        alpha = (self.query_attention(states, bags) + mask_bias(is_query)[:, None]).softmax(-1)
        beta = _compute_grouped_softmax(self.result_attention(states, bags), queries * is_result, queries)
        result_weights = _gather_scores(alpha, queries) * beta * is_result[:, None]
        key_scores = self.cell_attention(states, self.key_embedding[None])
        gamma = _compute_grouped_softmax(_gather_scores(key_scores, cells[..., RELATION]), rows, queries)
        return _gather_scores(result_weights, rows) * gamma, result_weights @ bags


def compute_bags(values: Tensor, cells: Tensor, queries: Tensor) -> Tensor:
    """[batch, row, width]: a query or a result is the scaled sum of its values' embeddings."""
    membership = _compute_membership(cells[..., ROW], queries).transpose(1, 2)
    return membership @ values * membership.sum(-1, keepdim=True).clamp(min=1).rsqrt()


def compute_recencies(queries: Tensor) -> Tensor:
    """[batch, row]: 1 for the latest query's row, 2 for the one before, and so on; 0 for other rows."""
    is_query = _find_query_rows(queries).long()
    return (is_query.sum(1, keepdim=True) - is_query.cumsum(1) + 1) * is_query


def _find_query_rows(queries: Tensor) -> Tensor:
    return (queries > 0) & (queries == torch.arange(queries.shape[1], device=queries.device))


def _compute_membership(rows: Tensor, queries: Tensor) -> Tensor:
    """[batch, member, row]: 1 where the member belongs to the row."""
    return (rows[..., None] == torch.arange(queries.shape[1], device=rows.device)).float()


def _gather_scores(scores: Tensor, indices: Tensor) -> Tensor:
    return scores.gather(-1, indices[:, None].expand(-1, scores.shape[1], -1))


def _compute_grouped_softmax(scores: Tensor, rows: Tensor, queries: Tensor) -> Tensor:
    """Normalize [batch, step, member] among the members of each row."""
    weights = scores.clamp(-_MAX_SCORE, _MAX_SCORE).exp()
    return weights / _gather_scores(weights @ _compute_membership(rows, queries), rows)
