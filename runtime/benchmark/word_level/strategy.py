"""The input features of `ddmn` and `mlm`: word ids for the history, and a triple for each cell."""

from collections.abc import Mapping, Sequence

import numpy as np

from rowtalk.runtime.benchmark.manifest import BenchmarkManifest, Schema
from rowtalk.runtime.benchmark.searches import ProvidedSearch
from rowtalk.runtime.benchmark.state import TurnInput
from rowtalk.runtime.benchmark.strategy import Cell, TurnFeatures
from rowtalk.runtime.benchmark.vocabulary import PADDING_ID, InputVocabulary, OutputVocabulary
from rowtalk.runtime.benchmark.word_level.selector import MixtureSelector
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.graphs import Graph
from rowtalk.runtime.model.ports import Ints

USER, SYSTEM = 1, 2  # speaker ids
ROW, RELATION, SUBJECT, QUALIFIER, OBJECT = _CELL_FIELDS = range(5)


def get_relation_ids(schema: Schema) -> dict[str, int]:
    """Number the distinct column names from 1."""
    names = dict.fromkeys(column.name for table in schema.tables for column in table.columns)
    return {name: index for index, name in enumerate(names, 1)}


class WordLevelStrategy:
    def __init__(self, manifest: BenchmarkManifest, words: Sequence[str]) -> None:
        self.input_vocabulary = InputVocabulary(words, manifest)
        self.output_vocabulary = OutputVocabulary(manifest.symbols)
        self._relation_ids = get_relation_ids(manifest.schema)

    def build_features(self, turn: TurnInput) -> TurnFeatures:
        encode_token = self.input_vocabulary.encode_token
        tokens = np.array([(encode_token(one.text), USER if one.is_user else SYSTEM) for one in turn.history], np.int32)
        cells, cell_fields, queries = self._encode_searches(turn.searches)
        memory_inputs = {
            ports.AGES: np.array(turn.ages, np.int32),
            ports.WORDS: tokens[:, 0].copy(),
            ports.CELLS: cell_fields,
            ports.QUERIES: queries,
        }
        copyable = {index: token.text for index, token in enumerate(turn.history) if token.text}
        copyable |= {index: cell.value for index, cell in enumerate(cells, len(turn.history)) if cell.row}
        return TurnFeatures(turn, {ports.NEW_TOKENS: tokens[turn.retained_count :]}, memory_inputs, cells, copyable)

    def create_selector(self, copyable_slots: Mapping[int, str]) -> MixtureSelector:
        return MixtureSelector(self.output_vocabulary, copyable_slots)

    def wrap_decoder_step(self, graph: Graph) -> Graph:
        return graph

    def _encode_searches(self, searches: Sequence[ProvidedSearch]) -> tuple[list[Cell], Ints, Ints]:
        """Return the cells, their fields, and the `queries` port. Row 0 is padding, and each query is a row too.

        A cell's subject is its row's name, qualified in a series by the second column. The subject of the name is the
        second column, by which users ask for it: (gas_station, poi, valero).
        """
        cells: list[Cell] = []
        fields: list[tuple[int, ...]] = []
        queries = [0]
        for search in searches:
            table, query_row = search.table, len(queries)
            queries.append(query_row)
            for column_name, value in search.conditions.items():
                cells.append(Cell(search, column_name, None, value))
                fields.append((query_row, self._relation_ids[column_name], 0, 0, self._encode_value(value)))
            for row in search.rows:
                value_ids = [self._encode_value(row.cells[column.name]) for column in table.columns]
                name_id, second_id = (*value_ids, PADDING_ID)[:2]
                subject = name_id, second_id if table.is_series else PADDING_ID
                for column, value_id in zip(table.columns, value_ids, strict=True):
                    if value_id:
                        cell_subject = (second_id, PADDING_ID) if column.kind == "name" else subject
                        cells.append(Cell(search, column.name, row, row.cells[column.name]))
                        fields.append((len(queries), self._relation_ids[column.name], *cell_subject, value_id))
                queries.append(query_row)
        return cells, np.array(fields or [(0,) * len(_CELL_FIELDS)], np.int32), np.array(queries, np.int32)

    def _encode_value(self, value: str) -> int:
        return self.input_vocabulary.encode_token(value) if value else PADDING_ID
