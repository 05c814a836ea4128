import re
from collections.abc import Sequence

import pytest

from rowtalk.export.datasets.scenario import Scenario
from rowtalk.export.simulator import role_scenarios
from rowtalk.export.simulator.generated_scenarios import generate_dialogs
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.kb_store.parsing.text import normalize
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.dialogs import Dialog
from rowtalk.runtime.query.errors import UnknownRowError
from rowtalk.runtime.query.notation import parse_statement
from rowtalk.runtime.query.traversal import find_literals
from rowtalk.runtime.tracking.interpretation import Interpretation
from rowtalk.runtime.tracking.responder import preview_statements, respond
from rowtalk.runtime.tracking.state import DialogState

SHOP_SCRIPT = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, city TEXT, email TEXT);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, date TEXT, amount REAL, status TEXT
);
INSERT INTO customers VALUES (1, 'Ada Brook', 'Leeds', 'ada@example.com'), (2, 'Cy Dale', 'Leeds', NULL),
    (3, 'Eve Ford', 'York', 'eve@example.com'), (4, 'Gus Hale', 'York', NULL);
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 30)
INSERT INTO orders SELECT n, n % 3 + 1, date('2026-06-01', (n * 9) || ' days'), n * 7.5, iif(n % 4, 'shipped', 'open')
FROM numbers;
"""


def list_violations(kb: KnowledgeBase, dialogs: Sequence[Dialog]) -> list[str]:
    """Replay the gold statements. Return each literal that a decoder could not point at, and each broken reference."""
    catalog = build_catalog(kb.schema)
    constants = {"now", "today", "0", "1"} | {
        normalize(value)
        for table in catalog.tables.values()
        for column in table.columns.values()
        if column.stored.is_category
        for value in kb.get_category_values(table.name, column.name)
    }
    violations = []
    for dialog in dialogs:
        state = DialogState()
        with kb.scratch() as scratch:
            context = TurnContext(scratch, catalog, dialog.now, dialog.defaults, dialog.turns[0].position)
            for turn in dialog.turns:
                statements = tuple(parse_statement(command, catalog) for command in turn.commands)
                remembered = {normalize(one.text) for entry in state.entries for one in find_literals(entry.statement)}
                for literal in find_literals(statements):
                    text = normalize(literal.text)
                    if text not in constants | remembered and f" {text} " not in f" {normalize(turn.user)} ":
                        violations.append(f"{literal.text!r}: {turn.user} => {turn.commands}")
                previews = preview_statements(statements, state, context)
                violations += [str(turn) for preview in previews if isinstance(preview.problem, UnknownRowError)]
                state = respond(
                    turn.user, Interpretation(statements) if statements else None, state, context, previews
                )[1]
    return violations


def join_commands(dialogs: Sequence[Dialog]) -> str:
    return "\n".join(command for dialog in dialogs for turn in dialog.turns for command in turn.commands)


@pytest.fixture(scope="module")
def scenarios() -> list[Scenario]:
    return list(role_scenarios.generate_scenarios(None, "train", 0, 1000))


def test_role_statements_are_decodable_and_refer_to_told_rows(scenarios: list[Scenario]) -> None:
    for scenario in scenarios:
        with KnowledgeBase.from_rows(scenario.tables) as kb:
            assert list_violations(kb, scenario.dialogs) == []


@pytest.mark.parametrize(
    "pattern",
    ["^add ", "^change ", "^cancel ", "^free ", "^navigate ", "^exists ", "^list ", "^more", "^decline", r"#\d@\d",
     r"#1\.date", " check ", " unchecked ", " order by "],
)  # fmt: skip
def test_role_dialogs_cover_the_statements(scenarios: list[Scenario], pattern: str) -> None:
    assert re.search(pattern, join_commands([one for scenario in scenarios for one in scenario.dialogs]), re.MULTILINE)


def test_role_scenarios_are_seeded_and_the_splits_differ(scenarios: list[Scenario]) -> None:
    assert next(role_scenarios.generate_scenarios(None, "train", 0)) == scenarios[0]
    assert next(role_scenarios.generate_scenarios(None, "dev", 0)).tables != scenarios[0].tables


def test_dialogs_about_a_given_kb() -> None:
    with KnowledgeBase.from_script(SHOP_SCRIPT) as kb:
        dialogs = generate_dialogs(kb, build_catalog(kb.schema), 200, seed=0)
        assert len(dialogs) == 200
        assert list_violations(kb, dialogs) == []
    commands = join_commands(dialogs)
    for expected in ("sum(amount)", "customers.name", "group by", " date = ", "email is", 'decline "', "where #"):
        assert expected in commands


def test_a_kb_without_usable_tables_is_refused() -> None:
    with KnowledgeBase.from_rows({"notes": [{"text": "one"}]}) as kb, pytest.raises(RowtalkError, match="3 rows"):
        generate_dialogs(kb, build_catalog(kb.schema), 1, seed=0)
