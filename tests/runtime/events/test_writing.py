"""Committing, lapsing and undoing writes."""

import os
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import msgspec
import pytest
from calendar_support import EVENTS, Calendar

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.events.plan import StaleWriteError, UndoRecord, WritePlan
from rowtalk.runtime.events.writing import apply_plan, undo_write

GUESTS = """CREATE TABLE events (id INTEGER PRIMARY KEY, event, date, time, attachment BLOB, slug AS (upper(event)));
CREATE TABLE guests (event_id REFERENCES events ON DELETE {action}, name);
INSERT INTO events VALUES (7, 'dentist', '2027-03-03', '9:30 am', x'00ff'); INSERT INTO guests VALUES (7, 'Ada');"""
WRITER = """
import itertools, sys
from calendar_support import Calendar
from rowtalk.kb_store.knowledge_base import KnowledgeBase
calendar = Calendar(KnowledgeBase.open(sys.argv[1]))
for count in itertools.count(1):
    calendar.apply_command('change where event = "swimming" and date >= "March 9" and recurrence is not empty'
                           ' order by date limit 1 set title "moved"')
    print(count, flush=True)
"""


def run_script(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    return path


def round_trip(value):
    return msgspec.json.decode(msgspec.json.encode(value), type=type(value))


def test_plan_lapses_if_its_row_changed(tmp_path):
    path = run_script(tmp_path / "kb.db", EVENTS)
    with Calendar(KnowledgeBase.open(path)) as calendar:
        plan = round_trip(calendar.plan_command('cancel all where date = "tomorrow"'))
        run_script(path, "UPDATE events SET room = '4' WHERE event = 'review'")
        with pytest.raises(StaleWriteError):
            apply_plan(plan, calendar.context)
        assert len(calendar.read_rows()) == 4


@pytest.mark.parametrize(
    ("command", "outside_write"),
    [
        ('add title "call" when "noon"', "UPDATE events SET room = '4' WHERE event = 'call'"),
        ('change where event = "dentist" set when "Friday"', "DELETE FROM events WHERE event = 'dentist'"),
        ('cancel where event = "conference"', "INSERT INTO events (event) VALUES ('takes the rowid')"),
    ],
)
def test_undo_is_refused_after_an_outside_change(tmp_path, command, outside_write):
    path = run_script(tmp_path / "kb.db", EVENTS)
    with Calendar(KnowledgeBase.open(path)) as calendar:
        record = calendar.apply_command(command)
        run_script(path, outside_write)
        expected = calendar.read_rows()
        with pytest.raises(StaleWriteError):
            undo_write(record, calendar.context)
        assert calendar.read_rows() == expected


@pytest.mark.parametrize(("action", "expected_guests"), [("CASCADE", []), ("SET NULL", [(None, "Ada")])])
def test_undo_restores_blobs_and_the_rows_of_a_foreign_key_action(action, expected_guests):
    with Calendar(GUESTS.format(action=action)) as calendar:
        expected = calendar.read_rows(), calendar.read_rows(table="guests")
        record = calendar.apply_command("cancel")
        assert calendar.read_rows("*", "guests") == expected_guests
        undo_write(round_trip(record), calendar.context)
        assert (calendar.read_rows(), calendar.read_rows(table="guests")) == expected


def test_violated_constraint_writes_nothing():
    with Calendar(
        GUESTS.format(action="RESTRICT") + "INSERT INTO events (event, date) VALUES ('x', '2027-03-02')"
    ) as calendar:
        with pytest.raises(RowtalkError):
            calendar.apply_command("cancel all")
        assert len(calendar.read_rows()) == 2


def generate_command(rng):
    title = rng.choice(["dentist", "review", "swimming", "conference", "call"])
    day = rng.choice(["tomorrow", "Friday", "March 16", "every Thursday", "every weekday", "March 8 to 10"])
    time = rng.choice(["9 am", "from 2 to 3 pm", "all day", "11 pm to 1 am"])
    condition = rng.choice([f'event = "{title}"', 'date = "tomorrow"', f'event = "{title}" and date > "March 8"'])
    target = rng.choice([f"all where {condition}", f"where {condition} order by date limit 1"])
    change = rng.choice([f'when "{day}"', f'when "{time}"', 'later "a day"', 'title "call"', 'party "Noor"'])
    return rng.choice(
        [f'add title "{title}" when "{day}" when "{time}"', f"change {target} set {change}", f"cancel {target}"]
    )


def test_undoing_everything_restores_the_rows_in_300_random_sequences():
    write_count = 0
    with Calendar() as calendar:
        for seed in range(300):
            rng = random.Random(seed)
            stack: list[tuple[UndoRecord, list]] = []
            for step in range(10):
                if stack and (step >= 5 or rng.random() < 0.2):
                    record, expected = stack.pop()
                    undo_write(record, calendar.context)
                    assert calendar.read_rows() == expected, seed
                elif step < 5 and isinstance(plan := calendar.plan_command(generate_command(rng)), WritePlan):
                    rows = calendar.read_rows()
                    stack.append((round_trip(apply_plan(round_trip(plan), calendar.context)), rows))
                    write_count += 1
            assert not stack
    assert write_count > 750


@pytest.mark.parametrize("confirmed_count", [1, 6])
def test_kill_loses_no_confirmed_write_and_leaves_no_partial_one(tmp_path, confirmed_count):
    """Each write of the child excludes one occurrence and inserts its replacement."""
    path = run_script(tmp_path / "kb.db", EVENTS)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", WRITER, path], stdout=subprocess.PIPE, env=environment) as child:
        lines = [child.stdout.readline() for _ in range(confirmed_count)]
        child.kill()
        lines += child.stdout.readlines()
    with Calendar(KnowledgeBase.open(path)) as calendar:
        rows = calendar.read_rows("event, recurrence")
    moved_count = sum(title == "moved" for title, _ in rows)
    assert int(lines[-1]) <= moved_count <= int(lines[-1]) + 1
    assert dict(rows)["swimming"].count(",") + 1 == moved_count
