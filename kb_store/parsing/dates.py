"""Parsing of dates and clock times stored in cells."""

import re
from datetime import date
from typing import Literal

DateOrder = Literal["dmy", "mdy"]

_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:size]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_CLOCK = r"(\d\d?)(?:[:.h](\d\d)(?::\d\d(?:\.\d+)?)?)?\s*(?:([ap])\.?\s?m\b\.?)?"
_TIME = re.compile(rf"{_CLOCK}(?:\s*(?:z|utc|uhr|h)|\+\d\d(?::?\d\d)?)?(?:\s*(?:-|–|to)\s*{_CLOCK})?")
_NAMED_TIMES = {"noon": 720, "midday": 720, "12 noon": 720, "midnight": 0}
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
    r"(?:(?P<first>\d{4}|\d\d?)(?P<separator>[-/.]) ?(?P<second>\d\d?)(?P=separator) ?(?P<third>\d{4}|\d\d?)"
    r"|(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?:of )?(?P<month>[a-z]{3,9})\.?,?[-/ ]?(?P<year>\d{4}|\d\d)"
    r"|(?P<us_month>[a-z]{3,9})\.?[- ](?P<us_day>\d\d?)(?:st|nd|rd|th)?,?[- ](?P<us_year>\d{4}))"
    r"(?:(?:t|,?\s+(?:at\s+)?)(?P<clock>\d.*))?"
)
_FIRST_POSIX_YEAR = 1969  # POSIX maps the two-digit years 69 to 99 to the 20th century


def read_date(
    text: str, order: DateOrder | None = None, *, latest_year: int | None = None
) -> tuple[dict[DateOrder, date], str]:
    """Return the date under each day and month order that is valid for `text`, and the clock time after it.

    With `order`, only that order is tried.
    A two-digit year is the latest matching year up to `latest_year`. Without `latest_year`, it is read only
    from 1969 to next year, because its century is ambiguous otherwise.
    """
    match = _DATE.fullmatch(text.strip().lower())
    if not match or (match["clock"] and read_time(match["clock"]) is None):
        return {}, ""
    if match["first"] is None:
        month = MONTHS.get(match["month"] or match["us_month"], 0)
        dmy = mdy = _build_date(match["year"] or match["us_year"], month, match["day"] or match["us_day"], latest_year)
    elif len(match["first"]) == 4:
        dmy = mdy = _build_date(match["first"], int(match["second"]), match["third"], latest_year)
    elif len(match["third"]) == 1:  # a version number
        dmy = mdy = None
    else:
        dmy = _build_date(match["third"], int(match["second"]), match["first"], latest_year)
        mdy = _build_date(match["third"], int(match["first"]), match["second"], latest_year)
    candidates: dict[DateOrder, date | None] = {"dmy": dmy, "mdy": mdy}
    return {key: day for key, day in candidates.items() if day and order in (key, None)}, match["clock"] or ""


def read_time(text: str) -> int | None:
    """Return the minutes since midnight of a clock time, or of the start of a range such as "9-11 am"."""
    text = text.strip().lower()
    match = _TIME.fullmatch(text)
    if not match:
        return _NAMED_TIMES.get(text)
    hour, minute, meridiem, end_hour, _, end_meridiem = match.groups()
    if not meridiem and end_meridiem and int(hour) <= 12:
        crosses_twelve = int(hour) % 12 > int(end_hour) % 12
        meridiem = "ap".replace(end_meridiem, "") if crosses_twelve else end_meridiem
    if not (minute or meridiem) or int(minute or 0) > 59 or int(hour) > (12 if meridiem else 24):
        return None
    hours = int(hour) % 12 + 12 * (meridiem == "p") if meridiem else int(hour)
    return hours * 60 + int(minute or 0)


def _build_date(year_text: str, month: int, day_text: str, latest_year: int | None) -> date | None:
    year = int(year_text)
    if len(year_text) == 2:
        upper_bound = latest_year or date.today().year + 1
        year = upper_bound - (upper_bound - year) % 100
        if latest_year is None and year < _FIRST_POSIX_YEAR:
            return None
    try:
        return date(year, month, int(day_text))
    except ValueError:
        return None
