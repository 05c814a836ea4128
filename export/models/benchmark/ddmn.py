"""The `ddmn` preset: the Dual Dynamic Memory Network of Wang et al. 2020."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rowtalk.export.datasets.benchmark.batches import Batch, SequenceGroup, Tensors
from rowtalk.export.models.benchmark import network
from rowtalk.export.models.benchmark.gru import DecoderGRU
from rowtalk.export.models.benchmark.network import HIDDEN, BenchmarkNetwork, DecoderStart
from rowtalk.export.models.benchmark.triple_memory import TripleEmbedding, TripleMemory
from rowtalk.export.models.benchmark.word_level import (
    SLOT_WORDS,
    Mixture,
    StepAttention,
    WordEncoder,
    compute_gate,
    compute_result_bias,
    get_slot_words,
)
from rowtalk.export.models.dialog_memory import DialogMemory, DialogMemoryOutput, advance_window
from rowtalk.export.models.layers import MASKED_SCORE, mask_bias, take
from rowtalk.export.models.stage import Stage
from rowtalk.runtime.benchmark.manifest import BenchmarkManifest
from rowtalk.runtime.benchmark.word_level.strategy import get_relation_ids
from rowtalk.runtime.model import ports

ABLATIONS = ("state-update", "g1", "g2", "pointer")
_SUMMARY, _CONTENTS, _KB_BIAS = "summary", "contents", "kb_bias"


@dataclass(frozen=True)
class DdmnConfig:
    width: int = 128
    round_count: int = 3
    hop_count: int = 3
    dropout: float = 0.2


class _ForcedGroup(NamedTuple):
    """A group that has been decoded with teacher forcing."""

    start: DecoderStart
    pointer_logits: Tensor
    states: Tensor  # [sequence, step, width]
    reads: DialogMemoryOutput  # its context and weights have a step axis


class Ddmn(BenchmarkNetwork):
    gate_labels = ("g1 (generate, not copy from the dialog)", "g2 (copy from the KB)")
    trains_by_turn = True

    def __init__(self, manifest: BenchmarkManifest) -> None:
        super().__init__()
        config = DdmnConfig(**manifest.network.sizes)
        width, self.without = config.width, manifest.network.without
        self.encoder = WordEncoder(manifest, width, config.dropout)
        self.initial_state, self.kb_query = nn.Linear(2 * width, width), nn.Linear(2 * width, width)
        updates_state = "state-update" not in self.without
        self.dialog_memory = DialogMemory(width, width // 4, config.round_count, update=updates_state)
        self.triples = TripleEmbedding(len(get_relation_ids(manifest.schema)), width)
        self.kb_memory = TripleMemory(width, config.hop_count)
        self.gru = DecoderGRU(width)
        self.kb_attention = StepAttention(width, width, width // 2)
        self.output_embedding = nn.Linear(2 * width, len(manifest.symbols))
        self.gate = nn.Linear(2 * width, 2)
        self.dropout = nn.Dropout(config.dropout)

    def read_kb(self, summary: Tensor, history: Tensor, inputs: Tensors) -> tuple[Tensor, Tensors, Tensor]:
        """Return the decoder's initial state, the KB's ports (contents weighted as in Eq. 12), and Eq. 9's logits."""
        context = torch.cat((summary, (history + mask_bias(inputs[ports.AGES] > 0)[..., None]).amax(1)), -1)
        triples = self.triples(inputs[ports.CELLS], self.encoder.embedding)
        kb_bias = compute_result_bias(inputs[ports.CELLS], inputs[ports.QUERIES])
        contents, pointer_logits = self.kb_memory(self.kb_query(self.dropout(context)), triples, kb_bias)
        if "pointer" not in self.without:
            contents = contents * torch.sigmoid(pointer_logits)[..., None]
        memory = {_CONTENTS: contents, _KB_BIAS: kb_bias, SLOT_WORDS: get_slot_words(inputs)}
        return torch.tanh(self.initial_state(context)), memory, pointer_logits

    def compute_mixture(
        self, states: Tensor, contexts: Tensor, weights: Tensor, contents: Tensor, kb_bias: Tensor
    ) -> tuple[Mixture, Tensor]:
        """Eq. 11-14. Also returns the two gates. `states`, `contexts` and `weights` are [batch, step, ...]."""
        features = self.dropout(torch.cat((states, contexts), -1))
        g1_logit, g2_logit = self.gate(features).chunk(2, -1)
        g1, not_g1 = compute_gate(g1_logit - MASKED_SCORE if "g1" in self.without else g1_logit)
        empty_kb_bias = kb_bias.amax(1)[:, None, None]
        g2, not_g2 = compute_gate(g2_logit + (MASKED_SCORE if "g2" in self.without else empty_kb_bias))
        cell_weights = (self.kb_attention(states, contents) + kb_bias[:, None]).softmax(-1)  # Eq. 12
        logits = self.output_embedding(features)
        mixture = Mixture.from_parts(logits, not_g2 * g1, not_g2 * not_g1 * weights, g2 * cell_weights)
        return mixture, torch.cat((g1, g2), -1)

    def compute_loss(self, batch: Batch) -> Tensor:
        """Eq. 15, with a gamma of 1."""
        losses = []
        for (group, memory, _), pointer_logits, states, reads in self._force_groups(batch):
            mixture, _ = self.compute_mixture(states, reads.context, reads.weights, memory[_CONTENTS], memory[_KB_BIAS])
            losses.append(mixture.compute_loss(group))
            if "pointer" not in self.without:
                losses.append(compute_pointer_loss(pointer_logits, memory[_KB_BIAS], group))
        return torch.stack(losses).sum() / batch.target_count

    def start_decoding(self, batch: Batch) -> Iterator[DecoderStart]:
        return (forced.start for forced in self._force_groups(batch))

    def _force_groups(self, batch: Batch) -> Iterator[_ForcedGroup]:
        """Each group is one turn number. A dialog's next turn starts from the state memory after its reference."""
        encoded, summary = self._run_encoder(batch.inputs[ports.NEW_TOKENS]).values()
        parts = (
            torch.split(part, batch.dialog_counts)
            for part in (encoded, summary, batch.token_indices, batch.previous_indices)
        )
        history, state, first_turn_index = encoded, encoded, 0
        for group, tokens, summaries, token_indices, previous_indices in zip(batch.groups, *parts, strict=True):
            ages, dialogs = group.inputs[ports.AGES], group.turn_indices - first_turn_index
            new, previous_indices = (
                take(tokens, token_indices[:, : ages.shape[1]]),
                previous_indices[:, : ages.shape[1]],
            )
            history, state = (advance_window(part, new, previous_indices) for part in (history, state))
            group_history, group_state = history.index_select(0, dialogs), state.index_select(0, dialogs)
            hidden, memory, pointer_logits = self.read_kb(
                summaries.index_select(0, dialogs), group_history, group.inputs
            )
            inputs = self.encoder.embed_previous_tokens(
                group.previous_symbols, group.previous_slots, memory[SLOT_WORDS]
            )
            states = self.gru(inputs, hidden)  # Eq. 2
            reads = self._read_dialog_memory(group, states, group_state, group_history)
            memory |= {ports.HISTORY: group_history, ports.AGES: ages}
            start = DecoderStart(group, memory, {HIDDEN: hidden, ports.STATE: group_state})
            yield _ForcedGroup(start, pointer_logits, states, reads)
            references = group.is_reference.nonzero()[:, 0]
            state = reads.state.index_select(0, references[dialogs[references].argsort()])
            first_turn_index += len(tokens)

    def _read_dialog_memory(
        self, group: SequenceGroup, states: Tensor, state: Tensor, history: Tensor
    ) -> DialogMemoryOutput:
        """Eq. 3-6 at every step. The longest sequence is first, so finished ones are cut from the end of the batch."""
        bias, queries = mask_bias(group.inputs[ports.AGES] > 0), iter(states.unbind(1))
        finished_states, contexts, weights = [], [], []
        for live_count, steps in groupby((group.symbols > 0).sum(0).tolist()):
            state, finished = torch.split(state, [live_count, len(state) - live_count])
            history, bias = history[:live_count], bias[:live_count]
            finished_states.append(finished)
            for _ in steps:
                state, context, step_weights = self.dialog_memory(next(queries)[:live_count], state, history, bias)
                contexts.append(context)
                weights.append(step_weights)
        pad_steps = nn.utils.rnn.pad_sequence
        return DialogMemoryOutput(torch.cat((state, *finished_states[::-1])), pad_steps(contexts), pad_steps(weights))

    def get_stages(self) -> tuple[Stage, Stage, Stage]:
        return (
            Stage({ports.NEW_TOKENS: network.TOKEN_AXES}, self._run_encoder),
            Stage(
                {_SUMMARY: network.BATCH_AXES}
                | dict.fromkeys((ports.HISTORY, ports.AGES, ports.WORDS), network.HISTORY_AXES)
                | {ports.CELLS: network.CELL_AXES, ports.QUERIES: network.ROW_AXES},
                self._run_memory_update,
            ),
            Stage(
                dict.fromkeys((ports.SYMBOL, ports.SLOT, HIDDEN), network.BATCH_AXES)
                | dict.fromkeys((ports.HISTORY, ports.STATE, ports.AGES), network.HISTORY_AXES)
                | {_CONTENTS: network.CELL_AXES, _KB_BIAS: network.CELL_AXES, SLOT_WORDS: network.SLOT_AXES},
                self._run_decoder_step,
            ),
        )

    def _run_encoder(self, tokens: Tensor) -> Tensors:
        words, speakers = tokens.long().unbind(-1)
        return dict(zip((ports.ENCODED, _SUMMARY), self.encoder(words, speakers, speakers > 0), strict=True))

    def _run_memory_update(self, summary: Tensor, history: Tensor, *features: Tensor) -> Tensors:
        names = (ports.AGES, ports.WORDS, ports.CELLS, ports.QUERIES)
        inputs = {name: tensor.long() for name, tensor in zip(names, features, strict=True)}
        hidden, memory, _ = self.read_kb(summary, history, inputs)
        return {HIDDEN: hidden} | memory

    def _run_decoder_step(self, symbol: Tensor, slot: Tensor, hidden: Tensor, *memory: Tensor) -> Tensors:
        history, state, ages, contents, kb_bias, slot_words = memory
        inputs = self.encoder.embed_previous_tokens(symbol[:, None], slot[:, None], slot_words)
        hidden = self.gru.run_step(inputs.squeeze(1), hidden)
        state, context, weights = self.dialog_memory(hidden, state, history, mask_bias(ages > 0))
        mixture, gates = self.compute_mixture(hidden[:, None], context[:, None], weights[:, None], contents, kb_bias)
        return mixture.compute_scores() | {
            ports.NEXT + HIDDEN: hidden,
            ports.NEXT + ports.STATE: state,
            ports.ATTENTION: functional.pad(weights, (1, 0)),
            ports.GATES: gates.squeeze(1),
        }


def compute_pointer_loss(pointer_logits: Tensor, kb_bias: Tensor, group: SequenceGroup) -> Tensor:
    """Eq. 10: a triple's label is 1 if the reference has its object."""
    labels = pointer_logits.new_zeros(len(pointer_logits), group.offsets.cells + pointer_logits.shape[1])
    labels = labels.scatter_(1, group.target_slots.flatten(1), 1)[:, group.offsets.cells :]
    losses = functional.binary_cross_entropy_with_logits(pointer_logits, labels, reduction="none")
    return (losses * (kb_bias == 0) * group.is_reference[:, None]).sum()
