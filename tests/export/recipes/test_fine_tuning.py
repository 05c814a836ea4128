"""The tutorial in docs/own-tables.md, and fine-tuning on a user's dialogs."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from chat_support import ROWTALK, create_clean_environment, run_cli

TUTORIAL = (Path(__file__).parents[3] / "docs" / "own-tables.md").read_text("utf-8")


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tutorial")
    environment = create_clean_environment(directory)
    environment["PATH"] = f"{Path(ROWTALK).parent}:{environment['PATH']}"
    script = "\n".join(re.findall(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL))
    return directory, subprocess.check_output(["bash", "-e", "-c", script], cwd=directory, env=environment, text=True)


def test_the_tutorial_answers_and_passes_its_replay(tutorial):
    assert "Cove Lamp" in tutorial[1]


def test_fine_tuning_learns_a_phrase_that_the_built_in_model_cannot_know(tutorial):
    directory = tutorial[0]
    turn = {
        "user": "give me the blue list",
        "commands": ["select name from products order by stock limit 1"],
        "expect": ["Ember Lamp"],
    }
    (directory / "fixes.jsonl").write_text(json.dumps({"turns": [turn]}))
    files, model = (directory / "fixes.jsonl", "--kb", directory / "shop.db"), directory / "model"
    assert run_cli("replay", *files).exit_code == 1
    assert run_cli("train", *files, "--out", model, "--dialogs", 10, "--epochs", 6, "--device", "cpu").exit_code == 0
    assert run_cli("replay", *files, "--model", model).exit_code == 0


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        ({"commands": ["select weight from products"]}, "weight"),
        ({"commands": ['select * from products where name = "Mystery"']}, "'Mystery' is not in the utterance"),
        ({"commands": ["find products order stock up"], "expect": ["Cove Lamp"]}, "fails a check"),
    ],
)
def test_a_faulty_dialog_is_reported_with_its_line(tutorial, tmp_path, turn, expected):
    (tmp_path / "bad.jsonl").write_text(json.dumps({"turns": [{"user": "that one", **turn}]}))
    result = run_cli("train", tmp_path / "bad.jsonl", "--kb", tutorial[0] / "shop.db", "--out", tmp_path / "model")
    assert result.exit_code == 1 and "bad.jsonl:1" in result.output and expected in result.output
    assert not (tmp_path / "model").exists()
