"""A replay's totals, overall and by domain, kind and turn number."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rowtalk.runtime.evaluation.checks import Grade
from rowtalk.runtime.evaluation.metrics import MetricAccumulator
from rowtalk.runtime.replay.results import ChangeKind, LineError, LineResult

GRADE_BY_SCORE: dict[str, Grade] = {"passed": "right", "declined": "declined", "wrong": "wrong"}
SCORE_TITLES = {
    "passed": "Right %",
    "declined": "Declined %",
    "wrong": "Wrong %",
    "wrong_writes": "Wrong writes",
    "entity_f1": "Entity F1",
    "macro_f1": "Macro F1",
    "ddmn_f1": "DDMN F1",
    "bleu": "BLEU",
    "word_bleu": "Word BLEU",
    "invented": "Invented %",
    "stray": "Stray %",
}


@dataclass(slots=True)
class Totals:
    turn_count: int = 0
    grade_counts: Counter[Grade] = field(default_factory=Counter)
    wrong_write_count: int = 0
    metrics: MetricAccumulator = field(default_factory=MetricAccumulator)

    @property
    def checked_count(self) -> int:
        return self.grade_counts.total()

    @property
    def failed_count(self) -> int:
        return self.checked_count - self.grade_counts["right"]

    def add(self, other: Totals) -> None:
        self.turn_count += other.turn_count
        self.grade_counts += other.grade_counts
        self.wrong_write_count += other.wrong_write_count
        self.metrics.add(other.metrics)

    def get_score(self, name: str) -> float | None:
        """Returns None if no turn has the checks or references that the score needs."""
        if name == "wrong_writes":
            return self.wrong_write_count if self.checked_count else None
        if name in GRADE_BY_SCORE:
            return 100 * self.grade_counts[GRADE_BY_SCORE[name]] / self.checked_count if self.checked_count else None
        score: float | None = getattr(self.metrics, name)
        return score

    def as_json(self) -> dict[str, Any]:
        return {
            "turns": self.turn_count,
            "checked": self.checked_count,
            "failed": self.failed_count,
            **{f"{grade}_turns": self.grade_counts[grade] for grade in GRADE_BY_SCORE.values()},
            **{name: self.get_score(name) for name in SCORE_TITLES},
        }


class _GroupKey(NamedTuple):
    domain: str | None
    kind: str | None
    turn: int


class Summary:
    """Its memory use grows with the number of domains and kinds, not of dialogs."""

    def __init__(self) -> None:
        self.dialog_count = 0
        self.line_error_count = 0
        self.change_counts: Counter[ChangeKind] = Counter()
        self._groups: dict[_GroupKey, Totals] = defaultdict(Totals)

    def add_result(self, result: LineResult) -> None:
        if isinstance(result, LineError):
            self.line_error_count += 1
            return
        self.dialog_count += 1
        for turn in result.turns:
            totals = self._groups[_GroupKey(result.domain, result.kind, turn.number)]
            totals.turn_count += 1
            totals.wrong_write_count += turn.checks.is_wrong_write
            if turn.checks.grade:
                totals.grade_counts[turn.checks.grade] += 1
            if turn.metrics:
                totals.metrics.add(turn.metrics)
            if turn.change:
                self.change_counts[turn.change.kind] += 1

    def get_totals(self) -> Totals:
        overall = Totals()
        for totals in self._groups.values():
            overall.add(totals)
        return overall

    def group_totals(self, attribute: str) -> dict[str, Totals]:
        """`attribute` is "domain", "kind" or "turn". Dialogs whose attribute is None are omitted."""
        merged: dict[Any, Totals] = defaultdict(Totals)
        for group, totals in self._groups.items():
            if (key := getattr(group, attribute)) is not None:
                merged[key].add(totals)
        return {str(key): merged[key] for key in sorted(merged)}

    def as_json(self) -> dict[str, Any]:
        return {
            "dialogs": self.dialog_count,
            "bad_lines": self.line_error_count,
            "regressions": self.change_counts["regressed"],
            "all": self.get_totals().as_json(),
            **{
                attribute: {key: totals.as_json() for key, totals in self.group_totals(attribute).items()}
                for attribute in _GroupKey._fields
            },
        }


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
