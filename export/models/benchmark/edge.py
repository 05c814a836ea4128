"""The `edge` preset: its parts assembled for training, and as three graphs."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from rowtalk.export.datasets.benchmark.batches import Batch, Tensors
from rowtalk.export.models.benchmark import network
from rowtalk.export.models.benchmark.edge_decoder import DecoderMemory, DecoderOutput, EdgeDecoder
from rowtalk.export.models.benchmark.edge_encoder import EdgeEncoder, SchemaEncoding
from rowtalk.export.models.benchmark.edge_memory import EdgeKbMemory
from rowtalk.export.models.benchmark.network import HIDDEN, BenchmarkNetwork, DecoderStart
from rowtalk.export.models.dialog_memory import DialogMemory, DialogMemoryOutput, advance_window
from rowtalk.export.models.layers import mask_bias, take
from rowtalk.export.models.stage import Stage
from rowtalk.runtime.benchmark.manifest import BenchmarkManifest
from rowtalk.runtime.benchmark.state import MAX_AGE
from rowtalk.runtime.model import ports

_POINTER_LOSS_WEIGHT = 0.5
_SUMMARY, _NAME_SLOTS, _NAME_BIAS, _COPY_RELATIONS = "summary", "name_slots", "name_bias", "copy_relations"


@dataclass(frozen=True)
class EdgeConfig:
    width: int = 128
    hop_count: int = 2
    head_count: int = 3
    dropout: float = 0.1
    word_dropout: float = 0.05


class Edge(BenchmarkNetwork):
    gate_labels = ("KB pointer",)

    def __init__(self, manifest: BenchmarkManifest, vectors: Tensor) -> None:
        super().__init__()
        config = EdgeConfig(**manifest.network.sizes)
        width = config.width
        self.encoder = EdgeEncoder(vectors, manifest.trained_word_count, width, config.dropout, config.word_dropout)
        self.dialog_memory = DialogMemory(width, width // 4, 1)
        self.age_embedding = nn.Parameter(torch.randn(MAX_AGE + 1, width) * 0.5)
        self.history_norm = nn.LayerNorm(width)
        self.kb_memory = EdgeKbMemory(width)
        self.initial_state = nn.Linear(3 * width, width)
        self.decoder = EdgeDecoder(len(manifest.symbols), width, config.hop_count, config.head_count, config.dropout)

    def compute_loss(self, batch: Batch) -> Tensor:
        losses = [self._compute_group_loss(start, logits) for start, logits in self._prepare_groups(batch)]
        return torch.stack(losses).sum() / batch.target_count

    def start_decoding(self, batch: Batch) -> Iterator[DecoderStart]:
        return (start for start, _ in self._prepare_groups(batch))

    def run_sampling_step(self, symbols: Tensor, slots: Tensor, state: Tensors, memory: Tensors) -> Tensors:
        """A turn's samples share its memory, without a copy for each."""
        inputs = symbols, slots, state[HIDDEN], state[_COPY_RELATIONS], DecoderMemory(**memory)
        return _get_step_ports(*self.decoder.run_samples(*inputs))

    def _prepare_groups(self, batch: Batch) -> Iterator[tuple[DecoderStart, Tensor]]:
        """Also yields the KB pointer's logits."""
        schemas, schema_indices = _deduplicate_schemas(batch.inputs[ports.NAMES], batch.dialog_counts)
        schema = SchemaEncoding(*(part.index_select(0, schema_indices) for part in self.encoder.encode_schema(schemas)))
        encoding = self.encoder(batch.inputs[ports.NEW_TOKENS], batch.inputs[ports.NAME_MENTIONS], schema)
        history, context = self._run_dialog_memory(batch, encoding.tokens, encoding.summary)
        dialog_context = torch.cat((encoding.summary, context), -1)
        for group in batch.groups:
            parts = encoding.names, schema.bias, history[:, : group.inputs[ports.AGES].shape[1]], dialog_context
            names, name_bias, window, group_context = (part.index_select(0, group.turn_indices) for part in parts)
            memory, state, pointer_logits = self._build_memory(names, name_bias, window, group_context, group.inputs)
            yield DecoderStart(group, memory._asdict(), state), pointer_logits

    def _run_dialog_memory(self, batch: Batch, encoded: Tensor, summary: Tensor) -> tuple[Tensor, Tensor]:
        """Run Eq. 3-6 once for each turn number. Returns each turn's history slots, and the context that it read."""
        parts = take(encoded, batch.token_indices), summary, batch.previous_indices, mask_bias(batch.ages > 0)
        histories: list[Tensor] = []
        outputs: list[DialogMemoryOutput] = []
        for new, query, indices, bias in zip(*(torch.split(part, batch.dialog_counts) for part in parts), strict=True):
            history = state = new
            if outputs:
                history, state = (advance_window(part, new, indices) for part in (histories[-1], outputs[-1].state))
            histories.append(history)
            outputs.append(self.dialog_memory(query, state, history, bias))
        states, contexts, _ = map(torch.cat, zip(*outputs, strict=True))
        return self._build_history_slots(torch.cat(histories), states, batch.ages), contexts

    def _build_history_slots(self, history: Tensor, state: Tensor, ages: Tensor) -> Tensor:
        slots: Tensor = self.history_norm(history + state + functional.embedding(ages, 2 * self.age_embedding))
        return slots

    def _build_memory(
        self, names: Tensor, name_bias: Tensor, history: Tensor, dialog_context: Tensor, inputs: Tensors
    ) -> tuple[DecoderMemory, Tensors, Tensor]:
        """Return the decoder's memory and initial state, and the KB pointer's logits."""
        cell_rows = inputs[ports.CELLS][..., 0]
        kb = self.kb_memory(inputs[ports.CELLS], inputs[ports.QUERIES], names, dialog_context)
        dialog_bias = torch.cat((name_bias, mask_bias(inputs[ports.AGES] > 0)), 1)
        cell_prior = kb.bias - functional.softplus(-kb.pointer_logits).gather(1, cell_rows)
        memory = DecoderMemory.from_rows(
            torch.cat((names, history, kb.cells), 1),
            torch.cat((dialog_bias, kb.bias), 1),
            torch.cat((dialog_bias, cell_prior), 1),
            torch.cat((torch.zeros_like(dialog_bias, dtype=cell_rows.dtype), cell_rows), 1),
        )
        hidden = torch.tanh(self.initial_state(torch.cat((dialog_context, kb.latest_query), -1)))
        state = {HIDDEN: hidden, _COPY_RELATIONS: torch.zeros_like(memory.relation_keys, dtype=hidden.dtype)}
        return memory, state, kb.pointer_logits

    def _compute_group_loss(self, start: DecoderStart, pointer_logits: Tensor) -> Tensor:
        group, memory, targets = start.group, DecoderMemory(**start.memory), start.group.target_slots
        output = self.decoder(group.previous_symbols, group.previous_slots, start.state[HIDDEN], memory)
        symbol_scores = output.symbol_logits.log_softmax(-1).gather(1, group.symbols.view(-1, 1)).view_as(group.symbols)
        slot_scores = (output.slot_logits.log_softmax(-1).gather(-1, targets) + mask_bias(targets > 0)).logsumexp(-1)
        sequence_losses = -(symbol_scores * (group.symbols > 0) + slot_scores * (targets[..., 0] > 0)).sum(1)
        # Eq. 10, on the rows that the sequence copies from.
        copied_rows = memory.relation_queries[..., 0].gather(1, targets.flatten(1))
        labels, is_row = torch.zeros_like(pointer_logits).scatter_(1, copied_rows, 1.0), group.inputs[ports.QUERIES] > 0
        row_losses = functional.binary_cross_entropy_with_logits(pointer_logits, labels, reduction="none") * is_row
        pointer_losses = row_losses.sum(1) / is_row.sum(1).clamp(min=1).sqrt()
        return torch.sum(sequence_losses * group.weights + _POINTER_LOSS_WEIGHT * pointer_losses * group.is_reference)

    def get_stages(self) -> tuple[Stage, Stage, Stage]:
        name_axes, last_slot_axes = ("batch", "name"), ("batch", "", "slot")
        memory_axes = network.SLOT_AXES, last_slot_axes, last_slot_axes, network.SLOT_AXES, last_slot_axes
        return (
            Stage(
                {ports.NEW_TOKENS: network.TOKEN_AXES, ports.NAMES: name_axes, ports.NAME_MENTIONS: name_axes},
                self._run_encoder,
            ),
            Stage(
                {_NAME_SLOTS: name_axes, _NAME_BIAS: name_axes, _SUMMARY: network.BATCH_AXES}
                | dict.fromkeys((ports.HISTORY, ports.STATE, ports.AGES), network.HISTORY_AXES)
                | {ports.CELLS: network.CELL_AXES, ports.QUERIES: network.ROW_AXES},
                self._run_memory_update,
            ),
            Stage(
                {ports.SYMBOL: ("batch", "step")}
                | dict.fromkeys((ports.SLOT, HIDDEN), network.BATCH_AXES)
                | {_COPY_RELATIONS: last_slot_axes}
                | dict(zip(DecoderMemory._fields, memory_axes, strict=True)),
                self._run_decoder_step,
            ),
        )

    def _run_encoder(self, tokens: Tensor, names: Tensor, mentions: Tensor) -> Tensors:
        schema = self.encoder.encode_schema(names.long())
        encoded, summary, name_slots = self.encoder(tokens.long(), mentions.long(), schema)
        return {ports.ENCODED: encoded, _SUMMARY: summary, _NAME_SLOTS: name_slots, _NAME_BIAS: schema.bias}

    def _run_memory_update(self, names: Tensor, name_bias: Tensor, summary: Tensor, *parts: Tensor) -> Tensors:
        history, state, ages, cells, queries = parts
        state, context, _ = self.dialog_memory(summary, state, history, mask_bias(ages > 0))
        inputs = {ports.AGES: ages, ports.CELLS: cells.long(), ports.QUERIES: queries.long()}
        slots, dialog_context = (
            self._build_history_slots(history, state, ages.long()),
            torch.cat((summary, context), -1),
        )
        memory, decoder_state, _ = self._build_memory(names, name_bias, slots, dialog_context, inputs)
        return {ports.NEXT + ports.STATE: state} | decoder_state | memory._asdict()

    def _run_decoder_step(
        self, symbols: Tensor, slot: Tensor, hidden: Tensor, relations: Tensor, *parts: Tensor
    ) -> Tensors:
        memory = DecoderMemory(*parts)
        output, hidden, relations = self.decoder.run_draft(symbols, slot, hidden, relations, memory)
        chosen_prior = memory.pointer_prior.squeeze(1).gather(1, output.slot_logits.argmax(2))
        attention = output.attention.view(hidden.shape[0], -1, output.attention.shape[2])
        explanation = {ports.ATTENTION: attention.mean(1), ports.GATES: chosen_prior.view(-1, 1).exp()}
        return _get_step_ports(output, hidden, relations) | explanation


def _get_step_ports(output: DecoderOutput, hidden: Tensor, relations: Tensor) -> Tensors:
    return {
        ports.SYMBOL_SCORES: output.symbol_logits.log_softmax(-1),
        ports.SLOT_SCORES: output.slot_logits.flatten(0, 1).log_softmax(-1),
        ports.NEXT + HIDDEN: hidden,
        ports.NEXT + _COPY_RELATIONS: relations,
    }


def _deduplicate_schemas(names: Tensor, dialog_counts: list[int]) -> tuple[Tensor, Tensor]:
    """Most turns have the schema slots of their dialog's first turn. Returns those to encode, and each turn's index."""
    indices = torch.cat([torch.arange(count, device=names.device) for count in dialog_counts])
    is_changed = (names != names[indices]).flatten(1).any(1)
    indices[is_changed] = dialog_counts[0] + torch.arange(int(is_changed.sum()), device=names.device)
    return torch.cat((names[: dialog_counts[0]], names[is_changed])), indices
