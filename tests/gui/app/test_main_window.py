from collections import Counter

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QMenu, QSplitter, QWidget

from nedviewer.figures.palette import DARK, LIGHT
from nedviewer.gui.services.failures import get_log_path
from nedviewer.gui.widgets.shortcuts import SHORTCUTS
from nedviewer.gui.widgets.theme import get_theme
from tests.gui.driver import (
    get_column_texts,
    get_notification_texts,
    get_visible_text,
    iter_views,
    press_shortcut,
    trigger_menu_action,
    wait_until,
    wait_until_idle,
)

NEWS = "text\nStorm hits the port\nCouncil passes a budget\n"


def drop_file(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path)])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, *buttons))
    wait_until_idle(window)


def test_dropped_file_opens_and_is_added_to_recent_files(make_window, tmp_path):
    (tmp_path / "news.csv").write_text(NEWS)
    first = make_window()
    drop_file(first, tmp_path / "news.csv")
    first.close()
    second = make_window()
    (recent,) = [menu for menu in second.findChildren(QMenu) if menu.title() == "Open recent"]
    recent.aboutToShow.emit()
    recent.actions()[0].trigger()
    wait_until_idle(second)
    assert second.windowTitle() == "news.csv – nedviewer"
    press_shortcut(second, "page_1")
    assert get_column_texts(second.inspect_page.story_list.table, "Headline") == NEWS.splitlines()[1:]


@pytest.mark.parametrize("content", [None, b"", bytes(range(256)), b'{"text": "one"}\n{"text": \n{"text": "3"}\n'])
def test_invalid_file_is_reported_and_stream_is_unchanged(window, tmp_path, content):
    if content is not None:
        (tmp_path / "bad.jsonl").write_bytes(content)
    drop_file(window, tmp_path / "bad.jsonl")
    assert "bad.jsonl" in get_notification_texts(window)[0]
    assert window.inspect_page.story_list.count_label.text() == "302 of 302"
    assert window.files.recent_paths == []


def test_unexpected_error_is_logged_and_copyable_by_keyboard(window):
    window.jobs.start(lambda _: 1 / 0, on_failure=window.context.show_error)
    with pytest.raises(ZeroDivisionError):
        wait_until_idle(window)
    wait_until_idle(window)
    assert "ZeroDivisionError" in get_notification_texts(window)[0]
    press_shortcut(window, "message")
    QTest.keyClick(window.focusWidget(), Qt.Key.Key_Space)
    assert QGuiApplication.clipboard().text().startswith("Traceback")
    assert QGuiApplication.clipboard().text() in get_log_path().read_text()
    assert get_notification_texts(window) == []
    assert window.inspect_page.story_list.table.hasFocus()


def test_layout_and_theme_persist(make_window):
    first = make_window()
    assert first.grab().toImage().pixelColor(2, 300).name() == LIGHT.window
    first.findChild(QSplitter, "plots_and_stories").moveSplitter(400, 1)
    sizes = first.findChild(QSplitter, "plots_and_stories").sizes()
    trigger_menu_action(first, "Dark")
    first.close()
    get_theme().set_mode("system")
    second = make_window()
    assert second.findChild(QSplitter, "plots_and_stories").sizes() == sizes
    assert second.grab().toImage().pixelColor(2, 300).name() == DARK.window


def test_presentation_mode_enlarges_font(window):
    label = window.inspect_page.story_pair.selected_pane.heading
    height = label.fontMetrics().height()
    press_shortcut(window, "presentation")
    wait_until_idle(window)
    assert label.fontMetrics().height() > 1.2 * height
    assert not window.inspect_page.sidebar.isVisible()


def test_visible_notification_resizes_with_font(window):
    notification = window.context.show_notification(
        "The report has been written, and is ready to hand over.", ("Open it", print)
    )
    press_shortcut(window, "presentation")
    wait_until_idle(window)
    geometry = notification.geometry()
    assert window.context.show_notification(notification.text, ("Open it", print)).geometry() == geometry
    assert geometry.left() > window.menu_bar.geometry().right()


def test_notification_with_action_expires_only_if_scheduled(window, monkeypatch):
    monkeypatch.setattr("nedviewer.gui.services.notices._DISPLAY_MS_PER_BUTTON", 0)
    window.context.show_notification("Unsaved", ("Restore", print))
    window.context.show_notification("Done", ("Open it", print)).schedule_dismissal()
    wait_until(lambda: get_notification_texts(window) == ["Unsaved"])


def test_story_tab_order(window):
    assert list(window.inspect_page.tabs["story"].pages) == ["Neighbours", "Support vectors", "Why", "Try a text"]


def test_every_shortcut_has_one_command_and_help_entry(window):
    shortcut_counts = Counter(action.shortcut().toString() for action in window.commands.actions)
    del shortcut_counts[""]
    assert shortcut_counts == Counter(SHORTCUTS.values())
    for page in window.context.pages:
        window.context.show_page(page)
        wait_until_idle(window)
        keys = [action.shortcut().toString() for action in window.commands.actions if action.isEnabled()]
        assert max(Counter(filter(None, keys)).values()) == 1
    press_shortcut(window, "help")
    assert set(SHORTCUTS.values()) <= set(get_visible_text(window.findChild(QDialog)).splitlines())


def test_single_key_shortcuts_are_ignored_while_typing_or_on_other_pages(window):
    threshold = window.state.threshold
    press_shortcut(window, "search")
    press_shortcut(window, "lower_threshold")
    assert window.inspect_page.story_list.search_edit.text() == SHORTCUTS["lower_threshold"]
    press_shortcut(window, "page_2")
    press_shortcut(window, "lower_threshold")
    assert window.state.threshold == threshold


def test_review_workflow_works_by_keyboard(window):
    for shortcut in ("run", "lower_threshold", "list_misses", "next_story", "real_error"):
        press_shortcut(window, shortcut)
        wait_until_idle(window)
    table = window.inspect_page.story_list.table
    assert set(get_column_texts(table, "Outcome")) == {"Miss"}
    assert [mark for mark in get_column_texts(table, "Review") if mark] == ["Real error"]


def test_tab_order_cycles_without_focus_trap(window):
    page, visited = window.inspect_page, []
    for _ in range(100):
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
        visited.append(QApplication.focusWidget())
    tab_stops = [
        page.detector_panel.detector_combo,
        page.detector_panel.run_button,
        page.story_list.search_edit,
        page.story_list.table,
    ]
    assert all(visited.count(widget) > 1 for widget in (*tab_stops, page.neighbour_table))


def test_every_view_has_accessible_names_and_fits_small_screen(window):
    unnamed, oversized_views = set(), []
    window.resize(960, 480)  # The available size on 1920 × 1080 at 200%.
    for view in iter_views(window):
        for widget in window.findChildren(QWidget):
            is_focusable = widget.isVisible() and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
            name = widget.accessibleName() or (isinstance(widget, QAbstractButton) and widget.text())
            if is_focusable and not name and not widget.focusProxy():
                unnamed.add(f"{type(widget).__name__} in {type(widget.parent()).__name__}")
        if window.size().toTuple() != (960, 480):
            oversized_views.append(view)
    assert (unnamed, oversized_views) == (set(), [])
