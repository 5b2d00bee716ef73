"""Layout and painting of a figure's axes, tick labels and grid."""

from collections.abc import Iterator, Sequence

from PySide6.QtCore import QLineF, QMarginsF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QTransform

from nedviewer.figures.figure import Figure, Span
from nedviewer.figures.marks import Rule
from nedviewer.figures.ticks import compute_ticks
from nedviewer.gui.plotting.painting import compute_text_box, set_fill
from nedviewer.gui.plotting.projection import Projection
from nedviewer.gui.widgets.theme import get_theme

_GAP = 6
_CENTRED = Qt.AlignmentFlag.AlignCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def compute_plot_area(figure: Figure, y_span: Span, size: QSize, min_left: float) -> QRectF:
    """Return the rectangle inside the axes of `figure`, in a widget of `size`.

    The left margin fits the tick labels of `y_span`, and is at least `min_left` pixels.
    """
    metrics, x, y = QFontMetricsF(get_theme().get_font("small")), figure.x, figure.y
    line_height = round(metrics.height())
    top = line_height // 2
    bottom = _GAP + line_height + (line_height + 2 if x.label else 0) if x.is_visible else top
    height = max(size.height() - top - bottom, 1)
    labels = compute_ticks(y, y_span, height, lambda text: 1.1 * line_height) if y.is_visible else []
    max_label_width = max((metrics.horizontalAdvance(text) for _, text in labels), default=0)
    left = _GAP + max_label_width + 4 + (line_height + 4 if y.label and y.is_visible else 0)
    left = round(min(max(left, min_left), size.width() / 2))
    return QRectF(left, top, max(size.width() - left - line_height // 2, 1), height)


def paint_axes(painter: QPainter, projection: Projection, size: QSize) -> list[QRectF]:
    """Paint the axes of `projection` with `painter` in a widget of `size`, and return the label rectangles."""
    painter.setFont(get_theme().get_font("small"))
    y_label_boxes = _paint_y_axis(painter, projection) if projection.y.axis.is_visible else ()
    x_label_boxes = _paint_x_axis(painter, projection, size.width()) if projection.x.axis.is_visible else ()
    return [*y_label_boxes, *x_label_boxes]


def paint_rule_label(painter: QPainter, rule: Rule, projection: Projection, label_boxes: Sequence[QRectF]) -> None:
    """Paint the label of `rule` on its axis in `projection` with `painter`, erasing the `label_boxes` it overlaps."""
    frame, panel = projection.frame, QColor(get_theme().colours.panel)
    transform = projection.x if rule.axis == "x" else projection.y
    pixel = float(transform.to_pixel(rule.value))
    if not min(transform.pixel_span) - 1 <= pixel <= max(transform.pixel_span) + 1:
        return
    box = compute_text_box(painter, rule.label, QPointF(pixel, pixel), (0.5, 0.5)).marginsAdded(QMarginsF(5, 1, 5, 1))
    if rule.axis == "x":
        box.moveTopRight(QPointF(min(box.right(), frame.right() + 4), frame.bottom() + 3))
    else:
        box.moveTopLeft(QPointF(max(frame.left() - box.width(), 0), max(box.top(), 0)))
    for label_box in label_boxes:
        if label_box.adjusted(0, 2, 0, -2).intersects(box):
            painter.fillRect(label_box, panel)
    set_fill(painter, rule)
    painter.drawRoundedRect(box, box.height() / 2, box.height() / 2)
    painter.setPen(panel)
    painter.drawText(box, _CENTRED, rule.label)


def _paint_x_axis(painter: QPainter, projection: Projection, width: int) -> Iterator[QRectF]:
    frame, axis, colours = projection.frame, projection.x.axis, get_theme().colours
    advance, line_height = painter.fontMetrics().horizontalAdvance, painter.fontMetrics().height()
    for position, text in compute_ticks(axis, projection.x.span, frame.width(), lambda text: advance(text) + 8):
        x, half_width = round(float(projection.x.map_position_to_pixel(position))), advance(text) / 2
        if axis.has_grid:
            painter.setPen(QColor(colours.border))
            painter.drawLine(QLineF(x, frame.top(), x, frame.bottom()))
        if half_width <= x <= width - half_width:
            painter.setPen(QColor(colours.muted))
            box = QRectF(x - half_width - 2, frame.bottom() + _GAP - 1, 2 * half_width + 4, line_height)
            yield _paint_elided_text(painter, box, _CENTRED, text)
    painter.setPen(QColor(colours.outline))
    painter.drawLine(QLineF(frame.bottomLeft(), frame.bottomRight()))
    painter.setPen(QColor(colours.muted))
    title = QRectF(frame.left(), frame.bottom() + _GAP + line_height, frame.width(), line_height)
    _paint_elided_text(painter, title, _CENTRED, axis.label)


def _paint_y_axis(painter: QPainter, projection: Projection) -> Iterator[QRectF]:
    frame, axis, colours = projection.frame, projection.y.axis, get_theme().colours
    line_height = painter.fontMetrics().height()
    for position, text in compute_ticks(axis, projection.y.span, frame.height(), lambda text: 1.1 * line_height):
        y = round(float(projection.y.map_position_to_pixel(position)))
        if axis.has_grid:
            painter.setPen(QColor(colours.border))
            painter.drawLine(QLineF(frame.left(), y, frame.right(), y))
        painter.setPen(QColor(colours.muted))
        yield _paint_elided_text(
            painter, QRectF(0, y - line_height / 2, frame.left() - _GAP, line_height), _RIGHT, text
        )
    centre_y = frame.center().y()
    if painter.fontMetrics().horizontalAdvance(axis.label) > 2 * centre_y:
        return
    painter.save()
    painter.setPen(QColor(colours.muted))
    painter.rotate(-90)
    title = _paint_elided_text(painter, QRectF(-2 * centre_y, 2, 2 * centre_y, line_height), _CENTRED, axis.label)
    painter.restore()
    yield QTransform().rotate(-90).mapRect(title)


def _paint_elided_text(painter: QPainter, box: QRectF, alignment: Qt.AlignmentFlag, text: str) -> QRectF:
    elided_text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.drawText(box, alignment, elided_text)
    return painter.boundingRect(box, alignment, elided_text).adjusted(-1, 0, 1, 0)
