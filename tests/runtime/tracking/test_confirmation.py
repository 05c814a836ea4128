import pytest
from response_support import Conversation

CANCEL = 'cancel where event = "dentist"'
NON_AFFIRMATIVES = [
    "n", "no", "nope", "nah", "why?", "why", "maybe", "perhaps", "what?", "huh", "hmm", "um", "wait", "hold on",
    "later", "not sure", "I'm not sure", "I don't know", "I guess not", "I think so?", "yes?", "ok?", "sure?",
    "really?", "right?", "yes but not today", "yes, no", "no, yes", "yeah no", "yeah right", "yes wait", "ok wait",
    "ok no", "okay, never mind", "yes, the other one", "yes tomorrow", "yes if it's free", "yesterday", "sure not",
    "of course not", "absolutely not", "definitely not", "certainly not", "don't", "don't do it", "do not go ahead",
    "please don't", "please", "thanks", "no thanks", "cancel", "cancel that", "stop", "undo", "keep it", "leave it",
    "which one?", "when is it?", "is it?", "are you sure", "sure are you", "incorrect", "that's not right", "not ok",
    "hello", "bye", "play some jazz", "yes, add it", "ok what's the weather", "yes 3", "yes...", "yes 👎", "¿yes", "",
    " ", "?", "1", "yes " * 100, "well",
]  # fmt: skip


@pytest.fixture
def conversation():
    with Conversation() as conversation:
        assert conversation.send("cancel the dentist", CANCEL).text == "Shall I cancel dentist on Wednesday at 9:30 am?"
        yield conversation


@pytest.mark.parametrize("answer", NON_AFFIRMATIVES, ids=lambda answer: answer[:25])
def test_non_affirmative_never_confirms(conversation, answer):
    """The network is made to repeat the cancellation, which is the most it can do towards a write."""
    assert not conversation.send(answer, CANCEL).actions
    assert len(conversation.get_events()) == 4


@pytest.mark.parametrize("answer", ["yes", "Y", "Yes, please.", "yeah go ahead!", "ok", "um, sure", "yes cancel it"])
def test_affirmative_confirms_once(conversation, answer):
    reply = conversation.send(answer)
    assert [(action.name, action.values["date"]) for action in reply.actions] == [("cancel_event", "2027-03-03")]
    assert not conversation.send(answer).actions
    assert len(conversation.get_events()) == 3


@pytest.mark.parametrize(("seconds", "is_confirmed"), [(120, True), (121, False), (-1, False)])
def test_question_expires_by_the_session_clock(conversation, seconds, is_confirmed):
    conversation.advance_clock(seconds)
    reply = conversation.send("yes")
    assert (reply.wrote, "expired" in reply.text) == (is_confirmed, not is_confirmed)


@pytest.mark.parametrize("utterance", ["no", "what time is it"])
def test_any_other_turn_drops_the_question(conversation, utterance):
    conversation.send(utterance, "tell_time")
    assert not conversation.send("yes").wrote


def test_repeated_question_can_be_confirmed_until_it_expires(conversation):
    assert conversation.send("say that again", "repeat").expects_answer
    state = conversation.state
    assert conversation.send("yes").wrote
    conversation.state = state
    conversation.advance_clock(121)
    assert "expired" in conversation.send("yes").text


def test_question_lapses_if_the_row_changed(conversation):
    conversation.kb.update_row("events", 4, {"time": "4 pm"})
    assert conversation.send("yes").text.startswith("The calendar has changed")
    assert len(conversation.get_events()) == 4
