"""The output files of a replay. Each is written only when the run has ended, so an interrupted run changes none."""

import json
import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from tempfile import TemporaryFile
from typing import Protocol

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.replay.baseline import format_recorded_reply
from rowtalk.runtime.replay.results import DialogResult, LineResult
from rowtalk.runtime.replay.summary import Summary


class ResultWriter(Protocol):
    def add_result(self, result: LineResult) -> None: ...

    def write_summary(self, summary: Summary) -> None: ...


class SpooledOutput:
    """Buffers a file's body in a temporary file until its header, which needs the totals, is known."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._body = TemporaryFile("w+", encoding="utf-8", newline="")  # noqa: SIM115 (closed by `close`)

    def write(self, text: str) -> None:
        self._body.write(text)

    def commit(self, header: str = "", footer: str = "", transform_line: Callable[[str], str] = str) -> None:
        self._body.seek(0)
        try:
            with self._path.open("w", encoding="utf-8", newline="") as file:
                file.write(header)
                file.writelines(map(transform_line, self._body))
                file.write(footer)
        except OSError as error:
            raise RowtalkError(f"cannot write {self._path}: {error.strerror}") from error

    def close(self) -> None:
        self._body.close()


class RepliesWriter:
    def __init__(self, output: SpooledOutput) -> None:
        self._output = output

    def add_result(self, result: LineResult) -> None:
        if isinstance(result, DialogResult):
            for turn in result.turns:
                self._output.write(format_recorded_reply(result.id, turn.number, turn.reply))

    def write_summary(self, summary: Summary) -> None:
        self._output.commit()


class ScoresWriter:
    def __init__(self, output: SpooledOutput) -> None:
        self._output = output

    def add_result(self, result: LineResult) -> None:
        """Only the totals are written."""

    def write_summary(self, summary: Summary) -> None:
        self._output.commit(json.dumps(summary.as_json(), indent=1) + "\n")


def check_output_paths(output_paths: Iterable[Path], input_paths: Collection[Path]) -> None:
    """Reject, before a long run, an output path that is not writable or that is also an input."""
    seen_paths: set[Path] = set()
    for path in output_paths:
        if path.is_file() and any(other.exists() and path.samefile(other) for other in input_paths):
            raise RowtalkError(f"{path} is an input of this replay; write to another file")
        if path.resolve() in seen_paths:
            raise RowtalkError(f"{path} is named for two outputs; give each its own file")
        seen_paths.add(path.resolve())
        if not path.parent.is_dir():
            raise RowtalkError(f"cannot write {path}: there is no directory {path.parent}")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise RowtalkError(f"cannot write {path}: permission denied")
