"""The rules that derive statements, on invented utterances."""

import pytest

from rowtalk.export.corpora.utterances.label_table import expand_template
from rowtalk.export.corpora.utterances.rules import events
from rowtalk.export.corpora.utterances.rules.clock import map_clock
from rowtalk.export.corpora.utterances.rules.event_draft import EventDraft
from rowtalk.export.corpora.utterances.rules.places import map_place
from rowtalk.export.corpora.utterances.rules.small_talk import map_small_talk
from rowtalk.export.corpora.utterances.rules.weather import map_weather, trim_town

NEXT = 'date >= "now" order by date limit 1'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("forecast for Quillby on Friday", 'select * from weather where location = "Quillby" and date = "Friday"'),
        ("must I pack galoshes", None),
        ("should I pack galoshes", 'select * from weather check condition = "rain"'),
        ("do we need mittens tonight", 'select low, high from weather where date = "tonight"'),
        ("which day will it hail", 'select date from weather where condition = "hail"'),
        ("lowest temperature next week", 'select min(low) from weather where date = "next week"'),
        ("will it go above 31 degrees", 'select * from weather check high > "31 degrees"'),
        ("temperature in kelvin", 'select low, high from weather ; convert "kelvin"'),
        ("weather in Quill City", 'select * from weather where location = "Quill City"'),
        ("how is the pollen count", 'decline "pollen count"'),
        ("is it colder than Sunday", None),
    ],
)
def test_map_weather(text: str, expected: str | None) -> None:
    assert map_weather(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Quillby, Ohio", "Quillby"), ("Quillby TX", "Quillby"), ("northern Italy", "northern Italy")],
)
def test_trim_town(text: str, expected: str) -> None:
    assert trim_town(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("please schedule a call with Ysolde on Friday", 'add title "call" party "Ysolde" when "Friday"'),
        ("could you set a reminder to oil the gate tomorrow", 'add title "oil the gate" when "tomorrow"'),
        ("remind me to set the mousetrap", 'add title "set the mousetrap"'),
        ("remind me to scrub the kiln with vinegar", 'add title "scrub the kiln with vinegar"'),
        ("remind me to post the Easter parcels", 'add title "post the Easter parcels"'),
        ("add pottery to my calendar every Tuesday", 'add title "pottery" when "every Tuesday"'),
        ("alert me two hours before the regatta", 'decline "two hours before"'),
        ("remind me on Monday about the regatta on Thursday", None),
        ("remind me to stretch if it rains", None),
    ],
)
def test_map_add(text: str, expected: str | None) -> None:
    assert events.map_add(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("when is my next kiln lesson", f'select date, time from events where event = "kiln lesson" and {NEXT}'),
        ("do I have any meetings with Ysolde", 'exists * from events where party = "Ysolde"'),
        ("how many events do I have on Friday", 'select count(*) from events where date = "Friday"'),
        ("am I free tomorrow evening", 'free "tomorrow evening"'),
        ("what was my last kiln lesson", None),
    ],
)
def test_map_query(text: str, expected: str | None) -> None:
    assert events.map_query(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("please erase my schedule for Friday", 'cancel all where date = "Friday"'),
        ("remove the regatta from Friday", 'cancel where event = "regatta" and date = "Friday"'),
        ("scratch my next appointment", f"cancel where {NEXT}"),
        ("do not delete the regatta", None),
    ],
)
def test_map_cancel(text: str, expected: str | None) -> None:
    assert events.map_cancel(text) == expected


def test_map_change_separates_old_and_new_times() -> None:
    text = "move tonight's kiln reminder to Saturday"
    expected = 'change where date = "tonight\'s" and event = "kiln" set when "Saturday"'
    assert events.map_change(text, (text.index("to Sat"), len(text))) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("guide me to the closest chemist", 'navigate * from places where type = "chemist" order by distance limit 1'),
        ("how far is Brandock", 'select distance from places where name = "Brandock"'),
        ("any traffic to my office", 'select traffic from places where type = "work"'),
        ("any traffic issues", "decline"),
        ("where is a Welsh restaurant", None),
    ],
)
def test_map_place(text: str, expected: str | None) -> None:
    assert map_place(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("kindly say the exact time", "tell_time"),
        ("which date is next Friday", 'tell_date "next Friday"'),
        ("the time in Quillby right now", 'decline "Quillby"'),
        ("what time is the regatta", None),
    ],
)
def test_map_clock(text: str, expected: str | None) -> None:
    assert map_clock(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("cheers, very helpful", "thanks"), ("ok bye now", "bye"), ("thanks, go there", None)]
)
def test_map_small_talk(text: str, expected: str | None) -> None:
    assert map_small_talk(text) == expected


def test_event_draft_keeps_the_day_and_replaces_the_time() -> None:
    draft = EventDraft()
    draft.add_turn("", [("title", "regatta"), ("when", "Friday"), ("when", "2 pm")])
    turn = draft.add_turn("no, 4 pm", [("when", "4 pm")])
    assert turn.commands == ('add title "regatta" when "Friday" when "4 pm"',)
    assert turn.commands_after_write == ('change where #1 set when "4 pm"',)


def test_expand_template_omits_outer_punctuation() -> None:
    assert expand_template("add title {1:3} when {3:4}", "Add - 'Ysolde's regatta', Friday!") == (
        'add title "Ysolde\'s regatta" when "Friday"'
    )
