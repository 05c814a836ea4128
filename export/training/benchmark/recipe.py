"""The data and settings of one training run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from torch import Tensor

from rowtalk.export.datasets.benchmark.corpus import Corpus
from rowtalk.export.datasets.benchmark.examples import DialogExample
from rowtalk.export.models.benchmark.model import BenchmarkModel
from rowtalk.export.models.benchmark.word_vectors import WordVectors
from rowtalk.runtime.benchmark.manifest import BenchmarkManifest

type BatchTransform = Callable[[BenchmarkModel, Sequence[DialogExample]], Sequence[DialogExample]]


@dataclass(frozen=True)
class Schedule:
    epochs: float
    dialogs_per_batch: int
    learning_rate: float
    weight_decay: float


@dataclass(frozen=True)
class TrainingRecipe:
    corpus: Corpus
    manifest: BenchmarkManifest
    vectors: WordVectors
    examples: Sequence[DialogExample]
    schedule: Schedule
    initial_weights: Mapping[str, Tensor] = field(default_factory=dict)  # a whole state dict, or empty
    transform_batch: BatchTransform | None = None  # replaces or adds targets, from the model's own samples
