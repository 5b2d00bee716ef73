"""The latency from a review shortcut until every view is repainted.

    xvfb-run -a -s "-screen 0 1920x1080x24" python -m benchmarks.review [--detectors nn svdd fused] [--only-ignore]

A step ends when no background work is left and the X server has the new pixels. Ignore is timed until before and after
appears.
"""

import argparse
import time

import numpy as np
from PySide6.QtCore import QEventLoop
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from benchmarks.common import read_40k_stream
from benchmarks.window_driving import open_sample_window, wait_until_idle
from nedviewer.gui.app.main_window import MainWindow
from nedviewer.gui.explanation.remedies_view import RemediesView
from nedviewer.gui.widgets.shortcuts import SHORTCUTS
from nedviewer.runs.settings import Settings

_STEP_COUNT = 20
_TARGET_MS, _IGNORE_TARGET_SECONDS = 50, 2
_VIEWS = ("Novelty", "Neighbours"), ("Novelty", "Why"), ("Causes", "Why")
_KEYS = {"next_error": "select", "unsure": "verdict, and select", "new_event": "relabel"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detectors", nargs="+", default=["nn", "svdd", "fused"])
    parser.add_argument("--only-ignore", action="store_true")
    arguments = parser.parse_args()
    detectors = arguments.detectors
    with open_sample_window() as window:
        window.inspect_page.detector_panel.set_settings(Settings.from_values(detectors[0]))
        window.context.show_stream(read_40k_stream())
        for detector in detectors:
            if not arguments.only_ignore:
                _benchmark_detector(window, detector)
            _benchmark_ignore(window, detector)


def _benchmark_ignore(window: MainWindow, detector: str) -> None:
    """Time Ignore on each of the first three suggested passages."""
    window.runner.start_run(Settings.from_values(detector))
    view = window.context.show_tab("Remedies")
    assert isinstance(view, RemediesView)
    for row in range(3):
        wait_until_idle(window)
        view.suggestions.passage_table.set_current_item(row)
        view.suggestions.show_suggestions()
        wall, cpu = time.perf_counter(), time.process_time()
        view.suggestions.try_button.click()
        while not view.attempt_panel.keep_button.isVisible():
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{detector}, ignore: {wall:.2f} s, CPU {cpu:.2f} s, target {_IGNORE_TARGET_SECONDS} s", flush=True)
        view.attempt_panel.undo_button.click()


def _benchmark_detector(window: MainWindow, detector: str) -> None:
    window.runner.start_run(Settings.from_values(detector))
    wait_until_idle(window)
    assert window.state.evaluation is not None
    # With synthetic labels the minimum-cost threshold is extreme. The median gives errors of both kinds.
    window.state.set_threshold(float(np.median(window.state.evaluation.sorted_novelty)))
    time.sleep(2)  # Wait for autosave to write the run.
    print(f"\n{detector + ', ms':44}{'median':>7}{'95%':>7}{'CPU median':>12}  within {_TARGET_MS} ms")
    for views in _VIEWS:
        for view in views:
            window.context.show_tab(view)
        _press_shortcut(window, "next_error")
        for key, name in _KEYS.items():
            wall, cpu = 1000 * np.array([_time_step(window, key) for _ in range(_STEP_COUNT)]).T
            cells = f"{np.median(wall):7.1f}{np.percentile(wall, 95):7.1f}{np.median(cpu):12.1f}"
            print(f"  {', '.join(views) + ': ' + name:42}{cells}{np.mean(wall <= _TARGET_MS):14.0%}", flush=True)


def _time_step(window: MainWindow, key: str) -> tuple[float, float]:
    """Return the wall and CPU seconds of the shortcut `key`, with a random error selected."""
    state = window.state
    assert state.evaluation is not None
    errors = state.evaluation.get_error_indices(state.threshold)
    state.selection.select_story(int(np.random.default_rng(state.selection.story_index).choice(errors[:-1])))
    wait_until_idle(window)
    before, wall, cpu = (state.review, state.selection.story_index), time.perf_counter(), time.process_time()
    _press_shortcut(window, key)
    elapsed_seconds = time.perf_counter() - wall, time.process_time() - cpu
    assert (state.review, state.selection.story_index) != before or state.review[before[1] or 0].is_reviewed
    return elapsed_seconds


def _press_shortcut(window: MainWindow, key: str) -> None:
    QTest.keySequence(window.inspect_page.story_list.table, QKeySequence(SHORTCUTS[key]))
    wait_until_idle(window)


if __name__ == "__main__":
    main()
