"""The built-in model's three parts, as one network for training and as three graphs for export."""

import torch
from torch import Tensor, nn

from rowtalk.export.models.query.pointer_decoder import PointerDecoder
from rowtalk.export.models.query.sentence_encoder import SentenceEncoder
from rowtalk.export.models.query.slot_memory import MemoryInputs, SlotMemory
from rowtalk.export.models.stage import Stage
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.manifest import NetworkConfig


class QueryNetwork(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = SentenceEncoder(config)
        self.memory = SlotMemory(config)
        self.decoder = PointerDecoder(config)
        self._memory_ports = [
            f"{kind}_{layer}" for layer in range(config.decoder_layers) for kind in ("keys", "values")
        ]

    def get_stages(self) -> tuple[Stage, Stage, Stage]:
        by_slot, by_history, by_hypothesis = ("batch", "slot"), ("batch", "history"), ("batch", "hypothesis")
        memory_inputs = {
            **dict.fromkeys((ports.VECTORS, ports.FEATURES, ports.OWNERS, ports.PARENTS), by_slot),
            ports.RELATIONS: (*by_slot, "slot"),
            **dict.fromkeys((ports.HISTORY, ports.AGES), by_history),
        }
        step_inputs = {
            **dict.fromkeys((ports.SYMBOL, ports.SLOT, ports.CACHE_ROWS), by_hypothesis),
            ports.CACHE: ("cache_row", "step"),
            ports.SLOTS: by_slot,
            ports.POINTER_KEYS: ("batch", "", "slot"),
            ports.SLOT_BIAS: ("batch", "", "", "slot"),
            **dict.fromkeys(self._memory_ports, by_slot),
        }
        return (
            Stage({ports.TOKENS: ("batch", "token")}, lambda tokens: {ports.ENCODED: self.encoder(tokens)}),
            Stage(memory_inputs, self._update_memory),
            Stage(step_inputs, self._run_step),
        )

    def _update_memory(self, *inputs: Tensor) -> dict[str, Tensor]:
        memory = self.memory(MemoryInputs(*inputs))
        return {
            ports.SLOTS: memory.slots,
            ports.POINTER_KEYS: memory.pointer_keys,
            ports.SLOT_BIAS: memory.slot_bias,
            ports.CACHE: self.decoder.initial_cache_embedding.expand(memory.slots.shape[0], -1, -1),
            **dict(zip(self._memory_ports, self.decoder.project_memory(memory.slots), strict=True)),
            ports.ATTENTION: memory.history_attention,
        }

    def _run_step(self, *inputs: Tensor) -> dict[str, Tensor]:
        symbols, pointers, cache_rows, cache, slots, pointer_keys, slot_bias, *memory = inputs
        cache = torch.index_select(cache, 0, cache_rows.flatten())
        states, cache = self.decoder.run_step(symbols, pointers, cache, slots, slot_bias, memory)
        symbol_scores, slot_scores = self.decoder.compute_scores(states, pointer_keys, slot_bias)
        return {ports.SYMBOL_SCORES: symbol_scores, ports.SLOT_SCORES: slot_scores, ports.NEXT + ports.CACHE: cache}
