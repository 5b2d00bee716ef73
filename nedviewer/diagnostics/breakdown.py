"""Errors by cause, and error rates by source, by category and by story length."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from nedviewer.diagnostics.causes import Cause, CauseAnalysis
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.trials import Role
from nedviewer.stream.labels import Labels
from nedviewer.support.arrays import Ints

_LENGTH_BOUNDS = np.array([10, 25, 50, 100, 200])
_LENGTH_NAMES = ("under 10 terms", "10–24 terms", "25–49 terms", "50–99 terms", "100–199 terms", "200 terms or more")


@dataclass(frozen=True, eq=False)
class GroupErrorCounts:
    """Error and trial counts. Each array has shape (group count,)."""

    miss_counts: Ints
    target_counts: Ints
    false_alarm_counts: Ints
    non_target_counts: Ints


class ErrorBreakdown:
    """The judged stories of `evaluation`, grouped by `groups`. `names` lists the non-empty groups."""

    def __init__(self, evaluation: RunEvaluation, groups: Labels) -> None:
        self._evaluation = evaluation
        entries = np.flatnonzero(evaluation.roles[groups.story_indices[: groups.offsets[len(evaluation)]]])
        story_indices, codes = groups.story_indices[entries], groups.codes[entries]
        is_present = np.bincount(codes, minlength=len(groups.names)) > 0
        self.names = [groups.names[code] for code in np.flatnonzero(is_present)]
        # Sorted by group and then by role, so that a threshold change needs only a count per bin.
        bins = 2 * (is_present.cumsum() - 1)[codes] + (evaluation.roles[story_indices] == Role.NON_TARGET)
        self._story_indices = story_indices[
            np.argsort(bins.astype(np.min_scalar_type(2 * len(self.names))), kind="stable")
        ]
        self._offsets = np.append(0, np.bincount(bins, minlength=2 * len(self.names)).cumsum())
        self._novelty = evaluation.novelty[self._story_indices]

    @classmethod
    def group_by_cause(cls, causes: CauseAnalysis) -> ErrorBreakdown:
        """Group by the codes of `causes`. Only the error counts are meaningful, since other stories have no cause."""
        return cls(causes.evaluation, _create_single_labels(tuple(cause.label for cause in Cause), causes.codes))

    @classmethod
    def group_by_category(cls, evaluation: RunEvaluation) -> ErrorBreakdown:
        """Group the stories of `evaluation` by category."""
        return cls(evaluation, evaluation.stream.categories)

    @classmethod
    def group_by_source(cls, evaluation: RunEvaluation) -> ErrorBreakdown:
        """Group the stories of `evaluation` by source. There are no groups if no story has a source."""
        sources = pc.dictionary_encode(evaluation.stream.sources.combine_chunks())
        names = tuple(name or "(none)" for name in sources.dictionary.to_pylist())
        if names == ("(none)",):
            return cls(evaluation, Labels.create_empty(len(sources)))
        return cls(evaluation, _create_single_labels(names, sources.indices.to_numpy()))

    @classmethod
    def group_by_length(cls, evaluation: RunEvaluation, lengths: Ints) -> ErrorBreakdown:
        """Group the stories of `evaluation` by `lengths`, their distinct term counts, of shape (story count,)."""
        return cls(
            evaluation, _create_single_labels(_LENGTH_NAMES, np.searchsorted(_LENGTH_BOUNDS, lengths, side="right"))
        )

    def count_errors(self, threshold: float) -> GroupErrorCounts:
        """Return each group's error and trial counts at `threshold`."""
        sizes = np.diff(self._offsets)
        alarm_counts = np.diff(np.searchsorted(np.flatnonzero(self._novelty >= threshold), self._offsets))
        return GroupErrorCounts(sizes[::2] - alarm_counts[::2], sizes[::2], alarm_counts[1::2], sizes[1::2])

    def get_error_indices(self, group_index: int, threshold: float) -> Ints:
        """Return the story indices of the errors in group `group_index` at `threshold`, most costly first."""
        error_indices = self._evaluation.get_error_indices(threshold)
        start, stop = self._offsets[[2 * group_index, 2 * group_index + 2]]
        return error_indices[np.isin(error_indices, self._story_indices[start:stop])]


def _create_single_labels(names: tuple[str, ...], codes: Ints) -> Labels:
    return Labels(names, np.arange(len(codes) + 1), codes)
