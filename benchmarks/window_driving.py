"""Helpers that open the window for a benchmark and wait for it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication

from nedviewer.gui.app.launch import open_window
from nedviewer.gui.app.main_window import MainWindow


@contextmanager
def isolate_user_directories() -> Iterator[None]:
    """Redirect preferences and drafts to a temporary directory."""
    with TemporaryDirectory() as directory:
        os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_DATA_HOME"] = directory
        yield


@contextmanager
def open_sample_window() -> Iterator[MainWindow]:
    """Yield an idle window with the sample open."""
    with isolate_user_directories():
        window = open_window(QApplication([]), [])
        window.context.close_checks.clear()
        window.resize(1600, 1000)
        window.activateWindow()
        wait_until_idle(window)
        yield window
        window.close()


def wait_until_idle(window: MainWindow) -> None:
    """Process events until `window` has no jobs and the X server has the new pixels."""
    idle_pass_count, flags = 0, QEventLoop.ProcessEventsFlag
    while idle_pass_count < 3:  # A deferred update may start a job or request a repaint.
        QApplication.processEvents(flags.WaitForMoreEvents if window.jobs.active_jobs else flags.AllEvents)
        idle_pass_count = 0 if window.jobs.active_jobs else idle_pass_count + 1
    QApplication.sync()
