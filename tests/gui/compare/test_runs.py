import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from nedviewer.evaluation.assessment import Outcome
from nedviewer.evaluation.comparison import evaluate_holdout
from nedviewer.evaluation.trials import Role
from nedviewer.figures.marks import Area
from tests.gui.compare.helpers import (
    click_at,
    click_point,
    get_legend_names,
    map_to_viewport,
    open_compare_view,
    open_tab,
    replace_text,
)
from tests.gui.driver import (
    click_cell,
    click_widget,
    find_by_accessible_name,
    get_column_texts,
    get_notification_texts,
    get_visible_text,
    open_stream,
    wait_until_idle,
)
from tests.support import make_stream


@pytest.fixture
def runs_view(window):
    return open_compare_view(window, "Runs")


def import_scores(window, monkeypatch, path, novelty):
    lines = [f"{window.state.stream.get_id(story_index)},{value}" for story_index, value in enumerate(novelty)]
    path.write_text("\n".join(["id,novelty", *lines]))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
    click_widget(find_by_accessible_name(window, "Load scores…"))
    wait_until_idle(window)


@pytest.fixture
def difference_view(window, runs_view, monkeypatch, tmp_path):
    """The difference between `nn` and oracle scores."""
    import_scores(
        window, monkeypatch, tmp_path / "oracle.csv", (window.state.evaluation.roles == Role.TARGET).astype(int)
    )
    return open_tab(window, runs_view.detail_tabs, "Difference")


def test_added_run_is_plotted_and_can_be_unchecked_and_removed(window, runs_view):
    assert "Two runs are needed" in get_visible_text(runs_view)
    next(action for action in runs_view.add_button.menu().actions() if action.text() == "SVDD").trigger()
    wait_until_idle(window)
    assert get_legend_names(runs_view.plot) == get_column_texts(runs_view.table, "Run") == ["nn", "svdd"]
    assert get_column_texts(runs_view.table, "Minimum cost*")[1] == f"{window.state.evaluation.curve.minimum.cost:.3f}"
    assert "Found on the same stories that it is measured on" in get_visible_text(runs_view)
    assert sum(isinstance(mark, Area) for mark in runs_view.plot.figure.marks) == 2
    click_at(window, runs_view.bands_checkbox, QPoint(6, runs_view.bands_checkbox.height() // 2))
    assert not any(isinstance(mark, Area) for mark in runs_view.plot.figure.marks)

    click_at(window, runs_view.table.viewport(), QPoint(12, 12))
    assert get_legend_names(runs_view.plot) == ["svdd"]
    assert get_column_texts(runs_view.table, "Minimum cost*")[0] == "–"
    QTest.keyClick(runs_view.table, Qt.Key.Key_Space)
    wait_until_idle(window)
    assert get_legend_names(runs_view.plot) == ["nn", "svdd"]
    click_widget(runs_view.remove_button)
    wait_until_idle(window)
    assert get_legend_names(runs_view.plot) == get_column_texts(runs_view.table, "Run") == ["svdd"]
    QTest.keyClick(runs_view.table, Qt.Key.Key_Return)
    assert window.context.current_page == "Inspect"


def test_runs_table_tracks_weighting_and_threshold(window, runs_view):
    click_widget(find_by_accessible_name(window, "By story"))
    window.state.set_threshold(0.5)
    wait_until_idle(window)
    assert "Story-weighted over 75 events" in get_visible_text(runs_view)
    point = window.state.evaluation.curve.find_point(0.5)
    displayed = [get_column_texts(runs_view.table, title)[0] for title in ("Cost", "Missed", "False alarms")]
    assert displayed == [f"{point.cost:.3f}", f"{point.p_miss:.1%}", f"{point.p_fa:.2%}"]


def test_fixed_story_opens_in_run_that_misses_it(window, runs_view, difference_view):
    assert get_column_texts(runs_view.table, "Minimum cost*")[1] == "0.000"
    assert "oracle.csv is better" in get_visible_text(difference_view)
    assert difference_view.change_control.buttons[2].text() == "Broken 0"
    row_index = get_column_texts(difference_view.table, "Error").index("Miss")
    headline = get_column_texts(difference_view.table, "Headline")[row_index]
    click_cell(difference_view.table, row_index, 1)
    state = window.state
    assert (window.context.current_page, state.run.name) == ("Inspect", "nn")
    assert state.stream.stories.get_headline(state.selection.story_index) == headline
    assert state.get_outcome(state.selection.story_index) is Outcome.MISS
    assert state.listing.subset.name == "Fixed by oracle.csv"


def test_swapping_runs_exchanges_fixed_and_broken(window, difference_view):
    replace_text(window, difference_view.rate_spin_box, "10", press_enter=True)
    fixed = set(get_column_texts(difference_view.table, "Headline"))
    click_widget(find_by_accessible_name(difference_view, "Swap the two runs"))
    wait_until_idle(window)
    assert find_by_accessible_name(difference_view, "Broken").isChecked()
    assert set(get_column_texts(difference_view.table, "Headline")) == fixed != set()
    click_widget(find_by_accessible_name(difference_view, "Fixed"))
    assert not get_column_texts(difference_view.table, "Headline")


def test_opening_story_offers_matched_threshold_if_outcome_differs(window, difference_view):
    replace_text(window, difference_view.rate_spin_box, "0", press_enter=True)
    window.state.workspace = window.state.workspace.with_changes(thresholds={window.state.runs[0]: 0.0})
    click_cell(difference_view.table, 0, 1)
    assert window.state.get_outcome(window.state.selection.story_index) is Outcome.HIT
    click_widget(find_by_accessible_name(window, "Use the matched threshold"))
    assert window.state.get_outcome(window.state.selection.story_index) is Outcome.MISS


def test_scatter_point_click_opens_story(window, difference_view):
    before, after = difference_view.difference.ranks
    story_index = int(np.argmin(np.where(window.state.evaluation.roles == Role.TARGET, before, np.inf)))
    click_point(window, difference_view.plot, before[story_index], after[story_index])
    assert (window.context.current_page, window.state.selection.story_index) == ("Inspect", story_index)


def test_import_rejects_incomplete_scores(window, runs_view, monkeypatch, tmp_path):
    import_scores(window, monkeypatch, tmp_path / "short.csv", [0.5, 0.2])
    assert "short.csv: has no score for 300 stories" in get_notification_texts(window)[0]
    assert get_column_texts(runs_view.table, "Run") == ["nn"]


def test_split_spin_box_preserves_trailing_zeros(window, runs_view):
    holdout_view = open_tab(window, runs_view.detail_tabs, "Honest threshold")
    replace_text(window, holdout_view.split_spin_box, "100", press_enter=True)
    assert (holdout_view.split_spin_box.text(), runs_view.model.split_index) == ("100", 100)


def test_hidden_holdout_view_updates_range_for_longer_stream(window, runs_view, sample):
    open_stream(window, sample.take_stories(np.arange(60)))
    holdout_view = open_tab(window, runs_view.detail_tabs, "Honest threshold")
    open_tab(window, runs_view.detail_tabs, "Difference")
    open_stream(window, sample)
    open_tab(window, runs_view.detail_tabs, "Honest threshold")
    assert holdout_view.split_spin_box.value() == runs_view.model.split_index > 60


def test_dragging_split_retunes_threshold(window, runs_view):
    holdout_view = open_tab(window, runs_view.detail_tabs, "Honest threshold")
    before, (left, right) = holdout_view.split_spin_box.value(), holdout_view.plot.figure.compute_span("x")
    viewport = holdout_view.plot.canvas.viewport()
    QTest.mousePress(
        viewport, Qt.MouseButton.LeftButton, pos=map_to_viewport(holdout_view.plot, (left + right) / 2, 0.8)
    )
    QTest.mouseMove(viewport, map_to_viewport(holdout_view.plot, left + 0.3 * (right - left), 0.8))
    wait_until_idle(window)
    split_index = int(holdout_view.split_spin_box.value())
    QTest.mouseRelease(viewport, Qt.MouseButton.LeftButton)
    assert split_index < before
    expected = evaluate_holdout(window.state.evaluation, split_index)
    assert (
        holdout_view.cost_labels["held_out"].text()
        == get_column_texts(runs_view.table, "Held out")[0]
        == f"{expected.held_out_point.cost:.3f}"
    )
    click_widget(holdout_view.apply_button)
    assert window.state.workspace.thresholds[window.state.run] == expected.tuned_point.threshold

    replace_text(window, holdout_view.split_spin_box, "1", press_enter=True)
    assert "Each side needs a labelled event" in get_visible_text(holdout_view)
    assert not holdout_view.apply_button.isEnabled()


def test_unlabelled_stream_shows_placeholder(window, runs_view, difference_view):
    open_stream(window, make_stream(["A storm", "A vote"]))
    assert "comparing needs a labelled first story" in get_visible_text(runs_view)
    assert get_column_texts(runs_view.table, "Minimum cost*") == ["–"]
    assert not get_notification_texts(window)
