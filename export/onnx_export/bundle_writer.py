"""Writes a bundle's files."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.model.bundle import MANIFEST_FILE, VOCABULARY_FILE, encode_manifest
from rowtalk.runtime.model.ports import GRAPHS


def write_bundle(output_directory: Path, manifest: object, files: Mapping[str, bytes]) -> None:
    """Every file is on disk before the first is replaced, so a full disk leaves an older bundle whole."""
    check_output_directory(output_directory)
    files = {**files, MANIFEST_FILE: encode_manifest(manifest, files)}
    output_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output_directory) as staging_directory:
        for name, content in files.items():
            Path(staging_directory, name).write_bytes(content)
        for name in files:
            os.replace(Path(staging_directory, name), output_directory / name)


def check_output_directory(path: Path) -> None:
    """Refuse a path where a bundle would overwrite files that do not belong to a bundle."""
    if path.exists() and not path.is_dir():
        raise RowtalkError(f"{path} is a file; a bundle needs a directory.")
    conflicts = [name for name in (MANIFEST_FILE, VOCABULARY_FILE) if (path / name).exists()]
    if conflicts and not (path / GRAPHS[0]).exists():
        raise RowtalkError(f"{path} holds a {conflicts[0]} that is not a model's; choose another directory.")
