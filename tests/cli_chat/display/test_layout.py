"""Tables, charts and wrapped lines fit the terminal's width."""

from hypothesis import given, settings
from hypothesis import strategies as st

from rowtalk.cli_chat.display.charts import Bar, draw_bar_chart
from rowtalk.cli_chat.display.tables import DisplayColumn, draw_table
from rowtalk.cli_chat.display.text import get_plain_text, measure_width, wrap_line

seeded = settings(max_examples=60, derandomize=True, database=None, deadline=None)
texts = st.text("ab 東京e\u0301", max_size=40)
widths = st.integers(4, 100)


def get_texts(lines):
    return list(map(get_plain_text, lines))


def test_wide_characters_align_and_numbers_are_never_truncated():
    columns = [
        DisplayColumn("name", ["東京タワーの展望台と土産物店", "Cafe\u0301"]),
        DisplayColumn("n", ["1,234,567,890,123,456", "7"], is_numeric=True),
        DisplayColumn("note", ["x", "y"]),
    ]
    assert get_texts(draw_table(columns, 40))[2:] == [
        "  東京タワーの展…  1,234,567,890,123,456",
        "  Cafe\u0301                                 7",
        "  Not shown: note",
    ]


def test_negative_bars_extend_left_of_the_axis():
    bars = [Bar("loss", -5, "-5"), Bar("none", 0, "0"), Bar("gain", 10, "10")]
    assert get_texts(draw_bar_chart(bars, (-5, 10), 28)) == [
        "  loss  -5  █████",
        "  none   0       ",
        "  gain  10       ██████████",
    ]


def test_a_line_wraps_at_spaces_and_keeps_its_styles():
    assert wrap_line([("", "It is at "), ("copied", "44 Kestrel Road"), ("", ".")], 12) == [
        [("", "It is at "), ("copied", "44")],
        [("copied", "Kestrel")],
        [("copied", "Road"), ("", ".")],
    ]


@seeded
@given(st.lists(st.builds(DisplayColumn, texts, st.tuples(texts, texts), st.booleans()), min_size=1), widths)
def test_any_table_fits(columns, width):
    assert max(map(measure_width, get_texts(draw_table(columns, width)))) <= width


@seeded
@given(st.lists(st.builds(Bar, texts, st.floats(allow_nan=False, allow_infinity=False), texts), min_size=1), widths)
def test_any_chart_fits_or_is_not_drawn(bars, width):
    values = [bar.value for bar in bars]
    lines = draw_bar_chart(bars, (min(values), max(values)), width)
    assert lines is None or max(map(measure_width, get_texts(lines))) <= width
