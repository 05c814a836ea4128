"""Builds examples in worker processes, which do not import torch."""

import multiprocessing
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tqdm import tqdm

from rowtalk.export.datasets.query.example import QueryExample
from rowtalk.export.datasets.query.example_builder import ExampleBuilder
from rowtalk.export.datasets.scenario import Scenario

_worker_builder: ExampleBuilder


def build_all_examples(
    scenarios: Sequence[Scenario], builder: ExampleBuilder, process_count: int
) -> list[QueryExample]:
    """The result does not depend on `process_count`. Skipped turns are counted in `builder.errors`."""
    jobs = [(scenario, builder.rng.getrandbits(32)) for scenario in scenarios]
    examples: list[QueryExample] = []
    with multiprocessing.get_context("spawn").Pool(process_count, _set_worker_builder, (builder,)) as pool:
        for built, errors in tqdm(pool.imap(_build_job, jobs, 4), "examples", len(jobs), disable=None):
            examples += built
            builder.errors.update(errors)
    return examples


def _set_worker_builder(builder: ExampleBuilder) -> None:
    global _worker_builder
    _worker_builder = builder


def _build_job(job: tuple[Scenario, int]) -> tuple[list[QueryExample], Counter[str]]:
    builder = replace(_worker_builder, rng=random.Random(job[1]), errors=Counter())
    return builder.build_examples(job[0]), builder.errors
