"""Whole-text parsing of dates, times, durations and recurrences."""

from datetime import date, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowtalk.kb_store.parsing.text import split_words
from rowtalk.runtime.values.formatting import format_canonical, format_date, format_time, format_time_value
from rowtalk.runtime.values.mentions import find_value_mentions
from rowtalk.runtime.values.number_parser import parse_quantity
from rowtalk.runtime.values.time_parser import parse_day_offset, parse_time_value

NOW = datetime(2027, 3, 3, 10, 15)  # a Wednesday
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def parse_future(text, now=NOW):
    return parse_time_value(text, now, prefer_future=True)


def parse_days(text):
    days = [date.fromisoformat(day if len(day) > 5 else f"2027-{day}") for day in text.split()]
    return (days[0], days[-1]) if days else None


def parse_minutes(text):
    minutes = [int(clock[:2]) * 60 + int(clock[3:5]) for clock in text.split()]
    return minutes[0], minutes[-1]


def list_cases(table):
    return [(text, expected) for expected, texts in table.items() for text in texts.split("|")]


FUTURE_DAYS = {
    "03-03": "today|today's|on Wednesday|this wednesday|todya|on the 3rd|for the day|all day",
    "03-04": "tomorrow|tmrw|tommorow's|March 4th|on 4 March|4th of March|march the fourth|thurs|04-Mar-2027|2027/3/4",
    "03-02": "yesterday|last tuesday|March 2|tuesday this week",
    "03-01": "the day before yesterday|two days ago|the first of March",
    "03-05": "day after tomorrow|fridays|firday|Friday the 5th|Friday, March 5|in a couple of days|5.3.2027",
    "03-06": "in three days|in 3 days' time|on sat|3 days from now|the day after Friday",
    "03-07": "on sun|this coming Sunday",
    "03-08": "Monday|next mon|mondy",
    "03-10": "a week from today|in a week|next wensday",
    "03-12": "next Friday|Friday next week|next week on Friday|the 12th|a week on fri|in 1 week and 2 days",
    "03-19": "three Fridays from now|the Friday after next|in two weeks on Friday",
    "03-21": "the twenty-first|2027-03-21|21/3/2027|3/21/27|3/21|march twenty first twenty twenty seven|3 / 21",
    "03-26": "good Friday|the last Friday of the month",
    "03-28": "easter|Easter Sunday",
    "03-31": "the last day of the month",
    "02-26": "last Friday|febuary 26",
    "02-24": "last Wednesday",
    "04-02": "to the 2nd|the 2nd of next month",
    "04-05": "Monday the 5th|the first Monday of the month",
    "05-04": "May 4|4 may",
    "06-07": "the first Monday of June|1st monday in june 2027",
    "11-25": "thanksgiving",
    "12-25": "Christmas|xmas day|christmas this year",
    "12-31": "New Year's Eve|new year 's eve",
    "2026-12-25": "last Christmas|christmas last year|Christmas 2026",
    "2028-01-05": "5 Jan 2028|January 5 next year|January 5, 2028",
    "01-05": "January 5",
    "2028-02-29": "Feb 29",
    "03-03 03-07": "this week|for the week|the rest of the week|this week's|later this week|all week",
    "03-08 03-14": "next week|the week of March 10|all next week",
    "03-15 03-21": "the week after next",
    "03-06 03-07": "the weekend|this weekend|weekend|sat and sun|over the weekend",
    "03-13 03-14": "next weekend|the second weekend of March",
    "03-27 03-28": "the Easter weekend",
    "03-03 03-05": "next few days|over the next 3 days|three-day|for three days|by Friday|until the 5th",
    "03-03 03-04": "today and tomorrow|before Friday",
    "03-03 03-09": "7 day|over the next week",
    "03-03 03-31": "this month|in March",
    "03-22 03-31": "at the end of the month|late March",
    "04-01 04-30": "next month|in April",
    "06-01 06-07": "the first week of June",
    "06-01 08-31": "this summer",
    "03-08 03-10": "from Monday to Wednesday|mon-wed|between the 8th and the 10th|March 8-10|8 to 10 March"
    "|2027-03-08/2027-03-10|2027-03-08 to 2027-03-10|from the 8th to the 10th of March",
    "03-06 9999-12-31": "after Friday|starting Saturday|from Saturday on",
}
PAST_DAYS = {
    "02-01 02-28": "last month|in February|feb 2027|2027-02",
    "03-01 03-31": "this month|March",
    "03-01 03-07": "this week",
    "02-22 02-28": "last week",
    "02-27 02-28": "last weekend|the weekend",
    "2025-01-01 2025-12-31": "in 2025|2025|twenty twenty five|two thousand and twenty five|the year before last",
    "2026-01-01 2026-12-31": "last year",
    "2026-04-01 2026-04-30": "in April|last April|april last year|april twenty twenty six",
    "2026-03-01 2026-03-31": "last March|March of 2026",
    "01-01 03-31": "Q1|the first quarter|this quarter",
    "2026-10-01 2026-12-31": "Q4|last quarter|q4 2026|the fourth quarter of last year",
    "2026-01-01 2026-06-30": "the first half of 2026",
    "02-02 03-03": "the last 30 days|in the past thirty days",
    "02-04 03-03": "the past month|over the last month",
    "03-01 03-03": "since March|since Monday|so far this month|month to date",
    "2026-11-01 03-03": "since November",
    "01-01 03-03": "year to date|ytd",
    "02-17": "two weeks ago|a fortnight ago",
    "02-26": "Friday|on the 26th",
    "2026-11-20": "November 20",
    "2025-01-01 2025-03-31": "from January to March 2025|between jan and march of 2025",
    "2026-11-01 01-31": "from November to January",
    "2024-01-01 2026-12-31": "between 2024 and 2026|2024-2026",
    "1990-01-01 1999-12-31": "the 1990s|in the nineties|the 90s",
    "0001-01-01 2024-12-31": "before 2025",
    "2026-06-01 2026-08-31": "last summer",
}
TIMES = {
    "16:00": "at 4pm|4 p.m.|4p.m.|four PM|four p m|4 o'clock in the afternoon|16:00|at 1600|4 pm sharp|16:00:00",
    "16:30": "4.30pm|430pm|half past four pm|sixteen thirty hours|4 : 30 p.m .|four thirty p m",
    "09:30": "09:30|nine thirty a m|9:30:00",
    "12:00": "noon|12 noon|12pm|midday",
    "11:45": "quarter to noon",
    "00:00": "midnight|12 am|twelve at night",
    "20:00": "8 in the evening|eight at night",
    "03:00": "3 in the morning",
    "17:30?": "half past five|five thirty|half five|5:30|at 5.30|5 30",
    "17:45?": "quarter to six|five forty-five|15 minutes to 6",
    "07:00?": "seven o'clock|at seven|7",
    "07:05?": "seven oh five|five past seven",
    "12:50?": "ten to one",
    "19:00 20:00": "from 7 to 8 pm|7-8pm|between 7 and 8 in the evening|7 pm to 8",
    "07:00 20:00": "from 7 am to 8 in the evening|between 7 in the morning and 8:00 pm",
    "11:00 13:00": "11 to 1 pm|11 am until 1",
    "09:00 17:00?": "from nine to five|9-5",
    "17:00 18:00?": "from five to six",
    "00:00 16:59": "before 5 pm",
    "00:00 17:00": "by 5pm|until 5 pm",
    "17:01 23:59": "after 5 pm",
    "05:00 11:59": "in the morning|morning",
}
DAYS_WITH_TIMES = {
    ("03-03", "17:00 23:59"): "tonight|this evening|later tonight",
    ("03-03", "20:00"): "at 8 tonight|tonight at eight|this evening at 8 pm",
    ("03-04", "06:00"): "tomorrow morning at 6|6 am tomorrow|2027-03-04T06:00:00|2027-03-04 06:00|2027-03-04T06:00:00Z",
    ("03-04", "00:00"): "at midnight tonight|tonight at 12|today at midnight",
    ("03-04", "19:45"): "tomorrow quarter to eight pm|tomorrow, a quarter to 8 in the evening",
    ("03-04", "01:00"): "tonight at 1 am",
    ("03-02", "17:00 23:59"): "last night",
    ("03-03", "12:15"): "in 2 hours|two hours from now|in an hour and 60 minutes",
    ("03-03", "10:45"): "in half an hour|in 30 mins",
    ("03-03", "10:15"): "now|right now|at the moment",
    ("03-03", "10:15 23:59"): "later today|the rest of the day",
    ("03-03", "10:15 13:15"): "in the next three hours",
    ("03-04", "00:00 08:59"): "tomorrow before 9 am",
    ("03-12", "15:00"): "Friday at 3 pm next week|3pm next Friday",
    ("03-04", "16:00"): "March 4 4 pm|4 pm March 4|at 4 pm on the 4th",
    ("03-04", "10:15"): "this time tomorrow|in 24 hours",
}
CONTINUOUS_RANGES = {
    ("03-02 03-03", "10:15 10:15"): "the last 24 hours",
    ("03-05 03-06", "22:00 02:00"): "Friday from 10 pm to 2 am",
    ("03-08 03-09", "09:00 17:00"): "Monday at 9 am until Tuesday at 5 pm|from Monday at 9 am to Tuesday at 5 pm",
    ("03-02 03-03", "15:00 23:59"): "since yesterday at 3 pm",
    ("03-03 03-05", "00:00 12:00"): "by Friday at noon",
    ("", "22:00 02:00"): "10 pm to 2 am",
}
RECURRENCES = {
    "FREQ=DAILY": "every day|daily|every morning|each night at 9|everyday",
    "FREQ=DAILY;INTERVAL=2": "every other day|every two days",
    "FREQ=WEEKLY": "weekly|every week|once a week",
    "FREQ=WEEKLY;BYDAY=TU": "every Tuesday|on Tuesdays at 6 pm|weekly on tuesday|every tuesday evening until June",
    "FREQ=WEEKLY;BYDAY=MO,WE,FR": "every Monday, Wednesday and Friday|mondays wednesdays and fridays",
    "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR": "every weekday|on weekdays|every Monday to Friday|every day except weekends",
    "FREQ=WEEKLY;INTERVAL=2;BYDAY=TH": "every other Thursday|every two weeks on Thursday",
    "FREQ=WEEKLY;BYDAY=SA;COUNT=6": "every Saturday six times",
    "FREQ=MONTHLY;BYDAY=1MO": "the first Monday of every month|every first Monday of the month",
    "FREQ=MONTHLY;BYMONTHDAY=15": "the 15th of every month|monthly on the 15th",
    "FREQ=MONTHLY;BYMONTHDAY=-1": "the last day of each month",
    "FREQ=YEARLY": "every year on March 5|every March 5th|annually",
}
UNPARSABLE = """|the|at|pizza|tomorrow after work|3/4/2027|2027-02-30|February 30|25:61|Friday, March 4|5 pm EST|3 miles
|tomorrow yesterday|3 pm 4 pm|an hour before|every hour|in 9999 years|0001-01-01 to yesterday please|13 am|the 32nd
|not tomorrow|every|between Monday|the sixth Monday of June|all day at 3 pm"""


@pytest.mark.parametrize(("text", "expected"), list_cases(FUTURE_DAYS))
def test_future_days(text, expected):
    value = parse_future(text)
    assert (value.days, value.minutes) == (parse_days(expected), None)


@pytest.mark.parametrize(("text", "expected"), list_cases(PAST_DAYS))
def test_past_days(text, expected):
    value = parse_time_value(text, NOW, prefer_future=False)
    assert (value.days, value.minutes) == (parse_days(expected), None)


@pytest.mark.parametrize(("text", "expected"), list_cases(TIMES))
def test_times(text, expected):
    value = parse_future(text)
    assert (value.days, value.minutes, value.has_ambiguous_hour) == (None, parse_minutes(expected), "?" in expected)


@pytest.mark.parametrize(("text", "expected"), list_cases(DAYS_WITH_TIMES) + list_cases(CONTINUOUS_RANGES))
def test_days_with_times(text, expected):
    value = parse_future(text)
    assert (value.days, value.minutes) == (parse_days(expected[0]), parse_minutes(expected[1]))
    assert value.is_continuous == (expected in CONTINUOUS_RANGES)
    assert not value.has_ambiguous_hour


@pytest.mark.parametrize(("text", "expected"), list_cases(RECURRENCES))
def test_recurrences(text, expected):
    assert parse_future(text).recurrence == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    list_cases({90: "an hour and a half|for 90 minutes|1.5 hours|1 hour and 30 minutes", 15: "a quarter of an hour"}),
)
def test_durations(text, expected):
    value = parse_future(text)
    assert (value.duration_minutes, value.days, value.minutes) == (expected, None, None)


@pytest.mark.parametrize("text", UNPARSABLE.split("|"))
def test_unparsable_text_gives_none(text):
    assert parse_future(text) is None


def test_two_listed_days_exclude_the_days_between():
    value = parse_future("Friday and Sunday")
    assert [value.contains(date(2027, 3, day)) for day in (5, 6, 7, 12)] == [True, False, True, False]


def test_tonight_after_midnight_is_the_night_under_way():
    assert parse_future("tonight at 2 am", datetime(2027, 3, 3, 0, 30)).days == parse_days("03-03")


def test_aware_now_uses_its_own_wall_clock():
    now = datetime(2027, 3, 3, 23, 30, tzinfo=timezone(timedelta(hours=-8)))
    assert parse_future("tomorrow", now).days == parse_days("03-04")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("two weeks ago", "02-15 02-21"), ("2 months ago", "01-01 01-31"), ("3 days ago", ""), ("since a month ago", "")],
)
def test_counted_period_is_whole_in_an_equality(text, expected):
    assert parse_time_value(text, NOW, prefer_future=False).equality_days == parse_days(expected)


def test_day_offsets():
    texts = ("the day after", "the next day", "two days before that", "a week later", "tomorrow", "a month later")
    assert [parse_day_offset(text) for text in texts] == [1, 1, -2, 7, None, None]


@seeded
@given(st.dates(date(2000, 1, 1), date(2090, 1, 1)), st.integers(-30, 700), st.integers(0, 1439))
def test_formatted_date_and_time_parse_back(today, days_ahead, minute):
    expected = today + timedelta(days_ahead)
    now = datetime(today.year, today.month, today.day)
    value = parse_future(f"{format_date(expected, today)} at {format_time(minute)}", now)
    assert (value.days, value.minutes) == ((expected, expected), (minute, minute))


def test_canonical_text_parses_back_at_another_clock():
    for table in (FUTURE_DAYS, PAST_DAYS, TIMES, DAYS_WITH_TIMES, CONTINUOUS_RANGES, RECURRENCES):
        for text, _ in list_cases(table):
            value = parse_time_value(text, NOW, prefer_future=table is not PAST_DAYS)
            if not value.is_now:
                parsed = parse_time_value(format_canonical(value), datetime(2031, 7, 9), prefer_future=False)
                for name in ("days", "minutes", "recurrence", "weekdays", "is_continuous", "has_ambiguous_hour"):
                    assert getattr(parsed, name) == getattr(value, name), text


FRAGMENTS = """a the of and to past from in next last this day days week weeks month may march sat friday 31st 0 5 12 99
one twenty hundred thousand point half quarter couple minus miles pm o'clock night tonight noon 9:30 3/14 . .5 - $ ² ٣
0001-01-01 9999-12-31 ago after rest every until before since between years 's midnight christmas end weekend 2025"""


@settings(seeded, max_examples=1000)
@given(st.lists(st.sampled_from(FRAGMENTS.split()) | st.text(max_size=3), max_size=6), st.booleans())
def test_any_text_gives_ordered_values_or_none(fragments, prefer_future):
    text = " ".join(fragments)
    parse_quantity(text)
    words = split_words(text)
    assert all(0 <= mention.start < mention.end <= len(words) for mention in find_value_mentions(text, words, NOW, ()))
    if (value := parse_time_value(text, NOW, prefer_future=prefer_future)) is not None:
        assert not value.days or value.days[0] <= value.days[1]
        assert not value.minutes or all(0 <= minute < 1440 for minute in value.minutes)
        assert not value.minutes or value.is_continuous or value.minutes[0] <= value.minutes[1]
        assert format_time_value(value, NOW.date())
