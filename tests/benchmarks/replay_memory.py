"""Peak memory of `rowtalk replay` on few dialogs and on many.

This script imports nothing of rowtalk: a child's peak counts the memory of the process that started it.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from replay_workload import run_replay, write_dialogs, write_kb


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--few", type=int, default=1_000)
    parser.add_argument("--many", type=int, default=20_000)
    parser.add_argument("--jobs", default="2")
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        directory = Path(name)
        kb, peaks = write_kb(directory), []
        outputs = ["--out", directory / "out.jsonl", "--junit", directory / "junit.xml"]
        for count in (options.few, options.many):
            seconds, peak = run_replay(write_dialogs(directory, count), kb, "--jobs", options.jobs, *outputs)
            peaks.append(peak)
            print(f"{count:>9,} dialogs  {seconds:6.1f} s  {peak:4.0f} MB in the largest process")
    print(f"{options.many / options.few:.0f} times the dialogs take {peaks[1] / peaks[0]:.2f} times the memory")


if __name__ == "__main__":
    main()
