from datetime import datetime, time, timedelta

import openpyxl
import pytest
from source_files import read_rows, read_source

from rowtalk.kb_store.errors import RowtalkError

FORMATTED_CELLS = [
    (datetime(2027, 3, 4), "d/m/yy", "2027-03-04"),
    (time(9, 30), "h:mm", "09:30"),
    (timedelta(hours=25.5), "[h]:mm", "25:30"),
    (-4.5, '"$"#,##0.00_);("$"#,##0.00)', "-$4.50"),
    (4.5, "#,##0.00\\ [$€-407]", "4.50 €"),
    (2134, "00000", "02134"),
    (5550134, "000\\-0000", "555-0134"),
    (2025550134, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(202) 555-0134"),
    (0.07, "0%", "7%"),
    (1.25, '0.0" km"', "1.25 km"),
    (1500, '0.0,"k"', "1500"),
    (0.5, "# ?/?", "0.5"),
    (1.234, "General", "1.234"),
    (3.0, "General", "3"),
    ("a_x000D_\nb", "General", "a\nb"),
]


def save_workbook(directory, rows, merged_ranges=()):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for merged_range in merged_ranges:
        workbook.active.merge_cells(merged_range)
    workbook.save(directory / "t.xlsx")
    return directory / "t.xlsx"


def test_cells_are_read_as_displayed(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("Data")
    for column, (value, number_format, _) in enumerate(FORMATTED_CELLS, start=2):
        sheet.cell(1, column, f"c{column}")
        sheet.cell(2, column, value).number_format = number_format
    workbook.save(tmp_path / "t.xlsx")
    assert read_rows(tmp_path / "t.xlsx", decimal="comma")[1] == [expected for _, _, expected in FORMATTED_CELLS]


def test_merged_cells_repeat_their_value(tmp_path):
    rows = [["Opening hours"], ["town", "am", "pm"], ["Lyon", "open", "shut"], [None, "shut"], ["Total", None, 2]]
    path = save_workbook(tmp_path, rows, ["A1:C1", "A3:A4", "B4:C4", "A5:B5"])
    assert read_rows(path) == [["town", "am", "pm"], ["Lyon", "open", "shut"], ["Lyon", "shut", "shut"]]


def test_formula_without_a_saved_result_is_rejected(tmp_path):
    with pytest.raises(RowtalkError, match="row 2: the formula in B2 has no saved result"):
        read_rows(save_workbook(tmp_path, [["a", "b"], [2, "=A2*2"]]))


def test_error_cells_are_empty_and_reported(tmp_path):
    rows, notes = read_source(save_workbook(tmp_path, [["a", "b"], ["x", "#DIV/0!"]]))
    assert rows[1] == ["x", ""]
    assert "#DIV/0! in B2" in notes[0]


def test_other_content_is_rejected(tmp_path):
    with pytest.raises(RowtalkError, match="not an xlsx"):
        read_rows(tmp_path / "t.xlsx", "name\nx\n")
