"""What the network made of an utterance."""

from dataclasses import dataclass

from rowtalk.runtime.query.tree import Statement


@dataclass(frozen=True, slots=True)
class Interpretation:
    statements: tuple[Statement, ...]  # unresolved, one to three; only the last may be an action
    is_confident: bool = True  # if not, the reply reads the statements back and asks
