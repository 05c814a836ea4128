"""The `mlm` preset: Multi-Level Memory (Reddy et al. 2019)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rowtalk.export.datasets.benchmark.batches import Batch, Tensors
from rowtalk.export.models.benchmark import network
from rowtalk.export.models.benchmark.gru import DecoderGRU
from rowtalk.export.models.benchmark.level_memory import LevelMemory, compute_bags, compute_recencies
from rowtalk.export.models.benchmark.network import HIDDEN, BenchmarkNetwork, DecoderStart
from rowtalk.export.models.benchmark.triple_memory import TripleEmbedding
from rowtalk.export.models.benchmark.word_level import (
    SLOT_WORDS,
    Mixture,
    StepAttention,
    WordEncoder,
    compute_gate,
    compute_result_bias,
    get_slot_words,
)
from rowtalk.export.models.dialog_memory import advance_window
from rowtalk.export.models.layers import mask_bias, take
from rowtalk.export.models.stage import Stage
from rowtalk.runtime.benchmark.manifest import BenchmarkManifest
from rowtalk.runtime.benchmark.state import MAX_AGE
from rowtalk.runtime.benchmark.word_level.strategy import OBJECT, SYSTEM, get_relation_ids
from rowtalk.runtime.model import ports

ABLATIONS = ("levels", "separate-memories")  # a single memory holds triples, so it has no levels either
_SUMMARIES, _HISTORY_SLOTS, _BAGS = "summaries", "history_slots", "bags"


@dataclass(frozen=True)
class MlmConfig:
    width: int = 128
    dropout: float = 0.2
    has_recency: bool = False  # not in the paper


class MlmMemory(NamedTuple):
    """The field names are those of the decoder step's ports."""

    history_slots: Tensor  # [batch, history, width]
    ages: Tensor
    cells: Tensor
    queries: Tensor
    bags: Tensor  # [batch, row, width], or without levels [batch, cell, width]
    slot_words: Tensor


class Mlm(BenchmarkNetwork):
    gate_labels = ("g1 (generate, not copy)", "g2 (copy from the KB, not the dialog)")

    def __init__(self, manifest: BenchmarkManifest) -> None:
        super().__init__()
        config, without = MlmConfig(**manifest.network.sizes), manifest.network.without
        width, attention_width, key_count = config.width, config.width // 2, len(get_relation_ids(manifest.schema))
        self.has_separate_memories = "separate-memories" not in without
        self.has_levels = self.has_separate_memories and "levels" not in without
        self.has_recency = config.has_recency
        self.encoder = WordEncoder(manifest, width, config.dropout)
        self.context_gru = nn.GRUCell(width, width)
        self.gru = DecoderGRU(width)
        self.context_attention = StepAttention(width, width, attention_width)
        if self.has_levels:
            self.levels = LevelMemory(key_count, width, attention_width)
        else:
            self.triples = TripleEmbedding(key_count, width)
            if self.has_separate_memories:
                self.triple_attention = StepAttention(2 * width, width, attention_width)
        self.output_embedding = nn.Linear(2 * width, len(manifest.symbols))
        self.gate = nn.Linear(3 * width, 2)
        self.dropout = nn.Dropout(config.dropout)
        if self.has_recency:
            self.age_embedding = nn.Parameter(torch.randn(MAX_AGE + 1, width) * 0.2)
            self.recency_embedding = nn.Parameter(torch.randn(manifest.search_window + 1, width) * 0.5)

    def encode_utterances(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Run the lower encoder on the last reply and on the utterance separately.

        Returns the states [batch, token, width] and the summaries [batch, 2, width]; a missing reply's is all zeros.
        """
        indices = torch.arange(tokens.shape[1], device=tokens.device)
        reply_lengths = (tokens[..., 1] == SYSTEM).sum(1, keepdim=True)
        total_lengths = (tokens[..., 1] > 0).sum(1, keepdim=True)
        utterance_indices = (indices + reply_lengths).clamp(max=tokens.shape[1] - 1)
        utterances = tokens.gather(1, utterance_indices[..., None].expand_as(tokens))
        parts = torch.stack((tokens, utterances), 1).flatten(0, 1)
        lengths = torch.cat((reply_lengths.clamp(min=1), total_lengths - reply_lengths), 1).flatten()
        if self.training:
            parts = parts[:, : int(lengths.max())]
        mask = torch.arange(parts.shape[1], device=tokens.device) < lengths[:, None]
        states, summaries = self.encoder(parts[..., 0], parts[..., 1], mask)
        in_second_part = (indices - reply_lengths + parts.shape[1]) * (indices < total_lengths)
        joined_indices = torch.where(indices < reply_lengths, indices, in_second_part)
        is_present = torch.cat((reply_lengths, total_lengths), 1) > 0
        encoded = take(states.unflatten(0, (-1, 2)).flatten(1, 2), joined_indices)
        return encoded, summaries.unflatten(0, (-1, 2)) * is_present[..., None]

    def update_context(self, context: Tensor, summaries: Tensor) -> Tensor:
        """Step the upper encoder over the last reply, if there is one, and the utterance."""
        reply, utterance = summaries.unbind(1)
        context = torch.where(reply.abs().amax(1, keepdim=True) > 0, self.context_gru(reply, context), context)
        updated: Tensor = self.context_gru(utterance, context)
        return updated

    def build_memory(self, history: Tensor, inputs: Tensors) -> MlmMemory:
        """Recency embeddings tell the attention which turn and which search is the latest."""
        ages, cells, queries = inputs[ports.AGES], inputs[ports.CELLS], inputs[ports.QUERIES]
        if self.has_recency:
            history = history + functional.embedding(ages, self.age_embedding)
        if self.has_levels:
            bags = compute_bags(self.encoder.embed_words(cells[..., OBJECT]), cells, queries)
            if self.has_recency:
                bags = bags + functional.embedding(compute_recencies(queries), self.recency_embedding)
        else:
            bags = self.triples(cells, self.encoder.embedding).sum(2)
        return MlmMemory(history, ages, cells, queries, bags, get_slot_words(inputs))

    def compute_mixture(self, states: Tensor, memory: MlmMemory) -> tuple[Mixture, Tensor, Tensor]:
        """Return the output distribution, the two gates and the history attention, for [batch, step, width]."""
        slots, bias = memory.history_slots, mask_bias(memory.ages > 0)
        kb_bias = compute_result_bias(memory.cells, memory.queries)
        if not self.has_separate_memories:
            slots, bias = torch.cat((slots, memory.bags), 1), torch.cat((bias, kb_bias), 1)
        weights = (self.context_attention(states, slots) + bias[:, None]).softmax(-1)
        features = self.dropout(torch.cat((states, weights @ slots), -1))
        if self.has_levels:
            cell_weights, kb_context = self.levels(features, memory.bags, memory.cells, memory.queries)
        elif self.has_separate_memories:
            cell_weights = (self.triple_attention(features, memory.bags) + kb_bias[:, None]).softmax(-1)
            kb_context = cell_weights @ memory.bags
        else:
            weights, cell_weights = torch.split(weights, [memory.ages.shape[1], memory.bags.shape[1]], -1)
            kb_context = torch.zeros_like(states)
        g1_logit, g2_logit = self.gate(torch.cat((features, kb_context), -1)).chunk(2, -1)
        g1, not_g1 = compute_gate(g1_logit)
        if self.has_separate_memories:
            g2, not_g2 = compute_gate(g2_logit + kb_bias.amax(1)[:, None, None])  # g2 is 0 if there is no row
            history_copies, cell_copies = not_g2 * weights, g2 * cell_weights
        else:
            g2, history_copies, cell_copies = cell_weights.sum(-1, keepdim=True), weights, cell_weights
        mixture = Mixture.from_parts(self.output_embedding(features), g1, not_g1 * history_copies, not_g1 * cell_copies)
        return mixture, torch.cat((g1, g2), -1), weights

    def compute_loss(self, batch: Batch) -> Tensor:
        losses = []
        for group, memory, state in self.start_decoding(batch):
            inputs = self.encoder.embed_previous_tokens(
                group.previous_symbols, group.previous_slots, memory[SLOT_WORDS]
            )
            mixture = self.compute_mixture(self.gru(inputs, state[HIDDEN]), MlmMemory(**memory))[0]
            losses.append(mixture.compute_loss(group))
        return torch.stack(losses).sum() / batch.target_count

    def start_decoding(self, batch: Batch) -> Iterator[DecoderStart]:
        encoded, summaries = self.encode_utterances(batch.inputs[ports.NEW_TOKENS])
        parts = take(encoded, batch.token_indices), batch.previous_indices, summaries
        histories, contexts = [encoded], [torch.zeros_like(encoded[:, 0])]
        for new, previous_indices, turn_summaries in zip(
            *(torch.split(part, batch.dialog_counts) for part in parts), strict=True
        ):
            histories.append(advance_window(histories[-1], new, previous_indices))
            contexts.append(self.update_context(contexts[-1][: len(new)], turn_summaries))
        history, context = torch.cat(histories[1:]), torch.cat(contexts[1:])
        for group in batch.groups:
            window = history[:, : group.inputs[ports.AGES].shape[1]].index_select(0, group.turn_indices)
            memory = self.build_memory(window, group.inputs)
            yield DecoderStart(group, memory._asdict(), {HIDDEN: context.index_select(0, group.turn_indices)})

    def get_stages(self) -> tuple[Stage, Stage, Stage]:
        kb_ports = {ports.CELLS: network.CELL_AXES, ports.QUERIES: network.ROW_AXES}
        return (
            Stage({ports.NEW_TOKENS: network.TOKEN_AXES}, self._run_encoder),
            Stage(
                {_SUMMARIES: network.BATCH_AXES}
                | dict.fromkeys((ports.HISTORY, ports.STATE, ports.AGES, ports.WORDS), network.HISTORY_AXES)
                | kb_ports,
                self._run_memory_update,
            ),
            Stage(
                dict.fromkeys((ports.SYMBOL, ports.SLOT, HIDDEN), network.BATCH_AXES)
                | dict.fromkeys((_HISTORY_SLOTS, ports.AGES), network.HISTORY_AXES)
                | kb_ports
                | {_BAGS: network.ROW_AXES if self.has_levels else network.CELL_AXES, SLOT_WORDS: network.SLOT_AXES},
                self._run_decoder_step,
            ),
        )

    def _run_encoder(self, tokens: Tensor) -> Tensors:
        return dict(zip((ports.ENCODED, _SUMMARIES), self.encode_utterances(tokens.long()), strict=True))

    def _run_memory_update(self, summaries: Tensor, history: Tensor, state: Tensor, *features: Tensor) -> Tensors:
        """Every slot of the state memory holds the upper encoder's state, so any retained slot carries it over."""
        names = (ports.AGES, ports.WORDS, ports.CELLS, ports.QUERIES)
        inputs = {name: tensor.long() for name, tensor in zip(names, features, strict=True)}
        context = self.update_context(state[:, 0] * (inputs[ports.AGES][:, :1] > 1), summaries)
        memory = self.build_memory(history, inputs)
        return {
            ports.NEXT + ports.STATE: context[:, None].expand_as(state),
            HIDDEN: context,
            _HISTORY_SLOTS: memory.history_slots.clone(),  # without recency it is an input, which cannot be an output
            _BAGS: memory.bags,
            SLOT_WORDS: memory.slot_words,
        }

    def _run_decoder_step(self, symbol: Tensor, slot: Tensor, hidden: Tensor, *parts: Tensor) -> Tensors:
        history_slots, ages, cells, queries, bags, slot_words = parts
        inputs = self.encoder.embed_previous_tokens(symbol[:, None], slot[:, None], slot_words)
        hidden = self.gru.run_step(inputs.squeeze(1), hidden)
        memory = MlmMemory(history_slots, ages, cells.long(), queries.long(), bags, slot_words)
        mixture, gates, weights = self.compute_mixture(hidden[:, None], memory)
        return mixture.compute_scores() | {
            ports.NEXT + HIDDEN: hidden,
            ports.ATTENTION: functional.pad(weights.squeeze(1), (1, 0)),
            ports.GATES: gates.squeeze(1),
        }
