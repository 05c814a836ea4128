"""The model-written everyday dialogs: their shorthand, their variants, and that every written turn runs."""

import json
import sqlite3
from contextlib import closing

import pytest

from rowtalk.export.simulator.everyday.bank_file import DEV_SCHEMAS, parse_bank_file, read_bank
from rowtalk.export.simulator.everyday.dialog_files import write_dev_dialogs
from rowtalk.export.simulator.everyday.execution import execute_dialog
from rowtalk.export.simulator.everyday.scenarios import build_scenario
from rowtalk.export.simulator.everyday.text_values import find_span
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.query.notation import parse_statement
from rowtalk.runtime.query.traversal import find_columns, find_literals

TRAIN_FILES, DEV_FILES = read_bank("train"), read_bank("dev")
SHOP_TABLES = """= orders 40 > customers
placed: date -90..0
total: 1..90
= customers 12
customer=first+last: *@person
city: Oslo,Lyon,Cork
"""


def get_turns(bank_text, variant):
    scenario = build_scenario(parse_bank_file("shop", SHOP_TABLES + bank_text), 0, variant)
    return [turn for dialog in scenario.dialogs for turn in dialog.turns]


def get_pointable_texts(statement, kb, catalog):
    columns = [c for c in find_columns(statement) if catalog.tables[c.table].columns[c.column].stored.is_category]
    return {value for column in columns for value in kb.get_category_values(column.table, column.column)}


def test_split_sizes():
    train_count, dev_count = (sum(len(d) for file in files for d in file.dialogs) for files in (TRAIN_FILES, DEV_FILES))
    assert [file.name for file in DEV_FILES] == sorted(DEV_SCHEMAS)
    assert len(TRAIN_FILES) >= 50 and len(DEV_FILES) >= 10
    assert train_count >= 5500 and dev_count >= 500


@pytest.mark.parametrize("bank_file", TRAIN_FILES + DEV_FILES, ids=lambda bank_file: bank_file.name)
def test_every_turn_runs_and_its_literals_can_be_pointed_at(bank_file):
    scenario = build_scenario(bank_file, 0, 0)
    with KnowledgeBase.from_script(scenario.database_script) as kb:
        catalog = build_catalog(kb.schema)
        for dialog in scenario.dialogs:
            known_texts = {"now", "today", "0", "1"}
            for executed in execute_dialog(dialog, kb, catalog):
                statement = parse_statement(executed.turn.commands[0], catalog)
                for text in {literal.text for literal in find_literals(statement)} - known_texts:
                    is_span = find_span(text, executed.turn.user) == text
                    assert is_span or text in get_pointable_texts(statement, kb, catalog), executed.turn
                    known_texts.add(text)


@pytest.mark.parametrize(
    ("bank_text", "expected"),
    [
        (
            "top 3|city;top sum total:3",
            "select customers.city from orders group by customers.city order by sum(total) desc limit 3",
        ),
        ("regulars|city;n>1", "select customers.city from orders group by customers.city having count(*) > 1"),
        ("Smith's town|city;customer=Smith", 'select city from customers where last = "smith"'),
        ("Ann's town|city;customer=Ann", 'select city from customers where first = "ann"'),
        (
            "any in Oslo or Cork|any customers;city=Oslo|Cork",
            'exists * from customers where city = "oslo" or city = "cork"',
        ),
        (
            "May, over 5|n;placed=May;total>5\n+June|;placed=June",
            'select count(*) from orders where total > 5 and placed = "june"',
        ),
        ("over 5|n;total>5\n+under 9|;total<9", "select count(*) from orders where total > 5 and total < 9"),
        ("in Oslo|customers;city=Oslo;sort city\n+how many|^n", 'select count(*) from customers where city = "oslo"'),
        ("over 5|*;total>5\n+all|;-total", "select * from orders"),
        ("the margin|?margin", 'decline "margin"'),
    ],
)
def test_shorthand(bank_text, expected):
    assert get_turns(bank_text, 0)[-1].commands[0].lower() == expected


def test_variants_substitute_a_value_in_utterance_and_statement():
    cities = set()
    for variant in range(1, 20):
        first, second = get_turns("orders from Oslo|*;city=Oslo\n+how many|^n", variant)
        city = first.user.split()[-1]
        assert first.commands[0].endswith(f'"{city}"') and second.commands[0].endswith(f'"{city}"')
        cities.add(city.lower())
    assert cities == {"oslo", "lyon", "cork"}


def test_joined_dialogs_shift_turn_references():
    bank_file = parse_bank_file("shop", SHOP_TABLES + "orders|*\n+total|total;#1\n+date|placed;#2@1\n" * 9)
    dialog = max(build_scenario(bank_file, 0, 1).dialogs, key=lambda dialog: len(dialog.turns))
    assert dialog.turns[5].commands[0].endswith("#2@4")


def test_variants_are_seeded():
    assert build_scenario(TRAIN_FILES[0], 1, 2) == build_scenario(TRAIN_FILES[0], 1, 2)
    assert build_scenario(TRAIN_FILES[0], 1, 2) != build_scenario(TRAIN_FILES[0], 2, 2)


def test_malformed_line_names_its_location():
    with pytest.raises(ValueError, match=r"shop\.txt:7: expected a table"):
        parse_bank_file("shop", SHOP_TABLES + "no statement here")


def test_dev_dialog_files_check_rows_answers_and_refusals(tmp_path):
    assert len(write_dev_dialogs(tmp_path)) == len(DEV_SCHEMAS)
    lines = (tmp_path / "swim_log.jsonl").read_text(encoding="utf-8").splitlines()
    turns = {turn["user"]: turn for line in lines for turn in json.loads(line)["turns"]}
    with closing(sqlite3.connect(tmp_path / "swim_log.db")) as connection:
        (table,) = connection.execute("SELECT name FROM sqlite_schema").fetchone()
        (row_count,) = connection.execute(f'SELECT count(*) FROM "{table}"').fetchone()
    assert turns["how many times have I been swimming"]["rows"] == [[row_count]]
    assert turns["anything over 2.5 km"]["answer"] == "yes"
    assert turns["Did I wear a wetsuit?"]["status"] == "out_of_scope"
