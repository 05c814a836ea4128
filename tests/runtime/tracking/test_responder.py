import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from response_support import ROLE_TABLES, Conversation

from rowtalk.kb_store.errors import QueryTimeoutError
from rowtalk.runtime.query.notation import parse_statement
from rowtalk.runtime.tracking.dumps import read_dump, write_dump
from rowtalk.runtime.tracking.preview import preview_statements

TOTAL = 'select sum(amount) from expenses where date = "today"'
NAVIGATE = 'navigate * from places where name = "Voltara"'


@pytest.fixture
def conversation():
    with Conversation() as conversation:
        yield conversation


def test_memory_holds_the_told_rows_in_order(conversation):
    conversation.run('select * from restaurants where area = "centre"')
    entry = conversation.state.entries[-1]
    assert ([record.rowid for record in entry.records], entry.row_count, entry.outcome) == ([1, 3, 4], 4, "found")
    assert conversation.run("select address from restaurants where #-1").text == "Saffron Gate is at 2 Fore Street."


@pytest.mark.parametrize("suffix", ["", " order by distance limit 1"])
def test_more_continues_the_search_past_a_follow_up(conversation, suffix):
    conversation.run('select * from places where type = "gas station"' + suffix)
    conversation.run("select traffic from places where #1")
    assert conversation.run("more").text.startswith("Brandock Fuels is at")
    assert (conversation.run("more").text, conversation.run("more").status) == ("There are no more.", "no_match")


def test_convert_and_repeat(conversation):
    conversation.run('select low, high from weather where date = "tomorrow"')
    assert conversation.run('convert "degrees celsius"').text == "Averly tomorrow: low 10°C, high 20°C."
    assert conversation.run("repeat").text == "Averly tomorrow: low 10°C, high 20°C."
    assert conversation.run('convert "miles"').status == "out_of_scope"


def test_repeat_raises_no_action(conversation):
    first, second = conversation.run(NAVIGATE), conversation.run("repeat")
    assert (second.text, len(first.actions), second.actions) == (first.text, 1, ())


def test_later_statement_refers_to_an_earlier_one_of_the_turn(conversation):
    commands = 'select date from events where event = "dentist"', "select condition from weather where date = #1.date"
    assert conversation.run(*commands).text == "You have dentist on Wednesday at 9:30 am. Averly on Wednesday: sunny."


def test_empty_statement_does_not_redirect_the_action_to_an_older_row(conversation):
    conversation.run('select * from places where type = "gas station"')
    reply = conversation.run('select * from places where type = "zoo"', "navigate * from places where #1")
    assert (reply.status, reply.actions) == ("no_match", ())


def test_unconfident_query_is_read_back_and_runs_on_yes(conversation):
    reply = conversation.run(TOTAL, is_confident=False)
    assert (reply.text, reply.table, reply.sql) == ("Do you want the total amount today?", None, None)
    assert conversation.send("yes").table.rows == ((5,),)
    assert [entry.outcome for entry in conversation.state.entries] == ["found"]


@pytest.mark.parametrize(
    ("utterance", "command", "is_confident"),
    [("go to Voltara", NAVIGATE, False), ("don't take me to Voltara", NAVIGATE, True),
     ("go to Voltara, never mind", NAVIGATE, True), ("why are we going to Voltara", NAVIGATE, True),
     ("don't stop the navigation", "stop_navigation", True)],
)  # fmt: skip
def test_unclear_navigation_asks_first(conversation, utterance, command, is_confident):
    reply = conversation.send(utterance, command, is_confident=is_confident)
    assert (reply.expects_answer, reply.actions) == (True, ())
    assert [action.name for action in conversation.send("yes").actions] == [command.split()[0]]


def test_navigation_carries_coordinates(conversation):
    values = conversation.run('navigate * from chargers where name = "South Plug"').actions[0].values
    assert (float(values["latitude"]), float(values["longitude"])) == (45.7, 4.84)


@pytest.mark.parametrize(("location", "address"), [("Nonna Pia", "83 Kiln Street"), ("3 Mill Lane", "3 Mill Lane")])
def test_navigation_to_an_event_goes_to_its_location(location, address):
    script = f"{ROLE_TABLES} ALTER TABLE events ADD location; UPDATE events SET location = '{location}' WHERE rowid = 4"
    with Conversation(script) as conversation:
        assert (
            conversation.run('navigate * from events where event = "dentist"').actions[0].values["address"] == address
        )


@pytest.mark.parametrize(
    ("command", "question"),
    [("tell_time", "Do you want the time?"), ('free "Sunday"', "Do you want to know if you're free Sunday?")],
)
def test_other_unconfident_reads_ask_too(conversation, command, question):
    assert conversation.run(command, is_confident=False).text == question
    assert conversation.send("yes").text == conversation.run(command).text


def test_query_timeout_is_a_refusal(conversation, monkeypatch):
    def raise_timeout(*arguments):
        raise QueryTimeoutError("timeout")

    monkeypatch.setattr(conversation.kb, "execute", raise_timeout)
    reply = conversation.run(TOTAL)
    assert (reply.status, "too long" in reply.text) == ("out_of_scope", True)


def test_preview_writes_nothing(conversation):
    statement = parse_statement('add title "tea" when "Friday at 4 pm"', conversation.context.catalog)
    (preview,) = preview_statements([statement], conversation.state, conversation.context)
    assert (preview.plan.kind, len(conversation.get_events())) == ("add", 4)


COMMANDS = [
    TOTAL, NAVIGATE, "more", "repeat", "undo", 'convert "km"', "select * from events",
    "select * from events where #1", "select * from weather where date = #1.date", "navigate * from places where #2",
    "list * from Customers", "free", 'add title "tea" when "Friday" when "4 pm"', 'add title "tea"',
    "cancel where #1", 'cancel all where date = "today"', 'change where #-1 set later "an hour"',
    'change where event = "dentist" set title "tea"', "change where #1",
]  # fmt: skip


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(["yes", "why?"]), st.sampled_from(COMMANDS), st.booleans()), max_size=12))
def test_only_a_confirmation_writes_and_every_state_survives_a_dump(turns):
    with Conversation() as conversation:
        for utterance, command, is_confident in turns:
            events, was_pending = conversation.get_events(), conversation.state.pending is not None
            reply = conversation.send(utterance, command, is_confident=is_confident)
            assert reply.wrote == (conversation.get_events() != events)
            assert not reply.wrote or (utterance == "yes" and was_pending)
            assert reply.expects_answer == reply.text.endswith("?")
            assert read_dump(write_dump(conversation.state), conversation.context) == conversation.state
