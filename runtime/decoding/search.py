"""Beam search over the decoder-step graph, for a batch of turns. A width of 1 is greedy."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from rowtalk.runtime.model.ports import Arrays


class Hypothesis(NamedTuple):
    score: float = 0.0  # log probability
    symbols: tuple[int, ...] = ()
    slots: tuple[int, ...] = ()  # one for each symbol
    is_finished: bool = False
    outputs: tuple[Arrays, ...] = ()  # what `StepDecoder.run_step` returned before each symbol


class BeamEntry(NamedTuple):
    turn_index: int
    parent_index: int  # of the entry that it extends, in the previous step's list; the turn's index at first
    hypothesis: Hypothesis


class StepDecoder(Protocol):
    """Holds the decoder's state between steps."""

    def run_step(self, entries: Sequence[BeamEntry]) -> list[Arrays]:
        """Return the graph's outputs for each entry. Entries are ordered by `turn_index`."""


class DecodingConstraints(Protocol):
    """The valid continuations of one turn."""

    def extend_hypothesis(
        self, hypothesis: Hypothesis, outputs: Arrays, width: int, min_score: float
    ) -> list[Hypothesis]:
        """Return at most `width` valid continuations. Those below `min_score` may be left out."""


def run_search(
    decoder: StepDecoder, constraints: Sequence[DecodingConstraints], width: int, score_margin: float = math.inf
) -> list[list[Hypothesis]]:
    """Return each turn's finished hypotheses, best first.

    A turn's beam narrows as hypotheses finish. One that trails the best by over `score_margin` is dropped, so an
    unambiguous turn costs no more than greedy decoding.
    """
    entries = [BeamEntry(index, index, Hypothesis()) for index in range(len(constraints))]
    finished: list[list[Hypothesis]] = [[] for _ in constraints]
    while entries:
        candidates: dict[int, list[BeamEntry]] = {}
        best_scores = [max((hypothesis.score for hypothesis in done), default=-math.inf) for done in finished]
        for index, ((turn, _, parent), outputs) in enumerate(zip(entries, decoder.run_step(entries), strict=True)):
            min_score = best_scores[turn] - score_margin
            for child in constraints[turn].extend_hypothesis(parent, outputs, width - len(finished[turn]), min_score):
                best_scores[turn] = max(best_scores[turn], child.score)
                child = child._replace(outputs=(*parent.outputs, outputs))
                candidates.setdefault(turn, []).append(BeamEntry(turn, index, child))
        entries = []
        for turn, turn_candidates in candidates.items():
            turn_candidates.sort(key=lambda entry: -entry.hypothesis.score)
            for entry in turn_candidates[: width - len(finished[turn])]:
                if entry.hypothesis.score < best_scores[turn] - score_margin:
                    break
                if entry.hypothesis.is_finished:
                    finished[turn].append(entry.hypothesis)
                else:
                    entries.append(entry)
    return [sorted(done, key=lambda hypothesis: -hypothesis.score) for done in finished]
