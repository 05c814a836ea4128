"""Reads and verifies a model's directory. A damaged bundle, or one of a newer format, is refused."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec

from rowtalk.kb_store.errors import RowtalkError

FORMAT_VERSION = 3
BUILT_IN_DIRECTORY = Path(__file__).parents[1] / "builtin"
MANIFEST_FILE, VOCABULARY_FILE = "manifest.json", "words.txt"


class BundleError(RowtalkError):
    def __init__(self, directory: Path, cause: str) -> None:
        super().__init__(f"The model in {directory} cannot be used: {cause}.")


class _ManifestVersion(msgspec.Struct):
    format_version: int


class ManifestHeader(msgspec.Struct, frozen=True):
    """The fields that every kind of manifest has."""

    preset: str
    checksums: dict[str, str]  # SHA-256 by file name
    seal: str  # the checksum of all other fields
    queries: bool = True  # False for a benchmark model, which is provided with its rows


def compute_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def compute_seal(fields: Mapping[str, Any]) -> str:
    return compute_checksum(json.dumps(fields, sort_keys=True).encode())


def encode_manifest(manifest: object, files: Mapping[str, bytes]) -> bytes:
    """Serialize a manifest with the format version, the checksums of `files`, and its own seal."""
    fields = json.loads(msgspec.json.encode(manifest))
    fields["format_version"] = FORMAT_VERSION
    fields["checksums"] = {name: compute_checksum(content) for name, content in files.items()}
    return json.dumps(fields | {"seal": compute_seal(fields)}, ensure_ascii=False).encode()


@dataclass(frozen=True)
class Bundle:
    directory: Path
    header: ManifestHeader
    fields: dict[str, Any]  # the whole manifest, which each adapter decodes into its own type

    @classmethod
    def open(cls, directory: Path | None = None) -> Self:
        directory = directory or BUILT_IN_DIRECTORY
        try:
            fields = json.loads((directory / MANIFEST_FILE).read_bytes())
            if (version := msgspec.convert(fields, _ManifestVersion).format_version) > FORMAT_VERSION:
                cause = f"it has format {version} and this rowtalk reads up to {FORMAT_VERSION}; upgrade rowtalk"
                raise BundleError(directory, cause)
            header = msgspec.convert(fields, ManifestHeader)
        except OSError as error:
            raise BundleError(directory, f"{MANIFEST_FILE}: {error.strerror}") from error
        except (ValueError, msgspec.ValidationError) as error:
            raise _create_damage_error(directory, MANIFEST_FILE) from error
        if fields.pop("seal") != compute_seal(fields):
            raise _create_damage_error(directory, MANIFEST_FILE)
        return cls(directory, header, fields)

    @cached_property
    def fingerprint(self) -> str:
        return compute_seal(self.header.checksums)[:16]

    def decode_manifest[T](self, manifest_type: type[T]) -> T:
        try:
            return msgspec.convert(self.fields, manifest_type)
        except msgspec.ValidationError as error:
            raise BundleError(self.directory, f"{MANIFEST_FILE}: {error}") from error

    def read_file(self, name: str) -> bytes:
        try:
            content = (self.directory / name).read_bytes()
        except OSError as error:
            raise BundleError(self.directory, f"{name}: {error.strerror}") from error
        if compute_checksum(content) != self.header.checksums.get(name):
            raise _create_damage_error(self.directory, name)
        return content

    def read_vocabulary(self) -> list[str]:
        return self.read_file(VOCABULARY_FILE).decode().split("\n")[:-1]


def _create_damage_error(directory: Path, name: str) -> BundleError:
    return BundleError(directory, f"{name} is damaged; copy or export the model again")
