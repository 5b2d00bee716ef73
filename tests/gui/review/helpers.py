"""A small stream with known errors, and helpers for the review widgets."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QPushButton

from nedviewer.gui.review.bar import ReviewBar
from nedviewer.gui.review.storage import SaveStatus
from tests.gui.driver import (
    click_widget,
    get_column_texts,
    get_visible_text,
    open_stream,
    press_shortcut,
    wait_until_idle,
)
from tests.support import make_stream

STORIES = [
    ("ferry aground tolvey pier", "ferry"),
    ("ferry aground tolvey pier refloated", "ferry"),
    ("bakery fire orsley ovens", "fire"),
    ("bakery fire orsley ovens arson", "arson"),  # a miss
    ("arson bakery fire orsley ovens charge", "arson"),
    ("vessel salvage crew praised", "ferry"),  # a false alarm
    ("bakery fire orsley ovens rebuilt", "fire"),
    ("whale stranded norhaven sands", "whale"),
    ("whale stranded norhaven sands freed", "whale"),
]
MISS, FALSE_ALARM = 3, 5


def show_review_stream(window, *, labelled=True):
    texts, events = zip(*STORIES, strict=True)
    open_stream(window, make_stream(texts, events if labelled else None))
    window.state.set_threshold(0.9)
    window.inspect_page.story_list.table.setFocus()
    return window


def press_shortcuts(window, *shortcuts):
    for shortcut in shortcuts:
        press_shortcut(window, shortcut)
        wait_until_idle(window)


def select_story(window, story_index):
    window.context.show_story(story_index)
    wait_until_idle(window)


def get_review_bar(window):
    return window.findChild(ReviewBar)


def get_save_status(window):
    return get_visible_text(window.findChild(SaveStatus))


def get_review_marks(window):
    return {
        story_index: mark.lower()
        for story_index, mark in enumerate(get_column_texts(window.inspect_page.story_list.table, "Review"))
        if mark
    }


def get_outcomes(window):
    return get_column_texts(window.inspect_page.story_list.table, "Outcome")


def get_displayed_text(window):
    """Return the text displayed for the selected story."""
    return window.inspect_page.story_pair.selected_pane.text.toPlainText()


def click_button(parent, text):
    (button,) = [child for child in parent.findChildren(QPushButton) if child.text() == text and child.isVisible()]
    click_widget(button)


def on_next_dialog(handler):
    """Call `handler` with the next modal dialog."""

    def poll_dialog():
        if dialog := QApplication.activeModalWidget():
            handler(dialog)
        else:
            QTimer.singleShot(5, poll_dialog)

    QTimer.singleShot(0, poll_dialog)


def reactivate_window(window):
    """Restore keyboard focus to `window` after a dialog, since there is no window manager."""
    window.activateWindow()
    wait_until_idle(window)


def save_as(window, path):
    def type_file_name(dialog: QFileDialog):
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        field.setText(str(path))
        QTest.keyClick(field, Qt.Key.Key_Return)

    on_next_dialog(type_file_name)
    press_shortcut(window, "save_as")
    reactivate_window(window)
