"""Statistics of one source column, collected batch by batch, from which its locale is inferred."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from rowtalk.kb_store.file_io.cell_shapes import SEPARATOR, Shape, classify_shape, get_date_spans, get_shape_text
from rowtalk.kb_store.parsing.dates import read_date
from rowtalk.kb_store.parsing.units import find_unit

# "dmy" and "mdy": valid in that order only. "either": a different date in each. "same": the same date in both.
type DateEvidence = Literal["dmy", "mdy", "either", "same", "invalid", "unknown century"]

_HEADER_WITH_UNIT = re.compile(r"(.+?) ?[(\[](?:in )?([^()\[\]]+)[)\]]")
_TEXT_SHAPE_THRESHOLD = 200  # distinct text shapes after which a column of mostly text is not profiled further


class Example(NamedTuple):
    line_number: int
    cell: str


class ColumnProfile:
    def __init__(self, header: str, latest_year: int | None) -> None:
        match = _HEADER_WITH_UNIT.fullmatch(header)
        self.header = header
        self.name, self.unit = (match[1], match[2]) if match and find_unit(match[2].lower()) else (header, "")
        self.shape_examples: dict[Shape, Example] = {}  # the first cell of each shape
        self.date_examples: dict[DateEvidence, Example] = {}
        self.has_other_digits = False  # a text cell contains a digit
        self._latest_year = latest_year
        self._date_texts: set[str] = set()  # those already parsed
        self._cell_counts: Counter[Shape] = Counter()
        self._text_shapes: set[str] = set()  # counted once each, so that a placeholder such as "n/a" weighs little

    def add_batch(self, line_numbers: Sequence[int], cells: Sequence[str], joined_cells: str) -> None:
        if len(self._text_shapes) > max(_TEXT_SHAPE_THRESHOLD, 4 * self._cell_counts.total()):
            return
        shape_texts = get_shape_text(joined_cells).split(SEPARATOR)
        date_spans = {}
        for shape_text, count in Counter(shape_texts).items():
            if not shape_text:
                continue
            shape = classify_shape(shape_text)
            if shape not in self.shape_examples:
                index = shape_texts.index(shape_text)
                self.shape_examples[shape] = Example(line_numbers[index], cells[index])
            if shape is Shape.TEXT:
                self._text_shapes.add(shape_text)
                self.has_other_digits |= "0" in shape_text or "1" in shape_text
            else:
                self._cell_counts[shape] += count
                if shape in (Shape.DATE, Shape.DATE_OR_CODE):
                    date_spans[shape_text] = get_date_spans(shape_text)[0]
        if date_spans:
            for line_number, cell, shape_text in zip(line_numbers, cells, shape_texts, strict=True):
                if shape_text in date_spans and (date_text := cell[date_spans[shape_text]]) not in self._date_texts:
                    self._date_texts.add(date_text)
                    for evidence in self._get_date_evidence(date_text):
                        self.date_examples.setdefault(evidence, Example(line_number, cell))

    def has_majority(self, shapes: Iterable[Shape]) -> bool:
        count = sum(self._cell_counts[shape] for shape in shapes)
        return count > 0 and 2 * count >= self._cell_counts.total() + len(self._text_shapes)

    def _get_date_evidence(self, cell: str) -> list[DateEvidence]:
        evidence: list[DateEvidence] = []
        candidates = read_date(cell, latest_year=self._latest_year)[0]
        if not candidates and (candidates := read_date(cell, latest_year=2099)[0]):
            evidence.append("unknown century")
        if len(candidates) == 2:
            return [*evidence, "same" if candidates["dmy"] == candidates["mdy"] else "either"]
        return [*evidence, *candidates] or ["invalid"]
