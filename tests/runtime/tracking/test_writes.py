import pytest
from response_support import OTHER_TABLES, Conversation

from rowtalk.runtime.tracking import state, writes

ADD = 'add title "haircut" when "Friday" when "3 pm"'


@pytest.fixture
def conversation():
    with Conversation() as conversation:
        yield conversation


@pytest.mark.parametrize(
    "utterance",
    ["add a haircut on Friday at 3 pm", "Could you put a haircut in my calendar for Friday, 3 pm?",
     "haircut Friday 3 pm", "I have a haircut on Friday at 3 pm", "don't let me forget my haircut on Friday at 3 pm",
     "um set a reminder for my haircut this Friday at 3 pm please"],
)  # fmt: skip
def test_clear_add_is_saved_at_once(conversation, utterance):
    reply = conversation.send(utterance, ADD)
    assert reply.text == "I added haircut on Friday at 3 pm."
    assert reply.actions[0].values == {"event": "haircut", "date": "2027-03-05", "time": "3 pm"}
    assert {(source.rowid, source.column) for source in reply.sources} == {(5, "event"), (5, "date"), (5, "time")}


@pytest.mark.parametrize(
    "utterance",
    ["don't add a haircut on Friday at 3 pm", "add a haircut on Friday at 3 pm, no forget it",
     "why did you add a haircut on Friday at 3 pm", "did I add a haircut on Friday at 3 pm",
     "do I have a haircut on Friday at 3 pm", "is the haircut on Friday at 3 pm", "haircut on Friday at 3 pm?",
     "should I book a haircut on Friday at 3 pm", "remove the haircut on Friday at 3 pm",
     "add a haircut every Friday at 3 pm", "add a haircut next Friday at 3 pm",
     "add a haircut with Sam on Friday at 3 pm", "I wonder whether to add a haircut on Friday at 3 pm",
     "I had a haircut on Friday at 3 pm", "okay", "tell me about the haircut on Friday at 3 pm",
     "you put a haircut on Friday at 3 pm"],
)  # fmt: skip
def test_unclear_add_asks_first(conversation, utterance):
    reply = conversation.send(utterance, ADD)
    assert (reply.text, reply.expects_answer, reply.actions) == ("Shall I add haircut on Friday at 3 pm?", True, ())
    assert len(conversation.get_events()) == 4
    assert conversation.send("yes").wrote


@pytest.mark.parametrize("title", ["don't add haircut", "cancel haircut", "haircut never mind"])
def test_negation_inside_the_title_asks_first(conversation, title):
    assert conversation.send(f"{title} Friday 3 pm", f'add title "{title}" when "Friday" when "3 pm"').expects_answer


def test_unconfident_add_asks_first(conversation):
    assert not conversation.send("add a haircut on Friday at 3 pm", ADD, is_confident=False).wrote


def test_incomplete_add_is_completed_by_the_next_turn(conversation):
    assert conversation.send("add a haircut on Friday", 'add title "haircut" when "Friday"').text == "At what time?"
    assert conversation.state.entries[-1].outcome == "incomplete"
    assert conversation.send("3 pm", ADD).wrote
    assert conversation.run("select time from events where #1").text == "You have haircut on Friday at 3 pm."


def test_completion_of_an_unclear_request_asks_first(conversation):
    conversation.send("add a haircut every Friday", 'add title "haircut" when "Friday"')
    assert conversation.send("3 pm", ADD).text == "Shall I add haircut on Friday at 3 pm?"


def test_dropped_half_of_the_day_asks_first(conversation):
    assert not conversation.send("add tea on Friday at 3 am", 'add title "tea" when "Friday" when "at 3"').wrote


def test_day_of_a_told_row_needs_no_question(conversation):
    conversation.run('select * from events where event = "dentist"')
    reply = conversation.send("add tea that day at 4 pm", 'add title "tea" when #1.date when "4 pm"')
    assert reply.text == "I added tea on Wednesday at 4 pm."


def test_all_day_event_of_several_days_names_its_last_day(conversation):
    reply = conversation.run('add title "trip" when "from Thursday to Saturday all day"')
    assert reply.text.endswith("Shall I add trip from Thursday through Saturday?")


def test_clash_is_reported(conversation):
    reply = conversation.send("add a call tomorrow at 11 am", 'add title "call" when "tomorrow" when "11 am"')
    assert reply.text == "I added call tomorrow at 11 am. It clashes with budget meeting tomorrow at 11 am."


def test_question_names_the_columns_to_add(conversation):
    reply = conversation.send("add swimming every Tuesday at 6 pm", 'add title "swimming" when "every Tuesday at 6 pm"')
    assert reply.text.startswith("I would add the recurrence column to the table. Shall I add swimming every Tuesday")
    assert conversation.send("yes").wrote


def test_first_event_creates_the_table():
    with Conversation(OTHER_TABLES) as conversation:
        reply = conversation.send("add a haircut on Friday at 3 pm", ADD)
        reply = conversation.send("yes") if reply.expects_answer else reply
        assert reply.text == "I added haircut on Friday at 3 pm."
        assert conversation.run("select * from events").text == "You have haircut on Friday at 3 pm."


def test_ambiguous_move_asks_which_event_and_then_confirms(conversation):
    reply = conversation.run('change where event = "meeting" set when "2 pm"')
    assert reply.text == "Which one: team meeting today at 10 am or budget meeting tomorrow at 11 am?"
    reply = conversation.run('change where #2 set when "2 pm"')
    assert reply.text == "Shall I move budget meeting tomorrow at 11 am to tomorrow at 2 pm?"
    assert conversation.send("yes").text == "I moved budget meeting to tomorrow at 2 pm."


def test_undo_reverses_writes_latest_first_with_inverse_actions(conversation):
    original = conversation.get_events()
    conversation.send("add a haircut on Friday at 3 pm", ADD)
    assert conversation.run('cancel all where date = "today"').text.startswith("Shall I cancel 2 events: team meeting")
    conversation.send("yes")
    assert [action.name for action in conversation.send("undo", "undo").actions] == ["add_event", "add_event"]
    assert [action.name for action in conversation.send("oops, undo that too", "undo").actions] == ["cancel_event"]
    assert conversation.get_events() == original
    assert conversation.send("undo", "undo").text == "There's nothing to undo."


@pytest.mark.parametrize(
    "utterance",
    ["don't undo that", "did you undo it", "undo?", "undo, no wait", "why undo", "thanks", "I didn't mean undo"],
)
def test_unclear_undo_asks_first(conversation, utterance):
    conversation.send("add a haircut on Friday at 3 pm", ADD)
    assert conversation.send(utterance, "undo").expects_answer
    assert len(conversation.get_events()) == 5
    assert conversation.send("yes").wrote


def test_undo_asks_before_passing_a_write_that_changed_elsewhere(conversation):
    conversation.send("add a haircut on Friday at 3 pm", ADD)
    conversation.send("add tea on Friday at 5 pm", 'add title "tea" when "Friday" when "5 pm"')
    conversation.kb.update_row("events", 6, {"party": "Sam"})
    assert conversation.send("undo", "undo").text.startswith("I can't undo that")
    assert (
        conversation.send("undo", "undo").text == "Shall I undo the last change and remove haircut on Friday at 3 pm?"
    )


def test_state_is_bounded(conversation, monkeypatch):
    monkeypatch.setattr(writes, "UNDO_WINDOW", 3)
    for hour in range(1, 8):
        conversation.send(f"add tea on Friday at {hour} pm", f'add title "tea" when "Friday" when "{hour} pm"')
    sizes = len(conversation.state.undo_stack), len(conversation.state.entries), len(conversation.state.utterances)
    assert sizes == (3, state.ENTRY_WINDOW, state.UTTERANCE_WINDOW)


def test_failure_after_the_write_rolls_it_back(conversation, monkeypatch):
    monkeypatch.setattr(writes, "render_write", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        conversation.send("add a haircut on Friday at 3 pm", ADD)
    assert (len(conversation.get_events()), conversation.state.turn) == (4, 0)


def test_undo_of_an_add_keeps_rows_that_have_come_to_refer_to_it():
    script = """
    CREATE TABLE events (id INTEGER PRIMARY KEY, event, date, time);
    CREATE TABLE guests (event_id REFERENCES events ON DELETE CASCADE, name);
    """
    with Conversation(script) as conversation:
        assert conversation.send("add tea on Friday at 3 pm", 'add title "tea" when "Friday at 3 pm"').wrote
        conversation.kb.insert_row("guests", {"event_id": 1, "name": "Noor"})
        assert not conversation.send("undo", "undo").wrote
        assert conversation.kb.execute("SELECT event, name FROM events, guests") == [("tea", "Noor")]
