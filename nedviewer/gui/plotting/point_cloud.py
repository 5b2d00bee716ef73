"""Incremental rasterisation of large scatter plots."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QImage, QPainter

from nedviewer.figures.marks import Marker, ScatterMark
from nedviewer.figures.raster import rasterise_markers, to_pixel_indices
from nedviewer.gui.plotting.painting import paint_marker
from nedviewer.gui.plotting.projection import Projection
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.support.arrays import Array, Ints


class ScatterImage:
    """The cached image of `scatter` under one `projection` and theme, at the device's `pixel_ratio`."""

    def __init__(self, scatter: ScatterMark, projection: Projection, pixel_ratio: float) -> None:
        self._x, self._y, self._appearance_key = scatter.x, scatter.y, _get_appearance_key(scatter.markers)
        self._origin = projection.frame.topLeft()
        width, height = (
            max(1, round(side * pixel_ratio)) for side in (projection.frame.width(), projection.frame.height())
        )
        self._columns = to_pixel_indices(projection.x.to_pixel(scatter.x), self._origin.x(), pixel_ratio)
        self._rows = to_pixel_indices(projection.y.to_pixel(scatter.y), self._origin.y(), pixel_ratio)
        self._is_visible = (self._columns >= 0) & (self._columns < width) & (self._rows >= 0) & (self._rows < height)
        self._point_counts: Ints = np.zeros(len(scatter.markers), np.int64)
        self._sprite_key: list[tuple[object, ...]] = []
        self._pixels = np.zeros((height, width), np.uint32)
        self._pixel_ratio = pixel_ratio
        self._marker_indices: Ints | None = None

    def can_render(self, scatter: ScatterMark) -> bool:
        """Return whether `scatter` has this image's coordinates and marker styles."""
        coordinate_pairs = (scatter.x, self._x), (scatter.y, self._y)
        return _get_appearance_key(scatter.markers) == self._appearance_key and all(
            new is old or np.array_equal(new, old) for new, old in coordinate_pairs
        )

    def paint(self, painter: QPainter, scatter: ScatterMark) -> None:
        """Paint `scatter` with `painter`, rasterising only the rows in which a point's marker changed."""
        marker_indices = scatter.marker_indices.astype(np.int8, copy=False).clip(None, len(scatter.markers) - 1)
        changed: Ints | slice = slice(None)
        if self._marker_indices is not None:
            changed = np.flatnonzero(marker_indices != self._marker_indices)
            self._point_counts -= self._count_visible_points(self._marker_indices, changed)
        self._point_counts += self._count_visible_points(marker_indices, changed)
        markers = scatter.fit_markers(self._point_counts.tolist(), self._pixels.size / self._pixel_ratio**2)
        if (sprite_key := _get_appearance_key(markers)) != self._sprite_key:
            self._sprite_key = sprite_key
            self._sprites, self._radii = _render_sprites(markers, get_theme().scale * self._pixel_ratio)
            self._draw_rows(0, len(self._pixels), self._columns, self._rows, marker_indices)
        elif len(changed_rows := self._rows[changed]):
            radius = int(self._radii.max())
            top, bottom = int(changed_rows.min()) - radius, int(changed_rows.max()) + radius + 1
            order, columns, rows = self._points_by_row
            affected = slice(*np.searchsorted(rows, np.array([top - radius, bottom + radius], rows.dtype)))
            self._draw_rows(top, bottom, columns[affected], rows[affected], marker_indices.take(order[affected]))
        self._x, self._y, self._marker_indices = scatter.x, scatter.y, marker_indices
        image = _wrap_in_image(self._pixels)
        image.setDevicePixelRatio(self._pixel_ratio)
        painter.drawImage(self._origin, image)

    @cached_property
    def _points_by_row(self) -> tuple[Ints, Ints, Ints]:
        """The point indices sorted by pixel row, with their columns and rows."""
        order = np.argsort(self._rows, kind="stable")
        return order, self._columns[order], self._rows[order]

    def _count_visible_points(self, marker_indices: Ints, points: Ints | slice) -> Ints:
        """Return how many of `points` are visible with each marker, given the `marker_indices` of all points."""
        indices = marker_indices[points][self._is_visible[points]]
        return np.bincount(indices[indices >= 0], minlength=len(self._point_counts))

    def _draw_rows(self, top: int, bottom: int, columns: Ints, rows: Ints, marker_indices: Ints) -> None:
        top, bottom = max(top, 0), min(bottom, len(self._pixels))
        if top < bottom:
            rasterise_markers(self._pixels, top, bottom, columns, rows, marker_indices, self._sprites, self._radii)


def _get_appearance_key(markers: Sequence[Marker]) -> list[tuple[object, ...]]:
    """Return the marker styles without their names, which change with the legend's counts."""
    return [(marker.colour, marker.opacity, marker.shape, marker.size, marker.is_hollow) for marker in markers]


def _wrap_in_image(pixels: Array) -> QImage:
    return QImage(pixels.data, pixels.shape[1], pixels.shape[0], QImage.Format.Format_ARGB32_Premultiplied)


def _render_sprites(markers: Sequence[Marker], scale: float) -> tuple[Array, Ints]:
    """Return the sprites of `markers`, of shape (marker_count, side, side), and their opaque radii in pixels."""
    radius = math.ceil(max(marker.size for marker in markers) * scale * 0.75) + 1
    side = 2 * radius + 1
    sprites = np.zeros((len(markers), side, side), np.uint32)
    atlas = _wrap_in_image(sprites.reshape(-1, side))
    with QPainter(atlas) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for index, marker in enumerate(markers):
            paint_marker(painter, marker, QPointF(side / 2, side * (index + 0.5)), marker.size * scale)
    offsets = np.abs(np.arange(side) - radius)
    return sprites, np.where(sprites >> 24 > 8, np.maximum.outer(offsets, offsets), 0).max(axis=(1, 2))
