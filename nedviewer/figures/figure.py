"""The figure model: two axes and a sequence of marks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from nedviewer.figures.marks import Bars, Mark, MarkStyle, Rule, ScatterMark, Values
from nedviewer.support.arrays import Array, Floats, Times

type Span = tuple[float, float]
_NORMAL = NormalDist()
# The probit is nearly linear in the log odds, so interpolating a small table is accurate to 1e-6.
_LOG_ODDS = np.linspace(-20, 20, 4001)
_PROBITS = np.array([_NORMAL.inv_cdf(rate) for rate in (1 / (1 + np.exp(-_LOG_ODDS))).tolist()])
_MARGIN = 0.04
LOGIT_LIMITS = (0.0001, 0.9999)


def to_epoch_seconds(times: Times) -> Floats:
    """Return `times` as values for a "time" axis: seconds since 1970, with NaN for NaT."""
    return (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")


@dataclass(frozen=True)
class Axis:
    """The scale, limits and labels of an axis.

    Without `limits` it fits the marks. A "probit" axis requires them and clamps to them, "logit" clamps to
    `LOGIT_LIMITS`, and "integer" is linear with integer ticks. `ticks` fixes the labelled values. Alternatively,
    `names` labels 0, 1, 2 and so on, as far as space allows.
    """

    label: str = ""
    scale: Literal["linear", "integer", "log", "logit", "probit", "time"] = "linear"
    limits: Span | None = None
    ticks: Sequence[tuple[float, str]] | None = None
    names: Sequence[str] | None = None
    is_inverted: bool = False
    has_grid: bool = True
    is_visible: bool = True

    def to_position(self, values: Values | float) -> Floats:
        """Return data `values`, of any shape, as positions, which are linear in pixels."""
        numbers = np.asarray(values, np.float64)
        if self.scale == "probit":
            return np.interp(_compute_log_odds(numbers.clip(*(self.limits or ()))), _LOG_ODDS, _PROBITS)
        if self.scale == "logit":
            return _compute_log_odds(numbers.clip(*LOGIT_LIMITS))
        if self.scale == "log":
            return np.log10(np.where(numbers > 0, numbers, np.nan))
        return numbers

    def to_value(self, position: float) -> float:
        """Return the data value at `position`: the inverse of `to_position`."""
        if self.scale == "probit":
            return _NORMAL.cdf(position)
        if self.scale == "logit":
            return 1 / (1 + math.exp(-position))
        return 10**position if self.scale == "log" else position


@dataclass(frozen=True)
class Figure:
    """Marks on two axes. `has_equal_aspect` gives both axes the same pixels per unit."""

    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark] = ()
    has_equal_aspect: bool = False

    def compute_span(self, axis_name: Literal["x", "y"]) -> Span:
        """Return the range of positions that the axis `axis_name` displays when not zoomed."""
        axis = self.x if axis_name == "x" else self.y
        if axis.limits:
            low, high = axis.to_position(axis.limits)
            # Markers clamped to the limits must not be clipped by the frame.
            padding = (high - low) * {"probit": _MARGIN / 2, "logit": _MARGIN}.get(axis.scale, 0)
            return float(low - padding), float(high + padding)
        parts = [
            axis.to_position(values).ravel() for mark in self.marks for values in _iter_coordinates(mark, axis_name)
        ]
        positions = np.concatenate([np.empty(0), *parts])
        return compute_padded_span(positions[np.isfinite(positions)])


def compute_padded_span(positions: Array, margin_fraction: float = _MARGIN, fallback_padding: float = 0.5) -> Span:
    """Return the range of `positions`, padded on each side by `margin_fraction` of its length.

    A range of negligible length is padded by `fallback_padding`.
    """
    if not len(positions):
        return 0.0, 1.0
    low, high = float(positions.min()), float(positions.max())
    padding = (high - low) * margin_fraction if high - low > 1e-9 * max(abs(high), 1e-3) else fallback_padding
    return low - padding, high + padding


def collect_legend_entries(marks: Sequence[Mark]) -> list[MarkStyle]:
    """Return one style per distinct name in `marks`."""
    styles = [style for mark in marks for style in (mark.markers[::-1] if isinstance(mark, ScatterMark) else [mark])]
    return list({style.name: style for style in styles if style.name}.values())


def _compute_log_odds(rates: Floats) -> Floats:
    return np.log(rates / (1 - rates))


def _iter_coordinates(mark: Mark, axis_name: str) -> Iterator[Values | float]:
    if isinstance(mark, Bars):
        yield from (mark.left, mark.right) if axis_name == "x" else (mark.bottom, mark.top)
    elif not isinstance(mark, Rule):
        yield mark.x if axis_name == "x" else mark.y
    elif mark.axis == axis_name:
        yield mark.value
