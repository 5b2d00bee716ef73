import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtGui import QHelpEvent, QTextDocument
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

from nedviewer.evaluation.assessment import Outcome
from nedviewer.figures.timeline import StreamAxis
from nedviewer.gui.model.listing import StoryFilter
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.review.review import Review, StoryReview
from tests.gui.driver import click_widget, find_by_accessible_name, open_stream
from tests.gui.plotting.pointer_events import (
    LEFT,
    click_at,
    drag_mouse,
    get_colour_mask,
    get_legend_names,
    has_colour_at,
    scroll_wheel,
    show_tab,
    to_pixel_position,
)
from tests.support import make_stream


@pytest.fixture
def window(make_window, sample):
    return open_stream(make_window("inspect"), sample)


def find_lowest_miss(window, by_time=True):
    evaluation = window.state.evaluation
    misses = np.flatnonzero(evaluation.compute_outcomes(window.state.threshold) == Outcome.MISS)
    story_index = misses[evaluation.novelty[misses].argmin()]
    return (
        story_index,
        StreamAxis(evaluation.stream.stories, by_time).positions[story_index],
        evaluation.novelty[story_index],
    )


@pytest.mark.parametrize("layout", ["Time", "Number"])
def test_click_selects_and_highlights_miss(window, layout):
    plot = show_tab(window, "Novelty")
    click_widget(find_by_accessible_name(window, layout))
    window.state.selection.select_story(0)
    QApplication.processEvents()
    story_index, x, y = find_lowest_miss(window, layout == "Time")
    assert has_colour_at(plot, "miss", x, y) and not has_colour_at(plot, "text", x, y, radius=9)
    click_at(plot, x, y)
    assert window.state.selection.story_index == story_index
    assert has_colour_at(plot, "text", x, y, radius=9)


def test_filtered_out_stories_are_dimmed(window):
    plot, (_, x, y) = show_tab(window, "Novelty"), find_lowest_miss(window)
    window.state.listing.set_filter(StoryFilter.FALSE_ALARMS)
    QApplication.processEvents()
    assert get_colour_mask(plot, "false_alarm").any() and not get_colour_mask(plot, "miss").any()
    assert has_colour_at(plot, "border", x, y)


def test_relabel_updates_marker_immediately(window):
    plot, (story_index, x, y) = show_tab(window, "Novelty"), find_lowest_miss(window)
    assert has_colour_at(plot, "miss", x, y)
    window.state.set_review(Review({int(story_index): StoryReview(events=window.state.stream.events[0])}))
    QApplication.processEvents()
    assert has_colour_at(plot, "correct_reject", x, y) and not has_colour_at(plot, "miss", x, y)


def test_wheel_zooms_drag_pans_and_double_click_resets(window):
    plot, threshold = show_tab(window, "Novelty"), window.state.threshold
    viewport, full_range, (_, x, y) = plot.canvas.viewport(), plot.canvas.spans[0], find_lowest_miss(window)
    position = to_pixel_position(plot, x, y)
    scroll_wheel(viewport, position, 4)
    assert np.ptp(plot.canvas.spans[0]) < np.ptp(full_range) / 3
    assert (to_pixel_position(plot, x, y) - position).manhattanLength() <= 2 and has_colour_at(plot, "miss", x, y)
    list(drag_mouse(viewport, position, position - QPoint(60, 0)))
    assert to_pixel_position(plot, x, y).x() == pytest.approx(position.x() - 60, abs=2) and has_colour_at(
        plot, "miss", x, y
    )
    assert window.state.threshold == threshold and plot.show_all_button.isVisible()
    QTest.mouseDClick(viewport, LEFT, pos=position)
    assert plot.canvas.spans[0] == pytest.approx(full_range, abs=1) and not plot.show_all_button.isVisible()


def test_selected_story_is_scrolled_into_view(window):
    plot, (story_index, x, y) = show_tab(window, "Novelty"), find_lowest_miss(window)
    window.state.selection.select_story(0)
    scroll_wheel(plot.canvas.viewport(), to_pixel_position(plot, plot.canvas.spans[0][0], 0.5) + QPoint(5, 0), 10)
    window.state.selection.select_story(story_index)
    QApplication.processEvents()
    assert has_colour_at(plot, "miss", x, y)


def test_replay_plots_only_stories_up_to_position(window):
    full_range = show_tab(window, "Novelty").canvas.spans
    window.state.set_replay_position(40)
    assert show_tab(window, "Novelty").canvas.spans == full_range
    assert sum(int(name.split()[-1]) for name in get_legend_names(show_tab(window, "Novelty"))) == 40


def test_colours_follow_theme(window):
    plot, (_, x, y) = show_tab(window, "Novelty"), find_lowest_miss(window)
    get_theme().set_mode("dark")
    QApplication.processEvents()
    assert get_colour_mask(plot, "panel").mean() > 0.7 and has_colour_at(plot, "miss", x, y)


def test_tooltip_escapes_markup(make_window):
    title = "<b>Storm</b> & <img src=x>"
    window = open_stream(make_window("inspect"), make_stream(["port shut", "port open"], titles=["Port", title]))
    plot = show_tab(window, "Novelty")
    position, viewport = to_pixel_position(plot, 2, window.state.evaluation.novelty[1]), plot.canvas.viewport()
    QApplication.sendEvent(viewport, QHelpEvent(QEvent.Type.ToolTip, position, viewport.mapToGlobal(position)))
    document = QTextDocument()
    document.setHtml(QToolTip.text())
    assert document.toPlainText().startswith(title)
    for widget in QApplication.topLevelWidgets():
        if widget.inherits("QTipLabel"):
            widget.hide()
