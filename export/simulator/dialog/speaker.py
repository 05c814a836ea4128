"""Samples the templates of one turn and submits the turn."""

import random
from collections.abc import Mapping, Sequence

from rowtalk.export.simulator.dialog.conversation import Conversation
from rowtalk.export.simulator.grammar import get_grammar
from rowtalk.export.simulator.profiles import TableProfile
from rowtalk.export.simulator.utterances.builder import UtteranceBuilder
from rowtalk.export.simulator.utterances.noise import Style
from rowtalk.export.simulator.utterances.request import RejectedSampleError, Request, require
from rowtalk.export.simulator.utterances.value_sampler import ValueSampler
from rowtalk.runtime.query.tree import Record

_STYLE_WEIGHTS: dict[Style, int] = {"written": 38, "casual": 45, "transcribed": 17}
_LONG_UTTERANCE_WORD_COUNT = 16
_LONG_UTTERANCE_REJECTION_RATE = 0.55


class Speaker:
    """The simulated user of one dialog. `start_utterance`, `say` and `render_utterance` produce one utterance."""

    def __init__(self, conversation: Conversation, profiles: Sequence[TableProfile], rng: random.Random) -> None:
        self.conversation, self.rng = conversation, rng
        self.profiles = {profile.table: profile for profile in profiles}
        style = rng.choices(list(_STYLE_WEIGHTS), list(_STYLE_WEIGHTS.values()))[0]
        self._sampler = ValueSampler(conversation.context.now, style, rng)
        self._builder = UtteranceBuilder(self._sampler, rng)
        self._common = TableProfile("", get_grammar("common"), {}, (), None)
        self.has_topic_switch = False

    def start_utterance(self, *, is_new_request: bool = False) -> None:
        """Begin an utterance, sometimes with a lead-in."""
        self._builder = UtteranceBuilder(self._sampler, self.rng)
        self.has_topic_switch = False
        sample = self.rng.random()
        if sample < (0.07 if is_new_request else 0.03):
            self.say("prefix")
        elif self.conversation.turns and sample > (0.88 if is_new_request else 0.98):
            rule = self.rng.choice(("switch", "switch", "okay", "thanks") if is_new_request else ("okay", "thanks"))
            self.say_template(self._common.grammar.sample_template(rule, self.rng) + ",")
            self.has_topic_switch = rule == "switch"

    def start_bare_utterance(self) -> None:
        self._builder = UtteranceBuilder(self._sampler, self.rng)

    def say(
        self,
        rule: str,
        profile: TableProfile | None = None,
        row: Mapping[str, str] | None = None,
        previous_literals: Mapping[str, str] | None = None,
    ) -> Request:
        """Append a sample of `rule`, from common.txt if there is no `profile`."""
        profile = profile or self._common
        require(profile.grammar.has_rule(rule), "the grammar lacks the rule")
        return self._builder.add_request(
            profile.grammar.sample_template(rule, self.rng), profile, row, previous_literals
        )

    def say_template(
        self, template: str, profile: TableProfile | None = None, row: Mapping[str, str] | None = None
    ) -> Request:
        return self._builder.add_request(template, profile or self._common, row)

    def render_utterance(self, *, allows_suffix: bool = True) -> str:
        if allows_suffix and self.rng.random() < 0.05:
            self.say_template(",")
            self.say("suffix")
        text = self._builder.render_text()
        if text.count(" ") >= _LONG_UTTERANCE_WORD_COUNT and self.rng.random() < _LONG_UTTERANCE_REJECTION_RATE:
            raise RejectedSampleError("the utterance is long")
        return text

    def get_profile(self, table: str) -> TableProfile:
        require(table in self.profiles, "the table has no profile")
        return self.profiles[table]

    def sample_row(self, profile: TableProfile, similar_to: Sequence[Record] = ()) -> Mapping[str, str]:
        """Return a row to take values from. It often shares a cell with `similar_to`, so that a refinement matches."""
        if not similar_to or self.rng.random() < 0.3:
            return self.rng.choice(profile.rows)
        told = get_cells(profile, similar_to[0])
        keys = [key for key in told if profile.columns[key].kind == "category" or key == "location"]
        others = [row for row in self.rng.choices(profile.rows, k=8) if any(row.get(k) != told[k] for k in told)]
        return max(others or profile.rows[:1], key=lambda row: sum(row.get(key) == told[key] for key in keys))


def get_cells(profile: TableProfile, record: Record) -> dict[str, str]:
    """Return the cells of `record` by the profile's column keys."""
    cells = dict(record.cells)
    return {
        key: str(cell)
        for key, column in profile.columns.items()
        if column.reference.table == record.table and (cell := cells.get(column.reference.column)) not in (None, "")
    }
