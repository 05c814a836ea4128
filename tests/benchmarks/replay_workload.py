"""The dialogs, the KB and the command line that the replay benchmarks share."""

import json
import os
import subprocess
import sysconfig
import time
from itertools import cycle, islice
from pathlib import Path

CONVERSATIONS = Path(__file__).parents[1] / "conversations" / "dev"
ROWTALK = Path(sysconfig.get_path("scripts"), "rowtalk")
NOW = "2027-03-01T07:00"


def write_kb(directory):
    for table in sorted(CONVERSATIONS.glob("*.csv")):
        subprocess.run([ROWTALK, "kb", "import", directory / "kb.db", table], check=True, capture_output=True)
    return directory / "kb.db"


def write_dialogs(directory, count):
    """The development conversations, repeated under new ids."""
    lines = (CONVERSATIONS / "conversations.jsonl").read_text(encoding="utf-8").splitlines()
    path = directory / f"{count}.jsonl"
    with path.open("w", encoding="utf-8") as file:
        for number, dialog in enumerate(islice(cycle(map(json.loads, lines)), count)):
            file.write(json.dumps({**dialog, "id": f"{dialog['id']}-{number}"}) + "\n")
    return path


def run_replay(dialogs, kb, *options):
    """Seconds for the whole command, start-up included, and the peak megabytes of its largest process (on Linux)."""
    command = [ROWTALK, "replay", dialogs, "--kb", kb, "--now", NOW, "--min", "passed=0", *options]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit("rowtalk replay failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024
