"""Self-critical sequence training: its rewards and its effect."""

from dataclasses import replace

import pytest
from benchmark_support import ENTITIES, compute_loss, create_corpus, create_dialog, create_recipe, train_on_cpu

from rowtalk.export.training.benchmark.self_critical import compute_advantages, create_self_critical_recipe
from rowtalk.runtime.evaluation.metrics import DialogScorer, MetricAccumulator, flatten_entities


def test_an_advantage_is_the_reward_minus_the_greedy_replys():
    dialog = create_dialog(0)
    scorer, (name, food) = DialogScorer(dialog, flatten_entities(ENTITIES)), dialog.turns[0].entities
    greedy = f"it serves {food} food"
    metrics = [scorer.score(0, reply) for reply in (greedy, f"{name} serves {food} food", greedy, "it serves food")]
    better, same, worse = compute_advantages(metrics, MetricAccumulator())
    assert better == pytest.approx(2 - metrics[0].reward)
    assert worse < same == 0 < better


def test_it_favors_the_rewarded_reply_more_than_the_references_alone_do(tmp_path):
    """One reference in three names the food, and only those have a gold entity."""

    def replace_reference(index, dialog):
        turn, food = dialog.turns[0], dialog.turns[0].entities[1]
        system, entities = ("there is one", ()) if index % 3 else (f"it serves {food} food", (food,))
        return replace(dialog, turns=(replace(turn, system=system, entities=entities),))

    corpus = create_corpus()
    corpus = replace(corpus, train=[replace_reference(*pair) for pair in enumerate(corpus.train)], dev=corpus.dev[:1])
    recipe = create_recipe(corpus, "mlm", epochs=8, learning_rate=2e-2)
    tuning = create_self_critical_recipe(recipe, train_on_cpu(recipe, tmp_path / "plain.pt"), 0, 6)
    tuned = train_on_cpu(tuning, tmp_path / "tuned.pt")
    control = train_on_cpu(replace(tuning, transform_batch=None), tmp_path / "control.pt")
    assert compute_loss(tuned.network, recipe.examples[::3]) < 0.9 * compute_loss(control.network, recipe.examples[::3])
