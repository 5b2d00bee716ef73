"""Figures of an SVDD ball and of its history.

At true distances every story would lie on one thin ring. The displayed radius is therefore a monotonic function of
novelty, steepest at the surface, and the angle is the order of arrival.
"""

from dataclasses import replace

import numpy as np

from nedviewer.detectors.svdd.solver_loop import TOLERANCE
from nedviewer.diagnostics.svdd import BallHistory, StoryBallAnalysis
from nedviewer.evaluation.assessment import Outcome
from nedviewer.figures.figure import Axis, Figure
from nedviewer.figures.marks import Area, Line, Mark, Marker, Points, ScatterMark, Text
from nedviewer.figures.outcomes import OUTCOME_MARKERS, build_selection_ring
from nedviewer.figures.timeline import StreamAxis
from nedviewer.support.arrays import Floats, Ints

INSIDE_MARKER = Marker(colour="correct_reject", size=4, opacity=0.8, name="Inside")
SURFACE_MARKER = Marker(colour=4, size=5.5, name="Surface")
BOUNDED_MARKER = Marker(colour=6, shape="square", size=5.5, name="Bounded")

_SURFACE_RADIUS = 0.62
_TICKS = {1: "Nothing shared  ", 0.25: "", 0: "Surface  ", -0.25: "", -4: ""}
_LABEL_X = -1.06
_GAP_TURNS = 0.03  # On either side of the query story, which is at the top.
_X_AXIS = Axis(limits=(-2.6, 1.7), has_grid=False, is_visible=False)
_Y_AXIS = Axis(limits=(-1.04, 1.12), has_grid=False, is_visible=False)


def compute_display_radius(novelty: Floats | float) -> Floats:
    """Return the radius in (0, 1] of each `novelty`. Within the solver's tolerance of 0, it is the surface's."""
    depth = np.sqrt(np.maximum(np.abs(novelty) - TOLERANCE, 0) / (1 - TOLERANCE))
    return np.where(
        np.greater(novelty, 0), _SURFACE_RADIUS + (1 - _SURFACE_RADIUS) * depth, _SURFACE_RADIUS / (1 + depth)
    )


def _to_cartesian(turns: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """Convert polar coordinates to x and y. `turns` is measured clockwise from the top."""
    return radii * np.sin(2 * np.pi * turns), radii * np.cos(2 * np.pi * turns)


def _compute_circle(novelty: float) -> tuple[Floats, Floats]:
    return _to_cartesian(np.linspace(0, 1, 100), compute_display_radius(novelty))


class BallFigureBuilder:
    """Builds the figure of the ball in `analysis`. `is_compact` omits the ticks that have no caption."""

    def __init__(self, analysis: StoryBallAnalysis, *, is_compact: bool = False) -> None:
        self._analysis = analysis
        self._story_position = _to_cartesian(np.zeros(1), compute_display_radius(analysis.novelty))
        members = self._build_member_scatter()
        marks = [*self._build_scale_marks(is_compact), *self._build_contribution_lines(members), members]
        self.figure = Figure("The ball", _X_AXIS, _Y_AXIS, marks, has_equal_aspect=True)

    def build_overlay(self, threshold: float, outcome: Outcome) -> list[Mark]:
        """Return the circle of `threshold`, and the query story with the marker of `outcome`."""
        x, y = self._story_position
        marker = OUTCOME_MARKERS[outcome]
        story_point = Points(x, y, np.array([self._analysis.story_index]), colour=marker.colour, shape=marker.shape)
        relative = min(threshold / self._analysis.score_scale, 1.1)
        threshold_line = Line(*_compute_circle(relative), width=1.2, is_dashed=True, name="Threshold")
        return [threshold_line, *build_selection_ring(x[0], y[0]), story_point]

    def _build_scale_marks(self, is_compact: bool) -> list[Mark]:
        marks: list[Mark] = [Area(*_compute_circle(0), colour=SURFACE_MARKER.colour, opacity=0.1)]
        for tick, caption in (item for item in _TICKS.items() if item[1] or not is_compact):
            label = caption + f"{tick * self._analysis.score_scale:.2g}".replace("-", "−")
            height, colour = float(compute_display_radius(tick)), "outline" if tick else SURFACE_MARKER.colour
            marks += [
                Line(*_compute_circle(tick), colour=colour, width=0.8),
                Line([_LABEL_X, 0], [height, height], colour="outline", width=0.8),
                Text(_LABEL_X - 0.05, height, label, (1, 0.5), colour="muted" if tick else "text"),
            ]
        return [*marks, Text(0.8, 1.1, "Oldest first,\n   clockwise", (0, 0), colour="muted")]

    def _build_contribution_lines(self, members: ScatterMark) -> list[Mark]:
        """Return lines from the query story to the support vectors in `members` that contribute most."""
        analysis = self._analysis
        top_indices = analysis.top_contributors
        point_indices = np.searchsorted(analysis.plotted_indices, analysis.ball.support_indices[top_indices])
        endpoints = zip(
            members.x[point_indices], members.y[point_indices], analysis.contributions[top_indices], strict=True
        )
        (story_x,), (story_y,) = self._story_position
        max_contribution = analysis.contributions.max(initial=0)
        return [
            Line(
                [story_x, x],
                [story_y, y],
                colour="text",
                opacity=0.45,
                width=0.5 + 1.5 * contribution / max_contribution,
            )
            for x, y, contribution in endpoints
        ]

    def _build_member_scatter(self) -> ScatterMark:
        analysis, ball = self._analysis, self._analysis.ball
        marker_indices = np.zeros(len(ball.member_indices), np.int8)
        marker_indices[np.searchsorted(ball.member_indices, ball.support_indices)] = np.where(analysis.is_bounded, 1, 2)
        member_indices = np.searchsorted(ball.member_indices, analysis.plotted_indices)
        displayed_counts, total_counts = (
            np.bincount(indices, minlength=3).tolist() for indices in (marker_indices[member_indices], marker_indices)
        )
        markers = list(
            map(
                _label_marker,
                (INSIDE_MARKER, BOUNDED_MARKER, SURFACE_MARKER),
                displayed_counts,
                total_counts,
                strict=True,
            )
        )
        x, y = _to_cartesian(
            _GAP_TURNS + (1 - 2 * _GAP_TURNS) * (member_indices + 0.5) / len(marker_indices),
            compute_display_radius(analysis.plotted_novelty),
        )
        return ScatterMark(x, y, marker_indices[member_indices], markers, analysis.plotted_indices)


def _label_marker(marker: Marker, displayed_count: int, total_count: int) -> Marker:
    suffix = f" ({displayed_count:,} shown)" if displayed_count < total_count else ""
    return replace(marker, name=f"{marker.name} {total_count:,}{suffix}" if total_count else "")


def build_growth_figures(history: BallHistory, stream_axis: StreamAxis) -> tuple[Figure, Figure]:
    """Return the support vector count and the ball size (or ball count) in `history`, along `stream_axis`."""
    story_count = len(history.support_vector_counts)
    x, positions = stream_axis.build_axis(slice(story_count)), stream_axis.positions[:story_count]

    def build_count_figure(title: str, values: Floats | Ints) -> Figure:
        y = Axis(scale="integer", limits=(0, 1.08 * max(float(values.max()), 1)))
        return Figure(title, x, y, [Line(positions, values, colour=SURFACE_MARKER.colour, name=title)])

    support_figure = build_count_figure("Support vectors", history.support_vector_counts)
    if history.is_mixture:
        return support_figure, build_count_figure("Balls", history.sizes)
    rho = Line(positions, history.sizes, colour=SURFACE_MARKER.colour, name="ρ = 1 − R² (lower is larger)")
    return support_figure, Figure("Ball size", x, Axis(scale="log"), [rho])
