"""The schema of a SQLite file, with column kinds inferred from the stored values."""

from dataclasses import dataclass
from typing import Literal

from rowtalk.kb_store.errors import RowtalkError

type ColumnKind = Literal["text", "number", "date", "time", "blob"]
type DateFormat = Literal["dmy", "mdy", "unix", "unix_ms"]


@dataclass(frozen=True, slots=True)
class Column:
    """`kind` is "number" for text such as "$4.50" too, and "date" for a date with a time of day."""

    name: str  # as the file spells it
    kind: ColumnKind
    is_primary_key: bool = False
    is_unique: bool = False  # no two sampled rows share a value
    is_category: bool = False  # at most 64 distinct short text values, or a 0/1 flag
    is_generated: bool = False
    is_stored_as_text: bool = False  # a number column whose cells are text
    has_time: bool = False  # a date column whose cells include a time of day
    unit: str | None = None  # the most common unit of a number column, as `parsing.units` names it
    examples: tuple[str, ...] = ()  # a few non-empty cells, which show the column's format
    date_format: DateFormat | None = None  # set if the cells need it: the order in 03/04/2027, or a Unix timestamp
    has_decimal_comma: bool = False  # a number column whose text cells are written as 1.234,5
    is_not_null: bool = False
    has_default: bool = False


@dataclass(frozen=True, slots=True)
class Table:
    name: str  # as the file spells it
    columns: tuple[Column, ...]
    is_view: bool = False
    has_rowid: bool = True
    coordinates: tuple[str, str] | None = None  # the names of the latitude and longitude columns

    def get_column(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        raise RowtalkError(f"The table {self.name} has no column {name}.")


@dataclass(frozen=True, slots=True)
class ForeignKey:
    table: str
    columns: tuple[str, ...]
    target_table: str
    target_columns: tuple[str, ...]
    is_declared: bool = True  # False if inferred from names and value overlap


@dataclass(frozen=True, slots=True)
class Schema:
    tables: tuple[Table, ...]
    foreign_keys: tuple[ForeignKey, ...] = ()
