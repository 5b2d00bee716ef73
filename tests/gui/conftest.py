import gc
import threading
import weakref

import pytest
from PySide6.QtCore import QCoreApplication, QEvent, QTimer
from PySide6.QtWidgets import QApplication
from shiboken6 import isValid

from nedviewer.gui.app.main_window import MainWindow
from nedviewer.gui.model import precompile
from nedviewer.gui.model.jobs import Job
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.support.errors import Cancelled, InputError
from tests.gui.driver import open_stream, raise_worker_error, worker_errors


@pytest.fixture(autouse=True)
def qt_leak_check(qapp, monkeypatch):
    """Collect garbage only on the GUI thread, as the application does. Fail a test that leaks a thread or timer."""
    monkeypatch.setattr(precompile, "_compile_in_subprocess", lambda detector, progress: None)
    get_theme().set_mode("system")
    get_theme().set_presenting(False)
    threads, timers, start = set(threading.enumerate()), weakref.WeakSet(), QTimer.start
    monkeypatch.setattr(QTimer, "start", lambda timer, *interval: timers.add(timer) or start(timer, *interval))
    gc.disable()
    yield
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(1)
    gc.enable()
    for thread in set(threading.enumerate()) - threads:
        thread.join(2)
        assert not thread.is_alive(), f"the thread {thread.name} was left running"
    assert not [timer for timer in timers if isValid(timer) and timer.isActive()], "a timer was left running"


@pytest.fixture(autouse=True)
def fail_on_worker_error(qt_leak_check, monkeypatch):
    """An unexpected exception in any thread fails the test, even if the window handles it."""
    deliver = Job.deliver_result

    def record_and_deliver(job, result, error):
        if error and not job.progress.is_cancelled and not isinstance(error, InputError | Cancelled):
            worker_errors.append(error)
        deliver(job, result, error)

    def reject_modal_dialog():
        """A dialog that the error caused would block the test in its event loop."""
        if worker_errors and (dialog := QApplication.activeModalWidget()):
            dialog.reject()

    monkeypatch.setattr(Job, "deliver_result", record_and_deliver)
    monkeypatch.setattr(threading, "excepthook", lambda arguments: worker_errors.append(arguments.exc_value))
    watchdog = QTimer(interval=100, timeout=reject_modal_dialog)
    watchdog.start()
    yield
    watchdog.stop()
    raise_worker_error()


@pytest.fixture
def make_window(qtbot, fail_on_worker_error):
    """A factory of main windows with all features, or those named. An unexpected error fails the test."""
    windows, unexpected_errors = [], []

    def create_window(*features):
        window = MainWindow(*([features] if features else []))
        window.jobs.failed.connect(lambda error: isinstance(error, InputError) or unexpected_errors.append(error))
        windows.append(window)
        window.resize(1280, 720)
        window.show()
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        return window

    initial_widgets = set(QApplication.topLevelWidgets())
    yield create_window
    for window in filter(isValid, windows):
        window.context.close_checks.clear()
        if window.isVisible():
            window.close()
        window.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    if unexpected_errors:
        raise unexpected_errors[0]
    if set(QApplication.topLevelWidgets()) - initial_widgets:
        gc.collect()
    leaked_widgets = set(QApplication.topLevelWidgets()) - initial_widgets
    assert [(widget, widget.accessibleName()) for widget in leaked_widgets] == [], "a widget outlived its window"


@pytest.fixture
def empty_window(make_window):
    return make_window()


@pytest.fixture
def window(empty_window, sample):
    """The window on the sample, with a finished run of `nn`."""
    return open_stream(empty_window, sample)
