"""Marker shapes and outcome icons."""

from functools import cache, lru_cache

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap, QPolygonF

from nedviewer.evaluation.assessment import Outcome
from nedviewer.figures.marks import SHAPE_VERTICES, Shape, resolve_colour
from nedviewer.figures.outcomes import OUTCOME_MARKERS
from nedviewer.gui.widgets.theme import get_theme

_ICON_PIXELS = 56
_FULL_SIZE = 13  # the size of a marker that would fill the icon


def get_outcome_icon(outcome: Outcome) -> QIcon:
    """Return the marker of `outcome` as an icon in the current theme."""
    marker = OUTCOME_MARKERS[outcome]
    return render_marker_icon(marker.shape, resolve_colour(marker.colour, get_theme().colours), marker.size)


@cache
def render_marker_icon(shape: Shape, colour: str, size: float = 9) -> QIcon:
    """Return a cached icon of `shape` in `colour`. `size` is the marker size, relative to `_FULL_SIZE`."""
    pixmap = QPixmap(_ICON_PIXELS, _ICON_PIXELS)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        draw_shape(painter, shape, QPointF(_ICON_PIXELS, _ICON_PIXELS) / 2, _ICON_PIXELS / 2 * size / _FULL_SIZE)
    return QIcon(pixmap)


def draw_shape(painter: QPainter, shape: Shape, centre: QPointF, radius: float) -> None:
    """Draw `shape` with the pen and brush of `painter`. `centre` and `radius` are in pixels."""
    if shape == "circle":
        painter.drawEllipse(centre, radius, radius)
    else:
        painter.drawPolygon(_build_outline(shape, radius).translated(centre))


@lru_cache
def _build_outline(shape: Shape, radius: float) -> QPolygonF:
    return QPolygonF([QPointF(x, -y) * radius for x, y in SHAPE_VERTICES[shape]])
