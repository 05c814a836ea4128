"""Trains, exports and replays a benchmark model through the `rowtalk` command, and prints a row of docs/results.md.

    python tests/benchmarks/results.py data/incar runs/incar-edge --seeds 3 --preset edge

Unknown options are passed to `rowtalk train`. A run that has finished is not trained again.
"""

import argparse
import json
import statistics
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from rowtalk.cli_chat.main import main as rowtalk
from rowtalk.runtime.replay.summary import SCORE_TITLES


def run_command(*arguments):
    if rowtalk([str(argument) for argument in arguments], standalone_mode=False):
        raise SystemExit(1)


def list_replays(data_directory, beams):
    """Return the arguments of each replay, by name."""
    replays = {history: (data_directory / "test.jsonl", "--history", history) for history in ("gold", "own")}
    if (renamed_path := data_directory / "renamed-test.jsonl").exists():
        replays["renamed"] = (renamed_path, "--history", "gold")
    return replays | {f"beam-{beam}": (*replays["gold"], "--beam", beam) for beam in beams}


def sum_training_seconds(facts):
    earlier_stages = [facts["before_scst"]] if "before_scst" in facts else facts.get("ensemble", [])
    return facts["seconds"] + sum(map(sum_training_seconds, earlier_stages))


def format_mean(values):
    return f"{statistics.fmean(values):.1f}" + (f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else "")


def print_scores(bundles, replay_names):
    facts = [json.loads((bundle / "manifest.json").read_text())["training"] for bundle in bundles]
    minutes = statistics.fmean(map(sum_training_seconds, facts)) / 60
    megabytes = sum(file.stat().st_size for file in bundles[0].iterdir()) / 1e6
    print(f"{facts[0]['parameters'] / 1e6:.2f}M parameters, {megabytes:.1f} MB, {minutes:.1f} min of training")
    for name in replay_names:
        runs = [json.loads(Path(f"{bundle}.{name}.json").read_text()) for bundle in bundles]
        scores = [score for score in SCORE_TITLES if runs[0]["all"][score] is not None]
        print(f"{name}:", ", ".join(f"{score} {format_mean([run['all'][score] for run in runs])}" for score in scores))
        for score in ("entity_f1", "ddmn_f1") if name == "gold" and len(domains := runs[0]["domain"]) > 1 else ():
            means = (f"{domain} {format_mean([run['domain'][domain][score] for run in runs])}" for domain in domains)
            print(f"  {score}:", ", ".join(means))


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data_directory", type=Path, help="written by `rowtalk data`")
    parser.add_argument("output_directory", type=Path, help="for the checkpoints, bundles and scores")
    parser.add_argument("--seeds", type=int, default=1, help="the number of seeds, counting from 0")
    parser.add_argument("--beams", type=int, nargs="+", default=[], help="further beam widths to replay with")
    arguments, train_options = parser.parse_known_args()
    bundles = [arguments.output_directory / f"seed-{seed}" for seed in range(arguments.seeds)]
    replays = list_replays(arguments.data_directory, arguments.beams)
    for seed, bundle in enumerate(bundles):
        run_command("train", arguments.data_directory, "--seed", seed, "--threads", 1, "--out", bundle, *train_options)
        for name, replay_arguments in replays.items():
            output_options = "--scores", f"{bundle}.{name}.json", "--out", f"{bundle}.{name}.jsonl"
            with redirect_stdout(StringIO()):
                run_command("replay", *replay_arguments, "--model", bundle, "--jobs", 1, *output_options)
    print_scores(bundles, replays)


if __name__ == "__main__":
    main()
