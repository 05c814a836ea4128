"""Writes follow the formats and constraints of the table."""

from datetime import UTC, datetime

import pytest
from calendar_support import NOW, Calendar

ADD = 'add title "call" when "March 5 at 2 pm"'


def create_calendar(now=NOW, **cells):
    values = ", ".join(map(repr, cells.values()))
    return Calendar(
        f"CREATE TABLE events (event, {', '.join(cells)}); INSERT INTO events VALUES ('dentist', {values})", now
    )


@pytest.mark.parametrize(
    ("example", "expected"),
    [
        ("09:30:00", "14:00:00"),
        ("09:30", "14:00"),
        ("9:30 am", "2 pm"),
        ("9:00 AM", "2:00 PM"),
        ("09:00 AM", "02:00 PM"),
        ("9am", "2pm"),
        ("9 a.m.", "2 p.m."),
        ("9.30 Uhr", "14.00 Uhr"),
        ("2027-03-25 09:30", "2027-03-05 14:00"),
    ],
)
def test_time_format(example, expected):
    with create_calendar(date="2027-03-25", time=example) as calendar:
        calendar.apply_command(ADD)
        assert calendar.read_rows("time")[1] == (expected,)


@pytest.mark.parametrize(
    ("example", "expected"),
    [
        ("25/03/2027", "05/03/2027"),
        ("3/25/2027", "3/5/2027"),
        ("25.03.27", "05.03.27"),
        ("2027/04/25", "2027/03/05"),
        ("25 Apr 2027", "5 Mar 2027"),
        ("01-APR-2027", "05-MAR-2027"),
        ("Sunday, April 25th, 2027", "Friday, March 5th, 2027"),
        ("2027-03-25 00:00:00", "2027-03-05 00:00:00"),
    ],
)
def test_date_format(example, expected):
    with create_calendar(date=example, time="09:30") as calendar:
        calendar.apply_command(ADD)
        assert calendar.read_rows("date, time")[1] == (expected, "14:00")


@pytest.mark.parametrize(
    ("cell", "new_day", "new_time"),
    [
        ("2027-03-03 09:30", "2027-03-05 09:30", "2027-03-05 14:00"),
        ("2027-03-03T09:30:15Z", "2027-03-05T09:30:15Z", "2027-03-05T14:00:00Z"),
        ("March 3, 2027 at 9:30 am", "March 5, 2027 at 9:30 am", "March 5, 2027 at 2 pm"),
        tuple(int(datetime(2027, 3, *moment).timestamp()) for moment in ((3, 9, 30), (5, 9, 30), (5, 14, 0))),
    ],
)
def test_move_keeps_the_other_half_of_a_datetime_cell(cell, new_day, new_time):
    with create_calendar(NOW.replace(tzinfo=UTC), date=cell) as calendar:
        calendar.apply_command('change set when "Friday"')
        assert calendar.read_rows("*") == [("dentist", new_day)]
        calendar.apply_command('change set when "2 pm"')
        assert calendar.read_rows("*") == [("dentist", new_time)]


def test_move_keeps_a_range_in_the_time_cell():
    with create_calendar(date="2027-03-03", time="09:00-10:30") as calendar:
        calendar.apply_command('change set when "2 pm"')
        assert calendar.read_rows("*") == [("dentist", "2027-03-03", "14:00-15:30")]


@pytest.mark.parametrize("assignment", ['title "checkup"', 'when "Friday"'])
def test_change_leaves_an_unreadable_time_cell_alone(assignment):
    with create_calendar(date="2027-03-03", time="after lunch") as calendar:
        calendar.apply_command(f"change set {assignment}")
        assert calendar.read_rows("time") == [("after lunch",)]


def test_missing_columns_are_added_only_after_a_question():
    with create_calendar(date="2027-03-03", time="09:30:00") as calendar:
        command = 'add title "call" when "every Friday from 2 to 3 pm" party "Noor"'
        plan = calendar.plan_command(command)
        assert (set(plan.new_columns), plan.confirmation_reasons) == (
            {"party", "recurrence", "end_time"},
            ("adds_columns",),
        )
        calendar.apply_command(command)
        assert calendar.read_rows("party, end_time, recurrence")[1] == (
            "Noor",
            "15:00:00",
            "RRULE:FREQ=WEEKLY;BYDAY=FR",
        )


def test_reply_holds_only_what_was_stored():
    script = """CREATE TABLE events (id INTEGER PRIMARY KEY, event, date, time, party NOT NULL, agenda DEFAULT 'none',
        room AS ('Hall'), status NOT NULL DEFAULT 'new')"""
    with Calendar(script) as calendar:
        plan = calendar.plan_command(f'{ADD} room "4"')
        assert (plan.unstored_values, plan.confirmation_reasons) == ((("room", "4"),), ("unstored_values",))
        event = calendar.apply_command(f'{ADD} room "4"').events[0].after
        assert (event.room, event.agenda, event.party, event.record.rowid) == ("Hall", "none", "", 1)
