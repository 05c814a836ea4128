"""Draws seeded batches from the examples of several sources."""

import random
from collections.abc import Mapping, Sequence
from itertools import accumulate

from torch.utils.data import Dataset

from rowtalk.export.datasets.query.batches import BatchCollator, QueryBatch
from rowtalk.export.datasets.query.example import QueryExample
from rowtalk.runtime.model import ports

_RUN_LENGTH = 6  # consecutive examples share a schema and a history, whose texts a batch encodes once


class SampledBatches(Dataset[QueryBatch]):
    """Item `step` is that step's batch. `shares` gives each source's relative share of the examples drawn.

    `bucket_count` consecutive batches are drawn together and divided by size, which reduces padding.
    """

    def __init__(
        self,
        examples: Sequence[QueryExample],
        shares: Mapping[str, float],
        batch_size: int,
        collator: BatchCollator,
        seed: int,
        bucket_count: int,
    ) -> None:
        by_source: dict[str, list[QueryExample]] = {}
        for example in examples:
            by_source.setdefault(example.source, []).append(example)
        self._sources = list(by_source.values())
        self._cumulative_shares = list(accumulate(shares[source] for source in by_source))
        self._batch_size, self._collator, self._seed = batch_size, collator, seed
        self._bucket_count = bucket_count

    def __getitem__(self, step: int) -> QueryBatch:
        draw, bucket = divmod(step, self._bucket_count)
        rng, runs = random.Random(self._seed * 1_000_003 + draw), []
        run_count = max(1, self._batch_size // _RUN_LENGTH)
        for source in rng.choices(self._sources, cum_weights=self._cumulative_shares, k=run_count * self._bucket_count):
            start = rng.randrange(len(source))
            runs.append([source[(start + offset) % len(source)] for offset in range(_RUN_LENGTH)])
        runs.sort(key=lambda run: max(len(example.arrays[ports.OWNERS]) for example in run))
        bucket = rng.sample(range(self._bucket_count), self._bucket_count)[bucket]
        return self._collator.collate_examples([one for run in runs[bucket * run_count :][:run_count] for one in run])
