"""The demo KBs: model-written rows, with dates relative to the current day."""

import csv
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from rowtalk.cli_chat.chat.user_files import ensure_user_file

DEMO_TOWN = "Averly"
_ASSETS = Path(__file__).parents[1] / "assets"
_TABLES = ("places", "weather", "events", "restaurants")
_DATED_TABLES = ("weather", "events")


@contextmanager
def provide_car_demo(today: date) -> Iterator[Path]:
    """Yield the user's persistent copy, or a temporary one if the data directory is not writable."""
    try:
        path = ensure_user_file("demo.db")
        prepare_car_demo(path, today)
    except (OSError, sqlite3.Error) as error:
        click.echo(f"The demo KB cannot be stored ({error}). Changes last until this chat ends.", err=True)
    else:
        yield path
        return
    with TemporaryDirectory(prefix="rowtalk-") as directory:
        path = Path(directory, "demo.db")
        prepare_car_demo(path, today)
        yield path


@contextmanager
def provide_shop_demo(today: date) -> Iterator[Path]:
    """Yield a temporary database, whose last order is dated `today`."""
    with TemporaryDirectory(prefix="rowtalk-") as directory:
        path = Path(directory, "shop.db")
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.executescript("BEGIN;" + (_ASSETS / "demo_shop.sql").read_text(encoding="utf-8"))
            (last_day,) = connection.execute("SELECT max(date) FROM orders").fetchone()
            offset = today - date.fromisoformat(last_day)
            connection.execute("UPDATE orders SET date = date(date, ?)", (f"{offset.days} days",))
        yield path


def prepare_car_demo(path: Path, today: date) -> None:
    """Create the demo, or shift its dates to `today`. The file's user_version is the ordinal of its base date."""
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("BEGIN IMMEDIATE")
        (base_ordinal,) = connection.execute("PRAGMA user_version").fetchone()
        if base_ordinal == today.toordinal():
            return
        if base_ordinal:
            for table in _DATED_TABLES:
                _shift_dates(connection, table, date.fromordinal(base_ordinal), today)
        else:
            for table in _TABLES:
                _create_table(connection, table, today)
        connection.execute(f"PRAGMA user_version = {today.toordinal()}")


def _read_rows(table: str, base_date: date) -> list[dict[str, str]]:
    """In the packaged files, a date is a number of days after `base_date`."""
    with (_ASSETS / f"demo_{table}.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    if table in _DATED_TABLES:
        return [row | {"date": (base_date + timedelta(int(row["date"]))).isoformat()} for row in rows]
    return rows


def _create_table(connection: sqlite3.Connection, table: str, today: date) -> None:
    rows = _read_rows(table, today)
    connection.execute(f"CREATE TABLE {table} ({', '.join(f'{column} TEXT' for column in rows[0])})")
    connection.executemany(f"INSERT INTO {table} VALUES ({', '.join(f':{column}' for column in rows[0])})", rows)


def _shift_dates(connection: sqlite3.Connection, table: str, base_date: date, today: date) -> None:
    """Shift only unmodified demo rows. A row that the user added or changed keeps its date."""
    stored_columns = {name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", (table,))}
    original_rows = _read_rows(table, base_date)
    if not original_rows[0].keys() <= stored_columns:
        return  # the user has replaced the table
    is_unmodified = " AND ".join(f"{column} = :{column}" for column in original_rows[0])
    connection.executemany(
        f"UPDATE {table} SET date = :new_date WHERE rowid = :rowid AND {is_unmodified}",
        [
            original | {"rowid": rowid, "new_date": shifted["date"]}
            for rowid, (original, shifted) in enumerate(zip(original_rows, _read_rows(table, today), strict=True), 1)
        ],
    )
