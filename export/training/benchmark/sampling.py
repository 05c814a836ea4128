"""Samples many replies to each turn of a batch, with the references as history."""

from collections.abc import Sequence

import torch
from torch import Tensor

from rowtalk.export.datasets.benchmark.batches import collate_examples
from rowtalk.export.datasets.benchmark.examples import DialogExample, Tokens, TurnExample
from rowtalk.export.models.benchmark.model import BenchmarkModel
from rowtalk.export.models.benchmark.network import DecoderStart
from rowtalk.export.models.layers import mask_bias
from rowtalk.runtime.benchmark.vocabulary import MAX_REPLY_LENGTH
from rowtalk.runtime.model import ports

GREEDY_TEMPERATURE = 1e-3
_MIN_LIVE_FRACTION = 0.85  # of the samples in the batch; below it, the finished ones are dropped


@torch.inference_mode()
def sample_replies(
    model: BenchmarkModel, dialogs: Sequence[DialogExample], temperatures: Sequence[float], *, allow_rare_words: bool
) -> dict[TurnExample, list[Tokens]]:
    """Return one reply to each turn at each temperature. With `allow_rare_words`, a reply may hold RARE_WORD."""
    network, strategy = model.network.eval(), model.adapter.strategy
    vocabulary, device = strategy.output_vocabulary, next(network.parameters()).device
    is_allowed = torch.tensor(vocabulary.is_generated, device=device)
    is_allowed[vocabulary.rare_word_id] = allow_rare_words
    replies = {}
    for start in network.start_decoding(collate_examples(dialogs, device, by_turn=network.trains_by_turn)):
        examples, offsets = start.group.examples, start.group.offsets
        slot_tokens = [offsets.get_copyable_slots(strategy.build_features(example.turn)) for example in examples]
        slot_count = offsets.cells + start.group.inputs[ports.CELLS].shape[1]
        slot_mask = torch.zeros(len(examples), 1, slot_count, dtype=torch.bool)
        for row, tokens in enumerate(slot_tokens):
            slot_mask[row, 0, [*tokens]] = True
        symbol_mask = is_allowed.repeat(len(examples), 1, 1)
        symbol_mask[..., vocabulary.copy_id] = slot_mask.any(-1)
        biases = mask_bias(symbol_mask), mask_bias(slot_mask.to(device))
        symbols, slots = _sample_sequences(model, start, *biases, torch.tensor(temperatures, device=device)).tolist()
        for example, tokens, turn_symbols, turn_slots in zip(examples, slot_tokens, symbols, slots, strict=True):
            replies[example] = [
                tuple(tokens[slot] if slot else vocabulary.symbols[symbol] for symbol, slot in steps if symbol)
                for steps in (zip(*pair, strict=True) for pair in zip(turn_symbols, turn_slots, strict=True))
            ]
    return replies


def _sample_sequences(
    model: BenchmarkModel, start: DecoderStart, symbol_bias: Tensor, slot_bias: Tensor, temperatures: Tensor
) -> Tensor:
    """Return the symbols and their slots, [2, turn, sample, step], with 0 from END on."""
    vocabulary, memory = model.adapter.strategy.output_vocabulary, start.memory
    sample_count, device = len(temperatures), temperatures.device
    sample_ids = torch.arange(len(symbol_bias) * sample_count, device=device).view(-1, sample_count)
    result = torch.zeros(MAX_REPLY_LENGTH, 2, sample_ids.numel(), dtype=torch.long, device=device)
    symbols, slots, is_live = torch.zeros_like(sample_ids), torch.zeros_like(sample_ids), sample_ids >= 0
    state = {name: tensor.repeat_interleave(sample_count, 0) for name, tensor in start.state.items()}
    for step in range(MAX_REPLY_LENGTH):
        outputs = model.network.run_sampling_step(symbols, slots, state, memory)
        state = {name: outputs[ports.NEXT + name] for name in state}
        temperature = temperatures[sample_ids % sample_count, None]
        symbols = _sample_indices((outputs[ports.SYMBOL_SCORES].view(*symbols.shape, -1) + symbol_bias) / temperature)
        is_live &= symbols != vocabulary.end_id
        is_copy = is_live & (symbols == vocabulary.copy_id)
        slot_scores = outputs[ports.SLOT_SCORES].view(*symbols.shape, -1) + slot_bias
        slots[is_copy] = _sample_indices(slot_scores[is_copy] / temperature[is_copy])
        result[step][:, sample_ids] = torch.stack((symbols * is_live, slots * is_copy))
        live_counts = is_live.sum(1)
        live_turns, max_live_count = live_counts.nonzero()[:, 0], int(live_counts.max())
        if not max_live_count:
            break
        if len(live_turns) * max_live_count < _MIN_LIVE_FRACTION * sample_ids.numel():
            columns = is_live[live_turns].argsort(dim=1, descending=True, stable=True)[:, :max_live_count]
            kept = live_turns[:, None] * sample_ids.shape[1] + columns
            state = {name: tensor[kept.flatten()] for name, tensor in state.items()}
            sample_ids, symbols, slots, is_live = (part.take(kept) for part in (sample_ids, symbols, slots, is_live))
            if len(live_turns) < len(live_counts):
                memory = {name: tensor[live_turns] for name, tensor in memory.items()}
                symbol_bias, slot_bias = symbol_bias[live_turns], slot_bias[live_turns]
    return result[: step + 1].view(step + 1, 2, -1, sample_count).movedim(0, -1)


def _sample_indices(logits: Tensor) -> Tensor:
    """Sample along the last axis with one random number, where torch.multinomial draws one for each category."""
    cumulative = logits.softmax(-1).cumsum(-1)
    return torch.searchsorted(cumulative, (1 - torch.rand_like(cumulative[..., :1])) * cumulative[..., -1:])[..., 0]
