"""Reads and checks a user's own dialog files for fine-tuning."""

from collections import Counter
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from rowtalk.export.datasets.query.databases import open_database
from rowtalk.export.datasets.query.example_builder import NO_AUGMENTATION, ExampleBuilder
from rowtalk.export.datasets.query.gold_turns import iterate_gold_turns
from rowtalk.export.datasets.scenario import Scenario
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.dialogs import Dialog, parse_dialog, read_lines
from rowtalk.runtime.environment import Environment
from rowtalk.runtime.evaluation.checks import check_turn
from rowtalk.runtime.replay.jobs import find_dialog_files

_MAX_REPORTED_ERRORS = 20


def read_user_scenarios(dialog_path: Path, kb_path: Path, builder: ExampleBuilder) -> list[Scenario]:
    """Return one scenario for each dialog, or raise one error that lists every faulty line."""
    scenarios, errors = [], []
    for line in (line for path in find_dialog_files([dialog_path]) for line in read_lines(path)):
        try:
            dialog = _complete_dialog(parse_dialog(line))
            scenarios.append(
                Scenario("user", dialog.id, (dialog,), None if dialog.kb else str(kb_path), None, dialog.kb)
            )
            _check_scenario(scenarios[-1], replace(builder, augmentation=NO_AUGMENTATION, errors=Counter()))
        except RowtalkError as error:
            errors.append(f"{line.location}: {str(error).removeprefix(f'{line.location}: ')}")
    if errors:
        raise RowtalkError("\n".join(errors[:_MAX_REPORTED_ERRORS]))
    return scenarios


def _complete_dialog(dialog: Dialog) -> Dialog:
    """A turn without commands that expects a refusal teaches `decline`."""
    turns = (
        replace(turn, commands=("decline",)) if turn.status == "out_of_scope" and not turn.commands else turn
        for turn in dialog.turns
    )
    return replace(
        dialog, turns=tuple(turns), now=dialog.now or datetime.now().replace(hour=9, minute=0, second=0, microsecond=0)
    )


def _check_scenario(scenario: Scenario, builder: ExampleBuilder) -> None:
    with open_database(scenario, builder.data_directory) as kb:
        environment = Environment(kb, schema_file=builder.schema_file, known_words=builder.known_words)
        for number, gold in enumerate(iterate_gold_turns(scenario.dialogs[0], environment), 1):
            reply = gold.outcome[0]
            if gold.statements and (failures := check_turn(gold.turn, reply)):
                raise RowtalkError(
                    f"turn {number}: its commands give {reply.text!r}, which fails a check: {failures[0]}"
                )
    builder.build_examples(scenario)
    for error in builder.errors:
        raise RowtalkError(error.removeprefix(f"{scenario.source}: "))
