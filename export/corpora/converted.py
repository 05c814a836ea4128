"""A corpus as dialog files and entity lists."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.dialogs import Dialog, write_dialogs
from rowtalk.runtime.evaluation.metrics import format_entity_token

SPLITS = ("train", "dev", "test")

EntityList = dict[str, list[str]]


@dataclass(frozen=True, slots=True)
class ConvertedCorpus:
    dialogs: dict[str, list[Dialog]]  # by relative path without .jsonl
    entity_lists: dict[str, EntityList] = field(default_factory=dict)  # by relative path

    def write_files(self, output_directory: Path) -> None:
        try:
            for stem, dialogs in self.dialogs.items():
                (output_directory / stem).parent.mkdir(parents=True, exist_ok=True)
                write_dialogs(output_directory / f"{stem}.jsonl", dialogs)
            for name, entities in self.entity_lists.items():
                (output_directory / name).write_text(json.dumps(entities, indent=1) + "\n", encoding="utf-8")
        except OSError as error:
            raise RowtalkError(f"cannot write to {output_directory}: {error}") from error


def build_entity_list(by_type: Mapping[str, Iterable[str]]) -> EntityList:
    return {name: sorted(set(map(format_entity_token, values))) for name, values in by_type.items()}
