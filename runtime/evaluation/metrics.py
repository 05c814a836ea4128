"""Scores of replies against references, by the rules of the public benchmarks (docs/replay.md).

Text is scored as lower-case tokens separated by spaces, where the words of one value are joined by underscores.
Each turn yields a `MetricAccumulator`. They can be summed, so a corpus of any size is scored in constant memory.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.dialogs import Dialog

BLEU_ORDER = 4
ENTITIES_FILE = "entities.json"


@dataclass(slots=True)
class EntityCounts:
    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0

    @classmethod
    def from_sets(cls, gold: set[str], predicted: set[str], predicted_entities: set[str]) -> EntityCounts:
        return cls(
            true_positives=len(gold & predicted),
            false_positives=len(predicted_entities - gold),
            false_negatives=len(gold - predicted),
        )

    def add(self, other: EntityCounts) -> None:
        self.true_positives += other.true_positives
        self.false_positives += other.false_positives
        self.false_negatives += other.false_negatives

    @property
    def f1(self) -> float:
        return (
            200 * self.true_positives / (2 * self.true_positives + self.false_positives + self.false_negatives)
            if self.true_positives
            else 0.0
        )


@dataclass(slots=True)
class NgramCounts:
    """The statistics from which BLEU is computed, one entry for each n-gram length."""

    matched: list[int] = field(default_factory=lambda: [0] * BLEU_ORDER)
    total: list[int] = field(default_factory=lambda: [0] * BLEU_ORDER)
    reference_length: int = 0

    @classmethod
    def from_tokens(cls, reply: Sequence[str], reference: Sequence[str]) -> NgramCounts:
        lengths = range(1, BLEU_ORDER + 1)
        return cls(
            matched=[(_count_ngrams(reply, length) & _count_ngrams(reference, length)).total() for length in lengths],
            total=[max(0, len(reply) - length + 1) for length in lengths],
            reference_length=len(reference),
        )

    def add(self, other: NgramCounts) -> None:
        self.matched = [left + right for left, right in zip(self.matched, other.matched, strict=True)]
        self.total = [left + right for left, right in zip(self.total, other.total, strict=True)]
        self.reference_length += other.reference_length

    @property
    def bleu(self) -> float:
        """Smoothing and effective order apply only if an n-gram length has no match, as in very few turns."""
        from sacrebleu.metrics.bleu import BLEU  # slow to import, and a replay without references does not need it

        result = BLEU.compute_bleu(
            list(self.matched),
            list(self.total),
            self.total[0],
            self.reference_length,
            smooth_method="exp",
            effective_order=True,
        )
        return result.score


@dataclass(slots=True)
class MetricAccumulator:
    """Counts over any number of turns. A score ranges from 0 to 100, and is None if no turn has the data for it."""

    reference_turns: int = 0
    tokens: NgramCounts = field(default_factory=NgramCounts)
    words: NgramCounts = field(default_factory=NgramCounts)
    entity_turns: int = 0  # turns that list a gold entity
    whole_entities: EntityCounts = field(default_factory=EntityCounts)
    split_entities: EntityCounts = field(default_factory=EntityCounts)
    f1_sum: float = 0.0
    listed_turns: int = 0  # turns scored with an entity list, which `invented` and `stray` need
    invented_entity_turns: int = 0
    entity_free_turns: int = 0  # `listed_turns` without a gold entity, which the F1 scores ignore
    stray_entity_turns: int = 0

    def add(self, other: MetricAccumulator) -> None:
        self.reference_turns += other.reference_turns
        self.tokens.add(other.tokens)
        self.words.add(other.words)
        self.entity_turns += other.entity_turns
        self.whole_entities.add(other.whole_entities)
        self.split_entities.add(other.split_entities)
        self.f1_sum += other.f1_sum
        self.listed_turns += other.listed_turns
        self.invented_entity_turns += other.invented_entity_turns
        self.entity_free_turns += other.entity_free_turns
        self.stray_entity_turns += other.stray_entity_turns

    @property
    def bleu(self) -> float | None:
        return self.tokens.bleu if self.reference_turns else None

    @property
    def word_bleu(self) -> float | None:
        return self.words.bleu if self.reference_turns else None

    @property
    def entity_f1(self) -> float | None:
        return self.whole_entities.f1 if self.entity_turns else None

    @property
    def macro_f1(self) -> float | None:
        return self.f1_sum / self.entity_turns if self.entity_turns else None

    @property
    def ddmn_f1(self) -> float | None:
        return self.split_entities.f1 if self.entity_turns else None

    @property
    def invented(self) -> float | None:
        """The share of replies with a listed entity that is in neither the rows nor the dialog's text so far."""
        return 100 * self.invented_entity_turns / self.listed_turns if self.listed_turns else None

    @property
    def stray(self) -> float | None:
        """Of the turns with no gold entity, the share whose reply names an entity that the reference does not."""
        return 100 * self.stray_entity_turns / self.entity_free_turns if self.entity_free_turns else None

    @property
    def reward(self) -> float:
        """BLEU plus entity F1, each from 0 to 1. For one turn, this is the reward of DDMN's Eq. 16."""
        return (self.tokens.bleu + self.whole_entities.f1) / 100


class DialogScorer:
    """Scores replies to the turns of one dialog, in any order and any number of times."""

    def __init__(self, dialog: Dialog, entity_list: frozenset[str] = frozenset()) -> None:
        self._turns = dialog.turns
        self._listed_entities = entity_list
        rows = [row for rows in (dialog.kb or dialog.results or {}).values() for row in rows]
        rows += [row for turn in dialog.turns for search in turn.results for row in search.rows]
        self._stored_cells = set(map(format_entity_token, {cell for row in rows for cell in row.values()}))
        # The benchmarks count a KB's objects. A row's first cell is a subject, which counts only if it is listed.
        objects = {cell for row in rows for cell in islice(row.values(), 1 if entity_list else 0, None)}
        self._objects = set(map(format_entity_token, objects))
        self._first_turn_by_token: dict[str, int] = {}
        for index, turn in enumerate(dialog.turns):
            for token in f"{turn.user} {turn.system or ''}".lower().split():
                self._first_turn_by_token.setdefault(token, index)

    def score(self, index: int, reply: str, copied: Iterable[str] = ()) -> MetricAccumulator:
        """`index` counts turns from 0. `copied` are cells that the reply took from a KB outside the dialog."""
        turn = self._turns[index]
        tokens, words = reply.lower().split(), _split_words(reply)
        reference = (turn.system or "").lower().split()
        predicted, copied_tokens = set(tokens), set(map(format_entity_token, copied))
        predicted_entities = self._select_entities(predicted) | (predicted & copied_tokens)
        metrics = MetricAccumulator()
        if turn.system is not None:
            metrics.reference_turns = 1
            metrics.tokens = NgramCounts.from_tokens(tokens, reference)
            metrics.words = NgramCounts.from_tokens(words, _split_words(turn.system))
        if turn.entities:
            gold = set(map(format_entity_token, turn.entities))
            predicted_words = set(words)
            predicted_entity_words = self._select_entities(predicted_words) | (predicted_words & copied_tokens)
            metrics.entity_turns = 1
            metrics.whole_entities = EntityCounts.from_sets(gold, predicted, predicted_entities)
            metrics.split_entities = EntityCounts.from_sets(
                set(_split_words(" ".join(gold))), predicted_words, predicted_entity_words
            )
            metrics.f1_sum = metrics.whole_entities.f1
        if self._listed_entities and turn.system is not None:
            metrics.listed_turns = 1
            ungrounded = predicted_entities - self._stored_cells - copied_tokens
            metrics.invented_entity_turns = any(
                self._first_turn_by_token.get(token, index + 1) > index for token in ungrounded
            )
            if not turn.entities:
                metrics.entity_free_turns = 1
                metrics.stray_entity_turns = not predicted_entities.issubset(reference)
        return metrics

    def _select_entities(self, tokens: set[str]) -> set[str]:
        return (tokens & self._listed_entities) | (tokens & self._objects)


def format_entity_token(value: str) -> str:
    """Return `value` in the benchmarks' spelling: lower case, with underscores between words."""
    return "_".join(value.lower().split())


def read_entities(path: Path) -> dict[str, list[str]]:
    """Read an entities.json: a corpus's entity tokens by column or type."""
    try:
        by_type = msgspec.json.decode(path.read_bytes(), type=dict[str, list[str]])
    except OSError as error:
        raise RowtalkError(f"cannot read the entity list {path}: {error.strerror}") from error
    except ValueError as error:
        raise RowtalkError(f"the entity list {path} must have a list of strings for each type: {error}") from error
    return {name: [format_entity_token(value) for value in values] for name, values in by_type.items()}


def flatten_entities(by_type: Mapping[str, Iterable[str]]) -> frozenset[str]:
    return frozenset(token for tokens in by_type.values() for token in tokens)


def _split_words(text: str) -> list[str]:
    return text.lower().replace("_", " ").split()


def _count_ngrams(tokens: Sequence[str], length: int) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(tokens[start:] for start in range(length)), strict=False))
