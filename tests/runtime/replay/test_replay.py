"""`rowtalk replay`, with the built-in model."""

import json
from contextlib import closing
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest
from chat_support import execute_script
from click.testing import CliRunner
from replay_support import KB_SCRIPT, NOW, read_replies, run_replay, write_dialog_file
from scripted_model import install_scripted_model

from rowtalk.cli_chat.main import main
from rowtalk.runtime import Assistant, Session
from rowtalk.runtime.replay.jobs import get_default_job_count, replay_files
from rowtalk.runtime.replay.runner import ReplaySettings

ASK_ADDRESS = "what is the address of Zephra?"
PASSING = {"id": "good", "kind": "lookup", "turns": [{"user": ASK_ADDRESS, "expect": ["7 Quill Lane"]}]}
FAILING = {"id": "bad", "kind": "lookup", "turns": [{"user": ASK_ADDRESS, "expect": ["9 Nowhere Road"]}]}
OWN_ROWS = {"places": [{"name": "Zephra", "address": "3 Moss Street"}]}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    execute_script("kb.db", KB_SCRIPT)


def create_dialogs(count):
    utterances = [
        ASK_ADDRESS,
        "where is the nearest gas station?",
        "how far is it?",
        "find a pharmacy",
        "take me there",
        "",
        "sing",
    ]
    return [
        {"id": str(n), "turns": [{"user": utterances[(n + turn * n) % len(utterances)]} for turn in range(1 + n % 3)]}
        | ({"kb": OWN_ROWS} if n % 4 == 0 else {})
        for n in range(count)
    ]


def test_a_failed_check_is_printed_and_fails_the_run():
    write_dialog_file(PASSING)
    assert run_replay().exit_code == 0
    write_dialog_file(PASSING, FAILING)
    result = run_replay()
    assert result.exit_code == 1
    for part in ("d.jsonl:2  bad, turn 1", 'lacks "9 Nowhere Road"', "1 of 2 checked turns passed", "kind lookup"):
        assert part in result.stdout


def test_a_passing_dialog_fails_when_its_row_changes():
    write_dialog_file(PASSING)
    assert run_replay().exit_code == 0
    execute_script("kb.db", "update places set address = '1 Moved Close' where name = 'Zephra'")
    assert run_replay().exit_code == 1


def test_references_are_scored_with_the_entity_list_beside_them():
    write_dialog_file({"domain": "d", "turns": [{"user": ASK_ADDRESS, "system": "lane", "entities": ["quill"]}]})

    def get_entity_f1(*options):
        result = run_replay("--scores", "s.json", "--min", "entity-f1=60", *options)
        return result.exit_code, json.loads(Path("s.json").read_text())["domain"]["d"]["entity_f1"]

    Path("entities.json").write_text('{"number": ["7"]}')
    Path("none.json").write_text("{}")
    assert get_entity_f1()[1] < get_entity_f1("--entities", "none.json")[1]
    assert get_entity_f1("--min", "entity_f1=101")[0] == 1


def test_replies_are_those_of_one_session_in_input_order():
    dialogs = [dialog for dialog in create_dialogs(10) if "kb" not in dialog]
    write_dialog_file(*dialogs)
    run_replay("--out", "out.jsonl")
    expected = []
    with Assistant.open("kb.db", now=datetime.fromisoformat(NOW)) as assistant:
        for dialog in dialogs:
            session = assistant.session()
            for number, turn in enumerate(dialog["turns"], start=1):
                expected.append({"id": dialog["id"], "turn": number, **session.reply(turn["user"]).as_json()})
    assert read_replies() == expected


def test_batch_size_and_jobs_do_not_change_the_replies():
    write_dialog_file(*create_dialogs(20))
    run_replay("--out", "one.jsonl", "--jobs", "1", "--batch-size", "32")
    run_replay("--out", "two.jsonl", "--jobs", "2", "--batch-size", "1")
    assert read_replies("one.jsonl") == read_replies("two.jsonl")
    assert len(read_replies("one.jsonl")) == 39


def test_an_error_in_a_job_is_one_line():
    write_dialog_file(*create_dialogs(20))
    result = run_replay("--jobs", "2", "--batch-size", "1", "--kb", "missing.db", "--out", "out.jsonl")
    assert (result.exit_code, len(result.output.splitlines())) == (1, 1)
    assert "missing.db" in result.output
    assert not Path("missing.db").exists()
    assert not Path("out.jsonl").exists()


def test_a_write_is_seen_by_its_dialog_alone(monkeypatch):
    add = {"user": "add pottery to my calendar tomorrow at 5 pm", "action": "add_event"}
    ask = "what is on my calendar tomorrow?"
    statements = 'add title "pottery" when "tomorrow" when "5 pm"', 'select * from events where date = "tomorrow"'
    install_scripted_model(monkeypatch, dict(zip((add["user"], ask), statements, strict=True)))
    other = [{"user": "hello"}, {"user": ask, "reject": ["pottery"], "status": "no_match"}]
    write_dialog_file({"turns": [add, {"user": ask, "expect": ["pottery"]}]}, {"turns": other})
    before = Path("kb.db").read_bytes()
    result = run_replay()
    assert result.exit_code == 0, result.output
    assert Path("kb.db").read_bytes() == before


def test_a_dialogs_own_rows_replace_the_kb():
    write_dialog_file({"kb": OWN_ROWS, "turns": [{"user": ASK_ADDRESS, "expect": ["3 Moss Street"]}]}, PASSING)
    assert run_replay().exit_code == 0


def test_history_and_provided_results_reach_the_session(monkeypatch):
    calls = []
    monkeypatch.setattr(Session, "replace_reply", lambda session, text: calls.append(text))
    monkeypatch.setattr(Session, "provide_result", lambda session, *search: calls.append(search))
    search = {"table": "places", "query": {"type": "cafe"}, "rows": []}
    write_dialog_file({"turns": [{"user": "hi", "system": "gold"}, {"user": "and?", "results": [search]}]})
    run_replay()
    assert calls == [tuple(search.values())]
    run_replay("--history", "gold")
    assert calls[1:] == ["gold", tuple(search.values())]


def test_lines_that_cannot_run_are_named_and_the_others_run():
    write_dialog_file(PASSING, "{oops", {"turns": [{"user": "hi"}, {"user": "a " * 50_000}]}, {**PASSING, "id": "last"})
    result = run_replay("--out", "out.jsonl")
    assert result.exit_code == 1
    assert [line.split(": ")[0] for line in result.stderr.splitlines()] == ["d.jsonl:2", "d.jsonl:3", "Error"]
    assert [reply["id"] for reply in read_replies()] == ["good", "last"]


def test_a_directory_is_read_in_order_without_the_replays_own_output():
    Path("suite/sub").mkdir(parents=True)
    write_dialog_file({**PASSING, "id": "second"}, name="suite/sub/b.jsonl")
    write_dialog_file(PASSING, name="suite/a.jsonl")
    for _ in range(2):
        assert run_replay("--out", "suite/out.jsonl", source="suite").exit_code == 0
    assert [reply["id"] for reply in read_replies("suite/out.jsonl")] == ["good", "second"]


def test_input_is_streamed():
    write_dialog_file(*create_dialogs(8))
    opened = []

    def iterate_files():
        for number in range(100):
            opened.append(number)
            yield Path("d.jsonl")

    with closing(replay_files(iterate_files(), ReplaySettings(batch_size=1))) as outcomes:
        next(outcomes)
    assert len(opened) <= 2


def test_a_baseline_sorts_changes_into_better_and_regressed():
    moved = {"id": "moved", "turns": [{"user": ASK_ADDRESS, "expect": ["1 Moved Close"]}]}
    unchecked, same = (
        {"id": "unchecked", "turns": [{"user": ASK_ADDRESS}]},
        {"id": "same", "turns": [{"user": "hello"}]},
    )
    write_dialog_file(PASSING, moved, unchecked, same, {**same, "id": "gone"})
    run_replay("--out", "out.jsonl")
    execute_script("kb.db", "update places set address = '1 Moved Close' where name = 'Zephra'")
    write_dialog_file({**same, "id": "new"}, same, unchecked, moved, PASSING)
    output = run_replay("--baseline", "out.jsonl", "--out", "out.jsonl").stdout
    assert "1 regressed, 1 better, 0 worse, 1 otherwise changed, 1 new, 1 removed" in output
    assert "Better (1)\n  d.jsonl:4  moved" in output
    assert "fails now (1)\n  d.jsonl:5  good" in output
    assert "0 better, 0 worse, 0 otherwise changed, 0 new, 0 removed" in run_replay("--baseline", "out.jsonl").stdout


def test_junit_and_the_terminal_keep_text_as_text():
    markup = '<a href="x">&\x1b[2J'
    write_dialog_file(
        PASSING,
        {"id": markup, "turns": [{"user": markup, "expect": [markup + "!"]}]},
        "{oops",
        {"turns": [{"user": "hi"}]},
    )
    result = CliRunner().invoke(
        main, ["replay", "d.jsonl", "--kb", "kb.db", "--junit", "j.xml", "--min", "passed=90"], color=True
    )
    assert "\x1b" not in result.output
    (suite,) = ElementTree.parse("j.xml").getroot()
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["5", "2", "1", "1"]
    assert [[child.tag for child in case] for case in suite] == [[], ["failure"], ["error"], ["skipped"], ["failure"]]
    assert suite[1].get("name") == markup.replace("\x1b", "\ufffd")


def test_the_report_holds_the_models_attention_and_changes_no_reply():
    write_dialog_file({"turns": [{"user": "how far is Zephra?"}, {"user": "what is its address?"}]})
    run_replay("--out", "plain.jsonl")
    run_replay("--out", "out.jsonl", "--report", "r.html")
    assert read_replies() == read_replies("plain.jsonl")
    block = Path("r.html").read_text(encoding="utf-8").split('class="attention">')[1].split("</script>")[0]
    attention = json.loads(block)
    address = next(copy for copy in attention["copies"][1] if copy["source"] and copy["source"]["column"] == "address")
    assert max(query["weight"] for query in attention["heatMaps"][address["heatMap"]]["queries"]) > 0.5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["nope.jsonl"], "no file or directory nope.jsonl"),
        (["--out", "d.jsonl"], "is an input"),
        (["--report", "kb.db"], "is an input"),
        (["--baseline", "kb.db", "--scores", "kb.db"], "is an input"),
        (["--out", "x", "--junit", "x"], "two outputs"),
        (["--out", "nowhere/x"], "no directory nowhere"),
        (["--baseline", "d.jsonl"], "d.jsonl:1: a baseline must be"),
        (["--entities", "nope.json"], "nope.json"),
        (["--default", "nope.nope=x"], "nope"),
    ],
)
def test_an_invalid_option_is_one_line_and_changes_no_file(options, cause):
    write_dialog_file(PASSING)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run_replay(*options)
    assert (result.exit_code, len(result.output.splitlines())) == (1, 1)
    assert cause in result.output
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_nothing_to_replay_is_not_a_pass():
    write_dialog_file()
    assert "no turns" in run_replay().stderr
    Path("empty").mkdir()
    assert run_replay(source="empty").exit_code == 1


@pytest.mark.parametrize(
    ("provider", "job_count"), [(None, 8), ("cpu", 8), ("cuda", 1), ("CUDAExecutionProvider:1", 1)]
)
def test_a_gpu_provider_gets_one_process(monkeypatch, provider, job_count):
    monkeypatch.setattr("os.process_cpu_count", lambda: 8)
    assert get_default_job_count(provider) == job_count


def test_a_dialog_saved_by_version_0_1_passes():
    result = run_replay(source=Path(__file__).parents[2] / "fixtures" / "dialog-0.1.jsonl")
    assert result.exit_code == 0, result.output
