"""Multi-head attention and the feed-forward block of the built-in model."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

DROPOUT = 0.1


def compute_attention(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None, head_count: int) -> Tensor:
    """Attend from [batch, query, width] to [batch, key, width]. `bias` broadcasts to [batch, head, query, key]."""
    if torch.onnx.is_in_onnx_export():
        attributes: dict[str, Any] = {"q_num_heads": head_count, "kv_num_heads": head_count}
        arguments = [queries, keys, values]
        if bias is not None:
            arguments.append(bias.expand(-1, -1, queries.shape[1], -1))
        return torch.onnx.ops.symbolic("Attention", arguments, attributes, dtype=queries.dtype, shape=queries.shape)
    queries, keys, values = (
        torch.unflatten(part, -1, (head_count, -1)).transpose(1, 2) for part in (queries, keys, values)
    )
    mask = None if bias is None else bias.to(queries.dtype)
    return functional.scaled_dot_product_attention(queries, keys, values, mask).transpose(1, 2).flatten(2)


class FeedForward(nn.Module):
    """A pre-norm residual block."""

    def __init__(self, width: int, hidden_width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, hidden_width)
        self.project = nn.Linear(hidden_width, width)

    def forward(self, states: Tensor) -> Tensor:
        update = self.project(functional.relu(self.expand(self.norm(states))))
        return states + functional.dropout(update, DROPOUT, self.training)


class SelfAttention(nn.Module):
    """A pre-norm residual block, in two halves so that a decoder can put its cache between them."""

    def __init__(self, width: int, head_count: int) -> None:
        super().__init__()
        self.head_count = head_count
        self.norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)

    def project_states(self, states: Tensor) -> Tensor:
        """Return the concatenated queries, keys and values."""
        projected: Tensor = self.query_key_value(self.norm(states))
        return projected

    def add_attended(self, states: Tensor, attended: Tensor) -> Tensor:
        return states + functional.dropout(self.output(attended), DROPOUT, self.training)


class CrossAttention(nn.Module):
    """A pre-norm residual block. Keys and values are projected separately, so that a decoder does it once a turn."""

    def __init__(self, width: int, head_count: int) -> None:
        super().__init__()
        self.head_count = head_count
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width, bias=False)
        self.output = nn.Linear(width, width)

    def forward(self, states: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        attended = compute_attention(self.query(self.norm(states)), keys, values, bias, self.head_count)
        return states + functional.dropout(self.output(attended), DROPOUT, self.training)
