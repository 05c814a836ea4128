"""Estimates the probability that each candidate is right, and chooses between answering, asking and declining."""

import math
from collections.abc import Sequence

from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.decoding.candidates import Candidate
from rowtalk.runtime.decoding.confidence_features import compute_confidence_features
from rowtalk.runtime.features.turn_slots import TurnSlots
from rowtalk.runtime.model.manifest import Calibration
from rowtalk.runtime.query import tree
from rowtalk.runtime.query.traversal import find_tables
from rowtalk.runtime.tracking.interpretation import Interpretation

_MIN_DECLINE_RATIO = 0.5  # an unsure turn is declined if declining is this probable relative to the best candidate


def choose_interpretation(
    candidates: Sequence[Candidate], slots: TurnSlots, catalog: Catalog, calibration: Calibration
) -> tuple[Interpretation, Candidate | None]:
    if not candidates:
        return Interpretation((tree.SimpleStatement("decline"),)), None
    features = (compute_confidence_features(candidate, candidates, slots, catalog) for candidate in candidates)
    scored = [
        (estimate_probability(one, calibration), candidate) for one, candidate in zip(features, candidates, strict=True)
    ]
    best_probability, best = max(scored, key=lambda pair: pair[0])
    if best_probability >= _get_threshold(best, catalog, calibration):
        return Interpretation(best.statements), best
    for probability, candidate in scored:
        if candidate.is_decline and probability >= _MIN_DECLINE_RATIO * best_probability:
            return Interpretation(candidate.statements), candidate
    return Interpretation(best.statements, is_confident=False), best


def estimate_probability(features: dict[str, float], calibration: Calibration) -> float:
    logit = calibration.intercept + sum(weight * features[name] for name, weight in calibration.weights.items())
    return (1 + math.tanh(logit / 2)) / 2


def _get_threshold(candidate: Candidate, catalog: Catalog, calibration: Calibration) -> float:
    if candidate.may_write:  # an incomplete event is not saved yet: its reply asks for the rest
        return calibration.threshold if candidate.previews[-1].problem else calibration.write_threshold
    has_only_roles = all(catalog.tables[table].role for table in find_tables(candidate.statements))
    return calibration.role_threshold if has_only_roles else calibration.threshold
