"""Builds the figure for the visible lanes of the event timeline."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.detection_delay import DetectionDelay, DetectionStatus, EventTimeline
from nedviewer.figures.figure import Axis, Figure, Span
from nedviewer.figures.marks import Bars, Mark, Text
from nedviewer.figures.outcomes import build_outcome_scatter, build_selection_ring
from nedviewer.figures.ticks import elide_end
from nedviewer.figures.timeline import StreamAxis
from nedviewer.gui.model.formatting import format_duration, format_story_count
from nedviewer.support.arrays import Ints, Mask

_LANE_HALF_HEIGHT = 0.04  # in units of the lane height
_DELAY_BAR_HALF_HEIGHT = 0.11
_DETECTION_LABELS = {
    DetectionStatus.ON_TIME: ("on time", "muted"),
    DetectionStatus.NEVER: ("never detected", "miss"),
    DetectionStatus.UNSCORED: ("start unscored", "faint"),
}


def format_delay(delay: DetectionDelay) -> str:
    """Return `delay` as a duration, or as a story count if the duration is unknown or under one second."""
    if delay.seconds is not None and delay.seconds >= 1:
        return f"{format_duration(delay.seconds)} late"
    return f"{format_story_count(delay.story_count)} late"


@dataclass(frozen=True)
class LaneLayout:
    """The space available to the lanes."""

    row_count: int
    max_name_length: int
    gutter_fraction: float
    """The fraction of the plot width reserved for the detection status labels."""


class EventTimelineFigure:
    """The threshold-independent `figure` for `visible_lanes`, which are lane indices of `timeline`."""

    def __init__(
        self,
        evaluation: RunEvaluation,
        timeline: EventTimeline,
        visible_lanes: Ints,
        x_axis: StreamAxis,
        layout: LaneLayout,
    ) -> None:
        self._timeline, self.visible_lanes = timeline, visible_lanes
        self._story_positions, self._gutter_fraction = x_axis.positions, layout.gutter_fraction
        members = [timeline.get_story_indices(lane) for lane in visible_lanes]
        self._story_indices = np.concatenate([visible_lanes[:0], *members])
        self._x, self._y = (
            x_axis.positions[self._story_indices],
            np.repeat(np.arange(len(visible_lanes)), timeline.sizes[visible_lanes]),
        )
        self._roles, self._novelty = evaluation.roles[self._story_indices], evaluation.novelty[self._story_indices]
        axis = x_axis.build_axis(self._story_indices if len(visible_lanes) else slice(len(evaluation)))
        left, right = axis.limits or (0, 1)
        get_headline = evaluation.stream.stories.get_headline
        names = [
            elide_end(
                f"{timeline.get_name(lane)} · {get_headline(timeline.first_stories[lane])[:80]}", layout.max_name_length
            )
            for lane in visible_lanes
        ]
        row_indices = np.arange(len(visible_lanes))
        ends = [x_axis.positions[[story_indices[end] for story_indices in members]] for end in (0, -1)]
        self.figure = Figure(
            "Labelled events",
            replace(axis, limits=(left, left + (right - left) / (1 - layout.gutter_fraction))),
            Axis(limits=(-0.5, layout.row_count - 0.5), names=names, is_inverted=True, has_grid=False),
            [
                Bars(
                    ends[0], ends[1], row_indices - _LANE_HALF_HEIGHT, row_indices + _LANE_HALF_HEIGHT, colour="outline"
                )
            ],
        )

    def create_overlay(
        self, threshold: float, detections: Mapping[DetectionStatus, Mask], selected_index: int | None, span: Span
    ) -> list[Mark]:
        """Return the marks that depend on `threshold` and on the story at `selected_index`.

        `detections` maps each status to a mask of shape (lane_count,), and `span` is the visible x range.
        """
        gutter_start = span[1] - self._gutter_fraction * (span[1] - span[0])
        background: list[Mark] = []
        foreground: list[Mark] = [Bars(gutter_start, span[1], -1, len(self.visible_lanes) + 100, colour="panel")]
        for row_index, lane in enumerate(self.visible_lanes.tolist()):
            detection = next(kind for kind, lane_mask in detections.items() if lane_mask[lane])
            if detection is DetectionStatus.LATE:
                delay = self._timeline.compute_delay(lane, threshold)
                start, end = self._story_positions[[delay.first_index, delay.alarm_index]]
                background.append(
                    Bars(
                        start,
                        end,
                        row_index - _DELAY_BAR_HALF_HEIGHT,
                        row_index + _DELAY_BAR_HALF_HEIGHT,
                        colour="miss",
                        opacity=0.4,
                    )
                )
                label, colour = format_delay(delay), "text"
            else:
                label, colour = _DETECTION_LABELS[detection]
            foreground.append(Text(gutter_start, row_index, f"  {label}", (0, 0.5), colour=colour))
        rings: list[Mark] = []
        for point_index in np.flatnonzero(self._story_indices == selected_index):
            row_index = self._y[point_index]
            background.insert(
                0, Bars(span[0], gutter_start, row_index - 0.5, row_index + 0.5, colour="accent", opacity=0.1)
            )
            rings += build_selection_ring(self._x[point_index], row_index)
        outcomes = 2 * self._roles + (self._novelty >= threshold)
        return [
            *background,
            build_outcome_scatter(self._x, self._y, outcomes, ids=self._story_indices),
            *rings,
            *foreground,
        ]
