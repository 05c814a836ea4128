"""Samples the ways in which people say a date, a time or a quantity."""

import random
import re
from datetime import date, timedelta

from rowtalk.runtime.speech.number_words import spell_cardinal, spell_decimal, spell_ordinal

_QUANTITY = re.compile(r"(\D*?)(-?\d[\d,]*\.?\d*)(.*)")
_SPOKEN_UNITS = {
    "F": " degrees", "°F": " degrees", "C": " degrees", "°C": " degrees", " mi": " miles", " km": " kilometres",
    " min": " minutes", " kg": " kilos", "%": " percent",
}  # fmt: skip
_CURRENCY_WORDS = {"$": " dollars", "£": " pounds", "€": " euros"}
_FUTURE_RANGES = (
    *["this week", "this weekend", "next week"] * 3,
    "the weekend", "the next few days", "the next 3 days", "the next five days", "the rest of the week", "next weekend",
)  # fmt: skip
_DISTANT_RANGES = ("this month", "next month", "the next two weeks", "the rest of the month")
_PAST_RANGES = (
    *["last month", "this month", "this year", "last year", "last week"] * 3,
    "this week", "yesterday", "today", "last weekend", "the last 30 days", "the past week", "the last three months",
    "the past 6 months", "the last two weeks", "the past year", "last quarter",
)  # fmt: skip


def sample_day(day: date, today: date, rng: random.Random, spells_numbers: bool) -> tuple[str, str]:
    """Return the preposition that the phrase takes ("on " or nothing), and a phrase for `day`."""
    offset, weekday = (day - today).days, f"{day:%A}"
    if -1 <= offset <= 2 and rng.random() < (0.3 if offset == 2 else 0.85):
        return "", ("today", "tomorrow", "the day after tomorrow", "yesterday")[offset]
    if 1 < offset < 22 and rng.random() < 0.1:
        count = _format_integer(offset, spells_numbers or rng.random() < 0.6)
        phrases = [f"{count} days from now", f"in {count} days"]
        if offset >= 7:
            phrases += [f"{weekday} next week", f"a week on {weekday}", "a week from today", f"two {weekday}s from now"]
        return "", rng.choice(phrases)
    if 0 <= offset < 7 and rng.random() < 0.85:
        return rng.choice((*[("on ", weekday)] * 6, ("", f"this {weekday}"), ("", weekday), ("", weekday)))
    if -7 <= offset < 0 and rng.random() < 0.7:
        return rng.choice((("on ", weekday), ("", f"last {weekday}")))
    if 7 <= offset + today.weekday() < 14 and rng.random() < 0.6:
        return "", f"next {weekday}"
    suffix = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    ordinal = spell_ordinal(day.day).replace("-", " ") if spells_numbers else f"{day.day}{suffix}"
    phrases = [f"{day:%B} {ordinal}", f"the {ordinal} of {day:%B}"]
    if not spells_numbers:
        phrases += [f"{day:%B} {day.day}", f"{day.day} {day:%B}", f"{day:%b} {day.day}"]
    if abs(offset) > 300:
        phrases = [*(f"{phrase} {day.year}" for phrase in phrases), day.isoformat()]
    elif 0 <= offset < 28:
        phrases += [f"the {ordinal}", f"the {ordinal}", f"{weekday} the {ordinal}"]
        if rng.random() < 0.3:
            phrases += [day.isoformat(), f"the {spell_ordinal((day.day + 6) // 7)} {weekday} of {day:%B}"]
    return "on ", rng.choice(phrases)


def sample_date_range(day: date, today: date, rng: random.Random, role: str | None) -> tuple[str, str]:
    """Return a preposition and a phrase for a range. For a table without a role, it often contains `day`."""
    if role or (today < day < today + timedelta(90)):
        return "", rng.choice(_FUTURE_RANGES + _DISTANT_RANGES * (role != "weather"))
    if rng.random() < 0.55:
        phrase = rng.choice(_PAST_RANGES)
        return "in " * phrase.startswith("the"), phrase
    months = [f"{day:%B}"] * 3 if abs((day - today).days) < 330 else []
    return "in ", rng.choice((str(day.year), str(day.year), f"{day:%B} {day.year}", *months))


def get_day_part(minutes: int) -> str:
    return ("morning", "afternoon", "evening")[(minutes >= 720) + (minutes >= 1080)]


def sample_clock_time(minutes: int, rng: random.Random, spells_numbers: bool, *, has_period: bool = True) -> str:
    """Return a phrase for a time of day. Without `has_period`, it has no am or pm."""
    hour, minute = (minutes // 60 - 1) % 12 + 1, minutes % 60
    period, hour_word = "am" if minutes < 720 else "pm", spell_cardinal(hour)
    if minutes == 720 and has_period and rng.random() < 0.6:
        return rng.choice(("noon", "noon", "midday"))
    if spells_numbers or rng.random() < 0.15:
        minute_words = spell_cardinal(minute).replace("-", " ")
        clock = f"{hour_word} {'oh ' * (minute < 10)}{minute_words}" if minute else hour_word
        idioms = {
            0: [f"{hour_word} o'clock"],
            15: [f"quarter past {hour_word}"],
            30: [f"half past {hour_word}"],
            45: [f"quarter to {spell_cardinal(hour % 12 + 1)}"],
        }
        phrases = [clock, *idioms.get(minute, [])]
    else:
        clock = f"{hour}:{minute:02}" if minute or rng.random() < 0.1 else str(hour)
        phrases = [clock, *[f"{clock}{period}", f"{clock}{period}", f"{minutes // 60:02}:{minute:02}"] * has_period]
    if has_period:
        phrases += [f"{clock} {period}"] * 3
        phrases += [f"{clock} in the {get_day_part(minutes)}"] * (rng.random() < 0.5)
    return rng.choice(phrases)


def format_interval(start: str, end: str, rng: random.Random, *, is_schedule: bool) -> str:
    """Join two bounds. A search may also say "between"."""
    patterns = ["from {} to {}", "from {} to {}", "from {} until {}"] + ["between {} and {}"] * (
        1 if is_schedule else 4
    )
    return rng.choice(patterns).format(start, end)


def sample_quantity(cell: str, direction: int, rng: random.Random, spells_numbers: bool) -> str | None:
    """Return a phrase for the number in `cell`, or for a round number above (1) or below (-1) it."""
    match = _QUANTITY.fullmatch(cell)
    if not match:
        return None
    prefix, amount, unit = match[1], float(match[2].replace(",", "")), match[3]
    is_year = amount.is_integer() and 1800 < amount < 2100 and not prefix + unit
    if direction:
        shifted = amount + direction * rng.uniform(0.5, 1 + abs(amount) * (0.003 if is_year else 0.5))
        amount = round(shifted) if is_year or abs(shifted) < 30 else float(f"{shifted:.{rng.choice((1, 2))}g}")
        amount = 1 if amount == 0 and direction < 0 else amount
    number = f"{amount:.12g}"
    is_spelled = 0 <= amount < 10000 and not is_year and (spells_numbers or (amount < 13 and rng.random() < 0.2))
    if is_spelled:
        number = spell_decimal(number).replace("-", " ")
    if prefix in _CURRENCY_WORDS and (is_spelled or rng.random() < 0.25):
        prefix, unit = "", _CURRENCY_WORDS[prefix]
    if is_spelled or rng.random() < 0.6:
        unit = _SPOKEN_UNITS.get(unit, unit)
    if amount == 1 and unit.endswith("s"):
        unit = unit[:-1]
    return number if rng.random() < 0.15 else f"{prefix}{number}{unit}"


def _format_integer(number: int, is_spelled: bool) -> str:
    return spell_cardinal(number).replace("-", " ") if is_spelled else str(number)
