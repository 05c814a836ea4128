"""Turns each corpus into training scenarios over generated rows of the four role tables."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path

from rowtalk.export.corpora.utterances.conversation import DECLINE, Conversation, Split, get_comparison_key
from rowtalk.export.corpora.utterances.files import RAW_DIRECTORY
from rowtalk.export.corpora.utterances.gold_runner import GoldRunner
from rowtalk.export.corpora.utterances.readers import camrest, clinc150, incar, sgd, slurp, snips, topv2
from rowtalk.export.corpora.utterances.rows import generate_database
from rowtalk.export.datasets.scenario import Scenario
from rowtalk.export.simulator.databases import generate_now

_DIALOGS_PER_DATABASE = 36
_JOIN_RATE = 0.25  # of single utterances that follow another conversation, as a change of topic
_CLOSING_RATE = 0.4  # of final "thanks" and "bye" turns that are kept
_MAX_TEXT_LENGTH = 240


@dataclass(frozen=True)
class Corpus:
    read_conversations: Callable[[Path, Split], Iterator[Conversation]]
    max_out_of_scope: int  # conversations in the train split that only decline
    is_set_in_march: bool = False  # its dates lie in the first two weeks of March
    pass_count: int = 1  # how many databases each in-scope train conversation is given


CORPORA = {
    "topv2": Corpus(topv2.read_conversations, 8000),
    "sgd": Corpus(sgd.read_conversations, 1500, is_set_in_march=True),
    "slurp": Corpus(slurp.read_slurp, 7000, pass_count=3),
    "hwu64": Corpus(slurp.read_hwu64, 3500, pass_count=2),
    "snips": Corpus(snips.read_conversations, 2500),
    "incar": Corpus(incar.read_conversations, 0, pass_count=2),
    "camrest": Corpus(camrest.read_conversations, 0, pass_count=2),
    "clinc150": Corpus(clinc150.read_conversations, 9000),
}


def generate_scenarios(data_directory: Path, split: Split, seed: int, corpus_name: str) -> Iterator[Scenario]:
    """Yield the scenarios of the corpus `corpus_name`, whose files `files.download_missing_files` has fetched."""
    corpus, rng = CORPORA[corpus_name], random.Random(f"{corpus_name}/{split}/{seed}")
    conversations = remove_duplicates(list(corpus.read_conversations(data_directory / RAW_DIRECTORY, split)))
    rng.shuffle(conversations)
    refusals = [conversation for conversation in conversations if is_refusal(conversation)]
    requests = [conversation for conversation in conversations if not is_refusal(conversation)]
    if split == "train":
        selected = refusals[: corpus.max_out_of_scope] + requests * corpus.pass_count
    else:
        selected = refusals[: corpus.max_out_of_scope // 20] + requests[:1000]
    yield from build_scenarios(corpus_name, split, selected, rng)


def build_scenarios(
    source: str, split: Split, conversations: Sequence[Conversation], rng: random.Random
) -> Iterator[Scenario]:
    shuffled = [_trim_closing(conversation, rng) for conversation in rng.sample(conversations, len(conversations))]
    for index, batch in enumerate(batched(_join_conversations(shuffled, rng), _DIALOGS_PER_DATABASE)):  # noqa: B911
        name = f"{source}-{split}-{index}"
        now = generate_now(rng)
        database = generate_database(
            batch, now.replace(month=3, day=1) if CORPORA[source].is_set_in_march else now, rng
        )
        with GoldRunner(database) as runner:
            dialogs = [
                runner.build_dialog(f"{name}-{number}", conversation) for number, conversation in enumerate(batch)
            ]
        yield Scenario(source, name, tuple(dialog for dialog in dialogs if dialog.turns), tables=database.tables)


def is_refusal(conversation: Conversation) -> bool:
    return all(turn.commands == (DECLINE,) for turn in conversation.turns)


def remove_duplicates(conversations: Sequence[Conversation]) -> list[Conversation]:
    """Keep two copies of a repeated conversation at most, and none with an overlong turn."""
    counts, kept = Counter[tuple[str, ...]](), []
    for conversation in conversations:
        key = tuple(get_comparison_key(turn.user) for turn in conversation.turns)
        counts[key] += 1
        if counts[key] <= 2 and all(0 < len(text) <= _MAX_TEXT_LENGTH for text in key):
            kept.append(conversation)
    return kept


def _trim_closing(conversation: Conversation, rng: random.Random) -> Conversation:
    turns = conversation.turns
    while len(turns) > 1 and turns[-1].commands[0] in ("thanks", "bye", "okay") and rng.random() > _CLOSING_RATE:
        turns = turns[:-1]
    return replace(conversation, turns=turns)


def _join_conversations(conversations: Sequence[Conversation], rng: random.Random) -> list[Conversation]:
    """Append some single utterances to a conversation on another topic, where nothing can carry over."""
    joined: list[Conversation] = []
    domains: set[str] = set()
    for conversation in conversations:
        verb = conversation.turns[0].commands[0].split()[0]
        # After another turn, these could be read as an answer to it or as a question about its result.
        is_independent = verb != "okay" and (conversation.domain, verb) != ("places", DECLINE)
        is_new_topic = conversation.domain not in domains or conversation.domain == "out_of_scope"
        if joined and len(conversation.turns) == 1 and is_independent and is_new_topic and rng.random() < _JOIN_RATE:
            joined[-1] = replace(joined[-1], turns=joined[-1].turns + conversation.turns)
            domains.add(conversation.domain)
        else:
            joined.append(conversation)
            domains = {conversation.domain}
    return joined
