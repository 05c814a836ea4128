"""The built-in model's training loss."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from rowtalk.export.datasets.query.batches import QueryBatch
from rowtalk.export.models.query.network import QueryNetwork
from rowtalk.export.models.query.slot_memory import MemoryInputs
from rowtalk.runtime.features.feature_ids import FEATURE_IDS
from rowtalk.runtime.features.turn_slots import VALUE_SLOT_COUNT

_LABEL_SMOOTHING = 0.05
_RETRIEVAL_WEIGHT = 0.3
_RETRIEVAL_THRESHOLD, _RETRIEVAL_SCALE = 0.45, 12.0  # from a cosine to a logit


def compute_loss(network: QueryNetwork, encode: Callable[[Tensor], Tensor], batch: QueryBatch) -> tuple[Tensor, Tensor]:
    """Return the mean loss of a step, and whether each example's steps are all predicted under teacher forcing."""
    name_states = encode(batch.name_tokens)
    is_token = (batch.name_tokens > 0)[..., None]
    name_vectors = (name_states * is_token).sum(1) / is_token.sum(1)
    token_vectors = encode(batch.utterance_tokens).flatten(0, 1)
    table = torch.cat((torch.zeros_like(name_vectors[:1]), name_vectors, token_vectors))
    vectors, candidates, history = (
        functional.embedding(rows, table, padding_idx=0)
        for rows in (batch.slot_rows, batch.value_rows, batch.history_rows)
    )
    words = functional.normalize(vectors, dim=-1) * batch.is_word[..., None]
    names = functional.normalize(torch.cat((vectors, candidates), 1), dim=-1)
    similarities = (words @ names.transpose(1, 2)).amax(1).float()
    retrieval_loss = _compute_retrieval_loss(similarities, batch)

    inputs, pointers = _fill_value_slots(batch, vectors, candidates, history, similarities[:, vectors.shape[1] :])
    memory = network.memory(inputs)
    states = network.decoder(batch.symbols[:, :-1], pointers[:, :-1], memory.slots, memory.slot_bias)
    symbol_scores, slot_scores = network.decoder.compute_scores(states, memory.pointer_keys, memory.slot_bias)
    heads = batch.pointer_heads.clamp(min=0)[..., None, None].expand(-1, -1, 1, slot_scores.shape[-1])
    slot_scores = slot_scores.gather(2, heads)[:, :, 0]
    symbols, pointers = batch.symbols[:, 1:], pointers[:, 1:]
    is_step, has_pointer, is_slot = symbols > 0, batch.pointer_heads >= 0, inputs.features[:, None, :, 0] > 0
    symbol_loss = _smooth_loss(symbol_scores, symbols, symbol_scores.mean(-1))
    pointer_loss = _smooth_loss(slot_scores, pointers, (slot_scores * is_slot).sum(-1) / is_slot.sum(-1))
    loss = (symbol_loss * is_step + pointer_loss * has_pointer).sum() / is_step.sum()
    is_wrong = (is_step & (symbol_scores.argmax(-1) != symbols)) | (has_pointer & (slot_scores.argmax(-1) != pointers))
    return loss + _RETRIEVAL_WEIGHT * retrieval_loss, ~is_wrong.any(1)


def _smooth_loss(scores: Tensor, targets: Tensor, mean_scores: Tensor) -> Tensor:
    return -torch.lerp(scores.gather(-1, targets[..., None])[..., 0], mean_scores, _LABEL_SMOOTHING)


def _compute_retrieval_loss(similarities: Tensor, batch: QueryBatch) -> Tensor:
    """Teach the similarity that `features.pruning` ranks by. Relevant and irrelevant names weigh the same in all."""
    is_name = torch.cat(((batch.slot_rows > 0) & ~batch.is_word, batch.value_rows > 0), 1)
    is_relevant = torch.cat((batch.is_relevant_slot, batch.is_relevant_value), 1) & is_name
    logits = (similarities - _RETRIEVAL_THRESHOLD) * _RETRIEVAL_SCALE
    losses = functional.binary_cross_entropy_with_logits(logits, is_relevant.float(), reduction="none")
    masks = torch.stack((is_relevant, is_name & ~is_relevant))
    return ((losses * masks).sum((1, 2)) / masks.sum((1, 2)).clamp(min=1)).mean()


def _fill_value_slots(
    batch: QueryBatch, vectors: Tensor, candidates: Tensor, history: Tensor, similarities: Tensor
) -> tuple[MemoryInputs, Tensor]:
    """Put the most similar category values, and those pointed at, into the value slots, as the runtime does."""
    is_candidate = batch.value_rows > 0
    candidate_indices = torch.arange(candidates.shape[1], device=candidates.device)
    is_target = (-1 - batch.pointers[..., None] == candidate_indices).any(1)
    selected = (similarities.detach() + 4 * is_target + 8 * is_candidate).topk(VALUE_SLOT_COUNT).indices
    value_vectors = candidates.gather(1, selected[..., None].expand(-1, -1, candidates.shape[-1]))
    features, owners = batch.features.clone(), batch.owners.clone()
    features[:, :VALUE_SLOT_COUNT, 0] = is_candidate.gather(1, selected) * FEATURE_IDS["category value"]
    owners[:, :VALUE_SLOT_COUNT] = batch.value_owners.gather(1, selected)
    value_slots = (-1 - batch.pointers[..., None] == selected[:, None]).int().argmax(-1)
    vectors = torch.cat((value_vectors, vectors[:, VALUE_SLOT_COUNT:]), 1)
    inputs = MemoryInputs(vectors, features, owners, batch.parents, batch.relations, history, batch.ages)
    return inputs, torch.where(batch.pointers < 0, value_slots, batch.pointers)
