"""The shared filters, and a story's link and extra columns."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest

from nedviewer.stream.stream import create_text_column
from tests.gui.driver import (
    click_cell,
    click_widget,
    find_by_accessible_name,
    get_column_texts,
    get_visible_text,
    open_stream,
    replace_text,
    wait_until_idle,
)
from tests.support import make_stream


def make_desk_stream():
    stream = make_stream(
        ["Ferry aground", "Mill fire", "Bank closes", "Ferry refloated"],
        times=["2031-03-01T09:00", "2031-03-02T09:00", "NaT", "2031-03-09T09:00"],
        sources=["Wire", "Post", "Wire", ""],
        categories=[["sea", "accident"], "accident", None, "sea"],
    )
    columns = {"url": ["https://x.org/1", "file:///x", "", ""], "desk": ["<b>home</b>", "Home news", "city", "city"]}
    return replace(stream, extra_columns={name: create_text_column(values) for name, values in columns.items()})


@pytest.fixture
def window(empty_window):
    return open_stream(empty_window, make_desk_stream())


def open_filter_editor(window, column_label):
    button = find_by_accessible_name(window, "Filter")
    if not (button.popup and button.popup.isVisible()):
        click_widget(button)
    table = button.popup.column_table
    click_cell(table, get_column_texts(table, "Column").index(column_label))
    wait_until_idle(window)
    return button.popup


def toggle_value(window, column_label, value):
    table = open_filter_editor(window, column_label).value_editor.table
    click_cell(table, get_column_texts(table, "Value").index(value))
    return table


def assert_listed(window, story_indices, story_count=4):
    wait_until_idle(window)
    assert window.state.listing.story_indices.tolist() == story_indices
    assert f"{len(story_indices)} of {story_count}" in get_visible_text(window).splitlines()


def test_value_filters_combine_and_are_removed_by_their_chips(window):
    table = toggle_value(window, "Source", "Wire")
    assert get_column_texts(table, "Stories") == ["2", "1", "1"]
    assert_listed(window, [0, 2])
    toggle_value(window, "Source", "(none)")
    assert_listed(window, [0, 2, 3])
    toggle_value(window, "Category", "sea")
    assert_listed(window, [0, 3])
    assert window.state.listing.mask.tolist() == [True, False, False, True]
    QTest.keyClick(table, Qt.Key.Key_Escape)
    assert {"Source: (none), Wire", "Category: sea"} <= set(get_visible_text(window).splitlines())
    click_widget(find_by_accessible_name(window, "Remove the filter on Source"))
    click_widget(find_by_accessible_name(window, "Remove the filter on Category"))
    assert_listed(window, [0, 1, 2, 3])
    assert "Category: sea" not in get_visible_text(window)


def test_substring_filter_applies_to_new_stories_and_resets_with_the_stream(window):
    replace_text(find_by_accessible_name(open_filter_editor(window, "desk"), "Find a value"), "HOME\r")
    assert_listed(window, [0, 1])
    window.state.extend_stream(make_desk_stream())
    window.state.extend_stream(make_stream(["No other columns"]))
    assert window.state.filters.mask.tolist() == [True, True, False, False] * 2 + [False]
    toggle_value(window, "desk", "Home news")
    assert np.flatnonzero(window.state.filters.mask).tolist() == [0, 4]
    open_stream(window, make_stream(["Ferry aground"]))
    assert_listed(window, [0], 1)
    assert "desk:" not in get_visible_text(window)
    click_widget(find_by_accessible_name(window, "Filter"))
    assert "have no times, sources" in get_visible_text(window)


def test_time_range_includes_its_bounds_and_excludes_undated_stories(window):
    popup = open_filter_editor(window, "Time")
    click_widget(find_by_accessible_name(popup, "Last 7 days"))
    assert_listed(window, [3])
    click_widget(find_by_accessible_name(popup, "Any time"))
    replace_text(find_by_accessible_name(popup, "To"), "2031-03-02 09:00\r")
    assert_listed(window, [0, 1])
    assert "To 2 Mar 2031, 09:00" in get_visible_text(window)


def test_story_shows_its_columns_and_opens_only_web_links(window, monkeypatch):
    opened_urls = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened_urls.append(url.toString()))
    pane = find_by_accessible_name(window, "The selected story").parent()
    window.state.selection.select_story(0)
    wait_until_idle(window)
    assert "desk: <b>home</b>" in get_visible_text(pane)
    click_widget(find_by_accessible_name(pane, "Open the link"))
    window.state.selection.select_story(1)
    wait_until_idle(window)
    assert "URL: file:///x" in get_visible_text(pane) and not pane.link_button.isVisible()
    pane.link_button.click()
    assert opened_urls == ["https://x.org/1"]
