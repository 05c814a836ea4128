"""CLINC150 (Larson et al. 2019): single utterances, most of which no table can answer."""

import json
from collections.abc import Mapping

from rowtalk.export.corpora.converted import SPLITS, ConvertedCorpus
from rowtalk.export.corpora.sources import SourceFile
from rowtalk.runtime.dialogs import Dialog, Turn

FILES = (
    SourceFile(
        "data_oos_plus.json",
        "clinc/oos-eval/828f8093932c8fe6ca7936c3d2e52903b1c523de/data/data_oos_plus.json",
        "35f422a52317d413b366d7a4dd8fbf6e56aca826",
    ),
)

# These intents are supported or borderline, so their turns have no check.
UNCHECKED_INTENTS = frozenset(
    {
        *("weather", "directions", "distance", "traffic", "restaurant_suggestion", "meal_suggestion"),
        *("calendar", "calendar_update", "meeting_schedule", "schedule_meeting", "date", "time"),
        *("reminder", "reminder_update", "todo_list", "todo_list_update"),
        *("greeting", "goodbye", "thank_you", "yes", "no", "maybe", "cancel", "repeat", "what_can_i_ask_you"),
    }
)


def convert_corpus(files: Mapping[str, bytes]) -> ConvertedCorpus:
    published = json.loads(files["data_oos_plus.json"])
    splits = {}
    for split in SPLITS:
        key = split.replace("dev", "val")
        splits[split] = [
            Dialog(
                f"clinc150-{split}-{number}",
                (Turn(text, status=None if intent in UNCHECKED_INTENTS else "out_of_scope"),),
                kind=intent,
            )
            for number, (text, intent) in enumerate(published[key] + published[f"oos_{key}"], start=1)
        ]
    return ConvertedCorpus(splits)
