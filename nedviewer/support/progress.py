"""Progress reporting, pausing and cancellation of long operations."""

import threading
from collections.abc import Callable

from nedviewer.support.errors import Cancelled


class Progress:
    """A worker calls `report` frequently, which calls `on_report`. Any thread may read, pause or cancel it."""

    def __init__(self, on_report: Callable[[float], None] | None = None) -> None:
        self.fraction = 0.0
        self.message = ""
        self.is_cancelled = False
        self._on_report = on_report
        self._running = threading.Event()
        self._running.set()

    def report(self, fraction: float, message: str | None = None) -> None:
        """Record `fraction`, from 0 to 1, and any new `message`, then call `raise_if_cancelled`."""
        self.fraction = fraction
        if message is not None:
            self.message = message
        if self._on_report:
            self._on_report(fraction)
        self.raise_if_cancelled()

    def raise_if_cancelled(self) -> None:
        """Block while paused, and raise `Cancelled` if cancelled."""
        self._running.wait()
        if self.is_cancelled:
            raise Cancelled

    @property
    def is_paused(self) -> bool:
        return not self._running.is_set()

    def pause(self) -> None:
        """Make the worker block at its next `raise_if_cancelled`."""
        if not self.is_cancelled:
            self._running.clear()

    def resume(self) -> None:
        """Unblock a paused worker."""
        self._running.set()

    def cancel(self) -> None:
        """Make the worker raise `Cancelled` at its next `raise_if_cancelled`, even if it is paused."""
        self.is_cancelled = True
        self._running.set()


class SubProgress(Progress):
    """Maps fractions from 0 to 1 onto `start` to `stop` of `parent`, and is paused and cancelled with it."""

    def __init__(self, parent: Progress, start: float, stop: float, message: str | None = None) -> None:
        super().__init__(lambda fraction: parent.report(start + fraction * (stop - start), message))
        self._parent = parent
        self.report(0)

    def raise_if_cancelled(self) -> None:
        self._parent.raise_if_cancelled()
