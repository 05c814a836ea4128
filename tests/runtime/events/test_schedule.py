"""Properties of schedules that are built from arbitrary time words."""

from calendar_support import NOW, Calendar
from hypothesis import given, settings
from hypothesis import strategies as st

from rowtalk.runtime.events.plan import WritePlan
from rowtalk.runtime.events.writing import apply_plan, undo_write

PHRASES = """today|tomorrow|Monday|yesterday
|March 8 to 10|next week|Friday and Sunday|9999-12-31|0001-01-01|Feb 29|now|7
|9 am|midnight|tonight|11 pm to 1 am|3 to 3|in 2 hours|all day|an hour|three days|999 years|every day|every other Monday
|every year|the 31st of every month|until June|until 5|by Friday|before noon|after Friday|starting May|six times
|since Monday|later today|the last 24 hours|morning|until 9999-12-31"""
phrases = st.sampled_from([phrase.strip() for phrase in PHRASES.split("|")])
assignments = st.lists(st.tuples(st.sampled_from(["when"] * 6 + ["end", "later"]), phrases), min_size=1, max_size=3)
PREFIXES = ['add title "call"', 'change where event = "review" set', 'change all where event = "swimming" set']


def test_any_time_words_give_a_consistent_plan_or_a_problem():
    @settings(derandomize=True, max_examples=250, deadline=None, database=None)
    @given(st.sampled_from([*PREFIXES, 'change where event = "conference" set']), assignments)
    def check_plan(prefix, values):
        calendar.find_free_time("free " + " ".join(f'"{text}"' for _, text in values))
        plan = calendar.plan_command(f"{prefix} " + " ".join(f'{field} "{text}"' for field, text in values))
        if not isinstance(plan, WritePlan):
            return
        event = plan.events[0].after
        assert event.end is None or event.end > (event.start or 0)
        is_past = (event.day, 1440 if event.start is None else event.start) < (NOW.date(), NOW.hour * 60)
        assert is_past == ("in_the_past" in plan.confirmation_reasons)
        assert event.start is None or 0 <= event.start < 1440
        record = apply_plan(plan, calendar.context)
        undo_write(record, calendar.context)
        stored = record.events[0].after
        assert (stored.day, stored.start, stored.end) == (event.day, event.start, event.end)

    with Calendar() as calendar:
        check_plan()
