"""Pads dialog examples into tensors."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rowtalk.export.datasets.benchmark.examples import DialogExample, TargetSequence, TurnExample
from rowtalk.runtime.benchmark.strategy import SlotOffsets
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.graphs import stack_arrays
from rowtalk.runtime.model.ports import Arrays

type Tensors = dict[str, Tensor]

# The time to train a group of sequences, in units of the time that one decoder step spends on one slot.
_GROUP_COST, _STEP_COST, _SEQUENCE_STEP_COST = 20_000, 600, 150
_BATCHES_PER_POOL = 12


@dataclass(frozen=True)
class SequenceGroup:
    """Target sequences that are padded and decoded together."""

    examples: Sequence[TurnExample]  # of each sequence
    turn_indices: Tensor  # [sequence], into the batch's turns
    inputs: Tensors  # of the memory-update graph
    offsets: SlotOffsets
    symbols: Tensor  # [sequence, step], 0 past the end
    target_slots: Tensor  # [sequence, step, alternative], 0 where there is none
    weights: Tensor  # [sequence]
    is_reference: Tensor  # [sequence]

    @property
    def previous_symbols(self) -> Tensor:
        return functional.pad(self.symbols, (1, -1))

    @property
    def previous_slots(self) -> Tensor:
        """The last slot pointed at before each step."""
        slots = functional.pad(self.target_slots[..., 0], (1, -1))
        steps = torch.arange(slots.shape[1], device=slots.device) * (slots > 0)
        return slots.gather(1, steps.cummax(1).values)


@dataclass(frozen=True)
class Batch:
    """Turns are ordered by turn number, and within a number by dialog, the longest dialog first."""

    inputs: Tensors  # of the encoder graph
    dialog_counts: list[int]  # with a first turn, a second, and so on
    ages: Tensor  # [turn, history]
    previous_indices: Tensor  # [turn, history]: each slot's index in the previous turn's window, or -1 if it is new
    token_indices: Tensor  # [turn, history]: each new slot's index among the turn's new tokens
    groups: list[SequenceGroup]
    target_count: int


class _Member(NamedTuple):
    turn_index: int
    example: TurnExample
    sequence: TargetSequence


def plan_batches(
    examples: Sequence[DialogExample], batch_size: int, epochs: float, seed: int, *, by_turn: bool
) -> list[list[DialogExample]]:
    """Return every batch of a run. A batch holds dialogs of similar size, which need little padding."""

    def estimate_size(example: DialogExample) -> tuple[int, int]:
        cell_count = len(example.turns[-1].memory_inputs[ports.CELLS])
        token_count = max(len(one.turn.new_tokens) for one in example.turns)
        return cell_count // 100, len(example.turns) if by_turn else token_count

    rng, batches, pool_size = random.Random(seed), [], batch_size * _BATCHES_PER_POOL
    for _ in range(math.ceil(epochs)):
        shuffled, epoch = rng.sample(examples, len(examples)), []
        for pool_start in range(0, len(shuffled), pool_size):
            pool = sorted(shuffled[pool_start : pool_start + pool_size], key=estimate_size)
            epoch += [pool[start : start + batch_size] for start in range(0, len(pool), batch_size)]
        batches += rng.sample(epoch, len(epoch))
    return batches[: math.ceil(len(batches) * epochs / math.ceil(epochs))]


def collate_examples(dialogs: Sequence[DialogExample], device: torch.device, *, by_turn: bool) -> Batch:
    """Sequences are grouped by length, or with `by_turn` by turn number, the longest first within a group."""
    dialog_turns = sorted((dialog.turns for dialog in dialogs), key=len, reverse=True)
    dialog_counts = [sum(len(turns) > index for turns in dialog_turns) for index in range(len(dialog_turns[0]))]
    positions = [(turns, index) for index, count in enumerate(dialog_counts) for turns in dialog_turns[:count]]
    examples = [turns[index] for turns, index in positions]
    inputs = _stack_tensors([example.encoder_inputs for example in examples], device)
    windows = _stack_tensors([_describe_window(turns, index) for turns, index in positions], device)
    name_count = inputs[ports.NAMES].shape[1] if ports.NAMES in inputs else 1
    members = [_Member(index, one, sequence) for index, one in enumerate(examples) for sequence in one.sequences]
    if by_turn:
        members.sort(key=lambda member: (member.example.turn.number, -len(member.sequence.targets)))
        numbers = [member.example.turn.number for member in members]
        boundaries = np.searchsorted(numbers, range(1, len(dialog_counts) + 2)).tolist()
    else:
        members.sort(key=lambda member: len(member.sequence.targets))
        boundaries = _find_group_boundaries(members, name_count)
    groups = [_collate_group(members[start:end], name_count, device) for start, end in pairwise(boundaries)]
    target_count = sum(len(member.sequence.targets) for member in members)
    ages, previous_indices, token_indices = windows.values()
    return Batch(inputs, dialog_counts, ages, previous_indices - 1, token_indices, groups, target_count)


def _stack_tensors(examples: Sequence[Arrays], device: torch.device) -> Tensors:
    return {name: torch.from_numpy(array).to(device, torch.int64) for name, array in stack_arrays(examples).items()}


def _describe_window(turns: Sequence[TurnExample], index: int) -> Arrays:
    """The previous indices count from 1 here, so that padding stands for a new slot."""
    turn = turns[index].turn
    previous_length = len(turns[index - 1].turn.history) if index else 0
    relative = np.arange(len(turn.history)) - turn.retained_count
    previous = np.where(relative < 0, previous_length + relative + 1, 0)
    return {"ages": np.array(turn.ages), "previous_indices": previous, "token_indices": np.maximum(relative, 0)}


def _collate_group(members: Sequence[_Member], name_count: int, device: torch.device) -> SequenceGroup:
    turn_indices, examples, sequences = zip(*members, strict=True)
    inputs = _stack_tensors([example.memory_inputs for example in examples], device)
    offsets = SlotOffsets(name_count, name_count + inputs[ports.AGES].shape[1])
    step_count = max(len(sequence.targets) for sequence in sequences)
    alternative_count = max(len(target.sources) for sequence in sequences for target in sequence.targets)
    symbols = np.zeros((len(members), step_count), np.int64)
    slots = np.zeros((len(members), step_count, max(1, alternative_count)), np.int64)
    for row, (_, example, sequence) in enumerate(members):
        for step, (symbol, sources) in enumerate(sequence.targets):
            symbols[row, step] = symbol
            if sources:
                slots[row, step, : len(sources)] = [offsets.get_slot(example.turn, index) for index in sources]
    return SequenceGroup(
        examples,
        torch.tensor(turn_indices, device=device),
        inputs,
        offsets,
        torch.from_numpy(symbols).to(device),
        torch.from_numpy(slots).to(device),
        torch.tensor([sequence.weight for sequence in sequences], dtype=torch.float, device=device),
        torch.tensor([not sequence.is_sample for sequence in sequences], device=device),
    )


def _find_group_boundaries(members: Sequence[_Member], name_count: int) -> list[int]:
    """Partition `members`, which are sorted by length, at the least total cost of groups and of padding."""
    slot_counts = np.array(
        [name_count + len(one.turn.history) + len(one.memory_inputs[ports.CELLS]) for _, one, _ in members]
    )
    costs, starts = np.zeros(len(members) + 1), [0]
    for end, longest in enumerate(members, 1):
        padded_slot_counts = np.maximum.accumulate(slot_counts[:end][::-1])[::-1]
        step_costs = _STEP_COST + np.arange(end, 0, -1) * (padded_slot_counts + _SEQUENCE_STEP_COST)
        totals = costs[:end] + _GROUP_COST + len(longest.sequence.targets) * step_costs
        costs[end] = totals.min()
        starts.append(int(totals.argmin()))
    boundaries = [len(members)]
    while boundaries[0]:
        boundaries.insert(0, starts[boundaries[0]])
    return boundaries
