"""Reads a corpus's files from a pinned download, or from a local directory."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from rowtalk.kb_store.errors import RowtalkError

GITHUB = "https://raw.githubusercontent.com"
DDMN = "siat-nlp/DDMN/fa1263e5939969e9e5d3bd41bdc9d67b964e3d9f/data"
CONVLAB = "ConvLab/ConvLab-3/2a168fc9843e54a468ddec71e001b7559c36aff4/data/unified_datasets"

MAX_DOWNLOAD_BYTES = 64 * 2**20
TIMEOUT_SECONDS = 30


@dataclass(frozen=True, slots=True)
class SourceFile:
    name: str  # in a directory given with --from
    location: str  # owner/repository/commit/path
    blob_id: str  # as `git hash-object` prints it


def download(files: Iterable[SourceFile], server: str = GITHUB) -> dict[str, bytes]:
    return {file.name: _download_file(file, f"{server.rstrip('/')}/{file.location}") for file in files}


def read_directory(files: Iterable[SourceFile], directory: Path) -> dict[str, bytes]:
    """Local files are not verified against their blob ids."""
    try:
        return {file.name: (directory / file.name).read_bytes() for file in files}
    except OSError as error:
        raise RowtalkError(
            f"cannot read {error.filename}: {error.strerror}; docs/corpora.md lists the files"
        ) from error


def compute_blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _download_file(file: SourceFile, url: str) -> bytes:
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            content: bytes = response.read(MAX_DOWNLOAD_BYTES)
    except (OSError, HTTPException, ValueError) as error:
        if isinstance(error, HTTPError):
            error.close()  # it holds the response
        raise RowtalkError(f"cannot download {url} ({error}); fetch the files another way and pass --from") from error
    if compute_blob_id(content) != file.blob_id:
        raise RowtalkError(
            f"{url} fails its checksum (git blob {compute_blob_id(content)}, not {file.blob_id}); try again"
        )
    return content
