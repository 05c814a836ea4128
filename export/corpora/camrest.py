"""CamRest676 (Wen et al. 2016): finding a restaurant in Cambridge."""

import json
from collections.abc import Mapping

from rowtalk.export.corpora.benchmark_text import group_rows, read_splits
from rowtalk.export.corpora.converted import ConvertedCorpus, build_entity_list
from rowtalk.export.corpora.original_text import ARCHIVE, read_original_dialogs
from rowtalk.export.corpora.sources import CONVLAB, DDMN, SourceFile
from rowtalk.runtime.evaluation.metrics import ENTITIES_FILE

FILES = (
    *(
        SourceFile(name, f"{DDMN}/CamRest/{name}", blob_id)
        for name, blob_id in {
            "train.txt": "53ef9f5557a73ac1d444b689d23bd653e636d167",
            "dev.txt": "ba1300adcc734bc742ca416bb8e74fe79690cacb",
            "test.txt": "71cbdebb075939558ab4e776f252514b534b6d31",
            "camrest676-entities.json": "a75b54f357eba172f19e026ea6bce952b3e90830",
        }.items()
    ),
    SourceFile(ARCHIVE, f"{CONVLAB}/camrest/data.zip", "9d4c3adfbab93f9cfbe9ebc5ca34c57a3a2de480"),
)

TABLE = "restaurant"
COLUMNS = ("name", "address", "area", "food", "location", "phone", "pricerange", "postcode")


def convert_corpus(files: Mapping[str, bytes]) -> ConvertedCorpus:
    splits = read_splits("camrest", files, lambda _, facts: group_rows(facts, "poi", COLUMNS), domain=TABLE)
    by_type = json.loads(files["camrest676-entities.json"])
    return ConvertedCorpus(
        dialogs={**splits, **read_original_dialogs(files[ARCHIVE])},
        entity_lists={ENTITIES_FILE: build_entity_list({"name": by_type.pop("poi"), **by_type})},
    )
