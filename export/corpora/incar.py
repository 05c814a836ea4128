"""In-Car Assistant (Eric et al. 2017): navigation, weather and a calendar."""

import json
from collections.abc import Mapping

from rowtalk.export.corpora.benchmark_text import Fact, group_rows, order_cells, read_splits
from rowtalk.export.corpora.converted import ConvertedCorpus, EntityList, build_entity_list
from rowtalk.export.corpora.original_text import ARCHIVE, read_original_dialogs
from rowtalk.export.corpora.renaming import generate_replacements, rename_values
from rowtalk.export.corpora.sources import CONVLAB, DDMN, SourceFile
from rowtalk.runtime.dialogs import Cells, Dialog
from rowtalk.runtime.evaluation.metrics import ENTITIES_FILE

FILES = (
    SourceFile("train.txt", f"{DDMN}/KVR/train.txt", "ff3cc0ffad3af6fc1e15bdf07c2c3032652b9f57"),
    SourceFile("dev.txt", f"{DDMN}/KVR/dev.txt", "f98a864b870c998966e491d2ccc8659aa99f98ee"),
    SourceFile("test.txt", f"{DDMN}/KVR/test.txt", "a01c62533ac6c6dd6e41c36ec241e632d5e13aab"),
    SourceFile("kvret_entities.json", f"{DDMN}/KVR/kvret_entities.json", "7876ade8c40a51c2c460aa5573c6358b9c032803"),
    SourceFile(ARCHIVE, f"{CONVLAB}/kvret/data.zip", "4e039f83b0a16462a8083cad9256e8a388234f0f"),
)

NAVIGATE = ("poi", "poi_type", "address", "distance", "traffic_info")
SCHEDULE = ("event", "date", "time", "party", "room", "agenda")
WEATHER = ("location", "date", "weather_attribute", "low", "high", "today")
RENAMED_COLUMNS = ("poi", "address", "location")


def convert_corpus(files: Mapping[str, bytes], seed: int) -> ConvertedCorpus:
    splits = read_splits("incar", files, _parse_rows)
    entities = _parse_entities(files["kvret_entities.json"])
    replacements = generate_replacements(_collect_names(splits["test"], entities), seed)
    renamed_entities = {name: [replacements.get(token, token) for token in tokens] for name, tokens in entities.items()}
    return ConvertedCorpus(
        dialogs={
            **splits,
            **read_original_dialogs(files[ARCHIVE]),
            "renamed-test": [rename_values(dialog, replacements) for dialog in splits["test"]],
        },
        entity_lists={ENTITIES_FILE: entities, f"renamed-test.{ENTITIES_FILE}": renamed_entities},
    )


def _parse_rows(domain: str, facts: list[Fact]) -> list[Cells]:
    if domain == "navigate":
        return group_rows(facts, "poi", NAVIGATE)
    return {"schedule": _parse_events, "weather": _parse_forecasts}[domain](facts)


def _parse_events(facts: list[Fact]) -> list[Cells]:
    rows: list[Cells] = []
    for event, relation, value in facts:
        if not rows or rows[-1]["event"] != event or relation in rows[-1]:
            rows.append({"event": event})
        rows[-1][relation] = value
    return [order_cells(row, SCHEDULE) for row in rows]


def _parse_forecasts(facts: list[Fact]) -> list[Cells]:
    today = next((fact[1] for fact in facts if fact[0] == "today"), None)
    rows: list[Cells] = []
    for location, day, *rest in facts:
        if len(rest) == 1:
            rows.append({"location": location, "date": day, "weather_attribute": rest[0]})
            if day == today:
                rows[-1]["today"] = "today"
        elif rest:
            rows[-1][rest[0]] = rest[1]
    return [order_cells(row, WEATHER) for row in rows]


def _parse_entities(content: bytes) -> EntityList:
    by_type = json.loads(content)
    places = by_type["poi"]
    by_type["poi"] = [place["poi"] for place in places]
    by_type["address"] = [place["address"] for place in places]
    by_type["poi_type"] += [place["type"] for place in places]
    return build_entity_list(by_type)


def _collect_names(dialogs: list[Dialog], entities: EntityList) -> set[str]:
    rows = [row for dialog in dialogs for rows in (dialog.results or {}).values() for row in rows]
    names = {row[column] for row in rows for column in RENAMED_COLUMNS if column in row}
    names.update(*(entities[column] for column in RENAMED_COLUMNS))
    return names - set(entities["poi_type"])  # "home" is also a type of place, and an ordinary word
