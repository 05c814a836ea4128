"""Augmentations of the built-in model's examples."""

import random
from dataclasses import replace
from pathlib import Path

from response_support import OTHER_TABLES

from rowtalk.export.datasets.query.example_builder import NO_AUGMENTATION, ExampleBuilder
from rowtalk.export.datasets.query.parallel_builder import build_all_examples
from rowtalk.export.datasets.query.transplants import collect_transplants
from rowtalk.export.datasets.scenario import Scenario
from rowtalk.runtime.dialogs import Dialog, Turn
from rowtalk.runtime.features.symbols import SYMBOLS


def create_scenario(*turns):
    dialogs = tuple(Dialog("", (Turn(text, commands=(command,)),)) for text, command in turns)
    return Scenario("test", "test", dialogs, database_script=OTHER_TABLES)


def create_builder(transplants=(), **probabilities):
    return ExampleBuilder(Path(), set(), replace(NO_AUGMENTATION, **probabilities), random.Random(0), transplants)


def test_a_deleted_column_becomes_a_decline_of_its_words():
    scenario = create_scenario(("which city are they from?", "select city from Customers"))
    original, declined = create_builder(delete_column=1).build_examples(scenario)
    assert [SYMBOLS[symbol] for symbol in declined.symbols] == ["decline", "span", "until", "end"]
    assert "city" in original.node_labels and "city" not in declined.node_labels


def test_a_role_request_is_declined_on_other_tables_unless_they_may_answer_it():
    for text, expected in (("will it snow?", [["decline", "end"]]), ("will it snow in Leeds?", [])):
        transplants = collect_transplants([create_scenario((text, "select * from weather"))])
        examples = create_builder(transplants, add_transplant=1).build_examples(create_scenario(("hi", "hello")))
        assert [[SYMBOLS[symbol] for symbol in example.symbols] for example in examples[1:]] == expected


def test_workers_build_examples_in_order_and_count_the_skipped_turns():
    scenarios = [
        create_scenario(("hi", "hello"), ("there", 'select * from Customers where city = "Hull"')),
        create_scenario(("bye", "bye")),
    ]
    builder = create_builder()
    assert [example.utterance for example in build_all_examples(scenarios, builder, 2)] == ["hi", "bye"]
    assert builder.errors.total() == 1
