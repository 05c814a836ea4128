"""`edge`'s KB memory: Multi-Level Memory's query, row and cell levels, with DDMN's pointer on rows."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from rowtalk.export.models.layers import FeatureBag, mask_bias, take
from rowtalk.runtime.benchmark.edge.feature_ids import FEATURE_COUNT


class KbMemoryOutput(NamedTuple):
    cells: Tensor  # [batch, cell, width], each the sum of its cell, row and query terms
    bias: Tensor  # [batch, cell], masks the padding
    pointer_logits: Tensor  # [batch, row], Eq. 9
    latest_query: Tensor  # [batch, width]


class EdgeKbMemory(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.features = FeatureBag(FEATURE_COUNT, width)
        self.row_input = nn.Linear(width, width)
        self.row_gate = nn.Linear(2 * width, width)
        self.row_output = nn.Linear(width, 2 * width + 1)
        self.row_norm, self.norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, cells: Tensor, queries: Tensor, names: Tensor, dialog_context: Tensor) -> KbMemoryOutput:
        """`names` is [batch, name, width], and `dialog_context` [batch, 2 * width]."""
        cell_rows, features, columns = cells[..., 0], self.features(cells[..., 3:]), take(names, cells[..., 1])
        # The product binds each feature to its column, so a row's sum still tells which cell was mentioned.
        vectors = torch.addcmul(columns + features, columns.roll(1, -1), features) + take(names, cells[..., 2])
        membership = cell_rows[:, None] == torch.arange(queries.shape[1], device=cells.device)[:, None]
        rows = self.row_input(self.row_norm(membership.to(vectors.dtype) @ vectors))
        rows = self.row_output(torch.relu(rows * (1 + self.row_gate(dialog_context)[:, None])))
        width = vectors.shape[-1]
        row_terms, query_terms, pointer_logits = rows[..., :width], rows[..., width:-1], rows[..., -1]
        row_contexts = row_terms + take(query_terms, queries)
        vectors = self.norm(vectors + take(row_contexts, cell_rows))
        return KbMemoryOutput(vectors, mask_bias(cell_rows > 0), pointer_logits, take(row_contexts, queries.amax(1)))
