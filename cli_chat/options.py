"""Command-line options that several commands share."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import click

ANY_PATH = click.Path(path_type=Path)


def parse_assignments(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    """Parse repeated NAME=VALUE options. Names are lower-cased."""
    pairs = [[part.strip() for part in value.split("=", 1)] for value in values]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise click.BadParameter(f"write it as {option.metavar}")
    return {name.lower(): value for name, value in pairs}


def parse_timestamp(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("give an ISO date and time, such as 2027-03-01T09:00") from None


def parse_position(text: str) -> tuple[float, float]:
    with suppress(ValueError):
        latitude, longitude = map(float, text.split(","))
        if abs(latitude) <= 90 and abs(longitude) <= 180:
            return latitude, longitude
    raise ValueError("give a latitude from -90 to 90 and a longitude from -180 to 180, as in 45.76,4.84")


_ASSISTANT_OPTIONS = (
    click.option("--model", type=ANY_PATH, metavar="DIR", help="A bundle to use instead of the built-in model."),
    click.option("--now", type=parse_timestamp, metavar="ISO", help="Fix the clock, as in 2027-03-01T09:00."),
    click.option(
        "--default",
        "defaults",
        multiple=True,
        callback=parse_assignments,
        metavar="TABLE.COLUMN=VALUE",
        help="The value to assume when the user gives none, as in weather.location=Lyon.",
    ),
    click.option("--schema", type=ANY_PATH, metavar="FILE", help="A schema file of synonyms, keys and roles."),
    click.option("--units", type=click.Choice(["metric", "imperial"]), help="Units of replies.  [default: as stored]"),
    click.option("--beam", type=int, metavar="N", help="Beam width.  [default: the model's own]"),
    click.option("--provider", metavar="NAME", help="An onnxruntime execution provider, such as cuda."),
)


def add_assistant_options[F: Callable[..., object]](function: F) -> F:
    """Add the options that correspond to the parameters of `Assistant.open`."""
    for add_option in reversed(_ASSISTANT_OPTIONS):
        function = add_option(function)
    return function
