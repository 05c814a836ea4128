import pytest
from source_files import read_rows, read_source

from rowtalk.kb_store.errors import RowtalkError


def read_column(directory, cells, header="value", delimiter=",", other="x", **options):
    content = f"{header}{delimiter}other\n" + "".join(f'"{cell}"{delimiter}"{other}"\n' for cell in cells)
    return [row[0] for row in read_rows(directory / "t.csv", content, **options)[1:]]


@pytest.mark.parametrize(
    ("cells", "context", "expected"),
    [
        (["04/03/2027", "25/03/2027", "tbd"], {}, ["2027-03-04", "2027-03-25", "tbd"]),
        (["3/4/25", "3/25/99"], {}, ["2025-03-04", "1999-03-25"]),
        (["03.04.2027", "03.25.2027"], {}, ["2027-03-04", "2027-03-25"]),
        (["03/04/2027"], {"other": "25/03/2027"}, ["2027-04-03"]),
        (["25.03.25"], {"header": "due date"}, ["2025-03-25"]),
        (["March 4, 2027 9:30 PM", "25-Mar-25"], {}, ["2027-03-04 9:30 PM", "2025-03-25"]),
        (["4 Oct 2027 at 9:30", "25/03/2027, 10:00:05"], {}, ["2027-10-04 9:30", "2027-03-25 10:00:05"]),
        (["46450", "20270325"], {"header": "date"}, ["2027-03-04", "2027-03-25"]),
        (["4,5 km", "1.250 km", "n/a"], {}, ["4.5 km", "1250 km", "n/a"]),
        (["4,50", "-1,250"], {"delimiter": ";"}, ["4.50", "-1.250"]),
        (["45,764"], {"delimiter": ";", "other": "4,5"}, ["45.764"]),
        (["-4", "5"], {"header": "price ($)"}, ["-$4", "$5"]),
    ],
)
def test_unambiguous_column_is_converted(tmp_path, cells, context, expected):
    assert read_column(tmp_path, cells, **context) == expected


@pytest.mark.parametrize(
    ("cells", "context"),
    [
        (["1.250 km", "2.125 km"], {"other": "8,10"}),
        (["8,10", "10,12"], {}),
        (["8,10", "10,12"], {"delimiter": ";", "other": "1.5"}),
        (["1,250", "12,000"], {}),
        (["1.2.10", "2.4.11", "3.0.12"], {}),
        (["20-11-45", "30-10-12", "40-47-84"], {}),
        (["46450", "20270325"], {"header": "date code"}),
        (["2027-03-04T09:30:00Z", "2027-03-05"], {}),
        (["call", "write", "03/04/2027"], {}),
        (["03/04/2027"], {"keep": ["value"]}),
        (["4,5 km"], {"keep": ["*"]}),
    ],
)
def test_column_is_unchanged(tmp_path, cells, context):
    assert read_column(tmp_path, cells, **context) == cells


@pytest.mark.parametrize(
    ("cells", "context", "options", "expected"),
    [
        (["03/04/2027"], {}, {"dates": "mdy"}, ["2027-03-04"]),
        (["03.04.2027"], {}, {"dates": "dmy"}, ["2027-04-03"]),
        (["1.2.10", "2.4.11"], {}, {"keep": ["value"]}, ["1.2.10", "2.4.11"]),
        (["3/25/55", "3/25/05"], {}, {"latest_year": 2027}, ["1955-03-25", "2005-03-25"]),
        (["1,234"], {"delimiter": ";"}, {"decimal": "comma"}, ["1.234"]),
        (["1.250"], {"delimiter": ";", "other": "8,10"}, {"decimal": "point"}, ["1.250"]),
        (["1.250"], {"other": "4,5 km"}, {"decimal": "comma"}, ["1250"]),
        (["1,250", "4,5"], {}, {"decimal": "comma"}, ["1.250", "4.5"]),
    ],
)
def test_ambiguous_column_requires_an_option(tmp_path, cells, context, options, expected):
    with pytest.raises(RowtalkError, match=f"line 2: .*--{next(iter(options)).replace('_', '-')}"):
        read_column(tmp_path, cells, **context)
    assert read_column(tmp_path, cells, **context, **options) == expected


def test_date_order_option_must_fit_every_cell(tmp_path):
    with pytest.raises(RowtalkError, match=r"line 3: '25/03/2027' does not fit"):
        read_column(tmp_path, ["03/04/2027", "25/03/2027"], dates="mdy")


def test_evidence_in_a_later_batch_applies_to_all_rows(tmp_path):
    rows, notes = read_source(tmp_path / "t.csv", "day\n" + "03/04/2027\n" * 2500 + "03/25/2027\nsoon\n")
    assert rows[1:] == [["2027-03-04"]] * 2500 + [["2027-03-25"], ["soon"]]
    assert "'soon' (line 2503) is not a date" in notes[-1]
