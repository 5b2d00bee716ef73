import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from nedviewer.detectors.explanation import Query
from nedviewer.figures.marks import ScatterMark, Text
from nedviewer.runs.settings import Settings
from tests.gui.driver import (
    click_cell,
    click_widget,
    find_by_accessible_name,
    get_column_texts,
    get_visible_text,
    open_stream,
    wait_until_idle,
)
from tests.gui.review.helpers import save_as
from tests.support import make_stream


@pytest.fixture
def window(make_window):
    return make_window("inspect", "svdd")


def open_tab_for_story(window, story_index, title="Support vectors"):
    window.state.selection.select_story(story_index)
    view = window.context.show_tab(title)
    wait_until_idle(window)
    return view


def click_point(plot, x, y):
    QTest.mouseClick(
        plot.canvas.viewport(), Qt.MouseButton.LeftButton, pos=plot.canvas.projection.to_point(x, y).toPoint()
    )


def test_table_lists_support_vectors_at_story_arrival(window, sample):
    view = open_tab_for_story(open_stream(window, sample, "svdd"), 120)
    detector = window.state.run.detector
    ball, explanation = detector.get_ball(Query(120)), detector.explain_score(Query(120))
    assert sorted(view.table.items) == ball.support_indices.tolist()
    assert get_column_texts(view.table, "Support vector")[0] == sample.stories.get_headline(
        explanation.matches[0].story_index
    )
    assert get_column_texts(view.table, "Share")[:3] == [f"{share:.1%}" for share in explanation.influence[:3]]
    assert get_column_texts(view.table, "Through")[0].startswith(explanation.matches[0].terms[0].label)
    assert sum(float(cell[:-1]) for cell in get_column_texts(view.table, "Weight")) == pytest.approx(100, abs=0.2)
    assert f"of {len(ball.support_indices)} support vectors" in get_visible_text(view)


@pytest.mark.parametrize("detector", ["svdd", "svdd-mixture"])
def test_reopened_workspace_shows_same_ball(make_window, sample, tmp_path, detector):
    def get_displayed_values(window):
        view = open_tab_for_story(window, 120)
        return get_visible_text(view), [
            get_column_texts(view.table, title) for title in ("Support vector", "Share", "Weight")
        ]

    first_window = open_stream(make_window(), sample, detector)
    before = get_displayed_values(first_window)
    save_as(first_window, tmp_path / "desk.nedwork")
    wait_until_idle(first_window)
    first_window.close()
    second_window = make_window()
    second_window.files.open_paths([tmp_path / "desk.nedwork"])
    wait_until_idle(second_window)
    assert before[1][0]
    assert get_displayed_values(second_window) == before


def test_cell_click_compares_or_selects_support_vector(window, sample):
    table = open_tab_for_story(open_stream(window, sample, "svdd"), 120).table
    second = table.items[1]
    click_cell(table, 1, 0)
    assert (window.state.selection.story_index, window.state.selection.compared_story) == (120, second)
    click_cell(table, 1, 2)
    wait_until_idle(window)
    assert window.state.selection.story_index == second
    assert table.items.max() < second


def test_timeline_highlights_support_vectors_only_while_table_is_visible(window, sample):
    view, legend = (
        open_tab_for_story(open_stream(window, sample, "svdd"), 120),
        window.context.show_tab("Novelty").legend,
    )
    legend_text = f"Support vectors {len(view.table.items)}"
    for title in ("Support vectors", "Neighbours", "Support vectors"):
        open_tab_for_story(window, 120, title)
        assert (legend_text in legend.accessibleDescription()) == (title == "Support vectors")


def test_compact_ball_plot_omits_overlapping_labels(window, sample):
    plot = open_tab_for_story(open_stream(window, sample, "svdd"), 120, "Ball")

    def get_tick_labels(height):
        window.resize(1280, height)
        wait_until_idle(window)
        return [mark.text for mark in plot.figure.marks if isinstance(mark, Text)][:-1]

    assert get_tick_labels(855) == ["Nothing shared  1", "0.25", "Surface  0", "−0.25", "−4"]
    assert get_tick_labels(540) == ["Nothing shared  1", "Surface  0"]


def test_ball_plot_opens_from_table_and_click_selects_story(window, sample):
    click_widget(find_by_accessible_name(open_tab_for_story(open_stream(window, sample, "svdd"), 30), "Picture"))
    wait_until_idle(window)
    plot = find_by_accessible_name(window, "The ball").parent().parent()
    (scatter,) = [mark for mark in plot.figure.marks if isinstance(mark, ScatterMark)]
    click_point(plot, scatter.x[12], scatter.y[12])
    assert window.state.selection.story_index == scatter.ids[12] == 12


def test_bounded_support_vectors_are_marked(window, sample):
    view = open_tab_for_story(open_stream(window, sample, "svdd", nu=0.7, vlen=0), 300)
    ball = window.state.run.detector.get_ball(Query(300))
    (weight,) = [column for column in view.table.columns if column.title == "Weight"]
    assert [story_index for story_index in ball.support_indices if weight.icon(story_index)] == ball.support_indices[
        ball.is_bounded
    ].tolist()
    assert f"{ball.is_bounded.sum()} bounded" in get_visible_text(view)
    assert f"Bounded {ball.is_bounded.sum()}" in open_tab_for_story(window, 300, "Ball").legend.accessibleDescription()


def test_mixture_view_names_closest_ball(window):
    titles = ["Harbour <b>fire</b>", "Election result", "Harbour fire spreads", "Harbour fire out", "Comet", ""]
    open_stream(window, make_stream([""] * 6, titles=titles), "svdd-mixture", join=0.1)
    displayed_text = get_visible_text(open_tab_for_story(window, 3))
    assert "Closest of 2 balls: 2 stories, from “Harbour <b>fire</b>”" in displayed_text
    assert "joined it" in displayed_text
    assert "No ball holds this story" in get_visible_text(open_tab_for_story(window, 4))
    assert "no terms" in get_visible_text(open_tab_for_story(window, 5))
    assert "no ball yet" in get_visible_text(open_tab_for_story(window, 0))


def test_history_plot_marks_selection_and_click_selects_story(window, sample):
    count_plot, _ = open_tab_for_story(open_stream(window, sample, "svdd"), 120, "Ball over time").plots
    line, rule = count_plot.figure.marks
    assert rule.value == line.x[120]
    ball = window.state.run.detector.get_ball(Query(120))
    assert f"Selected: {len(ball.support_indices)}" in count_plot.legend.accessibleDescription()
    click_point(count_plot, line.x[250], line.y[250])
    assert abs(window.state.selection.story_index - 250) < 5


def test_replay_excludes_later_stories(window, sample):
    view, history_view = (
        open_tab_for_story(open_stream(window, sample, "svdd"), 300),
        window.context.show_tab("Ball over time"),
    )
    window.state.set_replay_position(40)
    wait_until_idle(window)
    assert np.array_equal(np.sort(view.table.items), window.state.run.detector.get_ball(Query(39)).support_indices)
    assert len(history_view.plots[0].figure.marks[0].x) == 40


def test_non_svdd_run_shows_placeholder_and_hides_tabs(window, sample):
    view, curves = open_tab_for_story(open_stream(window, sample, "svdd"), 120), window.inspect_page.tabs["curves"]
    window.context.show_tab("Ball")
    window.runner.start_run(Settings.from_values("nn"))
    wait_until_idle(window)
    assert "Run SVDD" in get_visible_text(view)
    assert curves.tabText(curves.currentIndex()) == "DET"
    assert not curves.isTabVisible(curves.indexOf(curves.pages["Ball"]))
