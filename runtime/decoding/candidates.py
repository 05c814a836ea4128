"""Evaluates a turn's hypotheses without writing, and ranks them by the probability of their results."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.decoding.constraints import GrammarConstraints
from rowtalk.runtime.decoding.search import Hypothesis
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.errors import InvalidQueryError, NoJoinPathError
from rowtalk.runtime.query.traversal import strip_resolution
from rowtalk.runtime.tracking.preview import Preview, preview_statements
from rowtalk.runtime.tracking.state import DialogState

_INVALID_QUERY_FACTOR = 0.02  # on the probability of a hypothesis that cannot run


class Candidate(NamedTuple):
    hypothesis: Hypothesis
    statements: tuple[tree.Statement, ...]
    previews: tuple[Preview, ...]
    result_probability: float  # summed over the hypotheses that have the same result

    @property
    def is_decline(self) -> bool:
        return isinstance(self.statements[-1], tree.SimpleStatement) and self.statements[-1].verb == "decline"

    @property
    def may_write(self) -> bool:
        """Changes and cancellations are not included: they only ask."""
        return isinstance(self.statements[-1], tree.AddEvent) or self.statements[-1] == tree.SimpleStatement("undo")


def rank_candidates(
    hypotheses: Sequence[Hypothesis], constraints: GrammarConstraints, state: DialogState, context: TurnContext
) -> list[Candidate]:
    """Return the best hypothesis of each distinct result, most probable first. `hypotheses` are ordered by score."""
    candidates: dict[Hashable, Candidate] = {}
    for hypothesis in hypotheses:
        statements = constraints.parse_hypothesis(hypothesis)
        previews = preview_statements(statements, state, context)
        is_invalid = any(isinstance(preview.problem, InvalidQueryError | NoJoinPathError) for preview in previews)
        probability = math.exp(hypothesis.score) * (_INVALID_QUERY_FACTOR if is_invalid else 1)
        key = tuple(map(get_result_key, previews)) if len(hypotheses) > 1 else None
        best = candidates.get(key) or Candidate(hypothesis, statements, previews, 0.0)
        candidates[key] = best._replace(result_probability=best.result_probability + probability)
    return sorted(candidates.values(), key=lambda candidate: -candidate.result_probability)


def get_result_key(preview: Preview) -> Hashable:
    """Two previews have equal keys if the user would get the same information or the same write."""
    statement, result = preview.statement, preview.result
    if result and isinstance(statement, tree.Query):
        rows = frozenset(frozenset(row) for row in result.rows[: result.shown_count if preview.candidates else None])
        if not rows:  # two empty results agree only if they are about the same thing
            return statement.table, repr(strip_resolution(statement.where))
        return statement.verb == "navigate", rows, result.answer if statement.check else None, bool(statement.unchecked)
    if isinstance(statement, tree.SimpleStatement):
        return statement.verb if statement.verb == "decline" else statement
    return repr(preview.plan or preview.free_time or preview.problem)
