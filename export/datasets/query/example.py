"""One turn as the built-in model's inputs and targets."""

from dataclasses import dataclass

from rowtalk.runtime.model.ports import Arrays


@dataclass(frozen=True, slots=True)
class QueryExample:
    source: str
    utterance: str
    history: tuple[str, ...]  # earlier utterances, oldest first
    node_labels: tuple[str, ...]
    arrays: Arrays  # from `TurnSlots.build_arrays`, with empty value slots
    value_texts: tuple[str, ...]  # candidates; training ranks them and fills the value slots
    value_owners: tuple[int, ...]
    is_relevant_value: tuple[bool, ...]
    symbols: tuple[int, ...]
    pointers: tuple[int, ...]  # a slot, or -1 - index for a candidate value
