"""The `sweep` command."""

from pathlib import Path

import click

from nedviewer.cli.detector_options import add_detector_flags
from nedviewer.cli.options import (
    add_cost_options,
    add_read_options,
    files_argument,
    load_input_stream,
    validate_command_output,
)
from nedviewer.cli.terminal import format_flag, log_warning, open_atomic_output, output_option, show_progress
from nedviewer.evaluation.costs import Costs
from nedviewer.experiments.paper import create_paper_settings
from nedviewer.experiments.sweeps.grid import build_grid, split_list
from nedviewer.experiments.sweeps.results import SweepEvaluator, build_columns, require_labels
from nedviewer.experiments.sweeps.sweep import Sweep
from nedviewer.export.csv_writer import write_csv
from nedviewer.readers.options import ReadOptions
from nedviewer.runs.selection import get_ignore_paths
from nedviewer.support.errors import InputError, format_message


@click.command("sweep")
@files_argument
@output_option
@click.option("--both", metavar="SWITCHES", help="Try these switches on and off, as in --both stem,stop-words.")
@click.option(
    "--paper",
    is_flag=True,
    help="Try the settings of Zhang, Yang and Carbonell (2003). Takes --background and --language.",
)
@click.option("--scheduler", default="", metavar="ADDRESS", help="Run on this Dask cluster, not on this machine.")
@add_detector_flags
@add_cost_options
@add_read_options
def command(
    files: tuple[Path, ...],
    output: Path | None,
    both: str | None,
    paper: bool,
    scheduler: str,
    detector: str | None,
    overrides: dict[str, object],
    costs: Costs | None,
    read_options: ReadOptions,
) -> None:
    """Measure the minimum cost of every combination of settings, as CSV with a row for each.

    --detector and the detectors' options take comma-separated lists, as in --detector nn,kr --vlen 20,50,0.
    An interrupted sweep resumes when it is run again.
    """
    option_values = {name: split_list(str(value)) for name, value in overrides.items()}
    if both:
        option_values |= {name.replace("-", "_"): ["on", "off"] for name in split_list(both)}
    detectors = split_list(detector) if detector else []
    settings = [] if paper else build_grid(detectors, option_values)
    with open_atomic_output(output) as file:
        stream = load_input_stream(files, read_options)
        require_labels(stream)
        settings = settings or create_paper_settings(len(stream), detectors, option_values)
        option_paths = {path for candidate in settings for path in candidate.files}
        validate_command_output(
            output, read_options, *files, *option_paths, *get_ignore_paths(*option_values.get("ignore", ()))
        )
        sweep = Sweep(stream.stories, settings)
        with show_progress("Sweeping") as progress:
            sweep.run_remaining(progress, scheduler, log_warning)
        sweep.raise_if_all_failed()
        table = build_columns(SweepEvaluator(stream, costs or Costs()).evaluate_results(sweep.results))
        table["error"] = [format_message(error, format_flag) for error in table["error"]]
        write_csv(table, file)
    if sweep.failure_message:
        raise InputError(sweep.failure_message)
