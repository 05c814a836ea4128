"""Compares the nearest place found on the R*Tree with a brute-force search, at random positions on the globe.

python tests/benchmarks/kb/nearest.py OUTPUT_DIRECTORY [--rows N] [--trials N]

Four fifths of the places are in clusters. A third of the searches are for a type that 5 places have.
Times are CPU time.
"""

import argparse
import os
import resource
import sqlite3
import statistics
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from place_names import TYPES, generate_places

from rowtalk.kb_store.knowledge_base import KnowledgeBase

RARE_TYPE = "ferry terminal"


def generate_points(rng, count):
    return np.column_stack([np.degrees(np.arcsin(rng.uniform(-1, 1, count))), rng.uniform(-180, 180, count)])


def convert_to_vectors(points):
    latitude, longitude = np.radians(points).T
    return np.column_stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )


def write_places(path, points, types):
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE places (name, type, address, latitude, longitude)")
        rows = zip(generate_places(len(points)), types, points, strict=True)
        cells = (
            (place["name"], [*TYPES, RARE_TYPE][type_index], place["address"], *point.tolist())
            for place, type_index, point in rows
        )
        db.executemany("INSERT INTO places VALUES (?, ?, ?, ?, ?)", cells)


def find_nearest_rowid(kb, position, place_type):
    categories = {"type": [place_type]} if place_type else {}
    distance, distance_parameters = kb.get_distance_sql("places", "p", *position)
    radius_m = 250 if kb.is_indexed("places") else 2.1e7
    while True:
        box, box_parameters = kb.get_bounding_box_sql("places", "p", *position, radius_m, categories)
        query = f"SELECT {distance}, p._rowid_ FROM places p WHERE {box} AND type = ifnull(?, type) ORDER BY 1 LIMIT 1"
        rows = kb.execute(query, [*distance_parameters, *box_parameters, place_type])
        if rows and rows[0][0] <= radius_m:
            return rows[0][1]
        radius_m = rows[0][0] if rows else radius_m * 4


def measure_searches(directory, row_count, trial_count):
    rng = np.random.default_rng(0)
    points = generate_points(rng, row_count)
    centres = generate_points(rng, 200) * 0.9
    clustered_count = row_count * 4 // 5
    points[:clustered_count] = centres[rng.integers(200, size=clustered_count)] + rng.normal(
        0, 0.2, (clustered_count, 2)
    )
    types = rng.integers(len(TYPES), size=row_count, dtype=np.int8)
    types[rng.choice(row_count, 5, replace=False)] = len(TYPES)
    write_places(path := directory / f"places_{row_count}.db", points, types)
    near_places = points[rng.integers(clustered_count, size=trial_count)] + rng.normal(0, 0.01, (trial_count, 2))
    positions = np.where(rng.random((trial_count, 1)) < 0.5, near_places, generate_points(rng, trial_count))
    positions[:4] = [(90, 0), (-90, 0), (0, 180), (0, -180)]
    start, correct_count, seconds = time.process_time(), 0, []
    with KnowledgeBase.open(path, read_only=True) as kb:
        opening_seconds = time.process_time() - start
        peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        vectors = convert_to_vectors(points)
        for trial, position in enumerate(positions):
            type_index = [None, trial % len(TYPES), len(TYPES)][trial % 3]
            start = time.process_time()
            rowid = find_nearest_rowid(
                kb, position.tolist(), None if type_index is None else [*TYPES, RARE_TYPE][type_index]
            )
            seconds.append(time.process_time() - start)
            indices = np.arange(row_count) if type_index is None else np.flatnonzero(types == type_index)
            cosines = (vectors if type_index is None else vectors[indices]) @ convert_to_vectors(position[None])[0]
            correct_count += rowid == indices[cosines.argmax()] + 1
    print(
        f"{row_count:>9,} places: first opening {opening_seconds:.1f} s (peak memory {peak_megabytes:.0f} MB "
        f"with the test data); "
        f"{correct_count} of {trial_count} correct; median {statistics.median(seconds) * 1000:.2f} ms, "
        f"99th percentile {np.percentile(seconds, 99) * 1000:.2f} ms"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--trials", type=int, default=1000)
    options = parser.parse_args()
    options.output_directory.mkdir(parents=True, exist_ok=True)
    os.environ["XDG_CACHE_HOME"] = str(options.output_directory.absolute() / "cache")
    for row_count in (200, options.rows):
        measure_searches(options.output_directory, row_count, options.trials)


if __name__ == "__main__":
    main()
