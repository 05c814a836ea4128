"""Downloads the corpora's files, which `files.txt` pins by commit and git blob id."""

from pathlib import Path

from rowtalk.export.corpora.sources import GITHUB, SourceFile, download

RAW_DIRECTORY = "raw"


def get_source_files() -> list[SourceFile]:
    lines = Path(__file__).with_name("files.txt").read_text("utf-8").splitlines()
    return [SourceFile(*line.split("\t")) for line in lines]


def download_missing_files(data_directory: Path, server: str = GITHUB) -> None:
    """Download each file that is not yet under `data_directory`/raw."""
    for file in get_source_files():
        path = data_directory / RAW_DIRECTORY / file.name
        if not path.exists():
            content = download([file], server)[file.name]
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary_path = path.with_name(f"{path.name}.partial")
            temporary_path.write_bytes(content)
            temporary_path.replace(path)
