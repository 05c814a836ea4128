"""`rowtalk chat`."""

import gc
import sys
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from rowtalk.cli_chat.commands.kb_inspection import show_progress_bar
from rowtalk.cli_chat.display.sanitization import sanitize_text
from rowtalk.cli_chat.options import ANY_PATH, add_assistant_options, parse_position

TOWN_COLUMN = "weather.location"


@click.command("chat")
@click.option("--kb", type=ANY_PATH, metavar="FILE", help="A SQLite file, or a CSV, xlsx or JSON file to read.")
@click.option("--demo", type=click.Choice(["car", "shop"]), help="The demo to use without --kb.  [default: car]")
@click.option("--read-only", is_flag=True, help="Never write to the KB.")
@click.option("--position", type=parse_position, metavar="LAT,LON", help="The position to measure distances from.")
@click.option("--town", metavar="NAME", help=f"Short for --default {TOWN_COLUMN}=NAME.")
@add_assistant_options
@click.option("--json", "as_json", is_flag=True, help="Use the line protocol: one JSON object for each line.")
def command(
    *,
    kb: Path | None,
    demo: str | None,
    read_only: bool,
    position: tuple[float, float] | None,
    town: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Ask questions about a database, in a terminal or through pipes."""
    if kb and demo:
        raise click.UsageError("Give --kb or --demo, not both.")
    gc.disable()  # modules stay loaded, so no collection during the chat needs to traverse them
    from rowtalk.cli_chat.chat.conversation import ChatSettings, Conversation
    from rowtalk.runtime.assistant import Assistant
    from rowtalk.runtime.kb_loading import open_kb_file

    gc.freeze()
    gc.enable()
    if town:
        options["defaults"][TOWN_COLUMN] = town
    with ExitStack() as stack:
        stack.callback(gc.unfreeze)
        path = kb or _provide_demo(demo or "car", options, stack)
        store, notes = open_kb_file(path, read_only=read_only or demo == "shop", progress=show_progress_bar)
        assistant = Assistant.open(stack.enter_context(store), **options)
        for note in notes:
            click.echo(sanitize_text(f"Note: {note}"), err=True)
        if as_json:
            from rowtalk.cli_chat.chat.line_protocol import LineProtocol

            LineProtocol(assistant, position).serve()
            return
        recorded_options = {name: options[name] for name in ("model", "defaults", "units", "schema", "beam")}
        conversation = Conversation(assistant, ChatSettings(path, kb is None, position=position, **recorded_options))
        if sys.stdin.isatty() and sys.stdout.isatty():
            from rowtalk.cli_chat.chat.terminal import run_terminal_chat

            run_terminal_chat(conversation)
        else:
            from rowtalk.cli_chat.chat.piped import run_piped_chat

            sys.exit(1 if run_piped_chat(conversation) else 0)


def _provide_demo(name: str, options: dict[str, Any], stack: ExitStack) -> Path:
    """Return the demo's path, and add its default town to `options`."""
    from rowtalk.cli_chat.chat.demo import DEMO_TOWN, provide_car_demo, provide_shop_demo
    from rowtalk.runtime.assistant import Assistant

    today = (options["now"] or datetime.now()).date()
    if name == "shop":
        return stack.enter_context(provide_shop_demo(today))
    fallible_options = {name: options[name] for name in ("model", "provider", "beam", "defaults")}
    if any(value not in (None, {}) for value in fallible_options.values()):
        Assistant.open(**fallible_options).close()  # an invalid option must fail before demo.db is created
    options["defaults"].setdefault(TOWN_COLUMN, DEMO_TOWN)
    return stack.enter_context(provide_car_demo(today))
