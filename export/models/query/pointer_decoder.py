"""The decoder-step graph: a transformer decoder that scores symbols, and slots for each pointer head."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rowtalk.export.models.layers import mask_bias, take
from rowtalk.export.models.query.attention import CrossAttention, FeedForward, SelfAttention, compute_attention
from rowtalk.runtime.decoding.constraints import MAX_STEPS
from rowtalk.runtime.features.symbols import SYMBOLS, PointerHead
from rowtalk.runtime.model.manifest import NetworkConfig


class _DecoderLayer(SelfAttention):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config.width, config.head_count)
        self.cross_attention = CrossAttention(config.width, config.head_count)
        self.feed_forward = FeedForward(config.width, config.hidden_width)

    def forward(self, states: Tensor, attended: Tensor, keys: Tensor, values: Tensor, slot_bias: Tensor) -> Tensor:
        """Finish the layer, given the result `attended` of its self-attention."""
        states = self.add_attended(states, attended)
        updated: Tensor = self.feed_forward(self.cross_attention(states, keys, values, slot_bias))
        return updated


class PointerDecoder(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.width, self.head_count = config.width, config.head_count
        self.symbol_embedding = nn.Embedding(len(SYMBOLS), self.width)
        self.step_embedding = nn.Embedding(MAX_STEPS + 1, self.width)
        # The self-attention cache starts with one learned entry, so it is never empty.
        self.initial_cache_embedding = nn.Parameter(torch.zeros(1, 1, 2 * config.decoder_layers * self.width))
        self.slot_input = nn.Linear(self.width, self.width, bias=False)
        self.layers = [_DecoderLayer(config) for _ in range(config.decoder_layers)]
        self.layer_modules = nn.ModuleList(self.layers)
        self.norm = nn.LayerNorm(self.width)
        self.symbol_output = nn.Linear(self.width, len(SYMBOLS))
        self.pointer_query = nn.Linear(self.width, len(PointerHead) * self.width)
        nn.init.normal_(self.step_embedding.weight, std=0.3)

    def project_memory(self, slots: Tensor) -> list[Tensor]:
        """Return each layer's cross-attention keys and values, interleaved."""
        return [part for layer in self.layers for part in layer.cross_attention.key_value(slots).chunk(2, -1)]

    def forward(self, symbols: Tensor, pointers: Tensor, slots: Tensor, slot_bias: Tensor) -> Tensor:
        """Teacher forcing: the [batch, step] inputs give the states [batch, step, width]."""
        step_count, memory = symbols.shape[1], self.project_memory(slots)
        states = self._embed_steps(symbols, pointers, slots) + self.step_embedding.weight[1 : step_count + 1]
        causal_bias = mask_bias(torch.ones(step_count, step_count + 1, dtype=torch.bool, device=slots.device).tril(1))
        cache = torch.split(self.initial_cache_embedding.expand(len(symbols), -1, -1), self.width, -1)
        for index, layer in enumerate(self.layers):
            queries, keys, values = layer.project_states(states).chunk(3, -1)
            keys, values = (
                torch.cat((cache[2 * index + i].to(new.dtype), new), 1) for i, new in enumerate((keys, values))
            )
            attended = compute_attention(queries, keys, values, causal_bias[None, None], self.head_count)
            states = layer(states, attended, memory[2 * index], memory[2 * index + 1], slot_bias)
        return states

    def run_step(
        self,
        symbols: Tensor,
        pointers: Tensor,
        cache: Tensor,
        slots: Tensor,
        slot_bias: Tensor,
        memory: Sequence[Tensor],
    ) -> tuple[Tensor, Tensor]:
        """One step of [batch, hypothesis] inputs. Returns the states, and the cache with one more entry."""
        states = self._embed_steps(symbols, pointers, slots) + self.step_embedding.weight[cache.shape[1]]
        cached, extended = torch.split(cache, self.width, -1), []
        for index, layer in enumerate(self.layers):
            queries, *new = layer.project_states(states).reshape(-1, 1, 3 * self.width).chunk(3, -1)
            keys, values = (torch.cat((cached[2 * index + i], part), 1) for i, part in enumerate(new))
            extended += [keys, values]
            attended = compute_attention(queries, keys, values, None, self.head_count).reshape(states.shape)
            states = layer(states, attended, memory[2 * index], memory[2 * index + 1], slot_bias)
        return states, torch.cat(extended, -1)

    def compute_scores(self, states: Tensor, pointer_keys: Tensor, slot_bias: Tensor) -> tuple[Tensor, Tensor]:
        """Return log probabilities of symbols [batch, step, symbol] and of slots [batch, step, pointer head, slot]."""
        states = self.norm(states)
        queries = self.pointer_query(states).reshape(states.shape[0], -1, self.width) * self.width**-0.5
        slot_scores = (queries @ pointer_keys).reshape(*states.shape[:2], len(PointerHead), -1) + slot_bias
        return self.symbol_output(states).float().log_softmax(-1), slot_scores.float().log_softmax(-1)

    def _embed_steps(self, symbols: Tensor, pointers: Tensor, slots: Tensor) -> Tensor:
        embedded: Tensor = self.symbol_embedding(symbols) + self.slot_input(take(slots, pointers))
        return embedded
