"""Builds the human dev set: dialog files with checks, from utterances that are not trained on."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import takewhile
from pathlib import Path

from rowtalk.export.corpora.utterances.conversation import Conversation, LabelledTurn, build_turn, get_comparison_key
from rowtalk.export.corpora.utterances.dev_checks import build_checked_turn
from rowtalk.export.corpora.utterances.files import RAW_DIRECTORY
from rowtalk.export.corpora.utterances.gold_runner import GoldRunner, GoldTurn
from rowtalk.export.corpora.utterances.rows import find_comparisons, generate_database
from rowtalk.export.corpora.utterances.rules.notation import quote_text
from rowtalk.export.corpora.utterances.scenarios import CORPORA, is_refusal
from rowtalk.export.simulator.databases import generate_now
from rowtalk.runtime.dialogs import Dialog, write_dialogs
from rowtalk.runtime.events.plan import MissingField, UnreadableTime
from rowtalk.runtime.query.errors import UnparsableLiteralError
from rowtalk.runtime.values.time_parser import parse_time_value

# By corpus: the most dialogs in scope, and out of scope.
DIALOG_COUNTS = {
    "slurp": (400, 200),
    "hwu64": (70, 60),
    "topv2": (170, 100),
    "clinc150": (70, 150),
    "snips": (40, 50),
    "sgd": (45, 40),
    "incar": (70, 0),
    "camrest": (20, 0),
}
_EXTRA_CHANGE_COUNT = 20  # requests to move an event are too rare for a random sample
_PRESENCE_RATE = 0.85
_DEFAULT_LOCATION_RATE = 0.9
_SMALL_TALK_RATE = 0.15
_ANSWERS = {"time": "9:40 pm", "day": "tomorrow at 9:40 pm"}
_CONFIRMATION = LabelledTurn("yes", ())


def write_dev_set(data_directory: Path, output_directory: Path, seed: int = 0) -> None:
    """Write `in_scope.jsonl` and `out_of_scope.jsonl` to `output_directory`."""
    rng, directory = random.Random(seed), data_directory / RAW_DIRECTORY
    trained_keys = {
        get_comparison_key(turn.user)
        for corpus in CORPORA.values()
        for conversation in corpus.read_conversations(directory, "train")
        for turn in conversation.turns
    }
    in_scope, out_of_scope = list[Dialog](), list[Dialog]()
    for name, (request_count, refusal_count) in DIALOG_COUNTS.items():
        conversations = select_conversations(
            list(CORPORA[name].read_conversations(directory, "dev")), trained_keys, rng
        )
        candidates = [one for one in conversations if not _is_declined(one.turns[0])]
        changes = [one for one in candidates[request_count:] if one.turns[0].commands[0].startswith("change")]
        requests = candidates[:request_count] + changes[:_EXTRA_CHANGE_COUNT]
        refusals = [replace(one, turns=one.turns[:1]) for one in conversations if _is_declined(one.turns[0])]
        in_scope += build_dialogs(name, requests, rng)
        out_of_scope += build_dialogs(f"{name}-out", refusals[:refusal_count], rng)
    output_directory.mkdir(parents=True, exist_ok=True)
    write_dialogs(output_directory / "in_scope.jsonl", in_scope)
    write_dialogs(output_directory / "out_of_scope.jsonl", out_of_scope)


def select_conversations(
    conversations: Sequence[Conversation], trained_keys: set[str], rng: random.Random
) -> list[Conversation]:
    """Shuffle, and remove most small talk and each conversation whose first utterance is trained on or repeated."""
    selected: dict[str, Conversation] = {}
    for conversation in rng.sample(conversations, len(conversations)):
        keeps_small_talk = rng.random() < _SMALL_TALK_RATE
        turns = [turn for turn in conversation.turns if keeps_small_talk or not _is_small_talk(turn)]
        if not is_refusal(conversation) and len(turns) > 1:
            turns = [turn for turn in turns if not _is_declined(turn)]
        if turns and (key := get_comparison_key(turns[0].user)) not in trained_keys:
            selected.setdefault(key, replace(conversation, turns=tuple(turns)))
    return list(selected.values())


def build_dialogs(prefix: str, conversations: Sequence[Conversation], rng: random.Random) -> Iterator[Dialog]:
    corpus_name = prefix.partition("-")[0]
    for index, conversation in enumerate(conversations):
        now = generate_now(rng).replace(hour=rng.randint(6, 10))
        now = now.replace(month=3, day=1) if CORPORA[corpus_name].is_set_in_march else now
        database = generate_database([conversation], _move_near_date(now, conversation, rng), rng, _PRESENCE_RATE)
        if "weather" in database.tables and rng.random() < _DEFAULT_LOCATION_RATE and len(conversation.turns) == 1:
            database = replace(database, defaults={"weather.location": database.tables["weather"][-1]["location"]})
        with GoldRunner(database) as runner:
            gold_turns = _run_to_completion(runner, conversation)
        turns = [build_checked_turn(turn, database.tables) for turn in gold_turns]
        if turns:
            yield Dialog(
                f"{prefix}-{index}",
                (replace(turns[0], position=database.position), *turns[1:]),
                kb=database.tables,
                domain=corpus_name,
                kind=_get_kind(conversation),
                now=database.now,
                defaults=database.defaults,
            )


def _run_to_completion(runner: GoldRunner, conversation: Conversation) -> list[GoldTurn]:
    """Append scripted turns that give a missing time and confirm, so that the write itself is checked."""
    gold_turns = list(runner.run_turns(conversation))
    turns = list(takewhile(_has_known_reply, gold_turns))
    conversation = replace(conversation, turns=conversation.turns[: len(turns)])
    problem = turns[-1].problem if turns and turns[-1].commands[0].startswith("add") else None
    if isinstance(problem, MissingField) and (answer := _ANSWERS.get(problem.field)):
        answer = answer.replace("pm", "am") if "morning" in turns[-1].commands[0] else answer
        completed = _append_turn(conversation, build_turn(answer, f"{turns[-1].commands[0]} when {quote_text(answer)}"))
        completed_turns = list(runner.run_turns(completed))
        if completed_turns[-1].problem is None:
            conversation, turns = completed, completed_turns
    return (
        list(runner.run_turns(_append_turn(conversation, _CONFIRMATION))) if turns and turns[-1].is_pending else turns
    )


def _has_known_reply(turn: GoldTurn) -> bool:
    """Return False if the runtime cannot read the gold statement's date or unit, so that no check can be derived."""
    is_refused = turn.reply.status == "out_of_scope" and not turn.commands[0].startswith("decline")
    return not (is_refused or isinstance(turn.problem, UnparsableLiteralError | UnreadableTime))


def _append_turn(conversation: Conversation, turn: LabelledTurn) -> Conversation:
    return replace(conversation, turns=(*conversation.turns, turn))


def _move_near_date(now: datetime, conversation: Conversation, rng: random.Random) -> datetime:
    """Return `now`, or a time shortly before the calendar date that a forecast is asked for."""
    comparisons = [one for turn in conversation.turns for command in turn.commands for one in find_comparisons(command)]
    dates = [text for column, text in comparisons if column == "date"]
    value = parse_time_value(dates[0], now, prefer_future=True) if dates else None
    if conversation.domain == "weather" and value and value.days and now.date() < value.days[0] < date.max:
        earlier = datetime.combine(value.days[0] - timedelta(rng.randint(1, 4)), now.time())
        return earlier if parse_time_value(dates[0], earlier, prefer_future=True) == value else now
    return now


def _get_kind(conversation: Conversation) -> str:
    verb = conversation.turns[0].commands[0].split()[0]
    kinds: Mapping[str, str] = {"add": "calendar add", "cancel": "calendar cancel", "change": "calendar change"}
    if verb == "decline":
        return "out of scope" if is_refusal(conversation) else "unanswerable"
    return kinds.get(verb) or conversation.domain.replace("events", "calendar query").replace("_", " ")


def _is_declined(turn: LabelledTurn) -> bool:
    return turn.commands[0].startswith("decline")


def _is_small_talk(turn: LabelledTurn) -> bool:
    return turn.commands[0] in ("hello", "thanks", "bye", "okay", "help", "repeat")
