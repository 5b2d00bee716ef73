"""The novelty scale shared by the plots of a run and the threshold slider."""

import numpy as np

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.figures.figure import LOGIT_LIMITS, Axis, compute_padded_span
from nedviewer.support.arrays import Floats

_TAIL_WIDTH = 0.025
_SATURATED_FRACTION = 0.25
_MIN_SCORE_COUNT = 12


def build_score_axis(evaluation: RunEvaluation) -> Axis:
    """Return the novelty axis for the scores of `evaluation`."""
    return build_novelty_axis(evaluation.sorted_novelty)


def build_novelty_axis(sorted_novelty: Floats) -> Axis:
    """Return a logit axis if `sorted_novelty` is concentrated near 0 and 1, and otherwise a linear axis."""
    if _is_saturated(sorted_novelty):
        return Axis("Novelty", "logit", LOGIT_LIMITS)
    return Axis(
        "Novelty", limits=compute_padded_span(sorted_novelty[[0, -1]] if len(sorted_novelty) else sorted_novelty)
    )


def to_threshold(evaluation: RunEvaluation, fraction: float) -> float:
    """Return the threshold at `fraction` of the axis of `evaluation`. At 0 every score is an alarm, and at 1 none."""
    axis, sorted_novelty = build_score_axis(evaluation), evaluation.sorted_novelty
    low, high = axis.to_position(axis.limits or ())
    threshold = axis.to_value(low + fraction * (high - low))
    if len(sorted_novelty) and fraction <= 0:
        return min(threshold, float(sorted_novelty[0]))
    if len(sorted_novelty) and fraction >= 1:
        return max(threshold, float(np.nextafter(sorted_novelty[-1], np.inf)))
    return threshold


def to_axis_fraction(evaluation: RunEvaluation, threshold: float) -> float:
    """Return the fraction of the axis of `evaluation` at `threshold`: the inverse of `to_threshold`."""
    axis = build_score_axis(evaluation)
    return float(np.interp(axis.to_position(threshold), axis.to_position(axis.limits or ()), (0, 1)))


def _is_saturated(sorted_novelty: Floats) -> bool:
    """Return whether many scores are in the tails. Exact 0 (duplicates) and 1 (no shared term) are not counted."""
    if len(sorted_novelty) < _MIN_SCORE_COUNT or sorted_novelty[0] < 0 or sorted_novelty[-1] > 1:
        return False
    zeros, low, high, ones = np.searchsorted(sorted_novelty, [1e-6, _TAIL_WIDTH, 1 - _TAIL_WIDTH, 1])
    return bool(low - zeros + ones - high > _SATURATED_FRACTION * len(sorted_novelty))
