"""A turn of the built-in model against T5-small, and on 100 tables against 4, on one thread, in one run.

Needs the `bench` and `train` extras, and downloads google-t5/t5-small once.
Usage: python tests/benchmarks/turn_speed.py [DIRECTORY with CSV files and conversations.jsonl]
"""

import random
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import ctranslate2
import platformdirs

from rowtalk.cli_chat.measurement.turns import get_percentile, measure_turn_times
from rowtalk.export.simulator.everyday.scenarios import generate_scenarios
from rowtalk.kb_store.file_io.importer import import_file
from rowtalk.kb_store.file_io.sources import Source
from rowtalk.runtime import Assistant
from rowtalk.runtime.dialogs import read_dialogs

NOW = datetime(2027, 3, 1, 7)
ROUND_COUNT = 5
LARGE_TABLE_COUNT = 100


def load_t5():
    directory = platformdirs.user_cache_path("rowtalk-bench") / "t5-small-int8"
    if not directory.exists():
        ctranslate2.converters.TransformersConverter("google-t5/t5-small").convert(str(directory), quantization="int8")
    return ctranslate2.Translator(str(directory), compute_type="int8", intra_threads=1)


def measure_t5_turn(t5):
    """Return the milliseconds for 200 tokens in and 21 out."""
    tokens, start = ["▁the", "▁near", "est", "▁gas", "▁station"] * 40, time.perf_counter()
    t5.translate_batch([tokens], beam_size=1, min_decoding_length=21, max_decoding_length=21)
    return 1000 * (time.perf_counter() - start)


def add_everyday_tables(kb_path):
    scripts = [scenario.database_script for scenario in generate_scenarios(None, "train", 0, 1)]
    random.Random(0).shuffle(scripts)
    with closing(sqlite3.connect(kb_path)) as connection:
        for script in scripts:
            with closing(sqlite3.connect(":memory:")) as other:
                other.executescript(script)
                names, new_names = (
                    {name.lower() for (name,) in one.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
                    for one in (connection, other)
                )
            if names.isdisjoint(new_names) and len(names | new_names) <= LARGE_TABLE_COUNT:
                connection.executescript(script)


def main():
    conversations = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "conversations" / "test"
    dialogs, t5 = list(read_dialogs(conversations / "conversations.jsonl")), load_t5()
    turn_count = sum(len(dialog.turns) for dialog in dialogs)
    small_times, large_times, t5_times = [], [], []
    with tempfile.TemporaryDirectory() as directory:
        small_path, large_path = Path(directory, "small.db"), Path(directory, "large.db")
        for table in conversations.glob("*.csv"):
            import_file(small_path, Source(table))
        add_everyday_tables(shutil.copy(small_path, large_path))
        for _ in range(ROUND_COUNT):  # interleaved, so that other load affects all alike
            for path, times in ((small_path, small_times), (large_path, large_times)):
                with Assistant.open(path, now=NOW) as assistant:  # reopened, so that the caches start empty
                    times += measure_turn_times(assistant, dialogs, turn_count)
            t5_times += [measure_t5_turn(t5) for _ in range(5)]
    small, large, t5_median = map(statistics.median, (small_times, large_times, t5_times))
    print(f"turn: median {small:.2f} ms, 99th percentile {get_percentile(small_times, 0.99) / small:.1f} times that")
    print(f"on {LARGE_TABLE_COUNT} tables: {large:.2f} ms, {large / small:.2f} times that")
    print(f"T5-small: {t5_median:.1f} ms, {t5_median / small:.1f} times a turn")


if __name__ == "__main__":
    main()
