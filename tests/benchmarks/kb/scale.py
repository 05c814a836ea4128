"""Import, opening and lookup costs of a large KB, in CPU time.

python tests/benchmarks/kb/scale.py OUTPUT_DIRECTORY [--rows N] [--only import|open]

OUTPUT_DIRECTORY needs about 600 MB. `--only open` uses the files of an earlier run.
Each measurement is a new process. It loads no model, so the ratios are an upper bound on those of a whole turn.
"""

import argparse
import csv
import json
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

from place_names import TYPES, add_typo, generate_places

SMALL_ROW_COUNT = 200
COLUMNS = ("name", "type", "address", "distance", "traffic")
KNOWN_WORDS = frozenset({"nearest", "far", "gas", "station", "coffee", "shop", "hospital", "hotel", "car", "wash"})


def run_python(*arguments):
    """Return the output, CPU seconds and peak megabytes of a Python process."""
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        sys.exit(f"failed: {arguments}")
    return output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure_import(directory, row_count):
    source, indexed, plain = (
        directory / "places.csv",
        directory / f"indexed_{row_count}.db",
        directory / f"plain_{row_count}.db",
    )
    with source.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(generate_places(row_count))
    indexed.unlink(missing_ok=True)
    plain.unlink(missing_ok=True)
    command = "from rowtalk.cli_chat.main import main; main()"
    _, seconds, megabytes = run_python("-c", command, "kb", "import", indexed, source)
    _, baseline_seconds, _ = run_python("-m", "sqlite_utils", "insert", plain, "places", source, "--csv", "--silent")
    size, baseline_size = indexed.stat().st_size / 1e6, plain.stat().st_size / 1e6
    print(
        f"import of {row_count:>9,} rows: {seconds:5.1f} s, {size:5.1f} MB, peak memory {megabytes:.0f} MB; "
        f"sqlite-utils: "
        f"{baseline_seconds:5.1f} s, {baseline_size:5.1f} MB; ratios {seconds / baseline_seconds:.2f} and "
        f"{size / baseline_size:.2f}",
        flush=True,
    )


def find_nearest_name(kb, utterance):
    from rowtalk.kb_store.parsing.text import normalize

    kb.refresh()
    matches = kb.match_values(normalize(utterance).split(), KNOWN_WORDS)
    if not matches:
        return None
    match = max(matches, key=lambda match: (match.end - match.start, not match.partial))
    condition, parameters = kb.get_value_filter_sql("places", match.column, "p", match.values)
    default = (f"{kb.get_table_sql('places')} p", kb.get_key_sql("places", "distance", "p"), "p._rowid_")
    source, key, rowid = kb.get_sorted_table_sql("places", "distance", "p", {match.column: match.values}) or default
    query = f"SELECT p.name FROM {source} WHERE {condition} ORDER BY {key} NULLS LAST, {rowid} LIMIT 1"
    return kb.execute(query, parameters)[0][0]


def run_lookups(path, row_count, round_count):
    """Runs in the child process. Prints the first answer and the lookup times."""
    from rowtalk.kb_store.knowledge_base import KnowledgeBase

    rng, seconds = random.Random(1), []
    with KnowledgeBase.open(path) as kb:
        nearest = find_nearest_name(kb, "where is the nearest gas station")
        for place in islice(generate_places(row_count), round_count) if round_count else ():
            *head, last = place["name"].split()
            misspelled = " ".join([*head, add_typo(last, rng) if len(last) > 5 else last])
            for utterance in (f"where is the nearest {rng.choice(TYPES)}", f"how far is {misspelled}"):
                start = time.process_time()
                find_nearest_name(kb, utterance)
                seconds.append(time.process_time() - start)
    print(json.dumps({"nearest": nearest, "seconds": sorted(seconds)}))


def measure_opening(label, path, row_count, repeat_count=1):
    runs = [run_python(__file__, path, "--rows", row_count, "--lookups", 0) for _ in range(repeat_count)]
    output, seconds, megabytes = sorted(runs, key=lambda run: run[1])[repeat_count // 2]
    with closing(sqlite3.connect(path)) as db:
        metres = "CAST(distance AS REAL) * iif(distance LIKE '%km', 1000, 1)"
        (expected,) = db.execute(
            f"SELECT name FROM places WHERE lower(type) = 'gas station' ORDER BY {metres}, rowid"
        ).fetchone()
    print(
        f"{label:44}{seconds:6.2f} s {megabytes:4.0f} MB  correct: {json.loads(output)['nearest'] == expected}",
        flush=True,
    )


def measure_lookups(label, path, row_count):
    seconds = json.loads(run_python(__file__, path, "--rows", row_count, "--lookups", 100)[0])["seconds"]
    print(f"{label:44}median {statistics.median(seconds) * 1000:.2f} ms, 99th percentile {seconds[-2] * 1000:.2f} ms")


def measure_use(directory, row_count):
    shutil.rmtree(directory / "cache", ignore_errors=True)
    small = directory / f"plain_{SMALL_ROW_COUNT}.db"
    plain = shutil.copy(directory / f"plain_{row_count}.db", directory / "updated.db")
    measure_opening(f"{SMALL_ROW_COUNT} rows", small, SMALL_ROW_COUNT, 5)
    measure_opening("imported", directory / f"indexed_{row_count}.db", row_count, 5)
    measure_opening("without an index, first opening", plain, row_count)
    measure_opening("without an index, later", plain, row_count, 5)
    measure_lookups(f"link and query, {SMALL_ROW_COUNT} rows", small, SMALL_ROW_COUNT)
    measure_lookups(f"link and query, {row_count:,} rows", plain, row_count)
    for label, assignments in (
        ("after an UPDATE of one row", "distance = '1 m', type = 'gas station' WHERE rowid = 77"),
        ("after an UPDATE of every row's distance", "distance = (abs(random()) % 500000 + 2) || ' m'"),
        ("after an UPDATE of every cell", ", ".join(f"{name} = upper({name})" for name in COLUMNS)),
    ):
        with closing(sqlite3.connect(plain)) as db, db:
            db.execute(f"UPDATE places SET {assignments}")
        measure_opening(label, plain, row_count)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", choices=["import", "open"])
    parser.add_argument("--lookups", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.lookups is not None:
        run_lookups(options.output_directory, options.rows, options.lookups)
        return
    options.output_directory.mkdir(parents=True, exist_ok=True)
    os.environ["XDG_CACHE_HOME"] = str(options.output_directory.absolute() / "cache")
    for row_count in (SMALL_ROW_COUNT, options.rows) if options.only != "open" else ():
        measure_import(options.output_directory, row_count)
    if options.only != "import":
        measure_use(options.output_directory, options.rows)


if __name__ == "__main__":
    main()
