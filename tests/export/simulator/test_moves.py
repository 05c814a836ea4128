"""Each case scripts a dialog with one template a turn, and checks the gold statement of the last turn."""

import dataclasses
import random
from collections.abc import Callable, Iterator
from datetime import datetime

import pytest

from rowtalk.export.simulator.databases import RoleDatabase
from rowtalk.export.simulator.dialog import calendar_moves, refinement_moves, row_moves, search_moves
from rowtalk.export.simulator.dialog.conversation import Conversation
from rowtalk.export.simulator.dialog.speaker import Speaker
from rowtalk.export.simulator.grammar import Grammar
from rowtalk.export.simulator.profiles import build_role_profiles
from rowtalk.export.simulator.utterances.request import RejectedSampleError
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.context.turn_context import TurnContext

NOW = datetime(2027, 3, 1, 9)
TABLES = {
    "places": [
        {"name": name, "type": kind, "address": f"{index} Elm Row", "distance": f"{index} miles"}
        for index, (name, kind) in enumerate([("Avel", "bank"), ("Brix", "bank"), ("Corm", "bank"), ("Dunt", "gym")], 1)
    ],
    "restaurants": [
        {"name": name, "food": food, "area": "north", "price": price, "address": f"{name} Lane"}
        for name, food, price in [("Esk", "thai", "cheap"), ("Farl", "thai", "cheap"), ("Gorn", "greek", "expensive")]
    ],
    "weather": [
        {"location": town, "date": f"2027-03-0{day}", "condition": sky, "low": "3C", "high": f"1{day}C"}
        for town, sky in (("Hale", "rain"), ("Irby", "sunny"))
        for day in range(1, 8)
    ],
    "events": [
        {"event": "yoga", "date": "2027-03-02", "time": "6 pm"},
        {"event": "yoga", "date": "2027-03-04", "time": "6 pm"},
        {"event": "audit", "date": "2027-03-05", "time": "2 pm"},
    ],
}
type Step = tuple[str, str, str]  # table, rule, template


@pytest.fixture
def speaker() -> Iterator[Speaker]:
    with KnowledgeBase.from_rows(TABLES) as kb:
        catalog = build_catalog(kb.schema)
        profiles = build_role_profiles(RoleDatabase(TABLES, TABLES, NOW, {}, None), catalog)
        yield Speaker(Conversation(TurnContext(kb, catalog, NOW)), profiles, random.Random(2))


def run_steps(speaker: Speaker, steps: list[Step]) -> str:
    conversation = speaker.conversation
    for table, rule, template in steps:
        profile = dataclasses.replace(speaker.profiles[table], grammar=Grammar({rule: [template]}))
        speaker.profiles[table] = profile
        moves: dict[str, Callable[[], None]] = {
            "search": lambda: search_moves.ask_new_question(speaker, profile, "search"),  # noqa: B023
            "carry": lambda: search_moves.ask_about_that_day(speaker, profile),  # noqa: B023
            "refine": lambda: refinement_moves.refine_search(speaker, "refine"),
            "ask": lambda: row_moves.ask_about_result(speaker, conversation.entries[-1]),
            "pick": lambda: row_moves.pick_listed_row(speaker, conversation.entries[-1]),
            "back": lambda: row_moves.return_to_row(speaker),
            "add": lambda: calendar_moves.request_write(speaker, "add"),
            "cancel": lambda: calendar_moves.request_write(speaker, "cancel"),
            "supply": lambda: calendar_moves.supply_missing_value(speaker, conversation.entries[-1]),
            "choose": lambda: calendar_moves.choose_event(speaker, conversation.entries[-1]),
        }
        retry_move(moves[rule])
    return " ; ".join(conversation.turns[-1].commands).lower()


def retry_move(move: Callable[[], None]) -> None:
    for _ in range(20):
        try:
            return move()
        except RejectedSampleError:
            continue
    return move()


BANK = ("places", "search", "find a {type:bank}")
THAI = ("restaurants", "search", "{food:thai} food, {price:cheap}")
RAIN = ("weather", "search", "{condition ?:rain} in {location:Hale} {date:tomorrow}")
EXCLUDE = ("places", "refine", "not that one [exclude]")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (
            [THAI, ("restaurants", "ask", "where [show address]"), ("restaurants", "refine", "and {food:greek}")],
            'select address from restaurants where price = "cheap" and food = "greek"',
        ),
        ([THAI, ("restaurants", "refine", "any price [any price]")], 'select * from restaurants where food = "thai"'),
        ([BANK, EXCLUDE, EXCLUDE], 'select * from places where type = "bank" and not #1@1 and not #1'),
        (
            [BANK, EXCLUDE, ("places", "pick", "go to the first [row 1] [navigate]")],
            "navigate * from places where #1@1",
        ),
        (
            [THAI, ("restaurants", "pick", "second [row 2]"), ("restaurants", "pick", "first [row 1] [show address]")],
            "select address from restaurants where #1@1",
        ),
        ([BANK, RAIN, ("places", "back", "that place [show distance]")], "select distance from places where #1@1"),
        (
            [RAIN, ("weather", "refine", "and {date:Friday}")],
            'select * from weather where location = "hale" and date = "friday" check condition = "rain"',
        ),
        (
            [RAIN, ("weather", "search", "the high in {location:Irby} [show high]")],
            'select high from weather where date = "tomorrow" and location = "irby"',
        ),
        (
            [RAIN, ("events", "carry", "anything that day [carry] [exists]")],
            "exists * from events where date = #1.date",
        ),
        (
            [("places", "search", "{type:bank} {unchecked:open now}")],
            'select * from places where type = "bank" unchecked "open now"',
        ),
        ([BANK, ("places", "ask", "and the traffic [show traffic]")], 'decline "traffic"'),
        (
            [("events", "add", "add {event:rowing} {date:Friday}"), ("events", "supply", "at {time:7 am}")],
            'add title "rowing" when "friday" when "7 am"',
        ),
        ([("events", "cancel", "cancel {event:yoga}"), ("events", "choose", "second [row 2]")], "cancel where #2"),
    ],
)
def test_gold_statement_of_the_last_turn(speaker: Speaker, steps: list[Step], expected: str) -> None:
    assert run_steps(speaker, steps) == expected


@pytest.mark.parametrize(
    "steps",
    [
        [THAI, ("restaurants", "pick", "the third [row 3]")],
        [THAI, ("restaurants", "refine", "not that one [exclude]")],
        [BANK, ("places", "refine", "any distance [any distance]")],
        [BANK, ("events", "carry", "anything that day [carry]")],
    ],
)
def test_a_move_that_does_not_fit_the_dialog_is_rejected(speaker: Speaker, steps: list[Step]) -> None:
    with pytest.raises(RejectedSampleError):
        run_steps(speaker, steps)
    assert len(speaker.conversation.turns) == len(steps) - 1
