"""Lengths of time, such as "an hour and a half" and "1 week and 2 days"."""

from dateutil.relativedelta import relativedelta

from rowtalk.runtime.values.tokens import TokenStream

_UNITS = {
    "minute": relativedelta(minutes=1),
    "hour": relativedelta(hours=1),
    "h": relativedelta(hours=1),
    "day": relativedelta(days=1),
    "night": relativedelta(days=1),
    "week": relativedelta(days=7),
    "fortnight": relativedelta(days=14),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
    "decade": relativedelta(years=10),
}
_COUNT_WORDS = {"a": 1, "another": 1, "couple": 2, "few": 3, "several": 3, "half": 0.5, "1/2": 0.5, "quarter": 0.25}
_TERM = (
    r"(?:a (?=couple|few|half|quarter (?:of|hour)))?"
    r"(\d{1,4}(?:\.\d\d?)?|a|another|couple|few|several|half|1/2|quarter) "
    rf"(?:of )?(?:a (?=hour|day|year))?(and a half |1/2 )?(?:more |full |whole )?({'|'.join(_UNITS)})s? (and a half )?"
)


def match_duration(stream: TokenStream, start: int) -> tuple[relativedelta, int] | None:
    """Return the sum of the terms at offset `start`, and the offset after them."""
    total, end, offset = relativedelta(), start, start
    while match := stream.match(_TERM, offset):
        count = (_COUNT_WORDS.get(match[1]) or float(match[1])) + (0.5 if match[2] or match[4] else 0)
        term = _scale_unit(_UNITS[match[3]], count)
        if term is None:
            break
        total, end = total + term, match.end()
        offset = stream.skip(r"(?:, )?(?:and )?", end)
    return (total, end) if total else None


def get_unit_duration(unit: str) -> relativedelta:
    return _UNITS[unit]


def is_whole_days(duration: relativedelta) -> bool:
    return not (duration.hours or duration.minutes)


def _scale_unit(unit: relativedelta, count: float) -> relativedelta | None:
    """Return None for a fraction of a month, which has no fixed length."""
    months = (unit.years * 12 + unit.months) * count
    minutes = ((unit.days * 24 + unit.hours) * 60 + unit.minutes) * count
    return relativedelta(months=int(months), minutes=round(minutes)) if months == int(months) else None
