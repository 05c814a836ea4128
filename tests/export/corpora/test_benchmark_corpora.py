"""The converters, on synthetic dialogs in each corpus's format."""

import json
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import pytest
from click.testing import CliRunner

from rowtalk.cli_chat.main import main
from rowtalk.export.corpora import clinc150, frames
from rowtalk.export.corpora.sources import compute_blob_id
from rowtalk.runtime.dialogs import Labels, Slot, read_dialogs

SPLITS = ("train", "dev", "test")
INCAR = """#navigate#
0 2_miles no_traffic cafe poi red_door
0 red_door distance 2_miles
0 red_door poi_type cafe
0 red_door address 1_elm_road
1 where is red_door\tred_door is at 1_elm_road\t['red_door', '1_elm_road']

#weather#
0 today tuesday
0 oakby monday fog
0 oakby monday low 20f
0 oakby monday high 30f
0 oakby tuesday hail
1 fog in oakby ?\tyes\t[]

#schedule#
0 chess time 1pm
0 chess date monday
0 chess time 2pm
0 chess date friday
1 hi\thello\t[]

#schedule#
1 hi\thello\t[]
"""
CLINC = {
    f"{prefix}{split}": [["sing", "oos"]] if prefix else [["is it wet", "weather"], ["a joke", "tell_joke"]]
    for prefix in ("", "oos_")
    for split in ("train", "val", "test")
}


def run_data_command(tmp_path, corpus, *options):
    return CliRunner().invoke(main, ["data", corpus, "--out", str(tmp_path / "out"), *map(str, options)])


def convert_files(tmp_path, corpus, files, *options):
    for name, content in files.items():
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    result = run_data_command(tmp_path, corpus, "--from", tmp_path, *options)
    assert result.exit_code == 0, result.output
    return lambda stem: list(read_dialogs(tmp_path / "out" / f"{stem}.jsonl"))


def create_split_files(text):
    return {f"{split}.txt": text for split in SPLITS}


@pytest.fixture
def archive(tmp_path):
    acts = {
        "binary": [{"intent": "request", "slot": "address"}],
        "categorical": [{"intent": "inform", "slot": "price range", "value": "cheap"}],
        "non-categorical": [{"intent": "inform", "slot": "food", "value": "Thai", "start": 6, "end": 10}],
    }
    user = {"utterance": "Cheap Thai? Where?", "dialogue_acts": acts}
    dialog = {
        "dialogue_id": "x",
        "data_split": "validation",
        "domains": ["d"],
        "turns": [user, {"utterance": "No."}, user],
    }
    with ZipFile(tmp_path / "convlab-data.zip", "w") as file:
        file.writestr("data/dialogues.json", json.dumps([dialog]))


@pytest.fixture
def incar(tmp_path, archive):
    places = [{"poi": "Red Door", "address": "1 Elm Road", "type": "cafe"}]
    entities = {"poi": places, "poi_type": ["home"], "location": ["oakby"]}
    return convert_files(tmp_path, "incar", {**create_split_files(INCAR), "kvret_entities.json": entities})


def test_incar_facts_become_rows(incar, tmp_path):
    navigate, weather, schedule, empty = incar("test")
    assert [list(row.items()) for row in navigate.results["navigate"]] == [
        [("poi", "red_door"), ("poi_type", "cafe"), ("address", "1_elm_road"), ("distance", "2_miles")]
    ]
    assert (navigate.domain, navigate.turns[0].entities) == ("navigate", ("red_door", "1_elm_road"))
    assert weather.results["weather"] == [
        {"location": "oakby", "date": "monday", "weather_attribute": "fog", "low": "20f", "high": "30f"},
        {"location": "oakby", "date": "tuesday", "weather_attribute": "hail", "today": "today"},
    ]
    assert [(row["date"], row["time"]) for row in schedule.results["schedule"]] == [
        ("monday", "1pm"),
        ("friday", "2pm"),
    ]
    assert empty.results == {"schedule": []}
    assert json.loads((tmp_path / "out/entities.json").read_text())["address"] == ["1_elm_road"]


def test_renaming_is_consistent_and_complete(incar, tmp_path):
    navigate = incar("renamed-test")[0]
    (row,), (turn,) = navigate.results["navigate"], navigate.turns
    assert turn.system == f"{row['poi']} is at {row['address']}"
    assert (turn.entities, row["poi_type"]) == ((row["poi"], row["address"]), "cafe")
    for name in ("renamed-test.jsonl", "renamed-test.entities.json"):
        assert not any(old in (tmp_path / "out" / name).read_text() for old in ("red_door", "elm", "oakby"))


def test_original_text_keeps_its_labels(incar):
    ((first, last),) = [dialog.turns for dialog in incar("original-dev")]
    assert first.labels == Labels((Slot("pricerange", "cheap"), Slot("food", "Thai", 6, 10)), ("address",))
    assert (first.user, first.system, last.system) == ("Cheap Thai? Where?", "No.", None)


def test_camrest_facts_become_rows(tmp_path, archive):
    text = "0 red_door poi red_door\n0 red_door food thai\n1 thai\tred_door\t['red_door']\n"
    read_split = convert_files(
        tmp_path, "camrest", {**create_split_files(text), "camrest676-entities.json": {"poi": ["red_door"]}}
    )
    assert read_split("dev")[0].results == {"restaurant": [{"name": "red_door", "food": "thai"}]}
    assert json.loads((tmp_path / "out/entities.json").read_text()) == {"name": ["red_door"]}


def test_multiwoz_rows_do_not_leak_the_answer(tmp_path):
    text = "#hotel#\n0 name zed\n0 x1 name abe\n0 abe ref x1\n0 name zed\n0 zed area west\n1 hi\tzed\t['zed']\n"
    read_split = convert_files(
        tmp_path, "multiwoz", {**create_split_files(text), "global_entities.json": {"name": ["Zed"]}}
    )
    assert read_split("test")[0].results == {
        "hotel": [{"name": "abe", "ref": "x1"}, {"name": "zed", "area": "west", "ref": "x1"}]
    }


def test_clinc_checks_only_what_is_clearly_out_of_scope(tmp_path):
    dialogs = convert_files(tmp_path, "clinc150", {"data_oos_plus.json": CLINC})("dev")
    assert [(dialog.kind, dialog.turns[0].status) for dialog in dialogs] == [
        ("weather", None),
        ("tell_joke", "out_of_scope"),
        ("oos", "out_of_scope"),
    ]


def create_frames_dialog(number):
    day = {"month": 8, "day": 14}
    hotel = {"name": "Red Door Inn", "dst_city": "New Oakby", "category": "3.0 star hotel", "gst_rating": 7.5}
    trip = {"or_city": "Elm", "duration_days": 6, "seat": "ECONOMY"}
    package = {
        "price": 1200.5,
        "hotel": {**hotel, "amenities": ["FREE_WIFI"], "vicinity": ["park"]},
        "trip": {**trip, "leaving": {"departure": day}, "returning": {"arrival": day}},
    }
    search = {"DESTINATION_CITY": "new oakby", "START_TIME": "1471147200000", "END_TIME": "NaN"}
    db = {"search": [search, search], "result": [[package], [package]]}
    reply = {"text": "Red Door Inn, Aug 14th, is 1,200.50USD.", "labels": {"acts": []}, "db": db}
    return {"id": str(number), "turns": [{"text": "To New Oakby!", "labels": {"acts": []}}, reply]}


def test_frames_turns_carry_their_searches(tmp_path):
    read_split = convert_files(
        tmp_path, "frames", {"frames.json": [create_frames_dialog(number) for number in range(20)]}
    )
    (turn,) = read_split("test")[0].turns
    assert (turn.user, turn.system) == ("to new_oakby !", "red_door_inn , august 14 , is 1200.5 usd .")
    (search,) = turn.results
    assert search.query == {"destination": "new_oakby", "start_month": "august", "start_day": "14"}
    assert turn.entities == tuple(search.rows[0][key] for key in ("name", "start_month", "start_day", "price"))
    assert [len(read_split(split)) for split in SPLITS] == [16, 2, 2]
    assert len({dialog.id for split in SPLITS for dialog in read_split(split)}) == 20


def test_frames_has_a_variant_with_api_call_turns(tmp_path):
    read_split = convert_files(
        tmp_path, "frames", {"frames.json": [create_frames_dialog(number) for number in range(20)]}
    )
    (call, reply), (original,) = read_split("api-calls/test")[0].turns, read_split("test")[0].turns
    assert (call.user, call.system, call.results) == (original.user, "api_call new_oakby august 14", ())
    assert call.entities == ("new_oakby", "august", "14")
    assert reply == replace(original, user="<silence>")
    assert (tmp_path / "out/api-calls/entities.json").exists()


def test_the_seed_decides_the_frames_split():
    published = [create_frames_dialog(number) for number in range(20)]
    first, again, other = (frames.convert_corpus(published, seed).dialogs for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("corpus", "files", "problem"),
    [
        ("multiwoz", {}, "train.txt"),
        ("multiwoz", {**create_split_files("1 no tabs"), "global_entities.json": "{}"}, "dialog 1 of train.txt"),
        ("clinc150", {"data_oos_plus.json": "<html>"}, "does not hold clinc150"),
        ("frames", {}, "frames.json"),
    ],
)
def test_a_bad_source_is_one_line_and_writes_nothing(tmp_path, corpus, files, problem):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    result = run_data_command(tmp_path, corpus, "--from", tmp_path)
    assert (result.exit_code, len(result.output.splitlines())) == (1, 1)
    assert problem in result.output
    assert not (tmp_path / "out").exists()


def test_frames_is_never_downloaded(tmp_path):
    assert "--from" in run_data_command(tmp_path, "frames").output


def test_blob_ids_equal_those_of_git():
    assert compute_blob_id(b"hello\n") == "ce013625030ba8dba906f756967f9e9ca394464a"


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_a_download_must_match_its_pin(tmp_path, server, monkeypatch):
    (pinned,) = clinc150.FILES
    assert "cannot download" in run_data_command(tmp_path, "clinc150", "--server", server).output
    served = tmp_path / pinned.location
    served.parent.mkdir(parents=True)
    served.write_text(json.dumps(CLINC))
    assert "fails its checksum" in run_data_command(tmp_path, "clinc150", "--server", server).output
    assert not (tmp_path / "out").exists()

    monkeypatch.setattr(clinc150, "FILES", (replace(pinned, blob_id=compute_blob_id(served.read_bytes())),))
    assert run_data_command(tmp_path, "clinc150", "--server", server).exit_code == 0
    assert len(list(read_dialogs(tmp_path / "out/test.jsonl"))) == 3
