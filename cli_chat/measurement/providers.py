"""Measures one onnxruntime provider, and compares its replies with the CPU's."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rowtalk.cli_chat.measurement.turns import get_percentile, measure_stage_times, measure_turn_times, run_timed_turns
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.dialogs import Dialog, write_dialogs
from rowtalk.runtime.replay.jobs import get_default_job_count, replay_files
from rowtalk.runtime.replay.results import LineError
from rowtalk.runtime.replay.runner import ReplaySettings, open_assistant

REPLAY_TURNS_PER_TIMED_TURN = 4

type Replies = list[dict[str, Any]]  # `Reply.as_json()` of each turn of the dialogs, in order


@dataclass(frozen=True)
class ProviderMeasurement:
    provider: str
    figures: dict[str, float]
    session_replies: Replies
    batched_replies: Replies


def measure_provider(settings: ReplaySettings, dialogs: Sequence[Dialog], turn_count: int) -> ProviderMeasurement:
    with open_assistant(settings) as assistant:
        replies = [reply.as_json() for reply, _ in run_timed_turns(assistant, dialogs)]  # also warms up the caches
        times = measure_turn_times(assistant, dialogs, turn_count)
        stage_times = measure_stage_times(assistant, dialogs, turn_count)
    throughput, batched_replies = _measure_replay(settings, dialogs, REPLAY_TURNS_PER_TIMED_TURN * turn_count)
    figures = {
        "turn_median_ms": get_percentile(times, 0.5),
        "turn_p99_ms": get_percentile(times, 0.99),
        **{f"mean_{stage}_ms": mean for stage, mean in stage_times.items()},
        "replay_turns_per_second": throughput,
    }
    return ProviderMeasurement(assistant.provider, figures, replies, batched_replies)


def find_differences(
    dialogs: Sequence[Dialog], reference: ProviderMeasurement, candidate: ProviderMeasurement
) -> list[dict[str, str]]:
    """Return the turns in which `candidate`, in one session or in a batch, differs from `reference` in one session."""
    utterances = [turn.user for dialog in dialogs for turn in dialog.turns]
    return [
        {"user": utterance, "expected": expected["text"], "actual": (single if single != expected else batched)["text"]}
        for utterance, expected, single, batched in zip(
            utterances, reference.session_replies, candidate.session_replies, candidate.batched_replies, strict=True
        )
        if not expected == single == batched
    ]


def _measure_replay(settings: ReplaySettings, dialogs: Sequence[Dialog], turn_count: int) -> tuple[float, Replies]:
    """Replay about `turn_count` turns, and each dialog at least once. Returns turns a second, start-up included."""
    turns_per_pass = sum(len(dialog.turns) for dialog in dialogs)
    repeated = list(islice(cycle(dialogs), max(len(dialogs), round(turn_count * len(dialogs) / turns_per_pass))))
    replies: Replies = []
    with TemporaryDirectory() as directory:
        path = Path(directory, "dialogs.jsonl")
        write_dialogs(path, repeated)
        start = time.perf_counter()
        for result in replay_files([path], settings, get_default_job_count(settings.provider)):
            if isinstance(result, LineError):
                raise RowtalkError(result.message)
            if len(replies) < turns_per_pass:
                replies += [turn.reply for turn in result.turns]
        seconds = time.perf_counter() - start
    return sum(len(dialog.turns) for dialog in repeated) / seconds, replies
