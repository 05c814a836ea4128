"""The optimization loop: seeded for each step, and resumable from a checkpoint."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from rowtalk.export.training.optimizer import Optimizer

_CHECKPOINT_INTERVAL_SECONDS = 60
_REPORT_INTERVAL_STEPS = 20  # reading the loss waits for the GPU


@dataclass(frozen=True)
class TrainingRun:
    digest: str  # of the data and the settings; a checkpoint of another run is ignored
    seed: int
    step_count: int
    checkpoint_path: Path
    max_seconds: float = float("inf")  # compresses the schedule if the steps would take longer


def run_steps[Batch](
    run: TrainingRun,
    network: nn.Module,
    optimizer: Optimizer,
    load_batches: Callable[[int], Iterable[Batch]],
    compute_loss: Callable[[Batch], Tensor],
    on_progress: Callable[[float], None] | None = None,
) -> tuple[int, float]:
    """Train `network` in place, and return the steps and seconds taken. `load_batches(step)` starts at that step."""
    step, elapsed_seconds = _restore_checkpoint(run, network, optimizer)
    last_saved = time.monotonic()
    started = last_saved - elapsed_seconds

    def get_progress() -> float:
        return max(step / run.step_count, (time.monotonic() - started) / run.max_seconds)

    def save_checkpoint() -> None:
        state = {"digest": run.digest, "step": step, "seconds": time.monotonic() - started}
        save_atomically(
            state | {"network": network.state_dict(), "optimizer": optimizer.get_state()}, run.checkpoint_path
        )

    with tqdm(desc="training", total=run.step_count, initial=step, disable=None) as bar:
        for batch in load_batches(step):
            if (progress := get_progress()) >= 1:
                break
            torch.manual_seed(run.seed * 1_000_003 + step)
            loss = compute_loss(batch)
            optimizer.step(loss, progress)
            step += 1
            bar.update()
            if step % _REPORT_INTERVAL_STEPS == 0:
                bar.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
            if on_progress:
                on_progress(get_progress())
            if time.monotonic() - last_saved > _CHECKPOINT_INTERVAL_SECONDS:
                save_checkpoint()
                last_saved = time.monotonic()
    save_checkpoint()
    return step, time.monotonic() - started


def save_atomically(state: dict[str, Any], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_name(f"{path.name}.partial")
    torch.save(state, partial_path)
    partial_path.replace(path)


def _restore_checkpoint(run: TrainingRun, network: nn.Module, optimizer: Optimizer) -> tuple[int, float]:
    if not run.checkpoint_path.exists():
        return 0, 0.0
    saved = torch.load(run.checkpoint_path, map_location="cpu", weights_only=True)
    if saved.get("digest") != run.digest:
        tqdm.write(f"{run.checkpoint_path} is of other data or settings; starting from the first step.")
        return 0, 0.0
    network.load_state_dict(saved["network"])
    optimizer.restore_state(saved["optimizer"])
    return saved["step"], saved["seconds"]
