"""The `update` command."""

import json
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from nedviewer.cli.detector_options import add_detector_options
from nedviewer.cli.follow import RowPrinter, add_follow_options, create_live_reader
from nedviewer.cli.history import add_history_options, load_history
from nedviewer.cli.options import add_read_options, load_input_stream
from nedviewer.cli.terminal import log_warning, show_progress
from nedviewer.monitor.delivery import WebhookSender, raise_alerts
from nedviewer.monitor.desk import Desk, UpdateCallback, open_desk
from nedviewer.monitor.history import ScoredUpdate
from nedviewer.monitor.polling import can_save_source, read_into_desk, save_sources
from nedviewer.monitor.shared import SharedRecords
from nedviewer.monitor.sources import normalize_location
from nedviewer.readers.live.urls import is_url, parse_url
from nedviewer.readers.options import DEFAULT_OPTIONS, ReadOptions
from nedviewer.runs.selection import DetectorSelection
from nedviewer.stream.stream import Stream
from nedviewer.support.errors import ReadError
from nedviewer.support.process_tuning import skip_pandas_import


@click.command("update")
@click.argument("workspace_path", type=click.Path(path_type=Path), metavar="WORKSPACE")
@click.argument("sources", nargs=-1, metavar="[FILE | URL]...")
@add_follow_options
@click.option(
    "--retention",
    metavar="90d|50000|all",
    help="From now on, drop the text of older stories that nobody reviewed. This cannot be undone.  [default: all]",
)
@click.option(
    "--alerts", "prints_alerts", is_flag=True, help="Print alerts as JSON Lines, in place of the stories' rows."
)
@click.option(
    "--webhook",
    envvar="NEDVIEWER_WEBHOOK",
    show_envvar=True,
    metavar="URL",
    help="Post each alert here as JSON. One that cannot be delivered is kept for the next update.",
)
@add_history_options
@add_detector_options
@add_read_options
def command(
    workspace_path: Path,
    sources: tuple[str, ...],
    follow: bool,
    poll: float,
    retention: str | None,
    prints_alerts: bool,
    webhook: str | None,
    history_paths: tuple[Path, ...] | None,
    selection: DetectorSelection,
    read_options: ReadOptions,
) -> None:
    """Add the stories that a workspace lacks, and print the columns of detect for those alone.

    A missing workspace is created, with the detector options, threshold and history given here. An existing one uses
    its current run and threshold. It may be open in the window.

    A URL, or a file that is followed, is saved in the workspace. With no FILE or URL, the saved sources are polled.
    """
    skip_pandas_import()
    if not sources and not workspace_path.exists():
        raise ReadError(f"{workspace_path}: does not exist; give a file or a URL to create it from")
    paths = [] if follow else [Path(source) for source in sources if not is_url(source)]
    live_sources = [source for source in sources if follow or is_url(source)]
    for url in filter(None, [webhook, *filter(is_url, sources)]):
        parse_url(url)
    stream = load_input_stream(paths, read_options) if paths else Stream.create_empty("")
    get_history = partial(load_history, history_paths, selection, read_options)
    print_rows = RowPrinter()
    sender = WebhookSender(workspace_path, webhook, log_warning) if webhook else None

    def print_alert(alert: dict[str, Any]) -> None:
        if prints_alerts:
            click.echo(json.dumps(alert))

    def report_update(update: ScoredUpdate) -> None:
        if not prints_alerts:
            print_rows(update)
        if prints_alerts or sender:
            with closing(SharedRecords(workspace_path)) as records:
                raise_alerts(records, update, print_alert, is_queued=sender is not None)
        if sender:
            sender.request_sending()

    with ExitStack() as stack:
        progress = stack.enter_context(show_progress("Updating", is_enabled=not follow))
        desk = stack.enter_context(
            closing(open_desk(workspace_path, selection, get_history, retention, log_warning, progress))
        )
        desk.add_stories(stream, report_update)
        if sender:
            stack.callback(sender.send_queue)  # Also when every source has failed.
            if follow:
                stack.enter_context(sender.send_in_background())
        if live_sources or not sources:
            is_default = click.get_current_context().get_parameter_source("poll") is ParameterSource.DEFAULT
            with suppress(*[KeyboardInterrupt] * follow):
                _poll_sources(desk, live_sources, read_options, None if is_default else poll, follow, report_update)


def _poll_sources(
    desk: Desk,
    sources: list[str],
    read_options: ReadOptions,
    poll_seconds: float | None,
    follow: bool,
    on_update: UpdateCallback,
) -> None:
    """Save and read `sources`, or else read the saved ones. `poll_seconds` is None for the saved interval."""
    locations = [normalize_location(source) if can_save_source(source) else source for source in sources]
    with closing(SharedRecords(desk.path)) as records:
        saved_locations = list(filter(can_save_source, locations))
        state = records.edit_state(desk.workspace, lambda state: save_sources(state, saved_locations, read_options))
        if not (locations := locations or state.sources.locations):
            log_warning(f"{desk.path}: has no saved sources; give a file or a URL")
            return
        reader = create_live_reader(
            locations,
            state.sources.read_options if read_options == DEFAULT_OPTIONS and not sources else read_options,
            desk.workspace,
            poll_seconds or state.sources.poll_seconds,
            not follow,
            state.statuses,
        )
        read_into_desk(reader, desk, on_update, log_warning, records)
