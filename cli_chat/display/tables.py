"""A table that fits a given width."""

from collections.abc import Sequence
from dataclasses import dataclass

from rowtalk.cli_chat.display.text import StyledLine, create_line, fit_text, measure_width

MARGIN = "  "  # before each column
MIN_TRUNCATED_WIDTH = 14


@dataclass(frozen=True, slots=True)
class DisplayColumn:
    """`header` and `cells` hold no control characters."""

    header: str
    cells: Sequence[str]
    is_numeric: bool = False

    @property
    def full_width(self) -> int:
        return max(1, *map(measure_width, [self.header, *self.cells]))

    @property
    def min_width(self) -> int:
        """A number is never truncated, because its prefix reads as another number."""
        number_width = max(map(measure_width, self.cells), default=0) if self.is_numeric else 0
        return max(number_width, min(self.full_width, MIN_TRUNCATED_WIDTH))


def draw_table(columns: Sequence[DisplayColumn], width: int) -> list[StyledLine]:
    """Truncate the widest columns first, and then omit the last ones."""
    widths = _allocate_widths(columns, width)

    def format_row(cells: Sequence[str]) -> str:
        fitted = (
            fit_text(cell, cell_width, align_right=column.is_numeric)
            for cell, cell_width, column in zip(cells, widths, columns, strict=False)
        )
        return (MARGIN + MARGIN.join(fitted)).rstrip()

    lines = [
        create_line(format_row([column.header for column in columns]), "heading"),
        create_line(format_row(["─" * cell_width for cell_width in widths]), "muted"),
        *(create_line(format_row(row)) for row in zip(*(column.cells for column in columns), strict=True)),
    ]
    if omitted := columns[len(widths) :]:
        note = f"{MARGIN}Not shown: {', '.join(column.header for column in omitted)}"
        lines.append(create_line(fit_text(note, width).rstrip(), "muted"))
    return lines


def _allocate_widths(columns: Sequence[DisplayColumn], width: int) -> list[int]:
    """Return the widths of as many leading columns as fit, and of at least one."""
    widths: list[int] = []
    for column in columns:
        if sum(widths) + column.min_width + len(MARGIN) * (len(widths) + 1) > width:
            break
        widths.append(column.min_width)
    if not widths:
        return [max(1, width - len(MARGIN))]
    full_widths = [column.full_width for column in columns[: len(widths)]]
    for _ in range(width - sum(widths) - len(MARGIN) * len(widths)):
        if truncated := [index for index, full_width in enumerate(full_widths) if widths[index] < full_width]:
            widths[min(truncated, key=widths.__getitem__)] += 1
    return widths
