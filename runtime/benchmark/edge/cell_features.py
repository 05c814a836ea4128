"""Encodes the query, row and cell memory for `edge`. A cell is its column plus features; its text is not embedded."""

from collections.abc import Sequence

import numpy as np

from rowtalk.runtime.benchmark.edge import feature_ids
from rowtalk.runtime.benchmark.edge.feature_ids import FEATURES_PER_CELL, get_bucket_id
from rowtalk.runtime.benchmark.edge.row_match import CellFeatures, RowMatch, UserConstraints, parse_number
from rowtalk.runtime.benchmark.edge.schema_memory import SchemaMemory
from rowtalk.runtime.benchmark.manifest import Table
from rowtalk.runtime.benchmark.searches import ProvidedSearch
from rowtalk.runtime.benchmark.state import TurnInput
from rowtalk.runtime.benchmark.strategy import Cell
from rowtalk.runtime.model.ports import Ints
from rowtalk.runtime.reply import Row

_FIELD_COUNT = 3 + FEATURES_PER_CELL  # row, column slot, category value slot, features
_PADDING = (0,) * _FIELD_COUNT
_MIN_STEM_LENGTH = 4
_MENTION_FEATURES = {  # by whether the user said it, and whether that was before this turn
    (True, False): feature_ids.IN_UTTERANCE,
    (True, True): feature_ids.IN_EARLIER_UTTERANCE,
    (False, False): feature_ids.IN_LAST_REPLY,
    (False, True): feature_ids.IN_EARLIER_REPLY,
}


class CellEncoder:
    """Encodes the searches of one turn. Row 0 is padding, and each search is a row before those of its results."""

    def __init__(self, turn: TurnInput, schema_memory: SchemaMemory, *, has_row_match_features: bool) -> None:
        self._turn, self._schema_memory = turn, schema_memory
        self._constraints = UserConstraints(turn) if has_row_match_features else None
        self._mentions: dict[str, set[int]] = {}
        self._user_words: set[str] = set()
        for token, age in zip(turn.history, turn.ages, strict=True):
            if token.is_user:
                self._user_words.update(token.words)
            if token.columns:
                self._mentions.setdefault(token.text, set()).add(_MENTION_FEATURES[token.is_user, age > 1])
        # With prefixes, "moderately" and "museums" overlap the values moderate and museum.
        prefixes = {word[:end] for word in self._user_words for end in range(_MIN_STEM_LENGTH, len(word))}
        self._user_stems = self._user_words | prefixes
        self._cells: list[Cell] = []
        self._fields: list[int] = []
        self._queries = [0]

    def encode_searches(self) -> tuple[list[Cell], Ints, Ints]:
        """Return the cells, the `cells` port and the `queries` port."""
        for index, search in enumerate(self._turn.searches, 1):
            self._add_search(search, len(self._turn.searches) - index)
        fields = np.array(self._fields or _PADDING, np.int32).reshape(-1, _FIELD_COUNT)
        return self._cells, fields, np.array(self._queries, np.int32)

    def _add_search(self, search: ProvidedSearch, recency: int) -> None:
        query_row, rows = len(self._queries), self._select_rows(search)
        match = RowMatch(search.table, rows, self._constraints) if self._constraints else None
        has_many_rows = len(search.rows) > feature_ids.MANY_ROWS_THRESHOLD
        features = [
            feature_ids.PROVIDED,
            feature_ids.SEARCH,
            get_bucket_id(feature_ids.SEARCH_AGES, self._turn.number - search.turn_number),
            get_bucket_id(feature_ids.SEARCH_RECENCIES, recency),
            feature_ids.MANY_ROWS if has_many_rows else get_bucket_id(feature_ids.ROW_COUNTS, len(search.rows)),
            get_bucket_id(feature_ids.MATCHING_ROW_COUNTS, len(match.best_indices if match else search.rows)),
            *(match.search_features if match else ()),
        ]
        self._queries.append(query_row)
        self._add_cell(Cell(search), features)
        for column, value in search.conditions.items():
            features = [feature_ids.CONDITION, *self._mentions.get(value, ()), 0 if value else feature_ids.EMPTY]
            self._add_cell(Cell(search, column, None, value), features)
        match_features, ranks = match.get_cell_features() if match else {}, _rank_numbers(search.table, rows)
        for position, row in enumerate(rows):
            self._queries.append(query_row)
            self._add_row(search, position, row, match_features, ranks)

    def _select_rows(self, search: ProvidedSearch) -> Sequence[Row]:
        """Of a series, keep the names that were mentioned, else those mentioned in part, else each name's first row."""
        if not search.table.is_series:
            return search.rows
        named_rows = [(row.cells[search.table.name_column], row) for row in search.rows]
        return (
            [row for name, row in named_rows if name in self._mentions]
            or [row for name, row in named_rows if not self._user_words.isdisjoint(name.split("_"))]
            or [*dict(reversed(named_rows)).values()][::-1]
        )

    def _add_row(
        self,
        search: ProvidedSearch,
        position: int,
        row: Row,
        match_features: CellFeatures,
        ranks: dict[tuple[str, str], int],
    ) -> None:
        name_column = search.table.name_column
        for column, value in row.cells.items():
            if not value:
                continue
            is_name = column == name_column
            features = [
                feature_ids.NAME_CELL if is_name else feature_ids.CELL,
                *match_features.get((position, column), ()),
            ]
            if is_name:
                features.append(get_bucket_id(feature_ids.ROW_POSITIONS, position))
                if position == len(search.rows) - 1:
                    features.append(feature_ids.LAST_ROW)
            features += self._mentions.get(value, ())
            if not self._user_stems.isdisjoint(words := value.split("_")):
                thirds = len(feature_ids.WORD_OVERLAPS) * sum(word in self._user_stems for word in words) // len(words)
                features.append(feature_ids.WORD_OVERLAPS[max(1, thirds) - 1])
            features.append(ranks.get((column, value), 0))
            self._add_cell(Cell(search, column, row, value), features)

    def _add_cell(self, cell: Cell, features: list[int]) -> None:
        table, memory = cell.search.table.name, self._schema_memory
        if cell.column is None:
            slots = memory.table_slots[table], 0
        else:
            slots = memory.column_slots[table, cell.column], memory.value_slots.get((table, cell.column, cell.value), 0)
        self._cells.append(cell)
        self._fields += (len(self._queries) - 1, *slots, *features, *_PADDING)[:_FIELD_COUNT]


def _rank_numbers(table: Table, rows: Sequence[Row]) -> dict[tuple[str, str], int]:
    """Return the rank feature of each number among the distinct values of its column, by column name and value."""
    ranks = {}
    for name in (column.name for column in table.columns if column.kind == "number"):
        parsed = ((parse_number(value), value) for value in {row.cells[name] for row in rows})
        for rank, (_, value) in enumerate(sorted(pair for pair in parsed if pair[0] is not None)):
            ranks[name, value] = get_bucket_id(feature_ids.NUMBER_RANKS, rank)
    return ranks
