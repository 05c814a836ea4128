"""Slash commands and data files, with a scripted model: an utterance is a statement in the query notation."""

import csv
import json
import re
import shlex
import stat
from pathlib import Path

import pytest
from chat_support import NOW, execute_script, execute_sql, run_cli
from response_support import OTHER_TABLES, ROLE_TABLES
from scripted_model import install_scripted_model

from rowtalk.cli_chat.chat import conversation
from rowtalk.cli_chat.chat.slash_commands.dispatch import SLASH_COMMANDS
from rowtalk.cli_chat.commands.chat import command

READINGS = """CREATE TABLE readings (sensor, level);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500)
INSERT INTO readings SELECT 'sensor ' || i, i FROM n;"""
GROUPED = "select category, sum(amount) from expenses group by category"
NEAREST_CHARGER = "select name, distance from chargers order by distance limit 1"
CANCEL = "cancel my dentist appointment"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    execute_script("kb.db", f"BEGIN; {ROLE_TABLES} {OTHER_TABLES} COMMIT;")
    install_scripted_model(monkeypatch, {CANCEL: 'cancel where event = "dentist"'})


def run_chat(*lines, options=("--kb", "kb.db"), columns=80):
    return run_cli("chat", "--now", NOW, *options, lines=lines, env={"COLUMNS": str(columns)})


def read_csv(name):
    return list(csv.reader(Path(name).read_text(encoding="utf-8-sig").splitlines()))


def run_printed_command(output):
    return run_cli(*shlex.split(output.splitlines()[-1])[1:]).exit_code


def test_more_draws_a_table():
    assert run_chat("list FirstName, city from Customers", "/more").stdout.splitlines()[1:] == [
        "  FirstName  city",
        "  ─────────  ─────",
        "  Ada        Leeds",
        "  Ben        York",
        "  Cy         York",
    ]


def test_a_grouped_number_is_a_bar_chart_or_in_a_narrow_terminal_a_table():
    assert run_chat(GROUPED, "/more", columns=44).stdout.splitlines()[1:] == [
        "  groceries    $417.80  ███████",
        "  rent       $1,200.00  ████████████████████",
    ]
    assert "total amount" in run_chat(GROUPED, "/more", columns=26).stdout.splitlines()[1]


def test_more_pages_to_the_limit_and_export_writes_every_row():
    execute_script("kb.db", READINGS)
    result = run_chat("select sensor, level from readings order by level", *["/more"] * 85, "/export all.csv")
    assert re.findall(r"^  sensor (\d+)", result.stdout, re.MULTILINE) == [str(number) for number in range(1, 1001)]
    assert "Rows 13-24 of 1,500." in result.stdout and "saves all 1,500" in result.stderr
    assert read_csv("all.csv") == [["sensor", "level"], *([f"sensor {n}", str(n)] for n in range(1, 1501))]


def test_export_uses_the_position_of_the_turn_and_names_the_unit():
    run_chat("/position 45.78,4.84", NEAREST_CHARGER, "thanks", "/position 0,0", "/export 'a b.csv'")
    header, (name, distance) = read_csv("a b.csv")
    assert (header, name, float(distance)) == (["name", "distance (m)"], "North Plug", pytest.approx(1112, abs=1))


def test_export_expands_a_recurring_event():
    execute_script("kb.db", "ALTER TABLE events ADD recurrence; UPDATE events SET recurrence = 'RRULE:FREQ=DAILY';")
    run_chat('list date from events where event = "dentist" and date = "next week"', "/export days.csv")
    assert read_csv("days.csv")[1:] == [[f"2027-03-{day:02}"] for day in range(8, 15)]


def test_sql_shows_the_statement_and_its_parameters():
    _, query, statement, parameters = run_chat('select total from orders where total > "9"', "/sql").stdout.splitlines()
    assert query.startswith("-- select total from orders")
    assert statement.startswith("SELECT") and parameters.startswith("-- parameters: 9")


@pytest.mark.parametrize("line", ["/sql", "/more", "/export out.csv"])
def test_a_declined_question_leaves_no_earlier_result(line):
    assert "There is no result" in run_chat(GROUPED, "decline", line).stderr
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("name", ["/export", "/save"])
def test_an_unusable_path_is_reported_and_nothing_is_overwritten(name):
    content = Path("kb.db").read_bytes()
    paths = ["", "kb.db", "no/directory", "a\0b", "x" * 5000]
    result = run_chat(GROUPED, *(f"{name} {path}" for path in paths), GROUPED)
    assert (len(result.stderr.splitlines()), len(result.stdout.splitlines())) == (5, 2)
    assert Path("kb.db").read_bytes() == content


def test_kb_lists_tables_and_foreign_keys():
    output = run_chat("/kb").stdout
    assert re.search(r"orders +3 rows  id, customer_id, total", output)
    assert "orders.customer_id -> Customers.id" in output


def test_reset_forgets_the_result_and_quit_exits():
    result = run_chat(GROUPED, "/reset", "/sql", "/quit", GROUPED)
    assert len(result.stdout.splitlines()) == 2 and "There is no result" in result.stderr


def test_units_and_schema_options_apply():
    options = ["--kb=kb.db", "--position=45.78,4.84", "--units=imperial"]
    assert "0.7 miles" in run_chat(NEAREST_CHARGER, options=options).stdout
    Path("schema.toml").write_text("[no_such_table]\n")
    assert "no_such_table" in run_chat(options=[*options, "--schema=schema.toml"]).stderr


@pytest.mark.parametrize("name", ["expenses.csv", "expenses.xlsx", "expenses.json"])
def test_a_data_file_is_a_read_only_kb(name):
    run_chat("select * from expenses", f"/export {name}")
    files = {path: path.read_bytes() for path in Path().iterdir()}
    output = run_chat("select sum(amount) from expenses", "/kb", options=["--kb", name]).stdout
    assert "$1,617.80" in output and "(read-only)" in output
    assert {path: path.read_bytes() for path in Path().iterdir()} == files
    assert run_printed_command(run_chat(GROUPED, "/save saved.jsonl", options=["--kb", name]).stdout) == 0


def test_a_saved_conversation_passes_until_a_row_changes():
    lines = [GROUPED, 'exists * from Customers where city = "York"', NEAREST_CHARGER, "/position 45.69,4.84"]
    options = ["--kb=kb.db", "--position=45.78,4.84", "--units=imperial"]
    output = run_chat(*lines, NEAREST_CHARGER, "/save saved.jsonl", options=options).stdout
    turns = json.loads(Path("saved.jsonl").read_text())["turns"]
    assert (turns[0]["rows"], turns[1]["answer"]) == ([["groceries", pytest.approx(417.8)], ["rent", 1200]], "yes")
    assert [turn.get("position") for turn in turns] == [[45.78, 4.84], None, None, [45.69, 4.84]]
    assert {turn["action"] for turn in turns} == {"none"}
    assert stat.S_IMODE(Path("saved.jsonl").stat().st_mode) == 0o600
    assert "does not pass" not in output and run_printed_command(output) == 0
    execute_sql("kb.db", "UPDATE expenses SET amount = '$5.01' WHERE id = 4")
    assert run_printed_command(output) == 1


def test_a_conversation_that_wrote_is_saved_with_its_initial_rows():
    output = run_chat(CANCEL, "yes", GROUPED, "/save saved.jsonl").stdout
    dialog = json.loads(Path("saved.jsonl").read_text())
    assert (len(dialog["kb"]["events"]), dialog["turns"][1]["action"]) == (4, "cancel_event")
    assert execute_sql("kb.db", "SELECT count(*) FROM events") == [(3,)]
    assert "--kb" not in output and run_printed_command(output) == 0


def test_save_reports_that_it_omitted_the_rows(monkeypatch):
    monkeypatch.setattr(conversation, "MAX_SAVED_ROWS", 1)
    output = run_chat(CANCEL, "yes", "/save saved.jsonl").stdout
    assert "too large to include" in output and "--kb kb.db" in output


def test_save_reports_a_test_that_would_fail():
    output = run_chat(CANCEL, "/save saved.jsonl", options=["--kb=kb.db", "--read-only"]).stdout
    assert "does not pass" in output and run_printed_command(output) == 1


def test_every_command_and_option_is_documented():
    manual, help_text = (Path(__file__).parents[3] / "docs" / "chat.md").read_text(), run_chat("/help").stdout
    assert [
        entry.name for entry in SLASH_COMMANDS if f"`{entry.name}" not in manual or entry.name not in help_text
    ] == []
    assert [option.opts for option in command.params if f"`{option.opts[0]}" not in manual] == []
