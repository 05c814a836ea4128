"""Atomic replacement of a file, preserving its permissions."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rowtalk.kb_store.errors import RowtalkError


@contextmanager
def write_atomically(path: Path, *, new_file_mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` if the block succeeds. Raises RowtalkError for an OSError.

    An existing file keeps its mode and group, and a symbolic link keeps its target. A new file gets
    `new_file_mode` less the umask.
    """
    target = Path(os.path.realpath(path))
    temporary_path = target.parent / f".rowtalk-{secrets.token_hex(8)}.partial"
    try:
        existing = path.stat() if path.exists() else None
        if existing and not stat.S_ISREG(existing.st_mode):
            raise RowtalkError(f"{path} is not a regular file. Choose another name.")
        mode = 0o600 if existing else new_file_mode
        with open(temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if existing:
            _copy_permissions(existing, temporary_path)
        temporary_path.replace(target)
    except OSError as error:
        raise RowtalkError(f"{path} was not written: {error.strerror}. Choose another path.") from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _copy_permissions(existing: os.stat_result, path: Path) -> None:
    mode = existing.st_mode & 0o777
    if path.stat().st_gid != existing.st_gid:
        try:
            os.chown(path, -1, existing.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG  # the group bits would apply to a different group
    path.chmod(mode)
