"""Each test plants a regression in a scripted model or in the KB, and checks the exit status and the JUnit file."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from chat_support import execute_script
from replay_support import KB_SCRIPT, read_replies, run_replay, write_dialog_file
from scripted_model import install_scripted_model

ADD_EVENT = 'add title "pottery" when "tomorrow" when "5 pm"'
ADD_REQUEST = "add pottery tomorrow at 5 pm"
SCRIPT = {
    "nearest": "select address from places order by distance limit 1",
    "address": 'select address from places where name = "Zephra"',
    "is it": 'select * from places where name = "Zephra" check type = "gas station"',
    "stations": 'select name from places where type = "gas station"',
    "nearest charger": "select name from chargers order by distance limit 1",
    ADD_REQUEST: ADD_EVENT,
}
PASSING = {"id": "passing", "turns": [{"user": "address", "expect": ["7 Quill Lane"]}]}
FAILING = {"id": "failing", "turns": [{"user": "address", "expect": ["9 Nowhere Road"]}]}


@pytest.fixture(autouse=True)
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    execute_script("kb.db", KB_SCRIPT)
    return install_scripted_model(monkeypatch, SCRIPT)


def get_exit_status(*options):
    """Also assert that the JUnit file agrees with the exit status."""
    status = run_replay("--junit", "junit.xml", *options).exit_code
    root = ElementTree.parse("junit.xml").getroot()
    counts = [len(root.findall(f".//{tag}")) for tag in ("failure", "error")]
    assert counts == [int(root.get("failures")), int(root.get("errors"))]
    assert any(counts) == bool(status)
    return status


@pytest.mark.parametrize(
    ("turn", "regression"),
    [
        ({"user": "is it", "answer": "yes"}, 'select * from places where name = "Zephra" check type = "pharmacy"'),
        ({"user": "is it", "answer": "yes"}, SCRIPT["address"]),
        ({"user": "stations", "rows": [["Tarnock"], ["Zephra"]]}, "select name from places"),
        ({"user": "stations", "rows": [["Tarnock"], ["Zephra"]]}, "okay"),
        ({"user": "address", "action": "none"}, 'navigate * from places where name = "Zephra"'),
        ({"user": ADD_REQUEST, "action": "add_event", "action_values": ["2027-03-02"]}, "okay"),
    ],
)
def test_a_planted_regression_fails_the_run(script, turn, regression):
    write_dialog_file({"turns": [turn]})
    assert get_exit_status("--out", "out.jsonl") == 0
    script[turn["user"]] = regression
    assert get_exit_status("--out", "regressed.jsonl") == 1
    assert len(read_replies("regressed.jsonl")) == 1
    assert get_exit_status("--min", "passed=0") == 0
    assert get_exit_status("--min", "passed=0", "--baseline", "out.jsonl") == 1


def test_a_failure_that_the_baseline_also_has_is_not_a_regression(script):
    write_dialog_file(PASSING, FAILING)
    run_replay("--out", "out.jsonl")
    script["address"] = 'select address, distance from places where name = "Zephra"'
    assert get_exit_status("--min", "passed=50", "--baseline", "out.jsonl") == 0


def test_a_baseline_of_version_0_1_detects_a_regression(script):
    write_dialog_file({"id": "a", "turns": [{"user": "stations", "rows": [["Tarnock"], ["Zephra"]]}]})
    recorded = {"id": "a", "turn": 1, "text": "Zephra and Tarnock.", "status": "ok", "sources": [], "actions": []}
    write_dialog_file(recorded, name="out.jsonl")
    assert get_exit_status("--baseline", "out.jsonl") == 0
    script["stations"] = "select name from places"
    assert get_exit_status("--min", "passed=0", "--baseline", "out.jsonl") == 1


def test_a_position_applies_until_the_next_one():
    positions = [[45.78, 4.84], None, [45.69, 4.84]]
    names = ["North Plug", "North Plug", "South Plug"]
    turns = [
        {"user": "nearest charger", "position": position, "rows": [[name]]}
        for position, name in zip(positions, names, strict=True)
    ]
    write_dialog_file({"turns": turns})
    assert get_exit_status() == 0


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("", 1),
        ("--min passed=50", 0),
        ("--min passed=51", 1),
        ("--min passed=50 --max wrong=50", 0),
        ("--min passed=50 --max wrong=49", 1),
        ("--min passed=50 --min bleu=1", 1),
    ],
)
def test_thresholds(options, status):
    write_dialog_file(PASSING, FAILING)
    assert get_exit_status(*options.split()) == status


@pytest.mark.parametrize("threshold", ["blue=1", "bleu=nan", "wrong=1"])
def test_an_invalid_threshold_is_a_usage_error(threshold):
    assert run_replay("--min", threshold).exit_code == 2


@pytest.mark.parametrize("option", ["--kb=missing.db", "missing.jsonl", "--baseline=missing.jsonl"])
def test_an_aborted_run_replaces_a_passing_junit_file(option):
    write_dialog_file(PASSING)
    assert get_exit_status() == 0
    assert get_exit_status(option) == 1


@pytest.mark.parametrize("lines", [[], ["{oops"]])
def test_a_run_without_turns_fails(lines):
    write_dialog_file(*lines)
    assert get_exit_status() == 1


def test_right_declined_and_wrong_turns_are_counted_separately():
    utterances = ["address", f"unsure {SCRIPT['address']}", "decline", "nearest", ADD_REQUEST]
    write_dialog_file(*({"turns": [{"user": text, "expect": ["7 Quill Lane"]}]} for text in utterances))
    result = run_replay("--scores", "scores.json")
    assert "1 of 5 checked turns passed, 2 declined, 2 wrong (1 wrong write)" in result.stdout
    assert all(heading in result.stdout for heading in ("Declined (2)", "Wrong (1)", "Wrong writes (1)"))
    scores = json.loads(Path("scores.json").read_text())["all"]
    assert [scores[name] for name in ("passed", "declined", "wrong", "wrong_writes")] == [20, 40, 40, 1]
    assert get_exit_status("--min", "passed=0", "--max", "wrong_writes=0") == 1
