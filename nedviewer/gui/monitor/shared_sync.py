"""Applies to the open workspace what commands have stored in its file."""

from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.services.context import FeatureContext
from nedviewer.monitor.shared import SharedState, read_shared_state
from nedviewer.monitor.sources import SOURCE_STATUSES, SOURCES
from nedviewer.monitor.watchlist import WATCHLIST

_POLL_MS = 2000


class SharedStateSync(QObject):
    """Reads the shared records when a workspace opens, and whenever its file has changed."""

    sources_changed = Signal()

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context)
        self._context, self._executor = context, LatestOnlyExecutor(context.jobs)
        self._path: Path | None = None
        self._modified_time = 0
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll_file)
        context.state.stream_replaced.connect(self._on_stream_replaced)
        context.closing.connect(self._timer.stop)

    def read_backlog_ids(self) -> frozenset[str]:
        """Return the ids of the stories that a command received in a first poll. Any thread may call it."""
        return read_shared_state(self._path).backlog_ids

    def _on_stream_replaced(self) -> None:
        self._executor.cancel()
        self._path = self._context.files.workspace_path
        self._apply_parts(read_shared_state(self._path))
        self._timer.start()

    def _poll_file(self) -> None:
        path = self._path = self._context.files.workspace_path
        try:
            modified_time = path.stat().st_mtime_ns if path else self._modified_time
        except OSError:  # Autosave reports a missing file.
            return
        if modified_time != self._modified_time:
            self._modified_time = modified_time
            self._executor.submit(lambda _: read_shared_state(path), self._on_state_read)

    def _on_state_read(self, shared: SharedState) -> None:
        sources = self._context.state.workspace.get_part(SOURCES)
        self._apply_parts(shared)
        if self._context.state.workspace.get_part(SOURCES) is not sources:
            self.sources_changed.emit()

    def _apply_parts(self, shared: SharedState) -> None:
        state = self._context.state
        merged = shared.merge_parts(state.workspace)
        if merged.sources is not state.workspace.get_part(SOURCES):
            state.set_part(SOURCES, merged.sources)
        if merged.watchlist is not state.workspace.get_part(WATCHLIST):
            state.set_part(WATCHLIST, merged.watchlist)
        if merged.statuses != state.workspace.get_part(SOURCE_STATUSES):
            state.set_part(SOURCE_STATUSES, merged.statuses)
