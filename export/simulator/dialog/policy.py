"""Chooses the user's next move from the dialog state, and simulates whole dialogs."""

import random
from collections.abc import Callable, Sequence
from functools import partial

from rowtalk.export.simulator.dialog import calendar_moves, general_moves, refinement_moves, row_moves, search_moves
from rowtalk.export.simulator.dialog.conversation import Conversation, get_table_name, is_cancellation
from rowtalk.export.simulator.dialog.speaker import Speaker
from rowtalk.export.simulator.profiles import TableProfile
from rowtalk.export.simulator.utterances.request import RejectedSampleError, require
from rowtalk.runtime.context.turn_context import TurnContext
from rowtalk.runtime.query.tree import AddEvent, ChangeEvents, FreeTime, Query
from rowtalk.runtime.tracking.state import MemoryEntry

type WeightedMoves = list[tuple[float, Callable[[], None]]]

_ATTEMPTS_PER_MOVE = 12
_MOVES_PER_TURN = 30
_ROLE_QUESTION_WEIGHTS = {
    "lookup": 22, "search": 27, "best": 14, "list": 6, "count": 6, "check": 10, "navigate": 7, "summarize": 3.5,
    "absent": 2,
}  # fmt: skip
_GENERIC_QUESTION_WEIGHTS = {
    "lookup": 12, "search": 11, "best": 8, "list": 3, "count": 5, "check": 4, "question": 52, "absent": 5,
}  # fmt: skip
_SMALL_TALK_WEIGHTS = {
    "thanks": 1.2, "bye": 0.4, "okay": 0.5, "hello": 0.5, "help": 0.4, "never_mind": 0.3, "yes": 0.3, "no": 0.3,
    "tell_time": 0.5, "tell_date": 0.8, "absent": 0.1, "repeat": 0.7, "undo": 0.1, "stop_navigation": 0.3,
}  # fmt: skip


def simulate_dialog(
    context: TurnContext, profiles: Sequence[TableProfile], turn_count: int, rng: random.Random
) -> Conversation:
    """Return a conversation of at most `turn_count` turns. It writes to `context.kb`."""
    speaker = Speaker(Conversation(context), profiles, rng)
    column_count = _count_columns(context)
    for _ in range(turn_count):
        weights, moves = zip(*_list_moves(speaker), strict=True)
        if not any(_attempt_move(move) for move in rng.choices(moves, weights, k=_MOVES_PER_TURN)):
            break
        if _count_columns(context) != column_count:  # a write extended the schema, so the profiles are stale
            break
    return speaker.conversation


def _count_columns(context: TurnContext) -> int:
    return sum(len(table.columns) for table in context.kb.schema.tables)


def _attempt_move(move: Callable[[], None]) -> bool:
    for _ in range(_ATTEMPTS_PER_MOVE):
        try:
            move()
        except RejectedSampleError:
            continue
        return True
    return False


def _list_moves(speaker: Speaker) -> WeightedMoves:
    conversation = speaker.conversation
    has_roles = "events" in speaker.profiles and speaker.profiles["events"].role is not None
    small_talk_scale = 1 if has_roles else 0.3
    moves: WeightedMoves = [
        (30, partial(search_moves.ask_new_question, speaker, *_sample_topic(speaker))),
        (1.6 if has_roles else 0.5, partial(_ask_two_questions, speaker)),
        (4 if has_roles else 1.5, partial(general_moves.ask_out_of_scope, speaker)),
        *(
            (weight * small_talk_scale, partial(general_moves.say_simple_statement, speaker, rule))
            for rule, weight in _SMALL_TALK_WEIGHTS.items()
        ),
    ]
    if has_roles:
        moves += [
            (5, partial(calendar_moves.request_write, speaker, "add")),
            (2.5, partial(calendar_moves.request_write, speaker, "move")),
            (2.5, partial(calendar_moves.request_write, speaker, "cancel")),
            (0.7, partial(calendar_moves.mention_write, speaker, "negated_write")),
            (0.3, partial(calendar_moves.mention_write, speaker, "questioned_write")),
            (0.8, partial(row_moves.ask_with_similar_table_wording, speaker, None)),
            (0.5, partial(search_moves.ask_weather_on_event_day, speaker)),
        ]
    if not conversation.entries:
        return [*moves, (0.5 * has_roles, partial(row_moves.refer_to_missing_row, speaker, _sample_topic(speaker)[0]))]
    if conversation.state.entries[-1] is not conversation.entries[-1]:  # a write was undone
        return [*moves, (5, partial(general_moves.say_simple_statement, speaker, "undo"))]
    latest = conversation.entries[-1]
    is_current = latest.turn == conversation.state.turn
    if len(conversation.entries) > 1:
        moves += [(22 if has_roles else 3, partial(row_moves.return_to_row, speaker))]
        moves += [(9 * has_roles, partial(refinement_moves.resume_search, speaker))]
    if is_current and latest.outcome in ("pending", "incomplete", "ambiguous"):
        return moves + _list_answers(speaker, latest)
    if latest.outcome not in ("found", "empty", "done") or latest.turn < conversation.digression_turn:
        return moves
    return moves + _list_follow_ups(speaker, latest) + (_list_role_follow_ups(speaker, latest) if has_roles else [])


def _list_answers(speaker: Speaker, latest: MemoryEntry) -> WeightedMoves:
    """Return the moves that answer the assistant's question."""
    statement = latest.statement
    is_write = isinstance(statement, AddEvent | ChangeEvents)
    if latest.outcome == "pending":
        return [
            (70, partial(general_moves.answer_confirmation, speaker, "yes")),
            (25, partial(general_moves.answer_confirmation, speaker, "no")),
            (12, partial(general_moves.answer_confirmation, speaker, "never_mind")),
            (60 * is_write, partial(calendar_moves.amend_write, speaker, latest)),
            (25 * isinstance(statement, ChangeEvents), partial(calendar_moves.retarget_write, speaker, latest)),
        ]
    moves: WeightedMoves = [(12, partial(general_moves.say_simple_statement, speaker, "never_mind"))]
    if latest.outcome == "incomplete":
        if is_write:
            return [*moves, (260, partial(calendar_moves.supply_missing_value, speaker, latest))]
        return [*moves, (260, partial(refinement_moves.refine_search, speaker, "supply"))]
    if latest.records and latest.records[0].table == "events" and "events" in speaker.profiles:
        return [*moves, (260, partial(calendar_moves.choose_event, speaker, latest))]
    return [*moves, (260 * isinstance(statement, Query), partial(row_moves.pick_listed_row, speaker, latest))]


def _list_follow_ups(speaker: Speaker, latest: MemoryEntry) -> WeightedMoves:
    statement, row_count = latest.statement, len(latest.records)
    moves: WeightedMoves = []
    if isinstance(statement, Query | FreeTime):
        moves += [
            (36, partial(refinement_moves.refine_search, speaker, "refine")),
            (
                11 * (latest.turn == speaker.conversation.state.turn),
                partial(refinement_moves.refine_search, speaker, "correct"),
            ),
            (30 * (latest.outcome == "empty"), partial(refinement_moves.refine_search, speaker, "relax")),
        ]
    if isinstance(statement, Query) and len(speaker.conversation.get_listed_rows(statement.table)) > 1:
        moves.append((42, partial(row_moves.pick_listed_row, speaker, latest)))
    if row_count and not is_cancellation(statement):
        weight = 7 if row_count > 1 else 30 if isinstance(statement, Query) else 5
        moves.append((weight, partial(row_moves.ask_about_result, speaker, latest)))
        moves.append((2.5 * (row_count == 1), partial(row_moves.ask_about_result, speaker, latest, "absent_it")))
    return moves


def _list_role_follow_ups(speaker: Speaker, latest: MemoryEntry) -> WeightedMoves:
    statement, rng = latest.statement, speaker.rng
    table = get_table_name(statement)
    say = partial(general_moves.say_simple_statement, speaker)
    moves: WeightedMoves = [(16 * (getattr(statement, "verb", "") == "navigate"), partial(say, "stop_navigation"))]
    if isinstance(statement, Query) and latest.outcome == "empty" and latest.turn == speaker.conversation.state.turn:
        moves.append((3, partial(row_moves.refer_to_missing_row, speaker, speaker.profiles[table])))
    if table in ("weather", "events"):
        other = speaker.profiles["events" if (table == "weather") == (rng.random() < 0.8) else "weather"]
        moves.append((18, partial(search_moves.ask_about_that_day, speaker, other)))
        moves.append((2, partial(calendar_moves.add_event_from_result, speaker, latest)))
    if table in ("weather", "places") and latest.records:
        moves.append((3, partial(say, "convert_temperature" if table == "weather" else "convert_distance")))
    if table in ("places", "restaurants") and len(latest.records) == 1:
        other = speaker.profiles[rng.choice(("places", "places", "restaurants"))]
        moves += [
            (4, partial(row_moves.ask_with_similar_table_wording, speaker, latest)),
            (1.5, partial(calendar_moves.add_event_from_result, speaker, latest)),
            (
                8 if speaker.conversation.context.position else 1,
                partial(search_moves.ask_near_told_row, speaker, other, latest),
            ),
        ]
    if table == "events" and latest.records and not is_cancellation(statement):
        moves.append((13, partial(calendar_moves.write_told_rows, speaker, latest)))
    if isinstance(statement, AddEvent | ChangeEvents) and latest.outcome == "done":
        moves += [
            (12, partial(say, "undo")),
            (
                16 * (latest.turn == speaker.conversation.state.turn),
                partial(calendar_moves.amend_write, speaker, latest),
            ),
        ]
    if isinstance(statement, ChangeEvents) and latest.outcome == "empty":
        moves.append((25, partial(calendar_moves.retarget_write, speaker, latest)))
    return moves


def _sample_topic(speaker: Speaker) -> tuple[TableProfile, str]:
    profile = speaker.rng.choice(list(speaker.profiles.values()))
    weights = _ROLE_QUESTION_WEIGHTS if profile.role else _GENERIC_QUESTION_WEIGHTS
    return profile, speaker.rng.choices(list(weights), list(weights.values()))[0]


def _ask_two_questions(speaker: Speaker) -> None:
    topics = [_sample_topic(speaker), _sample_topic(speaker)]
    require(all(rule != "absent" and profile.is_stored for profile, rule in topics), "one request is declined")
    if speaker.rng.random() < 0.08:
        topics[0] = (topics[0][0], speaker.rng.choice(("tell_time", "tell_date")))
    search_moves.ask_two_questions(speaker, topics)
