"""`chat --json`."""

import json
import subprocess

import pytest
from chat_support import ADD_EVENT, ADDRESS, ASK_ADDRESS, NOW, ROWTALK, create_car_kb, execute_sql, run_cli
from scripted_model import install_scripted_model

from rowtalk.cli_chat.chat import line_protocol

REPLY_KEYS = ["text", "status", "sources", "actions", "table", "sql", "answer", "speech", "expects_answer"]
ABOUT_ORVANTA, ABOUT_BELLWETHER, FOLLOW_UP = "how far is Orvanta?", "how far is Bellwether?", "what is its address?"


@pytest.fixture
def kb(tmp_path):
    return create_car_kb(tmp_path)


def send_lines(kb, *lines, options=()):
    result = run_cli("chat", "--json", "--kb", kb, "--now", NOW, *options, lines=lines)
    responses = [json.loads(line) for line in result.stdout.splitlines()]
    assert (result.exit_code, result.stderr, len(responses)) == (0, "", len(lines))
    return responses


def test_a_plain_line_gets_the_keys_of_a_reply(kb):
    response, empty, slash = send_lines(kb, ASK_ADDRESS, "", "/quit")
    assert list(response) == list(empty) == list(slash) == REPLY_KEYS
    assert {"table": "places", "rowid": 1, "column": "address", "value": ADDRESS} in response["sources"]


def test_sessions_are_separate_and_reset_ends_one(kb):
    *_, first, second, reset, after_reset = send_lines(
        kb,
        {"session": "driver", "text": ABOUT_ORVANTA},
        {"session": 2, "text": ABOUT_BELLWETHER},
        {"session": "driver", "text": FOLLOW_UP, "id": 7},
        {"session": 2, "text": FOLLOW_UP},
        {"session": "driver", "reset": True},
        {"session": "driver", "text": FOLLOW_UP},
    )
    assert (first["id"], first["session"]) == (7, "driver")
    assert ADDRESS in first["text"] and "9 Loom Street" in second["text"]
    assert reset == {"session": "driver", "ok": True} and ADDRESS not in after_reset["text"]


def test_a_dump_carries_the_conversation_to_another_run(kb):
    _, dumped, expected = send_lines(kb, ABOUT_ORVANTA, {"dump": True}, FOLLOW_UP)
    assert send_lines(kb, {"restore": dumped["dump"]}, FOLLOW_UP) == [{"ok": True}, expected]
    assert ADDRESS in expected["text"]


def test_an_invalid_line_gets_an_error_and_changes_nothing(kb):
    invalid_lines = [
        '{"text": ',
        '{"text": "\\ud800"}',
        '{"a":' * 50_000,
        b"\xff",
        "x" * 2_000_000,
        {},
        {"txet": "hello"},
        {"text": 5},
        {"text": "hello", "id": [1]},
        {"text": "hello", "session": "s" * 201},
        {"text": "word " * 5000, "reset": True},
        {"position": [45, 4]},
        {"text": "hello", "position": [45]},
        {"text": "hello", "position": [95, 4], "reset": True},
        {"due_events": {"start": NOW}},
        {"due_events": {"start": NOW, "end": "later"}},
        {"due_events": {"start": NOW, "end": "2027-03-04T09:00Z"}},
        {"due_events": {"start": NOW, "end": "9999-12-31"}},
        {"restore": "é"},
        {"restore": "AAAA", "reset": True},
        {"restore": "AAAA", "id": "last"},
    ]
    _, *errors, after = send_lines(kb, ABOUT_ORVANTA, *invalid_lines, FOLLOW_UP)
    assert all(error.keys() - {"id", "session"} == {"error"} for error in errors)
    assert errors[-1]["id"] == "last"
    assert ADDRESS in after["text"]


def test_the_number_of_sessions_is_limited(kb, monkeypatch):
    monkeypatch.setattr(line_protocol, "MAX_SESSIONS", 1)
    second = {"session": "second", "text": "hello"}
    responses = send_lines(kb, "hello", second, {"reset": True}, second)
    assert ["error" in response for response in responses] == [False, True, False, False]


def test_a_response_is_flushed_and_its_event_survives_a_kill(kb):
    command = [ROWTALK, "chat", "--json", "--kb", kb, "--now", NOW]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print(ADD_EVENT, file=process.stdin, flush=True)
        response = json.loads(process.stdout.readline())
        if response["expects_answer"]:
            print("yes", file=process.stdin, flush=True)
            response = json.loads(process.stdout.readline())
        (action,) = response["actions"]
        process.kill()
    assert (action["name"], action["values"]["date"]) == ("add_event", "2027-03-04")
    assert execute_sql(kb, "SELECT event FROM events WHERE date = '2027-03-04'") == [(action["values"]["event"],)]


def test_a_position_applies_to_its_session_until_the_next_one(kb, monkeypatch):
    install_scripted_model(monkeypatch, {"nearest": "select name from chargers order by distance limit 1"})
    execute_sql(kb, "CREATE TABLE chargers (name, latitude, longitude)")
    execute_sql(kb, "INSERT INTO chargers VALUES ('North', 45.77, 4.84), ('South', 45.70, 4.84)")
    lines = ["nearest", {"text": "nearest", "position": [45.69, 4.84]}, "nearest", {"text": "nearest", "session": 2}]
    responses = send_lines(kb, *lines, options=["--position", "45.78,4.84"])
    assert [response["table"]["rows"][0][0] for response in responses] == ["North", "South", "South", "North"]


def test_due_events_are_those_of_the_half_open_interval(kb):
    intervals = [("10:59", "11:00"), ("11:00", "11:01")]
    requests = [
        {"due_events": {"start": f"2027-03-05T{start}", "end": f"2027-03-05T{end}"}} for start, end in intervals
    ]
    before, due = send_lines(kb, *requests)
    assert before == {"ok": True, "due_events": []}
    assert [(event["title"], event["start"]) for event in due["due_events"]] == [
        ("dentist appointment", "2027-03-05T11:00:00")
    ]


def test_an_infinite_cell_is_null(kb, monkeypatch):
    install_scripted_model(monkeypatch)
    execute_sql(kb, "CREATE TABLE readings AS SELECT 9e999 AS level")
    assert send_lines(kb, "select level from readings")[0]["table"]["rows"] == [[None]]
