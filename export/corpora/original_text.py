"""The original text of a corpus, with its authors' slot labels, from ConvLab-3's unified format."""

import json
from io import BytesIO
from itertools import zip_longest
from typing import Any
from zipfile import ZipFile

from rowtalk.export.corpora.converted import SPLITS
from rowtalk.runtime.dialogs import Dialog, Labels, Slot, Turn

ARCHIVE = "convlab-data.zip"


def read_member(archive: bytes, name: str) -> Any:
    with ZipFile(BytesIO(archive)) as zip_file:
        return json.loads(zip_file.read(name))


def read_original_dialogs(archive: bytes) -> dict[str, list[Dialog]]:
    splits: dict[str, list[Dialog]] = {f"original-{split}": [] for split in SPLITS}
    for dialog in read_member(archive, "data/dialogues.json"):
        turns = tuple(
            Turn(user["utterance"], system and system["utterance"], labels=_convert_labels(user["dialogue_acts"]))
            for user, system in zip_longest(dialog["turns"][::2], dialog["turns"][1::2])
        )
        split = dialog["data_split"].replace("validation", "dev")
        splits[f"original-{split}"].append(Dialog(dialog["dialogue_id"], turns, domain=dialog["domains"][0]))
    return splits


def _convert_labels(acts: dict[str, list[dict[str, Any]]]) -> Labels:
    return Labels(
        inform=tuple(
            Slot(_get_column_name(act), act["value"], act.get("start"), act.get("end"))
            for act in acts["categorical"] + acts["non-categorical"]
            if act["intent"] == "inform"
        ),
        request=tuple(_get_column_name(act) for act in acts["binary"] if act["intent"] == "request"),
    )


def _get_column_name(act: dict[str, Any]) -> str:
    """Return the benchmark's name for the slot: "price range" is "pricerange"."""
    return str(act["slot"]).replace(" ", "")
