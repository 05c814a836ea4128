"""`rowtalk train`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import torch


@click.command("train")
@click.argument("data", metavar="[DATA]", required=False, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out", "output_directory", required=True, type=click.Path(path_type=Path), help="The bundle's directory."
)
@click.option("--kb", type=click.Path(path_type=Path), help="Fine-tune on this KB, and on the dialog files in DATA.")
@click.option("--built-in", is_flag=True, help="Retrain the built-in model on the output of `rowtalk data built-in`.")
@click.option("--preset", type=click.Choice(["edge", "ddmn", "mlm"]), default="edge", show_default=True)
@click.option("--without", metavar="PART", multiple=True, help="Leave a part out of ddmn or mlm, as an ablation.")
@click.option("--with", "extensions", metavar="PART", multiple=True, help="Add an experimental part to ddmn or mlm.")
@click.option("--ensemble", type=click.IntRange(0, 100), metavar="N", help="Distil edge from N networks; 0 trains one.")
@click.option("--scst", type=click.FloatRange(0), metavar="EPOCHS", help="Self-critical training of a benchmark model.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
@click.option("--epochs", type=click.FloatRange(0, min_open=True), help="Passes over a benchmark or the --kb examples.")
@click.option("--steps", type=click.IntRange(1), help="Optimizer steps for --built-in.")
@click.option("--dialogs", type=click.IntRange(1), help="How many dialogs to generate for --kb.")
@click.option(
    "--device", "device_name", metavar="NAME", help="cpu, cuda or cuda:N; by default a GPU if torch finds one."
)
@click.option("--deterministic", is_flag=True, help="Use only deterministic kernels, which are slower on a GPU.")
@click.option("--threads", type=click.IntRange(1), help="CPU threads; by default one for each core.")
@click.option("--checkpoint", type=click.Path(path_type=Path), help="Where to save and resume; by default OUT.pt.")
def command(
    data: Path | None,
    output_directory: Path,
    kb: Path | None,
    built_in: bool,
    preset: str,
    without: tuple[str, ...],
    extensions: tuple[str, ...],
    ensemble: int | None,
    scst: float | None,
    seed: int,
    epochs: float | None,
    steps: int | None,
    dialogs: int | None,
    device_name: str | None,
    deterministic: bool,
    threads: int | None,
    checkpoint: Path | None,
) -> None:
    """Train a model and export it: on a benchmark in DATA, for the tables of a KB, or the built-in one."""
    from rowtalk.export.onnx_export.bundle_writer import check_output_directory

    if (built_in or kb) and (preset != "edge" or without or extensions or scst or ensemble):
        raise click.UsageError(
            "--preset, --with, --without, --ensemble and --scst are for a benchmark, not --kb or --built-in."
        )
    if (built_in and (kb or epochs)) or (steps and not built_in) or (dialogs and not kb):
        raise click.UsageError(
            "--steps is for --built-in and --dialogs for --kb; --built-in takes no --kb or --epochs."
        )
    check_output_directory(output_directory)
    device = _configure_torch(device_name, threads, deterministic)
    checkpoint = checkpoint or Path(f"{output_directory.resolve()}.pt")
    if kb:
        from rowtalk.export.recipes.fine_tuning import DEFAULT_DIALOG_COUNT, fine_tune_model

        fine_tune_model(
            kb,
            data,
            output_directory,
            dialog_count=dialogs or DEFAULT_DIALOG_COUNT,
            epochs=epochs or 1,
            seed=seed,
            device=device,
            checkpoint_path=checkpoint,
        )
    elif data is None:
        raise click.UsageError("Give DATA or --kb.")
    elif built_in:
        from rowtalk.export.recipes.built_in import CPU_SCHEDULE, GPU_SCHEDULE, train_built_in_model

        schedule = CPU_SCHEDULE if device.type == "cpu" else GPU_SCHEDULE
        schedule = replace(schedule, seed=seed, step_count=steps or schedule.step_count)
        train_built_in_model(data, output_directory, schedule, device, checkpoint)
    else:
        from rowtalk.export.recipes.benchmark import train_benchmark_model

        train_benchmark_model(
            data,
            output_directory,
            preset=preset,
            without=without,
            extensions=extensions,
            ensemble=ensemble,
            scst=scst,
            seed=seed,
            epochs=epochs,
            device=device,
            checkpoint_path=checkpoint,
        )
    click.echo(f"Wrote the bundle to {output_directory}.")


def _configure_torch(device_name: str | None, thread_count: int | None, is_deterministic: bool) -> torch.device:
    import torch

    gpu_names = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available = [*["cuda"] * bool(gpu_names), *gpu_names, "cpu"]
    if device_name and device_name not in available:
        raise click.UsageError(f"torch has no device {device_name!r}; it has {', '.join(available)}.")
    if thread_count:
        torch.set_num_threads(thread_count)
    if is_deterministic:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS reads it when it starts
        torch.use_deterministic_algorithms(True)
    return torch.device(device_name or available[0])
