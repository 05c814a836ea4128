"""The consensus among an ensemble's samples, and the student that learns it."""

from collections import Counter
from dataclasses import replace

import pytest
import torch
from benchmark_support import ENTITIES, create_dialog, create_recipe, train_on_cpu

from rowtalk.export.datasets.benchmark.corpus import Corpus
from rowtalk.export.datasets.benchmark.examples import ExampleBuilder
from rowtalk.export.training.benchmark import distillation
from rowtalk.export.training.benchmark.consensus import CandidateSet, PhraseTable, choose_replies
from rowtalk.export.training.benchmark.sampling import sample_replies

GENERIC_REPLY = ("let", "me", "see")
FIRST_WORDS = ("try", "consider", "visit", "maybe")


def replace_reference(dialog, index):
    """The most common reply has no entity, but most replies name the inn, each with another first word."""
    turn, name = dialog.turns[0], dialog.turns[0].entities[0]
    system, entities = (f"{FIRST_WORDS[index]} {name}", (name,)) if index < 4 else (" ".join(GENERIC_REPLY), ())
    return replace(dialog, turns=(replace(turn, system=system, entities=entities),))


@pytest.fixture(scope="module")
def member(tmp_path_factory):
    """A recipe and its model. Each request occurs with every reference, so none can be memorized."""
    train = [replace_reference(create_dialog(seed), index) for seed in range(24) for index in range(6)]
    corpus = Corpus(train, [replace_reference(create_dialog(seed), 0) for seed in range(1000, 1008)], ENTITIES)
    recipe = create_recipe(corpus, "edge", epochs=3, dialogs_per_batch=24)
    return recipe, train_on_cpu(recipe, tmp_path_factory.mktemp("member") / "run.pt")


def choose_reply(candidates, samples, entities=(), references=None):
    return choose_replies([CandidateSet(candidates, samples, entities)], PhraseTable(references or candidates, {}))[0]


def split_replies(*replies):
    return [tuple(reply.split()) for reply in replies]


def test_samples_follow_the_references_frequencies(member):
    recipe, model = member
    example = ExampleBuilder(model.adapter, 0).build_example(recipe.corpus.dev[0])
    torch.manual_seed(0)
    (replies,) = sample_replies(model, [example], [1.0] * 600, allow_rare_words=True).values()
    counts = Counter(reply[:1] for reply in replies)
    assert [counts[word,] / 600 for word in ("let", *FIRST_WORDS)] == pytest.approx([1 / 3, *[1 / 6] * 4], abs=0.1)


def test_the_consensus_is_not_the_most_common_reply():
    samples = [GENERIC_REPLY, GENERIC_REPLY, *((word, "inn_1") for word in FIRST_WORDS)]
    assert choose_reply(samples, samples, {"inn_1"})[-1] == "inn_1"


def test_an_entity_that_few_samples_have_is_left_out():
    short, long = split_replies("go to inn_1", "go to inn_1 inn_2")
    samples = split_replies(*["go to inn_1 now"] * 4, "go to inn_1 not inn_2")
    assert choose_reply([long, short], samples, {"inn_1", "inn_2"}) == short


def test_a_candidate_gains_nothing_from_matching_itself():
    samples, expected = split_replies("a b c d e f", "p q r s t u", "p q v w x y", "g h i j k l"), tuple("pqmnoz")
    assert choose_reply([samples[0], expected], samples) == expected


def test_a_tie_goes_to_the_candidate_made_of_the_references_phrases():
    samples, candidates = split_replies(*["the inn is near"] * 2), split_replies("the inn is is", "the inn is close")
    for expected in candidates:
        assert choose_reply(candidates, samples, references=[expected]) == expected


def test_a_phrase_is_known_with_any_value_of_its_column():
    table = PhraseTable(split_replies("go to inn_1"), {"inn_1": "name", "inn_2": "name", "thai": "food"})
    assert [*map(table.count_unseen_phrases, split_replies("go to inn_2", "go to thai", "go to"))] == [0, 2, 1]


def test_the_students_greedy_reply_has_what_most_references_have(member, tmp_path):
    recipe, model = member
    student = train_on_cpu(distillation.create_student_recipe(recipe, [model], 0), tmp_path / "student.pt")
    assert model.manifest.training["dev"]["entity_f1"] < 20
    assert student.manifest.training["dev"]["entity_f1"] > 70


def test_a_reply_with_an_ungrounded_number_is_never_a_target(member, monkeypatch):
    recipe, model = member
    ungrounded, plain = split_replies("try 555 try 555", "try")

    def get_samples(model, dialogs, temperatures, **options):
        return {turn: [plain, *[ungrounded] * (len(temperatures) - 1)] for one in dialogs for turn in one.turns}

    monkeypatch.setattr(distillation, "sample_replies", get_samples)
    (example,) = distillation.create_student_recipe(recipe, [model], 0).transform_batch(model, recipe.examples[:1])
    (sequence,) = example.turns[0].sequences
    assert [model.manifest.symbols[target.symbol] for target in sequence.targets] == ["try", "<end>"]
