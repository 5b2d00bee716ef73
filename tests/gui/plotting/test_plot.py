import numpy as np
import pytest

from nedviewer.figures.figure import Axis, Figure
from nedviewer.figures.marks import Area, Bars, Line, Marker, Points, ScatterMark
from nedviewer.gui.plotting.plot import Plot
from tests.gui.plotting.pointer_events import capture_pixels, click_at, get_colour_mask, has_colour_at

UNIT_AXIS = Axis(limits=(0, 1))
MARKERS = [Marker(colour="hit", size=5), Marker(colour="miss", shape="down", size=9, opacity=0.6)]


@pytest.fixture
def plot(qtbot):
    widget = Plot()
    qtbot.addWidget(widget)
    widget.resize(400, 240)
    widget.show()
    return widget


@pytest.mark.parametrize("point_count", [300, 60_000])
def test_incremental_scatter_redraw_matches_full_redraw(plot, point_count):
    x, y = np.random.default_rng(0).uniform(-0.1, 1.1, (2, point_count))
    figure = Figure("", UNIT_AXIS, UNIT_AXIS)
    plot.draw_figure(figure)
    empty_pixels = capture_pixels(plot.canvas)
    for threshold in (0.5, 0.52, 0.1, 1.05, 0.97, 0.3, 0.31):
        scatter = ScatterMark(x, y, (y < threshold).astype(np.int8), MARKERS)
        plot.set_overlay([scatter])
        incremental_pixels = capture_pixels(plot.canvas)
    plot.draw_figure(Figure("", Axis(), Axis("Another")))
    plot.draw_figure(figure, [scatter])
    assert np.abs(incremental_pixels - empty_pixels).max() > 100
    # The tolerance covers rounding in alpha blending.
    assert np.abs(capture_pixels(plot.canvas) - incremental_pixels).max() <= 6


def test_empty_marks_draw_nothing(plot):
    empty = np.zeros(0)
    marks = [Line(empty, empty), Area(empty, empty), Points(empty, empty), Bars(empty, empty, 0, 1)]
    plot.draw_figure(
        Figure("", UNIT_AXIS, UNIT_AXIS, marks),
        [ScatterMark(empty, empty, empty.astype(int), MARKERS), Line([np.nan], [1])],
    )
    assert not get_colour_mask(plot, "accent").any()


def test_click_selects_bar_under_pointer(plot):
    selected_ids = []
    plot.item_selected.connect(selected_ids.append)
    bars = Bars(np.array([0, 0.5]), np.array([0.4, 0.9]), 0, 0.5, np.array([7, 8]))
    plot.draw_figure(Figure("", UNIT_AXIS, UNIT_AXIS, [bars]))
    assert has_colour_at(plot, "accent", 0.7, 0.2)
    click_at(plot, 0.7, 0.2)
    click_at(plot, 0.7, 0.8)
    assert selected_ids == [8]
