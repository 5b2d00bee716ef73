"""Polling of sources into a workspace file, with the statuses that the next poll continues from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nedviewer.monitor.desk import Desk, UpdateCallback
from nedviewer.monitor.history import WarningCallback
from nedviewer.monitor.pipeline import MonitorPipeline
from nedviewer.monitor.shared import SharedRecords, SharedState
from nedviewer.monitor.sources import clear_failures, merge_statuses
from nedviewer.readers.live.multiplexer import LiveStreamReader, StreamUpdate
from nedviewer.readers.live.urls import is_url
from nedviewer.readers.options import DEFAULT_OPTIONS, ReadOptions
from nedviewer.support.progress import Progress


def save_sources(
    state: SharedState, locations: Sequence[str], read_options: ReadOptions = DEFAULT_OPTIONS
) -> SharedState:
    """Return `state` with `locations` saved and their failures cleared. `read_options` apply to the files."""
    sources = state.sources.add_sources(dict.fromkeys(locations, ""))
    if read_options != DEFAULT_OPTIONS and not all(map(is_url, locations)):
        sources = replace(sources, read_options=read_options)
    statuses = {
        location: clear_failures(status) if location in locations and status.failure_count else status
        for location, status in state.statuses.items()
    }
    is_unchanged = replace(sources, revision=state.sources.revision) == state.sources
    return replace(state, sources=state.sources if is_unchanged else sources, statuses=statuses)


def can_save_source(location: str) -> bool:
    """Return whether `location` can be read again later, unlike standard input or a pipe."""
    return is_url(location) or (location != "-" and Path(location).is_file())


def read_into_desk(
    reader: LiveStreamReader,
    desk: Desk,
    on_update: UpdateCallback,
    on_warning: WarningCallback,
    records: SharedRecords | None = None,
) -> None:
    """Add each batch of `reader`, which was created for the workspace of `desk`, and pass it to `on_update`.

    `on_warning` receives the reader's warnings. The sources' statuses and backlog are stored in `records`, if given.
    """
    known_count = len(desk.workspace.stream)

    def add_stories(update: StreamUpdate) -> None:
        nonlocal known_count
        if records and update.backlog_mask.any():  # First, since an interrupted update is delivered again.
            backlog_ids = frozenset(update.new_stream.ids.filter(update.backlog_mask).to_pylist())
            records.edit_state(desk.workspace, lambda state: replace(state, backlog_ids=backlog_ids))
        # If the start differs, another process has added stories, which `reader` may repeat.
        if update.new_stream and desk.add_stories(update.new_stream, on_update, start=known_count) == known_count:
            known_count = len(desk.workspace.stream)
        if records and update.statuses:  # Last, so that no stored ETag covers a story that is not stored.
            records.edit_state(
                desk.workspace, lambda state: replace(state, statuses=merge_statuses(state.statuses, update.statuses))
            )

    MonitorPipeline(reader, add_stories, on_warning).run(Progress())
