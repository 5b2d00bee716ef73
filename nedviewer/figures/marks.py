"""The graphical primitives of a figure. Coordinates are in data units, whatever the scale of the axes."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

from nedviewer.figures.palette import Colours
from nedviewer.support.arrays import Array, Ints

type Values = Array | Sequence[float]
# A `Colours` field name or a series index, resolved against the current theme.
type Colour = str | int
type Shape = Literal["circle", "square", "diamond", "up", "down", "cross"]

_MAX_MARKER_COVERAGE = 0.2  # The fraction of a plot that the points of one marker may cover.
_MIN_MARKER_SIZE = 1.6
_MIN_MARKER_FADE = 0.5


def resolve_colour(colour: Colour, colours: Colours) -> str:
    """Return `colour` in the palette `colours`, as "#rrggbb"."""
    return getattr(colours, colour) if isinstance(colour, str) else colours.series[colour % len(colours.series)]


@dataclass(frozen=True, eq=False)
class MarkStyle:
    """The colour and opacity of a mark. A non-empty `name` lists it in the legend."""

    _: KW_ONLY
    colour: Colour = "accent"
    opacity: float = 1.0
    name: str = ""


@dataclass(frozen=True, eq=False)
class Line(MarkStyle):
    """A polyline of any length. NaN points are skipped."""

    x: Values
    y: Values
    width: float = 1.8
    is_dashed: bool = False


@dataclass(frozen=True, eq=False)
class Area(MarkStyle):
    """A filled polygon, such as a confidence band."""

    x: Values
    y: Values


@dataclass(frozen=True, eq=False)
class Bars(MarkStyle):
    """Rectangles: bars, bins or cells. A click on rectangle i selects `ids[i]`."""

    left: Values | float
    right: Values | float
    bottom: Values | float
    top: Values | float
    ids: Ints | None = None


@dataclass(frozen=True, eq=False)
class Marker(MarkStyle):
    """The style of a point. `size` is its width in pixels."""

    _: KW_ONLY
    shape: Shape = "circle"
    size: float = 8.0
    is_hollow: bool = False


@dataclass(frozen=True, eq=False)
class Points(Marker):
    """Up to a few hundred points with one style. A click on point i selects `ids[i]`."""

    x: Values
    y: Values
    ids: Ints | None = None


@dataclass(frozen=True, eq=False)
class ScatterMark:
    """Any number of points. Point i is drawn as `markers[marker_indices[i]]`, or hidden if that index is negative.

    Later markers, of at most 32, are drawn on top, and all shrink with density. A click selects `ids[i]`, by default i.
    An overlay that reuses its `x` and `y` arrays is redrawn only where `marker_indices` changed.
    """

    x: Array
    y: Array
    marker_indices: Ints
    markers: Sequence[Marker]
    ids: Ints | None = None

    def fit_markers(self, point_counts: Sequence[int], pixel_area: float) -> list[Marker]:
        """Return `markers`, resized for `point_counts` visible points of each in `pixel_area` square pixels.

        All shrink with the total density. One that would still cover the plot shrinks further and then fades, so that
        a rare marker stays prominent.
        """
        scale = min(max((pixel_area / max(sum(point_counts), 1) / 400) ** 0.2, 0.5), 1.0)
        fitted_markers = []
        for marker, point_count in zip(self.markers, point_counts, strict=True):
            rounded_count = 1 << point_count.bit_length() >> 1  # A power of two, so that a drag rarely changes a size.
            max_size = math.sqrt(_MAX_MARKER_COVERAGE * pixel_area / max(rounded_count, 1))
            fade = min(max(max_size / _MIN_MARKER_SIZE, _MIN_MARKER_FADE), 1.0)
            size = min(marker.size * scale, max(max_size, _MIN_MARKER_SIZE))
            fitted_markers.append(replace(marker, size=size, opacity=marker.opacity * fade))
        return fitted_markers


@dataclass(frozen=True, eq=False)
class Rule(MarkStyle):
    """A line across the plot, at `value` on `axis`."""

    axis: Literal["x", "y"]
    value: float
    label: str = ""
    width: float = 1.4
    is_dashed: bool = False
    is_draggable: bool = False


@dataclass(frozen=True, eq=False)
class Text(MarkStyle):
    """Plain text. `anchor` is the point of its box at (x, y), from (0, 0) at top left to (1, 1) at bottom right."""

    x: float
    y: float
    text: str
    anchor: tuple[float, float] = (0.5, 0.5)


type Mark = Line | Area | Bars | Points | ScatterMark | Rule | Text


def _repeat_quarter_turns(*vertices: tuple[float, float]) -> tuple[tuple[float, float], ...]:
    """Return `vertices` rotated by 0, 90, 180 and 270 degrees."""
    rotated = [complex(x, y) * 1j**turn for turn in range(4) for x, y in vertices]
    return tuple((vertex.real, vertex.imag) for vertex in rotated)


# The vertices of each shape except the circle, for a marker of radius 1, with y upwards.
SHAPE_VERTICES: dict[Shape, tuple[tuple[float, float], ...]] = {
    "square": _repeat_quarter_turns((0.85, 0.85)),
    "diamond": _repeat_quarter_turns((1.2, 0)),
    "up": ((0, 1.15), (-1.1, -0.8), (1.1, -0.8)),
    "down": ((0, -1.15), (-1.1, 0.8), (1.1, 0.8)),
    "cross": _repeat_quarter_turns((0.36, 0), (1.05, 0.69), (0.69, 1.05)),
}
