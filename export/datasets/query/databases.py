"""Opens the database of a scenario, and reads and writes scenario files."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from rowtalk.export.datasets.scenario import Scenario
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.file_io.atomic_write import write_atomically
from rowtalk.kb_store.knowledge_base import KnowledgeBase


def open_database(scenario: Scenario, data_directory: Path) -> KnowledgeBase:
    if scenario.database_path:
        return KnowledgeBase.open(data_directory / scenario.database_path, read_only=True)
    if scenario.database_script:
        return KnowledgeBase.from_script(scenario.database_script)
    return KnowledgeBase.from_rows(scenario.tables or {})


def get_scenario_path(data_directory: Path, source: str, split: str) -> Path:
    return data_directory / "scenarios" / f"{source}.{split}.jsonl"


def read_scenarios(path: Path) -> list[Scenario]:
    try:
        return msgspec.json.Decoder(Scenario).decode_lines(path.read_bytes())
    except (OSError, msgspec.DecodeError) as error:
        raise RowtalkError(f"Cannot read {path} ({error}); run `rowtalk data built-in` first.") from error


def write_scenarios(path: Path, scenarios: Iterable[Scenario]) -> None:
    content = msgspec.json.Encoder().encode_lines(list(scenarios))
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as file:
        file.write(content)
