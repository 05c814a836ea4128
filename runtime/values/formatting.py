"""Words for dates, times, durations and recurrences."""

from datetime import date

from rowtalk.runtime.values.days.ranges import get_period
from rowtalk.runtime.values.time_value import LAST_MINUTE, MINUTES_PER_DAY, NOON, TimeValue
from rowtalk.runtime.values.vocabulary import MONTH_NAMES, WEEKDAY_CODES, WEEKDAY_NAMES

_NEAR_DAYS = {-1: "yesterday", 0: "today", 1: "tomorrow"}
_DAY_PART_NAMES = {(300, NOON - 1): "morning", (NOON, 1019): "afternoon", (1020, LAST_MINUTE): "evening"}
_FREQUENCY_UNITS = {"DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year", "HOURLY": "hour"}
_POSITIONS = {"1": "first", "2": "second", "3": "third", "4": "fourth", "5": "fifth", "-1": "last"}


def format_date(day: date, today: date) -> str:
    """Return the shortest unambiguous name of `day`: "tomorrow", "Friday", "Wednesday, March 10"."""
    days_ahead = (day - today).days
    if days_ahead in _NEAR_DAYS:
        return _NEAR_DAYS[days_ahead]
    weekday = WEEKDAY_NAMES[day.weekday()].title()
    return weekday if 2 <= days_ahead <= 6 else f"{weekday}, {_format_month_day(day, today)}"


def format_time(minutes: int) -> str:
    hour, minute = divmod(minutes % MINUTES_PER_DAY, 60)
    return f"{hour % 12 or 12}{f':{minute:02}' if minute else ''} {'am' if hour < 12 else 'pm'}"


def format_duration(minutes: int) -> str:
    days, remainder = divmod(minutes, MINUTES_PER_DAY)
    counts = {"day": days, "hour": remainder // 60, "minute": remainder % 60}
    terms = [f"{count} {unit}{'s' * (count != 1)}" for unit, count in counts.items() if count]
    return " ".join(terms) or "0 minutes"


def format_recurrence(rule: str, today: date) -> str:
    """Describe an RRULE value: "every Tuesday", "every 2 weeks on Monday until June 1"."""
    parts = dict(part.partition("=")[::2] for part in rule.upper().split(";"))
    unit, interval = _FREQUENCY_UNITS.get(parts.get("FREQ", "")), parts.get("INTERVAL", "1")
    codes = [code for code in parts.get("BYDAY", "").split(",") if code]
    month_day = parts.get("BYMONTHDAY", "")
    is_describable = (
        parts.keys() <= {"FREQ", "INTERVAL", "BYDAY", "BYMONTHDAY", "UNTIL", "COUNT", "WKST"}
        and all(code[-2:] in WEEKDAY_CODES and code[:-2] in ("", *_POSITIONS) for code in codes)
        and (month_day in ("", "-1") or month_day.isdecimal())
    )
    if unit is None or not is_describable:
        return "on a repeating schedule"
    text = f"every {unit}" if interval == "1" else f"every {interval} {unit}s"
    names = [
        (f"the {_POSITIONS[code[:-2]]} " if code[:-2] else "") + WEEKDAY_NAMES[WEEKDAY_CODES.index(code[-2:])].title()
        for code in codes
    ]
    if text == "every week" and names:
        text = "every weekday" if tuple(codes) == WEEKDAY_CODES[:5] else f"every {_join_names(names)}"
    elif names:
        text += f" on {_join_names(names)}"
    if month_day:
        text += " on the last day" if month_day == "-1" else f" on the {format_ordinal(int(month_day))}"
    if "UNTIL" in parts:
        text += f" until {_format_month_day(date.fromisoformat(parts['UNTIL'][:8]), today)}"
    return text + (f", {parts['COUNT']} times" if "COUNT" in parts else "")


def format_time_value(value: TimeValue, today: date) -> str:
    """Return an adverbial with its preposition: "tomorrow at 3 pm", "on Friday", "in February 2027"."""
    if value.is_now:
        return "now"
    if value.is_continuous and value.days and value.minutes:
        first, last = (
            f"{format_date(day, today)} at {format_time(minute)}"
            for day, minute in zip(value.days, value.minutes, strict=True)
        )
        if value.days[0] == date.min:
            return f"until {last}"
        return f"from {first}" if value.days[1] == date.max else f"from {first} to {last}"
    parts = []
    is_single_day = value.days is not None and value.days[0] == value.days[1]
    if value.recurrence and not is_single_day:
        parts.append(format_recurrence(value.recurrence, today))
    elif value.weekdays and not is_single_day:
        parts.append("on " + _join_names([WEEKDAY_NAMES[weekday].title() for weekday in value.weekdays]))
    if value.days:
        parts.append(_format_days(*value.days, today))
    if value.minutes:
        parts.append(_format_minutes(*value.minutes))
    if value.duration_minutes and (is_single_day or not value.days):
        parts.append(f"for {format_duration(value.duration_minutes)}")
    return " ".join(parts)


def format_canonical(value: TimeValue) -> str:
    """Return text that `parse_time_value` reads as the same days and minutes at any clock. "now" stays "now"."""
    if value.is_now:
        return "now"
    days = [day.isoformat() for day in dict.fromkeys(value.days or ())]
    times = [
        f"{minute // 60 % 12 or 12}:{minute % 60:02}" if value.has_ambiguous_hour else format_time(minute)
        for minute in dict.fromkeys(value.minutes or ())
    ]
    if value.is_continuous and value.days and value.minutes:
        parts = [f"{days[0]} at {times[0]} until {days[-1]} at {times[-1]}"]
    else:
        parts = [" to ".join(days), ("from " if len(times) > 1 else "at ") + " to ".join(times) if times else ""]
    if value.is_all_day:
        parts.append("all day")
    if value.duration_minutes:
        parts.append(f"for {format_duration(value.duration_minutes)}")
    if value.recurrence:
        parts.append(f"RRULE:{value.recurrence}")
    elif value.weekdays:
        parts.append("BYDAY=" + ",".join(WEEKDAY_CODES[weekday] for weekday in value.weekdays))
    return " ".join(filter(None, parts))


def _format_days(first: date, last: date, today: date) -> str:
    if first == last:
        name = format_date(first, today)
        return name if name in _NEAR_DAYS.values() else f"on {name}"
    if first == date.min:
        return f"up to {_format_month_day(last, today)}"
    if last == date.max:
        return f"from {_format_month_day(first, today)} on"
    if (first, last) == get_period("year", first)[:2]:
        return f"in {first.year}"
    if (first, last) == get_period("month", first)[:2]:
        return f"in {MONTH_NAMES[first.month - 1].title()} {first.year}"
    start = "today" if first == today else _format_month_day(first, last)
    end = _format_month_day(last, today if first.year == last.year else date.min)
    return f"from {start} to {'today' if last == today else end}"


def _format_minutes(low: int, high: int) -> str:
    if low == high:
        return f"at {format_time(low)}"
    if (low, high) in _DAY_PART_NAMES:
        return f"in the {_DAY_PART_NAMES[low, high]}"
    end = format_time(high + (high % 5 == 4))
    if low == 0:
        return f"before {end}" if high % 5 == 4 else f"until {end}"
    if high == LAST_MINUTE:
        return f"after {format_time(low - 1)}" if low % 5 == 1 else f"from {format_time(low)}"
    return f"from {format_time(low)} to {end}"


def _format_month_day(day: date, today: date) -> str:
    return f"{MONTH_NAMES[day.month - 1].title()} {day.day}" + ("" if day.year == today.year else f", {day.year}")


def format_ordinal(number: int) -> str:
    return f"{number}{'th' if 11 <= number <= 13 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _join_names(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
