"""Time per turn of `rowtalk replay`, against one session answering the same dialogs in sequence."""

import argparse
import json
import time
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from replay_workload import NOW, run_replay, write_dialogs, write_kb

from rowtalk.runtime import Assistant
from rowtalk.runtime.dialogs import read_dialogs


def answer_in_sequence(path, kb):
    """Only the turns are timed: no start-up, parsing, checking or output, all of which replay's time includes."""
    dialogs, replies = list(read_dialogs(path)), []
    with Assistant.open(kb, now=datetime.fromisoformat(NOW)) as assistant:
        start = time.perf_counter()
        for dialog in dialogs:
            session = assistant.scratch_session(defaults=dialog.defaults)
            replies += [session.reply(turn.user, position=turn.position).text for turn in dialog.turns]
            session.close()
        return time.perf_counter() - start, replies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dialogs", type=int, default=2_000)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        directory = Path(name)
        kb, dialogs, out = write_kb(directory), write_dialogs(directory, options.dialogs), directory / "out.jsonl"
        sequence, expected = answer_in_sequence(dialogs, kb)
        turns = len(expected)
        print(f"{options.dialogs:,} dialogs, {turns:,} turns")
        print(f"one session      {1000 * sequence / turns:6.2f} ms a turn")
        for jobs in sorted({1, options.jobs}):
            seconds, _ = run_replay(dialogs, kb, "--jobs", str(jobs), "--out", out)
            replies = [json.loads(line)["text"] for line in out.read_bytes().splitlines()]
            differing = sum(reply != expected_reply for reply, expected_reply in zip(replies, expected, strict=True))
            print(
                f"replay --jobs {jobs}  {1000 * seconds / turns:6.2f} ms a turn, "
                f"{sequence / seconds:.1f} times as fast, {differing} replies differ"
            )


if __name__ == "__main__":
    main()
