from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from nedviewer.detectors.explanation import Query
from tests.gui.driver import click_cell, click_widget, open_stream, press_shortcut, wait_until_idle
from tests.support import make_stream


def select_last_story(window, texts):
    open_stream(window, make_stream(texts))
    click_cell(window.inspect_page.story_list.table, len(texts) - 1)
    wait_until_idle(window)
    pair = window.inspect_page.story_pair
    return pair.selected_pane.text, pair.compared_pane.text


def get_formats(view):
    block = view.document().begin()
    return {
        block.text()[span.start : span.start + span.length]: (
            0
            if span.format.background().style() == Qt.BrushStyle.NoBrush
            else span.format.background().color().alpha(),
            span.format.fontUnderline(),
        )
        for span in block.textFormats()
    }


def get_viewport_text(view):
    start, stop = (
        view.cursorForPosition(point).position() for point in (QPoint(), view.viewport().rect().bottomRight())
    )
    return view.toPlainText()[start:stop]


def test_shared_terms_are_shaded_by_share_and_differing_names_are_underlined(empty_window):
    texts = [
        "storm damage",
        "storm warning",
        "Heavy storm sinks ferry near Tolvey and Lisk, ferry owner says 12 rescued",
        "Sudden storm sinks ferry near Selmar and Lisk, ferry captain says 40 missing",
    ]
    selected, compared = map(get_formats, select_last_story(empty_window, texts))
    assert [text for text, (_, is_underlined) in selected.items() if is_underlined] == ["Selmar", "40"]
    assert [text for text, (_, is_underlined) in compared.items() if is_underlined] == ["Tolvey", "12"]
    assert empty_window.state.run.detector.match_story(Query(3), 2).terms[0].label == "ferry"
    assert selected["ferry"][0] == compared["ferry"][0] == 255
    assert selected["ferry"][0] > selected["Lisk"][0] > selected["storm"][0] > selected["Selmar"][0] == 0


def test_both_stories_scroll_to_shared_passage(empty_window):
    passage = "subscribe to our weekly newsletter. "
    texts = ["unrelated", "council budget vote. " * 150 + passage + "tax rise. " * 200, "ferry strike. " * 90 + passage]
    views = select_last_story(empty_window, texts)
    assert all("weekly newsletter" in get_viewport_text(view) for view in views)
    QTest.keyClick(views[1], Qt.Key.Key_Home)
    empty_window.resize(1366, 768)
    wait_until_idle(empty_window)
    assert views[1].verticalScrollBar().value() == 0
    assert "weekly newsletter" in get_viewport_text(views[0])


def test_reading_mode_gives_page_to_stories(window):
    page = window.inspect_page
    view = page.story_pair.selected_pane.text
    size = view.size()
    assert size.height() >= 9 * view.fontMetrics().lineSpacing()
    click_widget(page.reading_button)
    wait_until_idle(window)
    assert not page.tabs["timeline"].isVisible() and not page.sidebar.isVisible()
    assert view.height() > 1.4 * size.height() and view.width() > size.width()
    press_shortcut(window, "reading_mode")
    wait_until_idle(window)
    assert page.tabs["timeline"].isVisible() and page.sidebar.isVisible() and view.size() == size


def test_showing_hidden_tab_leaves_reading_mode(window):
    window.context.show_tab("Causes")
    press_shortcut(window, "reading_mode")
    window.context.show_tab("Why")
    assert not window.inspect_page.tabs["timeline"].isVisible()
    assert window.context.show_tab("Causes").isVisible()
