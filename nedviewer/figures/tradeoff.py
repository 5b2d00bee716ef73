"""One run's error trade-off, as a DET curve and as cost against threshold."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from nedviewer.evaluation.det import DetCurve
from nedviewer.figures.det import FINE_RATES, build_det_figure, downsample_det_curve
from nedviewer.figures.figure import Axis, Figure
from nedviewer.figures.marks import Line, Mark, Points, Rule, Values
from nedviewer.figures.outcomes import build_threshold_rule
from nedviewer.support.arrays import Floats
from nedviewer.support.formatting import format_cost

_MAX_STEP_COUNT = 500
_MAX_DISPLAYED_COST = 1.6  # A cost above 1 is worse than raising no alarms.


class DetFigureBuilder:
    """Builds the DET figure of `curve`, with its minimum cost marked."""

    def __init__(self, curve: DetCurve) -> None:
        self._curve, minimum = curve, curve.minimum
        self._point_indices = np.union1d(
            downsample_det_curve(curve.p_fa, curve.p_miss), curve.find_index(minimum.threshold)
        )
        self._line = Line(curve.p_fa[self._point_indices], curve.p_miss[self._point_indices], colour="text", width=1.6)
        self.figure = build_det_figure([self._line, _build_minimum_marker(minimum.p_fa, minimum.p_miss, minimum.cost)])

    def build_overlay(self, threshold: float) -> list[Mark]:
        """Return the operating point at `threshold` and the iso-cost line through it."""
        point = self._curve.find_point(threshold)
        iso_cost_line = Line(*self._compute_iso_cost(point.cost), width=1, is_dashed=True, name="Same cost")
        return [iso_cost_line, *_build_operating_point(point.p_fa, point.p_miss, f"Cost {format_cost(point.cost)}")]

    def find_nearest_threshold(self, p_fa: float, p_miss: float) -> float:
        """Return the threshold of the curve's point nearest on screen to (`p_fa`, `p_miss`)."""
        distances = np.hypot(*(self._normalised_points - self._normalise_rates([p_fa], [p_miss])))
        return float(self._curve.thresholds[self._point_indices[np.argmin(distances)]])

    @cached_property
    def _normalised_points(self) -> Floats:
        return self._normalise_rates(self._line.x, self._line.y)

    def _normalise_rates(self, p_fa: Values, p_miss: Values) -> Floats:
        """Return x and y, of shape (2, n), as fractions of the frame's width and height."""
        figure = self.figure
        x, y = figure.x.to_position(p_fa), figure.y.to_position(p_miss)
        return np.array([x / np.ptp(figure.compute_span("x")), y / np.ptp(figure.compute_span("y"))])

    def _compute_iso_cost(self, cost: float) -> tuple[Floats, Floats]:
        miss_factor, false_alarm_factor = self._curve.costs.factors
        (left, right), (bottom, top) = (axis.limits or (0, 1) for axis in (self.figure.x, self.figure.y))
        rates = FINE_RATES[::7]
        p_fa = np.sort(np.r_[left, right, rates, (cost - miss_factor * np.r_[bottom, top, rates]) / false_alarm_factor])
        p_miss = (cost - false_alarm_factor * p_fa) / miss_factor
        is_inside = (left <= p_fa) & (p_fa <= right) & (bottom - 1e-9 <= p_miss) & (p_miss <= top + 1e-9)
        return p_fa[is_inside], p_miss[is_inside]


class CostFigureBuilder:
    """Builds cost against threshold for `curve` on `axis`, omitting low thresholds whose cost is far off the plot."""

    def __init__(self, curve: DetCurve, axis: Axis) -> None:
        self._curve, minimum = curve, curve.minimum
        first_threshold = curve.thresholds[np.argmax(curve.cost <= 2 * _MAX_DISPLAYED_COST)]
        low, high = axis.to_position(axis.limits or ())
        start = float(axis.to_position(max(first_threshold, axis.to_value(low))))
        self._span = span = (
            axis.to_value(max(low, start - 0.05 * (high - start) - 1e-3 * (high - low))),
            axis.to_value(high),
        )
        # Each step of the curve ends at a threshold, and the next begins just above it.
        breakpoints = curve.thresholds[:: len(curve.thresholds) // _MAX_STEP_COUNT + 1]
        breakpoints = np.r_[breakpoints, minimum.threshold].clip(*span)
        x = np.unique(np.r_[span, breakpoints, np.nextafter(breakpoints, np.inf)])
        step_indices = np.searchsorted(curve.thresholds, x).clip(max=len(curve.thresholds) - 1)
        miss_factor, false_alarm_factor = curve.costs.factors
        marks: list[Mark] = [
            Rule("y", 1.0, colour="faint", width=1, is_dashed=True),
            Line(x, miss_factor * curve.p_miss[step_indices], colour="miss", width=1.1, name="Misses"),
            Line(
                x, false_alarm_factor * curve.p_fa[step_indices], colour="false_alarm", width=1.1, name="False alarms"
            ),
            Line(x, curve.cost[step_indices], colour="text", width=1.6),
            _build_minimum_marker(float(np.clip(minimum.threshold, *span)), minimum.cost, minimum.cost),
        ]
        cost_axis = Axis("Cost", limits=(-0.04, _MAX_DISPLAYED_COST))
        self.figure = Figure("Cost against threshold", replace(axis, label="Threshold", limits=span), cost_axis, marks)

    def build_overlay(self, threshold: float) -> list[Mark]:
        """Return the rule and the operating point at `threshold`."""
        rule = replace(build_threshold_rule("x", threshold), value=float(np.clip(threshold, *self._span)))
        return [rule, *_build_operating_point(threshold, self._curve.find_point(threshold).cost)]


def _build_minimum_marker(x: float, y: float, cost: float) -> Points:
    return Points([x], [y], colour="hit", shape="diamond", size=15, name=f"Minimum cost {format_cost(cost)}")


def _build_operating_point(x: float, y: float, name: str = "") -> list[Mark]:
    return [Points([x], [y], colour="panel", size=11.5), Points([x], [y], size=9, name=name)]
