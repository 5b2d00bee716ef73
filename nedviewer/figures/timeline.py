"""The timeline: each story's novelty against its time or number."""

from dataclasses import replace

import numpy as np

from nedviewer.detectors.scores import NO_SCORE, Scores
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.figures.figure import Axis, Figure, compute_padded_span, to_epoch_seconds
from nedviewer.figures.marks import Mark, Marker, Rule, ScatterMark
from nedviewer.figures.outcomes import OutcomeScatterBuilder, build_selection_ring, build_threshold_rule
from nedviewer.figures.score_axis import build_novelty_axis
from nedviewer.stream.stream import Stories
from nedviewer.support.arrays import Floats, Ints

_MAX_RING_COUNT = 300
_DENSE_STORY_COUNT = 20_000


class StreamAxis:
    """The x position of each of `stories`: its time if `by_time` and there are times, and otherwise its number."""

    def __init__(self, stories: Stories, by_time: bool) -> None:
        self.uses_time = by_time and stories.has_times
        self.positions: Floats = np.arange(1.0, len(stories) + 1)
        if self.uses_time:
            self.positions = to_epoch_seconds(stories.inlier_times)
            is_undated = np.isnan(self.positions)
            # Missing and outlying times are interpolated from the adjacent stories.
            self.positions[is_undated] = np.interp(
                np.flatnonzero(is_undated), np.flatnonzero(~is_undated), self.positions[~is_undated]
            )

    def build_axis(self, story_indices: Ints | slice) -> Axis:
        """Return an axis whose limits fit the stories at `story_indices`."""
        limits = compute_padded_span(self.positions[story_indices], 0.015, 43_200 if self.uses_time else 0.5)
        return Axis("", "time", limits) if self.uses_time else Axis("Story number", "integer", limits)


class TimelineBuilder:
    """Builds the timeline of `evaluation` along `stream_axis`.

    In a replay, the limits come from `full_scores`, so that they do not change. Unscored stories are below the frame
    or, on a logit axis, on its bottom edge.
    """

    def __init__(self, evaluation: RunEvaluation, stream_axis: StreamAxis, full_scores: Scores | None = None) -> None:
        self.x, self.y = stream_axis.positions[: len(evaluation)], evaluation.novelty
        self.scatter_builder = OutcomeScatterBuilder(evaluation, self.x, self.y)
        sorted_novelty = (
            evaluation.sorted_novelty
            if full_scores is None
            else np.sort(full_scores.novelty[full_scores.novelty != NO_SCORE])
        )
        self.figure = Figure(
            "Novelty timeline",
            stream_axis.build_axis(slice(len(full_scores or evaluation))),
            build_novelty_axis(sorted_novelty),
        )

    def build_rings(self, name: str, story_indices: Ints) -> ScatterMark:
        """Return markers with the legend `name` for `story_indices`: rings or, if there are too many, a rug plot."""
        story_indices = story_indices[story_indices < len(self.x)]
        marker, y = (
            Marker(colour=4, size=12, is_hollow=True, name=f"{name} {len(story_indices):,}"),
            self.y[story_indices],
        )
        if len(story_indices) > _MAX_RING_COUNT:
            low, high = self.figure.compute_span("y")
            marker = replace(marker, shape="square", size=5, is_hollow=False, opacity=0.4)
            y = np.full(len(story_indices), self.figure.y.to_value(low + 0.012 * (high - low)))
        return ScatterMark(self.x[story_indices], y, np.zeros(len(story_indices), np.int8), [marker], story_indices)

    def build_guides(self, threshold: float, selected_index: int | None) -> list[Mark]:
        """Return the rule at `threshold`, and a ring on the story at `selected_index`."""
        marks: list[Mark] = [build_threshold_rule("y", threshold)]
        if len(self.x) > _DENSE_STORY_COUNT:  # A halo keeps the rule visible.
            marks.insert(0, Rule("y", threshold, colour="panel", width=3.4, opacity=0.8))
        if selected_index is not None and selected_index < len(self.x):
            marks += build_selection_ring(self.x[selected_index], self.y[selected_index])
        return marks
