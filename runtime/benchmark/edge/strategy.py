"""The input features of `edge`. Names, addresses and other open-class values get features, but no word embedding."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from rowtalk.runtime.benchmark.edge import feature_ids
from rowtalk.runtime.benchmark.edge.cell_features import CellEncoder
from rowtalk.runtime.benchmark.edge.feature_ids import FEATURES_PER_TOKEN, LINKS_PER_TOKEN
from rowtalk.runtime.benchmark.edge.schema_memory import SchemaMemory, collect_category_values
from rowtalk.runtime.benchmark.edge.selector import PointerSelector
from rowtalk.runtime.benchmark.edge.speculation import SpeculativeStep
from rowtalk.runtime.benchmark.linking import Token
from rowtalk.runtime.benchmark.manifest import BenchmarkManifest
from rowtalk.runtime.benchmark.state import TurnInput
from rowtalk.runtime.benchmark.strategy import TurnFeatures
from rowtalk.runtime.benchmark.vocabulary import InputVocabulary, OutputVocabulary
from rowtalk.runtime.model import ports
from rowtalk.runtime.model.graphs import Graph
from rowtalk.runtime.model.ports import Ints


class EdgeStrategy:
    def __init__(self, manifest: BenchmarkManifest, words: Sequence[str]) -> None:
        self.input_vocabulary = InputVocabulary(words, manifest)
        self.output_vocabulary = OutputVocabulary(manifest.symbols)
        self._has_row_match_features = manifest.has_row_match_features
        self._get_schema_memory = lru_cache(maxsize=64)(partial(SchemaMemory, manifest.schema, self.input_vocabulary))
        self._base_memory = self._get_schema_memory(())  # column slots do not depend on the category values
        trigrams = manifest.draft_trigrams
        self._draft_table = None if trigrams is None else {trigram[:2]: trigram[2] for trigram in trigrams}
        self._get_token_fields = lru_cache(maxsize=8192)(self._encode_token)

    def build_features(self, turn: TurnInput) -> TurnFeatures:
        schema_memory = self._get_schema_memory(collect_category_values(turn.searches))
        encoder_inputs = {
            ports.NEW_TOKENS: np.array([*map(self._get_token_fields, turn.new_tokens)], np.int32),
            ports.NAMES: schema_memory.fields,
            ports.NAME_MENTIONS: _mark_mentions(turn.utterance, schema_memory),
        }
        cell_encoder = CellEncoder(turn, schema_memory, has_row_match_features=self._has_row_match_features)
        cells, cell_fields, queries = cell_encoder.encode_searches()
        memory_inputs = {ports.AGES: np.array(turn.ages, np.int32), ports.CELLS: cell_fields, ports.QUERIES: queries}
        copyable = {index: token.text for index, token in enumerate(turn.history) if token.columns}
        copyable |= {index: cell.value for index, cell in enumerate(cells, len(turn.history)) if cell.value}
        return TurnFeatures(turn, encoder_inputs, memory_inputs, cells, copyable)

    def create_selector(self, copyable_slots: Mapping[int, str]) -> PointerSelector:
        return PointerSelector(self.output_vocabulary, copyable_slots)

    def wrap_decoder_step(self, graph: Graph) -> Graph:
        return graph if self._draft_table is None else SpeculativeStep(graph, self._draft_table)

    def _encode_token(self, token: Token) -> tuple[int, ...]:
        """Return the word ids, the slots of the linked columns, and the features."""
        words, features = token.words, [feature_ids.USER if token.is_user else feature_ids.SYSTEM]
        links = [self._base_memory.column_slots[column_id] for column_id in token.columns[:LINKS_PER_TOKEN]]
        if links:
            features.append(feature_ids.STORED_VALUE if token.is_stored else feature_ids.LEXICON_VALUE)
            if token.columns[0] not in self._base_memory.category_columns:
                words = ()
        if words and words[0] not in self.input_vocabulary.word_ids:
            features.append(feature_ids.DIGITS if words[0][:1].isdigit() else feature_ids.UNKNOWN_WORD)
        links += [0] * (LINKS_PER_TOKEN - len(links))
        features += [0] * (FEATURES_PER_TOKEN - len(features))
        return (*self.input_vocabulary.encode_words(words), *links, *features)


def _mark_mentions(utterance: Sequence[Token], schema_memory: SchemaMemory) -> Ints:
    """Mark the columns and category values that the utterance is linked to."""
    mentions = np.zeros(len(schema_memory.fields), np.int32)
    for token in utterance:
        for column_id in token.columns:
            mentions[schema_memory.column_slots[column_id]] = feature_ids.MENTIONED
            if slot := schema_memory.value_slots.get((*column_id, token.text)):
                mentions[slot] = feature_ids.MENTIONED
    return mentions
