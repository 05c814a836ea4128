"""Compares a benchmark checkpoint's float and int8 bundles: size, CPU time per turn, and replies.

python tests/benchmarks/int8.py runs/camrest-edge/seed-0.pt data/camrest/dev.jsonl
"""

import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from rowtalk.export.onnx_export.benchmark_bundle import export_benchmark_bundle
from rowtalk.export.training.benchmark.checkpoints import load_checkpoint_model
from rowtalk.runtime import Assistant
from rowtalk.runtime.dialogs import read_dialogs
from rowtalk.runtime.replay.runner import run_dialogs


def main(checkpoint_path, dialog_path):
    model, assistants = load_checkpoint_model(Path(checkpoint_path)), {}
    times, replies = {"float": [], "int8": []}, {"float": [], "int8": []}
    with ExitStack() as stack:
        for name in times:
            directory = Path(stack.enter_context(TemporaryDirectory()))
            export_benchmark_bundle(model, directory, int8=name == "int8")
            print(f"{name}: {sum(file.stat().st_size for file in directory.iterdir()) / 1e6:.1f} MB")
            assistants[name] = stack.enter_context(Assistant.open(model=directory))
        for dialog in read_dialogs(dialog_path):
            for name, assistant in assistants.items():
                started = time.thread_time()
                replies[name] += (reply.text for reply in run_dialogs(assistant, [dialog], gold_history=True)[0])
                times[name].append(time.thread_time() - started)
    ratio = statistics.median(int8 / plain for plain, int8 in zip(*times.values(), strict=True))
    changed_count = sum(plain != int8 for plain, int8 in zip(*replies.values(), strict=True))
    print(f"int8 takes {ratio:.2f} times the float time, and changes {changed_count} of {len(replies['int8'])} replies")


if __name__ == "__main__":
    main(*sys.argv[1:])
