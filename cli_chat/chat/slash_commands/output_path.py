"""The file argument of `/export` and `/save`."""

import os
from pathlib import Path

from rowtalk.kb_store.errors import RowtalkError


def parse_new_path(argument: str) -> Path:
    """Strip enclosing quotes and expand `~`. Raises RowtalkError if the path exists."""
    if len(argument) > 2 and argument[0] == argument[-1] and argument[0] in "\"'":
        argument = argument[1:-1]
    if "\0" in argument:
        raise RowtalkError("A file name cannot contain a null character.")
    path = Path(os.path.expanduser(argument))
    if os.path.lexists(path):
        raise RowtalkError(f"{path} already exists. Choose another name.")
    return path
