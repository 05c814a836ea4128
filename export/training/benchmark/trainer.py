"""Trains a recipe for a fixed number of epochs, or until its dev score stops improving."""

import shutil
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import msgspec
import torch
from torch import Tensor
from tqdm import tqdm

from rowtalk.export.datasets.benchmark.batches import collate_examples, plan_batches
from rowtalk.export.datasets.benchmark.corpus import Corpus
from rowtalk.export.datasets.benchmark.examples import DialogExample
from rowtalk.export.models.benchmark.model import BenchmarkModel
from rowtalk.export.training.benchmark.checkpoints import CheckpointedModel
from rowtalk.export.training.benchmark.recipe import TrainingRecipe
from rowtalk.export.training.optimizer import Optimizer
from rowtalk.export.training.step_loop import TrainingRun, run_steps
from rowtalk.runtime.evaluation.metrics import DialogScorer, MetricAccumulator, flatten_entities
from rowtalk.runtime.replay.runner import run_dialogs

MAX_CYCLE_COUNT = 4
MIN_CYCLE_GAIN = 0.5  # in dev BLEU plus entity F1
_EVALUATION_BATCH_SIZE = 64


@dataclass(frozen=True)
class RunSettings:
    seed: int
    device: torch.device
    checkpoint_path: Path

    def derive_stage(self, name: str, seed_offset: int = 0) -> RunSettings:
        """Return the settings of a stage that has its own checkpoint, OUT.NAME.pt."""
        return RunSettings(self.seed + seed_offset, self.device, self.checkpoint_path.with_suffix(f".{name}.pt"))


def train_model(recipe: TrainingRecipe, settings: RunSettings) -> BenchmarkModel:
    """Resumes from a checkpoint of the same run. The result is on the CPU, with its dev scores in its manifest."""
    schedule, device = recipe.schedule, settings.device
    torch.set_flush_denormal(True)  # masked attention produces them, and a CPU is slow on them
    torch.manual_seed(settings.seed)
    model = BenchmarkModel.create_untrained(recipe.manifest, recipe.vectors)
    network, by_turn = model.network, model.network.trains_by_turn
    if recipe.initial_weights:
        network.load_state_dict(recipe.initial_weights)
    network.to(device)
    batches = plan_batches(recipe.examples, schedule.dialogs_per_batch, schedule.epochs, settings.seed, by_turn=by_turn)

    def compute_loss(examples: Sequence[DialogExample]) -> Tensor:
        if recipe.transform_batch:
            examples = recipe.transform_batch(model, examples)
        return network.train().compute_loss(collate_examples(examples, device, by_turn=by_turn))

    run = TrainingRun(_compute_digest(recipe, settings.seed), settings.seed, len(batches), settings.checkpoint_path)
    optimizer = Optimizer(network, schedule.learning_rate, schedule.weight_decay)
    steps, seconds = run_steps(run, CheckpointedModel(model), optimizer, lambda step: batches[step:], compute_loss)
    network.cpu()
    scores = evaluate_model(model, recipe.corpus)
    summary = ", ".join(f"{name} {score:.1f}" for name, score in scores.items())
    tqdm.write(f"{settings.checkpoint_path.stem}: {steps} steps, {seconds:.0f} s, dev: {summary}")
    facts = {"seed": settings.seed, "dialogs": len(recipe.examples), "steps": steps, "seconds": round(seconds)}
    facts |= {"parameters": sum(map(torch.numel, network.parameters())), "threads": torch.get_num_threads()}
    return model.add_training_facts(facts | asdict(schedule) | {"device": device.type, "dev": scores})


def train_until_converged(recipe: TrainingRecipe, settings: RunSettings) -> BenchmarkModel:
    """Train in cycles of doubling length, each a whole learning-rate schedule that starts from the last one's weights.

    Stops after a cycle that gains less than MIN_CYCLE_GAIN, and returns the model with the best dev score.
    """
    cycles: list[tuple[float, BenchmarkModel, Path]] = []
    for index in range(MAX_CYCLE_COUNT):
        cycle_settings = settings.derive_stage(f"cycle{index + 1}", index)
        model = train_model(recipe, cycle_settings)
        scores = model.manifest.training["dev"]
        cycles.append((scores["bleu"] + scores.get("entity_f1", 0), model, cycle_settings.checkpoint_path))
        if index and cycles[-1][0] < cycles[-2][0] + MIN_CYCLE_GAIN:
            break
        schedule = replace(recipe.schedule, epochs=2 * recipe.schedule.epochs)
        recipe = replace(recipe, schedule=schedule, initial_weights=model.network.state_dict())
    _, best_model, best_path = max(cycles, key=lambda cycle: cycle[0])
    shutil.copyfile(best_path, settings.checkpoint_path)
    facts = [{key: model.manifest.training[key] for key in ("epochs", "seconds", "dev")} for _, model, _ in cycles]
    return best_model.add_training_facts({"cycles": facts, "seconds": sum(cycle["seconds"] for cycle in facts)})


def evaluate_model(model: BenchmarkModel, corpus: Corpus) -> dict[str, float]:
    """Score greedy replies to the dev split, with the references as history."""
    totals, entities = MetricAccumulator(), flatten_entities(corpus.entities)
    with model.open_assistant() as assistant:
        all_replies = run_dialogs(assistant, corpus.dev, gold_history=True, batch_size=_EVALUATION_BATCH_SIZE)
    for dialog, replies in zip(corpus.dev, all_replies, strict=True):
        scorer = DialogScorer(dialog, entities)
        for index, reply in enumerate(replies):
            totals.add(scorer.score(index, reply.text, [source.value for source in reply.sources]))
    scores = {"bleu": totals.bleu, "entity_f1": totals.entity_f1, "ddmn_f1": totals.ddmn_f1, "stray": totals.stray}
    return {name: score for name, score in scores.items() if score is not None}


def _compute_digest(recipe: TrainingRecipe, seed: int) -> str:
    """The manifest's training facts are left out, since they hold timings."""
    checksum = zlib.crc32(msgspec.json.encode(msgspec.structs.replace(recipe.manifest, training={})))
    for turn in (turn for example in recipe.examples for turn in example.turns):
        checksum = zlib.crc32(repr(turn.sequences).encode(), checksum)
        for array in (turn.encoder_inputs | turn.memory_inputs).values():
            checksum = zlib.crc32(array.tobytes(), checksum)
    for weights in recipe.initial_weights.values():
        checksum = zlib.crc32(weights.cpu().numpy().tobytes(), checksum)
    return repr((recipe.schedule, seed, checksum))
