"""The encoder graph: all-MiniLM-L6-v2 (Apache-2.0), a post-norm BERT, with a projection to the model's width."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from rowtalk.export.models.layers import mask_bias
from rowtalk.export.models.query.attention import DROPOUT, compute_attention
from rowtalk.runtime.model.manifest import NetworkConfig
from rowtalk.runtime.model.tokenizer import MAX_TOKENS

_NORM_EPSILON = 1e-12
_PRETRAINED_LAYER_NAMES = {
    "output": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "project": "output.dense",
    "output_norm": "output.LayerNorm",
}


class _BertLayer(nn.Module):
    def __init__(self, width: int, head_count: int) -> None:
        super().__init__()
        self.head_count = head_count
        self.query_key_value = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)
        self.attention_norm = nn.LayerNorm(width, _NORM_EPSILON)
        self.expand = nn.Linear(width, 4 * width)
        self.project = nn.Linear(4 * width, width)
        self.output_norm = nn.LayerNorm(width, _NORM_EPSILON)

    def forward(self, states: Tensor, bias: Tensor) -> Tensor:
        queries, keys, values = self.query_key_value(states).chunk(3, -1)
        attended = self.output(compute_attention(queries, keys, values, bias, self.head_count))
        states = self.attention_norm(states + functional.dropout(attended, DROPOUT, self.training))
        update = self.project(functional.gelu(self.expand(states)))
        normalized: Tensor = self.output_norm(states + functional.dropout(update, DROPOUT, self.training))
        return normalized


class Bert(nn.Module):
    """The token and position embeddings stay frozen, so words that training never saw keep their meaning."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        width = config.encoder_width
        self.token_embedding = nn.Embedding(config.vocabulary_size, width).requires_grad_(False)
        self.position_embedding = nn.Embedding(MAX_TOKENS, width).requires_grad_(False)
        self.embedding_norm = nn.LayerNorm(width, _NORM_EPSILON)
        self.layers = nn.ModuleList(_BertLayer(width, width // 32) for _ in range(config.encoder_layers))

    def forward(self, tokens: Tensor) -> Tensor:
        embedded = self.token_embedding(tokens) + self.position_embedding.weight[: tokens.shape[1]]
        states: Tensor = self.embedding_norm(embedded)
        bias = mask_bias(tokens > 0)[:, None, None]
        for layer in self.layers:
            states = layer(states, bias)
        return states

    def load_pretrained(self, weights: Mapping[str, Tensor]) -> None:
        """`weights` has the names of a Hugging Face BERT checkpoint."""
        positions, segments = (weights[f"embeddings.{name}_embeddings.weight"] for name in ("position", "token_type"))
        state = {
            "token_embedding.weight": weights["embeddings.word_embeddings.weight"],
            "position_embedding.weight": positions + segments[0],
        }
        for kind in ("weight", "bias"):
            state[f"embedding_norm.{kind}"] = weights[f"embeddings.LayerNorm.{kind}"]
            for index in range(len(self.layers)):
                source, target = f"encoder.layer.{index}", f"layers.{index}"
                parts = [weights[f"{source}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
                state[f"{target}.query_key_value.{kind}"] = torch.cat(parts)
                for name, pretrained_name in _PRETRAINED_LAYER_NAMES.items():
                    state[f"{target}.{name}.{kind}"] = weights[f"{source}.{pretrained_name}.{kind}"]
        self.load_state_dict(state)


class SentenceEncoder(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.bert = Bert(config)
        self.projection = nn.Linear(config.encoder_width, config.width, bias=False)
        self.norm = nn.LayerNorm(config.width)

    def forward(self, tokens: Tensor) -> Tensor:
        """[batch, token] gives [batch, token, width]."""
        encoded: Tensor = self.norm(self.projection(self.bert(tokens)))
        return encoded
