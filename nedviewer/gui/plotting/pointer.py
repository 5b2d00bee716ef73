"""Mouse and keyboard interaction with a canvas, and hit testing."""

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QToolTip

from nedviewer.figures.marks import Bars, Mark, Points, Rule, ScatterMark
from nedviewer.gui.plotting.canvas import Canvas
from nedviewer.gui.plotting.painting import compute_bar_edges
from nedviewer.gui.plotting.projection import Projection
from nedviewer.gui.widgets.labels import format_tooltip
from nedviewer.gui.widgets.theme import get_theme

_ZOOM_PER_NOTCH = 0.75
_ANGLE_PER_NOTCH = 120
_ZOOM_KEYS: dict[int, int] = {Qt.Key.Key_Plus: 1, Qt.Key.Key_Equal: 1, Qt.Key.Key_Minus: -1}
_POINT_HIT_RADIUS = 9
_RULE_HIT_DISTANCE = 5


class InteractiveCanvas(Canvas):
    """A canvas with selection, dragging, zooming and panning. See `Plot` for the parameters."""

    item_selected = Signal(int)
    clicked = Signal(float, float)
    dragged = Signal(float, float)
    pressed_changed = Signal(bool)  # the left button was pressed or released
    view_moved = Signal()  # the user zoomed or panned
    zoom_reset = Signal()  # the user reset the zoom

    def __init__(self, zoom: str, get_tooltip: Callable[[int], str] | None, drag_anywhere: bool) -> None:
        super().__init__()
        self.wheel_zooms = True
        """If False, the wheel zooms only with Ctrl, and other wheel events propagate to the parent."""
        self._zoom_axes, self._get_tooltip, self._drag_anywhere = zoom, get_tooltip, drag_anywhere
        self._press_position: QPointF | None = None
        self._last_position: QPointF | None = None
        self._is_dragging = False
        self.setAcceptDrops(False)  # The main window handles dropped files.
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            position = self._press_position = event.position()
            self._last_position = None
            self.pressed_changed.emit(True)
            self._is_dragging = self._drag_anywhere or bool(
                find_draggable_rule_at(position, self.marks, self.projection)
            )
            if self._drag_anywhere:
                self.dragged.emit(*self.projection.to_values(position))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = event.position()
        if self._press_position is None:
            self._update_cursor(position)
        elif self._is_dragging:
            self._last_position = position
            self.dragged.emit(*self.projection.to_values(position))
        elif self._last_position is not None:
            self._pan_view(self._last_position, position)
        elif (position - self._press_position).manhattanLength() >= QApplication.startDragDistance():
            self._pan_view(self._press_position, position)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        position, self._press_position = self._press_position, None
        if position is not None and self._last_position is None and not self._drag_anywhere:
            if (item_id := find_id_at(position, self.marks, self.projection)) is not None:
                self.item_selected.emit(item_id)
            self.clicked.emit(*self.projection.to_values(position))
        self.pressed_changed.emit(False)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._zoom_axes:
            self.reset_zoom()
        else:
            self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._zoom_axes and (self.wheel_zooms or event.modifiers() & Qt.KeyboardModifier.ControlModifier):
            is_over_y_axis = event.position().x() < self.projection.frame.left()
            axes = "y" if is_over_y_axis and self.wheel_zooms else self._zoom_axes
            self._zoom_by(event.angleDelta().y() / _ANGLE_PER_NOTCH, event.position(), axes)
        else:
            event.ignore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._zoom_axes and event.key() in _ZOOM_KEYS:
            self._zoom_by(_ZOOM_KEYS[event.key()], self.projection.frame.center(), self._zoom_axes)
        elif self._zoom_axes and event.key() == Qt.Key.Key_Home:
            self.reset_zoom()
        else:
            event.ignore()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self._get_tooltip:
            item_id = find_id_at(QPointF(event.pos()), self.marks, self.projection)
            QToolTip.showText(
                event.globalPos(), "" if item_id is None else format_tooltip(self._get_tooltip(item_id)), self
            )
            return True
        return super().viewportEvent(event)

    def reset_zoom(self) -> None:
        """Show the full range and emit `zoom_reset`."""
        self.show_full_range()
        self.zoom_reset.emit()

    def _zoom_by(self, notches: float, position: QPointF, axes: str) -> None:
        factors = [_ZOOM_PER_NOTCH**notches if axis in axes else 1.0 for axis in "xy"]
        self.view_box.scaleBy(
            factors, (self.projection.x.to_position(position.x()), self.projection.y.to_position(position.y()))
        )
        self.view_moved.emit()

    def _pan_view(self, start: QPointF, end: QPointF) -> None:
        self._last_position = end
        if self._zoom_axes:
            x, y = self.projection.x.to_position, self.projection.y.to_position
            self.view_box.translateBy((x(start.x()) - x(end.x()), y(start.y()) - y(end.y())))
            self.view_moved.emit()

    def _update_cursor(self, position: QPointF) -> None:
        shapes = Qt.CursorShape
        if rule := find_draggable_rule_at(position, self.marks, self.projection):
            self.viewport().setCursor(shapes.SplitHCursor if rule.axis == "x" else shapes.SplitVCursor)
        else:
            self.viewport().setCursor(shapes.CrossCursor if self._drag_anywhere else shapes.ArrowCursor)


def find_id_at(position: QPointF, marks: Sequence[Mark], projection: Projection) -> int | None:
    """Return the id of the point in `marks` nearest to pixel `position` under `projection`.

    If no point is within the hit radius, return the id of the topmost bar at `position`, or None.
    """
    points = [mark for mark in marks if isinstance(mark, ScatterMark | Points)]
    hits = [hit for mark in reversed(points) if (hit := _find_nearest_point(position, mark, projection))]
    if hits:
        return min(hits, key=lambda hit: hit[0])[1]
    for mark in reversed(marks):
        if isinstance(mark, Bars) and mark.ids is not None:
            left, right, top, bottom = compute_bar_edges(mark, projection)
            hit_ids = mark.ids[
                (left <= position.x()) & (position.x() <= right) & (top <= position.y()) & (position.y() <= bottom)
            ]
            if len(hit_ids):
                return int(hit_ids[-1])
    return None


def find_draggable_rule_at(position: QPointF, marks: Sequence[Mark], projection: Projection) -> Rule | None:
    """Return the first draggable rule in `marks` near pixel `position` under `projection`, or None."""
    for mark in marks:
        if isinstance(mark, Rule) and mark.is_draggable:
            transform, pixel = (projection.x, position.x()) if mark.axis == "x" else (projection.y, position.y())
            if abs(transform.to_pixel(mark.value) - pixel) <= get_theme().scale_px(_RULE_HIT_DISTANCE):
                return mark
    return None


def _find_nearest_point(
    position: QPointF, mark: ScatterMark | Points, projection: Projection
) -> tuple[float, int] | None:
    if isinstance(mark, Points) and mark.ids is None:
        return None
    radius = get_theme().scale_px(_POINT_HIT_RADIUS)
    x_offsets = projection.x.to_pixel(mark.x) - position.x()
    candidates = np.flatnonzero(np.abs(x_offsets) <= radius)
    if isinstance(mark, ScatterMark):
        candidates = candidates[mark.marker_indices[candidates] >= 0]
    distances = np.hypot(x_offsets[candidates], projection.y.to_pixel(np.asarray(mark.y)[candidates]) - position.y())
    candidates, distances = candidates[distances <= radius], distances[distances <= radius]
    if not len(candidates):
        return None
    # Among overlapping points, prefer the one that is drawn on top.
    layers = mark.marker_indices[candidates] if isinstance(mark, ScatterMark) else np.zeros(len(candidates))
    best = np.lexsort((distances, -layers, np.maximum(distances, 2)))[0]
    return float(distances[best]), int(candidates[best] if mark.ids is None else mark.ids[candidates[best]])
