import pytest
from source_files import read_rows, read_source

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.file_io.exporter import export_rows


def format_calendar(*events):
    """Each event is its content lines, separated by "|"."""
    body = "".join(f"BEGIN:VEVENT|UID:1|{event}|END:VEVENT|" for event in events)
    return f"BEGIN:VCALENDAR|VERSION:2.0|{body}END:VCALENDAR|".replace("|", "\r\n")


def read_schedule(directory, *events):
    """Return the date, time, end_time and recurrence of each row, in Paris time."""
    rows = read_rows(directory / "t.ics", format_calendar(*events), timezone="Europe/Paris")
    return [(*row[1:4], row[5]) for row in rows[1:]]


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ("DTSTART:20270301T233000Z|DTEND:20270302T003000Z", ("2027-03-02", "00:30", "01:30")),
        ("DTSTART;TZID=America/New_York:20270320T090000|DURATION:PT1H", ("2027-03-20", "14:00", "15:00")),
        ("DTSTART;TZID=Pacific Standard Time:20270301T090000", ("2027-03-01", "18:00", "")),
        ("DTSTART:20270301T220000|DTEND:20270302T020000", ("2027-03-01", "22:00", "02:00")),
        ("DTSTART:20270301T090000|DTEND:20270303T170000", ("2027-03-01", "09:00", "2027-03-03 17:00")),
        ("DTSTART;VALUE=DATE:20270301|DTEND;VALUE=DATE:20270302", ("2027-03-01", "", "")),
        ("DTSTART;VALUE=DATE:20270301|DTEND;VALUE=DATE:20270304", ("2027-03-01", "", "2027-03-03")),
        ("DTSTART;TZID=Asia/Tokyo:20270301T000000|X-MICROSOFT-CDO-ALLDAYEVENT:TRUE", ("2027-03-01", "", "")),
    ],
)
def test_times_are_converted_to_the_local_zone(tmp_path, event, expected):
    assert read_schedule(tmp_path, event) == [(*expected, "")]


def test_overridden_and_cancelled_occurrences_become_exclusions(tmp_path):
    assert read_schedule(
        tmp_path,
        "DTSTART;TZID=Europe/London:20270302T170000|RRULE:FREQ=WEEKLY;UNTIL=20270601T160000Z|EXDATE:20270309T170000Z",
        "RECURRENCE-ID:20270316T170000Z|DTSTART:20270317T100000Z",
        "RECURRENCE-ID:20270323T170000Z|DTSTART:20270323T170000Z|STATUS:CANCELLED",
    ) == [
        (
            *("2027-03-02", "18:00", ""),
            "RRULE:FREQ=WEEKLY;UNTIL=20270601\nEXDATE;VALUE=DATE:20270309,20270316,20270323",
        ),
        ("2027-03-17", "11:00", "", ""),
    ]


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("America/New_York:20270309T090000", [("2027-03-09", "15:00"), ("2027-03-16", "14:00")]),
        ("America/New_York:20270202T200000", [("2027-02-03", "02:00"), ("2027-02-10", "02:00")]),
    ],
)
def test_series_with_no_local_rule_is_expanded(tmp_path, start, expected):
    content = format_calendar(f"DTSTART;TZID={start}|RRULE:FREQ=WEEKLY;BYDAY=TU;COUNT=2")
    rows, notes = read_source(tmp_path / "t.ics", content, timezone="Europe/Paris")
    assert [(row[1], row[2], row[5]) for row in rows[1:]] == [(*occurrence, "") for occurrence in expected]
    assert "single events" in notes[0]


def test_series_that_ends_before_its_time_of_day_excludes_that_day(tmp_path):
    rows = read_schedule(tmp_path, "DTSTART;TZID=Europe/Paris:20270302T180000|RRULE:FREQ=DAILY;UNTIL=20270305T165959Z")
    assert rows == [("2027-03-02", "18:00", "", "RRULE:FREQ=DAILY;UNTIL=20270304")]


@pytest.mark.parametrize("line_break", ["\r\n", "\n", "\r", " \r\n"])
def test_vendor_deviations_are_accepted(tmp_path, line_break):
    content = format_calendar("SUMMARY:Café|DTSTART:20270301T090000|RRULE:FREQ=WEEKLY;BYDAY=MO, TU|EXDATE;VALUE=DATE:")
    folded = content.replace("\r\n", line_break).encode().replace(b"\xc3", b"\xc3\r\n ")
    assert read_rows(tmp_path / "t.ics", folded)[1][:6] == [
        "Café",
        "2027-03-01",
        "09:00",
        "",
        "",
        "RRULE:FREQ=WEEKLY;BYDAY=MO,TU",
    ]


def test_start_that_does_not_match_the_rule_is_a_single_event(tmp_path):
    rows = read_schedule(tmp_path, "DTSTART:20270304T090000|RRULE:FREQ=MONTHLY;BYMONTHDAY=7")
    assert rows == [("2027-03-07", "09:00", "", "RRULE:FREQ=MONTHLY;BYMONTHDAY=7"), ("2027-03-04", "09:00", "", "")]


def test_additional_dates_become_rows(tmp_path):
    rows = read_schedule(tmp_path, "DTSTART:20270301T090000|RDATE:20270305T100000")
    assert rows == [("2027-03-01", "09:00", "", ""), ("2027-03-05", "10:00", "", "")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (format_calendar("SUMMARY:x"), "event 1: 'x': it needs one DTSTART"),
        (format_calendar("DTSTART;TZID=Nowhere:20270301T090000"), "'Nowhere' is unknown"),
        (format_calendar("DTSTART:20270301T090000|RRULE:FREQ=DAILY;INTERVAL=0"), "INTERVAL"),
        (format_calendar("DTSTART:20270301T090000")[:-30], "iCalendar|no complete calendar"),
        ("name,date\n", "iCalendar"),
    ],
)
def test_invalid_calendar_is_rejected(tmp_path, content, cause):
    with pytest.raises(RowtalkError, match=cause):
        read_rows(tmp_path / "t.ics", content)


def test_export_round_trip(tmp_path):
    recurrence = "RRULE:FREQ=WEEKLY;BYDAY=TU;UNTIL=20270601\nEXDATE;VALUE=DATE:20270309"
    table = [
        ["event", "date", "time", "end_time", "location", "recurrence", "party", "agenda"],
        ["Café; swim", "2027-03-02", "18:00", "01:00", "Pool, 2", recurrence, "Noor, Al B", "a\nb"],
        ["bins", "2027-03-02", "", "", "", recurrence, "", ""],
        ["trip", "2027-03-02", "", "2027-03-05", "", "", "", ""],
        ["fair", "2027-03-02", "09:00", "2027-03-04 17:00", "", "", "", ""],
    ]
    export_rows(tmp_path / "t.ics", table[0], table[1:])
    assert read_rows(tmp_path / "t.ics") == table
    assert "UNTIL=20270601;" in (tmp_path / "t.ics").read_text()


def test_export_rejects_an_ambiguous_date(tmp_path):
    with pytest.raises(RowtalkError, match="Row 1, 'x': '03/04/2027'"):
        export_rows(tmp_path / "t.ics", ["event", "date"], [["x", "03/04/2027"]])
    assert not list(tmp_path.iterdir())
