"""Progress reporting for long operations."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

# Called with a stage's name and its step count, if known. The context value advances the stage by a number of steps.
type Progress = Callable[[str, int | None], AbstractContextManager[Callable[[int], object]]]


@contextmanager
def ignore_progress(stage: str, step_count: int | None) -> Iterator[Callable[[int], object]]:
    yield lambda completed_steps: None
