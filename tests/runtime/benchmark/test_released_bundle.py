"""A bundle and a session dump that rowtalk 0.1.0 wrote, against the replies that it gave."""

import json
import shutil
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime import Assistant, RowtalkError
from rowtalk.runtime.benchmark.searches import MAX_PROVIDED_ROWS
from rowtalk.runtime.dialogs import read_dialogs
from rowtalk.runtime.model.bundle import compute_seal
from rowtalk.runtime.replay.runner import run_dialogs

FIXTURE = Path(__file__).parents[2] / "fixtures" / "benchmark-format-2"
DIALOGS = list(read_dialogs(FIXTURE / "dialogs.jsonl"))
EXPECTED = json.loads((FIXTURE / "replies.json").read_text())  # by beam width
DUMP = (FIXTURE / "session.bin").read_bytes()  # before the third turn of the first dialog
HEADER_SIZE = 26


@pytest.fixture(scope="module")
def assistant():
    with Assistant.open(model=FIXTURE / "bundle") as opened:
        yield opened


def assert_reply_equals(reply, expected):
    """The attention weights show a change of an input feature that is too small to change the text."""
    assert reply.text == expected["text"]
    assert [[one.table, one.rowid, one.column, one.value] for one in reply.sources] == expected["sources"]
    weights = [max(weight for _, weight in copy.attention.history) for copy in reply.copies]
    assert weights == pytest.approx(expected["history_attention"], abs=3e-4)


@pytest.mark.parametrize("batch_size", [1, 4])
@pytest.mark.parametrize("beam", [1, 3])
def test_replies_equal_those_of_the_release(beam, batch_size):
    with Assistant.open(model=FIXTURE / "bundle", beam=beam) as assistant:
        replies = run_dialogs(assistant, DIALOGS, gold_history=False, batch_size=batch_size, explain=True)
    for reply, expected in zip((reply for dialog in replies for reply in dialog), EXPECTED[str(beam)], strict=True):
        assert_reply_equals(reply, expected)


def test_a_released_dump_restores_and_survives_another_dump(assistant):
    for dump in (DUMP, assistant.session(DUMP).dump()):
        assert_reply_equals(assistant.session(dump).reply(DIALOGS[0].turns[2].user, explain=True), EXPECTED["1"][2])


def test_a_dump_before_the_first_turn_keeps_the_rows(assistant):
    with closing(assistant.scratch_session(results=DIALOGS[0].results)) as session:
        restored = assistant.session(session.dump())
    assert_reply_equals(restored.reply(DIALOGS[0].turns[0].user, explain=True), EXPECTED["1"][0])


@pytest.mark.parametrize(
    ("dump", "message"),
    [
        (b"", "damaged"),
        (DUMP[:-5], "damaged"),
        (DUMP[:HEADER_SIZE] + zlib.compress(b"[1, 2]\n"), "damaged"),
        (DUMP[:HEADER_SIZE] + zlib.compress(b"[1, [], [1], [], []]\n"), "damaged"),
        (DUMP[:10] + b"0" * 16 + DUMP[HEADER_SIZE:], "another model"),
        (DUMP[:8] + b"\x09" + DUMP[9:], "format 9"),
    ],
    ids=["empty", "truncated", "wrong layout", "wrong ages", "other model", "newer"],
)
def test_an_invalid_dump_is_refused(assistant, dump, message):
    with pytest.raises(RowtalkError, match=message):
        assistant.session(dump)


def test_a_format_1_bundle_opens_without_row_match_features(tmp_path):
    directory = shutil.copytree(FIXTURE / "bundle", tmp_path / "bundle")
    fields = json.loads((directory / "manifest.json").read_text()) | {"format_version": 1}
    del fields["marks_fit"], fields["seal"]
    (directory / "manifest.json").write_text(json.dumps(fields | {"seal": compute_seal(fields)}))
    with Assistant.open(model=directory) as assistant:
        assert not assistant.model.adapter.manifest.has_row_match_features
        assert run_dialogs(assistant, DIALOGS[1:2], gold_history=False)[0][2].text == "you are welcome"


def test_without_results_the_rows_come_from_the_kb():
    rows = [{name.upper(): value for name, value in row.items()} for row in DIALOGS[0].results["inns"]]
    with Assistant.open(KnowledgeBase.from_rows({"Inns": rows}), FIXTURE / "bundle") as assistant:
        assert_reply_equals(assistant.session().reply(DIALOGS[0].turns[0].user, explain=True), EXPECTED["1"][0])


@pytest.mark.parametrize(
    ("table", "row_count", "message"),
    [("hotels", 1, "knows inns, weather"), ("inns", MAX_PROVIDED_ROWS + 1, "at most")],
)
def test_an_invalid_result_is_refused(assistant, table, row_count, message):
    with pytest.raises(RowtalkError, match=message):
        assistant.session().provide_result(table, {}, [{"name": "inn_1"}] * row_count)


def test_the_state_stays_within_its_windows(assistant):
    session, manifest = assistant.session(), assistant.model.adapter.manifest
    for _ in range(manifest.search_window + 2):
        session.provide_result("inns", {}, DIALOGS[0].results["inns"])
        session.reply("where is it ? " * 5)
    assert len(session.state.history) == len(session.state.state_memory) == manifest.history_window
    assert len(session.state.searches) == manifest.search_window
