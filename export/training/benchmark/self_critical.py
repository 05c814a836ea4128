"""Self-critical sequence training (DDMN Eq. 16), for any preset.

Each sampled reply is added to its turn as a target sequence, weighted by its reward minus the greedy reply's.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from rowtalk.export.datasets.benchmark.examples import (
    DialogExample,
    ExampleBuilder,
    TargetSequence,
    Tokens,
    TurnExample,
)
from rowtalk.export.models.benchmark.model import BenchmarkModel
from rowtalk.export.training.benchmark.recipe import Schedule, TrainingRecipe
from rowtalk.export.training.benchmark.sampling import GREEDY_TEMPERATURE, sample_replies
from rowtalk.runtime.evaluation.metrics import DialogScorer, MetricAccumulator, flatten_entities

_SAMPLE_COUNT = 3
_TEMPERATURE = 0.8
_SAMPLE_LOSS_WEIGHT = 4.0  # relative to the reference's loss; at twice this, long runs diverge


def create_self_critical_recipe(
    recipe: TrainingRecipe, model: BenchmarkModel, seed: int, epochs: float
) -> TrainingRecipe:
    """`model` is the result of `recipe`."""
    sampler = SelfCriticalSampler(ExampleBuilder(model.adapter, seed), flatten_entities(recipe.corpus.entities))
    return replace(
        recipe,
        manifest=msgspec.structs.replace(recipe.manifest, training={"before_scst": model.manifest.training}),
        schedule=Schedule(epochs, dialogs_per_batch=12, learning_rate=1e-3, weight_decay=0),
        initial_weights=model.network.state_dict(),
        transform_batch=sampler.add_samples,
    )


def compute_advantages(metrics: Sequence[MetricAccumulator], batch_metrics: MetricAccumulator) -> list[float]:
    """Return each sample's reward minus that of the greedy reply, whose metrics come first.

    BLEU and entity F1 are corpus scores, so a reply's reward is the batch's score with that reply added to it.
    """
    rewards = []
    for reply_metrics in metrics:
        total = MetricAccumulator()
        total.add(batch_metrics)
        total.add(reply_metrics)
        rewards.append(total.reward * total.reference_turns)
    return [reward - rewards[0] for reward in rewards[1:]]


class SelfCriticalSampler:
    def __init__(self, builder: ExampleBuilder, entities: frozenset[str], temperature: float = _TEMPERATURE) -> None:
        self._builder, self._entities = builder, entities
        self._temperatures = [GREEDY_TEMPERATURE, *[temperature] * _SAMPLE_COUNT]

    def add_samples(self, model: BenchmarkModel, dialogs: Sequence[DialogExample]) -> list[DialogExample]:
        """The references remain targets too, which keeps the replies fluent."""
        replies = sample_replies(model, dialogs, self._temperatures, allow_rare_words=False)
        metrics, batch_metrics = {}, MetricAccumulator()
        for example in dialogs:
            scorer = DialogScorer(example.dialog, self._entities)
            for index, turn in enumerate(example.turns):
                metrics[turn] = [scorer.score(index, " ".join(reply)) for reply in replies[turn]]
                batch_metrics.add(metrics[turn][0])
        extended = {
            turn: self._add_turn_samples(turn, replies[turn][1:], compute_advantages(turn_metrics, batch_metrics))
            for turn, turn_metrics in metrics.items()
        }
        return [replace(example, turns=[extended[turn] for turn in example.turns]) for example in dialogs]

    def _add_turn_samples(self, example: TurnExample, samples: list[Tokens], advantages: list[float]) -> TurnExample:
        weights: defaultdict[Tokens, float] = defaultdict(float)
        for sample, advantage in zip(samples, advantages, strict=True):
            if abs(advantage) > 1e-6:
                weights[sample] += _SAMPLE_LOSS_WEIGHT * advantage / _SAMPLE_COUNT
        aligned = zip(self._builder.align_replies(example.turn, [*weights]), weights.values(), strict=True)
        sequences = tuple(TargetSequence(targets, weight, is_sample=True) for targets, weight in aligned)
        return replace(example, sequences=example.sequences + sequences)
