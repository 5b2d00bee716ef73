"""Painting of marks in pixel coordinates."""

from functools import lru_cache

import numpy as np
from pyqtgraph.functions import create_qpolygonf, ndarray_from_qpolygonf
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from nedviewer.figures.marks import Area, Bars, Line, Marker, MarkStyle, Points, Rule, Text, resolve_colour
from nedviewer.gui.plotting.projection import Projection
from nedviewer.gui.widgets.outcome_icon import draw_shape
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.support.arrays import Array, Floats

_MAX_COORDINATE = 1e5  # Qt's rasteriser overflows on coordinates far beyond the screen.
_DEFAULT_LINE_WIDTH = 1.5


def paint_mark(painter: QPainter, mark: Line | Area | Bars | Points | Rule | Text, projection: Projection) -> None:
    """Paint `mark` with `painter`, mapping its data coordinates through `projection`."""
    match mark:
        case Line():
            _paint_line(painter, mark, *_decimate_line(projection.x.to_pixel(mark.x), projection.y.to_pixel(mark.y)))
        case Area():
            set_fill(painter, mark)
            painter.drawPolygon(_create_polygon(projection.x.to_pixel(mark.x), projection.y.to_pixel(mark.y)))
        case Bars():
            set_fill(painter, mark)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            left, right, top, bottom = compute_bar_edges(mark, projection)
            draw_rectangles(painter, left, top, right - left, bottom - top)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        case Points():
            for x, y in zip(
                projection.x.to_pixel(mark.x).tolist(), projection.y.to_pixel(mark.y).tolist(), strict=True
            ):
                paint_marker(painter, mark, QPointF(x, y), mark.size * get_theme().scale)
        case Rule():
            _paint_rule(painter, mark, projection)
        case Text():
            painter.setPen(create_qcolor(mark))
            box = compute_text_box(painter, mark.text, projection.to_point(mark.x, mark.y), mark.anchor)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, mark.text)


def draw_rectangles(painter: QPainter, x: Array, y: Array, widths: Array | float, heights: Array) -> None:
    """Draw rectangles with `painter` in one call. `x`, `y`, `widths` and `heights` are pixels, of shape (count,)."""
    if len(x):
        rectangles = PrimitiveArray(QRectF, 4)
        rectangles.resize(len(x))
        fields = rectangles.ndarray().T
        fields[0], fields[1], fields[2], fields[3] = x, y, widths, heights
        painter.drawRects(*rectangles.drawargs())


def create_qcolor(style: MarkStyle) -> QColor:
    """Return the colour and opacity of `style` in the current theme. The result is shared: do not modify it."""
    return _create_colour(resolve_colour(style.colour, get_theme().colours), style.opacity)


def create_pen(line: Line | Rule) -> QPen:
    """Return a pen with the colour, width and dash pattern of `line`."""
    pen = QPen(create_qcolor(line), line.width * get_theme().line_width / _DEFAULT_LINE_WIDTH)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap if line.is_dashed else Qt.PenCapStyle.RoundCap)
    if line.is_dashed:
        pen.setDashPattern([4, 3])
    return pen


def paint_marker(painter: QPainter, marker: Marker, centre: QPointF, size: float) -> None:
    """Paint `marker` with `painter` at `centre`, with a diameter of `size` pixels."""
    if marker.is_hollow:
        painter.setPen(QPen(create_qcolor(marker), min(1.7 * get_theme().scale, size / 4)))
        painter.setBrush(Qt.BrushStyle.NoBrush)
    else:
        set_fill(painter, marker)
    draw_shape(painter, marker.shape, centre, size / 2)


def compute_bar_edges(bars: Bars, projection: Projection) -> Floats:
    """Return the left, right, top and bottom pixels of `bars` under `projection`, of shape (4, bar_count)."""
    sides = (
        projection.x.to_pixel(bars.left),
        projection.x.to_pixel(bars.right),
        projection.y.to_pixel(bars.top),
        projection.y.to_pixel(bars.bottom),
    )
    edges = np.empty((4, np.broadcast(*sides).size))
    edges[0], edges[1] = np.minimum(*sides[:2]), np.maximum(*sides[:2])
    edges[2], edges[3] = np.minimum(*sides[2:]), np.maximum(*sides[2:])
    return edges.clip(-_MAX_COORDINATE, _MAX_COORDINATE)


@lru_cache
def _create_colour(code: str, opacity: float) -> QColor:
    colour = QColor(code)
    colour.setAlphaF(opacity)
    return colour


def set_fill(painter: QPainter, style: MarkStyle) -> None:
    """Set `painter` to fill shapes with the colour of `style`, without an outline."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(create_qcolor(style))


def _create_polygon(x: Floats, y: Floats) -> QPolygonF:
    polygon = create_qpolygonf(len(x))
    if len(x):  # An empty polygon has no buffer.
        ndarray_from_qpolygonf(polygon)[:] = np.column_stack([x, y]).clip(-_MAX_COORDINATE, _MAX_COORDINATE)
    return polygon


def _decimate_line(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Reduce consecutive points in one pixel column to the first, the minimum, the maximum and the last."""
    is_finite = np.isfinite(x + y)
    x, y = x[is_finite], y[is_finite]
    starts = np.flatnonzero(np.diff(np.floor(x), prepend=np.inf))
    if len(x) <= 4 * len(starts):
        return x, y
    ends = np.append(starts[1:], len(x)) - 1
    extremes = np.array([np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)])
    extremes = np.where(y[starts] <= y[ends], extremes, extremes[::-1])
    x = np.column_stack([x[starts], x[starts], x[ends], x[ends]]).ravel()
    y = np.column_stack([y[starts], *extremes, y[ends]]).ravel()
    is_distinct = np.append(True, (np.diff(x) != 0) | (np.diff(y) != 0))
    return x[is_distinct], y[is_distinct]


def _paint_line(painter: QPainter, line: Line, x: Floats, y: Floats) -> None:
    painter.setPen(create_pen(line))
    # Qt strokes a long, wide, antialiased polyline far more slowly than the same line in chunks.
    chunk_size = max(len(x), 1) if line.is_dashed and len(x) < 400 else 40
    polygon = _create_polygon(x, y)
    for start in range(0, len(x) - 1, chunk_size):
        painter.drawPolyline(QPolygonF(polygon.mid(start, chunk_size + 1)))


def _paint_rule(painter: QPainter, rule: Rule, projection: Projection) -> None:
    frame, transform = projection.frame, projection.x if rule.axis == "x" else projection.y
    pixel = min(max(float(transform.to_pixel(rule.value)), -_MAX_COORDINATE), _MAX_COORDINATE)
    if rule.axis == "x":
        line = QLineF(pixel, frame.bottom(), pixel, frame.top())
    else:
        line = QLineF(frame.right(), pixel, frame.left(), pixel)
    painter.setPen(create_pen(rule))
    painter.drawLine(line)


def compute_text_box(painter: QPainter, text: str, position: QPointF, anchor: tuple[float, float]) -> QRectF:
    """Return the rectangle of `text` in the font of `painter`, with its fractional `anchor` at `position`."""
    size = painter.fontMetrics().size(0, text).toSizeF()
    return QRectF(position - QPointF(size.width() * anchor[0], size.height() * anchor[1]), size)
