"""A cursor over decoded steps that also collects the symbols which may follow the last one."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

type SlotFinder = Callable[[], Sequence[int]]


class Step(NamedTuple):
    symbol: str
    slot: int


class IncompleteSequenceError(Exception):
    """The steps end inside a statement. `StepReader.options` then holds every valid continuation."""


class StepReader:
    """At the end of the steps, each `accept_step` that the parser tries adds its symbols to `options`."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps, self._index = steps, 0
        self.options: dict[str, SlotFinder | None] = {}

    def accept_step(self, symbols: Collection[str], find_slots: SlotFinder | None = None) -> Step | None:
        """Consume the next step if it has one of `symbols`. `find_slots` lists the valid targets of their pointer."""
        if self._index == len(self._steps):
            self.options = dict.fromkeys(symbols, find_slots) | self.options
            return None
        step = self._steps[self._index]
        if step.symbol not in symbols:
            return None
        self._index += 1
        return step

    def accept_symbol(self, symbol: str) -> bool:
        return self.accept_step((symbol,)) is not None

    def expect_step(self, symbols: Collection[str], find_slots: SlotFinder | None = None) -> Step:
        return require_value(self.accept_step(symbols, find_slots))


def require_value[T](value: T | None) -> T:
    if value is None:
        raise IncompleteSequenceError
    return value


def read_repeated[T](read_one: Callable[[], T | None], max_count: int) -> tuple[T, ...]:
    values: list[T] = []
    while len(values) < max_count and (value := read_one()) is not None:
        values.append(value)
    return tuple(values)
