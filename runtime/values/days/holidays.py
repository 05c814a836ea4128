"""Holidays whose date follows a fixed rule. Where countries differ, the rule is that of the United States."""

from datetime import date, timedelta

from dateutil.easter import easter
from dateutil.relativedelta import MO, SU, TH, relativedelta

# Pattern over canonical tokens -> an offset from January 1, or a number of days after Easter Sunday.
# A longer name comes before its prefix.
_RULES: dict[str, relativedelta | int] = {
    "new years? (?:s )?eve|nye": relativedelta(month=12, day=31),
    "new years? (?:s )?day|new years?": relativedelta(month=1, day=1),
    "christmas eve": relativedelta(month=12, day=24),
    "christmas(?: day)?": relativedelta(month=12, day=25),
    "boxing day": relativedelta(month=12, day=26),
    "halloween": relativedelta(month=10, day=31),
    "(?:st |saint )?valentines?(?: day)?": relativedelta(month=2, day=14),
    "(?:st|saint) (?:patrick|paddy|patty)s? day": relativedelta(month=3, day=17),
    "groundhog day": relativedelta(month=2, day=2),
    "M4 fools?(?: day)?": relativedelta(month=4, day=1),
    "earth day": relativedelta(month=4, day=22),
    "anzac day": relativedelta(month=4, day=25),
    "australia day": relativedelta(month=1, day=26),
    "cinco de mayo": relativedelta(month=5, day=5),
    "juneteenth": relativedelta(month=6, day=19),
    "canada day": relativedelta(month=7, day=1),
    "independence day": relativedelta(month=7, day=4),
    "bonfire night|guy fawkes (?:night|day)": relativedelta(month=11, day=5),
    "(?:veterans?|remembrance) day": relativedelta(month=11, day=11),
    "(?:mlk|martin luther king(?: jr)?) day": relativedelta(month=1, day=1, weekday=MO(3)),
    "presidents? day": relativedelta(month=2, day=1, weekday=MO(3)),
    "mothers? day": relativedelta(month=5, day=1, weekday=SU(2)),
    "victoria day": relativedelta(month=5, day=24, weekday=MO(-1)),
    "memorial day": relativedelta(month=5, day=31, weekday=MO(-1)),
    "fathers? day": relativedelta(month=6, day=1, weekday=SU(3)),
    "labou?r day": relativedelta(month=9, day=1, weekday=MO(1)),
    "columbus day": relativedelta(month=10, day=1, weekday=MO(2)),
    "thanksgiving(?: day)?": relativedelta(month=11, day=1, weekday=TH(4)),
    "black W4": relativedelta(month=11, day=23, weekday=4),
    "mardi gras|(?:shrove|fat) W1|pancake day": -47,
    "ash W2": -46,
    "palm W6": -7,
    "good W4": -2,
    "easter W0": 1,
    "easter(?: W6| day)?": 0,
}
HOLIDAY_PATTERN = "(?:" + "|".join(f"({pattern})" for pattern in _RULES) + ") "
HOLIDAY_WORDS = frozenset(
    {"new", "nye", "christmas", "halloween", "valentine", "valentines", "mayo", "juneteenth", "thanksgiving", "gras"}
    | {"easter"}
)  # each name has one of these, or a word of the date grammar
_RULES_BY_GROUP = dict(enumerate(_RULES.values(), 1))


def get_holiday(group_index: int, year: int) -> date:
    """Return the date in `year` of the holiday that group `group_index` of `HOLIDAY_PATTERN` matched."""
    rule = _RULES_BY_GROUP[group_index]
    return easter(year) + timedelta(rule) if isinstance(rule, int) else date(year, 1, 1) + rule
