"""Compares provided rows with the values that the user has asked for, as a query would."""

from collections.abc import Sequence, Set
from functools import lru_cache

from rowtalk.kb_store.parsing.quantities import read_quantity
from rowtalk.kb_store.parsing.units import convert_to_base_units
from rowtalk.runtime.benchmark.edge import feature_ids
from rowtalk.runtime.benchmark.edge.weekdays import WEEKDAYS, find_weekdays
from rowtalk.runtime.benchmark.manifest import ColumnId, Table
from rowtalk.runtime.benchmark.state import TurnInput
from rowtalk.runtime.reply import Row

type CellFeatures = dict[tuple[int, str], list[int]]  # by row index and column name


@lru_cache(maxsize=4096)
def parse_number(token: str) -> float | None:
    """Return the amount of a token such as 5_miles, in base units."""
    quantity = read_quantity(token.replace("_", " "))
    return convert_to_base_units(quantity.amount, quantity.unit) if quantity else None


class UserConstraints:
    def __init__(self, turn: TurnInput) -> None:
        self._words_by_age: dict[int, list[str]] = {}
        self._values_by_age: dict[ColumnId, dict[int, set[str]]] = {}
        for token, age in zip(turn.history, turn.ages, strict=True):
            if token.is_user:
                self._words_by_age.setdefault(age, []).extend(token.words)
                for column_id in token.columns:
                    self._values_by_age.setdefault(column_id, {}).setdefault(age, set()).add(token.text)

    def get_values(self, table: Table, column: str, first_value: str | None) -> Set[str]:
        """Return the values in the latest utterance that has any. In a series of weekdays, `first_value` is today."""
        if table.is_series and first_value in WEEKDAYS:
            days = (find_weekdays(" ".join(words), first_value) for words in reversed(self._words_by_age.values()))
            return next(filter(None, days), frozenset())
        values_by_age = self._values_by_age.get((table.name, column))
        return values_by_age[min(values_by_age)] if values_by_age else frozenset()


class RowMatch:
    """Number columns are not compared, since a request for one is seldom an equality: "within 5 miles"."""

    def __init__(self, table: Table, rows: Sequence[Row], constraints: UserConstraints) -> None:
        self._table, self._rows = table, rows
        first_cells = rows[0].cells if rows else {}
        requested = [
            (column.name, values)
            for column in table.columns
            if column.kind != "number"
            and (values := constraints.get_values(table, column.name, first_cells.get(column.name)))
        ]
        self._mismatches = [[name for name, values in requested if row.cells[name] not in values] for row in rows]
        min_mismatch_count = min(map(len, self._mismatches), default=0)
        self.best_indices = [index for index, one in enumerate(self._mismatches) if len(one) == min_mismatch_count]
        self.search_features: list[int] = []
        if requested and rows:
            self.search_features.append(feature_ids.MISMATCH if min_mismatch_count else feature_ids.BEST_MATCH)

    def get_cell_features(self) -> CellFeatures:
        """Mark the cells that violate a constraint, the names of the best rows, and the extreme numbers among those."""
        features: CellFeatures = {
            (index, name): [feature_ids.MISMATCH] for index, names in enumerate(self._mismatches) for name in names
        }
        for index in self.best_indices:
            features.setdefault((index, self._table.name_column), []).append(feature_ids.BEST_MATCH)
        for name in (column.name for column in self._table.columns if column.kind == "number"):
            parsed = ((index, parse_number(self._rows[index].cells[name])) for index in self.best_indices)
            numbers = {index: number for index, number in parsed if number is not None}
            if len(distinct := set(numbers.values())) > 1:
                extremes = {min(distinct): feature_ids.MINIMUM, max(distinct): feature_ids.MAXIMUM}
                features |= {(index, name): [extremes[one]] for index, one in numbers.items() if one in extremes}
        return features
