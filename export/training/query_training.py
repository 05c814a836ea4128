"""Trains a query network on examples."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched, groupby
from pathlib import Path

import torch
from torch import Tensor
from torch.utils.data import DataLoader
from tqdm import tqdm

from rowtalk.export.datasets.query.batches import BatchCollator, QueryBatch
from rowtalk.export.datasets.query.example import QueryExample
from rowtalk.export.datasets.query.sampling import SampledBatches
from rowtalk.export.models.query.frozen_encoder import FrozenEncoder
from rowtalk.export.models.query.loss import compute_loss
from rowtalk.export.models.query.network import QueryNetwork
from rowtalk.export.training.optimizer import Optimizer
from rowtalk.export.training.step_loop import TrainingRun, run_steps
from rowtalk.runtime.model.tokenizer import Tokenizer

_EVALUATION_COUNT = 4
_GPU_LOADER_PROCESSES = 5
_CPU_BUCKET_COUNT = 5


@dataclass(frozen=True)
class QuerySchedule:
    step_count: int
    batch_size: int
    shares: Mapping[str, float]  # of the examples drawn, by source
    learning_rate: float = 1.2e-3
    encoder_learning_rate: float = 1.5e-4  # 0 freezes the pretrained encoder
    weight_decay: float = 0.1
    max_seconds: float = float("inf")
    seed: int = 0


def train_query_network(
    network: QueryNetwork,
    tokenizer: Tokenizer,
    examples: Sequence[QueryExample],
    dev_examples: Sequence[QueryExample],
    schedule: QuerySchedule,
    device: torch.device,
    checkpoint_path: Path,
) -> dict[str, object]:
    """Train `network` in place. Returns the facts of the run, for the manifest."""
    is_gpu = device.type == "cuda"
    collator = BatchCollator(tokenizer, 8 if is_gpu else 1)
    torch.set_flush_denormal(True)  # masked attention produces them, and a CPU is slow on them
    torch.set_float32_matmul_precision("high" if is_gpu else "highest")
    network.to(device).train(is_gpu)  # dropout would double the time of a step on a CPU
    encode = network.encoder if schedule.encoder_learning_rate else FrozenEncoder(network.encoder)
    rates = schedule.learning_rate, schedule.weight_decay
    optimizer = Optimizer(network, *rates, network.encoder.bert, schedule.encoder_learning_rate)
    batches = SampledBatches(
        examples, schedule.shares, schedule.batch_size, collator, schedule.seed, 1 if is_gpu else _CPU_BUCKET_COUNT
    )
    dev_batches = [
        (source, collator.collate_examples(part))
        for source, group in groupby(dev_examples, lambda example: example.source)
        for part in batched(group, schedule.batch_size)  # noqa: B911
    ]
    evaluations: list[dict[str, float]] = []

    def load_batches(first_step: int) -> Iterable[QueryBatch]:
        steps, workers = range(first_step, schedule.step_count), _GPU_LOADER_PROCESSES if is_gpu else 0
        context = "fork" if is_gpu else None  # the workers share the examples instead of receiving copies
        return DataLoader(
            batches, None, sampler=steps, num_workers=workers, pin_memory=is_gpu, multiprocessing_context=context
        )

    def run_batch(batch: QueryBatch) -> tuple[Tensor, Tensor]:
        with torch.autocast(device.type, torch.bfloat16, enabled=is_gpu):
            return compute_loss(network, encode, batch.move_to(device))

    def evaluate_if_due(progress: float) -> None:
        if dev_batches and int(progress * _EVALUATION_COUNT) > len(evaluations):
            network.eval()
            results: dict[str, list[bool]] = {}
            with torch.no_grad():
                for source, batch in dev_batches:
                    results.setdefault(source, []).extend(run_batch(batch)[1].tolist())
            network.train(is_gpu)
            evaluations.append(
                {source: round(100 * sum(rights) / len(rights), 1) for source, rights in results.items()}
            )
            tqdm.write(f"{progress:.0%}: dev exact match {evaluations[-1]}")

    digest = _compute_digest(network, examples, schedule)
    run = TrainingRun(digest, schedule.seed, schedule.step_count, checkpoint_path, schedule.max_seconds)
    steps, seconds = run_steps(
        run, network, optimizer, load_batches, lambda batch: run_batch(batch)[0], evaluate_if_due
    )
    evaluate_if_due(1.0)
    network.cpu().eval()
    facts = {"seed": schedule.seed, "examples": len(examples), "steps": steps, "batch_size": schedule.batch_size}
    return facts | {
        "seconds": round(seconds),
        "device": device.type,
        "dev_exact_match": evaluations[-1] if evaluations else {},
    }


def _compute_digest(network: QueryNetwork, examples: Sequence[QueryExample], schedule: QuerySchedule) -> str:
    checksum = zlib.crc32(network.decoder.symbol_output.weight.detach().cpu().numpy().tobytes())
    for example in examples:
        checksum = zlib.crc32(repr((example.utterance, example.symbols, example.pointers)).encode(), checksum)
    return repr((network.config, schedule, checksum))
