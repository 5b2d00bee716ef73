import gc
import threading
import weakref

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from nedviewer.detectors.registry import DETECTORS
from nedviewer.gui.inspect.detector_panel import RemainingTimeEstimator
from nedviewer.gui.model.formatting import format_novelty
from nedviewer.support.errors import InputError
from tests.gui.driver import (
    click_cell,
    click_widget,
    find_by_accessible_name,
    get_column_texts,
    get_notification_texts,
    get_visible_text,
    open_stream,
    press_shortcut,
    replace_text,
    trigger_menu_action,
    wait_until,
    wait_until_idle,
)
from tests.support import make_stream, run_detector


def select_detector(window, detector):
    combo = window.inspect_page.detector_panel.detector_combo
    offset = list(DETECTORS).index(detector) - combo.currentIndex()
    for _ in range(abs(offset)):
        QTest.keyClick(combo, Qt.Key.Key_Down if offset > 0 else Qt.Key.Key_Up)


def test_selected_detector_runs_with_entered_options(window, sample):
    panel = window.inspect_page.detector_panel
    replace_text(find_by_accessible_name(panel, "History"), "50")
    select_detector(window, "kr")
    replace_text(find_by_accessible_name(panel, "Terms kept"), "12\r")
    wait_until_idle(window)
    expected = run_detector(sample, "kr", window=50, vlen=12).scores.novelty
    assert get_column_texts(window.inspect_page.story_list.table, "Novelty") == list(map(format_novelty, expected))
    assert get_column_texts(window.inspect_page.runs_panel.table, "Run") == ["nn", "kr · window 50 · vlen 12"]


def test_each_run_retains_threshold_and_options(window):
    press_shortcut(window, "lower_threshold")
    tuned_threshold = window.state.threshold
    replace_text(find_by_accessible_name(window.inspect_page.detector_panel, "Terms kept"), "5\r")
    wait_until_idle(window)
    assert window.state.threshold == window.state.evaluation.default_threshold != tuned_threshold
    click_cell(window.inspect_page.runs_panel.table, 0)
    assert window.state.threshold == tuned_threshold
    assert find_by_accessible_name(window.inspect_page.detector_panel, "Terms kept").text() == ""
    press_shortcut(window, "run")
    trigger_menu_action(window, "Remove this run")
    assert get_column_texts(window.inspect_page.runs_panel.table, "Run") == ["nn · vlen 5"]


def test_closed_stream_is_garbage_collected(window, sample):
    corpus = weakref.ref(window.state.workspace.corpus)
    open_stream(window, sample.take_stories(np.arange(50)))
    gc.collect()
    assert corpus() is None


def test_removed_runs_are_garbage_collected(window):
    runs = weakref.WeakSet()
    for vlen in range(1, 11):
        replace_text(find_by_accessible_name(window.inspect_page.detector_panel, "Terms kept"), f"{vlen}\r")
        wait_until_idle(window)
        runs.add(window.state.run)
        trigger_menu_action(window, "Remove this run")
    wait_until_idle(window)
    gc.collect()
    assert len(runs) <= 1


def test_out_of_range_option_is_reported_and_blocks_run(window):
    panel = window.inspect_page.detector_panel
    replace_text(find_by_accessible_name(panel, "Terms kept"), "-3\r")
    wait_until_idle(window)
    assert "“Terms kept” must be an integer" in panel.error_label.text()
    assert not panel.run_button.isEnabled()
    assert len(window.state.runs) == 1


def test_failed_start_preserves_runs_and_form_values(empty_window):
    window = open_stream(empty_window, make_stream(["storm hits", "storm ends"]))
    replace_text(find_by_accessible_name(window.inspect_page.detector_panel, "History"), "7d\r")
    wait_until_idle(window)
    assert "the stories have no times" in get_notification_texts(window)[0]
    assert get_column_texts(window.inspect_page.runs_panel.table, "Run") == ["nn"]
    assert find_by_accessible_name(window.inspect_page.detector_panel, "History").text() == "7d"
    replace_text(find_by_accessible_name(window.inspect_page.detector_panel, "History"), "7\r")
    wait_until_idle(window)
    assert get_notification_texts(window) == []


def test_partial_scores_survive_pause_cancel_and_resume(mid_run, gate, sample):
    window, panel, table = mid_run, mid_run.inspect_page.detector_panel, mid_run.inspect_page.story_list.table
    wait_until(lambda: "16 of 302" in get_visible_text(panel))
    assert len(get_column_texts(table, "Headline")) == 16
    click_widget(panel.pause_button)
    gate.release_all()
    assert "Paused at" in get_visible_text(panel)
    click_widget(panel.cancel_button)
    wait_until_idle(window)
    scored_count = len(get_column_texts(table, "Headline"))
    assert 16 <= scored_count < 302
    assert f"Stopped at {scored_count} of 302" in get_visible_text(panel)
    assert panel.run_button.text() == "Resume"
    click_widget(panel.run_button)
    wait_until_idle(window)
    assert get_column_texts(table, "Novelty") == list(map(format_novelty, run_detector(sample).scores.novelty))


def test_worker_error_is_reported_and_scores_are_retained(mid_run, gate):
    gate.error = InputError("disk read failed")
    gate.release_all()
    wait_until_idle(mid_run)
    assert get_notification_texts(mid_run) == ["disk read failed"]
    assert len(get_column_texts(mid_run.inspect_page.story_list.table, "Headline")) == 16


@pytest.mark.parametrize("paused", [False, True])
def test_close_during_run_stops_worker(mid_run, gate, paused):
    if paused:
        press_shortcut(mid_run, "pause_run")
    run = mid_run.state.run
    mid_run.context.closing.connect(lambda: threading.Timer(0.1, gate.release_all).start())
    press_shortcut(mid_run, "quit")
    assert not mid_run.isVisible()
    assert not run.is_finished
    assert "job" not in [thread.name for thread in threading.enumerate()]


def test_long_run_shows_remaining_time_and_suggests_history_window(mid_run, gate, monkeypatch):
    monkeypatch.setattr(RemainingTimeEstimator, "estimate_seconds", lambda *_: 600)
    panel = mid_run.inspect_page.detector_panel
    wait_until(lambda: "about 10 minutes left" in get_visible_text(panel))
    click_widget(find_by_accessible_name(panel, "Look back only 5,000 stories"))
    gate.release_all()
    wait_until_idle(mid_run)
    assert mid_run.state.run.is_finished
    assert find_by_accessible_name(panel, "History").text() == "5000"


@pytest.mark.parametrize("exponent", [1, 1.5, 2])
def test_remaining_time_estimator_fits_power_law(exponent):
    estimator = RemainingTimeEstimator()
    estimates = [
        estimator.estimate_seconds(scored_count, (scored_count / 100) ** exponent, 10_000)
        for scored_count in range(100, 1001, 100)
    ]
    assert estimates[0] is None
    assert estimates[-1] == pytest.approx(100**exponent - 10**exponent)


def test_costs_and_weighting_update_evaluation(window):
    panel = window.inspect_page.costs_panel
    click_widget(panel.costs_section.header_button)
    replace_text(panel.spin_boxes["miss"], "2\r")
    click_widget(find_by_accessible_name(panel, "By story"))
    assert (window.state.evaluation.costs.miss, window.state.evaluation.weighting.name) == (2, "STORY")
    assert panel.formula_label.text() == "Cost = miss rate + 2.45 × false-alarm rate."
