"""The `rowtalk` command. A subcommand's module is imported on demand."""

import importlib
from typing import Any

import click

from rowtalk.cli_chat.display.sanitization import sanitize_text
from rowtalk.kb_store.errors import RowtalkError

COMMANDS = ("chat", "kb", "data", "train", "export", "replay", "bench")
TRAIN_EXTRA_MODULES = frozenset({"torch", "onnx", "onnxscript", "huggingface_hub", "safetensors", "sqlglot"})


class LazyGroup(click.Group):
    """Loads `commands/NAME.py` on demand, and prints an error that the user can act on as one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"rowtalk.cli_chat.commands.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RowtalkError as error:
            raise click.ClickException(sanitize_text(str(error))) from error
        except ModuleNotFoundError as error:
            if error.name not in TRAIN_EXTRA_MODULES:
                raise
            raise click.ClickException(
                f"This command needs {error.name}. Install the train extra: pip install 'rowtalk[train]'"
            ) from error
        except BrokenPipeError:
            raise  # click exits silently if the reader closed the pipe
        except OSError as error:
            raise click.ClickException(sanitize_text(str(error))) from error


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rowtalk")
def main() -> None:
    """An offline assistant that answers from your own SQLite tables."""
