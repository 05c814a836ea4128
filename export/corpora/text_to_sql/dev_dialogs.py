"""Writes the dev sets as dialog files for `rowtalk replay`."""

import json
from pathlib import Path

from rowtalk.export.corpora.text_to_sql.loaders import (
    GoldTurn,
    Source,
    get_database_path,
    read_gold_dialogs,
    unpack_databases,
)
from rowtalk.export.corpora.text_to_sql.scenarios import NOW
from rowtalk.export.corpora.text_to_sql.sql_reader import repair_sql
from rowtalk.kb_store.errors import RowtalkError
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.query.result import MAX_RESULT_ROWS


def write_dev_dialogs(corpus_directory: Path, data_directory: Path, source: Source) -> list[Path]:
    """Write `eval/SOURCE/DATABASE.jsonl` in `data_directory`, and return the paths.

    A turn has the check `rows` if its gold SQL returns 1 to 1,000 rows.
    """
    unpack_databases(corpus_directory, data_directory)
    output_directory = data_directory / "eval" / source
    output_directory.mkdir(parents=True, exist_ok=True)
    paths = []
    for database, gold_dialogs in read_gold_dialogs(corpus_directory, source, "dev").items():
        with KnowledgeBase.open(data_directory / get_database_path(database), read_only=True) as kb:
            dialogs = [
                {
                    "id": f"{source}-{database}-{index}",
                    "now": NOW.isoformat(timespec="minutes"),
                    "turns": [_create_turn(gold, kb) for gold in gold_turns],
                }
                for index, gold_turns in enumerate(gold_dialogs)
            ]
        paths.append(output_directory / f"{database}.jsonl")
        paths[-1].write_text("".join(json.dumps(dialog, ensure_ascii=False) + "\n" for dialog in dialogs), "utf-8")
    return paths


def _create_turn(gold: GoldTurn, kb: KnowledgeBase) -> dict[str, object]:
    try:
        rows = kb.execute(repair_sql(gold.query), max_rows=MAX_RESULT_ROWS + 1)
    except RowtalkError:
        rows = []
    return {"user": gold.utterance.strip()} | ({"rows": rows} if 1 <= len(rows) <= MAX_RESULT_ROWS else {})
