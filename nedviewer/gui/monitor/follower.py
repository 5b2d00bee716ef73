"""Polls the workspace's sources, and adds their stories to it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from nedviewer.gui.model.formatting import format_for_window
from nedviewer.gui.model.jobs import Job
from nedviewer.gui.services.context import FeatureContext
from nedviewer.monitor.pipeline import MonitorPipeline
from nedviewer.monitor.sources import SOURCE_STATUSES, SOURCES, SourceList, Statuses, clear_failures
from nedviewer.readers.live.multiplexer import StreamUpdate
from nedviewer.readers.live.urls import is_url
from nedviewer.readers.options import ReadOptions
from nedviewer.support.errors import InputError
from nedviewer.support.files import SAMPLE
from nedviewer.workspace.workspace import Workspace

_FLUSH_INTERVAL_MS = 50
_MAX_SOURCES_WITH_WARNINGS = 5  # With more, failures appear only in the top bar and the list.


class Follower(QObject):
    """Polls only `followed_locations`, which the user has agreed to. Opening another stream stops it."""

    changed = Signal()
    followed_changed = Signal()  # by the user, not by opening or closing a workspace
    backlog_received = Signal(object)  # the indices that a first poll's stories will have, before they are added

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context)
        self.followed_locations: set[str] = set()
        self.story_count = 0
        self._context, self._state = context, context.state
        self._pipeline: MonitorPipeline | None = None
        self._job: Job | None = None
        # The sources of a new stream, which replaces the open one only when it has stories.
        self._pending: tuple[SourceList, Statuses] | None = None
        self._is_delivering = False
        self._flush_timer = QTimer(self, interval=_FLUSH_INTERVAL_MS)
        self._flush_timer.timeout.connect(self._flush_pipeline)
        context.state.stream_replaced.connect(self._on_stream_replaced)
        context.state.stream_extended.connect(self._on_stream_extended)
        context.closing.connect(self._end_following)

    @property
    def name(self) -> str:
        """The name of the sources being polled, or "" if there are none."""
        return self._pipeline.reader.name if self._pipeline else ""

    @property
    def sources(self) -> SourceList:
        return self._pending[0] if self._pending else self._state.workspace.get_part(SOURCES)

    @property
    def statuses(self) -> Statuses:
        return self._pending[1] if self._pending else self._state.workspace.get_part(SOURCE_STATUSES)

    @property
    def is_new_stream(self) -> bool:
        """Whether `sources` are not the open workspace's, and will replace it."""
        return self._pending is not None

    @property
    def can_append(self) -> bool:
        return self._state.is_open and self._state.workspace.source_path != SAMPLE

    def follow_sources(self, titles: Mapping[str, str], append: bool, poll_seconds: float) -> None:
        """Save and poll the sources of `titles` (see `SourceList`), requesting feeds every `poll_seconds`.

        With `append`, they join the open workspace. Otherwise their first stories replace it. Raises `InputError`.
        """
        added = replace(SourceList().add_sources(titles), poll_seconds=poll_seconds)
        self._flush_pipeline()
        if not append or self._pending:
            self.followed_locations, self.story_count = set(), 0
        self._pending = None if append else (SourceList(), {})
        self._set_sources(replace(self.sources.add_sources(added.titles), poll_seconds=poll_seconds))
        self.retry_sources(added.locations)

    def resume_sources(self, locations: Collection[str]) -> None:
        """Poll the saved `locations` too."""
        self.followed_locations.update(locations)
        self.restart_pipeline()
        self.followed_changed.emit()

    def retry_sources(self, locations: Collection[str]) -> None:
        """Poll the saved `locations` at once, despite any back-off or 410."""
        statuses = self.statuses
        self._add_statuses({key: clear_failures(statuses[key]) for key in locations if key in statuses})
        self.resume_sources(locations)

    def remove_source(self, location: str) -> None:
        """Remove `location` from the workspace. Its stories stay."""
        self._set_sources(self.sources.remove_sources([location]))
        self._add_statuses({})
        self.resume_sources(())

    def stop_following(self) -> None:
        """Stop polling, and add the stories that are already buffered."""
        self._end_following()
        self.followed_changed.emit()

    def restart_pipeline(self) -> None:
        """Poll the followed sources with a new reader. Buffered stories are dropped, and so are requested again."""
        if self._job:
            self._job.cancel()
        self._flush_timer.stop()
        self._pipeline = self._job = None
        self.followed_locations.intersection_update(self.sources.locations)
        if self.followed_locations:
            sources = self.sources.remove_sources(set(self.sources.locations) - self.followed_locations)
            reader = sources.create_reader(None if self._pending else self._state.original_stream, self.statuses)
            self._pipeline = MonitorPipeline(reader, self._on_update, self._show_warning)
            self._job = self._context.jobs.start(
                partial(self._pipeline.run, buffered=True), lambda _: self._end_following(), self._on_error
            )
            self._flush_timer.start()
        else:
            self._pending, self.story_count = None, 0
        self._context.is_following = self._pipeline is not None
        self.changed.emit()

    @property
    def _paths(self) -> list[Path]:
        return [Path(location) for location in self.sources.locations if not is_url(location)]

    def _end_following(self) -> None:
        if not self._pending:
            self._flush_pipeline()
        self.followed_locations.clear()
        self.restart_pipeline()

    def _set_sources(self, sources: SourceList) -> None:
        if self._pending:
            self._pending = sources, self._pending[1]
        else:
            self._state.set_part(SOURCES, sources)

    def _add_statuses(self, changes: Statuses) -> None:
        statuses = self.sources.select_statuses({**self.statuses, **changes})
        if self._pending:
            self._pending = self._pending[0], statuses
        elif statuses != self.statuses:
            self._state.set_part(SOURCE_STATUSES, statuses)

    def _on_error(self, error: Exception) -> None:
        self._flush_pipeline()
        sources, append, paths = self.sources, not self._pending, self._paths

        def follow_with_options(read_options: ReadOptions) -> None:
            self._pending = None if append else (sources, {})
            self._set_sources(replace(sources.add_sources({}), read_options=read_options))
            self.retry_sources(sources.locations)

        self._end_following()
        if len(paths) == 1 and isinstance(error, InputError) and error.options:
            self._context.files.preview_live_file(paths[0], follow_with_options)
        else:
            self._context.show_error(error)

    def _on_stream_replaced(self) -> None:
        if self._pipeline and not self._is_delivering:
            self._context.show_notification(f"No longer following {self.name}.")
            self.followed_locations.clear()
            self.restart_pipeline()
        self.changed.emit()

    def _on_stream_extended(self) -> None:
        # The reader must know the stories that a scheduled update added, or it would repeat them.
        if self._pipeline and not self._is_delivering and not self._pending:
            self.restart_pipeline()

    def _flush_pipeline(self) -> None:
        if self._pipeline and not self._is_delivering:
            self._is_delivering = True
            try:
                self._pipeline.flush()
            finally:
                self._is_delivering = False

    def _show_warning(self, text: str) -> None:
        if len(self.followed_locations) <= _MAX_SOURCES_WITH_WARNINGS:
            self._context.show_notification(format_for_window(text, self._paths))

    def _on_update(self, update: StreamUpdate) -> None:
        self.story_count += len(update.new_stream)
        if update.new_stream and self._pending:
            self._add_statuses(update.statuses)
            self._open_new_workspace(update)
        else:
            if update.new_stream:
                self.backlog_received.emit(len(self._state.workspace.stream) + np.flatnonzero(update.backlog_mask))
                self._state.extend_stream(update.new_stream)
            self._add_statuses(update.statuses)  # Second, so that no stored ETag covers a story that is not stored.
        self.changed.emit()

    def _open_new_workspace(self, update: StreamUpdate) -> None:
        if not self._context.confirm_close():
            self._end_following()
            return
        # A feed drops old items and a file may be rotated, so the workspace is autosaved from the start.
        workspace = replace(Workspace.from_stream(update.new_stream, next(iter(self._paths), None)), is_only_copy=True)
        workspace = workspace.with_part(SOURCES, self.sources).with_part(SOURCE_STATUSES, self.statuses)
        self._pending = None
        self._context.show_workspace(workspace)
