"""Turns the bank files into scenarios."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from rowtalk.export.datasets.scenario import Scenario
from rowtalk.export.simulator.everyday.bank_file import BankFile, WrittenTurn, read_bank
from rowtalk.export.simulator.everyday.compiler import ShorthandCompiler
from rowtalk.export.simulator.everyday.database import Database, DatabaseGenerator
from rowtalk.export.simulator.everyday.shorthand import get_literals, parse_dialog
from rowtalk.export.simulator.everyday.substitution import apply_substitutions, choose_substitutions, vary_punctuation
from rowtalk.export.simulator.everyday.text_values import find_span
from rowtalk.runtime.dialogs import Dialog, Turn
from rowtalk.runtime.query.notation import format_statement

TRAIN_VARIANT_COUNT = 6
_FIRST_CLOCK = datetime(2027, 3, 18, 18, 0)
_GROUP_SIZES = (1, 1, 2, 3)  # written dialogs in one conversation


def generate_scenarios(
    data_directory: Path | None, split: str, seed: int, variant_count: int = TRAIN_VARIANT_COUNT
) -> Iterator[Scenario]:
    """Yield `variant_count` scenarios for each training schema, or one for each dev schema.

    The bank is package data, so `data_directory` is unused.
    """
    for bank_file in read_bank(split):
        for variant in range(variant_count if split == "train" else 1):
            yield build_scenario(bank_file, seed, variant)


def build_scenario(bank_file: BankFile, seed: int, variant: int) -> Scenario:
    """Variant 0 has the dialogs as written.

    The others have another clock and substituted values, and join some dialogs, so that a topic may change mid-way.
    """
    random = Random(f"{bank_file.name}/{seed}/{variant}")
    now = _FIRST_CLOCK + timedelta(days=random.randrange(280), hours=-random.randrange(9)) if variant else _FIRST_CLOCK
    literals = defaultdict(list)
    for written in bank_file.dialogs:
        for key, literal in get_literals(written):
            literals[key].append(literal)
    database = DatabaseGenerator(bank_file, literals, now, random).generate_database()
    remaining = random.sample(bank_file.dialogs, len(bank_file.dialogs)) if variant else list(bank_file.dialogs)
    dialogs = []
    while remaining:
        group_size = random.choice(_GROUP_SIZES) if variant else 1
        group, remaining = remaining[:group_size], remaining[group_size:]
        turns: list[Turn] = []
        for written in group:
            try:
                turns += _compile_dialog(written, bank_file, database, len(turns), random if variant else None)
            except (KeyError, ValueError) as error:
                raise ValueError(f"{bank_file.name}.txt: dialog at line {written[0].line_number}: {error}") from error
        dialog_id = f"{bank_file.name}-{variant}:{group[0][0].line_number}"
        dialogs.append(Dialog(dialog_id, tuple(turns), domain=bank_file.name, now=now))
    return Scenario("everyday", f"{bank_file.name}-{variant}", tuple(dialogs), database_script=database.script)


def _compile_dialog(
    turns: Sequence[WrittenTurn], bank_file: BankFile, database: Database, turn_offset: int, random: Random | None
) -> list[Turn]:
    """With `random`, values and punctuation vary."""
    substitutions = choose_substitutions(turns, bank_file, database.pools, random) if random else {}
    texts: dict[str, str] = {}  # the latest text of each literal, which a carried condition repeats
    utterance = ""

    def get_text(literal: str) -> str:
        value = substitutions.get(literal, literal)
        texts[literal] = find_span(value, utterance) or texts.get(literal, value)
        return texts[literal]

    compiler = ShorthandCompiler(bank_file, database, get_text, turn_offset)
    compiled = []
    for turn, parsed in zip(turns, parse_dialog(turns, bank_file), strict=True):
        utterance = apply_substitutions(turn.utterance, substitutions)
        utterance = vary_punctuation(utterance, random) if random else utterance
        compiled.append(Turn(utterance, commands=(format_statement(compiler.compile_statement(parsed)),)))
    return compiled
