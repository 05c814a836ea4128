"""Measures whether a model's query attention selects the right search when a turn returns to an earlier one.

    python tests/benchmarks/query_attention.py data/frames/test.jsonl runs/frames-mlm/seed-0

A turn returns if the utterance or the reference names a hotel or a destination that an earlier search found, and
neither names one that the latest search found. Its attention is that of the first value that it copies from a row.
"""

import sys

from rowtalk.runtime import Assistant
from rowtalk.runtime.dialogs import read_dialogs
from rowtalk.runtime.replay.runner import run_dialogs


def is_mentioned(query, turn):
    tokens = {*turn.user.split(), *turn.entities}
    return any(row.row.cells[column] in tokens for row in query.rows for column in ("name", "destination"))


def main(dialog_path, model_directory):
    turn_count = correct_count = expected_by_chance = 0
    with Assistant.open(model=model_directory) as assistant:
        for dialog in read_dialogs(dialog_path):
            (replies,) = run_dialogs(assistant, [dialog], gold_history=True, explain=True)
            for turn, reply in zip(dialog.turns, replies, strict=True):
                queries = next((copy.attention.queries for copy in reply.copies if copy.source), ())
                mentioned = [is_mentioned(query, turn) for query in queries]
                if any(mentioned) and not mentioned[-1]:
                    turn_count += 1
                    expected_by_chance += sum(mentioned) / sum(bool(query.rows) for query in queries)
                    correct_count += is_mentioned(max(queries, key=lambda query: query.weight), turn)
    print(f"{turn_count} turns return to an earlier search and copy from a row.")
    print(f"The attention is highest on the right search in {correct_count}; chance gives {expected_by_chance:.0f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
