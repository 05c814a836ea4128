"""The `rows` check: whether some choice of a result's columns equals the expected rows, as a set."""

from collections.abc import Hashable, Sequence

from rowtalk.kb_store.parsing.quantities import read_quantity

type Rows = Sequence[Sequence[object]]

_SIGNIFICANT_DIGITS = 9


def contains_rows(actual: Rows, expected: Rows) -> bool:
    """Numbers compare by value, also if one side stores them as text, and NULL equals an empty cell."""
    if not actual or not expected:
        return not actual and not expected
    actual_columns, expected_columns = (
        [tuple(map(_normalize_cell, column)) for column in zip(*rows, strict=True)] for rows in (actual, expected)
    )
    return _match_columns([*dict.fromkeys(actual_columns)], expected_columns, [])


def _match_columns(
    actual: list[tuple[Hashable, ...]], expected: list[tuple[Hashable, ...]], chosen: list[tuple[Hashable, ...]]
) -> bool:
    """Extend `chosen` by one column at a time, while its rows equal those of the leading expected columns."""
    if len(chosen) == len(expected):
        return True
    expected_rows = set(zip(*expected[: len(chosen) + 1], strict=True))
    return any(
        set(zip(*chosen, column, strict=True)) == expected_rows and _match_columns(actual, expected, [*chosen, column])
        for column in actual
    )


def _normalize_cell(value: object) -> Hashable:
    if isinstance(value, str) and (quantity := read_quantity(value)) and not quantity.label:
        value = quantity.amount
    if isinstance(value, int | float):
        return value if value % 1 == 0 else float(f"{value:.{_SIGNIFICANT_DIGITS}g}")
    return "" if value is None else str(value)
