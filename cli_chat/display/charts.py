"""A horizontal bar chart that fits a given width."""

from collections.abc import Sequence
from typing import NamedTuple

from rowtalk.cli_chat.display.tables import MARGIN, MIN_TRUNCATED_WIDTH
from rowtalk.cli_chat.display.text import StyledLine, fit_text, measure_width

MIN_BAR_WIDTH = 8
MAX_BAR_WIDTH = 40
_EIGHTHS = ("", "▏", "▎", "▍", "▌", "▋", "▊", "▉")


class Bar(NamedTuple):
    label: str
    value: float
    formatted_value: str


def draw_bar_chart(bars: Sequence[Bar], value_range: tuple[float, float], width: int) -> list[StyledLine] | None:
    """Bars start at zero, and `value_range` sets their scale. Returns None if `width` is too small."""
    value_width = max(measure_width(bar.formatted_value) for bar in bars)
    available = width - value_width - 3 * len(MARGIN)
    label_width = max(measure_width(bar.label) for bar in bars)
    label_width = min(label_width, max(MIN_TRUNCATED_WIDTH, available // 2))
    bar_width = min(MAX_BAR_WIDTH, available - label_width)
    if bar_width < MIN_BAR_WIDTH:
        return None
    low, high = min(0, value_range[0]), max(0, value_range[1])
    span = high / 2 - low / 2  # halved, so that it cannot overflow
    scale_width = bar_width - (low < 0)  # rounding the axis offset may take a column

    def get_length(value: float) -> float:
        return abs(value) / 2 / span * scale_width if span else 0

    axis_offset = round(get_length(low))
    lines: list[StyledLine] = []
    for label, value, formatted_value in bars:
        if value < 0:
            blocks = ("█" * round(get_length(value)) or "▕").rjust(axis_offset)
        else:
            whole, eighths = divmod(max(round(8 * get_length(value)), value > 0), 8)
            blocks = " " * axis_offset + "█" * whole + _EIGHTHS[eighths]
        cells = ["", fit_text(label, label_width), fit_text(formatted_value, value_width, align_right=True), ""]
        lines.append([("", MARGIN.join(cells)), ("bar", blocks)])
    return lines
