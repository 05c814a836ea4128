"""The demo KBs."""

import json
from datetime import date

import pytest
from chat_support import ADD_EVENT, NOW, execute_sql, run_cli

from rowtalk.cli_chat.chat.demo import DEMO_TOWN, prepare_car_demo, provide_shop_demo
from rowtalk.cli_chat.chat.slash_commands.overview import WELCOME_SUGGESTION_COUNT

MONDAY, TUESDAY = date(2027, 3, 1), date(2027, 3, 2)


@pytest.fixture
def demo(tmp_path):
    prepare_car_demo(tmp_path / "demo.db", MONDAY)
    return tmp_path / "demo.db"


@pytest.mark.parametrize("later", [TUESDAY, date(2029, 1, 1), date(2020, 2, 29)])
def test_a_shifted_demo_equals_a_new_one(demo, tmp_path, later):
    prepare_car_demo(demo, later)
    prepare_car_demo(tmp_path / "fresh.db", later)
    for table in ("weather", "events"):
        assert execute_sql(demo, f"SELECT * FROM {table}") == execute_sql(
            tmp_path / "fresh.db", f"SELECT * FROM {table}"
        )
        assert execute_sql(demo, f"SELECT min(date) FROM {table}") == [(later.isoformat(),)]


def test_the_users_changes_survive_a_date_shift(demo):
    execute_sql(demo, "DELETE FROM events WHERE event = 'project kickoff'")
    execute_sql(demo, "INSERT INTO events (event, date) VALUES ('haircut', '2027-03-09')")  # reuses the deleted rowid
    execute_sql(demo, "UPDATE events SET time = '1 pm' WHERE event = 'team meeting'")
    prepare_car_demo(demo, TUESDAY)
    dates = dict(execute_sql(demo, "SELECT event, date FROM events"))
    assert (dates["haircut"], dates["team meeting"], dates["yoga class"]) == ("2027-03-09", "2027-03-01", "2027-03-02")
    assert "project kickoff" not in dates


def test_a_table_that_the_user_replaced_is_not_changed(demo):
    execute_sql(demo, "DROP TABLE weather")
    execute_sql(demo, "CREATE TABLE weather AS SELECT 'Marsk' AS location, '2027-03-01' AS date")
    prepare_car_demo(demo, TUESDAY)
    assert execute_sql(demo, "SELECT * FROM weather") == [("Marsk", "2027-03-01")]


def test_chat_keeps_the_demo_in_the_data_directory(tmp_path):
    env = {"HOME": str(tmp_path), "XDG_DATA_HOME": None}
    lines = ["what's the weather tomorrow?", ADD_EVENT, "yes"]  # "yes" confirms the add if the model asks
    forecast, *_ = map(json.loads, run_cli("chat", "--json", "--now", NOW, lines=lines, env=env).stdout.splitlines())
    (demo,) = tmp_path.rglob("demo.db")
    cited = execute_sql(demo, "SELECT location, date FROM weather WHERE rowid = ?", forecast["sources"][0]["rowid"])
    assert cited == [(DEMO_TOWN, "2027-03-04")]
    run_cli("chat", "--now", "2027-06-01", env=env)
    assert execute_sql(demo, "SELECT date FROM events WHERE event LIKE '%haircut%'") == [("2027-03-04",)]


@pytest.mark.parametrize(
    ("demo", "question"), [("car", "what's the weather tomorrow?"), ("shop", "how many products are there?")]
)
def test_a_conversation_saved_from_a_demo_needs_no_kb(tmp_path, demo, question):
    saved = tmp_path / "saved.jsonl"
    lines = [question, f"/save {saved}"]
    run_cli("chat", "--demo", demo, lines=lines, env={"HOME": str(tmp_path), "XDG_DATA_HOME": None})
    assert json.loads(saved.read_text())["turns"][0]["expect"]
    assert run_cli("replay", saved).exit_code == 0


def test_the_shops_last_order_is_dated_today():
    with provide_shop_demo(date(2020, 2, 29)) as shop:
        assert execute_sql(shop, "SELECT max(date), count(date) FROM orders") == [("2020-02-29", 48)]
        assert execute_sql(shop, "PRAGMA foreign_key_check") == []


@pytest.mark.parametrize("demo", ["car", "shop"])
def test_the_opening_suggestions_are_answered(tmp_path, demo):
    options, env = ["chat", "--demo", demo, "--now", NOW], {"XDG_DATA_HOME": str(tmp_path)}
    questions = run_cli(*options, lines=["/help"], env=env).stdout.splitlines()[1 : 1 + WELCOME_SUGGESTION_COUNT]
    requests = [{"text": question, "reset": True} for question in questions]
    replies = map(json.loads, run_cli(*options, "--json", lines=requests, env=env).stdout.splitlines())
    assert [reply["text"] for reply in replies if reply["status"] != "ok" or not reply["table"]] == []
