"""Runs `rowtalk replay` on files in the current directory."""

import json
from pathlib import Path

from chat_support import run_cli

NOW = "2027-03-01T07:00"
KB_SCRIPT = """
CREATE TABLE places (name, type, address, distance);
INSERT INTO places VALUES ('Zephra', 'gas station', '7 Quill Lane', '4 miles'),
    ('Tarnock', 'gas station', '8 Fern Way', '6 miles'), ('Mulvane', 'pharmacy', '2 Reed Row', '1 mile');
CREATE TABLE events (event, date, time);
CREATE TABLE chargers (name, latitude, longitude);
INSERT INTO chargers VALUES ('North Plug', 45.77, 4.84), ('South Plug', 45.70, 4.84);
"""


def write_dialog_file(*dialogs, name="d.jsonl"):
    lines = (dialog if isinstance(dialog, str) else json.dumps(dialog) for dialog in dialogs)
    Path(name).write_text("".join(f"{line}\n" for line in lines))


def run_replay(*options, source="d.jsonl"):
    return run_cli("replay", source, "--kb", "kb.db", "--now", NOW, *options)


def read_replies(name="out.jsonl"):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]
