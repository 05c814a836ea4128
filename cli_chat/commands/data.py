"""`rowtalk data`."""

from pathlib import Path

import click


@click.command("data")
@click.argument("corpus", type=click.Choice(["incar", "camrest", "multiwoz", "clinc150", "frames", "built-in"]))
@click.option(
    "--out",
    "output_directory",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where to write the files.",
)
@click.option(
    "--from",
    "source",
    type=click.Path(path_type=Path),
    help="Read the corpus from this directory instead of downloading it. For frames, the file or its directory. "
    "For built-in, the directory that holds spider/, sparc/ and cosql/.",
)
@click.option("--server", metavar="URL", help="Download from this mirror of raw.githubusercontent.com.")
@click.option("--seed", default=0, show_default=True, help="For generated rows and names, and the split of Frames.")
def command(corpus: str, output_directory: Path, source: Path | None, server: str | None, seed: int) -> None:
    """Convert a public corpus to dialog files, or prepare all of the built-in model's data."""
    from rowtalk.export.corpora.sources import GITHUB

    if corpus == "built-in":
        from rowtalk.export.recipes.built_in_data import prepare_built_in_data

        if source is None:
            raise click.UsageError("built-in needs --from, the directory that holds spider/, sparc/ and cosql/.")
        prepare_built_in_data(source, output_directory, server or GITHUB, seed)
        click.echo(
            f"Wrote the scenarios to {output_directory / 'scenarios'}, and the dev sets to {output_directory / 'eval'}."
        )
        return
    from rowtalk.export.corpora.preparation import prepare_corpus

    for stem, dialogs in prepare_corpus(corpus, output_directory, source, server or GITHUB, seed).dialogs.items():
        turn_count = sum(len(dialog.turns) for dialog in dialogs)
        click.echo(f"{output_directory / stem}.jsonl: {len(dialogs):,} dialogs, {turn_count:,} turns")
