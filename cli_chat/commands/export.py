"""`rowtalk export`."""

from pathlib import Path

import click


@click.command("export")
@click.argument("checkpoint", type=click.Path(path_type=Path))
@click.option(
    "--out", "output_directory", required=True, type=click.Path(path_type=Path), help="The bundle's directory."
)
@click.option("--int8", is_flag=True, help="Store large matrices as int8. The bundle is smaller, but no faster.")
def command(checkpoint: Path, output_directory: Path, int8: bool) -> None:
    """Write a benchmark model's checkpoint as a bundle, after checking its graphs against torch."""
    from rowtalk.export.onnx_export.benchmark_bundle import export_benchmark_bundle
    from rowtalk.export.training.benchmark.checkpoints import load_checkpoint_model

    export_benchmark_bundle(load_checkpoint_model(checkpoint), output_directory, int8=int8)
    click.echo(f"Wrote the bundle to {output_directory}.")
