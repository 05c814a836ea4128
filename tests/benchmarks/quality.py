"""Scores a model on the dev sets and on conversation directories, through the public API.

DATA is the output of `rowtalk data built-in`. A SET is spider, sparc, cosql, everyday, human, or a directory that holds
CSV files and conversations.jsonl. The best guess counts a turn as right also if it is right after "yes" to a read-back.
"""

import argparse
import re
import statistics
import tempfile
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

from rowtalk.kb_store.file_io.importer import import_file
from rowtalk.kb_store.file_io.sources import Source
from rowtalk.runtime import Assistant
from rowtalk.runtime.dialogs import read_dialogs
from rowtalk.runtime.evaluation.checks import grade_turn

NOW = datetime(2027, 3, 1, 7)
CONFIRMS_READ_BACKS = ("spider", "sparc", "cosql", "everyday")  # the other sets script their own answers


def list_files(name, data_directory, temporary_directory):
    """Yield (label, dialog file, KB path)."""
    if Path(name, "conversations.jsonl").exists():
        kb_path = Path(tempfile.mkdtemp(dir=temporary_directory), "kb.db")
        for table in Path(name).glob("*.csv"):
            import_file(kb_path, Source(table))
        yield name, Path(name, "conversations.jsonl"), kb_path
        return
    for path in sorted((data_directory / "eval" / name).glob("*.jsonl")):
        if name == "human":
            yield f"human {path.stem}", path, None
        elif name == "everyday":
            yield name, path, path.with_suffix(".db")
        else:
            yield name, path, data_directory / "spider" / "database" / path.stem / f"{path.stem}.sqlite"


def score_dialog(assistant, dialog, confirms, verbose):
    """Yield the counts and the reply of each checked turn."""
    session, utterances = assistant.scratch_session(kb=dialog.kb, now=dialog.now, defaults=dialog.defaults), []
    for turn in dialog.turns:
        utterances.append(turn.user)
        reply = session.reply(turn.user, position=turn.position)
        result = best = grade_turn(turn, reply)
        if confirms and session.state.pending:
            best = grade_turn(turn, session.reply("yes"))
        if result.grade is None:
            continue
        if verbose and result.failures:
            print(f"[{result.grade}] {' | '.join(utterances)}")
            print(f"    expected {turn.commands}, got {reply.commands}")
            print(f"    {reply.text[:200]}\n    {'; '.join(result.failures)[:200]}")
        counts = Counter({"turns": 1, result.grade: 1, "best guess": best.grade == "right"})
        counts.update(
            {
                "wrong writes": result.is_wrong_write,
                "speech with symbols": bool(re.search(r"[^\w\s.,?!'’:;-]|[\d_]", reply.speech)),
            }
        )
        if turn.status == "out_of_scope":
            counts.update({"unanswerable": 1, "refused": result.grade == "right"})
        yield counts, reply
    session.close()


def print_scores(label, counts, kinds, word_counts):
    shares = ", ".join(
        f"{name} {counts[name] / counts['turns']:.1%}" for name in ("right", "declined", "wrong", "best guess")
    )
    totals = ", ".join(f"{counts[name]:d} {name}" for name in ("wrong writes", "speech with symbols"))
    kind = min(kinds, key=lambda name: kinds[name]["right"] / kinds[name]["turns"])
    print(f"{label}: {counts['turns']} turns, {shares}")
    print(f"    refused {counts['refused']:d} of {counts['unanswerable']}; {totals}")
    print(f"    weakest kind {kind} {kinds[kind]['right']}/{kinds[kind]['turns']}")
    print(f"    median reply of {statistics.median(word_counts)} words")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", metavar="DATA", type=Path)
    parser.add_argument("sets", metavar="SET", nargs="+")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--verbose", action="store_true", help="print each failed turn")
    options = parser.parse_args()
    for name in options.sets:
        totals, kinds, word_counts = defaultdict(Counter), defaultdict(lambda: defaultdict(Counter)), defaultdict(list)
        with tempfile.TemporaryDirectory() as directory:
            for label, dialog_path, kb_path in list_files(name, options.data_directory, directory):
                with Assistant.open(kb_path, options.model, NOW, read_only=name in CONFIRMS_READ_BACKS) as assistant:
                    for dialog in read_dialogs(dialog_path):
                        for counts, reply in score_dialog(
                            assistant, dialog, name in CONFIRMS_READ_BACKS, options.verbose
                        ):
                            totals[label].update(counts)
                            kinds[label][dialog.kind].update(counts)
                            word_counts[label].append(len(reply.text.split()))
        for label, counts in totals.items():
            print_scores(label, counts, kinds[label], word_counts[label])


if __name__ == "__main__":
    main()
