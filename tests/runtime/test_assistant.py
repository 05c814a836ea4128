"""The Python API, with the built-in model."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import pytest
from chat_support import ADD_EVENT, ADDRESS, ASK_ADDRESS, NOW, create_car_kb, execute_sql

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime import Assistant, RowtalkError, Source
from rowtalk.runtime.model.bundle import BUILT_IN_DIRECTORY

CLOCK = datetime.fromisoformat(NOW)


@pytest.fixture
def kb(tmp_path):
    return create_car_kb(tmp_path)


@pytest.fixture
def assistant(kb):
    with Assistant.open(kb, now=CLOCK) as opened:
        yield opened


def read_events(kb):
    return execute_sql(kb, "SELECT event, date, time FROM events")


def reply_on_rows(assistant, tables, text):
    with closing(assistant.scratch_session(kb=tables)) as session:
        return session.reply(text)


def test_a_reply_cites_its_cells(assistant):
    reply = assistant.session().reply(ASK_ADDRESS)
    assert (reply.status, reply.actions) == ("ok", ())
    assert ADDRESS in reply.text and Source("places", 1, "address", ADDRESS) in reply.sources


def test_navigation_returns_the_row(assistant):
    session = assistant.session()
    session.reply("where is the nearest gas station?")
    (action,) = session.reply("take me there").actions
    assert (action.name, action.values["name"], action.values["address"]) == ("navigate", "Orvanta", ADDRESS)


def test_an_unknown_town_gets_no_other_towns_weather(assistant):
    reply = assistant.session().reply("what's the weather in Quillhaven tomorrow?")
    assert (reply.status, reply.sources) == ("no_match", ()) and "Quillhaven" in reply.text


@pytest.mark.parametrize("food", ["Greek", "Polish", "Portuguese", "Vietnamese"])
def test_an_absent_cuisine_is_not_taken_for_its_neighbour(assistant, food):
    rows = [{"name": f"Casa {name}", "food": name} for name in ("Italian", "Spanish", "Thai")]
    assert reply_on_rows(assistant, {"restaurants": rows}, f"I want {food} food").status == "no_match"


def test_both_ends_of_a_range_have_its_unit(assistant):
    rows = [{"name": name, "type": "hotel", "distance": f"{km} km"} for name, km in (("Arvo", 0.2), ("Brill", 0.6))]
    reply = reply_on_rows(assistant, {"places": rows}, "find a hotel between 500 and 800 metres away")
    assert "Brill" in reply.text


def test_the_weather_takes_the_default_town_or_asks(kb, assistant):
    question = "what's the weather tomorrow?"
    assert assistant.session().reply(question).text.endswith("?")
    with Assistant.open(kb, now=CLOCK, defaults={"weather.location": "marsk"}) as at_home:
        assert "snow" in at_home.session().reply(question).text


def test_a_weeks_forecast_tells_each_day_once_and_ends(assistant):
    days = [
        {"location": "Tolby", "date": f"2027-03-0{day}", "condition": "fog", "high": f"5{day}F"} for day in range(3, 8)
    ]
    reply = reply_on_rows(assistant, {"weather": days}, "what's the forecast for Tolby this week?")
    assert [cell.rowid for cell in reply.sources if cell.column == "date"] == [1, 2, 3, 4, 5]
    assert reply.text.endswith("57F.")


def test_an_event_is_saved_and_only_cancelled_once_confirmed(kb, assistant):
    session = assistant.session()
    assert session.reply(ADD_EVENT).actions[0].name == "add_event"
    assert read_events(kb)[1] == ("haircut", "2027-03-04", "4 pm")
    for answer, remaining_count in (("no", 2), ("yes", 1)):
        assert not session.reply("cancel my haircut").actions and len(read_events(kb)) == 2
        session.reply(answer)
        assert len(read_events(kb)) == remaining_count


def test_a_missing_time_is_asked_for(kb, assistant):
    session = assistant.session()
    assert not session.reply("schedule a haircut for tomorrow").actions
    session.reply("at 4pm")
    assert read_events(kb)[1:] == [("haircut", "2027-03-04", "4 pm")]


def test_a_read_only_kb_is_not_claimed_to_be_written(kb):
    kb.chmod(0o444)
    with Assistant.open(kb, now=CLOCK) as assistant:
        reply = assistant.session().reply(ADD_EVENT)
    assert not reply.actions and "read-only" in reply.text and len(read_events(kb)) == 1


def test_a_told_row_is_read_again(kb, assistant):
    session = assistant.session()
    session.reply("how far is Orvanta?")
    execute_sql(kb, "UPDATE places SET address = '1 New Way' WHERE name = 'Orvanta'")
    assert "1 New Way" in session.reply("what's its address?").text
    execute_sql(kb, "DELETE FROM places WHERE name = 'Orvanta'")
    gone = session.reply("take me there")
    assert (gone.status, gone.actions) == ("no_match", ())


def test_a_failed_turn_changes_nothing(kb, assistant):
    session = assistant.session()
    session.reply(ASK_ADDRESS)
    before = session.dump()
    execute_sql(kb, "CREATE TRIGGER closed BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'closed'); END")
    with pytest.raises(RowtalkError):
        session.reply(ADD_EVENT)
    assert session.dump() == before and len(read_events(kb)) == 1


def test_an_empty_line_and_an_empty_table_get_replies(kb, assistant):
    execute_sql(kb, "DELETE FROM places")
    assert assistant.session().reply("").text
    assert assistant.session().reply("where is the nearest gas station?").status == "no_match"


def test_a_missing_kb_is_an_error_and_creates_nothing(tmp_path):
    with pytest.raises(RowtalkError, match="no KB file"):
        Assistant.open(tmp_path / "typo.db")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["manifest.json", "decoder_step.onnx", "words.txt"])
def test_a_damaged_bundle_is_refused(tmp_path, name):
    path = shutil.copytree(BUILT_IN_DIRECTORY, tmp_path / "model") / name
    path.write_bytes(path.read_bytes().replace(b"a", b"b", 1))
    with pytest.raises(RowtalkError, match=f"{name} is damaged"):
        Assistant.open(model=path.parent)


def test_a_newer_bundle_names_both_formats(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(RowtalkError, match=r"format 99 .* up to 3"):
        Assistant.open(model=tmp_path)


def test_an_absent_provider_is_an_error():
    with pytest.raises(RowtalkError, match="no provider 'abacus'"):
        Assistant.open(provider="abacus")


def test_a_dump_restores_the_conversation(assistant):
    session = assistant.session()
    session.reply("how far is Orvanta?")
    assert assistant.session(session.dump()).reply("and its address?") == session.reply("and its address?")


def test_a_damaged_dump_is_refused(assistant):
    session = assistant.session()
    session.reply(ASK_ADDRESS)
    dump = session.dump()
    for damaged in (b"", dump[:-1], dump + b"x", dump[:60] + bytes([dump[60] ^ 1]) + dump[61:]):
        with pytest.raises(RowtalkError, match="damaged"):
            assistant.session(damaged)


def test_a_long_conversation_does_not_grow(assistant):
    session, sizes = assistant.session(), []
    for _ in range(3):
        for _ in range(20):
            session.reply(ASK_ADDRESS)
        sizes.append(len(session.dump()))
    assert max(sizes) < min(50_000, 1.1 * sizes[0])


def test_threads_share_one_assistant(kb, assistant):
    def run_dialog(name, day):
        session = assistant.session()
        texts = f"how far is {name}?", ADD_EVENT.replace("tomorrow", f"April {day}"), f"take me to {name}"
        return [session.reply(text).text for text in texts]

    names = ["Orvanta", "Bellwether"] * 8
    with ThreadPoolExecutor(8) as pool:
        conversations = list(pool.map(run_dialog, names, range(1, 17)))
    assert all(name in texts[0] and name in texts[2] for name, texts in zip(names, conversations, strict=True))
    assert len(read_events(kb)) == 1 + len(names)


def test_a_batch_commits_all_of_its_writes_or_none(kb, assistant):
    execute_sql(
        kb,
        "CREATE TRIGGER t BEFORE INSERT ON events WHEN new.event = 'yoga' BEGIN SELECT RAISE(ABORT, 'closed'); END",
    )
    sessions = [assistant.session(), assistant.session()]
    dumps = [session.dump() for session in sessions]
    with pytest.raises(RowtalkError, match="closed"):
        assistant.reply_all(sessions, [ADD_EVENT, ADD_EVENT.replace("a haircut", "yoga")])
    assert len(read_events(kb)) == 1 and [session.dump() for session in sessions] == dumps
    assert assistant.reply_all(sessions, [ADD_EVENT, ASK_ADDRESS])[0].wrote and len(read_events(kb)) == 2


def test_the_position_is_kept_until_the_next_one_and_across_a_dump(assistant):
    places = [
        {"name": name, "type": "pharmacy", "latitude": latitude, "longitude": 4.84}
        for name, latitude in (("Arvo", 45.70), ("Brill", 45.80))
    ]
    with Assistant.open(KnowledgeBase.from_rows({"places": places})) as moving:
        session, question = moving.session(), "where is the nearest pharmacy?"
        assert "Arvo" in session.reply(question, position=(45.71, 4.84)).text
        session.reply("hello", position=(45.79, 4.84))
        assert "Brill" in moving.session(session.dump()).reply(question).text


@pytest.mark.parametrize("position", [(91, 0), (0, -181), (float("nan"), 0), ("45", "4"), (1,)])
def test_an_invalid_position_is_refused(assistant, position):
    with pytest.raises(RowtalkError, match="latitude"):
        assistant.session().reply("hello", position=position)


def test_a_default_must_name_a_column(kb):
    with pytest.raises(RowtalkError, match=r"weather\.town"):
        Assistant.open(kb, defaults={"weather.town": "Tolby"})


def test_a_column_that_is_dropped_between_turns_is_forgotten(kb, assistant):
    session = assistant.session()
    session.reply(ASK_ADDRESS)
    execute_sql(kb, "ALTER TABLE places DROP COLUMN address")
    assert "2 miles" in session.reply("how far is Orvanta?").text


@pytest.mark.parametrize(
    ("clock", "text", "expected"),
    [
        (
            "10:00",
            "add choir practice on Thursday from 7 to 8 pm",
            {"date": "2027-03-04", "time": "7 pm", "end_time": "8 pm"},
        ),
        ("10:00", "add the boiler service three Fridays from now at 9 am", {"date": "2027-03-19", "time": "9 am"}),
        ("10:00", "add a board meeting on the first Monday of June at 10 am", {"date": "2027-06-07"}),
        ("10:00", "add a review in 1 week and 2 days at 4 pm", {"date": "2027-03-10", "time": "4 pm"}),
        ("10:00", "remind me to move the car in 2 hours", {"date": "2027-03-01", "time": "12 pm"}),
        ("10:00", "add dinner on Friday at seven", {"date": "2027-03-05", "time": "7 pm"}),
        ("21:00", "add a server restart at midnight tonight", {"date": "2027-03-02", "time": "12 am"}),
        ("20:45", "add a call with the bank today at 9:30", {"date": "2027-03-01", "time": "9:30 pm"}),
        (
            "10:00",
            "add swimming every Tuesday at 6 pm",
            {"event": "swimming", "recurrence": "RRULE:FREQ=WEEKLY;BYDAY=TU"},
        ),
    ],
)
def test_a_spoken_schedule_is_saved(kb, clock, text, expected):
    with Assistant.open(kb, now=datetime.fromisoformat(f"2027-03-01T{clock}")) as assistant:
        session = assistant.session()
        (action,) = session.reply(text).actions or session.reply("yes").actions
    assert action.name == "add_event" and expected.items() <= action.values.items()


def test_a_retracted_event_is_not_saved(kb, assistant):
    assert not assistant.session().reply("add a haircut on Saturday at 11 am, no forget it").actions
    assert len(read_events(kb)) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("clear my calendar for tomorrow", ["dentist appointment"]),
        ("delete my next appointment", ["dentist appointment", "choir"]),
    ],
)
def test_cancellations_select_their_events_and_ask(kb, assistant, text, expected):
    execute_sql(
        kb,
        "INSERT INTO events (event, date, time) VALUES ('yoga', '2027-03-04', '8 am'), ('choir', '2027-03-04', '7 pm')",
    )
    session = assistant.session()
    question = session.reply(text)
    assert "yoga" in question.text and question.expects_answer and not question.actions
    session.reply("yes")
    assert [event for event, _, _ in read_events(kb)] == expected
