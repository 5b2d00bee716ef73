"""Transforms between data and pixel coordinates."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from nedviewer.figures.figure import Axis, Span
from nedviewer.figures.marks import Values
from nedviewer.support.arrays import Floats


@dataclass(frozen=True)
class AxisTransform:
    """Maps `span`, a range of positions on `axis`, linearly to `pixel_span`."""

    axis: Axis
    span: Span
    pixel_span: Span

    @property
    def _pixels_per_unit(self) -> float:
        return (self.pixel_span[1] - self.pixel_span[0]) / (self.span[1] - self.span[0]) or 1.0

    def map_position_to_pixel(self, positions: Floats | float) -> Floats:
        """Return the pixel coordinates of the axis `positions`, in the same shape."""
        pixels = np.subtract(positions, self.span[0])
        pixels *= self._pixels_per_unit
        pixels += self.pixel_span[0]
        return pixels

    def to_pixel(self, values: Values | float) -> Floats:
        """Return the pixel coordinates of the data `values`, in the same shape."""
        return self.map_position_to_pixel(self.axis.to_position(values))

    def to_position(self, pixel: float) -> float:
        """Return the axis position of `pixel`."""
        return self.span[0] + (pixel - self.pixel_span[0]) / self._pixels_per_unit

    def to_value(self, pixel: float) -> float:
        """Return the data value of `pixel`, clamped to the visible range."""
        return self.axis.to_value(min(max(self.to_position(pixel), self.span[0]), self.span[1]))


@dataclass(frozen=True)
class Projection:
    """The plot area `frame`, in pixels, and the transforms of both axes."""

    frame: QRectF
    x: AxisTransform
    y: AxisTransform

    def to_point(self, x: float, y: float) -> QPointF:
        """Return the pixel position of the data values `x` and `y`."""
        return QPointF(float(self.x.to_pixel(x)), float(self.y.to_pixel(y)))

    def to_values(self, point: QPointF) -> tuple[float, float]:
        """Return the x and y data values of the pixel position `point`."""
        return self.x.to_value(point.x()), self.y.to_value(point.y())
