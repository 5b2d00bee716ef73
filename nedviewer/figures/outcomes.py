"""The marks shared by the plots of a run: stories by outcome, the threshold and the selection."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from nedviewer.evaluation.assessment import Outcome, RunEvaluation
from nedviewer.figures.marks import Marker, Points, Rule, ScatterMark
from nedviewer.support.arrays import Array, Ints, Mask

# In drawing order, so that errors are on top.
OUTCOME_MARKERS = {
    Outcome.UNJUDGED: Marker(colour="unjudged", shape="square", size=4.5),
    Outcome.CORRECT_REJECT: Marker(colour="correct_reject", shape="circle", size=5),
    Outcome.UNJUDGED_ALARM: Marker(colour="unjudged_alarm", shape="diamond", size=6.5),
    Outcome.HIT: Marker(colour="hit", shape="up", size=7.5),
    Outcome.MISS: Marker(colour="miss", shape="down", size=9),
    Outcome.FALSE_ALARM: Marker(colour="false_alarm", shape="cross", size=9),
}
_PLURAL_NAMES = {
    Outcome.UNJUDGED: "Unjudged",
    Outcome.CORRECT_REJECT: "Correct rejects",
    Outcome.UNJUDGED_ALARM: "Unjudged alarms",
    Outcome.HIT: "Hits",
    Outcome.FALSE_ALARM: "False alarms",
    Outcome.MISS: "Misses",
}
_DIMMED_MARKERS = [replace(marker, colour="unjudged", opacity=0.35) for marker in OUTCOME_MARKERS.values()]
_MARKER_INDICES = (len(_DIMMED_MARKERS) + np.argsort(list(OUTCOME_MARKERS))).astype(np.int8)


def build_outcome_scatter(x: Array, y: Array, outcomes: Ints, ids: Ints) -> ScatterMark:
    """Return points at `x` and `y`, marked by `outcomes` and selecting `ids`, with no legend. All have shape (n,)."""
    return ScatterMark(x, y, _MARKER_INDICES[outcomes], [*_DIMMED_MARKERS, *OUTCOME_MARKERS.values()], ids)


class OutcomeScatterBuilder:
    """Builds the scatter of the stories of `evaluation` at `x` and `y`, of shape (story_count,), for any threshold."""

    def __init__(self, evaluation: RunEvaluation, x: Array, y: Array) -> None:
        self._evaluation, self._x, self._y = evaluation, x, y
        # int8 arithmetic is ten times faster than a lookup, and `build_scatter` runs on every frame of a drag.
        self._no_alarm_indices = _MARKER_INDICES[::2].take(evaluation.roles)
        self._alarm_offsets = _MARKER_INDICES[1::2].take(evaluation.roles) - self._no_alarm_indices

    def build_scatter(self, threshold: float, visible_mask: Mask | None) -> ScatterMark:
        """Return the stories marked by their outcome at `threshold`. Those outside `visible_mask` are dimmed."""
        is_alarm = self._evaluation.get_alarm_mask(threshold)
        marker_indices = self._no_alarm_indices + self._alarm_offsets * is_alarm.view(np.int8)
        if visible_mask is not None:
            marker_indices -= (~visible_mask).view(np.int8) * np.int8(len(_DIMMED_MARKERS))
        counts = self._evaluation.compute_metrics(threshold).counts
        named = [
            replace(marker, name=format_legend_name(outcome, counts)) for outcome, marker in OUTCOME_MARKERS.items()
        ]
        return ScatterMark(self._x, self._y, marker_indices, _DIMMED_MARKERS + named)


def format_legend_name(outcome: Outcome, counts: Mapping[Outcome, int]) -> str:
    """Return the legend entry of `outcome` with its value in `counts`, or "" if no story has its role."""
    if not counts[outcome] + counts[Outcome(outcome ^ 1)]:
        return ""
    return f"{_PLURAL_NAMES[outcome]} {counts[outcome]:,}"


def build_threshold_rule(axis: Literal["x", "y"], threshold: float) -> Rule:
    """Return a labelled, draggable rule at `threshold` on `axis`."""
    decimals = 4 if 0 < abs(threshold) < 0.01 or 0.99 < threshold < 1 else 3
    label = f"{threshold:.{decimals}f}" if abs(threshold) < 1e6 else f"{threshold:.3g}"
    return Rule(axis, threshold, label.replace("-", "−"), is_draggable=True)


def build_selection_ring(x: float, y: float) -> list[Points]:
    """Return a ring at (`x`, `y`), with a halo that keeps it visible among dense points."""
    return [
        Points([x], [y], colour=colour, size=size, is_hollow=True)
        for colour, size in (("panel", 14), ("panel", 20), ("text", 17))
    ]
