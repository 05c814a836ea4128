import struct
import zlib
from pathlib import Path

import pytest
from msgspec.structs import replace
from response_support import OTHER_TABLES, ROLE_TABLES, Conversation

from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.query.notation import format_statement
from rowtalk.runtime.tracking import dumps
from rowtalk.runtime.tracking.dumps import read_dump, write_dump
from rowtalk.runtime.tracking.migration.commands import parse_command
from rowtalk.runtime.tracking.migration.manifest import convert_legacy_manifest
from rowtalk.runtime.tracking.state import DialogState

FIXTURES = Path(__file__).parents[2] / "fixtures"  # written by rowtalk 0.1 on the rows of ROLE_TABLES


@pytest.fixture
def conversation():
    with Conversation(ROLE_TABLES) as conversation:
        yield conversation


def restore_state(conversation, dump=None):
    conversation.state = read_dump(dump or write_dump(conversation.state), conversation.context)


def pack_dump(payload, version=2):
    return struct.pack("<8sH16s", b"rowtalk\0", version, b"") + zlib.compress(payload)


@pytest.mark.parametrize(("seconds", "is_confirmed"), [(60, True), (121, False)])
def test_pending_question_keeps_its_expiry_across_a_dump(conversation, seconds, is_confirmed):
    conversation.run('cancel where event = "dentist"')
    conversation.advance_clock(seconds)
    restore_state(conversation)
    assert conversation.send("yes").wrote == is_confirmed


def test_undo_works_across_a_dump(conversation):
    original = conversation.get_events()
    conversation.send("cancel it \ud800", 'cancel where event = "dentist"')
    conversation.send("yes")
    restore_state(conversation)
    assert conversation.send("undo", "undo").wrote
    assert conversation.get_events() == original


def test_dump_cannot_write_to_another_table(conversation):
    conversation.run('cancel where event = "dentist"')
    pending = conversation.state.pending
    conversation.state = replace(
        conversation.state, pending=replace(pending, plan=replace(pending.plan, table="places"))
    )
    restore_state(conversation)
    assert conversation.state.pending is None


def test_entries_about_missing_tables_are_forgotten(conversation):
    conversation.run("select * from places")
    with Conversation(OTHER_TABLES) as other:
        assert read_dump(write_dump(conversation.state), other.context).entries == ()


@pytest.mark.parametrize(
    "dump",
    [b"x", write_dump(DialogState(3))[:-2], write_dump(DialogState(3)) + b"x", pack_dump(b'{"turn": "3"}'),
     pack_dump(b"[" * 200_000), pack_dump(b"\xff"), pack_dump(b"{}", 0), pack_dump(b"[1]\n", 1),
     pack_dump(b"{}" + b" " * dumps.MAX_PAYLOAD_BYTES)],
    ids=range(9),
)  # fmt: skip
def test_damaged_dump_is_refused(conversation, dump):
    with pytest.raises(RowtalkError, match="damaged"):
        read_dump(dump, conversation.context)


def test_newer_format_is_refused_with_both_versions(conversation):
    with pytest.raises(RowtalkError, match="format 3 and this rowtalk reads up to 2"):
        read_dump(pack_dump(b"{}", 3), conversation.context)


def test_format_1_dump_keeps_its_words_queries_and_rows(conversation):
    restore_state(conversation, (FIXTURES / "session-format-1-lookups.bin").read_bytes())
    state = conversation.state
    assert (state.turn, state.utterances[-1]) == (3, "what's the address of the second one?")
    assert state.last_reply.text == "Nonna Pia is at 83 Kiln Street."
    assert format_statement(state.entries[0].statement) == (
        'select * from weather where location = "Averly" and date = "2027-03-02" check condition = "rain"'
    )
    assert conversation.run("select phone from restaurants where #1").text.endswith("01632 960502.")


def test_pending_question_of_a_format_1_dump_has_lapsed(conversation):
    restore_state(conversation, (FIXTURES / "session-format-1-pending.bin").read_bytes())
    restore_state(conversation)
    assert "expired" in conversation.send("yes").text
    assert len(conversation.get_events()) == 4
    assert conversation.run("navigate * from places where #1@1").text == "Heading to Voltara at 18 Millrace Road."


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ('find places type = "pharmacy" distance < "3 miles" order distance up skip 1 show address',
         'select address from places where type = "pharmacy" and distance < "3 miles"'
         " order by distance limit 1 offset 1"),
        ('find weather location = default date = "2027-03-05" check condition = "rain"',
         'select * from weather where location = default and date = "2027-03-05" check condition = "rain"'),
        ('find restaurants food = "Thai" area = north food = "Greek" list',
         'list * from restaurants where food = "Thai" or food = "Greek" and area = "north"'),
        ('count restaurants price != "expensive"', 'select count(*) from restaurants where price != "expensive"'),
        ('navigate places name = "Voltara"', 'navigate * from places where name = "Voltara"'),
        ('add events set event = "haircut" set date = "2027-03-04" set time = "4 pm"',
         'add title "haircut" when "2027-03-04" when "4 pm"'),
        ('move events event = "dentist" set time = "2 pm"', 'change where event = "dentist" set when "2 pm"'),
        ("cancel events date >= now order date up", 'cancel where date >= "now" order by date limit 1'),
        ("refuse", "decline"),
        ("cancel where #1", "cancel where #1"),
    ],
)  # fmt: skip
def test_released_commands_convert_to_statements(conversation, command, expected):
    assert format_statement(parse_command(command, conversation.context.catalog)) == expected


@pytest.mark.parametrize(
    "command", ["", "find", "find boats", "find places size = 1", 'find places "', "find places up"]
)
def test_invalid_command_is_refused(conversation, command):
    with pytest.raises(RowtalkError):
        parse_command(command, conversation.context.catalog)


def test_released_manifest_converts_to_a_schema_file():
    columns = [
        {"name": "category", "kind": "category", "label": "kind", "ranks": [["groceries"], ["rent"]]},
        {"name": "amount", "kind": "number", "label": "amount", "ranks": []},
    ]
    manifest = {
        "schema": {"tables": [{"name": name, "label": "bill", "columns": columns} for name in ("expenses", "absent")]},
        "synonyms": [["expenses", "category", ["groceries"], ["food"]]],
    }
    with Conversation(OTHER_TABLES) as conversation:
        catalog = build_catalog(conversation.kb.schema, convert_legacy_manifest(manifest))
    table = catalog.tables["expenses"]
    assert (table.label, table.name_columns, table.columns["category"].label) == ("bill", ("category",), "kind")
    assert table.columns["category"].ranks == (("groceries",), ("rent",))
    assert catalog.value_synonyms["food"] == (("expenses", "category", ("groceries",)),)
    with pytest.raises(RowtalkError, match="no valid schema"):
        convert_legacy_manifest({})
