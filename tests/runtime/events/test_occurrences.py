"""Series in queries, writes, free time and due events."""

from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from calendar_support import EMPTY_TABLE, EVENTS, Calendar

from rowtalk.runtime.events.due import get_due_events
from rowtalk.runtime.events.plan import UnreadableTime, UnsupportedWrite
from rowtalk.runtime.events.series import parse_series

SWIMMING = 'where event = "swimming"'


@pytest.fixture
def calendar():
    with Calendar() as calendar:
        yield calendar


def insert_event(title, day, time, recurrence=""):
    return f"INSERT INTO events (event, date, time, recurrence) VALUES ('{title}', '{day}', '{time}', '{recurrence}');"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ('select event from events where date = "tomorrow"', ["dentist", "review", "swimming"]),
        ('select event from events where date = "March 16 in the evening"', ["swimming"]),
        ('select event from events where date = "March 11"', ["conference"]),
        ('select event from events where date = "March 13"', []),
        (f"select date from events {SWIMMING}", ["2027-03-02"]),
        (f'select date from events {SWIMMING} and date > "March 9" limit 2', ["2027-03-16", "2027-03-23"]),
        (f'select date from events {SWIMMING} and date < "now" order by date desc limit 1', ["2027-02-23"]),
        (f'select count(*) from events {SWIMMING} and date = "in April"', [4]),
        ('select date from events where date >= "now" order by date limit 1 offset 3', ["2027-03-09"]),
    ],
)
def test_queries_see_occurrences(calendar, command, expected):
    assert [row[0] for row in calendar.run_query(command).rows] == expected


def test_nested_query_sees_later_occurrences():
    with Calendar(EVENTS + insert_event("audit", "2027-03-23", "10:00")) as calendar:
        query = 'select event from events where date = (select date from events where event = "audit")'
        assert calendar.run_query(query).rows == (("audit",), ("swimming",))


def test_new_time_for_an_event_with_an_unreadable_date_asks_for_the_day():
    with Calendar(EMPTY_TABLE + insert_event("audit", "early March", "10:00")) as calendar:
        assert calendar.plan_command('change set when "3 pm"').field == "day"


def test_next_occurrence_skips_one_that_has_started():
    with Calendar(now=datetime(2027, 3, 2, 20, 0)) as calendar:
        assert calendar.run_query(f"select date from events {SWIMMING}").rows == (("2027-03-09",),)


@pytest.mark.parametrize(
    ("command", "expected_days", "expected_row_count"),
    [
        (f"cancel {SWIMMING}", [9, 16, 23, 30], 4),
        (f'cancel {SWIMMING} and date = "March 16"', [2, 9, 23, 30], 4),
        ('cancel all where date = "tomorrow"', [9, 16, 23, 30], 2),
        (f'cancel all {SWIMMING} and date = "from March 9 to 16"', [2, 23, 30], 4),
        (f'cancel all {SWIMMING} and date > "March 10"', [2, 9], 4),
        (f"cancel all {SWIMMING}", [], 3),
        (f'change {SWIMMING} set when "Thursday"', [4, 9, 16, 23, 30], 5),
        (f'change all {SWIMMING} set when "Thursday"', [4, 11, 18, 25], 4),
        (f'change all {SWIMMING} and date >= "March 16" set later "a day"', [2, 9, 17, 24, 31], 5),
        (f'change {SWIMMING} set when "every other Friday"', [5, 19], 5),
    ],
)
def test_writes_to_a_series(calendar, command, expected_days, expected_row_count):
    calendar.apply_command(command)
    assert (calendar.list_days("swimming"), len(calendar.read_rows())) == (expected_days, expected_row_count)


def test_change_to_one_occurrence_or_to_all(calendar):
    query = f'select time, end_time from events {SWIMMING} and date = "the next 14 days"'
    calendar.run_query(query)
    calendar.apply_command('change where #2 set when "7"')
    assert calendar.run_query(query).rows == (("18:00", "19:00"), ("19:00", "20:00"))
    calendar.apply_command('change all where #1 set when "5 pm"')
    assert calendar.run_query(query).rows == (("17:00", "18:00"), ("19:00", "20:00"))


def test_cancelling_several_told_rows_keeps_their_series(calendar):
    calendar.run_query('list * from events where date = "tomorrow"')
    calendar.apply_command("cancel all where #1 or #3")
    assert calendar.list_days("swimming") == [9, 16, 23, 30]


def test_cancelling_one_weekday_does_not_delete_the_others():
    with Calendar(
        EMPTY_TABLE + insert_event("gym", "2027-03-01", "18:00", "RRULE:FREQ=WEEKLY;BYDAY=MO,FR")
    ) as calendar:
        assert isinstance(calendar.plan_command('cancel all where date = "on Fridays"'), UnsupportedWrite)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("FREQ=DAILY;COUNT=3", [1, 2, 3]),
        ("RRULE:FREQ=WEEKLY;UNTIL=20270315T170000Z\nEXDATE;TZID=Europe/Paris:20270308T090000", [1, 15]),
        ("RRULE:FREQ=DAILY;COUNT=2\r\nRDATE;VALUE=DATE:20270320", [1, 2, 20]),
        *((cell, None) for cell in ("weekly", "FREQ=SECONDLY", "FREQ=DAILY;INTERVAL=0", "FREQ=WEEKLY;BYDAY=XX")),
    ],
)
def test_recurrence_cells(cell, expected):
    series = parse_series(cell, date(2027, 3, 1))
    assert (series and [day.day for day in series.iterate_days()]) == expected


@pytest.mark.parametrize(
    ("when", "expected_slots", "expected_busy"),
    [
        ('"tomorrow"', [(480, 570), (630, 840), (930, 1080)], ["dentist", "review", "swimming"]),
        ('"tomorrow" "for two hours"', [(630, 840), (930, 1080)], ["dentist", "review", "swimming"]),
        ('"tomorrow at 3"', [], ["review"]),
        ('"tomorrow at 3:30 pm"', [(930, 931)], []),
        ('"March 9" "evening"', [(1020, 1080), (1140, 1440)], ["swimming"]),
        ('"March 11"', [], ["conference"]),
        ("", [(600, 1080)], []),
    ],
)
def test_free_time(calendar, when, expected_slots, expected_busy):
    result = calendar.find_free_time(f"free {when}")
    assert ([slot[1:] for slot in result.slots], [event.title for event in result.busy]) == (
        expected_slots,
        expected_busy,
    )


@pytest.mark.parametrize(
    "row", [("early March", "10:00"), ("2027-03-04", "after lunch"), ("2027-02-04", "10:00", "most Thursdays")]
)
def test_unreadable_event_never_makes_a_day_look_free(row):
    with Calendar(EVENTS + insert_event("audit", *row)) as calendar:
        result = calendar.find_free_time('free "Thursday"')
        assert (result.slots, [event.title for event in result.unreadable]) == ((), ["audit"])
        query = calendar.run_query('select * from events where date = "Thursday"')
        assert query.rows or query.unreadable_count


def test_series_with_an_unreadable_rule_is_not_cancelled_as_one_event():
    with Calendar(EMPTY_TABLE + insert_event("audit", "2027-03-04", "10:00", "most Thursdays")) as calendar:
        assert calendar.plan_command("cancel") == UnreadableTime("most Thursdays", is_stored=True)


def test_due_events_are_in_a_half_open_interval(calendar):
    def list_titles(start, end):
        return [due.event.title for due in get_due_events(calendar.context, start, end)]

    assert list_titles(datetime(2027, 3, 2, 9, 30), datetime(2027, 3, 2, 14)) == ["dentist"]
    assert list_titles(datetime(2027, 3, 9, 12), datetime(2027, 3, 12)) == ["swimming", "conference"]
    assert list_titles(datetime(2027, 3, 11), datetime(2027, 3, 12)) == []


def test_aware_now_keeps_its_time_zone():
    zone = timezone(timedelta(hours=-8))
    with Calendar(now=datetime(2027, 3, 1, 23, 0, tzinfo=zone)) as calendar:
        calendar.apply_command('add title "call" when "tomorrow at 5 am"')
        start = datetime(2027, 3, 2, 13, 0, tzinfo=UTC)
        (due,) = get_due_events(calendar.context, start, start + timedelta(minutes=1))
    assert (due.event.title, due.start, due.start.tzinfo) == ("call", start, zone)
