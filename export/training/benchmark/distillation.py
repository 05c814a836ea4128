"""Distils the consensus of an ensemble of `edge` networks into one network that is decoded greedily.

Greedy decoding of a network trained on references gives the most common wording, which is the least informative.
So the student's target is the candidate that agrees best with the ensemble's samples.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import torch
from tqdm import tqdm

from rowtalk.export.datasets.benchmark.corpus import Corpus, split_reference
from rowtalk.export.datasets.benchmark.examples import (
    DialogExample,
    ExampleBuilder,
    TargetSequence,
    Tokens,
    TurnExample,
)
from rowtalk.export.models.benchmark.model import BenchmarkModel
from rowtalk.export.training.benchmark.consensus import CandidateSet, PhraseTable, choose_replies
from rowtalk.export.training.benchmark.recipe import Schedule, TrainingRecipe
from rowtalk.export.training.benchmark.sampling import sample_replies
from rowtalk.export.training.benchmark.trainer import RunSettings, train_model
from rowtalk.runtime.benchmark.vocabulary import RARE_WORD
from rowtalk.runtime.model import ports


class _Budget(NamedTuple):
    """A quantity that is inversely proportional to the size of the corpus, within bounds."""

    token_count: int
    minimum: int
    maximum: int

    def compute_amount(self, corpus: Corpus) -> float:
        return min(self.maximum, max(self.minimum, self.token_count / max(1, corpus.reference_token_count)))


_MEMBERS, _SAMPLES, _EPOCHS = _Budget(200_000, 2, 4), _Budget(1_500_000, 12, 48), _Budget(160_000, 1, 3)
_TURNS_PER_BATCH = 36
_STUDENT_SAMPLE_COUNT = 6  # candidates for each turn, in addition to the ensemble's samples
_STUDENT_DROPOUT = 0.05
_SAMPLING_BATCH_SIZE = 32
_MEMBER_SEED_STRIDE = 1000


def distil_ensemble(recipe: TrainingRecipe, member_count: int | None, settings: RunSettings) -> BenchmarkModel:
    """Train each member on `recipe`, then the student."""
    ensemble = [
        train_model(recipe, settings.derive_stage(f"member{index + 1}", index * _MEMBER_SEED_STRIDE))
        for index in range(member_count or round(_MEMBERS.compute_amount(recipe.corpus)))
    ]
    return train_model(create_student_recipe(recipe, ensemble, settings.seed), settings)


def create_student_recipe(recipe: TrainingRecipe, ensemble: Sequence[BenchmarkModel], seed: int) -> TrainingRecipe:
    """The student starts from the first member's weights."""
    options = recipe.manifest.network
    manifest = msgspec.structs.replace(
        recipe.manifest,
        network=msgspec.structs.replace(options, sizes=options.sizes | {"dropout": _STUDENT_DROPOUT}),
        training={"ensemble": [member.manifest.training for member in ensemble]},
    )
    turn_count = sum(len(example.turns) for example in recipe.examples)
    batch_size = max(1, round(_TURNS_PER_BATCH * len(recipe.examples) / turn_count))
    return replace(
        recipe,
        manifest=manifest,
        schedule=Schedule(_EPOCHS.compute_amount(recipe.corpus), batch_size, learning_rate=3e-3, weight_decay=0.2),
        initial_weights=ensemble[0].network.state_dict(),
        transform_batch=_ConsensusTargets(recipe, ensemble, seed).replace_references,
    )


class _ConsensusTargets:
    def __init__(self, recipe: TrainingRecipe, ensemble: Sequence[BenchmarkModel], seed: int) -> None:
        corpus = recipe.corpus
        self._examples, self._ensemble, self._seed = recipe.examples, ensemble, seed
        self._builder, self._lexicon = ExampleBuilder(ensemble[0].adapter, seed), corpus.lexicon
        self._samples_per_member = max(1, round(_SAMPLES.compute_amount(corpus) / len(ensemble)))
        self._samples: dict[TurnExample, list[Tokens]] = {}
        self._references: dict[TurnExample, Tokens] = {}
        # By token and whether a row has it: the number of times that it is a gold entity, minus those that it is not.
        self._entity_margins: Counter[tuple[str, bool]] = Counter()
        for example in recipe.examples:
            for turn_example, turn in zip(example.turns, example.dialog.turns, strict=True):
                reference = self._references[turn_example] = tuple(split_reference(turn))
                for token in set(reference):
                    self._entity_margins[token, _is_stored(token, turn_example)] += 1 if token in turn.entities else -1
        columns = {token: column_ids[0][1] for token, column_ids in corpus.lexicon.items()}
        columns |= {value: name for _, rows in corpus.iterate_results() for row in rows for name, value in row.items()}
        self._phrase_table = PhraseTable(self._references.values(), columns)

    def replace_references(self, student: BenchmarkModel, dialogs: Sequence[DialogExample]) -> list[DialogExample]:
        if not self._samples:  # deferred, since a run that has finished needs none
            self._sample_ensemble(next(student.network.parameters()).device)
        student_samples = sample_replies(student, dialogs, [1.0] * _STUDENT_SAMPLE_COUNT, allow_rare_words=True)
        candidate_sets = [self._collect_candidates(turn, samples) for turn, samples in student_samples.items()]
        replaced = {}
        for turn, reply in zip(student_samples, choose_replies(candidate_sets, self._phrase_table), strict=True):
            (targets,) = self._builder.align_replies(turn.turn, [reply])
            replaced[turn] = replace(turn, sequences=(TargetSequence(targets),))
        return [replace(example, turns=[replaced[turn] for turn in example.turns]) for example in dialogs]

    def _sample_ensemble(self, device: torch.device) -> None:
        by_size = sorted(self._examples, key=lambda example: len(example.turns[-1].memory_inputs[ports.CELLS]))
        temperatures = [1.0] * self._samples_per_member
        # With its own random state, a resumed run draws the same samples as an uninterrupted one.
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            torch.manual_seed(self._seed)
            for member in self._ensemble:
                member.network.to(device)
                for start in tqdm(range(0, len(by_size), _SAMPLING_BATCH_SIZE), "sampling", disable=None, leave=False):
                    batch = by_size[start : start + _SAMPLING_BATCH_SIZE]
                    for turn, samples in sample_replies(member, batch, temperatures, allow_rare_words=True).items():
                        self._samples.setdefault(turn, []).extend(samples)
                member.network.cpu()

    def _collect_candidates(self, example: TurnExample, student_samples: list[Tokens]) -> CandidateSet:
        """A reply with a value or a number that is in neither the rows nor the history is not a candidate."""
        replies, reference = dict.fromkeys((*student_samples, *self._samples[example])), self._references[example]
        tokens = {token for reply in (*replies, reference) for token in reply}
        stored = {token for token in tokens if _is_stored(token, example)}
        ungrounded = tokens - stored - {token.text for token in example.turn.history}
        forbidden = {token for token in ungrounded if token in self._lexicon or any(map(str.isdigit, token))}
        candidates = [reply for reply in replies if forbidden.isdisjoint(reply) and RARE_WORD not in reply]
        entities = {
            token for token in tokens if self._entity_margins.get((token, token in stored), token in stored) > 0
        }
        return CandidateSet(candidates or [reference], self._samples[example], entities)


def _is_stored(token: str, example: TurnExample) -> bool:
    return any(token in search.columns_by_value for search in example.turn.searches)
