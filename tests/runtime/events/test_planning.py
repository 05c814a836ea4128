"""How an add's and a change's values become a day, a time and a recurrence, and when planning asks or declines."""

import sqlite3
from contextlib import closing
from datetime import datetime

import pytest
from calendar_support import EMPTY_TABLE, EVENTS, NOW, Calendar

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.events.plan import AmbiguousEvents, MissingField, NoMatchingEvent, UnreadableTime, UnsupportedWrite


def describe_event(event):
    clocks = [f"{minute // 60:02}:{minute % 60:02}" for minute in (event.start, event.end) if minute is not None]
    return " ".join([event.day.isoformat().removeprefix("2027-"), *clocks, *filter(None, [event.recurrence])])


def plan_add(title, when, clock="10:00", suffix=""):
    literals = " ".join(f'when "{text}"' for text in when.split("|") if text)
    with Calendar(EMPTY_TABLE, datetime.fromisoformat(f"2027-03-01T{clock}")) as calendar:
        return calendar.plan_command(f'add title "{title}" {literals} {suffix}')


@pytest.mark.parametrize(
    ("title", "when", "clock", "expected"),
    [
        ("choir practice", "on Thursday|from 7 to 8 pm", "10:00", "03-04 19:00 20:00"),
        ("boiler service", "three Fridays from now|at 9 am", "10:00", "03-19 09:00"),
        ("board meeting", "on the first Monday of June at 10 am", "10:00", "06-07 10:00"),
        ("review", "in 1 week and 2 days|at 4 pm", "10:00", "03-10 16:00"),
        ("move the car", "in 2 hours", "10:00", "03-01 12:00"),
        ("dinner", "Friday|at seven", "10:00", "03-05 19:00"),
        ("server restart", "at midnight tonight", "21:00", "03-02 00:00"),
        ("server restart", "midnight|tonight", "21:00", "03-02 00:00"),
        ("call with the bank", "today|at 9:30", "20:45", "03-01 21:30"),
        ("swimming", "every Tuesday|at 6 pm", "10:00", "03-02 18:00 FREQ=WEEKLY;BYDAY=TU"),
        ("call", "seven thirty p m|march fifth twenty twenty eight", "10:00", "2028-03-05 19:30"),
        ("call", "3 pm", "10:00", "03-01 15:00"),
        ("call", "9 am", "10:00", "03-02 09:00"),
        ("call", "at 9", "10:00", "03-01 21:00"),
        ("call", "at 3", "16:00", "03-02 15:00"),
        ("call", "midnight", "10:00", "03-02 00:00"),
        ("call", "now", "10:00", "03-01 10:00"),
        ("call", "in 3 hours", "22:30", "03-02 01:30"),
        ("breakfast", "at 8", "10:00", "03-02 08:00"),
        ("call", "Monday|9 am", "10:00", "03-08 09:00"),
        ("call", "tomorrow evening|8", "10:00", "03-02 20:00"),
        ("call", "next week|Tuesday|noon", "10:00", "03-09 12:00"),
        ("call", "January 5|noon", "10:00", "2028-01-05 12:00"),
        ("call", "tomorrow at 2|for 90 minutes", "10:00", "03-02 14:00 15:30"),
        ("nap", "in an hour|for 20 minutes", "10:00", "03-01 11:00 11:20"),
        ("rent", "by Friday|at 5 pm", "10:00", "03-05 17:00"),
        ("rent", "by 5 pm", "10:00", "03-01 17:00"),
        ("rent", "at the end of the month|9 am", "10:00", "03-31 09:00"),
        ("shift", "Friday|10 pm to 2 am", "10:00", "03-05 22:00 26:00"),
        ("shift", "10 pm to 2 am", "10:00", "03-01 22:00 26:00"),
        ("trip", "Friday at 6 pm until Sunday at 4 pm", "10:00", "03-05 18:00 64:00"),
        ("holiday", "Friday|all day", "10:00", "03-05"),
        ("holiday", "from March 8 to March 10", "10:00", "03-08 72:00"),
        ("holiday", "March 8|for three days", "10:00", "03-08 72:00"),
        ("course", "March 8 to 10|from 9 to 5", "10:00", "03-08 09:00 17:00 FREQ=DAILY;UNTIL=20270310"),
        ("gym", "Wednesday and Friday|7 am", "10:00", "03-03 07:00 FREQ=WEEKLY;BYDAY=WE,FR;UNTIL=20270305"),
        ("pills", "every day|8 am", "10:00", "03-02 08:00 FREQ=DAILY"),
        ("pills", "every morning at 8", "07:00", "03-01 08:00 FREQ=DAILY"),
        ("standup", "every Monday at 9", "10:00", "03-08 09:00 FREQ=WEEKLY;BYDAY=MO"),
        ("bins", "every other Sunday at 8 pm", "10:00", "03-07 20:00 FREQ=WEEKLY;INTERVAL=2;BYDAY=SU"),
        ("yoga", "Thursdays at 6 pm|until June 3", "10:00", "03-04 18:00 FREQ=WEEKLY;BYDAY=TH;UNTIL=20270603"),
        ("yoga", "every Thursday at 6 pm starting next week", "10:00", "03-11 18:00 FREQ=WEEKLY;BYDAY=TH"),
        ("yoga", "every Thursday at 6 pm for two weeks", "10:00", "03-04 18:00 FREQ=WEEKLY;BYDAY=TH;UNTIL=20270314"),
        ("birthday", "every year on May 4|all day", "10:00", "05-04 FREQ=YEARLY"),
    ],
)
def test_clear_add_needs_no_question(title, when, clock, expected):
    plan = plan_add(title, when, clock)
    assert describe_event(plan.events[0].after) == expected
    assert (plan.events[0].after.title, plan.confirmation_reasons) == (title, ())


@pytest.mark.parametrize(
    ("when", "end", "expected"),
    [
        ("tomorrow|7", "8 pm", "03-02 19:00 20:00"),
        ("tomorrow|11 am", "until 1", "03-02 11:00 13:00"),
        ("tomorrow|3 pm", "an hour", "03-02 15:00 16:00"),
        ("tomorrow", "Thursday", "03-02 72:00"),
        ("now", "noon", "03-01 10:00 12:00"),
    ],
)
def test_end_field(when, end, expected):
    assert describe_event(plan_add("call", when, suffix=f'end "{end}"').events[0].after) == expected


@pytest.mark.parametrize(
    ("when", "field"),
    [
        ("", "day"),
        ("Friday", "time"),
        ("tomorrow morning", "time"),
        ("tonight", "time"),
        ("later today", "time"),
        ("tomorrow|after 5 pm", "time"),
        ("tomorrow|for an hour", "time"),
        ("every Tuesday", "time"),
        ("next week|3 pm", "day"),
        ("in June|3 pm", "day"),
        ("Thursday or Friday|3 pm", "day"),
        ("before Friday|3 pm", "day"),
        ("every week|3 pm", "day"),
    ],
)
def test_add_asks_for_what_is_missing(when, field):
    problem = plan_add("call", when)
    assert (type(problem), problem.field, problem.event.title) == (MissingField, field, "call")


@pytest.mark.parametrize("when", ["February 30|noon", "Friday|Saturday|noon", "after work", "noon|3 pm|Friday"])
def test_add_with_unreadable_time_is_not_planned(when):
    assert isinstance(plan_add("call", when), UnreadableTime)


@pytest.mark.parametrize(
    ("when", "reason"),
    [
        ("today|9 am", "in_the_past"),
        ("this morning at 8", "in_the_past"),
        ("March 1|9 am", "in_the_past"),
        ("yesterday|noon", "in_the_past"),
        ("February 26|noon", "next_year"),
    ],
)
def test_add_near_or_in_the_past_asks_first(when, reason):
    assert plan_add("call", when).confirmation_reasons == (reason,)


@pytest.mark.parametrize(
    ("assignments", "expected"),
    [
        ('when "Friday"', "03-05 14:00 15:30"),
        ('when "to 4"', "03-02 16:00 17:30"),
        ('when "next week"', "03-09 14:00 15:30"),
        ('when "Friday" when "9 to 10"', "03-05 09:00 10:00"),
        ('when "all day"', "03-02"),
        ('end "5"', "03-02 14:00 17:00"),
        ('end "two hours"', "03-02 14:00 16:00"),
        ('later "an hour"', "03-02 15:00 16:30"),
        ('later "by 11 hours"', "03-03 01:00 02:30"),
        ('earlier "30 minutes earlier"', "03-02 13:30 15:00"),
        ('later "a month"', "04-02 14:00 15:30"),
        ('when "every week"', "03-02 14:00 15:30 FREQ=WEEKLY"),
    ],
)
def test_change_keeps_what_was_not_said(assignments, expected):
    with Calendar() as calendar:
        plan = calendar.plan_command(f'change where event = "review" set {assignments}')
    assert describe_event(plan.events[0].after) == expected
    assert plan.confirmation_reasons == ("changes_rows",)


@pytest.mark.parametrize(
    ("title", "assignments", "expected"),
    [
        ("review", 'when "before noon"', MissingField),
        ("review", 'when "by an hour"', UnreadableTime),
        ("review", 'when "9999-12-31"', UnreadableTime),
        ("conference", 'later "an hour"', MissingField),
        ("swimming", 'when "until June"', UnreadableTime),
    ],
)
def test_change_with_an_unclear_time_is_not_planned(title, assignments, expected):
    with Calendar() as calendar:
        assert type(calendar.plan_command(f'change where event = "{title}" set {assignments}')) is expected


def test_target_selection():
    with Calendar() as calendar:
        ambiguous = calendar.plan_command('cancel where date = "tomorrow"')
        assert (type(ambiguous), ambiguous.event_count) == (AmbiguousEvents, 3)
        assert calendar.plan_command('cancel where date = "Friday"') == NoMatchingEvent()
        plan = calendar.plan_command('cancel where date >= "now" order by date limit 1')
        assert [change.before.title for change in plan.events] == ["dentist"]
        plan = calendar.plan_command('cancel all where date = "tomorrow"')
        assert [change.before.title for change in plan.events] == ["dentist", "review", "swimming"]


def test_cancel_all_covers_more_rows_than_a_reply_tells():
    rows = ", ".join(f"('call {index}', '2027-03-02')" for index in range(23))
    with Calendar(f"CREATE TABLE events (event, date); INSERT INTO events VALUES {rows}") as calendar:
        assert len(calendar.apply_command('cancel all where date = "tomorrow"').events) == 23
        assert calendar.read_rows() == []


def test_clashes_warn_and_duplicates_ask():
    with Calendar() as calendar:
        plan = calendar.plan_command('add title "call" when "tomorrow at 3 pm"')
        assert ([event.title for event in plan.clashes], plan.confirmation_reasons) == (["review"], ())
        assert calendar.plan_command('add title "call" when "tomorrow at 3:30 pm"').clashes == ()
        assert calendar.plan_command('add title "call" when "March 23 at 6:30 pm"').clashes[0].title == "swimming"
        assert calendar.plan_command('change where event = "review" set later "30 minutes"').clashes == ()
        plan = calendar.plan_command('add title "Dentist" when "tomorrow at 9:30"')
        assert plan.confirmation_reasons == ("duplicate",)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("CREATE TABLE t (event, date, time); CREATE VIEW events AS SELECT * FROM t", "view"),
        ("CREATE TABLE events (event PRIMARY KEY, date, time) WITHOUT ROWID", "without rowids"),
        ("CREATE TABLE events (kind, payload)", "not a calendar"),
        ("CREATE TABLE events (event, date, time, owner NOT NULL)", "owner"),
        ("CREATE TABLE events (uid TEXT PRIMARY KEY, event, date, time)", "uid"),
        ("CREATE TABLE events (event, starts, date AS (date(starts)), time)", "generated"),
    ],
)
def test_unwritable_table_is_declined_before_asking(script, expected):
    with Calendar(script) as calendar:
        problem = calendar.plan_command('add title "call" when "tomorrow at noon"')
    assert isinstance(problem, UnsupportedWrite)
    assert expected in problem.message


def test_foreign_file_asks_before_creating_the_table_and_read_only_declines(tmp_path):
    path = tmp_path / "shop.db"
    with closing(sqlite3.connect(path)) as db:
        db.executescript("CREATE TABLE orders (total)")
    command = 'add title "call" when "tomorrow at noon"'
    with Calendar(KnowledgeBase.open(path, read_only=True)) as calendar:
        assert "read-only" in calendar.plan_command(command).message
    with Calendar(KnowledgeBase.open(path)) as calendar:
        assert calendar.plan_command(command).confirmation_reasons == ("creates_table",)
        calendar.apply_command(command)
        assert calendar.read_rows("event, date, time, end_time, recurrence") == [
            ("call", "2027-03-02", "12:00", None, None)
        ]
    with Calendar("CREATE TABLE orders (total)") as calendar:
        assert calendar.plan_command(command).confirmation_reasons == ()


def test_planning_writes_nothing():
    with Calendar(EVENTS, NOW) as calendar:
        version = calendar.kb.refresh()
        calendar.plan_command('cancel all where event = "swimming"')
        assert calendar.kb.refresh() == version
