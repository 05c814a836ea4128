"""Reads the files in bank/: table definitions, and dialogs in shorthand."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

BANK_DIRECTORY = Path(__file__).parent / "bank"
DEV_SCHEMAS = (
    "allotment", "bike_shop", "board_games", "charity", "choir", "electricity", "freelance_jobs", "language_school",
    "parcels", "pocket_money", "swim_log", "wine_cellar",
)  # fmt: skip
_TABLE_LINE = re.compile(r"= (?P<names>\S+) (?P<row_count>\d+)(?: > (?P<parents>.+))?")
_COLUMN_LINE = re.compile(r"(?:(?P<key>\w+)=)?(?P<names>[\w/+]+): (?P<generator>.+?)(?P<nullable> \?)?")


@dataclass(frozen=True, slots=True)
class ColumnDefinition:
    key: str  # identifies the column in shorthand; unique in the file
    names: tuple[str, ...]  # alternatives; "first_name+last_name" is two stored columns
    generator: str
    is_nullable: bool


@dataclass(frozen=True, slots=True)
class TableDefinition:
    names: tuple[str, ...]  # alternatives; the first identifies the table in shorthand
    row_count: int
    parents: tuple[str, ...]  # the tables that it has a foreign key to
    columns: tuple[ColumnDefinition, ...]

    @property
    def key(self) -> str:
        return self.names[0]


@dataclass(frozen=True, slots=True)
class WrittenTurn:
    line_number: int
    utterance: str
    shorthand: str


@dataclass(frozen=True)
class BankFile:
    name: str
    tables: dict[str, TableDefinition]  # by key; the first is the default table of `*`, `n` and `any`
    dialogs: tuple[tuple[WrittenTurn, ...], ...]

    @cached_property
    def column_tables(self) -> dict[str, str]:
        """The table key of each column key."""
        return {column.key: table.key for table in self.tables.values() for column in table.columns}

    def get_ancestors(self, table_key: str) -> set[str]:
        """Return the tables that `table_key` references, directly or transitively."""
        parents = self.tables[table_key].parents
        return set(parents).union(*map(self.get_ancestors, parents))


def read_bank(split: str) -> list[BankFile]:
    """Read the files of `split`, which is "train" or "dev"."""
    if split not in ("train", "dev"):
        raise ValueError(f'split must be "train" or "dev", not {split!r}')
    paths = sorted(BANK_DIRECTORY.glob("*.txt"))
    return [
        parse_bank_file(path.stem, path.read_text(encoding="utf-8"))
        for path in paths
        if (path.stem in DEV_SCHEMAS) == (split == "dev")
    ]


def parse_bank_file(name: str, text: str) -> BankFile:
    headers: list[tuple[re.Match[str], list[ColumnDefinition]]] = []
    dialogs: list[list[WrittenTurn]] = []
    for line_number, line in enumerate(text.splitlines(), start=1):
        if "|" in line:
            if not line.startswith("+"):
                dialogs.append([])
            dialogs[-1].append(WrittenTurn(line_number, *line.removeprefix("+").split("|", 1)))
        elif header := _TABLE_LINE.fullmatch(line):
            headers.append((header, []))
        elif column := _COLUMN_LINE.fullmatch(line):
            names = tuple(column["names"].split("/"))
            key = column["key"] or names[0]
            headers[-1][1].append(ColumnDefinition(key, names, column["generator"], bool(column["nullable"])))
        elif line:
            raise ValueError(f"{name}.txt:{line_number}: expected a table, a column or a turn, not {line!r}")
    tables = [
        TableDefinition(
            tuple(header["names"].split("/")),
            int(header["row_count"]),
            tuple((header["parents"] or "").split()),
            tuple(columns),
        )
        for header, columns in headers
    ]
    keys = [table.key for table in tables] + [column.key for table in tables for column in table.columns]
    if duplicates := {key for key in keys if keys.count(key) > 1}:
        raise ValueError(f"{name}.txt: duplicate keys {sorted(duplicates)}")
    return BankFile(name, {table.key: table for table in tables}, tuple(map(tuple, dialogs)))
