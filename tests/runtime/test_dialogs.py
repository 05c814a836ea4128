import json
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowtalk.runtime import RowtalkError, dialogs
from rowtalk.runtime.dialogs import (
    Dialog,
    DialogError,
    Labels,
    Line,
    Search,
    Slot,
    Turn,
    format_dialog,
    parse_dialog,
    read_dialogs,
    read_lines,
    write_dialogs,
)

seeded = settings(max_examples=100, derandomize=True, database=None, deadline=None)


def parse_line(content):
    return parse_dialog(Line(Path("d.jsonl"), 7, content if isinstance(content, bytes) else content.encode()))


def test_every_field_survives_a_round_trip(tmp_path):
    turn = Turn(
        user="où est\u2028Zephra?",
        system="",
        entities=("zephra",),
        commands=("find places",),
        expect=("Zephra", ("4 miles", "four miles")),
        reject=(),
        status="no_match",
        action="navigate",
        action_values=("Zephra",),
        results=(Search("places", {"type": "cafe"}, [{"name": "Zephra"}]),),
        position=(45.76, 4.84),
        answer="no",
        rows=(("a", 1, 2.5, None),),
        labels=Labels((Slot("poi", "Zephra", 7, 13), Slot("area", "north")), ("address",)),
    )
    written = [
        Dialog(
            "a", (turn,), kb={"places": []}, domain="d", kind="k", now=datetime(2027, 3, 1, 7), defaults={"a.b": "c"}
        ),
        Dialog("b", (Turn("hi"),), results={}),
    ]
    write_dialogs(tmp_path / "d.jsonl", written)
    assert list(read_dialogs(tmp_path / "d.jsonl")) == written


def test_only_turns_and_user_are_needed_and_written():
    dialog = parse_line('{"turns": [{"user": "hi", "note": "mine"}], "owner": "qa"}')
    assert json.loads(format_dialog(dialog)) == {"id": "d.jsonl:7", "turns": [{"user": "hi"}]}
    assert not dialog.turns[0].checked
    assert parse_line('{"turns": [{"user": "hi", "expect": []}]}').turns[0].checked


def test_numbers_and_nulls_in_rows_become_text():
    assert parse_line('{"turns": [], "kb": {"t": [{"a": 0, "b": 2.5, "c": null}]}}').kb == {
        "t": [{"a": "0", "b": "2.5", "c": ""}]
    }


def test_a_byte_order_mark_and_blank_lines_are_ignored(tmp_path):
    path = tmp_path / "d.jsonl"
    path.write_bytes(b'\xef\xbb\xbf{"turns": []}\r\n\r\n{"turns": []}')
    assert [dialog.id for dialog in read_dialogs(path)] == ["d.jsonl:1", "d.jsonl:3"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"turns": [', "one JSON object on one line"),
        (b'{"turns": [{"user": "caf\xe9"}]}', "UTF-8"),
        ('{"turns": [{"user": "\\ud800"}]}', "one JSON object"),
        ("[]", "Expected `object`"),
        ('{"a":' * 100_000, "nested too deeply"),
        ("{}", "missing required field `turns`"),
        ('{"turns": [{"user": "a"}, {}]}', "`user` - at `$.turns[1]`"),
        ('{"turns": [{"user": "a", "expect": "b"}]}', "got `str` - at `$.turns[0].expect`"),
        ('{"turns": [{"user": "a", "expect": [" "]}]}', "$.turns[0].expect[0]"),
        ('{"turns": [{"user": "a", "reject": [[]]}]}', "length >= 1"),
        ('{"turns": [{"user": "a", "answer": true}]}', "$.turns[0].answer"),
        ('{"turns": [{"user": "a", "rows": [1]}]}', "$.turns[0].rows[0]"),
        ('{"turns": [{"user": "a", "rows": [[1], [1, 2]]}]}', "same number of cells"),
        ('{"turns": [{"user": "a", "position": [1]}]}', "$.turns[0].position"),
        ('{"turns": [{"user": "a", "action": "none", "action_values": ["b"]}]}', "contradicts"),
        ('{"turns": [{"user": "a", "expects": ["b"]}]}', 'did you mean "expect"'),
        ('{"turns": [{"user": "a"}], "expect": ["b"]}', "belongs in a turn"),
        ('{"turns": [{"user": "a", "status": "fine"}]}', "$.turns[0].status"),
        ('{"turns": [], "now": "noon"}', "ISO"),
        ('{"turns": [], "kb": {"t": {"a": 1}}}', "Expected `array`"),
        ('{"turns": [], "kb": {}, "results": {}}', "not both"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_an_invalid_line_is_reported_with_its_cause(content, cause):
    with pytest.raises(DialogError) as raised:
        parse_line(content)
    assert str(raised.value).startswith("d.jsonl:7: ")
    assert cause in str(raised.value)


def test_an_overlong_line_is_refused_and_the_next_keeps_its_number(tmp_path, monkeypatch):
    monkeypatch.setattr(dialogs, "MAX_LINE_BYTES", 20)
    path = tmp_path / "d.jsonl"
    path.write_text("x" * 100 + '\n{"turns": []}\n')
    long, short = read_lines(path)
    with pytest.raises(DialogError, match="at most"):
        parse_dialog(long)
    assert parse_dialog(short).id == "d.jsonl:2"


def test_a_missing_file_is_one_error(tmp_path):
    with pytest.raises(RowtalkError, match=r"nope\.jsonl"):
        list(read_dialogs(tmp_path / "nope.jsonl"))


any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["t", "rows", "inform"]), inner),
    max_leaves=4,
)


@seeded
@given(
    st.dictionaries(st.sampled_from(["id", "kb", "results", "now", "defaults"]), any_json, max_size=1),
    st.dictionaries(
        st.sampled_from(["user", "expect", "status", "results", "labels", "rows", "position"]), any_json, max_size=1
    ),
)
def test_any_json_is_refused_or_survives_a_round_trip(dialog_fields, turn_fields):
    try:
        dialog = parse_line(json.dumps({**dialog_fields, "turns": [{"user": "hi", **turn_fields}]}))
    except DialogError:
        return
    assert parse_line(format_dialog(dialog)) == dialog


def test_a_file_saved_by_version_0_1_opens_whole():
    path = Path(__file__).parents[1] / "fixtures" / "dialog-0.1.jsonl"
    (dialog,) = read_dialogs(path)
    assert len(dialog.turns) == 5 and json.loads(format_dialog(dialog)) == json.loads(path.read_text())
