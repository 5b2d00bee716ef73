"""The frame time of a threshold drag and of a granularity drag, with every view repainted.

    xvfb-run -a -s "-screen 0 1920x1080x24" python -m benchmarks.drag [--stories 40000 400000]

A frame runs from the mouse event until the X server has the new pixels. The peer is pyqtgraph's own scatter
plot, alone in a window, recoloured for each threshold.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication, QWidget

from benchmarks.common import generate_stream, read_40k_stream
from benchmarks.window_driving import open_sample_window, wait_until_idle
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.figures.score_axis import to_axis_fraction
from nedviewer.gui.app.main_window import MainWindow
from nedviewer.gui.events.page import EventsPage
from nedviewer.gui.inspect.threshold_bar import ThresholdSlider
from nedviewer.gui.model.listing import SortKey, StoryFilter
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.services.commands import EVENTS_PAGE
from nedviewer.runs.settings import Settings
from nedviewer.support.arrays import Floats

_FRAME_COUNT = 200
_PEER_FRAME_COUNT = 4
_TARGET_MS = 16
_NEWS_STORY_COUNT = 40_000
# The detector's settings do not affect a drag, and a history window shortens the run.
_LONG_STREAM_SETTINGS = {"window": "2000"}


@dataclass(frozen=True)
class DragScenario:
    """The dragged control, the visible tabs and the state of the story list."""

    handle: str
    tabs: tuple[str, ...]
    story_filter: StoryFilter = StoryFilter.ALL
    sort: SortKey = SortKey.ARRIVAL


_SCENARIOS = (
    DragScenario("slider", ("Novelty", "DET")),
    DragScenario("Novelty", ("Novelty", "DET"), StoryFilter.MISSES),
    DragScenario("DET", ("Novelty", "DET"), StoryFilter.FALSE_ALARMS, SortKey.NOVELTY),
    DragScenario("Scores", ("Novelty", "Scores"), sort=SortKey.OUTCOME),
    DragScenario("Cost", ("Labelled events", "Cost"), StoryFilter.ALARMS),
    DragScenario("slider", ("Causes", "DET"), StoryFilter.MISSES),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stories", type=int, nargs="+", default=[_NEWS_STORY_COUNT, 400_000])
    story_counts = parser.parse_args().stories
    with open_sample_window() as window:
        for story_count in story_counts:
            _benchmark_stream(window, story_count)


def _benchmark_stream(window: MainWindow, story_count: int) -> None:
    is_news_stream = story_count == _NEWS_STORY_COUNT
    window.inspect_page.detector_panel.set_settings(
        Settings.from_values("nn", {} if is_news_stream else _LONG_STREAM_SETTINGS)
    )
    window.context.show_stream(read_40k_stream() if is_news_stream else generate_stream(story_count))
    wait_until_idle(window)
    evaluation = window.state.evaluation
    assert evaluation is not None
    print(f"\n{len(evaluation):,} stories, ms{'median':>47}{'95%':>7}{'worst':>7}{'CPU 95%':>9}  in time")
    story_tabs = list(window.inspect_page.tabs["story"].pages)
    for index, scenario in enumerate(_SCENARIOS):
        tabs = (*scenario.tabs, story_tabs[index % len(story_tabs)])
        for tab in tabs:
            window.context.show_tab(tab)
        window.state.listing.set_filter(scenario.story_filter)
        window.state.listing.set_sort(scenario.sort)
        wait_until_idle(window)
        _print_timings(
            f"{scenario.handle}: {', '.join(tabs)}, {scenario.story_filter.value}",
            _time_frames(_drag_threshold(window, scenario.handle)),
        )
    page = window.context.show_page(EVENTS_PAGE)
    assert isinstance(page, EventsPage)
    for chart_button in page.chart_switch.buttons.values():
        chart_button.click()
        wait_until_idle(window)
        _print_timings(f"granularity: Events, {chart_button.text()}", _time_frames(_drag_granularity(page)))
    page.chart_switch.buttons[0].click()
    _print_timings("peer: pyqtgraph's scatter plot alone", _time_frames(_recolour_scatter(evaluation)))


def _drag_granularity(page: EventsPage) -> Iterator[None]:
    """Drag the slider of `page` across its range and back, yielding before each mouse move."""
    slider, event_counts = page.event_list.slider, set()
    x_values = np.interp(np.arange(_FRAME_COUNT), [0, _FRAME_COUNT / 2, _FRAME_COUNT], [8, slider.width() - 8, 8])
    _send_mouse_event(slider, QEvent.Type.MouseButtonPress, QPointF(8, 5))
    for x in x_values:
        yield
        event_counts.add(page.event_list.count_label.text())
        _send_mouse_event(slider, QEvent.Type.MouseMove, QPointF(x, 5))
    assert len(event_counts) > _FRAME_COUNT / 4, f"the drag gave only {len(event_counts)} groupings"
    _send_mouse_event(slider, QEvent.Type.MouseButtonRelease, QPointF(8, 5))


def _drag_threshold(window: MainWindow, handle: str) -> Iterator[None]:
    """Drag `handle` across the score range and back, yielding before each mouse move."""
    evaluation = window.state.evaluation
    assert evaluation is not None
    low, high = np.quantile(evaluation.sorted_novelty, [0.01, 0.99])
    thresholds = np.interp(np.arange(_FRAME_COUNT), [0, _FRAME_COUNT / 2, _FRAME_COUNT], [low, high, low])
    window.state.set_threshold(low)
    QApplication.processEvents()
    widget, to_position = _find_drag_target(window, handle, evaluation)
    positions = [to_position(threshold) for threshold in thresholds]
    _send_mouse_event(widget, QEvent.Type.MouseButtonPress, positions[0])
    for position in positions:
        yield
        _send_mouse_event(widget, QEvent.Type.MouseMove, position)
    assert window.state.threshold != low, "the drag did not change the threshold"
    _send_mouse_event(widget, QEvent.Type.MouseButtonRelease, positions[-1])


def _find_drag_target(
    window: MainWindow, name: str, evaluation: RunEvaluation
) -> tuple[QWidget, Callable[[float], QPointF]]:
    """Return the widget `name`, and a function from a threshold to a position in it."""
    if name == "slider":
        slider = window.findChildren(ThresholdSlider)[0]
        return slider, lambda threshold: QPointF(to_axis_fraction(evaluation, threshold) * slider.width(), 5)
    plot, curve = window.context.show_tab(name), evaluation.curve
    assert isinstance(plot, Plot) and curve is not None
    view = plot.canvas.projection
    position_functions: dict[str, Callable[[float], QPointF]] = {
        "Novelty": lambda threshold: QPointF(view.frame.center().x(), float(view.y.to_pixel(threshold))),
        "DET": lambda threshold: view.to_point(curve.find_point(threshold).p_fa, curve.find_point(threshold).p_miss),
    }
    return plot.canvas.viewport(), position_functions.get(name, lambda threshold: view.to_point(threshold, 0))


def _recolour_scatter(evaluation: RunEvaluation) -> Iterator[None]:
    plot, novelty = pg.PlotWidget(), evaluation.novelty.clip(0, 1)
    scatter = pg.ScatterPlotItem(np.arange(len(novelty)), novelty, size=4, pen=None)
    brushes = np.array([pg.mkBrush(pg.intColor(outcome)) for outcome in range(6)])
    plot.addItem(scatter)
    plot.resize(860, 300)
    plot.show()
    while not plot.windowHandle().isExposed():
        QApplication.processEvents()
    for threshold in np.linspace(0.4, 0.6, _PEER_FRAME_COUNT):
        yield
        scatter.setBrush(brushes[evaluation.compute_outcomes(threshold)])
    plot.close()


def _time_frames(frames: Iterator[None]) -> Floats:
    """Return wall and CPU milliseconds between the yields of `frames`, of shape (2, frame_count)."""
    timestamps = []
    for _ in frames:
        for _ in range(2):  # A deferred update requests its repaint in the first pass.
            QApplication.processEvents()
        QApplication.sync()
        timestamps.append((time.perf_counter(), time.thread_time()))
    return 1000 * np.diff(timestamps, axis=0).T


def _send_mouse_event(widget: QWidget, event_type: QEvent.Type, position: QPointF) -> None:
    left, no_button = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
    button = no_button if event_type == QEvent.Type.MouseMove else left
    pressed_buttons = no_button if event_type == QEvent.Type.MouseButtonRelease else left
    event = QMouseEvent(
        event_type, position, widget.mapToGlobal(position), button, pressed_buttons, Qt.KeyboardModifier.NoModifier
    )
    QApplication.sendEvent(widget, event)


def _print_timings(name: str, times: Floats) -> None:
    wall, cpu = times
    cells = "".join(f"{percentile:7.1f}" for percentile in np.percentile(wall, [50, 95, 100]))
    print(f"  {name:56}{cells}{np.percentile(cpu, 95):9.1f}{np.mean(wall <= _TARGET_MS):9.0%}", flush=True)


if __name__ == "__main__":
    main()
