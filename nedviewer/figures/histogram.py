"""The score histogram: first stories above the axis, later stories below."""

from dataclasses import replace

import numpy as np

from nedviewer.evaluation.assessment import Outcome, RunEvaluation
from nedviewer.evaluation.trials import Role
from nedviewer.figures.figure import Axis, Figure
from nedviewer.figures.marks import Bars, Line, Mark, Rule
from nedviewer.figures.outcomes import OUTCOME_MARKERS, build_threshold_rule, format_legend_name
from nedviewer.figures.score_axis import build_score_axis
from nedviewer.figures.ticks import compute_linear_ticks
from nedviewer.support.arrays import Floats

_BAR_GAP_FRACTION = 0.07  # Of the bin width, on each side of a bar.


class HistogramBuilder:
    """Builds the histogram of `evaluation`. Each role is normalised separately, since first stories are often rare."""

    def __init__(self, evaluation: RunEvaluation) -> None:
        self._evaluation = evaluation
        sorted_novelty, axis = evaluation.sorted_novelty, build_score_axis(evaluation)
        bounds = axis.to_position(sorted_novelty[[0, -1]])
        bounds = bounds if bounds[0] < bounds[1] else bounds[0] + np.array([-0.1, 0.1])
        edge_positions = np.linspace(bounds[0], bounds[1], int(np.clip(len(sorted_novelty) ** 0.5 * 1.5, 12, 48)) + 1)
        gap, value = _BAR_GAP_FRACTION * (edge_positions[1] - edge_positions[0]), np.vectorize(axis.to_value)
        edges, self._left_edges, self._right_edges = (
            value(edge_positions),
            value(edge_positions[:-1] + gap),
            value(edge_positions[1:] - gap),
        )
        bins = np.r_[min(edges[0], sorted_novelty[0]), edges[1:-1], max(edges[-1], sorted_novelty[-1])]
        self._percentages: dict[Role, Floats] = {}
        for role in Role:
            counts = np.histogram(evaluation.novelty[evaluation.roles == role], bins)[0]
            if counts.any():
                self._percentages[role] = counts / counts.sum() * (-100 if role == Role.NON_TARGET else 100)
        heights = np.concatenate([[0], *self._percentages.values()])
        limits = 1.08 * heights.min(), 1.12 * heights.max() + 0.04 * np.ptp(heights)
        marks: list[Mark] = [Rule("y", 0, colour="outline", width=1)]
        has_labels = self._percentages.keys() != {Role.UNJUDGED}
        if has_labels and Role.UNJUDGED in self._percentages:
            outline = np.repeat(edges, 2)[1:-1], np.repeat(self._percentages.pop(Role.UNJUDGED), 2)
            marks.append(Line(*outline, colour="faint", width=1, name="Unjudged"))
        ticks = [(value, text.lstrip("−")) for value, text in compute_linear_ticks(limits, np.ptp(limits) / 5)]
        y_axis = Axis("Later | First (%)" if has_labels else "Stories (%)", limits=limits, ticks=ticks)
        self.figure = Figure("Score histogram", replace(axis, has_grid=False), y_axis, marks)

    def build_overlay(self, threshold: float) -> list[Mark]:
        """Return the bars, split and coloured by their outcome at `threshold`, and the threshold rule."""
        counts = self._evaluation.compute_metrics(threshold).counts
        cuts = np.clip(threshold, self._left_edges, self._right_edges)
        marks: list[Mark] = []
        for role, percentages in self._percentages.items():
            for is_alarm, (left, right) in enumerate([(self._left_edges, cuts), (cuts, self._right_edges)]):
                outcome, is_drawn = Outcome(2 * role + is_alarm), (left < right) & (percentages != 0)
                colour, name = OUTCOME_MARKERS[outcome].colour, format_legend_name(outcome, counts)
                marks.append(Bars(left[is_drawn], right[is_drawn], 0, percentages[is_drawn], colour=colour, name=name))
        return [*marks, build_threshold_rule("x", threshold)]
