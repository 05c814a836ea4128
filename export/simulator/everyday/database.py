"""Generates one variant of a bank file's database: names, column order, cell formats and rows."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from graphlib import TopologicalSorter
from random import Random

from rowtalk.export.simulator.everyday.bank_file import BankFile, ColumnDefinition, TableDefinition
from rowtalk.export.simulator.everyday.text_values import build_pool
from rowtalk.runtime.context.labels import singularize_noun
from rowtalk.runtime.query.tree import CellValue, ColumnReference

_NUMBER = re.compile(r"(?P<low>-?\d+(?:\.(?P<decimals>\d+))?)\.\.(?P<high>-?[\d.]+)(?: (?P<unit>\S+))?")
_DATE = re.compile(r"(?P<kind>date|datetime) (?:(?P<base>\w+)\+)?(?P<low>-?\d+)\.\.(?P<high>-?\d+)")
_NAMING_STYLES = ("snake", "snake", "snake", "pascal", "camel", "title", "title", "sentence", "upper")
_DATE_FORMATS = ("%Y-%m-%d",) * 7 + ("%d/%m/%Y", "%m/%d/%Y", "%d %b %Y")
_FLAG_VALUES = (("0", "1"),) * 4 + (("no", "yes"), ("No", "Yes"), ("No", "Yes"), ("false", "true"), ("N", "Y"))
_NULL_PROBABILITY = 0.25


@dataclass
class Database:
    """The mappings are by the bank file's table and column keys."""

    script: str = ""
    table_names: dict[str, str] = field(default_factory=dict)
    columns: dict[str, tuple[ColumnReference, ...]] = field(default_factory=dict)  # two for a first and a last name
    primary_keys: dict[str, ColumnReference] = field(default_factory=dict)
    foreign_keys: dict[tuple[str, str], ColumnReference] = field(default_factory=dict)  # by child and parent
    pools: dict[str, list[str]] = field(default_factory=dict)
    flags: dict[str, tuple[str, str]] = field(default_factory=dict)  # the stored false and true


@dataclass(frozen=True, slots=True)
class _StoredColumn:
    name: str
    cells: Sequence[CellValue]
    constraint: str = ""

    @property
    def declaration(self) -> str:
        types = {type(cell) for cell in self.cells}
        sql_type = "TEXT" if str in types else "REAL" if float in types else "INTEGER"
        return f'"{self.name}" {sql_type}{self.constraint}'


class DatabaseGenerator:
    """`literals` holds, by column key, the values that the dialogs name; they join the column's pool."""

    def __init__(self, bank_file: BankFile, literals: Mapping[str, Sequence[str]], now: datetime, random: Random):
        self._file = bank_file
        self._literals = literals
        self._now = now
        self._random = random
        self._style = random.choice(_NAMING_STYLES)
        self._date_format = random.choice(_DATE_FORMATS)
        self._flag_values = random.choice(_FLAG_VALUES)
        self._stores_units = random.random() < 0.35
        self._declares_keys = random.random() < 0.65
        self._prefixes_ids = random.random() < 0.4
        self._database = Database()
        self._row_ids: dict[str, range] = {}
        self._id_names: dict[str, str] = {}
        self._dates: dict[str, list[datetime]] = {}

    def generate_database(self) -> Database:
        order = TopologicalSorter({key: table.parents for key, table in self._file.tables.items()}).static_order()
        self._database.script = "".join(self._generate_table(self._file.tables[key]) for key in order)
        return self._database

    def _generate_table(self, table: TableDefinition) -> str:
        random, database = self._random, self._database
        base_name = random.choice(table.names)
        name = database.table_names[table.key] = self._format_name(base_name)
        row_noun = singularize_noun(base_name.replace("_", " ")).replace(" ", "_")
        self._id_names[table.key] = self._format_name(f"{row_noun}_id")
        row_count = table.row_count
        for column in filter(_has_pool, table.columns):
            pool = build_pool(column, self._literals.get(column.key, ()), row_count, random)
            database.pools[column.key] = pool
            if column.generator.startswith("*") and "@" not in column.generator:
                row_count = len(pool)
        groups = [self._generate_column(table, column, row_count) for column in table.columns]
        if random.random() < 0.4:
            random.shuffle(groups)
        stored = [*self._generate_keys(table, row_count), *(column for group in groups for column in group)]
        stored.sort(key=lambda column: "PRIMARY" not in column.constraint)
        rows = zip(*(column.cells for column in stored), strict=True)
        values = ",".join(f"({','.join(map(_format_cell, row))})" for row in rows)
        declarations = ", ".join(column.declaration for column in stored)
        return f'CREATE TABLE "{name}" ({declarations});\nINSERT INTO "{name}" VALUES {values};\n'

    def _generate_keys(self, table: TableDefinition, row_count: int) -> list[_StoredColumn]:
        database, name = self._database, self._database.table_names[table.key]
        keys = []
        if table.key not in self._row_ids and (len(self._file.tables) > 1 or self._random.random() < 0.35):
            id_name = self._id_names[table.key] if self._prefixes_ids else self._format_name("id")
            keys.append(self._generate_primary_key(table, id_name, 1, row_count))
        for parent in table.parents:
            target, ids = database.primary_keys[parent], self._row_ids[parent]
            # The last parent rows stay unreferenced, so that "never ordered" has an answer.
            cells = self._random.choices(ids[: len(ids) - max(len(ids) // 10, len(ids) > 6)], k=row_count)
            constraint = f' REFERENCES "{target.table}"("{target.column}")' if self._declares_keys else ""
            keys.append(_StoredColumn(self._id_names[parent], cells, constraint))
            database.foreign_keys[table.key, parent] = ColumnReference(name, self._id_names[parent])
        return keys

    def _generate_primary_key(self, table: TableDefinition, name: str, start: int, row_count: int) -> _StoredColumn:
        self._row_ids[table.key] = range(start, start + row_count)
        self._database.primary_keys[table.key] = ColumnReference(self._database.table_names[table.key], name)
        return _StoredColumn(name, self._row_ids[table.key], " PRIMARY KEY")

    def _generate_column(self, table: TableDefinition, column: ColumnDefinition, row_count: int) -> list[_StoredColumn]:
        base_name = self._random.choice(column.names)
        number = _NUMBER.fullmatch(column.generator)
        if number and (number["unit"] or "").isalpha() and not self._stores_units and self._random.random() < 0.7:
            base_name += f"_{number['unit'].lower()}"
        names = [self._format_name(name) for name in base_name.split("+")]
        table_name = self._database.table_names[table.key]
        self._database.columns[column.key] = tuple(ColumnReference(table_name, name) for name in names)
        if column.generator.startswith("serial "):
            return [self._generate_primary_key(table, names[0], int(column.generator.split()[1]), row_count)]
        cells = [
            None if column.is_nullable and self._random.random() < _NULL_PROBABILITY else cell
            for cell in self._generate_cells(column, row_count)
        ]
        if len(names) == 1:
            return [_StoredColumn(names[0], cells)]
        parts = [str(cell).split(" ", 1) for cell in cells]
        return [_StoredColumn(name, [part[index] for part in parts]) for index, name in enumerate(names)]

    def _generate_cells(self, column: ColumnDefinition, row_count: int) -> Sequence[CellValue]:
        random = self._random
        if number := _NUMBER.fullmatch(column.generator):
            return [self._generate_number(number) for _ in range(row_count)]
        if date := _DATE.fullmatch(column.generator):
            return self._generate_dates(column.key, date, row_count)
        if column.generator == "time":
            return [f"{random.randrange(7, 21):02}:{random.choice((0, 0, 15, 30, 45)):02}" for _ in range(row_count)]
        if column.generator == "flag":
            self._database.flags[column.key] = self._flag_values
            return [int(flag) if flag.isdigit() else flag for flag in random.choices(self._flag_values, k=row_count)]
        pool = self._database.pools[column.key]
        cells = [*pool[:row_count], *random.choices(pool, k=max(row_count - len(pool), 0))]
        if "@" not in column.generator or not column.generator.startswith("*"):
            random.shuffle(cells)  # otherwise the named values come first, where child rows reference them
        return cells

    def _generate_number(self, number: re.Match[str]) -> CellValue:
        low, high, unit = float(number["low"]), float(number["high"]), number["unit"]
        decimals = len(number["decimals"] or "")
        amount = (
            round(self._random.uniform(low, high), decimals) if decimals else self._random.randint(int(low), int(high))
        )
        if not unit or not self._stores_units:
            return amount
        if unit in ("$", "£", "€"):
            return f"{'-' * (amount < 0)}{unit}{abs(amount):,.{decimals}f}"
        return f"{amount}%" if unit == "%" else f"{amount} {unit}"

    def _generate_dates(self, key: str, date: re.Match[str], row_count: int) -> list[str]:
        low, high = int(date["low"]), int(date["high"])
        bases = self._dates[date["base"]] if date["base"] else [self._now] * row_count
        self._dates[key] = [base + timedelta(days=self._generate_day_offset(low, high)) for base in bases]
        date_format = "%Y-%m-%d %H:%M:%S" if date["kind"] == "datetime" else self._date_format
        return [moment.strftime(date_format) for moment in self._dates[key]]

    def _generate_day_offset(self, low: int, high: int) -> float:
        """In a range that includes 0, offsets are denser near 0, so that "yesterday" usually has rows."""
        if not low <= 0 <= high:
            return self._random.uniform(low, high)
        limit = low if self._random.uniform(low, high) < 0 else high
        return limit * math.pow(self._random.random(), 1.8)

    def _format_name(self, name: str) -> str:
        words = name.split("_")
        capitalized = ["ID" if word == "id" else word.capitalize() for word in words]
        return {
            "snake": name,
            "pascal": "".join(capitalized),
            "camel": words[0] + "".join(word.capitalize() for word in words[1:]),
            "title": " ".join(capitalized),
            "sentence": " ".join([capitalized[0], *words[1:]]),
            "upper": name.upper(),
        }[self._style]


def _has_pool(column: ColumnDefinition) -> bool:
    generator = column.generator
    return not (
        _NUMBER.fullmatch(generator) or _DATE.fullmatch(generator) or re.fullmatch(r"time|flag|serial \d+", generator)
    )


def _format_cell(cell: CellValue) -> str:
    if isinstance(cell, str):
        return "'" + cell.replace("'", "''") + "'"
    return "NULL" if cell is None else str(cell)
