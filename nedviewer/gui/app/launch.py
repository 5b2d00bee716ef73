"""Application start-up and process-wide configuration."""

import builtins
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication

from nedviewer.gui.widgets.screen import keep_on_screen
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.support.files import SAMPLE
from nedviewer.support.process_tuning import limit_malloc_arenas, skip_blas_import, skip_pandas_import

if TYPE_CHECKING:
    from nedviewer.gui.app.main_window import MainWindow

# Qt calls into Python many times in a frame, and each call may wait this long for a worker to yield the GIL.
_GIL_SWITCH_INTERVAL_SECONDS = 0.0002
_GC_INTERVAL_MS = 250


def run_application(paths: Sequence[Path]) -> NoReturn:
    """Open the main window on `paths`, run the event loop, and exit the process with its exit code."""
    app = QApplication(["nedviewer"])
    window = open_window(app, paths)
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, window.close))
    exit_code = app.exec()
    if window.jobs.abandoned_count:  # A normal exit would wait for the thread pools of a job that is blocked.
        logging.shutdown()
        os._exit(exit_code)
    sys.exit(exit_code)


def open_window(app: QApplication, paths: Sequence[Path]) -> MainWindow:
    """Show and return the main window of `app`, and start opening `paths`, or the sample if `paths` is empty."""
    sys.setswitchinterval(_GIL_SWITCH_INTERVAL_SECONDS)
    limit_malloc_arenas()
    _remove_import_hook()
    skip_pandas_import()
    skip_blas_import()
    from nedviewer.gui.app.main_window import MainWindow

    GarbageCollector(app)
    get_theme()
    window = MainWindow()
    sys.excepthook = lambda _, error, __: window.jobs.failed.emit(error)
    threading.excepthook = lambda arguments: window.jobs.failed.emit(arguments.exc_value)
    app.focusWindowChanged.connect(keep_on_screen)
    window.show()
    gc.freeze()  # Exclude the long-lived start-up objects from later collections.
    window.files.open_paths(paths or [SAMPLE])
    window.context.started.emit()
    return window


def _remove_import_hook() -> None:
    """Remove PySide's hook, which scans the source of every imported module for `from __feature__`."""
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)


class GarbageCollector(QObject):
    """Runs garbage collection on the GUI thread. Automatic collection could destroy a Qt object on a worker thread."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        timer = QTimer(self)
        timer.timeout.connect(self._collect_due_generations)
        timer.start(_GC_INTERVAL_MS)

    def _collect_due_generations(self) -> None:
        counts, thresholds = gc.get_count(), gc.get_threshold()
        # Collecting the oldest generation takes longer than a frame, so it is deferred during a drag.
        generation_count = 3 if QGuiApplication.mouseButtons() == Qt.MouseButton.NoButton else 2
        due_generations = [
            generation for generation in range(generation_count) if counts[generation] > thresholds[generation]
        ]
        if due_generations:
            gc.collect(max(due_generations))
