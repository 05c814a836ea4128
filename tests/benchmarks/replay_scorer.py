"""Scores another system's replies to a benchmark, or the benchmark's own references, with replay's scorer."""

import argparse
from pathlib import Path

from rowtalk.runtime.dialogs import read_dialogs
from rowtalk.runtime.evaluation.metrics import (
    ENTITIES_FILE,
    DialogScorer,
    MetricAccumulator,
    flatten_entities,
    read_entities,
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dialogs", type=Path, help="a split that `rowtalk data` wrote")
    parser.add_argument("replies", type=Path, nargs="?", help="one reply a line, for each turn in order")
    options = parser.parse_args()
    entities = flatten_entities(read_entities(options.dialogs.with_name(ENTITIES_FILE)))
    turns = [(dialog, index) for dialog in read_dialogs(options.dialogs) for index in range(len(dialog.turns))]
    replies = [dialog.turns[index].system for dialog, index in turns]
    if options.replies:
        replies = options.replies.read_text(encoding="utf-8").splitlines()
    total = MetricAccumulator()
    for (dialog, index), reply in zip(turns, replies, strict=True):
        total.add(DialogScorer(dialog, entities).score(index, reply))
    for name in ("entity_f1", "macro_f1", "ddmn_f1", "bleu", "word_bleu", "invented", "stray"):
        print(f"{name:<10} {getattr(total, name):5.1f}")


if __name__ == "__main__":
    main()
