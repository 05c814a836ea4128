"""MultiWOZ 2.1 (Budzianowski et al. 2018), as the single-domain subset of Qin et al. 2020."""

import json
from collections.abc import Mapping

from rowtalk.export.corpora.benchmark_text import Fact, group_rows, order_cells, read_splits
from rowtalk.export.corpora.converted import ConvertedCorpus, build_entity_list
from rowtalk.export.corpora.sources import DDMN, SourceFile
from rowtalk.runtime.dialogs import Cells
from rowtalk.runtime.evaluation.metrics import ENTITIES_FILE

FILES = tuple(
    SourceFile(name, f"{DDMN}/MULTIWOZ2.1/{name}", blob_id)
    for name, blob_id in {
        "train.txt": "40549468e26c1055dd0edc00d607a3825bbf2d50",
        "dev.txt": "5f88dfbc85e3b48131908dcf602c4de7b1604f78",
        "test.txt": "69012c295ea29be5c4430d0c6728d08e28a59588",
        "global_entities.json": "678423fd004b753187c9d5c325f031d17af7cf10",
    }.items()
)

COLUMNS = ("name", "type", "food", "stars", "area", "pricerange", "address", "phone", "postcode", "choice", "ref")
DIALOG_WIDE_COLUMNS = ("choice", "ref")


def convert_corpus(files: Mapping[str, bytes]) -> ConvertedCorpus:
    entities = build_entity_list(json.loads(files["global_entities.json"]))
    return ConvertedCorpus(read_splits("multiwoz", files, _parse_rows), {ENTITIES_FILE: entities})


def _parse_rows(domain: str, facts: list[Fact]) -> list[Cells]:
    """Return one row for each venue, sorted by name, each with the dialog's `choice` and `ref`.

    As published, the rows leak the venue that the reply will name: it is listed twice, or lacks those two cells.
    """
    listed = group_rows(facts, "name", COLUMNS)
    dialog_wide = {column: row[column] for row in listed for column in DIALOG_WIDE_COLUMNS if column in row}
    by_name: dict[str, Cells] = {}
    for row in listed:
        by_name.setdefault(row["name"], dict(dialog_wide)).update(row)
    return [order_cells(by_name[name], COLUMNS) for name in sorted(by_name)]
