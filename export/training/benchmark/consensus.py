"""Minimum Bayes risk decoding: scores candidate replies by their expected agreement with sampled references.

Agreement is BLEU plus entity F1, both linearized around the scores of the batch.
"""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rowtalk.export.datasets.benchmark.examples import Tokens
from rowtalk.runtime.evaluation.metrics import BLEU_ORDER

_BLEU_WEIGHT = 0.5  # relative to entity F1
_STRAY_WEIGHT = 0.3  # of an entity in a turn whose reference has none, which F1 ignores, relative to a wrong entity
_FALSE_POSITIVE_WEIGHT = 0.9  # below 1, since greedy decoding names slightly fewer entities than its targets have
_UNSEEN_PHRASE_COST = 0.02  # without it, the best score goes to concatenated fragments
_PHRASE_LENGTH = 5  # tokens
_LINEARIZATION_ROUNDS, _BISECTION_STEPS = 3, 12


class PhraseTable:
    """The references' n-grams, in which a value stands for any value of its column."""

    def __init__(self, references: Iterable[Tokens], columns: Mapping[str, str]) -> None:
        self._columns = columns
        self._phrases = {phrase for reference in references for phrase in self._iterate_phrases(reference)}

    def count_unseen_phrases(self, reply: Tokens) -> int:
        return sum(phrase not in self._phrases for phrase in self._iterate_phrases(reply))

    def _iterate_phrases(self, reply: Tokens) -> Iterator[Tokens]:
        delexicalized = (f"<{self._columns[token]}>" if token in self._columns else token for token in reply)
        return _iterate_ngrams((*[""] * (_PHRASE_LENGTH - 1), *delexicalized, ""), _PHRASE_LENGTH)


class CandidateSet(NamedTuple):
    """Of one turn."""

    candidates: Sequence[Tokens]
    samples: Sequence[Tokens]  # pseudo-references, with repeats
    entities: Container[str]


def choose_replies(turns: Sequence[CandidateSet], phrase_table: PhraseTable) -> list[Tokens]:
    """Return each turn's best candidate. A length penalty keeps their total length at most that of the samples."""
    turn_indices = np.arange(len(turns))
    counts = np.zeros((len(turns), max(len(turn.candidates) for turn in turns), BLEU_ORDER + 5))
    padding_bias = np.full(counts.shape[:2], -np.inf)
    for index, turn in enumerate(turns):
        counts[index, : len(turn.candidates)] = _compute_expected_counts(turn, phrase_table)
        padding_bias[index, : len(turn.candidates)] = 0
    expected_length = sum(fmean(map(len, turn.samples)) for turn in turns)
    gold_count = sum(fmean(len(_find_entities(one, turn.entities)) for one in turn.samples) for turn in turns)
    lengths, choices = counts[..., BLEU_ORDER], np.zeros(len(turns), int)
    for _ in range(_LINEARIZATION_ROUNDS):
        scores = counts @ _compute_gradient(counts[turn_indices, choices].sum(0), gold_count, len(turns)) + padding_bias
        low, high = -2 / (expected_length + 1), 0.0
        for _ in range(_BISECTION_STEPS):
            length_weight = (low + high) / 2
            choices = (scores + length_weight * lengths).argmax(1)
            is_short = lengths[turn_indices, choices].sum() < expected_length
            low, high = (length_weight, high) if is_short else (low, length_weight)
    return [turn.candidates[choice] for turn, choice in zip(turns, choices, strict=True)]


def _compute_expected_counts(turn: CandidateSet, phrase_table: PhraseTable) -> list[list[float]]:
    """For each candidate: matches of each order, length, correct, scored and stray entities, and unseen phrases."""
    candidates, samples, known_entities = turn
    ngrams = {reply: _list_numbered_ngrams(reply) for reply in {*candidates, *samples}}
    entities = {reply: _find_entities(reply, known_entities) for reply in ngrams}
    ngram_counts = Counter(ngram for sample in samples for order in ngrams[sample] for ngram in order)
    entity_counts = Counter(token for sample in samples for token in entities[sample])
    scored_fraction = sum(bool(entities[sample]) for sample in samples) / len(samples)
    counts = []
    for reply in candidates:
        is_sample = reply in samples  # a candidate is not compared with itself
        other_count, entity_count = max(1, len(samples) - is_sample), len(entities[reply])
        matches = [sum(map(ngram_counts.__getitem__, order)) - is_sample * len(order) for order in ngrams[reply]]
        correct = (sum(map(entity_counts.__getitem__, entities[reply])) - is_sample * entity_count) / other_count
        entity_terms = correct, entity_count * scored_fraction, entity_count * (1 - scored_fraction)
        unseen_count = phrase_table.count_unseen_phrases(reply)
        counts.append([*(count / other_count for count in matches), len(reply), *entity_terms, unseen_count])
    return counts


def _compute_gradient(totals: NDArray[np.float64], gold_count: float, turn_count: int) -> NDArray[np.float64]:
    """Return the derivative of the batch's score with respect to each count. Length has its own penalty."""
    matches, (length, correct, scored, stray, _) = totals[:BLEU_ORDER] + 0.1, totals[BLEU_ORDER:]
    ngram_totals = np.maximum(1, length - turn_count * np.arange(BLEU_ORDER))
    bleu = np.exp(np.log(matches / ngram_totals).mean())
    denominator = max(1, scored + _STRAY_WEIGHT * stray + gold_count)
    f1 = 2 * correct / denominator
    entity_terms = np.array([2, -_FALSE_POSITIVE_WEIGHT * f1, -_STRAY_WEIGHT * f1]) / denominator
    return np.array(
        [*(_BLEU_WEIGHT * bleu / BLEU_ORDER / matches), 0, *entity_terms, -_UNSEEN_PHRASE_COST / turn_count]
    )


def _find_entities(reply: Tokens, entities: Container[str]) -> list[str]:
    return [token for token in set(reply) if token in entities]


def _iterate_ngrams(tokens: Tokens, length: int) -> Iterator[Tokens]:
    return zip(*(tokens[start:] for start in range(length)), strict=False)


def _list_numbered_ngrams(reply: Tokens) -> list[list[tuple[Tokens, int]]]:
    """By order. Each occurrence of an n-gram is numbered, which clips its matches as BLEU does."""
    orders = (Counter(_iterate_ngrams(reply, order)) for order in range(1, BLEU_ORDER + 1))
    return [[(ngram, index) for ngram, count in order.items() for index in range(count)] for order in orders]
