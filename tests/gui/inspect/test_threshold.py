import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QInputDialog

from nedviewer.evaluation.assessment import Outcome
from nedviewer.gui.model.listing import StoryFilter
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.stream.labels import Labels
from tests.gui.driver import get_visible_text, open_stream
from tests.gui.plotting.pointer_events import (
    drag_mouse,
    get_colour_mask,
    get_displayed_metrics,
    get_legend_names,
    get_threshold_bar,
    has_colour_at,
    press_key,
    scroll_wheel,
    show_tab,
    to_pixel_position,
)
from tests.support import make_stream


@pytest.fixture
def window(make_window, sample):
    return open_stream(make_window("inspect"), sample)


def assert_views_match_threshold(window):
    evaluation, threshold = window.state.evaluation, window.state.threshold
    outcomes = evaluation.compute_outcomes(threshold)
    miss_count, false_alarm_count = ((outcomes == kind).sum() for kind in (Outcome.MISS, Outcome.FALSE_ALARM))
    weighted_miss_count = ((outcomes == Outcome.MISS) & (evaluation.error_costs > 0)).sum()
    assert get_displayed_metrics(window)["Cost"][0] == f"{evaluation.curve.find_point(threshold).cost:.3f}"
    assert get_displayed_metrics(window)["Missed, by event"][1].startswith(f"{weighted_miss_count} of")
    assert get_displayed_metrics(window)["False alarms, by event"][1].startswith(f"{false_alarm_count} of")
    assert float(get_threshold_bar(window).value_edit.text()) == pytest.approx(threshold, abs=2e-4)
    assert window.inspect_page.story_list.table.model().rowCount() == miss_count
    timeline = show_tab(window, "Novelty")
    assert f"Misses {miss_count}" in get_legend_names(timeline)
    threshold_y = to_pixel_position(timeline, 0, threshold).y()
    assert abs(np.flatnonzero(get_colour_mask(timeline, "miss").any(axis=1)).min() - threshold_y) <= 6


@pytest.mark.parametrize("name", ["Novelty", "Cost", "Scores"])
def test_views_update_during_threshold_drag(window, name):
    window.state.listing.set_filter(StoryFilter.MISSES)
    plot, expected_thresholds = show_tab(window, name), (0.8, 0.93)
    middle = np.mean(plot.canvas.spans[0])
    positions = [
        to_pixel_position(plot, middle, value) if name == "Novelty" else to_pixel_position(plot, value, 1)
        for value in (window.state.threshold, *expected_thresholds)
    ]
    for _, threshold in zip(drag_mouse(plot.canvas.viewport(), *positions), expected_thresholds, strict=True):
        assert window.state.threshold == pytest.approx(threshold, abs=0.006)
        assert_views_match_threshold(window)


def test_legend_growth_does_not_move_plot_during_drag(window):
    plot = show_tab(window, "Novelty")
    window.state.set_threshold(1.0)  # Most counts have one digit here, and two at 0.8.
    plot.setFixedWidth(1000)
    show_tab(window, "Novelty")
    single_row_height = plot.legend.height()
    _, swatch, text = plot.legend._positioned_entries[-1]
    plot.setFixedWidth(round(swatch.right()) + 6 + get_theme().measure_text(text, "small"))
    show_tab(window, "Novelty")
    geometry, middle = plot.canvas.geometry(), np.mean(plot.canvas.spans[0])
    for _ in drag_mouse(
        plot.canvas.viewport(), *(to_pixel_position(plot, middle, threshold) for threshold in (1.0, 0.8, 0.8))
    ):
        show_tab(window, "Novelty")
        assert plot.canvas.geometry() == geometry
        assert {swatch.top() for _, swatch, _ in plot.legend._positioned_entries} == {0}
    assert plot.legend.height() == 2 * single_row_height


def test_det_operating_point_follows_pointer(window):
    window.state.listing.set_filter(StoryFilter.MISSES)
    plot, curve = show_tab(window, "DET"), window.state.evaluation.curve
    target, best = curve.find_point_at_false_alarm_rate(0.3), curve.minimum
    positions = [to_pixel_position(plot, point.p_fa, point.p_miss) for point in (best, target, best)]
    for _, (current, other) in zip(
        drag_mouse(plot.canvas.viewport(), *positions), [(target, best), (best, target)], strict=True
    ):
        assert curve.find_point(window.state.threshold).p_fa == pytest.approx(current.p_fa, abs=0.01)
        assert has_colour_at(plot, "accent", current.p_fa, current.p_miss)
        assert not has_colour_at(plot, "accent", other.p_fa, other.p_miss)
        assert_views_match_threshold(window)


def test_slider_spans_all_alarms_to_none(window):
    slider = get_threshold_bar(window).slider
    ends = QPoint(-50, 5), QPoint(slider.width() + 50, 5)
    for _, alarms in zip(drag_mouse(slider, slider.rect().center(), *ends), ("302 in all", "0 in all"), strict=True):
        assert get_displayed_metrics(window)["Alarms a day"][1] == alarms


def test_slider_ignores_wheel(window):
    previous_threshold = window.state.threshold
    scroll_wheel(get_threshold_bar(window).slider, QPoint(5, 5), 3)
    assert window.state.threshold == previous_threshold


@pytest.mark.parametrize("name", ["slider", "value_edit", "DET", "Novelty"])
def test_arrow_key_changes_one_decision(window, name):
    widget = getattr(get_threshold_bar(window), name) if name.islower() else show_tab(window, name).canvas
    alarms = window.state.evaluation.compute_metrics(window.state.threshold).alarm_count
    press_key(widget, "Down")
    assert get_displayed_metrics(window)["Alarms a day"][1] == f"{alarms + 1} in all"
    press_key(widget, "Up")
    assert get_displayed_metrics(window)["Alarms a day"][1] == f"{alarms} in all"


@pytest.mark.parametrize(("text", "expected"), [("0.5", 0.5), ("0,75", 0.75), ("high", None), ("nan", None)])
def test_threshold_edit_accepts_only_numbers(window, text, expected):
    edit, previous_threshold = get_threshold_bar(window).value_edit, window.state.threshold
    edit.selectAll()
    QTest.keyClicks(edit, text)
    press_key(edit, "Return")
    assert window.state.threshold == (expected or previous_threshold)
    assert float(edit.text()) == pytest.approx(expected or previous_threshold, abs=2e-4)


def apply_preset(window, *path):
    menu = get_threshold_bar(window).preset_button.menu()
    menu.aboutToShow.emit()
    for text in path:
        (action,) = [candidate for candidate in menu.actions() if candidate.text() == text and candidate.isVisible()]
        assert action.isEnabled()
        menu = action.menu()
    action.trigger()
    QApplication.processEvents()
    return window.state.evaluation.compute_metrics(window.state.threshold)


def test_presets_select_closest_operating_point(window, monkeypatch):
    curve = window.state.evaluation.curve
    assert apply_preset(window, "False-alarm rate", "10%").point.p_fa == curve.p_fa[curve.p_fa <= 0.1].max()
    assert apply_preset(window, "Miss rate", "20%").point.p_miss == curve.p_miss[curve.p_miss <= 0.2 + 1e-9].max()
    equal = apply_preset(window, "Equal error").point
    assert equal.p_miss == pytest.approx(equal.p_fa, abs=0.02)
    assert 4.9 < apply_preset(window, "Alarm budget", "5 a day").alarms_per_day <= 5
    monkeypatch.setattr(QInputDialog, "getDouble", lambda *_: (3.5, True))
    assert 3.4 < apply_preset(window, "Alarm budget", "Other…").alarms_per_day <= 3.5
    apply_preset(window, "Minimum cost")
    assert get_displayed_metrics(window)["Cost"][0] == f"{curve.cost.min():.3f}"


def test_unlabelled_stream_shows_alarms_and_labels_hint(make_window, sample):
    window = open_stream(make_window("inspect"), sample.with_events(Labels.create_empty(len(sample))))
    assert "needs event labels" in get_visible_text(show_tab(window, "DET"))
    assert list(get_displayed_metrics(window)) == ["Alarms a day"]
    assert get_colour_mask(show_tab(window, "Scores"), "unjudged_alarm").any()
    assert apply_preset(window, "Top 5% of scores").alarm_count == 16


@pytest.mark.parametrize(
    "texts", [["storm"], ["", ""], ["storm", "storm"], ["storm", "vote"], ["a storm", "", "a storm"]]
)
def test_every_plot_handles_tiny_stream(make_window, texts):
    window = open_stream(make_window("inspect", "event_timeline"), make_stream(texts, ["e"] * len(texts)))
    for title in ("Labelled events", "Novelty", "Cost", "Scores", "DET"):
        plot = show_tab(window, title)
        if plot.is_empty:
            assert get_visible_text(plot).strip()
            continue
        assert not get_colour_mask(plot, "panel").all()
        for _ in drag_mouse(plot.canvas.viewport(), QPoint(80, 40), QPoint(120, 60)):
            assert np.isfinite(window.state.threshold)
