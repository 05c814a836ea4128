"""Seeds, resumption and the convergence rule."""

from dataclasses import replace

import pytest
import torch
from benchmark_support import CPU, create_corpus, create_recipe, train_on_cpu

from rowtalk.export.training import step_loop
from rowtalk.export.training.benchmark import trainer
from rowtalk.export.training.optimizer import Optimizer


@pytest.fixture(scope="module")
def recipe():
    corpus = create_corpus(8)
    return create_recipe(replace(corpus, dev=corpus.dev[:1]), "mlm", epochs=1, dialogs_per_batch=2)


def get_weights(model):
    return torch.nn.utils.parameters_to_vector(model.network.parameters())


def test_a_resumed_run_equals_an_uninterrupted_one(recipe, tmp_path, monkeypatch):
    expected = get_weights(train_on_cpu(recipe, tmp_path / "whole.pt", seed=1))
    run_step, progress_values = Optimizer.step, []

    def interrupt_third_step(optimizer, loss, progress):
        progress_values.append(progress)
        if len(progress_values) == 3:
            raise KeyboardInterrupt
        run_step(optimizer, loss, progress)

    monkeypatch.setattr(Optimizer, "step", interrupt_third_step)
    monkeypatch.setattr(step_loop, "_CHECKPOINT_INTERVAL_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train_on_cpu(recipe, tmp_path / "resumed.pt", seed=1)
    assert torch.equal(get_weights(train_on_cpu(recipe, tmp_path / "resumed.pt", seed=1)), expected)
    assert progress_values == [0, 0.25, 0.5, 0.5, 0.75]
    assert not torch.equal(get_weights(train_on_cpu(recipe, tmp_path / "resumed.pt", seed=2)), expected)


@pytest.mark.parametrize(("scores", "best_score"), [([10, 20, 15], 20), ([10, 10.4], 10.4), ([1, 2, 3, 4], 4)])
def test_cycles_stop_without_a_gain_and_keep_the_best(recipe, tmp_path, monkeypatch, scores, best_score):
    remaining = iter(scores)
    monkeypatch.setattr(trainer, "evaluate_model", lambda *_: {"bleu": next(remaining)})
    short_recipe = replace(recipe, examples=recipe.examples[:1])
    facts = trainer.train_until_converged(
        short_recipe, trainer.RunSettings(0, CPU, tmp_path / "a.pt")
    ).manifest.training
    assert [cycle["epochs"] for cycle in facts["cycles"]] == [1, 2, 4, 8][: len(scores)]
    assert facts["dev"] == {"bleu": best_score}
