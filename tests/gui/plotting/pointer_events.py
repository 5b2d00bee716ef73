"""Helpers that send mouse events to a plot and read its pixels."""

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from nedviewer.gui.inspect.threshold_bar import ThresholdBar
from nedviewer.gui.widgets.theme import get_theme

LEFT = Qt.MouseButton.LeftButton


def show_tab(window, title):
    plot = window.context.show_tab(title)
    for _ in range(3):
        QApplication.processEvents()
    return plot


def get_threshold_bar(window):
    return window.findChild(ThresholdBar)


def get_displayed_metrics(window):
    return {cell.caption: (cell.value, cell.detail) for cell in get_threshold_bar(window).metrics_widget.cells}


def get_legend_names(plot):
    return [entry.name for entry in plot.legend.entries]


def to_pixel_position(plot, x, y):
    return plot.canvas.projection.to_point(x, y).toPoint()


def drag_mouse(widget, start, *stops):
    """Drag over `widget` from `start` through `stops`, yielding at each stop with the button pressed."""
    QTest.mousePress(widget, LEFT, pos=start)
    for stop in stops:
        QTest.mouseMove(widget, stop)
        QApplication.processEvents()
        yield
    QTest.mouseRelease(widget, LEFT, pos=stops[-1])
    QApplication.processEvents()


def click_at(plot, x, y):
    QTest.mouseClick(plot.canvas.viewport(), LEFT, pos=to_pixel_position(plot, x, y))
    QApplication.processEvents()


def press_key(widget, name):
    QTest.keyClick(widget, getattr(Qt.Key, f"Key_{name}"))
    QApplication.processEvents()


def scroll_wheel(widget, position, notches):
    """Send the wheel event through the window, so that it propagates to the parent if `widget` ignores it."""
    window = widget.window()
    QTest.wheelEvent(window.windowHandle(), QPointF(widget.mapTo(window, position)), QPoint(0, 120 * notches))
    QApplication.processEvents()


def capture_pixels(widget):
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)


def get_colour_mask(plot, colour):
    """Return the mask, of shape (height, width), of the pixels in `plot` that are near the palette `colour`."""
    expected_rgb = QColor(getattr(get_theme().colours, colour)).getRgb()[:3]
    return np.abs(capture_pixels(plot.canvas) - expected_rgb).max(axis=2) < 30


def has_colour_at(plot, colour, x, y, radius=1):
    position = to_pixel_position(plot, x, y)
    return get_colour_mask(plot, colour)[
        position.y() - radius : position.y() + radius + 1, position.x() - radius : position.x() + radius + 1
    ].any()
