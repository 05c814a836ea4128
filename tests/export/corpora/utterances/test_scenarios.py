"""Databases, scenarios and dev dialogs for invented conversations."""

import random
from datetime import datetime

from rowtalk.export.corpora.utterances.conversation import Conversation, LabelledTurn, build_conversation, build_turn
from rowtalk.export.corpora.utterances.dev_set import build_dialogs, select_conversations
from rowtalk.export.corpora.utterances.rows import adapt_literals, generate_database
from rowtalk.export.corpora.utterances.scenarios import build_scenarios

NOW = datetime(2027, 3, 1, 9)


def test_required_event_lies_in_the_range_that_was_said() -> None:
    query = 'select * from events where event = "regatta" and date = "Friday at 3 pm"'
    conversation = build_conversation("the regatta Friday at 3 pm", query, "events")
    for presence_rate, expected in ((1, [("2027-03-05", "3 pm")]), (0, [])):
        rows = generate_database([conversation], NOW, random.Random(0), presence_rate).tables["events"]
        assert [(row["date"], row["time"]) for row in rows if row["event"].lower() == "regatta"] == expected


def test_adapt_literals_replaces_only_synonyms() -> None:
    tables = {"places": [{"name": "Brandock", "type": "petrol station"}]}
    for said, expected in (("gas", "petrol station"), ("petrol stations", "petrol stations"), ("zoo", "zoo")):
        command = f'select * from places where type = "{said}"'
        assert adapt_literals(command, tables, {}) == f'select * from places where type = "{expected}"'


def get_commands(conversation: Conversation, seed: int = 0) -> list[tuple[str, ...]]:
    (scenario,) = build_scenarios("incar", "train", [conversation], random.Random(seed))
    return [turn.commands for turn in scenario.dialogs[0].turns]


def test_dialog_ends_before_a_reference_to_no_row() -> None:
    turns = (build_turn("hi", "hello"), build_turn("its address", "select address from places where #1"))
    assert get_commands(Conversation(turns, "places")) == [("hello",)]


def test_correction_of_a_saved_event_is_a_change() -> None:
    correction = ('change where #1 set when "5 am"',)
    turns = (
        build_turn("add regatta tomorrow at 4 am", 'add title "regatta" when "tomorrow at 4 am"'),
        LabelledTurn("no, 5 am", ('add title "regatta" when "5 am"',), correction),
    )
    assert get_commands(Conversation(turns, "events"))[1] == correction


def test_dev_dialog_confirms_a_cancellation() -> None:
    conversation = build_conversation("drop the regatta", 'cancel where event = "regatta"', "events")
    (dialog,) = build_dialogs("slurp", [conversation], random.Random(1))
    question, confirmation = dialog.turns
    assert (question.action, [str(value).lower() for value in question.expect or ()]) == ("none", ["regatta"])
    assert question.reject
    assert (confirmation.user, confirmation.action) == ("yes", "cancel_event")
    assert "regatta" in [str(value).lower() for value in confirmation.action_values or ()]


def test_dev_set_excludes_utterances_that_are_trained_on() -> None:
    conversations = [build_conversation(text, "tell_time", "clock") for text in ("The time?", "Hour!", "hour")]
    selected = select_conversations(conversations, {"the time"}, random.Random(0))
    assert [one.turns[0].user.lower().rstrip("!") for one in selected] == ["hour"]
