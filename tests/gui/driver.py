"""Helpers that send input events to the window and read its widgets."""

import time

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QTabWidget, QWidget

from nedviewer.gui.widgets.shortcuts import SHORTCUTS
from nedviewer.runs.settings import Settings

worker_errors = []
"""The unexpected exceptions of this test's worker threads that have not been raised yet."""


def raise_worker_error():
    if worker_errors:
        error = worker_errors[0]
        worker_errors.clear()
        raise error


def wait_until(condition, timeout_seconds=120):
    """Process events until `condition` holds, raising any worker error. Unlike `QTest.qWait`, it releases the GIL."""
    deadline = time.monotonic() + timeout_seconds
    while True:
        QApplication.processEvents()
        raise_worker_error()
        if condition():
            return
        assert time.monotonic() < deadline, f"the condition was still false after {timeout_seconds} s"
        time.sleep(0.002)


def wait_until_idle(window):
    """Wait until `window` has no active job and no pending view update."""
    idle_pass_count = 0

    def is_idle():
        nonlocal idle_pass_count
        idle_pass_count = 0 if window.jobs.active_jobs else idle_pass_count + 1
        return idle_pass_count == 3  # A view update may start another job.

    wait_until(is_idle)


def open_stream(window, stream, detector="nn", **options):
    """Open `stream` in `window`, wait for a run of `detector` with `options`, and return `window`, on the same page."""
    window.inspect_page.detector_panel.set_settings(Settings.from_values(detector, options))
    page = window.context.current_page
    window.context.show_stream(stream)
    window.context.show_page(page)
    wait_until_idle(window)
    return window


def press_shortcut(window, shortcut):
    """Press the key sequence of `shortcut`, a key of `SHORTCUTS`."""
    QTest.keySequence(window.focusWidget() or window, QKeySequence(SHORTCUTS[shortcut]))
    QApplication.processEvents()


def trigger_menu_action(window, text):
    """Trigger the menu action with `text`, which must be enabled."""
    window.commands.update_actions()
    (action,) = [action for action in window.commands.actions if action.text() == text]
    assert action.isEnabled(), f"{text} is disabled"
    action.trigger()
    QApplication.processEvents()


def click_widget(widget):
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton)
    QApplication.processEvents()


def click_cell(table, row, column=0):
    index = table.model().index(row, column)
    table.scrollTo(index)
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualRect(index).center())
    QApplication.processEvents()


def click_header(table, title):
    header, index = table.horizontalHeader(), [column.title for column in table.columns].index(title)
    position = QPoint(header.sectionViewportPosition(index) + 12, 8)
    QTest.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=position)
    wait_until_idle(table.window())


def get_column_texts(table, title):
    """Return the displayed texts in the column `title` of `table`."""
    model, column = table.model(), [column.title for column in table.columns].index(title)
    return [model.index(row, column).data() for row in range(model.rowCount())]


def find_by_accessible_name(parent, name):
    """Return the only visible descendant of `parent` with the accessible `name`."""
    (widget,) = [
        child for child in parent.findChildren(QWidget) if child.accessibleName() == name and child.isVisible()
    ]
    return widget


def get_visible_text(widget):
    """Return the texts of the visible labels in `widget`, one per line."""
    return "\n".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


def get_notification_texts(window):
    return [notification.text for notification in window.notifications.visible]


def replace_text(edit, text):
    """Select the contents of `edit` and type `text`. A trailing carriage return presses Enter."""
    edit.setFocus()
    edit.selectAll()
    QTest.keyClicks(edit, text.removesuffix("\r"))
    if text.endswith("\r"):
        QTest.keyClick(edit, Qt.Key.Key_Return)
    QApplication.processEvents()


def iter_views(window):
    """Show each page and each of its tabs in turn, and yield their titles."""
    for page in ("page_1", "events_page", "page_2", "page_3"):
        press_shortcut(window, page)
        wait_until_idle(window)
        yield window.context.current_page
        for tabs in window.findChildren(QTabWidget):
            for index in range(1, tabs.count()):
                if tabs.isVisible() and tabs.isTabVisible(index):
                    tabs.setCurrentIndex(index)
                    wait_until_idle(window)
                    yield f"{window.context.current_page} {tabs.tabText(index)}"
