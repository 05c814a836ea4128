"""The cost of late turns against early ones, and resident memory, in one endless conversation (on Linux)."""

import argparse
import resource
import statistics
import time
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from replay_workload import CONVERSATIONS, NOW, write_kb

from rowtalk.runtime import Assistant
from rowtalk.runtime.dialogs import read_dialogs


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    dialogs = read_dialogs(CONVERSATIONS / "conversations.jsonl")
    # With no new events, each round meets the same KB.
    texts = [turn.user for dialog in dialogs if dialog.kind != "add-event" for turn in dialog.turns]
    medians, memory = [], []
    now = datetime.fromisoformat(NOW)
    with TemporaryDirectory() as folder, Assistant.open(write_kb(Path(folder)), now=now) as assistant:
        session = assistant.session()
        while session.state.turn < parser.parse_args().turns:
            times = []
            for text in texts:
                started = time.process_time()
                session.reply(text)
                times.append(time.process_time() - started)
            medians.append(statistics.median(times))
            memory.append(resident_megabytes())
    tenth = max(1, len(medians) // 10)
    early, late = statistics.median(medians[1:][:tenth]), statistics.median(medians[-tenth:])
    print(f"{session.state.turn:,} turns: one of the last tenth costs {late / early:.2f} times one of the first")
    print(f"resident memory: {memory[tenth]:.1f} MB after a tenth, {memory[-1]:.1f} MB at the end")
    print(f"a dump takes {len(session.dump()) / 1000:.0f} kB")


if __name__ == "__main__":
    main()
