"""The results of a replay. They are tuples, which pickle between processes several times as fast as dataclasses."""

from typing import Any, Literal, NamedTuple

from rowtalk.runtime.evaluation.checks import CheckResult
from rowtalk.runtime.evaluation.metrics import MetricAccumulator
from rowtalk.runtime.reply import Copy

type ChangeKind = Literal["regressed", "worse", "better", "changed", "new"]


class Change(NamedTuple):
    """How a reply differs from the baseline's. "regressed": it passed its checks there, and now fails."""

    kind: ChangeKind
    previous_text: str | None


class TurnResult(NamedTuple):
    number: int  # from 1
    user: str
    reference: str | None
    reply: dict[str, Any]  # Reply.as_json()
    commands: tuple[str, ...]
    checks: CheckResult
    metrics: MetricAccumulator | None
    change: Change | None
    copies: tuple[Copy, ...]  # empty unless `ReplaySettings.explain`

    @property
    def is_regression(self) -> bool:
        return self.change is not None and self.change.kind == "regressed"


class DialogResult(NamedTuple):
    file: str
    line: int
    id: str
    domain: str | None
    kind: str | None
    turns: list[TurnResult]


class LineError(NamedTuple):
    """A line that could not be run. `message` starts with its file and line number."""

    file: str
    line: int
    message: str


type LineResult = DialogResult | LineError
