"""The meaning of a filled template."""

from dataclasses import dataclass, field
from typing import Literal

from rowtalk.export.simulator.profiles import TableProfile

# "where" filters rows, "test" is a yes/no question, "to" is written, "ref" identifies a told row, and "argument" is
# not about a column.
type SlotUsage = Literal["where", "test", "to", "ref", "argument"]


class RejectedSampleError(Exception):
    """The sampled move or template does not fit the dialog state, and must be sampled again."""


@dataclass(slots=True)
class Slot:
    """One value of a request."""

    key: str  # a column of the profile, or the name of an argument such as "limit"
    usage: SlotUsage
    operator: str = "="
    stored_literal: str | None = None  # replaces the span as the literal, for a synonym or an implied value
    cell: str | None = None  # the stored value that is meant, if any
    span: str = ""  # the words of the rendered utterance
    preceding_word: str = ""

    @property
    def literal(self) -> str:
        return self.stored_literal or self.span


@dataclass(slots=True)
class Request:
    profile: TableProfile
    template: str
    slots: list[Slot] = field(default_factory=list)  # in the order of the utterance
    marks: dict[str, list[str]] = field(default_factory=dict)
    text: str = ""  # the whole rendered utterance

    def get_slots(self, usage: SlotUsage) -> list[Slot]:
        return [slot for slot in self.slots if slot.usage == usage]

    def find_argument(self, key: str) -> Slot | None:
        return next((slot for slot in self.slots if slot.usage == "argument" and slot.key == key), None)


def require(condition: object, reason: str) -> None:
    """Raise `RejectedSampleError(reason)` unless `condition` is true."""
    if not condition:
        raise RejectedSampleError(reason)
