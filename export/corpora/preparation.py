"""Converts a public corpus, chosen by name, to a directory of dialog files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from zipfile import BadZipFile

from rowtalk.export.corpora import camrest, clinc150, frames, incar, multiwoz
from rowtalk.export.corpora.converted import ConvertedCorpus
from rowtalk.export.corpora.sources import GITHUB, SourceFile, download, read_directory
from rowtalk.kb_store.errors import RowtalkError


def prepare_corpus(
    corpus: str, output_directory: Path, source: Path | None = None, server: str = GITHUB, seed: int = 0
) -> ConvertedCorpus:
    """Nothing is written until all of the corpus has been read and converted."""
    if source and (source / corpus).is_dir():
        source /= corpus
    try:
        converted = _convert_corpus(corpus, source, server, seed)
    except (ValueError, LookupError, TypeError, AttributeError, BadZipFile) as error:
        raise RowtalkError(f"{source or server} does not hold {corpus} as published: {error!r:.200}") from error
    converted.write_files(output_directory)
    return converted


def _convert_corpus(corpus: str, source: Path | None, server: str, seed: int) -> ConvertedCorpus:
    def fetch_files(files: Sequence[SourceFile]) -> Mapping[str, bytes]:
        return read_directory(files, source) if source else download(files, server)

    match corpus:
        case "incar":
            return incar.convert_corpus(fetch_files(incar.FILES), seed)
        case "camrest":
            return camrest.convert_corpus(fetch_files(camrest.FILES))
        case "multiwoz":
            return multiwoz.convert_corpus(fetch_files(multiwoz.FILES))
        case "clinc150":
            return clinc150.convert_corpus(fetch_files(clinc150.FILES))
        case "frames":
            return frames.convert_corpus(frames.read_file(source), seed)
    raise RowtalkError(f"there is no corpus named {corpus}")
