"""The memory-update graph: relation-aware attention among words, schema nodes, values and Multi-Level Memory."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rowtalk.export.models.dialog_memory import DialogMemory
from rowtalk.export.models.layers import FeatureBag, mask_bias, take
from rowtalk.export.models.query.attention import DROPOUT, CrossAttention, FeedForward, SelfAttention, compute_attention
from rowtalk.runtime.features.feature_ids import FEATURE_COUNT, RELATION_COUNT
from rowtalk.runtime.features.turn_slots import SENTENCE_SLOT
from rowtalk.runtime.model.manifest import NetworkConfig
from rowtalk.runtime.tracking.state import UTTERANCE_WINDOW

_DIALOG_MEMORY_ROUNDS = 1
_BIAS_SCALE = 4.0  # lets the relation biases grow large at the learning rate of the other parameters


class MemoryInputs(NamedTuple):
    """`runtime.model.ports` gives the shapes."""

    vectors: Tensor
    features: Tensor
    owners: Tensor
    parents: Tensor
    relations: Tensor
    history: Tensor
    ages: Tensor


class UpdatedMemory(NamedTuple):
    slots: Tensor  # [batch, slot, width]
    pointer_keys: Tensor  # [batch, width, slot]
    slot_bias: Tensor  # [batch, 1, 1, slot]
    history_attention: Tensor  # [batch, history], DDMN's read address


class _RelationLayer(SelfAttention):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config.width, config.head_count)
        self.feed_forward = FeedForward(config.width, config.hidden_width)

    def forward(self, states: Tensor, bias: Tensor) -> Tensor:
        queries, keys, values = self.project_states(states).chunk(3, -1)
        attended = compute_attention(queries, keys, values, bias, self.head_count)
        updated: Tensor = self.feed_forward(self.add_attended(states, attended))
        return updated


class SlotMemory(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        width, self.config = config.width, config
        self.feature_bag = FeatureBag(FEATURE_COUNT, width)
        self.owner = nn.Linear(width, width, bias=False)
        self.age_embedding = nn.Embedding(UTTERANCE_WINDOW + 1, width)
        self.dialog_memory = DialogMemory(width, width // 4, _DIALOG_MEMORY_ROUNDS)
        self.history_attention = CrossAttention(width, config.head_count)
        self.relation_embedding = nn.Parameter(torch.randn(config.head_count, RELATION_COUNT) * 0.5)
        self.similarity_embedding = nn.Parameter(torch.rand(config.head_count, 1, 1))
        self.layers = nn.ModuleList(_RelationLayer(config) for _ in range(config.memory_layers))
        self.norm = nn.LayerNorm(width)
        nn.init.normal_(self.age_embedding.weight, std=0.3)

    def forward(self, inputs: MemoryInputs) -> UpdatedMemory:
        slot_bias = mask_bias(inputs.features[..., 0] > 0)[:, None, None]
        states = functional.dropout(inputs.vectors, DROPOUT, self.training) + self.feature_bag(inputs.features)
        states = states + self.owner(_gather_linked(states, inputs.owners))
        bias = self._compute_relation_bias(inputs) + slot_bias
        if torch.is_autocast_enabled(states.device.type):
            bias = bias.to(torch.get_autocast_dtype(states.device.type))  # once, not in each layer
        states = self.layers[0](states, bias)
        states, history_attention = self._read_dialog_memory(states, inputs)
        for layer in self.layers[1:]:
            states = layer(states, bias)
        slots = self.norm(states)
        # A cell's key sums its query's, its row's and its own, so one softmax multiplies the three levels' attention.
        keys = slots + _gather_linked(slots + _gather_linked(slots, inputs.parents), inputs.parents)
        return UpdatedMemory(slots, keys.transpose(1, 2), slot_bias, history_attention)

    def _compute_relation_bias(self, inputs: MemoryInputs) -> Tensor:
        """Return [batch, head, slot, slot], from each pair's relation and the cosine of their texts."""
        relations = inputs.relations.long()
        if torch.onnx.is_in_onnx_export():
            bias = functional.embedding(relations, self.relation_embedding.T * _BIAS_SCALE).permute(0, 3, 1, 2)
        else:  # a product with one-hot vectors has a far faster gradient than a gather
            one_hot = relations.flatten(1)[:, None] == torch.arange(RELATION_COUNT, device=relations.device)[:, None]
            bias = torch.unflatten((self.relation_embedding * _BIAS_SCALE) @ one_hot.float(), -1, relations.shape[1:])
        unit_vectors = functional.normalize(inputs.vectors, dim=-1)
        similarities = unit_vectors @ unit_vectors.transpose(1, 2)
        return bias + similarities[:, None] * (self.similarity_embedding * _BIAS_SCALE)

    def _read_dialog_memory(self, states: Tensor, inputs: MemoryInputs) -> tuple[Tensor, Tensor]:
        """The sentence addresses and rewrites DDMN's state memory (Eq. 3-6), which every slot then attends to."""
        if not self.config.has_dialog_memory:
            return states, inputs.ages * 0.0
        history, bias = inputs.history + self.age_embedding(inputs.ages), mask_bias(inputs.ages > 0)
        reading = self.dialog_memory(states[:, SENTENCE_SLOT], history, history, bias)
        keys, values = self.history_attention.key_value(reading.state + reading.context[:, None]).chunk(2, -1)
        return self.history_attention(states, keys, values, bias[:, None, None]), reading.weights


def _gather_linked(states: Tensor, links: Tensor) -> Tensor:
    """Return the state of the slot that each slot links to, or zeros where `links` is 0."""
    return take(states, links) * (links > 0)[..., None]
