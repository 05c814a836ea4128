"""`rowtalk bench`."""

import json
from dataclasses import replace
from datetime import datetime
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from rowtalk.cli_chat.display.sanitization import sanitize_text
from rowtalk.cli_chat.options import ANY_PATH, add_assistant_options
from rowtalk.kb_store.errors import RowtalkError

if TYPE_CHECKING:
    from rowtalk.runtime.dialogs import Dialog

_MAX_GENERATED_QUESTIONS = 48
_TURNS_PER_GENERATED_DIALOG = 4
_MAX_PRINTED_DIFFERENCES = 10


@click.command("bench")
@click.argument("dialog_file", metavar="[DIALOGS]", required=False, type=ANY_PATH)
@click.option("--kb", type=ANY_PATH, metavar="FILE", help="The KB, which is only read.  [default: the car demo]")
@add_assistant_options
@click.option("--compare", is_flag=True, help="Also measure the CPU, and exit with 1 if --provider's replies differ.")
@click.option(
    "--turns", "turn_count", type=click.IntRange(10, 10**6), default=500, show_default=True, help="Turns to time."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(
    *,
    dialog_file: Path | None,
    kb: Path | None,
    now: datetime | None,
    compare: bool,
    turn_count: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Time turns, start-up and replay on this machine, on DIALOGS or on generated questions about the KB."""
    if compare and not options["provider"]:
        raise click.UsageError("--compare needs --provider, as in --provider cuda --compare.")
    from rowtalk.cli_chat.chat.demo import prepare_car_demo
    from rowtalk.cli_chat.measurement.startup import measure_startup

    now = now or datetime.now()
    with TemporaryDirectory() as directory:
        if kb is None:
            kb = Path(directory, "demo.db")
            prepare_car_demo(kb, now.date())
        dialogs = _load_dialogs(dialog_file, kb)
        startup: dict[str, float] = {}
        if not compare:
            arguments = [f"--{name}={value}" for name, value in options.items() if value and name != "defaults"]
            startup = measure_startup([f"--kb={kb}", "--read-only", *arguments], dialogs[0].turns[0].user)

        from rowtalk.cli_chat.measurement.providers import find_differences, measure_provider
        from rowtalk.runtime.replay.runner import ReplaySettings

        settings = ReplaySettings(kb=kb, now=now, **options)
        measured = measure_provider(settings, dialogs, turn_count)
        reference = measure_provider(replace(settings, provider=None), dialogs, turn_count) if compare else None

    columns = [{"provider": measured.provider, **measured.figures, **startup}]
    if reference is None:
        click.echo(json.dumps(columns[0]) if as_json else _format_columns(columns))
        return
    columns.append({"provider": reference.provider, **reference.figures})
    differences, reply_count = find_differences(dialogs, reference, measured), len(reference.session_replies)
    if as_json:
        click.echo(json.dumps(columns[0] | {"cpu": columns[1], "replies": reply_count, "differences": differences}))
    else:
        click.echo(
            f"{_format_columns(columns)}\n{reply_count - len(differences):,} of {reply_count:,} replies are equal."
        )
        for difference in differences[:_MAX_PRINTED_DIFFERENCES]:
            click.echo(
                "\n".join(["", *(sanitize_text(f"  {name + ':':10}{text}") for name, text in difference.items())])
            )
    if differences:
        raise RowtalkError(f"{len(differences):,} replies of {measured.provider} differ from the CPU's")


def _load_dialogs(path: Path | None, kb_path: Path) -> list[Dialog]:
    from rowtalk.runtime.context.catalog_builder import build_catalog
    from rowtalk.runtime.dialogs import Dialog, Turn, read_dialogs
    from rowtalk.runtime.kb_loading import open_kb_file
    from rowtalk.runtime.rendering.suggestions import suggest_questions

    if path:
        dialogs = [dialog for dialog in read_dialogs(path) if dialog.turns]
    else:
        with open_kb_file(kb_path, read_only=True)[0] as kb:
            questions = suggest_questions(build_catalog(kb.schema), _MAX_GENERATED_QUESTIONS)
        groups = batched(map(Turn, questions), _TURNS_PER_GENERATED_DIALOG, strict=False)
        dialogs = [Dialog(str(number), turns) for number, turns in enumerate(groups)]
    if not dialogs:
        raise RowtalkError("There is nothing to ask: give a file of dialogs, or a KB that has tables.")
    return dialogs


def _format_columns(columns: list[dict[str, Any]]) -> str:
    def format_figure(figure: str | float) -> str:
        return f"{figure.replace('ExecutionProvider', ''):>10}" if isinstance(figure, str) else f"{figure:10.2f}"

    return "\n".join(f"{name:30}" + "".join(format_figure(column[name]) for column in columns) for name in columns[0])
