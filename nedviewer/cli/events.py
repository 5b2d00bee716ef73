"""The `events` command."""

from pathlib import Path

import click

from nedviewer.cli.detector_options import add_detector_options
from nedviewer.cli.history import add_history_options, load_history
from nedviewer.cli.options import add_read_options, files_argument, load_input_workspace, validate_command_output
from nedviewer.cli.terminal import log_warning, open_atomic_output, output_option, show_progress
from nedviewer.events.grouping import MAX_GRANULARITY, MIN_GRANULARITY
from nedviewer.export.csv_writer import write_csv
from nedviewer.export.events import EventExport, format_event_times
from nedviewer.monitor.history import append_to_history
from nedviewer.readers.options import ReadOptions
from nedviewer.runs.selection import DetectorSelection


@click.command("events")
@files_argument
@output_option
@click.option(
    "--granularity",
    type=float,
    metavar="G",
    help=f"From {MIN_GRANULARITY:g} (broad events) to {MAX_GRANULARITY:g} (narrow).  [default: 0, or the workspace's]",
)
@click.option("--since", metavar="TIME", help="Only the events that have a story at or after this time.")
@click.option("--assignments", is_flag=True, help="Write id and event_id for every story instead.")
@add_history_options
@add_detector_options
@add_read_options
def command(
    files: tuple[Path, ...],
    output: Path | None,
    granularity: float | None,
    since: str | None,
    assignments: bool,
    history_paths: tuple[Path, ...] | None,
    selection: DetectorSelection,
    read_options: ReadOptions,
) -> None:
    """Group a stream's stories into events, as CSV with the most important first.

    FILE is a stream, or a workspace, which brings its own run, granularity, renames, splits and merges. With a history,
    its events continue, and only those that gain a story are listed.
    """
    validate_command_output(output, read_options, *files, *(history_paths or ()), *selection.input_paths)
    with open_atomic_output(output) as file:
        source = load_input_workspace(files, read_options)
        history = load_history(history_paths, selection, read_options, files)
        workspace, start = append_to_history(history, source, selection, log_warning)
        settings = selection.settings if selection.is_explicit else None
        with show_progress("Detecting") as progress:
            export = EventExport(workspace, settings, granularity, since, progress, start)
        if assignments:
            write_csv(export.build_assignment_columns(), file)
        else:
            write_csv(format_event_times(export.build_event_columns()), file)
