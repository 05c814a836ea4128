"""`rowtalk replay`."""

from contextlib import ExitStack, closing
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from rowtalk.cli_chat.options import ANY_PATH, add_assistant_options, parse_assignments
from rowtalk.kb_store.errors import RowtalkError

SCORES_WITH_MINIMUM = ("passed", "entity_f1", "macro_f1", "ddmn_f1", "bleu", "word_bleu")
SCORES_WITH_MAXIMUM = ("declined", "wrong", "wrong_writes", "invented", "stray")
FILE = click.Path(dir_okay=False, path_type=Path)


def _parse_thresholds(
    score_names: tuple[str, ...], context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, float]:
    thresholds = {}
    for name, number in parse_assignments(context, option, values).items():
        if not number.replace(".", "", 1).isdecimal():
            raise click.BadParameter(f"a threshold is a number from 0 to 100, not {number!r}")
        thresholds[click.Choice(score_names).convert(name.replace("-", "_"), option, context)] = float(number)
    return thresholds


@click.command("replay")
@click.argument("dialogs", nargs=-1, required=True, type=ANY_PATH)
@click.option("--kb", type=ANY_PATH, metavar="FILE", help="For dialogs with no rows of their own. It is never changed.")
@add_assistant_options
@click.option(
    "--history",
    type=click.Choice(["own", "gold"]),
    default="own",
    show_default=True,
    help="What a benchmark model reads as its last reply: its own, as in chat, or the reference, as in the papers.",
)
@click.option(
    "--min",
    "minimums",
    multiple=True,
    callback=partial(_parse_thresholds, SCORES_WITH_MINIMUM),
    metavar="SCORE=N",
    help=f"Fail if SCORE is below N. SCORE is one of {', '.join(SCORES_WITH_MINIMUM)}. "
    "A minimum for passed, in percent, tolerates failed checks.",
)
@click.option(
    "--max",
    "maximums",
    multiple=True,
    callback=partial(_parse_thresholds, SCORES_WITH_MAXIMUM),
    metavar="SCORE=N",
    help=f"Fail if SCORE is above N. SCORE is one of {', '.join(SCORES_WITH_MAXIMUM)}.",
)
@click.option("--out", type=FILE, help="Write each turn's reply as JSON Lines.")
@click.option("--baseline", type=FILE, help="An earlier --out. List the changed turns, and fail on a regression.")
@click.option("--junit", type=FILE, help="Write JUnit XML.")
@click.option("--report", type=FILE, help="Write an HTML page of scores, dialogs and attention.")
@click.option("--scores", type=FILE, help="Write the scores as JSON.")
@click.option("--entities", type=FILE, help="The entity list to use instead of entities.json beside the dialogs.")
@click.option("--show", type=click.IntRange(0), default=20, show_default=True, help="Maximum turns in a printed list.")
@click.option("--jobs", type=click.IntRange(1, 256), help="Processes.  [default: one for each core; 1 on a GPU]")
@click.option("--batch-size", type=click.IntRange(1, 4096), default=16, show_default=True, help="Dialogs in a batch.")
def command(
    *,
    dialogs: tuple[Path, ...],
    now: datetime | None,
    history: str,
    minimums: dict[str, float],
    maximums: dict[str, float],
    out: Path | None,
    baseline: Path | None,
    junit: Path | None,
    report: Path | None,
    scores: Path | None,
    show: int,
    jobs: int | None,
    **settings_fields: Any,
) -> None:
    """Run files or directories of dialogs, check and score the replies, and exit with 1 on a failure."""
    from tqdm import tqdm

    from rowtalk.cli_chat.reports.console import ConsoleWriter
    from rowtalk.cli_chat.reports.html_report import ReportWriter
    from rowtalk.cli_chat.reports.junit import JunitWriter, record_error
    from rowtalk.cli_chat.reports.output_files import (
        RepliesWriter,
        ResultWriter,
        ScoresWriter,
        SpooledOutput,
        check_output_paths,
    )
    from rowtalk.runtime.replay.baseline import index_baseline
    from rowtalk.runtime.replay.gate import Gate
    from rowtalk.runtime.replay.jobs import find_dialog_files, get_default_job_count, replay_files
    from rowtalk.runtime.replay.runner import ReplaySettings
    from rowtalk.runtime.replay.summary import Summary

    gate, summary = Gate(minimums, maximums), Summary()
    output_paths = list(filter(None, (out, junit, report, scores)))
    input_paths = [*dialogs, *filter(None, map(settings_fields.get, ("kb", "entities", "schema")))]
    check_output_paths(output_paths, input_paths)
    check_output_paths(filter(None, (junit, report, scores)), [baseline] if baseline else [])  # --out may update it
    with record_error(junit):
        files = find_dialog_files(dialogs, ignored={path.resolve() for path in (out, baseline) if path})
    check_output_paths(output_paths, files)

    with ExitStack() as stack:

        def open_output(path: Path) -> SpooledOutput:
            return stack.enter_context(closing(SpooledOutput(path)))

        with record_error(junit):
            index_path, baseline_turn_count = None, None
            if baseline:
                index_path = Path(stack.enter_context(TemporaryDirectory())) / "baseline.db"
                baseline_turn_count = index_baseline(baseline, index_path)
            settings = ReplaySettings(
                now=now or datetime.now(),
                gold_history=history == "gold",
                baseline_index=index_path,
                explain=report is not None,
                **settings_fields,
            )
            writers: list[ResultWriter] = []
            if out:
                writers.append(RepliesWriter(open_output(out)))
            if scores:
                writers.append(ScoresWriter(open_output(scores)))
            if report:
                writers.append(ReportWriter(open_output(report), dialogs, settings, gate))
            if junit:
                writers.append(JunitWriter(open_output(junit), gate))
            console = ConsoleWriter(show, baseline_turn_count)

            size = sum(file.stat().st_size for file in files) or None
            with tqdm(total=size, unit="B", unit_scale=True, desc="Replaying", leave=False, disable=None) as bar:
                results = replay_files(files, settings, jobs or get_default_job_count(settings.provider), bar.update)
                for result in stack.enter_context(closing(results)):
                    summary.add_result(result)
                    for writer in (*writers, console):
                        writer.add_result(result)
            for writer in writers:
                writer.write_summary(summary)
    console.write_summary(summary)  # last, so that a closed pipe loses no file
    if failures := gate.get_failures(summary):
        raise RowtalkError("; ".join(failures))
