import numpy as np
import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest

from nedviewer.detectors.explanation import Query
from nedviewer.evaluation.assessment import Outcome
from nedviewer.gui.inspect.story_pair import StoryPairView
from nedviewer.gui.widgets.table import ItemTable
from nedviewer.runs.settings import Settings
from tests.gui.driver import (
    click_cell,
    click_header,
    click_widget,
    find_by_accessible_name,
    get_column_texts,
    get_visible_text,
    open_stream,
    press_shortcut,
    replace_text,
    wait_until_idle,
)
from tests.support import make_stream

STORIES = {
    "Storm floods harbour town": "storm",
    "Council passes budget": "budget",
    "Storm floods harbour village": "another storm",
    "Spending plan wins approval": "budget",
    "Storm leaves harbour town": "storm",
}


@pytest.fixture
def small_window(empty_window):
    """A hit, a hit, a miss, a false alarm and a correct reject."""
    window = open_stream(empty_window, make_stream(list(STORIES), list(STORIES.values())))
    replace_text(find_by_accessible_name(window, "Threshold value"), "0.9\r")
    window.inspect_page.story_list.table.setFocus()
    return window


def get_highlighted_terms(pane):
    terms, block = [], pane.text.document().begin()
    while block.isValid():
        for format_range in block.textFormats():
            if format_range.format.background().style() != Qt.BrushStyle.NoBrush:
                terms.append(block.text()[format_range.start : format_range.start + format_range.length])
        block = block.next()
    return terms


@pytest.mark.parametrize(
    ("name", "outcomes"),
    [("Alarms", ["Hit", "Hit", "False alarm"]), ("Misses", ["Miss"]), ("False alarms", ["False alarm"])],
)
def test_filter_lists_matching_outcomes(small_window, name, outcomes):
    story_list = small_window.inspect_page.story_list
    click_widget(find_by_accessible_name(story_list, name))
    assert get_column_texts(story_list.table, "Outcome") == outcomes
    assert story_list.count_label.text() == f"{len(outcomes)} of 5"


def test_search_filters_list_and_escape_clears_it(small_window):
    story_list = small_window.inspect_page.story_list
    press_shortcut(small_window, "search")
    QTest.keyClicks(small_window.focusWidget(), "TOWN storm")
    wait_until_idle(small_window)
    assert get_column_texts(story_list.table, "No.") == ["1", "5"]
    QTest.keyClick(small_window.focusWidget(), Qt.Key.Key_Escape)
    wait_until_idle(small_window)
    assert len(get_column_texts(story_list.table, "No.")) == 5


def test_header_click_sorts_list(small_window):
    table = small_window.inspect_page.story_list.table
    click_header(table, "Headline")
    assert get_column_texts(table, "Headline") == sorted(STORIES)
    click_header(table, "Headline")
    assert get_column_texts(table, "Headline") == sorted(STORIES, reverse=True)
    click_header(table, "Novelty")
    assert get_column_texts(table, "Novelty") == sorted(get_column_texts(table, "Novelty"), reverse=True)
    click_header(table, "Outcome")
    assert get_column_texts(table, "Outcome") == ["Miss", "False alarm", "Hit", "Hit", "Correct reject"]


@pytest.mark.parametrize("title", ["Outcome", "No.", "Headline", "Novelty"])
def test_sorting_preserves_selection_for_next_verdict(small_window, title):
    table = small_window.inspect_page.story_list.table
    click_cell(table, 3)
    for _ in range(2):
        click_header(table, title)
        assert small_window.inspect_page.story_pair.selected_pane.text.toPlainText() == "Spending plan wins approval"
        assert table.items[table.currentIndex().row()] == 3
    press_shortcut(small_window, "unsure")
    marks = zip(get_column_texts(table, "Headline"), get_column_texts(table, "Review"), strict=True)
    assert [headline for headline, mark in marks if mark] == ["Spending plan wins approval"]


def test_sorting_support_vectors_preserves_selected_and_compared_story(empty_window, sample):
    window = open_stream(empty_window, sample, "svdd")
    window.context.show_story(200)
    table = window.context.show_tab("Support vectors").findChild(ItemTable)
    wait_until_idle(window)
    click_cell(table, 3)
    compared_story, order = table.current_item, table.items.tolist()
    for column in table.columns:
        if column.sort_key:
            click_header(table, column.title)
            assert (window.state.selection.story_index, window.state.selection.compared_story) == (200, compared_story)
    assert table.items.tolist() != order


@pytest.mark.parametrize(("query", "expected"), [("town", 4), ("budget", 1)])
def test_filter_and_search_preserve_visible_selection(small_window, query, expected):
    story_list = small_window.inspect_page.story_list
    click_cell(story_list.table, 4)
    for name in ("Misses", "All"):
        click_widget(find_by_accessible_name(story_list, name))
    replace_text(story_list.search_edit, query)
    wait_until_idle(small_window)
    assert small_window.state.selection.story_index == 4
    QTest.keyClick(story_list.search_edit, Qt.Key.Key_Return)
    wait_until_idle(small_window)
    assert small_window.inspect_page.story_pair.selected_pane.text.toPlainText() == list(STORIES)[expected]


def test_miss_is_compared_with_masking_story(small_window):
    click_cell(small_window.inspect_page.story_list.table, 2)
    wait_until_idle(small_window)
    pair = small_window.inspect_page.story_pair
    assert (pair.selected_pane.heading.text(), pair.compared_pane.heading.text()) == ("Miss", "Masked by")
    assert pair.compared_pane.text.toPlainText() == "Storm floods harbour town"
    assert "another event" in pair.compared_pane.score_label.text()
    assert (
        get_highlighted_terms(pair.selected_pane)
        == get_highlighted_terms(pair.compared_pane)
        == ["Storm", "floods", "harbour"]
    )


def test_false_alarm_is_compared_with_same_event_without_shared_terms(small_window):
    click_cell(small_window.inspect_page.story_list.table, 3)
    wait_until_idle(small_window)
    pane = small_window.inspect_page.story_pair.compared_pane
    assert (pane.heading.text(), pane.text.toPlainText()) == ("Its own event", "Council passes budget")


def test_svdd_miss_is_masked_by_top_support_vector(empty_window, sample):
    window = open_stream(empty_window, sample, "svdd")
    state = window.state
    misses = np.flatnonzero(state.evaluation.compute_outcomes(state.threshold) == Outcome.MISS).tolist()
    top_matches = {
        story_index: state.run.detector.explain_score(Query(story_index)).matches[0].story_index
        for story_index in misses
    }
    story_index = next(
        story_index for story_index in misses if top_matches[story_index] != state.run.scores.neighbours[story_index, 0]
    )
    click_cell(window.inspect_page.story_list.table, story_index)
    wait_until_idle(window)
    assert window.inspect_page.story_pair.compared_pane.heading.text() == "Masked by"
    assert (
        sample.stories.get_title(top_matches[story_index])
        in window.inspect_page.story_pair.compared_pane.text.toPlainText()
    )


def test_neighbour_navigation_records_history(small_window):
    page = small_window.inspect_page
    click_cell(page.story_list.table, 4)
    wait_until_idle(small_window)
    assert get_column_texts(page.neighbour_table, "Event") == ["Same", "Another"]
    assert get_column_texts(page.neighbour_table, "Before") == ["4 stories", "2 stories"]
    press_shortcut(small_window, "next_neighbour")
    wait_until_idle(small_window)
    assert page.story_pair.compared_pane.heading.text() == "Neighbour 2"
    click_cell(page.neighbour_table, 1, 2)
    wait_until_idle(small_window)
    assert page.story_pair.selected_pane.text.toPlainText() == "Storm floods harbour village"
    assert page.story_list.table.current_item == 2
    press_shortcut(small_window, "back")
    assert page.story_list.table.current_item == 4
    press_shortcut(small_window, "forward")
    assert page.story_list.table.current_item == 2


def test_flipped_stories_can_be_listed(window):
    story_list, previous_threshold = window.inspect_page.story_list, window.state.threshold
    for _ in range(3):
        press_shortcut(window, "lower_threshold")
    novelty = window.state.evaluation.novelty
    assert story_list.flipped_button.text() == "3 flipped"
    press_shortcut(window, "list_flipped")
    assert story_list.table.items.tolist() == sorted(
        np.argsort(np.where(novelty < previous_threshold, -novelty, 1))[:3]
    )
    click_widget(find_by_accessible_name(story_list, "List all stories again"))
    assert story_list.count_label.text() == "302 of 302"


def test_story_pane_shows_markup_empty_and_long_text_literally(empty_window):
    texts = ["<b>bold</b> &amp; storm", "", "😀 storm " + "long " * 5000]
    window = open_stream(empty_window, make_stream(texts, sources=["<i>wire</i>", "", ""]))
    table, pane = window.inspect_page.story_list.table, window.inspect_page.story_pair.selected_pane
    click_cell(table, 0)
    assert pane.text.toPlainText() == texts[0]
    assert "<i>wire</i>" in get_visible_text(pane)
    assert "&lt;b&gt;" in table.model().index(0, 3).data(Qt.ItemDataRole.ToolTipRole)
    click_cell(table, 1)
    assert pane.score_label.text() == "no terms"
    click_cell(table, 2)
    for _ in range(40):
        pane.text.verticalScrollBar().setValue(pane.text.verticalScrollBar().maximum())
        wait_until_idle(window)
    assert pane.text.toPlainText() == texts[2]


def test_narrow_pane_drops_prefix_before_eliding_score(window):
    outcomes = window.state.evaluation.compute_outcomes(window.state.threshold)
    window.state.selection.select_story(int((outcomes == Outcome.FALSE_ALARM).argmax()))
    window.resize(900, 540)
    wait_until_idle(window)
    score_label = window.inspect_page.story_pair.selected_pane.score_label
    assert score_label.compute_elided_text().endswith(score_label.text().removeprefix("novelty "))


def test_cost_exclusion_label_follows_weighting(window):
    state = window.state
    state.set_threshold(1.1)
    misses = state.evaluation.compute_outcomes(state.threshold) == Outcome.MISS
    state.selection.select_story(int((misses & (state.evaluation.error_costs == 0)).argmax()))
    wait_until_idle(window)
    assert "outside the cost" in get_visible_text(window.inspect_page.story_pair.selected_pane)
    click_widget(find_by_accessible_name(window, "By story"))
    wait_until_idle(window)
    assert "outside the cost" not in get_visible_text(window.inspect_page.story_pair.selected_pane)


def test_story_pair_handles_run_start_at_loading_timeout(small_window):
    small_window.context.show_story(2)
    wait_until_idle(small_window)
    pair = small_window.findChild(StoryPairView)
    small_window.runner.start_run(Settings.from_values("kr"))
    pair.findChild(QTimer, options=Qt.FindChildOption.FindDirectChildrenOnly).timeout.emit()
    assert pair.selected_pane.heading.text() == "Not scored yet" and not pair.compared_pane.isVisible()


def test_state_ignores_removed_run_and_later_compared_story(small_window):
    state, removed = small_window.state, small_window.runner.start_run(Settings.from_values("kr"))
    wait_until_idle(small_window)
    state.remove_run(removed)
    small_window.context.show_story(2)
    wait_until_idle(small_window)
    state.set_run(removed)
    state.selection.set_compared_story(4)
    wait_until_idle(small_window)
    assert state.run.name == "nn"
    assert "Storm floods harbour town" in small_window.inspect_page.story_pair.compared_pane.text.toPlainText()


def test_list_scrolls_to_suggested_story_when_run_ends(window):
    table = window.inspect_page.story_list.table
    window.runner.start_run(Settings.from_values("kr"))
    table.scrollToBottom()  # Simulate following a longer run.
    wait_until_idle(window)
    assert not window.state.selection.is_user_selected and table.current_item == window.state.selection.story_index
    assert table.viewport().rect().contains(table.visualRect(table.currentIndex()).center())
