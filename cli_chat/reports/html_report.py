"""A replay as one self-contained HTML page. Results are embedded as JSON, which assets/report.js renders as text."""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from rowtalk.cli_chat.reports.output_files import SpooledOutput
from rowtalk.runtime.replay.gate import Gate
from rowtalk.runtime.replay.results import DialogResult, LineError, LineResult, TurnResult
from rowtalk.runtime.replay.runner import ReplaySettings
from rowtalk.runtime.replay.summary import SCORE_TITLES, Summary
from rowtalk.runtime.reply import Attention, Copy, Row

type JsonObject = dict[str, Any]

MAX_TABLE_ROWS = 10


class ReportWriter:
    def __init__(
        self, output: SpooledOutput, input_paths: Iterable[Path], settings: ReplaySettings, gate: Gate
    ) -> None:
        self._output, self._gate = output, gate
        self._metadata = {
            "Dialogs": ", ".join(map(str, input_paths)),
            "Model": str(settings.model or "built-in"),
            **({"KB": str(settings.kb)} if settings.kb else {}),
            "History": "gold" if settings.gold_history else "own",
            "Beam": str(settings.beam or "model default"),
            "Now": settings.now.isoformat(" ", "minutes"),
        }

    def add_result(self, result: LineResult) -> None:
        if isinstance(result, LineError):
            self._output.write(_format_data_block("line-error", result.message))
            return
        self._output.write(_format_data_block("dialog", _serialize_dialog(result)))
        # Attention weights are most of the page, so they get a block that is parsed on demand.
        self._output.write(_format_data_block("attention", _serialize_attention(result)))

    def write_summary(self, summary: Summary) -> None:
        run = {
            "metadata": self._metadata,
            "failures": self._gate.get_failures(summary),
            "titles": SCORE_TITLES,
            "hasChecks": bool(self._gate.check_conditions(summary) or summary.get_totals().checked_count),
            "scores": summary.as_json(),
        }
        script = _read_asset("report.js")
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        header, footer = _read_asset("report.html").split("$results")
        header = Template(header).substitute(style=_read_asset("report.css"), script_hash=digest)
        self._output.commit(header + _format_data_block("run", run), Template(footer).substitute(script=script))


def _read_asset(name: str) -> str:
    return files("rowtalk.cli_chat").joinpath("assets", name).read_text(encoding="utf-8")


def _format_data_block(class_name: str, value: object) -> str:
    data = json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")  # so that it cannot close its element
    return f'<script type="application/json" class="{class_name}">{data}</script>\n'


def _serialize_dialog(dialog: DialogResult) -> JsonObject:
    return {
        "id": dialog.id,
        "location": f"{dialog.file}:{dialog.line}",
        "domain": dialog.domain,
        "kind": dialog.kind,
        "turns": [_serialize_turn(turn) for turn in dialog.turns],
    }


def _serialize_turn(turn: TurnResult) -> JsonObject:
    entities, table = turn.metrics.whole_entities if turn.metrics else None, turn.reply["table"]
    return {
        "user": turn.user,
        "reference": turn.reference,
        "segments": list(_split_segments(turn.reply["text"], turn.copies)),
        **{key: turn.reply[key] for key in ("status", "sources", "actions", "sql")},
        "table": table and {**table, "rows": [list(map(_format_cell, row)) for row in table["rows"][:MAX_TABLE_ROWS]]},
        "commands": turn.commands,
        "grade": turn.checks.grade,
        "isWrongWrite": turn.checks.is_wrong_write,
        "failures": turn.checks.failures,
        "missedEntities": entities.false_negatives if entities else 0,
        "extraEntities": entities.false_positives if entities else 0,
        "change": turn.change and {"kind": turn.change.kind, "previousText": turn.change.previous_text},
    }


def _format_cell(value: object) -> str:
    """As text, because JavaScript rounds large integers and its JSON has no Infinity."""
    return "" if value is None else str(value)


def _split_segments(text: str, copies: tuple[Copy, ...]) -> Iterator[str]:
    """Yield plain and copied text alternately. JavaScript cannot use the offsets: it counts UTF-16 code units."""
    offset = 0
    for copy in copies:
        yield text[offset : copy.start]
        yield text[copy.start : copy.end]
        offset = copy.end
    yield text[offset:]


def _serialize_attention(dialog: DialogResult) -> JsonObject:
    """`copies[turn][copy]` refers to `heatMaps` by index, and a heat map to `rows`, so that each is stored once."""
    row_indices: dict[tuple[str, int, tuple[tuple[str, str], ...]], int] = {}
    heat_maps: list[JsonObject] = []
    heat_map_indices: dict[int, int] = {}

    def get_row_index(row: Row) -> int:
        return row_indices.setdefault((row.table, row.rowid, tuple(row.cells.items())), len(row_indices))

    def get_heat_map_index(attention: Attention) -> int:
        if id(attention) not in heat_map_indices:
            heat_map_indices[id(attention)] = len(heat_maps)
            queries = [
                {
                    "query": query.query,
                    "weight": _round_weight(query.weight),
                    "rows": [
                        [
                            get_row_index(row.row),
                            _round_weight(row.weight),
                            [_round_weight(row.cells.get(name, 0)) for name in row.row.cells],
                        ]
                        for row in query.rows
                    ],
                }
                for query in attention.queries
            ]
            history = [[word, _round_weight(weight)] for word, weight in attention.history]
            gates = [[name, _round_weight(value)] for name, value in attention.gates.items()]
            heat_maps.append({"queries": queries, "history": history, "gates": gates})
        return heat_map_indices[id(attention)]

    copies = [
        [
            {
                "source": copy.source and asdict(copy.source),
                "heatMap": get_heat_map_index(copy.attention) if copy.attention else None,
            }
            for copy in turn.copies
        ]
        for turn in dialog.turns
    ]
    rows = [{"table": table, "rowid": rowid, "cells": cells} for table, rowid, cells in row_indices]
    return {"copies": copies, "heatMaps": heat_maps, "rows": rows}


def _round_weight(weight: float) -> float:
    return round(float(weight), 3) or 0  # most weights are zero, and "0" is shorter than "0.0"
