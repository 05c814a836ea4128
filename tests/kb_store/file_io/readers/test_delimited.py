import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from source_files import read_rows

from rowtalk.kb_store.errors import RowtalkError

CONTENT = "name,date,size,phone\nCafé,2027-03-04,4.50 km,01632 960114\nMill,2027-03-25,1200.5 km,+49 30 123\n"
EXPECTED = list(csv.reader(io.StringIO(CONTENT)))
VARIANTS = {
    "BOM and CRLF": "\ufeff" + CONTENT.replace("\n", "\r\n"),
    "tabs": CONTENT.replace(",", "\t"),
    "decimal commas": CONTENT.replace(",", ";").replace("4.50", "4,50").replace("1200.5", "1.200,5"),
    "declared delimiter": "sep=|\n" + CONTENT.replace(",", "|"),
    "title": "Places,,,\n" + CONTENT,
    "comment": "# exported, today\n" + CONTENT,
    "preamble": "Account:,12\nPeriod:,March\n\n" + CONTENT,
    "title and blank rows": "Places, by size\n,,,\n" + CONTENT.replace("\nMill", "\n\n,,,\nMill") + "\n",
    "totals": CONTENT + "Total,,1205 km,46210\n",
    "repeated header": CONTENT.replace("Mill", "name,date,size,phone\nMill"),
    "extra spaces": CONTENT.replace(",", " , ").replace("name", " NAME").replace("2 9", "2\u00a09"),
    "trailing delimiter": CONTENT.replace("\n", ",\n"),
    "text formula": CONTENT.replace("01632 960114", '="01632 960114"'),
    "unit in the header": CONTENT.replace(" km", "").replace("size", "Size (km)"),
    "unit row": CONTENT.replace(" km", "").replace("phone\n", "phone\n,-,km,\n"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_identically(tmp_path, variant):
    assert read_rows(tmp_path / "t.csv", VARIANTS[variant]) == EXPECTED


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("# of seats,name\nfour,Jade\ntwo,Pia\n", [["# of seats", "name"], ["four", "Jade"], ["two", "Pia"]]),
        ("name,food\n\nJade,Thai\n", [["name", "food"], ["Jade", "Thai"]]),
        ("word\nword\nother\n", [["word"], ["word"], ["other"]]),
        ("UnitPrice,Full Name\n1,a\n", [["UnitPrice", "full name"], ["1", "a"]]),
        ("t (c),t (f),size (m)\n0,32,big\n", [["t (c)", "t (f)", "size (m)"], ["0 C", "32 F", "big"]]),
    ],
)
def test_header_is_not_skipped_or_altered(tmp_path, content, expected):
    assert read_rows(tmp_path / "t.csv", content) == expected


@pytest.mark.parametrize(
    ("content", "line_number", "options", "expected_last_row"),
    [
        ("a,A \nx,y\n", 1, {"columns": ["a", "b"]}, ["x", "y"]),
        ("a,b,,\nv,w,x,y\np,q,r,s\n", 2, {"columns": list("abcd")}, list("pqrs")),
        ("a,\nv,w\nx,y\n", 2, {"columns": ["a", "b"]}, ["x", "y"]),
        ('a,b\nv,w\n"x,y\nz,z\n', 3, {"literal_quotes": True}, ["z", "z"]),
        ('a,b\n"v\nv",w\nx\n', 4, {"ragged": "pad"}, ["x", ""]),
        ("a,b\nv,w\nx,y,z\n", 3, {"ragged": "skip"}, ["v", "w"]),
        ("a,b\nv,w\nx,é\n".encode("cp1252"), 3, {"encoding": "cp1252"}, ["x", "é"]),
        ("a,b\nx,é\n".encode("utf-16"), 1, {"encoding": "utf-16"}, ["x", "é"]),
        ("a,b\nv,1\nTotal,1\n", 3, {"totals": "skip"}, ["v", "1"]),
        ("a,b\nv,1\nTotal,2\n", 3, {"totals": "keep"}, ["Total", "2"]),
        ("x,4 km\n", 1, {"header_line": 0, "columns": ["a", "b"]}, ["x", "4 km"]),
    ],
)
def test_error_names_the_line_and_the_option(tmp_path, content, line_number, options, expected_last_row):
    option = next(iter(options)).replace("_", "-")
    with pytest.raises(RowtalkError, match=f"t.csv, line {line_number}:.*--{option}"):
        read_rows(tmp_path / "t.csv", content)
    assert read_rows(tmp_path / "t.csv", **options)[-1] == expected_last_row


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header"),
        ("name\n" + "x" * 40_000, "line 2.*32,000 characters"),
        ("name\n" + "x" * 200_000, "32,000 characters"),
        ("name\n" + "x," * 700_000, "1,000,000 characters"),
        (",".join(f"c{number}" for number in range(16_000)), "line 1: there are 16,000 columns"),
    ],
    ids=lambda value: value[:20],
)
def test_limits(tmp_path, content, cause):
    with pytest.raises(RowtalkError, match=cause):
        read_rows(tmp_path / "t.csv", content)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.text('ab10,;"\n\t .=/-[]{}:', max_size=40), st.sampled_from(["t.csv", "t.json", "t.jsonl"]))
def test_any_text_is_read_or_rejected_in_one_line(tmp_path_factory, text, file_name):
    try:
        rows = read_rows(tmp_path_factory.getbasetemp() / file_name, text)
    except RowtalkError as error:
        assert "\n" not in str(error)
    else:
        assert len(set(map(len, rows))) == 1
