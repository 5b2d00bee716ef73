"""The `detect` command."""

from functools import partial
from pathlib import Path

import click

from nedviewer.cli.detector_options import add_detector_options
from nedviewer.cli.follow import add_follow_options, follow_sources
from nedviewer.cli.history import add_history_options, load_history
from nedviewer.cli.options import add_read_options, load_input_workspace, validate_command_output
from nedviewer.cli.terminal import log_warning, open_atomic_output, output_option, show_progress
from nedviewer.export.tables import write_detections
from nedviewer.monitor.history import score_after_history
from nedviewer.readers.options import ReadOptions
from nedviewer.runs.selection import DetectorSelection
from nedviewer.support.process_tuning import skip_pandas_import


@click.command("detect")
@click.argument("sources", nargs=-1, required=True, metavar="FILE...")
@output_option
@add_follow_options
@add_history_options
@add_detector_options
@add_read_options
def command(
    sources: tuple[str, ...],
    output: Path | None,
    follow: bool,
    poll: float,
    history_paths: tuple[Path, ...] | None,
    selection: DetectorSelection,
    read_options: ReadOptions,
) -> None:
    """Score every story of a stream, as CSV in stream order.

    The columns are id, time, novelty, nearest_id, similarity and title. A threshold adds alarm. With a history, only
    the stories that it lacks are listed.
    """
    paths = [Path(source) for source in sources]
    validate_command_output(output, read_options, *paths, *(history_paths or ()), *selection.input_paths)
    skip_pandas_import()
    get_history = partial(load_history, history_paths, selection, read_options, paths)
    if follow:
        follow_sources(sources, read_options, selection, get_history, output, poll)
        return
    # Opened first, so that an unwritable output fails before the stream is scored.
    with open_atomic_output(output) as file:
        source, history = load_input_workspace(paths, read_options), get_history()
        with show_progress("Detecting") as progress:
            update = score_after_history(history, source, selection, log_warning, progress)
        write_detections(file, update.workspace.stream, update.run, update.threshold, update.start)
