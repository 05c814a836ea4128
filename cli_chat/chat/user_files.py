"""The files that the chat keeps in the user's data directory: the input history and the demo KB."""

from pathlib import Path

from platformdirs import user_data_path


def ensure_user_file(name: str) -> Path:
    """Return the path of `name` in the data directory. A missing file is created empty, with mode 0600."""
    directory = user_data_path("rowtalk", appauthor=False)
    if not directory.is_absolute():  # "~" could not be expanded
        raise FileNotFoundError("there is no home directory")
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = directory / name
    path.touch(mode=0o600)
    return path
