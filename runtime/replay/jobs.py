"""Streams dialog files through one or more worker processes, and yields the results in input order."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.dialogs import Line, read_lines
from rowtalk.runtime.replay.results import LineResult
from rowtalk.runtime.replay.runner import Replayer, ReplaySettings

BATCHES_PER_CHUNK = 8  # a chunk is a worker's unit of work; only its last batches are partly empty
MAX_CHUNK_BYTES = 4 * 2**20
PENDING_CHUNKS_PER_JOB = 2  # bounds memory use without leaving a worker idle

type _ChunkResults = Iterator[tuple[list[Line], list[LineResult]]]

_worker_replayer: Replayer | None = None  # a worker process loads its model once


def find_dialog_files(paths: Iterable[Path], ignored: Collection[Path] = ()) -> list[Path]:
    """Return the files in `paths`, and the .jsonl files under its directories. `ignored` holds resolved paths."""
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise RowtalkError(f"there is no file or directory {path}")
        if not path.is_dir():
            files.append(path)
            continue
        found = sorted(file for file in path.rglob("*.jsonl") if file.is_file() and file.resolve() not in ignored)
        if not found:
            raise RowtalkError(f"there are no .jsonl dialog files in {path}")
        files += found
    return files


def get_default_job_count(provider: str | None = None) -> int:
    """One process for each core on the CPU. An accelerator gets one process, since each opens its own context."""
    is_cpu = provider is None or provider.lower().startswith("cpu")
    return (os.process_cpu_count() or 1) if is_cpu else 1


def replay_files(
    files: Iterable[Path],
    settings: ReplaySettings,
    job_count: int = 1,
    report_progress: Callable[[int], object] = lambda byte_count: None,
) -> Generator[LineResult]:
    """`report_progress` is called with the size in bytes of each finished chunk of input."""
    chunks = _split_chunks(chain.from_iterable(map(read_lines, files)), settings.batch_size * BATCHES_PER_CHUNK)
    first_chunks = list(islice(chunks, job_count))
    job_count, chunks = len(first_chunks), chain(first_chunks, chunks)
    finished = (
        _replay_in_workers(chunks, settings, job_count) if job_count > 1 else _replay_in_process(chunks, settings)
    )
    for lines, results in finished:
        yield from results
        report_progress(sum(len(line.content) for line in lines))


def _split_chunks(lines: Iterable[Line], max_lines: int) -> Iterator[list[Line]]:
    chunk: list[Line] = []
    byte_count = 0
    for line in lines:
        chunk.append(line)
        byte_count += len(line.content)
        if len(chunk) >= max_lines or byte_count >= MAX_CHUNK_BYTES:
            yield chunk
            chunk, byte_count = [], 0
    if chunk:
        yield chunk


def _replay_in_process(chunks: Iterable[list[Line]], settings: ReplaySettings) -> _ChunkResults:
    with Replayer(settings) as replayer:
        for chunk in chunks:
            yield chunk, replayer.replay_lines(chunk)


def _replay_in_workers(chunks: Iterator[list[Line]], settings: ReplaySettings, job_count: int) -> _ChunkResults:
    # Workers are spawned, because neither an SQLite connection nor onnxruntime is fork-safe.
    pool = ProcessPoolExecutor(job_count, multiprocessing.get_context("spawn"), initializer=_initialize_worker)
    pending: deque[tuple[list[Line], Future[list[LineResult]]]] = deque()
    try:
        while True:
            for chunk in islice(chunks, job_count * PENDING_CHUNKS_PER_JOB - len(pending)):
                with _block_interrupts():  # `submit` starts the workers
                    pending.append((chunk, pool.submit(_replay_chunk, settings, chunk)))
            if not pending:
                return
            chunk, future = pending.popleft()
            yield chunk, future.result()
    except BrokenProcessPool as error:
        raise RowtalkError("a replay process died, perhaps for lack of memory; lower --jobs or --batch-size") from error
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _block_interrupts() -> Iterator[None]:
    """A worker inherits the signal mask, so SIGINT prints no traceback before `_initialize_worker` has run."""
    if sys.platform == "win32":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent process reports it
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A worker would otherwise block forever if its parent is killed, as by a CI timeout."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _replay_chunk(settings: ReplaySettings, lines: list[Line]) -> list[LineResult]:
    global _worker_replayer
    # Not created in the initializer, whose exceptions do not propagate to the parent.
    _worker_replayer = _worker_replayer or Replayer(settings)
    return _worker_replayer.replay_lines(lines)
