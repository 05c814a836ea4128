"""Accumulates the fields of a new event over the turns of a dialog."""

from dataclasses import dataclass, field

from rowtalk.export.corpora.utterances.conversation import LabelledTurn
from rowtalk.export.corpora.utterances.rules.events import Assignments
from rowtalk.export.corpora.utterances.rules.notation import format_assignments
from rowtalk.export.corpora.utterances.rules.times import are_compatible, parse_time


@dataclass
class EventDraft:
    assignments: Assignments = field(default_factory=list)
    is_started: bool = False

    def add_turn(self, text: str, assignments: Assignments) -> LabelledTurn:
        """Return the whole `add` statement, in which `assignments` replace the earlier ones that they contradict."""
        new_fields = {name for name, _ in assignments}
        new_times = [value for name, value in assignments if name == "when"]
        kept = [
            (name, value)
            for name, value in self.assignments
            if (_adds_to(value, new_times) if name == "when" else name not in new_fields)
        ]
        changes = [assignment for assignment in assignments if assignment not in self.assignments]
        correction = (f"change where #1 set{format_assignments(changes)}",) if changes else ()
        self.assignments = [*kept, *assignments]
        turn = LabelledTurn(
            text, (f"add{format_assignments(self.assignments)}",), correction if self.is_started else None
        )
        self.is_started = True
        return turn


def _adds_to(text: str, new_texts: list[str]) -> bool:
    """Return whether the time `text` agrees with `new_texts` and says something that they do not."""
    value, new_values = parse_time(text), [parse_time(new_text) for new_text in new_texts]
    adds_day = value.days and not any(new_value.days for new_value in new_values)
    adds_time = value.minutes and not any(new_value.minutes for new_value in new_values)
    return not new_texts or (bool(adds_day or adds_time) and are_compatible([text, *new_texts]))
