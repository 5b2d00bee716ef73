"""DET curves: miss rate against false-alarm rate, on probit axes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nedviewer.figures.figure import Axis, Figure, Span
from nedviewer.figures.marks import Area, Line, Mark, Points
from nedviewer.support.arrays import Floats, Ints

_TICK_PERCENTS = (1e-5, 1e-4, 0.001, 0.01, 0.1, 1, 2, 5, 10, 20, 40, 60, 80, 90, 95, 99, 99.9)
_TICK_RATES = np.array(_TICK_PERCENTS) / 100
# Rates about a pixel apart on a probit axis.
FINE_RATES = 1 / (1 + np.exp(-np.sinh(np.linspace(-3.5, 3.5, 700))))


def build_det_figure(marks: Sequence[Mark], title: str = "DET curve") -> Figure:
    """Return a DET figure named `title`, with the default limits expanded to fit the lines and points in `marks`."""
    fitted = [mark for mark in marks if isinstance(mark, Line | Points)]
    p_fa = np.concatenate([[], *(mark.x for mark in fitted)])
    p_miss = np.concatenate([[], *(mark.y for mark in fitted)])
    # Every curve ends at (0, 1) and (1, 0). Those points, and the last steps towards them, must not expand the limits.
    is_interior = (p_fa > 0) & (p_fa < 1) & (p_miss > 0) & (p_miss < 1)
    min_p_fa = 0.0001 if (p_fa[is_interior] <= 0.001).any() else 0.001  # A short stream has no rate that low.
    x_limits = _expand_limits((min_p_fa, 0.9), p_fa[is_interior & (p_miss < 0.9)], p_fa[is_interior & (p_miss > 0.4)])
    upper_p_miss = np.minimum(p_miss, np.where(p_fa > 0.01, 1, 0.99))[is_interior & (p_fa > x_limits[0])]
    y_limits = _expand_limits((0.01, 0.9), p_miss[is_interior & (p_fa < 0.4)], upper_p_miss)
    marks = [_flatten_tail(mark, x_limits[1]) if isinstance(mark, Line) else mark for mark in marks]
    return Figure(
        title, _build_probit_axis("False alarms (%)", x_limits), _build_probit_axis("Misses (%)", y_limits), marks
    )


def build_det_line(p_fa: Floats, p_miss: Floats, **style: Any) -> Line:
    """Return a downsampled line through `p_fa` and `p_miss`, both of shape (n,). `style` is passed to `Line`."""
    indices = downsample_det_curve(p_fa, p_miss)
    return Line(p_fa[indices], p_miss[indices], **style)


def build_det_band(p_fa: Floats, low: Floats, high: Floats, **style: Any) -> Area:
    """Return the area between the miss rates `low` and `high` at `p_fa`, all of shape (n,).

    `style` is passed to `Area`, and may override the default opacity.
    """
    return Area(np.r_[p_fa, p_fa[::-1]], np.r_[low, high[::-1]], **{"opacity": 0.16, **style})


def downsample_det_curve(p_fa: Floats, p_miss: Floats) -> Ints:
    """Return the indices of the points to draw from the monotonic `p_fa` and `p_miss`, both of shape (n,).

    They are the endpoints, and the points on either side of each of `FINE_RATES`.
    """
    last = len(p_fa) - 1
    indices = [np.array([0, last])]
    for rates in (p_fa, p_miss):
        is_ascending = rates[0] <= rates[-1]
        steps = np.searchsorted(rates if is_ascending else rates[::-1], FINE_RATES)
        adjacent = np.clip(np.r_[steps - 1, steps], 0, last)
        indices.append(adjacent if is_ascending else last - adjacent)
    return np.unique(np.concatenate(indices))


def _flatten_tail(line: Line, max_p_fa: float) -> Line:
    """Make `line` horizontal beyond `max_p_fa`, where clamping would otherwise draw a vertical drop."""
    is_beyond = np.greater(line.x, max_p_fa)
    return replace(line, y=np.where(is_beyond, np.max(line.y, where=is_beyond, initial=0), line.y))


def _expand_limits(default_limits: Span, lower_rates: Floats, upper_rates: Floats) -> Span:
    low = _TICK_RATES[max(np.searchsorted(_TICK_RATES, lower_rates.min(initial=default_limits[0]) * 1.001) - 1, 0)]
    high = _TICK_RATES[
        min(np.searchsorted(_TICK_RATES, upper_rates.max(initial=default_limits[1]) * 0.9999), len(_TICK_RATES) - 1)
    ]
    return float(low), float(high)


def _build_probit_axis(label: str, limits: Span) -> Axis:
    ticks = [
        (float(rate), np.format_float_positional(percent, trim="-"))
        for rate, percent in zip(_TICK_RATES, _TICK_PERCENTS, strict=True)
        if limits[0] <= rate <= limits[1]
    ]
    return Axis(label, "probit", limits, ticks)
