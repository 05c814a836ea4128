"""A small KB, and helpers that run the command line."""

import json
import os
import shutil
import sqlite3
import sysconfig
from contextlib import closing

from click.testing import CliRunner

from rowtalk.cli_chat.main import main

ROWTALK = shutil.which("rowtalk", path=sysconfig.get_path("scripts")) or shutil.which("rowtalk")
NOW = "2027-03-03T09:00"
ASK_ADDRESS = "what is the address of Orvanta?"
ADDRESS = "44 Kestrel Road"
ADD_EVENT = "schedule a haircut for tomorrow at 4pm"

_TABLES = f"""
CREATE TABLE places (name, type, address, distance, traffic);
INSERT INTO places VALUES ('Orvanta', 'gas station', '{ADDRESS}', '2 miles', 'no traffic'),
    ('Bellwether', 'coffee shop', '9 Loom Street', '1 mile', 'heavy traffic');
CREATE TABLE weather (location, date, condition, low, high);
INSERT INTO weather VALUES ('Tolby', '2027-03-04', 'rain', '41F', '50F'), ('Marsk', '2027-03-04', 'snow', '20F', '29F');
CREATE TABLE events (event, date, time, party, room, agenda);
INSERT INTO events VALUES ('dentist appointment', '2027-03-05', '11 am', '', '', '');
"""


def create_car_kb(directory):
    path = directory / "car.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(_TABLES)
    return path


def execute_sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def run_cli(*arguments, lines=(), env=None):
    """Run the command in this process. A line is text, bytes, or a request to send as JSON."""
    texts = (json.dumps(line) if isinstance(line, dict) else line for line in lines)
    piped = b"".join((text if isinstance(text, bytes) else text.encode()) + b"\n" for text in texts)
    return CliRunner().invoke(main, list(map(str, arguments)), input=piped, env=env, catch_exceptions=False)


def create_clean_environment(home):
    """Return an environment without CI, the telemetry switch or XDG directories."""
    inherited = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH") if name in os.environ}
    return inherited | {"HOME": str(home), "TERM": "xterm", "PYTHONDONTWRITEBYTECODE": "1"}


def execute_script(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
