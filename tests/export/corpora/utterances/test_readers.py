"""The corpus readers, on invented files in each corpus's format."""

import json
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import pytest

from rowtalk.export.corpora.utterances.conversation import Conversation
from rowtalk.export.corpora.utterances.files import get_source_files
from rowtalk.export.corpora.utterances.readers import camrest, clinc150, incar, sgd, slurp, snips, topv2


def write_file(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def write_archive(directory: Path, members: dict[str, Any]) -> None:
    directory.mkdir()
    with ZipFile(directory / "convlab-data.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(f"data/{name}", json.dumps(content))


def get_commands(conversation: Conversation) -> list[str]:
    return [" ; ".join(turn.commands) for turn in conversation.turns]


def test_pinned_files_hold_no_forbidden_split() -> None:
    files = get_source_files()
    assert all(len(file.blob_id) == 40 and len(file.location.split("/")[2]) == 40 for file in files)
    assert all("/train/" in file.location for file in files if file.name.startswith("sgd/"))
    assert not [file for file in files if file.name.startswith("topv2/") and "test" in file.name]


@pytest.mark.parametrize(
    ("domain", "text", "annotation", "expected"),
    [
        (
            "weather",
            "What's Quillby like, fog?",
            "[IN:GET_WEATHER What 's [SL:LOCATION Quillby ] like , [SL:WEATHER_ATTRIBUTE fog ] ? ]",
            'select * from weather where location = "Quillby" check condition = "fog"',
        ),
        (
            "navigation",
            "directions to Brandock avoiding tolls",
            "[IN:GET_DIRECTIONS directions to [SL:DESTINATION Brandock ] avoiding [SL:PATH_AVOID tolls ] ]",
            'navigate * from places where name = "Brandock" unchecked "avoiding tolls"',
        ),
        (
            "reminder",
            "remind Ysolde to row",
            "[IN:CREATE_REMINDER remind [SL:PERSON_REMINDED Ysolde ] to [SL:TODO row ] ]",
            None,
        ),
        ("timer", "pause the egg timer", "[IN:PAUSE_TIMER pause the egg timer ]", "decline"),
    ],
)
def test_topv2(tmp_path: Path, domain: str, text: str, annotation: str, expected: str | None) -> None:
    write_file(tmp_path / "topv2" / f"{domain}_train.tsv", f"header\n{domain}\t{text}\t{annotation}\n")
    commands = [get_commands(conversation) for conversation in topv2.read_conversations(tmp_path, "train")]
    assert commands == ([[expected]] if expected else [])
    assert not list(topv2.read_conversations(tmp_path, "dev"))


def test_slurp_and_hwu64_remove_test_sentences_and_separate_dev(tmp_path: Path) -> None:
    dev = {"sentence": "play the dev tune", "scenario": "play", "action": "music"}
    write_file(tmp_path / "slurp" / "test.jsonl", json.dumps({"sentence": "play ysolde's tune"}))
    write_file(tmp_path / "slurp" / "devel.jsonl", json.dumps(dev))
    write_file(tmp_path / "slurp" / "lm.txt", "play ysoldes tune\nplay the dev tune\nplay a kiln tune\n")
    rows = ["Play Ysolde's tune!", "Play the dev tune.", "Play a regatta tune"]
    header = "scenario;intent;answer_from_anno;answer_from_user\n"
    write_file(tmp_path / "hwu64" / "a.csv", header + "".join(f"play;music;{row.lower()};{row}\n" for row in rows))
    sentences = [(sentence.text, sentence.split) for sentence in slurp.read_slurp_sentences(tmp_path)]
    assert sentences == [("play the dev tune", "dev"), ("play a kiln tune", "train")]
    assert [sentence.text for sentence in slurp.read_hwu64_sentences(tmp_path)] == ["Play a regatta tune"]


def test_snips_removes_validation_sentences(tmp_path: Path) -> None:
    town = [{"text": "Quillby", "entity": "city"}, {"text": ", "}, {"text": "Peru", "entity": "country"}]
    utterances = [{"data": [{"text": "Weather in "}, *town]}, {"data": [{"text": "Is it foggy?"}]}]
    write_file(tmp_path / "snips" / "train_GetWeather_full.json", json.dumps({"GetWeather": utterances}))
    validation = {"GetWeather": [{"data": [{"text": "is it foggy"}]}]}
    write_file(tmp_path / "snips" / "validate_GetWeather.json", json.dumps(validation))
    conversations = [*snips.read_conversations(tmp_path, "train"), *snips.read_conversations(tmp_path, "dev")]
    assert list(map(get_commands, conversations)) == [['select * from weather where location = "Quillby"']]


def test_clinc150_reads_no_test_split(tmp_path: Path) -> None:
    train = [["once more, parrot", "repeat"], ["tune my harp", "smart_home"], ["read my chores", "todo_list"]]
    published = {"train": train, "oos_train": [], "test": [["held out", "repeat"]]}
    write_file(tmp_path / "clinc150" / "data_oos_plus.json", json.dumps(published))
    assert list(map(get_commands, clinc150.read_conversations(tmp_path, "train"))) == [["repeat"], ["decline"]]


def build_sgd_turn(text: str, intent: str, *actions: tuple[str, str, str]) -> dict[str, Any]:
    acts = [{"act": act, "slot": slot, "values": [value], "canonical_values": [value]} for act, slot, value in actions]
    frame = {"service": "Restaurants_1", "state": {"active_intent": intent}, "actions": acts}
    return {"speaker": "USER", "utterance": text, "frames": [frame]}


def test_sgd_carries_constraints_and_declines_a_booking() -> None:
    turns = [
        build_sgd_turn("Food in Quillby", "FindRestaurants", ("INFORM", "city", "Quillby")),
        build_sgd_turn("Welsh, say", "FindRestaurants", ("INFORM", "cuisine", "Welsh")),
        build_sgd_turn(
            "Their phone? Any beer?", "", ("REQUEST", "phone_number", ""), ("REQUEST", "serves_alcohol", "")
        ),
        build_sgd_turn("Book it", "ReserveRestaurant", ("INFORM_INTENT", "intent", "")),
        build_sgd_turn("For nine", "ReserveRestaurant", ("INFORM", "party_size", "9")),
    ]
    conversation = sgd.map_dialog({"turns": turns})
    assert conversation is not None
    assert get_commands(conversation) == [
        'select * from restaurants where area = "Quillby"',
        'select * from restaurants where area = "Quillby" and food = "Welsh"',
        'select phone from restaurants where #1 unchecked "beer"',
        "decline",
    ]


def build_convlab_turn(text: str, *requests: str, **state: str) -> dict[str, Any]:
    acts = {"binary": [{"intent": "request", "slot": slot} for slot in requests]}
    return {"speaker": "user", "utterance": text, "dialogue_acts": acts, "state": {"restaurant": state}}


def test_camrest_finds_a_named_restaurant_by_its_name(tmp_path: Path) -> None:
    turns = [
        build_convlab_turn("Welsh food", food="welsh"),
        build_convlab_turn("Its postcode?", "postcode", food="welsh"),
        build_convlab_turn("Phone for Leek House?", "phone", food="welsh"),
    ]
    dialogs = [{"data_split": split, "turns": turns} for split in ("train", "test")]
    write_archive(tmp_path / "camrest", {"dialogues.json": dialogs, "CamRestDB.json": [{"name": "the leek house"}]})
    assert list(map(get_commands, camrest.read_conversations(tmp_path, "train"))) == [
        [
            'select * from restaurants where food = "Welsh"',
            "select postcode from restaurants where #1",
            'select phone from restaurants where name = "Leek House"',
        ]
    ]


def test_incar_repeats_the_question_when_the_town_follows(tmp_path: Path) -> None:
    system_turn = {"speaker": "system", "db_results": {"weather": [{"location": "quillby"}]}}
    turns = [build_convlab_turn("any hail on Friday"), system_turn, build_convlab_turn("Quillby, I suppose")]
    dialogs = [{"data_split": "train", "domains": ["weather"], "turns": turns}]
    write_archive(tmp_path / "incar", {"dialogues.json": dialogs})
    (conversation,) = incar.read_conversations(tmp_path, "train")
    expected = 'select * from weather where date = "Friday" and location = "Quillby" check condition = "hail"'
    assert get_commands(conversation)[1] == expected
