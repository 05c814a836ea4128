"""Measures start-up time and peak memory in child processes."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

from rowtalk.kb_store.errors import RowtalkError

ROWTALK_COMMAND = (sys.executable, "-c", "from rowtalk.cli_chat.main import main; main()")
_IMPORT_COMMAND = (sys.executable, "-c", "import onnxruntime; print(flush=True)")
_REPETITIONS = 3


class ProcessUsage(NamedTuple):
    seconds: float
    peak_megabytes: float


def measure_startup(chat_arguments: Sequence[str], utterance: str) -> dict[str, float]:
    """Compare the chat's first answer with a bare import of onnxruntime, taking the fastest of a few runs of each."""
    chat_runs, import_runs = [], []
    for _ in range(_REPETITIONS):
        chat_runs.append(measure_process([*ROWTALK_COMMAND, "chat", *chat_arguments], f"{utterance}\n"))
        import_runs.append(measure_process(_IMPORT_COMMAND))
    chat = min(chat_runs)
    return {
        "start_to_first_answer_ms": 1000 * chat.seconds,
        "start_over_onnxruntime_import": chat.seconds / min(import_runs).seconds,
        "chat_memory_mb": chat.peak_megabytes,
    }


def measure_process(command: Sequence[str], input_text: str = "") -> ProcessUsage:
    """Time a process until its first line of output.

    A child's reported peak memory is at least its parent's, so call this before loading a model.
    """
    start, environment = time.perf_counter(), os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as child:
        assert child.stdin and child.stdout
        child.stdin.write(input_text.encode())
        child.stdin.close()
        child.stdout.readline()
        seconds = time.perf_counter() - start
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RowtalkError("A measured process failed; its message is above.")
    return ProcessUsage(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
