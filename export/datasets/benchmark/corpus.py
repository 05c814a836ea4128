"""A benchmark's dialogs, whose values are single tokens, and the schema and lexicon that they imply."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.benchmark.edge.row_match import parse_number
from rowtalk.runtime.benchmark.manifest import Column, ColumnId, ColumnKind, Schema, Table
from rowtalk.runtime.dialogs import Cells, Dialog, Turn, read_dialogs
from rowtalk.runtime.evaluation.metrics import ENTITIES_FILE, read_entities

_MAX_CATEGORY_VALUES = 30
_MAX_NUMBER_LENGTH = 9  # characters; a longer number is a code, such as a phone number
_MIN_SERIES_ROWS = 3  # for each name, on average


@dataclass(frozen=True)
class Corpus:
    train: list[Dialog]
    dev: list[Dialog]
    entities: dict[str, list[str]]  # by column or type

    @classmethod
    def read_directory(cls, directory: Path) -> Self:
        train, dev = (_read_split(directory / f"{split}.jsonl") for split in ("train", "dev"))
        entities_path = directory / ENTITIES_FILE
        return cls(train, dev, read_entities(entities_path) if entities_path.exists() else {})

    def iterate_turns(self) -> Iterator[Turn]:
        return (turn for dialog in self.train for turn in dialog.turns)

    def iterate_results(self) -> Iterator[tuple[str, list[Cells]]]:
        """Yield the table name and rows of each training result. A search's query counts as a result of one row."""
        for dialog in self.train:
            yield from (dialog.results or {}).items()
        for search in (search for turn in self.iterate_turns() for search in turn.results):
            yield from ((search.table, search.rows), (search.table, [search.query]))

    @cached_property
    def reference_token_count(self) -> int:
        return sum(len(split_reference(turn)) for turn in self.iterate_turns())

    @cached_property
    def schema(self) -> Schema:
        results_by_table: dict[str, list[list[Cells]]] = {}
        for table_name, rows in self.iterate_results():
            if any(rows):
                results_by_table.setdefault(table_name, []).append(rows)
        if not results_by_table:
            raise RowtalkError("No training dialog has `results` with a row, so there is no table to learn.")
        return Schema(tuple(_infer_table(name, results) for name, results in results_by_table.items()))

    @cached_property
    def lexicon(self) -> dict[str, tuple[ColumnId, ...]]:
        """The columns of each listed entity, except one that the references mostly use as an ordinary word.

        A value that is in no row is never a gold entity. It is kept if references only ever repeat it after the user.
        """
        usage_counts = Counter(token for turn in self.iterate_turns() for token in set(split_reference(turn)))
        gold_counts = Counter(token for turn in self.iterate_turns() for token in turn.entities)
        introduced = {token for dialog in self.train for token in _iterate_system_introduced_tokens(dialog)}
        lexicon: dict[str, tuple[ColumnId, ...]] = {}
        for name, tokens in self.entities.items():
            column_ids = tuple(column_id for column_id in self._column_kinds if column_id[1] == name)
            for token in dict.fromkeys(tokens) if column_ids else ():
                if token not in introduced or 2 * gold_counts[token] >= usage_counts[token]:
                    lexicon[token] = lexicon.get(token, ()) + column_ids
        return lexicon

    @cached_property
    def open_class_values(self) -> frozenset[str]:
        """Names, addresses and other values outside category columns. A model may copy them, but not generate them."""
        return frozenset(
            token
            for token, column_ids in self.lexicon.items()
            if any(self._column_kinds[column_id] != "category" for column_id in column_ids)
        )

    @cached_property
    def _column_kinds(self) -> dict[ColumnId, ColumnKind]:
        return {(table.name, column.name): column.kind for table in self.schema.tables for column in table.columns}


def split_reference(turn: Turn) -> list[str]:
    return (turn.system or "").lower().split()


def _read_split(path: Path) -> list[Dialog]:
    dialogs = [dialog for dialog in read_dialogs(path) if dialog.turns]
    if not dialogs or any(turn.system is None for dialog in dialogs for turn in dialog.turns):
        raise RowtalkError(f"{path} needs dialogs, with a `system` reply in every turn.")
    return dialogs


def _iterate_system_introduced_tokens(dialog: Dialog) -> Iterator[str]:
    """Yield the tokens that a reference has before the user has said them."""
    user_tokens: set[str] = set()
    for turn in dialog.turns:
        user_tokens.update(turn.user.lower().split())
        yield from (token for token in split_reference(turn) if token not in user_tokens)


def _infer_table(name: str, results: list[list[Cells]]) -> Table:
    values: dict[str, set[str]] = {}
    for row in (row for rows in results for row in rows):
        for column, value in row.items():
            values.setdefault(column, set()).add(value)
    name_column, *others = values
    columns = Column(name_column, "name"), *(Column(column, _infer_kind(values[column])) for column in others)
    name_count = sum(len({row.get(name_column) for row in rows}) for rows in results)
    return Table(name, columns, is_series=sum(map(len, results)) >= _MIN_SERIES_ROWS * name_count)


def _infer_kind(values: set[str]) -> ColumnKind:
    number_count = sum(parse_number(value) is not None for value in values)
    if number_count > 0.9 * len(values) and max(map(len, values)) <= _MAX_NUMBER_LENGTH:
        return "number"
    return "category" if len(values) <= _MAX_CATEGORY_VALUES else "text"
