"""Coalesced view updates, deferred until the view is visible."""

from collections.abc import Callable

from PySide6.QtCore import QCoreApplication, QEvent, QObject, SignalInstance
from PySide6.QtWidgets import QWidget

from nedviewer.support.concurrency import gui_priority

_UPDATE_EVENT = QEvent.Type(QEvent.registerEventType())
_UPDATE_PRIORITY = 1  # Qt posts its repaints at a lower priority.
_MAX_LAYOUT_DEPTH = 16


class DeferredUpdate(QObject):
    """Calls `update` before `view` is next painted, if any of `signals` was emitted.

    A hidden view is updated on show.
    """

    def __init__(self, view: QWidget, update: Callable[[], object], *signals: SignalInstance) -> None:
        super().__init__(view)
        self._view = view
        self._update = update
        self._is_stale = True
        if not any(isinstance(child, _ShowEventFilter) for child in view.children()):
            view.installEventFilter(_ShowEventFilter(view))
        for signal in signals:
            signal.connect(self.schedule_update)

    def schedule_update(self) -> None:
        """Mark the view as stale, and post one update event."""
        if not self._is_stale:
            self._is_stale = True
            QCoreApplication.postEvent(self, QEvent(_UPDATE_EVENT), _UPDATE_PRIORITY)

    def flush(self) -> None:
        """Run the pending update now, if the view is visible."""
        if self._is_stale and self._view.isVisible():
            self._is_stale = False
            gui_priority.acquire()
            self._update()

    def customEvent(self, event: QEvent) -> None:
        self.flush()


def flush_updates() -> None:
    """Run the pending updates of all visible views, without waiting for the event loop."""
    QCoreApplication.sendPostedEvents(None, _UPDATE_EVENT)


def flush_updates_and_layouts() -> None:
    """Run the pending updates and layout requests. Call it just before painting.

    A size change propagates up one layout per event-loop iteration, and Qt would paint after each.
    """
    flush_updates()
    for _ in range(_MAX_LAYOUT_DEPTH):
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    flush_updates()


class _ShowEventFilter(QObject):
    """Flushes a view's updates on show, in creation order, since later updates depend on earlier ones."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            for child in watched.children():
                if isinstance(child, DeferredUpdate):
                    child.flush()
        return False
