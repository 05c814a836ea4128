"""Reads the corpora from `spider/`, `sparc/` and `cosql/` of a directory, with the keys of the official releases."""

import tarfile
from collections import defaultdict
from pathlib import Path
from typing import Literal

import msgspec

from rowtalk.kb_store.errors import RowtalkError

type Source = Literal["spider", "spider_syn", "sparc", "cosql"]
type Split = Literal["train", "dev"]

SOURCES: tuple[Source, ...] = ("spider", "spider_syn", "sparc", "cosql")


class GoldTurn(msgspec.Struct, frozen=True):
    utterance: str
    query: str


class _Question(msgspec.Struct):
    db_id: str
    question: str
    query: str


class _Interaction(msgspec.Struct):
    database_id: str
    interaction: list[GoldTurn]


def read_gold_dialogs(corpus_directory: Path, source: Source, split: Split) -> dict[str, list[list[GoldTurn]]]:
    """Return the dialogs by database name. Only the training split of Spider-Syn is used."""
    dialogs = defaultdict(list)
    if source in ("sparc", "cosql"):
        for interaction in _read_json(corpus_directory / source / f"{split}.json", list[_Interaction]):
            dialogs[interaction.database_id].append(interaction.interaction)
    elif source == "spider" or split == "train":
        name = f"{split}.json" if source == "spider" else "train-synonyms.json"
        for question in _read_json(corpus_directory / "spider" / name, list[_Question]):
            dialogs[question.db_id].append([GoldTurn(question.question, question.query)])
    return dict(sorted(dialogs.items()))


def get_database_path(database_name: str) -> Path:
    """Return the path relative to the data directory."""
    return Path("spider", "database", database_name, f"{database_name}.sqlite")


def unpack_databases(corpus_directory: Path, data_directory: Path) -> None:
    """Extract `spider/database.tar.xz` into the data directory, unless its `spider/database/` exists."""
    if (data_directory / "spider" / "database").is_dir():
        return
    path = corpus_directory / "spider" / "database.tar.xz"
    try:
        with tarfile.open(path) as archive:
            archive.extractall(data_directory / "spider", filter="data")
    except (OSError, tarfile.TarError) as error:
        raise RowtalkError(f"cannot unpack {path}: {error}") from error


def _read_json[T](path: Path, content_type: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=content_type)
    except (OSError, msgspec.DecodeError) as error:
        raise RowtalkError(f"cannot read {path}: {error}") from error
