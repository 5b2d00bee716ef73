"""The `--follow` mode of the `detect` and `update` commands."""

import io
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import BinaryIO

import click

from nedviewer.cli.options import Command
from nedviewer.cli.terminal import log_warning, open_streaming_output
from nedviewer.export.tables import write_detections
from nedviewer.monitor.desk import Desk
from nedviewer.monitor.history import ScoredUpdate, score_new_stories, start_workspace
from nedviewer.monitor.output import ResumableOutput
from nedviewer.monitor.pipeline import MonitorPipeline
from nedviewer.monitor.polling import read_into_desk
from nedviewer.monitor.sources import Statuses
from nedviewer.readers.live.multiplexer import LiveStreamReader, StreamUpdate
from nedviewer.readers.options import POLL_SECONDS, ReadOptions
from nedviewer.runs.selection import DetectorSelection
from nedviewer.stream.stream import Stream
from nedviewer.support.errors import InputError, OptionError
from nedviewer.support.process_tuning import skip_pandas_import
from nedviewer.support.progress import Progress
from nedviewer.workspace.workspace import Workspace


def add_follow_options(command: Command) -> Command:
    """Add `--follow` and `--poll` to `command`."""
    follow_option = click.option(
        "--follow",
        is_flag=True,
        help="Continue scoring stories as they arrive, from a growing file, feed URLs, or - for standard input.",
    )
    poll_option = click.option(
        "--poll",
        type=click.FloatRange(0.1, 86400),
        default=POLL_SECONDS,
        show_default=True,
        metavar="SECONDS",
        help="With --follow: the interval between feed requests.",
    )
    return follow_option(poll_option(command))


class RowPrinter:
    """Prints the rows of each update to `file`, by default standard output, after one header."""

    def __init__(self, file: BinaryIO | None = None) -> None:
        self._file = file or sys.stdout.buffer
        self._header = b""

    def __call__(self, update: ScoredUpdate) -> None:
        header, rows = _format_rows(update)
        # The columns change if a threshold is first set in the window while the command follows.
        self._file.write(rows if header == self._header else header + rows)
        self._file.flush()
        self._header = header


def create_live_reader(
    sources: Sequence[str],
    read_options: ReadOptions,
    history: Workspace,
    poll_seconds: float,
    poll_once: bool = False,
    statuses: Statuses | None = None,
) -> LiveStreamReader:
    """Return a reader of the stories in `sources` that `history` lacks.

    `read_options` applies to files and pipes. Feeds are requested every `poll_seconds`, or only once if `poll_once`.
    `statuses` is the sources' state after an earlier poll.
    """
    if not poll_once and (read_options.labels or read_options.sheet):
        raise InputError("--labels and --sheet cannot be used with --follow")
    return LiveStreamReader(sources, read_options, history.stream, poll_seconds, statuses=statuses, poll_once=poll_once)


def follow_sources(
    sources: Sequence[str],
    read_options: ReadOptions,
    selection: DetectorSelection,
    get_history: Callable[[], Workspace | None],
    output_path: Path | None,
    poll_seconds: float,
) -> None:
    """Score `sources` after the result of `get_history`, writing each row immediately, until they end or Ctrl+C.

    `selection` gives the detector, `read_options` applies to files and pipes, and feeds are requested every
    `poll_seconds`. If `output_path` is a regular file, it is resumed. If it is None, rows go to standard output.
    """
    skip_pandas_import()

    def create_reader(workspace: Workspace) -> LiveStreamReader:
        return create_live_reader(sources, read_options, workspace, poll_seconds)

    def create_workspace() -> Workspace:
        return start_workspace(get_history(), selection)

    with suppress(KeyboardInterrupt):
        if output_path and (output_path.is_file() or not output_path.exists()):
            _follow_into_file(create_reader, create_workspace, selection, ResumableOutput(output_path))
        else:
            _follow_in_memory(create_reader, create_workspace(), output_path)


def _follow_in_memory(
    create_reader: Callable[[Workspace], LiveStreamReader], workspace: Workspace, device_path: Path | None
) -> None:
    reader = create_reader(workspace)
    with ExitStack() as stack:
        print_rows = RowPrinter(stack.enter_context(open_streaming_output(device_path)) if device_path else None)

        def add_stories(stream_update: StreamUpdate) -> None:
            nonlocal workspace
            if stream_update.new_stream:
                update = score_new_stories(workspace, stream_update.new_stream, Progress())
                workspace = update.workspace
                print_rows(update)

        MonitorPipeline(reader, add_stories, log_warning).run(Progress())
    _require_stories(reader, workspace)


def _follow_into_file(
    create_reader: Callable[[Workspace], LiveStreamReader],
    create_workspace: Callable[[], Workspace],
    selection: DetectorSelection,
    output: ResumableOutput,
) -> None:
    def select_first_run(workspace: Workspace) -> Workspace:
        """The scores in one file must be comparable, whatever has since been selected in the window."""
        run = next(iter(workspace.runs), None)
        if run is None or (selection.is_explicit and run.settings != selection.settings):
            raise OptionError(
                f"{output.path}: was scored by “{run.name if run else 'a removed run'}”, not "
                f"“{selection.settings.name}”; choose another name, or delete {output.workspace_path} to start again"
            )
        thresholds = {**workspace.thresholds, run: selection.threshold}
        return workspace.with_changes(
            current_run=run, thresholds={key: value for key, value in thresholds.items() if value is not None}
        )

    def move_output_aside() -> None:
        """It is deferred until there are scores, so that an unreadable source leaves the file in place."""
        if moved_path := output.move_aside():
            log_warning(f"{output.path}: has no workspace to resume from, so it was renamed to {moved_path.name}")

    def append_rows(update: ScoredUpdate) -> None:
        output.append_rows(*_format_rows(update))

    desk = Desk(
        output.workspace_path, create_workspace, log_warning, select=select_first_run, before_creation=move_output_aside
    )
    with closing(desk):
        if desk.is_stored:
            if not output.path.exists():
                log_warning(f"{output.path}: resumes after the stories in {desk.path}; delete that to start again")
            desk.add_stories(Stream.create_empty(""), append_rows)
        reader = create_reader(desk.workspace)
        read_into_desk(reader, desk, append_rows, log_warning)
        _require_stories(reader, desk.workspace)


def _require_stories(reader: LiveStreamReader, workspace: Workspace) -> None:
    if not workspace.stream:
        raise InputError(f"{reader.name}: holds no stories")


def _format_rows(update: ScoredUpdate) -> tuple[bytes, bytes]:
    """Return the header line and the rows of `update` as CSV."""
    buffer = io.BytesIO()
    write_detections(buffer, update.workspace.stream, update.run, update.threshold, update.start)
    header, newline, rows = buffer.getvalue().partition(b"\n")
    return header + newline, rows
