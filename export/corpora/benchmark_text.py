"""The text format of the three benchmarks.

Blank lines separate dialogs, `#domain#` starts one, a line that starts with 0 is a fact of its KB,
and a turn is `N user<TAB>reply<TAB>gold entities`.
"""

import ast
from collections.abc import Callable, Mapping, Sequence

from rowtalk.export.corpora.converted import SPLITS
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.runtime.dialogs import Cells, Dialog, Turn

Fact = list[str]  # its last two tokens are a relation and its object
RowReader = Callable[[str, list[Fact]], list[Cells]]  # a domain and its facts -> rows


def read_splits(
    corpus: str, files: Mapping[str, bytes], read_rows: RowReader, domain: str = ""
) -> dict[str, list[Dialog]]:
    """`domain` is for a corpus whose dialogs do not name theirs."""
    splits: dict[str, list[Dialog]] = {}
    for split in SPLITS:
        splits[split] = []
        for number, lines in enumerate(_split_dialogs(files[f"{split}.txt"]), start=1):
            try:
                splits[split].append(_parse_dialog(f"{corpus}-{split}-{number}", lines, read_rows, domain))
            except (ValueError, SyntaxError, LookupError, TypeError) as error:
                raise RowtalkError(f"dialog {number} of {split}.txt is not in the format of {corpus}") from error
    return splits


def _split_dialogs(content: bytes) -> list[list[str]]:
    """Return the lines of each dialog."""
    dialogs: list[list[str]] = [[]]
    for line in content.decode("utf-8").splitlines():
        if line.strip():
            dialogs[-1].append(line)
        else:
            dialogs.append([])
    return [lines for lines in dialogs if lines]


def group_rows(facts: list[Fact], heading: str, columns: Sequence[str]) -> list[Cells]:
    """Start a new row at each fact whose relation is `heading`. That fact's object goes in the first column."""
    rows: list[Cells] = []
    for *_, relation, value in facts:
        if relation == heading:
            rows.append({columns[0]: value})
        else:
            rows[-1][relation] = value
    return [order_cells(row, columns) for row in rows]


def order_cells(row: Cells, columns: Sequence[str]) -> Cells:
    return {column: row[column] for column in sorted(row, key=columns.index)}


def _parse_dialog(dialog_id: str, lines: list[str], read_rows: RowReader, domain: str) -> Dialog:
    facts, turns = [], []
    for line in lines:
        number, _, rest = line.partition(" ")
        if line.startswith("#"):
            domain = line.strip("# ")
        elif number == "0":
            facts.append(rest.split())
        else:
            user, system, entities = rest.split("\t")
            turns.append(Turn(user, system, tuple(ast.literal_eval(entities))))
    return Dialog(dialog_id, tuple(turns), results={domain: read_rows(domain, facts)}, domain=domain)
