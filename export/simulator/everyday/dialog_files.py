"""Writes the dev split as databases and dialog files that `rowtalk replay` checks."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from rowtalk.export.simulator.everyday.execution import ExecutedTurn, execute_dialog
from rowtalk.export.simulator.everyday.scenarios import generate_scenarios
from rowtalk.kb_store.knowledge_base import KnowledgeBase
from rowtalk.runtime.context.catalog import Catalog
from rowtalk.runtime.context.catalog_builder import build_catalog
from rowtalk.runtime.query.result import QueryResult
from rowtalk.runtime.query.tree import AllColumns, ColumnReference, Query, SimpleStatement
from rowtalk.runtime.rendering.results import render_result


def write_dev_dialogs(output_directory: Path, seed: int = 0) -> list[Path]:
    """Write NAME.db and NAME.jsonl for each dev schema, and return the paths of the dialog files."""
    output_directory.mkdir(parents=True, exist_ok=True)
    paths = []
    for scenario in generate_scenarios(None, "dev", seed):
        assert scenario.database_script is not None
        database_path = output_directory / f"{scenario.dialogs[0].domain}.db"
        database_path.unlink(missing_ok=True)
        with closing(sqlite3.connect(database_path)) as connection:
            connection.executescript(scenario.database_script)
        paths.append(database_path.with_suffix(".jsonl"))
        with KnowledgeBase.from_script(scenario.database_script) as kb, paths[-1].open("w", encoding="utf-8") as file:
            catalog = build_catalog(kb.schema)
            for dialog in scenario.dialogs:
                turns = [
                    {"user": executed.turn.user, "commands": executed.turn.commands, **build_checks(executed)}
                    for executed in execute_dialog(dialog, kb, catalog)
                ]
                kind = "unanswerable" if turns[0].get("status") == "out_of_scope" else "answerable"
                line = {"id": dialog.id, "domain": dialog.domain, "kind": kind, "now": str(dialog.now), "turns": turns}
                file.write(json.dumps(line, ensure_ascii=False) + "\n")
    return paths


def build_checks(executed: ExecutedTurn) -> dict[str, object]:
    """Return the `status`, `answer` and `rows` keys of a turn. Small talk and `more` have none."""
    statement, result = executed.statement, executed.result
    if isinstance(statement, SimpleStatement) and statement.verb == "decline":
        return {"status": "out_of_scope"}
    if not isinstance(statement, Query) or result is None:
        return {}
    checks: dict[str, object] = {"status": render_result(statement, result, executed.context).status}
    if result.answer is not None:
        checks["answer"] = result.answer
    elif result.rows:
        indices = _get_checked_indices(statement, result, executed.context.catalog)
        checks["rows"] = [[row[index] for index in indices] for row in result.rows]
    return checks


def _get_checked_indices(query: Query, result: QueryResult, catalog: Catalog) -> Sequence[int]:
    """For `*`, only the name columns are checked, or the first column that is no key if the table has none."""
    first_item = query.items[0]
    if not isinstance(first_item, AllColumns):
        return range(len(result.columns))
    table = catalog.tables[first_item.table]
    keys = {name for key in catalog.foreign_keys if key.table == table.name for name in key.columns}
    others = [name for name, column in table.columns.items() if name not in keys and not column.stored.is_primary_key]
    return [result.columns.index(ColumnReference(table.name, name)) for name in table.name_columns or others[:1]]
