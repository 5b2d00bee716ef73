from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from nedviewer.events.grouper import group_run
from nedviewer.events.quality import GroupingQuality
from nedviewer.gui.events import list_model
from nedviewer.stream.filters import ValueFilter
from nedviewer.stream.labels import Labels
from nedviewer.stream.stream import Stream, create_text_column
from nedviewer.workspace.reader import read_workspace
from nedviewer.workspace.writer import write_workspace
from tests.gui.driver import (
    click_cell,
    click_widget,
    get_column_texts,
    get_notification_texts,
    get_visible_text,
    open_stream,
    press_shortcut,
    replace_text,
    wait_until_idle,
)
from tests.support import make_stream

LEFT = Qt.MouseButton.LeftButton
FERRY = "Tolvey ferry crews strike over pay and halt Sound crossings"
FIRE = "Fire destroys the Corvane grain warehouse at Port Selmar quay"
STORIES = [
    ("Ferry strike", FERRY, "Wire", "2026-03-01T06:00"),
    ("Ferry strike", FERRY, "Post", "2026-03-01T06:45"),
    ("Comet <b>seen</b>", "An astronomer discovers a bright comet", "Post", "2026-03-02T06:00"),
    ("Ferry strike talks", f"{FERRY} as mediators arrive with an arbitration offer", "Radio", "2026-03-02T09:00"),
    ("Budget", "The assembly passes its budget by one vote", "Wire", "2026-03-04T06:00"),
    ("Warehouse fire", FIRE, "Radio", "2026-03-09T06:00"),
    ("Warehouse fire", f"{FIRE} overnight", "Wire", "2026-03-09T07:00"),
]


def create_news_stream():
    titles, texts, sources, times = map(list, zip(*STORIES, strict=True))
    urls = ["https://example.org/ferry", "file:///notes.txt", *[""] * (len(texts) - 2)]
    stream = make_stream(texts, titles=titles, sources=sources, times=times)
    return replace(stream, extra_columns={"url": create_text_column(urls)})


def open_events_page(window, stream):
    open_stream(window, stream)
    press_shortcut(window, "events_page")
    wait_until_idle(window)
    return window.context.show_page("Events")


def get_event_sizes(page):
    QApplication.processEvents()
    return get_column_texts(page.event_list.table, "Stories")


@pytest.fixture
def page(empty_window, monkeypatch):
    monkeypatch.setattr(list_model, "_MIN_ROW_COUNT_TO_FOLD", 1)
    return open_events_page(empty_window, create_news_stream())


def test_only_unlabelled_stream_opens_on_events_page(empty_window, sample):
    for stream, expected in ((create_news_stream(), "Events"), (sample, "Inspect")):
        empty_window.context.show_stream(stream)
        assert empty_window.context.current_page == expected
        wait_until_idle(empty_window)


def test_top_event_is_displayed_with_roles_and_first_source(page):
    assert get_event_sizes(page) == ["3", "2"]
    assert get_column_texts(page.event_list.table, "First") == ["Wire", "Radio"]
    assert get_column_texts(page.detail.story_table, "Role")[:2] == ["first", "reprint"]
    text = get_visible_text(page)
    assert "3 stories · 3 sources" in text and "First: Wire, 1 Mar 2026, 06:00" in text and "favour that run" in text
    assert FERRY in page.detail.story_pane.text_view.toPlainText()


def test_single_stories_unfold_and_lists_switch(page):
    assert page.event_list.fold_button.text() == "2 single stories"
    click_widget(page.event_list.fold_button)
    assert get_event_sizes(page) == ["3", "2", "1", "1"]
    press_shortcut(page.window(), "next_event_list")
    assert page.event_list.table.items.tolist() == [5, 0, 4, 2]
    press_shortcut(page.window(), "next_event_list")
    assert get_column_texts(page.event_list.table, "Growth") == ["+2"]


def test_short_list_is_not_folded(empty_window):
    page = open_events_page(empty_window, create_news_stream())
    assert get_event_sizes(page) == ["3", "2", "1", "1"] and not page.event_list.fold_button.isVisible()


def test_search_finds_folded_story_and_keeps_markup_as_text(page):
    press_shortcut(page.window(), "search")
    QTest.keyClicks(page.window().focusWidget(), "astronomer")
    wait_until_idle(page.window())
    assert get_column_texts(page.event_list.table, "Event") == ["Comet <b>seen</b>"]
    assert page.detail.title_label.textFormat() == Qt.TextFormat.PlainText


def test_selection_and_filters_are_shared_with_inspect(page):
    window = page.window()
    click_cell(page.event_list.table, 1)
    click_cell(page.detail.story_table, 1, 1)
    assert window.state.selection.story_index == 6
    window.state.selection.select_story(3)
    window.state.filters.set_filter(ValueFilter("source", frozenset({"Radio"})))
    assert get_event_sizes(page) == ["1", "1"]
    assert page.detail.story_table.current_item == 3 and "2 outside the filters" in get_visible_text(page)


def test_chart_drag_sets_time_filter_and_click_clears_it(page):
    canvas, state = page.activity_plot.canvas, page.window().state
    frame = canvas.projection.frame.toRect()
    start, stop = QPoint(frame.center().x() + 40, frame.top() + 2), QPoint(frame.right(), frame.top() + 2)
    QTest.mousePress(canvas.viewport(), LEFT, pos=start)
    QTest.mouseMove(canvas.viewport(), stop)
    assert get_event_sizes(page) == ["2"]
    QTest.mouseRelease(canvas.viewport(), LEFT, pos=stop)
    assert state.listing.story_indices.tolist() == [5, 6]
    QTest.mouseClick(canvas.viewport(), LEFT, pos=start)
    assert state.filters.time_range is None and get_event_sizes(page) == ["3", "2"]


def test_slider_regroups_before_release(empty_window, sample):
    page = open_events_page(empty_window, sample)
    slider, grouping, event_counts = page.event_list.slider, group_run(empty_window.state.run, sample), []
    QTest.mousePress(slider, LEFT, pos=slider.rect().center())
    for x, granularity in ((0, -5), (slider.width() - 1, 5)):
        QTest.mouseMove(slider, QPoint(x, 5))
        QApplication.processEvents()
        event_counts.append(len(np.unique(grouping.create_partition(granularity).event_ids)))
        assert page.event_list.count_label.text().endswith(f" of {event_counts[-1]} events")
    QTest.mouseRelease(slider, LEFT)
    assert event_counts[0] < event_counts[1]
    click_widget(page.event_list.reset_button)
    assert slider.value() == 0


def test_reason_and_link_are_one_key_away(page, monkeypatch):
    opened_urls = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened_urls.append(url.toString()))
    press_shortcut(page.window(), "open_link")
    click_cell(page.detail.story_table, 1, 1)
    press_shortcut(page.window(), "open_link")
    assert opened_urls == ["https://example.org/ferry"]
    press_shortcut(page.window(), "explain_grouping")
    amounts = map(float, get_column_texts(page.detail.story_pane.evidence_table, "Amount"))
    score = page.window().context.events.partition.explain_story(1).score
    assert f"It joined because the evidence is {score:+.2f}" in get_visible_text(page)
    assert sum(amounts) == pytest.approx(score, abs=0.05)


def test_edits_are_undoable_stored_and_survive_new_stories(page, tmp_path):
    window = page.window()
    press_shortcut(window, "rename_event")
    replace_text(window.focusWidget(), "Ferries\r")
    click_cell(page.detail.story_table, 2, 0)
    press_shortcut(window, "split_event")
    assert get_event_sizes(page) == ["2", "2"] and page.detail.story_table.items.tolist() == [3]
    press_shortcut(window, "merge_event")
    dialog = QApplication.activeModalWidget()
    assert get_column_texts(dialog.table, "Event")[0] == "Ferries"
    replace_text(dialog.search_edit, "Corvane")
    wait_until_idle(window)
    QTest.keyClick(dialog.search_edit, Qt.Key.Key_Return)
    window.activateWindow()
    wait_until_idle(window)
    assert page.detail.story_table.items.tolist() == [3, 5, 6]
    press_shortcut(window, "undo")
    assert page.detail.story_table.items.tolist() == [3]
    press_shortcut(window, "redo")

    new_stream = make_stream([FIRE], titles=["Warehouse fire"], times=["2026-03-09T08:00"])
    window.state.extend_stream(replace(new_stream, ids=create_text_column(["s8"])))
    wait_until_idle(window)
    assert page.detail.story_table.items.tolist() == [3, 5, 6, 7]
    press_shortcut(window, "broaden_events")
    write_workspace(tmp_path / "desk.nedwork", window.state.workspace)
    window.context.show_workspace(read_workspace(tmp_path / "desk.nedwork"))
    wait_until_idle(window)
    assert sorted(get_event_sizes(page)) == ["2", "4"] and "Ferries" in get_column_texts(page.event_list.table, "Event")
    assert window.context.events.granularity == -0.25


def test_escape_cancels_renaming(page):
    press_shortcut(page.window(), "rename_event")
    replace_text(page.detail.title_edit, "Ferries")
    QTest.keyClick(page.detail.title_edit, Qt.Key.Key_Escape)
    assert not page.window().state.review and page.detail.title_label.isVisible()


def test_accept_labels_event_and_advances(page):
    window = page.window()
    press_shortcut(window, "accept_event")
    assert window.state.stream.events.find_related_stories(0).tolist() == [0, 1, 3]
    assert page.event_list.table.current_item == 5
    press_shortcut(window, "accept_event")
    assert window.state.evaluation.curve is not None and "accepted" in page.detail.counts_label.text()
    assert "Every listed event is accepted." in get_notification_texts(window)
    press_shortcut(window, "undo")
    assert "accepted" not in page.detail.counts_label.text()


def test_page_follows_replay(page):
    window = page.window()
    press_shortcut(window, "replay")
    assert get_event_sizes(page) == ["1"] and "Replay" in get_visible_text(page)
    press_shortcut(window, "step_forward")
    assert get_event_sizes(page) == ["2"] and page.detail.story_table.current_item == 1


def test_quality_view_shows_bcubed_and_selects_error(empty_window, sample):
    page = open_events_page(empty_window, sample)
    click_widget(page.chart_switch.buttons[1])
    wait_until_idle(empty_window)
    (view,) = [child for child in page.findChildren(object) if type(child).__name__ == "QualityView"]
    quality = GroupingQuality(empty_window.context.events.partition.event_ids, sample.events)
    assert f"F1 {quality.compute_bcubed().f1:.3f}" in view.plot.legend.accessibleDescription()
    click_widget(view.kind_control.buttons["splits"])
    click_cell(view.table, 0)
    assert page.detail.story_table.current_item == quality.find_wrong_splits()[0].get_part(1)[0]


@pytest.mark.parametrize(
    "stream",
    [
        make_stream([FERRY], times=["2026-03-01"]),
        make_stream([FERRY, "the of", FERRY]),
        make_stream(["the", "of"], times=["2026-03-01", "NaT"]),
    ],
    ids=["one story", "text only", "no terms"],
)
def test_sparse_stream_gives_complete_page(empty_window, stream):
    page = open_events_page(empty_window, stream)
    for shortcut in ("split_event", "next_event", "explain_grouping", "accept_event"):
        press_shortcut(empty_window, shortcut)
        page.grab()
    assert not page.activity_plot.is_empty and not page.detail.is_empty
    assert page.detail.title_label.text() in stream.stories.texts.to_pylist()


def test_empty_stream_says_what_to_do(empty_window):
    page = empty_window.context.show_page("Events")
    assert "Open a file" in page.event_list.table.empty_text
    empty_window.context.show_stream(Stream.create_empty("feed"))
    wait_until_idle(empty_window)
    assert "No stories yet" in get_visible_text(page)


def test_stopped_run_can_be_resumed(empty_window, sample):
    page = empty_window.context.show_page("Events")
    empty_window.context.show_stream(sample.with_events(Labels.create_empty(len(sample))))
    empty_window.runner.pause_run(empty_window.state.run)
    QApplication.processEvents()
    assert "Stopped after" in get_visible_text(page) and not page.activity_plot.is_empty
    click_widget(page.resume_button)
    wait_until_idle(empty_window)
    assert len(page.event_list.table.items) and "Stopped" not in get_visible_text(page)


@pytest.mark.slow
def test_exports_follow_list_and_filters(page, tmp_path):
    window = page.window()
    window.files.choose_output_path = lambda title, file_name, file_filters: tmp_path / file_name
    window.state.filters.set_time_range(np.datetime64("2026-03-05"), None)
    for shortcut in ("export_list", "report"):
        wait_until_idle(window)
        press_shortcut(window, shortcut)
    wait_until_idle(window)
    _, row = (tmp_path / "test-events.csv").read_text(encoding="utf-8-sig").splitlines()
    assert row.startswith("s6,Warehouse fire,s6,2026-03-09T06:00:00Z,Radio")
    briefing = (tmp_path / "test-briefing.html").read_text(encoding="utf-8").partition("<details")[0]
    assert "Warehouse fire" in briefing and "Ferry" not in briefing
