"""The wording of dates, times and recurrences."""

from datetime import datetime, timedelta

import pytest

from rowtalk.runtime.values.formatting import format_date, format_recurrence, format_time, format_time_value
from rowtalk.runtime.values.time_parser import parse_time_value

NOW = datetime(2027, 3, 3, 10, 15)  # a Wednesday


def test_dates_and_times():
    names = [format_date(NOW.date() + timedelta(days), NOW.date()) for days in (-1, 0, 1, 6, 7, 365)]
    assert names == ["yesterday", "today", "tomorrow", "Tuesday", "Wednesday, March 10", "Thursday, March 2, 2028"]
    assert [format_time(minute) for minute in (0, 570, 720, 960)] == ["12 am", "9:30 am", "12 pm", "4 pm"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("last month", "in February 2027"),
        ("2025", "in 2025"),
        ("3pm tmrw", "tomorrow at 3 pm"),
        ("last week", "from February 22 to February 28"),
        ("since November", "from November 1, 2026 to today"),
        ("before 2025", "up to December 31, 2024"),
        ("tonight", "today in the evening"),
        ("before 17:00", "before 5 pm"),
        ("after 17:00", "after 5 pm"),
        ("the last 24 hours", "from yesterday at 10:15 am to today at 10:15 am"),
        ("weekdays 7-8pm", "every weekday from 7 pm to 8 pm"),
    ],
)
def test_time_values(text, expected):
    assert format_time_value(parse_time_value(text, NOW, prefer_future=False), NOW.date()) == expected


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("FREQ=WEEKLY;BYDAY=MO,TH;UNTIL=20270601T090000Z", "every Monday and Thursday until June 1"),
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=TU;COUNT=3", "every 2 weeks on Tuesday, 3 times"),
        ("FREQ=MONTHLY;BYDAY=-1FR", "every month on the last Friday"),
        ("FREQ=MONTHLY;BYMONTHDAY=22", "every month on the 22nd"),
        ("FREQ=MONTHLY;BYDAY=MO,TU;BYSETPOS=1", "on a repeating schedule"),
    ],
)
def test_recurrences(rule, expected):
    assert format_recurrence(rule, NOW.date()) == expected
