"""Generates random databases with the four role tables."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from rowtalk.export.simulator.names import NameGenerator
from rowtalk.export.simulator.role_values import ROLE_COLUMNS, find_category, get_categories, get_event_samples
from rowtalk.runtime.dialogs import Cells, Tables

_MISSING_TABLE_RATE = 0.04
_MISSING_COLUMN_RATE = 0.06
_MISSING_CELL_RATE = 0.015
_COORDINATE_RATE = 0.25
_EXTENDED_CALENDAR_RATE = 0.5
_REQUIRED_COLUMNS = frozenset({"name", "event", "date", "time", "location", "latitude", "longitude"})
_RECURRENCES = ("RRULE:FREQ=WEEKLY", "RRULE:FREQ=WEEKLY", "RRULE:FREQ=WEEKLY;INTERVAL=2", "RRULE:FREQ=MONTHLY")


@dataclass(frozen=True)
class RoleDatabase:
    tables: Tables
    complete_tables: Tables  # before tables, columns and cells were removed; places always have a distance here
    now: datetime
    defaults: dict[str, str]
    position: tuple[float, float] | None  # set if a table has coordinates


def generate_now(rng: random.Random) -> datetime:
    return datetime(2026, 1, 1, rng.randint(6, 20), rng.choice((0, 10, 45))) + timedelta(rng.randrange(1000))


def generate_role_database(
    rng: random.Random,
    now: datetime | None = None,
    required_rows: Mapping[str, Sequence[Mapping[str, str]]] | None = None,
) -> RoleDatabase:
    """Return random role tables, of which a table, a column or a cell is sometimes missing.

    `required_rows` holds partial rows by table, such as `{"places": [{"type": "pharmacy"}]}`. Each becomes a row whose
    other cells are random, and its table and columns are never removed. A weather row's `location` gets a whole
    forecast, and its other cells replace those of one day. A table that is listed with no rows is kept too.
    """
    return DatabaseGenerator(rng, now or generate_now(rng)).generate_database(required_rows or {})


class DatabaseGenerator:
    def __init__(self, rng: random.Random, now: datetime) -> None:
        self._rng, self._now, self._names = rng, now, NameGenerator(rng)

    def generate_database(self, required_rows: Mapping[str, Sequence[Mapping[str, str]]]) -> RoleDatabase:
        rng = self._rng
        required = {role: required_rows.get(role, ()) for role in ROLE_COLUMNS}
        complete = {role: self._generate_businesses(role, required[role]) for role in ("places", "restaurants")}
        complete["weather"] = self._generate_forecasts(required["weather"])
        complete["events"] = self._generate_events(required["events"], [*complete["places"], *complete["restaurants"]])
        position = (round(rng.uniform(-55, 60), 4), round(rng.uniform(-170, 170), 4))
        has_coordinates = rng.random() < _COORDINATE_RATE and not any("distance" in row for row in required["places"])
        tables: Tables = {}
        for role in rng.sample(list(complete), len(complete)):
            if role not in required_rows and len(tables) > 1 and rng.random() < 2 * _MISSING_TABLE_RATE:
                continue
            tables[role] = self._remove_cells(complete[role], {column for row in required[role] for column in row})
            if has_coordinates and (role == "places" or (role == "restaurants" and rng.random() < 0.6)):
                for row in tables[role]:
                    row.pop("distance", None)
                    row["latitude"] = f"{position[0] + rng.gauss(0, 0.04):.5f}"
                    row["longitude"] = f"{position[1] + rng.gauss(0, 0.05):.5f}"
        has_default = "weather" in tables and rng.random() < 0.55
        defaults = {"weather.location": rng.choice(complete["weather"])["location"]} if has_default else {}
        return RoleDatabase(tables, complete, self._now, defaults, position if has_coordinates else None)

    def generate_text(self, role: str, column: str) -> str:
        """Return a random cell of an open-ended text column."""
        rng, names = self._rng, self._names
        match column:
            case "location" if role == "weather":
                return names.generate_town()
            case "name" | "location":
                category = rng.choice(get_categories("restaurants", "food") + get_categories("places", "type"))
                return names.generate_business(category.forms.get("endings", ()) if role != "restaurants" else ())
            case "event":
                title, word = rng.choice(get_event_samples("event")), names.generate_word()
                return rng.choice((*[title] * 14, f"{word} {title.split()[-1]}", title.capitalize(), title.title()))
            case "party" if rng.random() < 0.6:
                return names.generate_person()
            case "address":
                return names.generate_address()
            case "phone":
                return names.generate_code(rng.choice(("00000 000000", "000-000-0000", "+00 00 0000000")))
            case "postcode":
                return names.generate_code(rng.choice(("AA0 0AA", "00000", "A00 0AA")))
        return rng.choice(get_event_samples(column))

    def _remove_cells(self, rows: list[Cells], required_columns: set[str]) -> list[Cells]:
        rng = self._rng
        optional = [column for column in rows[0] if column not in _REQUIRED_COLUMNS and column not in required_columns]
        removed = rng.choice(optional) if optional and rng.random() < _MISSING_COLUMN_RATE else None
        return [
            {
                column: "" if column in optional and rng.random() < _MISSING_CELL_RATE else cell
                for column, cell in row.items()
                if column != removed
            }
            for row in rows
        ]

    def _sample_spellings(self, role: str, column: str, required: Sequence[Mapping[str, str]]) -> list[str]:
        """Return the values that one table holds, each in one spelling and repeated by its weight."""
        rng = self._rng
        ranked = sorted(get_categories(role, column), key=lambda one: -(rng.random() ** (1 / one.weight**2)))
        fixed = {find_category(role, column, row[column]): row[column] for row in required if column in row}
        uses_first_spelling = rng.random() < 0.6
        capitalizes = column == "food" and rng.random() < 0.5
        spellings = []
        for category in ranked[: rng.randint(5, 14)]:
            spelling = category.spellings[0] if uses_first_spelling else rng.choice(category.spellings)
            spellings += [fixed.get(category, spelling.title() if capitalizes else spelling)] * category.weight
        return spellings

    def _generate_businesses(self, role: str, required: Sequence[Mapping[str, str]]) -> list[Cells]:
        rng = self._rng
        spellings = {column: self._sample_spellings(role, column, required) for column in ROLE_COLUMNS[role]}
        unit = rng.choice(("miles", "miles", "miles", "km", "mi"))
        kind_column = ROLE_COLUMNS[role][1]
        rows: list[Cells] = []
        for fixed in (*required, *[{}] * (120 if rng.random() < 0.04 else rng.randint(14, 45))):
            row = {"name": ""}
            for column in ROLE_COLUMNS[role][1:]:
                if column == "distance":
                    row[column] = f"{round(rng.uniform(0.5, 4) ** 2, rng.choice((0, 1))) or 1:g} {unit}"
                else:
                    row[column] = rng.choice(spellings[column] or [self.generate_text(role, column)])
            kind = fixed.get(kind_column, row[kind_column])
            category = find_category(role, kind_column, kind)
            suffixes = category.forms.get("endings", ()) if category else ()
            row["name"] = self._names.generate_business(suffixes, [other["name"] for other in rows])
            if kind in ("home", "work", "office") and all(other[kind_column] != kind for other in rows):
                row["name"] = kind.capitalize()
            rows.append(row | dict(fixed))
        rng.shuffle(rows)
        return rows

    def _generate_forecasts(self, required: Sequence[Mapping[str, str]]) -> list[Cells]:
        rng = self._rng
        conditions = self._sample_spellings("weather", "condition", required)
        unit, day_count = rng.choice(("F", "F", "°F", "°C", "C", "")), rng.choice((7, 7, 7, 7, 5, 10, 14))
        towns = [row["location"] for row in required if "location" in row]
        towns += [self._names.generate_town() for _ in range(rng.choice((1, 3, 4, 5, 5, 6)))]
        rows = []
        for town in dict.fromkeys(towns):
            for offset in range(day_count):
                low = rng.randint(-3, 22) if "C" in unit else rng.randint(20, 70)
                day = (self._now + timedelta(offset)).date().isoformat()
                cells = (town, day, rng.choice(conditions), f"{low}{unit}", f"{low + rng.randint(4, 20)}{unit}")
                rows.append(dict(zip(ROLE_COLUMNS["weather"], cells, strict=True)))
        unchanged = rng.sample(rows, len(rows))
        for fixed in required:
            keys = [column for column in ("location", "date") if column in fixed]
            if row := next((row for row in unchanged if all(row[key] == fixed[key] for key in keys)), None):
                unchanged.remove(row)
                row.update(fixed)
            else:
                rows.append(rng.choice(rows) | dict(fixed))
        return rows

    def _generate_events(self, required: Sequence[Mapping[str, str]], venues: list[Cells]) -> list[Cells]:
        rng = self._rng
        uses_24_hours, day_count = rng.random() < 0.3, rng.choice((4, 7, 7, 14, 30))
        is_extended = rng.random() < _EXTENDED_CALENDAR_RATE or any(
            column in row for row in required for column in ("end_time", "location", "recurrence")
        )
        rows: list[Cells] = []
        for fixed in (*required, *[{}] * rng.randint(7, 22)):
            minutes = rng.randint(7, 20) * 60 + rng.choice((0, 0, 0, 30, 30, 15, 45))
            title = (
                rng.choice(get_event_samples("task")) if rng.random() < 0.1 else self.generate_text("events", "event")
            )
            row = {
                "event": rng.choice(rows)["event"] if rows and rng.random() < 0.14 else title,
                "date": (self._now + timedelta(rng.randint(-1, day_count))).date().isoformat(),
                "time": _format_clock(minutes, uses_24_hours),
            }
            for column in ("party", "room", "agenda"):
                row[column] = "" if rng.random() < 0.3 else self.generate_text("events", column)
            if is_extended:
                end = _format_clock(minutes + rng.choice((30, 60, 60, 90, 120)), uses_24_hours)
                row["end_time"] = end if rng.random() < 0.7 and "time" not in fixed else ""
                row["location"] = rng.choice(venues)[rng.choice(("name", "name", "address"))] * (rng.random() < 0.6)
                row["recurrence"] = rng.choice(_RECURRENCES) if rng.random() < 0.12 else ""
            rows.append(row | dict(fixed))
        return rows


def _format_clock(minutes: int, uses_24_hours: bool) -> str:
    hour, minute = divmod(minutes, 60)
    if uses_24_hours:
        return f"{hour:02}:{minute:02}"
    return f"{(hour - 1) % 12 + 1}{f':{minute:02}' if minute else ''} {'am' if hour < 12 else 'pm'}"
