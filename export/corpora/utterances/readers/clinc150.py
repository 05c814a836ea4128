"""CLINC150 (Larson et al. 2019): single utterances of 150 intents, most of which are out of scope."""

import json
from collections.abc import Iterator
from pathlib import Path

from rowtalk.export.corpora.utterances.conversation import DECLINE, Conversation, Split
from rowtalk.export.corpora.utterances.rules import events
from rowtalk.export.corpora.utterances.rules.clock import map_clock
from rowtalk.export.corpora.utterances.rules.coarse_intents import Rule, build_constant_rule, map_utterance
from rowtalk.export.corpora.utterances.rules.places import map_place
from rowtalk.export.corpora.utterances.rules.weather import map_weather

_RULES: dict[str, tuple[Rule, ...]] = {
    "weather": (map_weather,),
    **dict.fromkeys(("calendar", "meeting_schedule"), (events.map_query,)),
    "calendar_update": (events.map_cancel, events.map_add),
    **dict.fromkeys(("schedule_meeting", "reminder_update"), (events.map_add,)),
    **dict.fromkeys(("directions", "distance", "traffic"), (map_place,)),
    **dict.fromkeys(("date", "time"), (map_clock,)),
    "greeting": (build_constant_rule("hello"),),
    "goodbye": (build_constant_rule("bye"),),
    "thank_you": (build_constant_rule("thanks"),),
    "repeat": (build_constant_rule("repeat"),),
    "what_can_i_ask_you": (build_constant_rule("help"),),
    **dict.fromkeys(("yes", "no", "maybe"), (build_constant_rule("okay"),)),
    "cancel": (build_constant_rule("okay", r"never ?mind|forget|quiet|talking|speaking|silen|shut|hush"),),
    "meal_suggestion": (build_constant_rule(DECLINE, r"\b(?:cook|make|making|recipe)\b"),),
    **dict.fromkeys(
        ("reminder", "todo_list", "todo_list_update", "restaurant_suggestion", "measurement_conversion"), ()
    ),
}
_OUT_OF_SCOPE = (build_constant_rule(DECLINE, excludes=r"\bremind|\b(?:nearest|closest)\b|\bcalendar"),)


def read_conversations(directory: Path, split: Split) -> Iterator[Conversation]:
    published = json.loads((directory / "clinc150" / "data_oos_plus.json").read_bytes())
    key = "train" if split == "train" else "val"
    for text, intent in published[key] + published[f"oos_{key}"]:
        if conversation := map_utterance(text, _RULES.get(intent, _OUT_OF_SCOPE)):
            yield conversation
