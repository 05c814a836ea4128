"""Decides whether a replay passes. The exit status, the JUnit file and the HTML report all use this decision."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from rowtalk.runtime.replay.summary import Summary, format_count


class Condition(NamedTuple):
    name: str
    failure: str | None  # None if the condition holds


@dataclass(frozen=True, slots=True)
class Gate:
    """`minimums` and `maximums` are thresholds by score name."""

    minimums: Mapping[str, float] = field(default_factory=dict)
    maximums: Mapping[str, float] = field(default_factory=dict)

    @property
    def tolerates_failed_checks(self) -> bool:
        return "passed" in self.minimums

    def check_conditions(self, summary: Summary) -> list[Condition]:
        """Evaluate the conditions on the run as a whole. A threshold on a score that was not measured fails."""
        totals, conditions = summary.get_totals(), []
        if not totals.turn_count and not summary.line_error_count:
            conditions.append(Condition("there are turns", "there are no turns to replay"))
        for thresholds, bound, sign in ((self.minimums, "minimum", -1), (self.maximums, "maximum", 1)):
            for name, threshold in thresholds.items():
                score, failure = totals.get_score(name), None
                if score is None:
                    failure = f"{name} has a {bound}, but no turn has the checks or references that it needs"
                elif sign * (score - threshold) > 0:
                    failure = f"{name} is {round(score, 2):g}, and its {bound} is {threshold:g}"
                conditions.append(Condition(f"{name} has a {bound} of {threshold:g}", failure))
        return conditions

    def get_failures(self, summary: Summary) -> list[str]:
        """Return the reasons why the run fails, or an empty list if it passes."""
        totals, failures = summary.get_totals(), []
        if summary.line_error_count:
            failures.append(f"{format_count(summary.line_error_count, 'line')} could not be run")
        if totals.failed_count and not self.tolerates_failed_checks:
            failures.append(f"{totals.failed_count:,} of {format_count(totals.checked_count, 'checked turn')} failed")
        if regression_count := summary.change_counts["regressed"]:
            failures.append(f"{format_count(regression_count, 'turn')} passed in the baseline and failed now")
        return failures + [condition.failure for condition in self.check_conditions(summary) if condition.failure]
