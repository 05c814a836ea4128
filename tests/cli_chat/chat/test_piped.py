"""The chat on pipes with the built-in model, and the command's options."""

import json
import subprocess
import sys

import pytest
from chat_support import ADD_EVENT, ADDRESS, ASK_ADDRESS, NOW, ROWTALK, create_car_kb, execute_sql, run_cli
from scripted_model import install_scripted_model

from rowtalk.cli_chat.main import COMMANDS


@pytest.fixture
def kb(tmp_path):
    return create_car_kb(tmp_path)


def run_chat(kb, *lines, options=()):
    return run_cli("chat", "--kb", kb, "--now", NOW, *options, lines=lines)


def test_each_utterance_gets_one_line(kb, monkeypatch):
    address_query = 'select address from places where name = "Orvanta"'
    install_scripted_model(
        monkeypatch, {ASK_ADDRESS: address_query, "": "okay", "list all places": "list * from places"}
    )
    result = run_chat(kb, ASK_ADDRESS, "", "list all places", ASK_ADDRESS + "\r")
    first, _, listing, last = result.stdout.splitlines()
    assert ADDRESS in first and "Bellwether" in listing and ADDRESS in last
    assert (result.exit_code, result.stderr) == (0, "")


def test_empty_input_gives_no_output(kb):
    result = run_chat(kb)
    assert (result.exit_code, result.output) == (0, "")


def test_an_invalid_line_is_reported_and_the_rest_are_answered(kb):
    result = run_chat(kb, b"caf\xe9", "x" * 3_000_000, "/nope", ASK_ADDRESS)
    assert [line[:13] for line in result.stderr.splitlines()] == ["Error: line 1", "Error: line 2", "Error: line 3"]
    assert ADDRESS in result.stdout and result.exit_code == 1


def test_control_characters_in_the_kb_are_not_printed(kb):
    execute_sql(kb, "UPDATE places SET address = ?", "44 Kestrel\x1b[2J\x9b\n\u202eRoad")
    output = run_chat(kb, ASK_ADDRESS, "/why", "/more", "/sql", "/help").stdout
    assert "44 Kestrel [2J   Road" in output
    assert output.replace("\n", "").isprintable()


@pytest.mark.parametrize("option", [("--town", "Marsk"), ("--default", "weather.location=Marsk")])
def test_a_default_supplies_the_town(kb, option):
    output = run_chat(kb, "what's the weather tomorrow?", options=option).stdout
    assert "snow" in output and "rain" not in output


def test_read_only_declines_a_write(kb):
    content = kb.read_bytes()
    reply, _ = map(json.loads, run_chat(kb, ADD_EVENT, "yes", options=["--read-only", "--json"]).stdout.splitlines())
    assert "read-only" in reply["text"] and kb.read_bytes() == content


def test_why_shows_the_query_the_attention_and_the_sources(kb):
    output = run_chat(kb, "how far is Orvanta?", "what is its address?", "/why").stdout
    assert "Query\n  select address from places" in output
    assert "Attention on earlier queries and rows" in output
    assert f"{ADDRESS}  <-  places.address, row 1" in output


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--kb", "typo.db"], "typo.db"),
        (["--kb", "typo.csv"], "typo.csv"),
        (["--model", "typo"], "manifest.json"),
        (["--provider", "abacus"], "abacus"),
        (["--default", "weather.town=Marsk"], "weather.town"),
        (["--beam", "0"], "beam"),
    ],
)
def test_an_invalid_option_is_one_line_and_creates_no_file(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    result = run_cli("chat", *options, env={"HOME": str(tmp_path), "XDG_DATA_HOME": None})
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and cause in line
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "option", ["--position=91,0", "--position=nan,0", "--position=45", "--now=noon", "--default=x"]
)
def test_a_malformed_option_is_a_usage_error(option):
    assert run_cli("chat", option).exit_code == 2


def test_a_closed_pipe_ends_the_chat_silently(kb):
    pipe = subprocess.PIPE
    with subprocess.Popen([ROWTALK, "chat", "--kb", kb], stdin=pipe, stdout=pipe, stderr=pipe) as process:
        process.stdout.close()
        assert process.communicate(b"hello\nhello\n", timeout=60)[1] == b""


def test_the_help_lists_every_command():
    listing = run_cli("--help").stdout.partition("Commands:\n")[2]
    assert tuple(line.split()[0] for line in listing.splitlines()) == COMMANDS


def test_training_without_the_extra_is_one_line(tmp_path):
    without_torch = "import sys; sys.modules['torch'] = None; from rowtalk.cli_chat.main import main; main()"
    command = [sys.executable, "-c", without_torch, "train", "--out", tmp_path / "model"]
    result = subprocess.run(command, capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and "train extra" in line
