"""Linearization, alignment and the grammar are inverses of each other."""

import pytest
from query_model_support import build_slots, open_context, run_commands

from rowtalk.export.datasets.query.alignment import AlignmentError, StepAligner
from rowtalk.runtime.decoding.constraints import find_options
from rowtalk.runtime.decoding.grammar import StatementParser
from rowtalk.runtime.decoding.pointer_targets import PointerTargets
from rowtalk.runtime.decoding.step_reader import Step
from rowtalk.runtime.features.linearization import linearize_statements
from rowtalk.runtime.query.notation import format_statement, parse_statement


@pytest.fixture(scope="module")
def context():
    with open_context() as opened:
        yield opened


def align_commands(context, text, commands, state=None):
    slots = build_slots(text, context, state)
    tokens = linearize_statements([parse_statement(command, context.catalog) for command in commands], context.catalog)
    steps = StepAligner(slots, context).align_tokens(tokens)
    return [Step(symbol, slot if slot >= 0 else -1 - slot) for symbol, slot in steps], PointerTargets(
        slots, context.catalog
    )


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("my tank is empty", 'select * from places where type = "gas station"'),
        ("under $20 last month", 'select sum(amount) from expenses where amount < "$20" and date = "last month"'),
        (
            "top 3",
            "select category, count(*) from expenses group by category having count(*) > 1 order by category limit 3",
        ),
        ("by month", "select month(date), avg(amount) from expenses group by month(date)"),
        ("above average", "select * from expenses where amount > (select avg(amount) from expenses)"),
        (
            "Thai or Indian",
            'list distinct name from restaurants where food = "Thai" or food = "Indian" and phone is not empty',
        ),
        (
            "from 5 to 50",
            "select amount * id from expenses where amount between 5 and 50 order by amount limit 1 offset 2",
        ),
        (
            "will I get soaked",
            'select * from weather where location = default and date = "today" check condition = "rain"',
        ),
        ("open now", 'navigate * from places unchecked "open now"'),
        ("names", "select name from places except select name from restaurants"),
        ("choir with Ode on Friday", 'add title "choir" party "Ode" when "Friday"'),
        ("dentist an hour later", 'change all where event = "dentist" set later "an hour"'),
        ("next one", 'cancel where date >= "now" order by date limit 1'),
        ("free tomorrow", 'free "tomorrow"'),
        ("the humidity", 'decline "humidity"'),
    ],
)
def test_steps_parse_back_to_the_statement(context, text, command):
    steps, targets = align_commands(context, text, [command])
    assert StatementParser(steps, targets).parse_statements() == (parse_statement(command, context.catalog),)
    for index, (symbol, slot) in enumerate(steps):
        find_slots = find_options(steps[:index], targets)[symbol]
        assert find_slots is None or slot in find_slots()


def test_pointers_reach_remembered_literals_rows_and_cells(context):
    state = run_commands(
        context, 'select * from events where event = "dentist"', 'select * from restaurants where area = "centre"'
    )
    commands = [
        "select * from weather where date = #1@1.date",
        'select phone from restaurants where area = "centre" and not #2',
    ]
    steps, targets = align_commands(context, "and then?", commands, state)
    assert {"cell", "remembered", "not row"} <= {step.symbol for step in steps}
    parsed = StatementParser(steps, targets).parse_statements()
    assert list(map(format_statement, parsed)) == [commands[0], commands[1] + "@2"]


def test_a_value_that_nobody_gave_cannot_be_produced(context):
    with pytest.raises(AlignmentError, match="'Lyon'"):
        align_commands(context, "weather please", ['select * from weather where location = "Lyon"'])


@pytest.mark.parametrize("command", ["undo", 'add title "x"', "cancel all", "navigate * from places"])
def test_no_statement_follows_an_action(context, command):
    steps, targets = align_commands(context, "x", [command])
    assert "end" in find_options(steps[:-1], targets)
    assert "next statement" not in find_options(steps[:-1], targets)


def test_a_mention_must_fit_its_column(context):
    steps, targets = align_commands(context, "Indian tomorrow", ['select * from restaurants where food = "Indian"'])
    assert find_options(steps[:2], targets)["mention"]() == [targets.words[0]]
    steps, targets = align_commands(context, "Indian tomorrow", ['select * from weather where date = "tomorrow"'])
    assert find_options(steps[:2], targets)["mention"]() == [targets.words[1]]
