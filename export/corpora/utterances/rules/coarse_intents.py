"""Maps an utterance whose corpus gives only a coarse intent, or none."""

import re
from collections.abc import Callable, Sequence

from rowtalk.export.corpora.utterances.conversation import DECLINE, Conversation, build_conversation
from rowtalk.export.corpora.utterances.label_table import SKIP, find_label

type Rule = Callable[[str], str | None]

_VERB_DOMAINS = {
    "events": ("add", "change", "cancel", "free", "undo"),
    "clock": ("tell_time", "tell_date"),
    "places": ("stop_navigation",),
    "out_of_scope": (DECLINE,),
}


def map_utterance(text: str, rules: Sequence[Rule]) -> Conversation | None:
    """Use the label table's entry for `text`, or else the first of `rules` that gives statements."""
    commands = find_label(text) or next(filter(None, (rule(text) for rule in rules)), SKIP)
    return None if commands == SKIP else build_conversation(text, commands, get_domain(commands))


def build_constant_rule(commands: str, requires: str = "", excludes: str = r"$^") -> Rule:
    """Return a rule that gives `commands` for a text that matches the pattern `requires` and not `excludes`."""
    return lambda text: (
        commands if re.search(requires, text.lower()) and not re.search(excludes, text.lower()) else None
    )


def get_domain(commands: str) -> str:
    verb = commands.split()[0]
    domain = next((domain for domain, verbs in _VERB_DOMAINS.items() if verb in verbs), None)
    table = re.search(r" from (\w+)", commands)
    return domain or (table[1] if table else "small_talk")
