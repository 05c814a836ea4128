"""`rowtalk train` and `rowtalk export` on a benchmark. Other tests cover the ONNX export itself."""

import pytest
import torch
from benchmark_support import ENTITIES, create_corpus, create_word_vectors
from click.testing import CliRunner

from rowtalk.cli_chat.main import main
from rowtalk.export.corpora.converted import ConvertedCorpus
from rowtalk.export.onnx_export import benchmark_bundle
from rowtalk.export.recipes import benchmark


@pytest.fixture
def exported_models(monkeypatch):
    models = []
    for module in (benchmark, benchmark_bundle):
        monkeypatch.setattr(module, "export_benchmark_bundle", lambda model, *_, **__: models.append(model))
    monkeypatch.setattr(benchmark, "load_word_vectors", create_word_vectors)
    return models


@pytest.fixture
def run_train(tmp_path):
    corpus = create_corpus(8)
    ConvertedCorpus({"train": corpus.train, "dev": corpus.dev[:1]}, {"entities.json": ENTITIES}).write_files(tmp_path)
    command = ["train", str(tmp_path), "--device", "cpu", "--out", str(tmp_path / "model")]
    return lambda *options: CliRunner().invoke(main, [*command, *options], catch_exceptions=False)


def run_export(checkpoint_path):
    return CliRunner().invoke(main, ["export", str(checkpoint_path), "--out", str(checkpoint_path.with_name("copy"))])


def have_equal_weights(first, second):
    return torch.equal(*(torch.nn.utils.parameters_to_vector(one.network.parameters()) for one in (first, second)))


def test_scst_continues_a_finished_run_and_each_checkpoint_exports(run_train, exported_models, tmp_path):
    for options in ([], ["--scst", "1"]):
        assert run_train("--preset", "mlm", "--epochs", "4", *options).exit_code == 0
    for name in ("model.pt", "model.scst.pt"):
        assert run_export(tmp_path / name).exit_code == 0
    plain, tuned, plain_copy, tuned_copy = exported_models
    assert tuned.manifest.training["before_scst"]["dev"] == plain.manifest.training["dev"]
    assert have_equal_weights(plain, plain_copy) and have_equal_weights(tuned, tuned_copy)
    assert not have_equal_weights(plain, tuned)


def test_distillation_resumes_from_its_checkpoints(run_train, exported_models):
    outputs = [run_train("--epochs", "3", "--ensemble", "2").output for _ in range(2)]
    assert "other data or settings" not in outputs[1]
    assert len({facts["seed"] for facts in exported_models[1].manifest.training["ensemble"]}) == 2
    assert have_equal_weights(*exported_models)


def test_convergence_leaves_the_chosen_cycle_as_the_checkpoint(run_train, exported_models, tmp_path):
    assert run_train("--preset", "mlm", "--epochs", "1", "--with", "convergence").exit_code == 0
    assert run_export(tmp_path / "model.pt").exit_code == 0
    assert [cycle["epochs"] for cycle in exported_models[0].manifest.training["cycles"]][:2] == [1, 2]
    assert have_equal_weights(*exported_models)


def test_an_ensemble_is_refused_for_other_presets(run_train):
    result = run_train("--preset", "mlm", "--ensemble", "2")
    assert (result.exit_code, "--ensemble is for the edge preset" in result.output) == (1, True)


@pytest.mark.parametrize("content", [b"", b"not a checkpoint"])
def test_a_damaged_checkpoint_is_refused(tmp_path, content):
    (tmp_path / "model.pt").write_bytes(content)
    result = run_export(tmp_path / "model.pt")
    assert (result.exit_code, "is damaged" in result.output) == (1, True)
