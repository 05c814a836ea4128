"""Every preset trains, exports, and gives the same replies on onnxruntime as in torch."""

from contextlib import closing
from dataclasses import replace
from functools import cache

import msgspec
import numpy as np
import pytest
import torch
from benchmark_support import (
    INNS,
    compute_loss,
    create_corpus,
    create_dialog,
    create_recipe,
    train_on_cpu,
)

from rowtalk.export.datasets.benchmark.examples import ExampleBuilder
from rowtalk.export.models.benchmark import ddmn, mlm
from rowtalk.export.models.benchmark.model import BenchmarkModel
from rowtalk.export.onnx_export.benchmark_bundle import export_benchmark_bundle, quantize_weights
from rowtalk.export.onnx_export.benchmark_parity import check_parity
from rowtalk.export.training.benchmark.sampling import GREEDY_TEMPERATURE, sample_replies
from rowtalk.export.training.benchmark.self_critical import SelfCriticalSampler
from rowtalk.export.training.benchmark.trainer import evaluate_model
from rowtalk.runtime import Assistant, RowtalkError
from rowtalk.runtime.benchmark.vocabulary import END, UNKNOWN_ID
from rowtalk.runtime.benchmark.word_level.selector import MixtureSelector
from rowtalk.runtime.dialogs import Search
from rowtalk.runtime.evaluation.metrics import flatten_entities
from rowtalk.runtime.model import graphs, ports
from rowtalk.runtime.model.bundle import Bundle
from rowtalk.runtime.model.graphs import CPU, Graphs, OnnxGraph, load_graphs
from rowtalk.runtime.replay.runner import run_dialogs

UTTERANCES = ("i want greek food", "where is it ?", "i want thai food", "zzz", "thank you")
# Without distinct-unknowns, unseen values tie exactly, and two decoders may break the tie differently.
EXTENSIONS = {"edge": (), "ddmn": ("distinct-unknowns",), "mlm": ("long-history", "distinct-unknowns", "recency")}


@pytest.fixture(scope="module")
def get_trained(tmp_path_factory):
    return cache(lambda preset: train_and_export(preset, tmp_path_factory.mktemp(preset)))


@pytest.fixture(params=["edge", "ddmn", "mlm"])
def trained(request, get_trained):
    return get_trained(request.param)


def train_and_export(preset, directory):
    """Return a model and the directory of its bundle."""
    schedule = {"epochs": 3} if preset == "edge" else {"epochs": 6, "learning_rate": 2e-2}
    recipe = create_recipe(create_corpus(96), preset, extensions=EXTENSIONS[preset], **schedule)
    model = train_on_cpu(recipe, directory / "run.pt")
    export_benchmark_bundle(model, directory / "bundle")
    return model, directory / "bundle"


def run_conversation(assistant):
    """Return each turn's reply, and the state memory after it."""
    with assistant, closing(assistant.scratch_session(results={"inns": INNS[:3]})) as session:
        return [(session.reply(text).text, session.state.state_memory) for text in UTTERANCES]


def assert_conversations_equal(actual, expected):
    for (text, state), (expected_text, expected_state) in zip(actual, expected, strict=True):
        assert text == expected_text
        np.testing.assert_allclose(state, expected_state, atol=1e-3)


def test_a_preset_learns_to_copy_from_the_right_row(trained):
    assert trained[0].manifest.training["dev"]["entity_f1"] > 70


def test_onnxruntime_matches_torch_over_several_turns(trained):
    model, bundle = trained
    assert_conversations_equal(run_conversation(Assistant.open(model=bundle)), run_conversation(model.open_assistant()))


def test_a_wider_beam_keeps_a_clear_best_reply_and_its_state_memory(trained, monkeypatch):
    greedy, wide = (run_conversation(Assistant.open(model=trained[1], beam=beam)) for beam in (1, 4))
    assert_conversations_equal(wide[:1], greedy[:1])
    monkeypatch.setitem(graphs.DEVICE_TYPES, CPU, "cpu")
    assert_conversations_equal(run_conversation(Assistant.open(model=trained[1], beam=4)), wide)


def test_replies_do_not_depend_on_the_batch(trained):
    with Assistant.open(model=trained[1]) as assistant:
        dialogs = create_corpus().dev
        assert run_dialogs(assistant, dialogs, gold_history=False) == run_dialogs(
            assistant, dialogs, gold_history=False, batch_size=1
        )


def test_drafts_save_calls_and_change_no_reply_even_if_they_are_wrong(get_trained):
    model, directory = get_trained("edge")
    bundle_graphs = load_graphs(Bundle.open(directory), CPU)
    trigrams, last_symbol = model.manifest.draft_trigrams, len(model.manifest.symbols) - 1

    def run_with_drafts(draft_trigrams):
        calls = []

        def run_step(arrays, **options):
            calls.append(1)
            return bundle_graphs.decoder_step(arrays, **options)

        run_step.inputs = bundle_graphs.decoder_step.inputs
        variant = replace(model, manifest=msgspec.structs.replace(model.manifest, draft_trigrams=draft_trigrams))
        return run_conversation(variant.open_assistant(bundle_graphs._replace(decoder_step=run_step))), len(calls)

    (expected, step_count), (drafted, call_count) = run_with_drafts(()), run_with_drafts(trigrams)
    assert_conversations_equal(drafted, expected)
    assert_conversations_equal(run_with_drafts(tuple((*one[:2], last_symbol) for one in trigrams))[0], expected)
    assert call_count < 0.7 * step_count


def test_attention_is_reported_for_each_search(trained):
    with Assistant.open(model=trained[1]) as assistant:
        session = assistant.session()
        for inn in INNS[:2]:
            session.provide_result("inns", {"food": inn["food"]}, [inn])
        queries = session.reply("i want thai food", explain=True).copies[0].attention.queries
    assert [query.query for query in queries] == ['find inns food = "thai"', 'find inns food = "greek"']
    assert [[row.row.cells for row in query.rows] for query in queries] == [[inn] for inn in INNS[:2]]
    assert 0.5 < sum(query.weight for query in queries) < 1.001


def test_a_greedy_sample_is_the_turn_loops_reply_whatever_is_sampled_beside_it(trained):
    model, dialogs = trained[0], create_corpus().dev
    with model.open_assistant() as assistant:
        expected = [reply.text for replies in run_dialogs(assistant, dialogs, gold_history=True) for reply in replies]
    examples = [*map(ExampleBuilder(model.adapter, 0).build_example, dialogs)]
    torch.manual_seed(0)
    samples = sample_replies(model, examples, [3, 3, GREEDY_TEMPERATURE, 3], allow_rare_words=False)
    assert len(set(expected)) > 8
    assert [" ".join(samples[turn][2]) for example in examples for turn in example.turns] == expected


def test_self_critical_training_penalizes_random_samples(trained):
    model, corpus = trained[0], create_corpus(4)
    builder = ExampleBuilder(model.adapter, 0)
    sampler = SelfCriticalSampler(builder, flatten_entities(corpus.entities), temperature=3)
    torch.manual_seed(0)
    examples = sampler.add_samples(model, [*map(builder.build_example, corpus.train)])
    sequences = [sequence for example in examples for turn in example.turns for sequence in turn.sequences]
    assert sum(sequence.weight for sequence in sequences if sequence.is_sample) < 0
    assert compute_loss(model.network, examples).isfinite()


def test_int8_graphs_are_smaller_and_give_the_same_replies(trained):
    model, bundle = trained[0], Bundle.open(trained[1])
    contents = [quantize_weights(bundle.read_file(name)) for name in ports.GRAPHS]
    assert sum(map(len, contents)) < 0.7 * sum(len(bundle.read_file(name)) for name in ports.GRAPHS)
    quantized = Graphs(*(OnnxGraph(content, CPU) for content in contents))
    check_parity(model, quantized, is_quantized=True)
    actual, expected = (run_conversation(model.open_assistant(one))[:2] for one in (quantized, None))
    assert [text for text, _ in actual] == [text for text, _ in expected]


@pytest.mark.parametrize("is_quantized", [False, True])
def test_graphs_that_disagree_with_torch_are_refused(trained, is_quantized):
    other = BenchmarkModel.create_untrained(trained[0].manifest, trained[0].vectors)
    with pytest.raises(RowtalkError, match=r"encoder\.onnx.* disagrees"):
        check_parity(other, load_graphs(Bundle.open(trained[1]), CPU), is_quantized=is_quantized)


@pytest.mark.parametrize(
    ("preset", "without", "extensions"),
    [
        *(("ddmn", [part], ()) for part in ddmn.ABLATIONS),
        *(("mlm", [part], ()) for part in mlm.ABLATIONS),
        *(("ddmn", (), ()), ("mlm", (), ()), ("mlm", (), EXTENSIONS["mlm"])),
    ],
)
def test_the_training_loss_equals_the_turn_loops_score(preset, without, extensions, monkeypatch):
    """Training runs a dialog's steps and turns at once. The loop, forced to the references, runs them one by one."""
    corpus, dialog = create_corpus(), create_dialog(2)
    second_turn = replace(dialog.turns[1], results=(Search("inns", {"food": "thai"}, INNS[:2]),))
    dialog = replace(dialog, turns=(dialog.turns[0], second_turn, dialog.turns[2]))
    recipe = create_recipe(replace(corpus, train=[dialog, *corpus.train]), preset, without, extensions)
    torch.manual_seed(0)
    model = BenchmarkModel.create_untrained(recipe.manifest, recipe.vectors)
    targets, scores = [token for turn in dialog.turns for token in (*turn.system.split(), END)], []

    class ForcedSelector:
        def __init__(self, slot_tokens):
            self.slot_tokens = slot_tokens
            self.selector = MixtureSelector(model.adapter.strategy.output_vocabulary, slot_tokens)

        def select_continuations(self, symbol_scores, slot_scores, width):
            for one in self.selector.select_continuations(symbol_scores, slot_scores, 1000):
                if self.slot_tokens.get(one.slot, model.manifest.symbols[one.symbol]) == targets[len(scores)]:
                    scores.append(one.score)
                    return [one]

    monkeypatch.setattr(model.adapter.strategy, "create_selector", ForcedSelector)
    monkeypatch.setattr(ddmn, "compute_pointer_loss", lambda *_: torch.zeros(()))
    assert evaluate_model(model, replace(corpus, dev=[dialog]))["bleu"] == pytest.approx(100)
    assert compute_loss(model.network, recipe.examples[:1]).item() == pytest.approx(-np.mean(scores), abs=1e-3)


def test_distinct_unknowns_gives_unseen_values_their_own_ids():
    for extensions, expected_count in (((), 1), (["distinct-unknowns"], 3)):
        recipe = create_recipe(create_corpus(4), "ddmn", extensions=extensions)
        vocabulary = BenchmarkModel.create_untrained(recipe.manifest, recipe.vectors).adapter.strategy.input_vocabulary
        ids = {vocabulary.encode_token(token) for token in ("inn_x", "inn_y", "inn_z", "inn_x")}
        assert len(ids) == expected_count
        assert ids == {UNKNOWN_ID} or min(ids) >= len(recipe.vectors.words)


@pytest.mark.parametrize(
    ("preset", "without", "extensions", "message"),
    [
        ("ddmn", ["levels"], (), "--without; it has state-update, g1, g2, pointer"),
        ("edge", ["g1"], (), "it has none"),
        ("ddmn", (), ["recency"], "--with; it has convergence"),
    ],
)
def test_a_part_that_a_preset_lacks_is_refused(preset, without, extensions, message):
    with pytest.raises(RowtalkError, match=message):
        create_recipe(create_corpus(4), preset, without, extensions)
