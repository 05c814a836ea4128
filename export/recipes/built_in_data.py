"""Writes the scenario files that the built-in model trains on, and its dev sets as dialog files."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Literal

from tqdm import tqdm

from rowtalk.export.corpora.text_to_sql import dev_dialogs
from rowtalk.export.corpora.text_to_sql import scenarios as text_to_sql
from rowtalk.export.corpora.text_to_sql.loaders import SOURCES, get_database_path, read_gold_dialogs, unpack_databases
from rowtalk.export.corpora.utterances import dev_set, files
from rowtalk.export.corpora.utterances import scenarios as utterances
from rowtalk.export.datasets.query.databases import get_scenario_path, write_scenarios
from rowtalk.export.datasets.scenario import Scenario
from rowtalk.export.simulator import generated_scenarios, role_scenarios
from rowtalk.export.simulator.everyday import dialog_files
from rowtalk.export.simulator.everyday import scenarios as everyday

type Split = Literal["train", "dev"]
type ScenarioGenerator = Callable[[Path, Split, int], Iterable[Scenario]]

_SPLITS: tuple[Split, ...] = ("train", "dev")


def prepare_built_in_data(corpus_directory: Path, data_directory: Path, server: str, seed: int) -> None:
    """`corpus_directory` holds Spider, SParC and CoSQL. A scenario file that exists is kept, so a run resumes."""
    files.download_missing_files(data_directory, server)
    unpack_databases(corpus_directory, data_directory)
    training_databases = [get_database_path(name) for name in read_gold_dialogs(corpus_directory, "spider", "train")]
    generators: dict[str, ScenarioGenerator] = {
        **{
            name: partial(text_to_sql.generate_scenarios, corpus_directory=corpus_directory, sources=[name])
            for name in SOURCES
        },
        **{name: partial(utterances.generate_scenarios, corpus_name=name) for name in utterances.CORPORA},
        "everyday": everyday.generate_scenarios,
        "roles": role_scenarios.generate_scenarios,
        "generated": partial(generated_scenarios.generate_scenarios, database_paths=training_databases),
    }
    for source, generate_scenarios in tqdm(generators.items(), "sources", disable=None):
        for split in _SPLITS:
            if not (path := get_scenario_path(data_directory, source, split)).exists():
                write_scenarios(path, generate_scenarios(data_directory, split, seed))
    for corpus in ("spider", "sparc", "cosql"):
        dev_dialogs.write_dev_dialogs(corpus_directory, data_directory, corpus)
    dialog_files.write_dev_dialogs(data_directory / "eval" / "everyday", seed)
    dev_set.write_dev_set(data_directory, data_directory / "eval" / "human", seed)
