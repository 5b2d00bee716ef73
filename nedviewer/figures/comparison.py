"""Figures that compare runs."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from nedviewer.evaluation.bootstrap import BAND_RATES
from nedviewer.evaluation.comparison import Holdout, RunComparison
from nedviewer.evaluation.difference import Change, RunDifference
from nedviewer.figures.det import build_det_band, build_det_figure, build_det_line
from nedviewer.figures.figure import Axis, Figure
from nedviewer.figures.marks import Line, Mark, Marker, Points, Rule, ScatterMark
from nedviewer.runs.run import Run
from nedviewer.support.arrays import Floats

_CHANGE_MARKERS = {  # In drawing order.
    Change.BOTH_RIGHT: Marker(colour="correct_reject", size=5, opacity=0.5, name="Both right"),
    Change.SHARED: Marker(colour="muted", shape="square", size=5.5, opacity=0.8, name="Shared"),
    Change.FIXED: Marker(colour=0, shape="diamond", size=8, name="Fixed"),
    Change.BROKEN: Marker(colour="danger", shape="square", size=8, is_hollow=True, name="Broken"),
}


def build_det_comparison_figure(comparison: RunComparison, colours: Mapping[Run, int], show_bands: bool) -> Figure:
    """Return the DET curve of each run in `comparison`, with its confidence band if `show_bands`.

    `colours` maps runs to series indices. The id of the marker at each minimum cost is the index of its entry.
    """
    marks: list[Mark] = []
    for index, entry in enumerate(comparison.entries.values()):
        curve, colour = entry.bootstrap.curve, colours[entry.run]
        if show_bands:
            marks.insert(0, build_det_band(BAND_RATES, *entry.bootstrap.band, colour=colour, opacity=0.13))
        minimum = [curve.minimum.p_fa], [curve.minimum.p_miss]
        marks.append(build_det_line(curve.p_fa, curve.p_miss, colour=colour, name=entry.run.name))
        marks.append(Points(*minimum, np.array([index]), colour=colour, shape="diamond", size=12))
    return build_det_figure(marks, "DET curves")


def build_split_marks(positions: Floats, split_index: int, holdout: Holdout | None) -> list[Mark]:
    """Return timeline marks: a draggable rule at `positions[split_index]`, and the tuned threshold of `holdout`."""
    rule = Rule("x", float(positions[split_index]), is_draggable=True, colour="text", width=2, name="End of tuning")
    if holdout is None:
        return [rule]
    return [Rule("y", holdout.tuned_point.threshold, is_dashed=True, name="Tuned threshold"), rule]


def build_rank_figure(difference: RunDifference) -> Figure:
    """Return each judged story's novelty rank in the challenger of `difference` against that in its baseline."""
    marker_indices = np.full(len(difference.changes), -1, np.int8)
    markers = []
    for marker_index, (change, marker) in enumerate(_CHANGE_MARKERS.items()):
        change_mask = difference.changes == change
        marker_indices[change_mask] = marker_index
        markers.append(replace(marker, name=f"{marker.name} {change_mask.sum():,}"))
    diagonal = Line([0, 100], [0, 100], colour="faint", width=1, is_dashed=True)
    x, y = (Axis(f"{role} rank (%)", limits=(-3, 103)) for role in ("Baseline", "Challenger"))
    return Figure("Ranks of two runs", x, y, [diagonal, ScatterMark(*difference.ranks, marker_indices, markers)])
