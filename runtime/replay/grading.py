"""Checks and scores the replies to one dialog, and compares them with the baseline's."""

from dataclasses import replace

from rowtalk.runtime.dialogs import Dialog
from rowtalk.runtime.evaluation.checks import CheckResult, check_turn, grade_turn
from rowtalk.runtime.evaluation.metrics import DialogScorer, MetricAccumulator
from rowtalk.runtime.replay.baseline import Baseline, RecordedReply
from rowtalk.runtime.replay.results import Change, ChangeKind, TurnResult
from rowtalk.runtime.reply import Reply


class DialogGrader:
    def __init__(self, dialog: Dialog, scorer: DialogScorer | None, baseline: Baseline | None) -> None:
        self._dialog, self._scorer, self._baseline = dialog, scorer, baseline

    def grade_reply(self, index: int, reply: Reply, *, keep_copies: bool) -> TurnResult:
        turn = self._dialog.turns[index]
        checks = grade_turn(turn, reply)
        return TurnResult(
            number=index + 1,
            user=turn.user,
            reference=turn.system,
            reply=reply.as_json(),
            commands=reply.commands,
            checks=checks,
            metrics=self._score_reply(index, reply),
            change=self._compare_with_baseline(index, reply, checks),
            copies=reply.copies if keep_copies else (),
        )

    def _score_reply(self, index: int, reply: Reply) -> MetricAccumulator | None:
        return self._scorer.score(index, reply.text, [cell.value for cell in reply.sources]) if self._scorer else None

    def _compare_with_baseline(self, index: int, reply: Reply, checks: CheckResult) -> Change | None:
        """Both replies are graded by the current dialog file: first by its checks, then by its reference."""
        if self._baseline is None:
            return None
        recorded_replies = self._baseline.get_replies(self._dialog.id, index + 1)
        if not recorded_replies:
            return Change("new", None)
        if any(recorded.is_same_reply(reply) for recorded in recorded_replies):
            return None
        recorded = min(recorded_replies, key=lambda candidate: self._count_failures(index, candidate))
        previous_failure_count = self._count_failures(index, recorded)
        if checks.failures and not previous_failure_count:
            return Change("regressed", recorded.text)
        previous = -previous_failure_count, self._get_reward(index, recorded.to_reply())
        current = -len(checks.failures), self._get_reward(index, reply)
        kind: ChangeKind = "changed" if current == previous else "better" if current > previous else "worse"
        return Change(kind, recorded.text)

    def _count_failures(self, index: int, recorded: RecordedReply) -> int:
        turn = self._dialog.turns[index]
        if not recorded.has_results:
            turn = replace(turn, answer=None, rows=None, expect=turn.expect or (() if turn.checked else None))
        return len(check_turn(turn, recorded.to_reply()))

    def _get_reward(self, index: int, reply: Reply) -> float:
        metrics = self._score_reply(index, reply)
        return metrics.reward if metrics else 0.0
