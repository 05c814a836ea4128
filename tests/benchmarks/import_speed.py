"""Compare `rowtalk kb import`, index included, with `sqlite-utils insert`: python import_speed.py [ROW_COUNT]..."""

import csv
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
TYPES = ["cafe", "gas station", "hotel", "museum", "parking", "pharmacy", "restaurant", "supermarket"]


def write_places(path: Path, row_count: int) -> None:
    """Write places whose names, addresses and coordinates are nearly all distinct."""
    rng = random.Random(0)
    words = ["".join(rng.choices(SYLLABLES, k=3)).title() for _ in range(20_000)]
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["name", "type", "address", "distance", "price", "opened", "latitude", "longitude"])
        writer.writerows(
            [
                f"{rng.choice(words)} {rng.choice(words)}",
                rng.choice(TYPES),
                f"{rng.randint(1, 999)} {rng.choice(words)} Road",
                f"{rng.uniform(0, 90):.1f} km",
                f"${rng.uniform(1, 200):.2f}",
                f"{rng.randint(1990, 2025)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
                f"{rng.uniform(42, 51):.6f}",
                f"{rng.uniform(-4, 8):.6f}",
            ]
            for _ in range(row_count)
        )


def measure_command(arguments: list[str | Path], output_path: Path) -> str:
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed")
    cpu_seconds, file_size = usage.ru_utime + usage.ru_stime, output_path.stat().st_size
    return (
        f"{arguments[0]}: {cpu_seconds:.1f} s CPU, {usage.ru_maxrss / 1000:.0f} MB peak, {file_size / 1e6:.0f} MB file"
    )


def main() -> None:
    for row_count in map(int, sys.argv[1:] or [100_000, 1_000_000]):
        with tempfile.TemporaryDirectory() as directory:
            source, kb_path, baseline_path = (Path(directory, name) for name in ("places.csv", "kb.db", "baseline.db"))
            write_places(source, row_count)
            print(f"{row_count:,} rows")
            print(measure_command(["rowtalk", "kb", "import", kb_path, source], kb_path))
            baseline = ["sqlite-utils", "insert", baseline_path, "places", source, "--csv", "--silent"]
            print(measure_command(baseline, baseline_path))


if __name__ == "__main__":
    main()
