"""The `report` command."""

from pathlib import Path

import click

from nedviewer.cli.detector_options import add_detector_options
from nedviewer.cli.history import add_history_options, load_history, resolve_history_paths
from nedviewer.cli.options import (
    add_cost_options,
    add_read_options,
    files_argument,
    load_input_workspace,
    validate_command_output,
)
from nedviewer.cli.terminal import log_warning, open_atomic_output, show_progress
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.trials import Weighting
from nedviewer.export.events import parse_since
from nedviewer.export.report.context import DEFAULT_ERROR_COUNT, MAX_ERROR_COUNT, ReportContext, ReportHistory
from nedviewer.monitor.history import append_to_history
from nedviewer.readers.options import ReadOptions
from nedviewer.runs.selection import DetectorSelection
from nedviewer.stream.filters import TimeRange


@click.command("report")
@files_argument
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), metavar="OUT.html", help="Write here, not to standard output."
)
@click.option(
    "--errors",
    type=click.IntRange(0, MAX_ERROR_COUNT),
    default=DEFAULT_ERROR_COUNT,
    show_default=True,
    metavar="N",
    help="How many misses, and how many false alarms, to explain.",
)
@click.option(
    "--weighting",
    type=click.Choice([weighting.value for weighting in Weighting], case_sensitive=False),
    help="Whether each event (topic) or each story counts the same.  [default: topic]",
)
@click.option("--since", metavar="TIME", help="Write a briefing on the stories at or after this time.")
@click.option("--baseline", metavar="NAME", help="Report a comparison with this detector, settings file or stored run.")
@add_cost_options
@add_history_options
@add_detector_options
@add_read_options
def command(
    files: tuple[Path, ...],
    output: Path | None,
    errors: int,
    since: str | None,
    baseline: str | None,
    weighting: str | None,
    costs: Costs | None,
    history_paths: tuple[Path, ...] | None,
    selection: DetectorSelection,
    read_options: ReadOptions,
) -> None:
    """Write one self-contained page about a run: its costs, plots, causes and worst errors.

    Without labels, or with --since, it is a briefing: the top, new and growing events.

    FILE is a stream, or a workspace, which brings its own run, threshold, costs, corrections and notes. With a history,
    the page covers the stories that it lacks, scored after its own.
    """
    history_paths = resolve_history_paths(history_paths, selection, files)
    baseline_paths = [Path(baseline)] if baseline else []
    validate_command_output(output, read_options, *files, *baseline_paths, *history_paths, *selection.input_paths)
    with open_atomic_output(output) as file:
        source = load_input_workspace(files, read_options)
        history = load_history(history_paths, selection, read_options)
        workspace, start = append_to_history(history, source, selection, log_warning)
        settings = selection.settings if selection.is_explicit else None
        briefing_filters = None if since is None else [TimeRange(parse_since(since, workspace.stream), None)]
        parsed_weighting = Weighting(weighting) if weighting else None
        with show_progress("Detecting") as progress:
            context = ReportContext.from_overrides(
                workspace,
                settings,
                selection.threshold,
                costs,
                parsed_weighting,
                progress,
                ReportHistory(start, history_paths),
            )
        from nedviewer.export.report.page import render_report  # matplotlib would slow down --help.

        with show_progress("Explaining") as progress:
            file.write(render_report(context, errors, progress, briefing_filters, baseline))
