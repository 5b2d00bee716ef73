"""The difference between two runs, in cost and per story."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.bootstrap import MIN_EVENT_COUNT, ConfidenceInterval
from nedviewer.evaluation.comparison import RunComparison, RunComparisonEntry
from nedviewer.evaluation.det import OperatingPoint
from nedviewer.evaluation.trials import Role
from nedviewer.runs.run import Run
from nedviewer.support.arrays import Floats, Ints

_DEFAULT_FALSE_ALARM_RATE = 0.02


class Change(IntEnum):
    """1 if the baseline is wrong about a story, plus 2 if the challenger is."""

    UNJUDGED = -1
    BOTH_RIGHT = 0
    FIXED = 1
    BROKEN = 2
    SHARED = 3


@dataclass(frozen=True, eq=False)
class RunDifference:
    """Two entries of one comparison, at thresholds whose false-alarm rate is at most `rate`."""

    baseline: RunComparisonEntry
    challenger: RunComparisonEntry
    cost: ConfidenceInterval
    """The challenger's minimum cost minus the baseline's."""
    rate: float
    points: tuple[OperatingPoint, OperatingPoint]
    ranks: tuple[Floats, Floats]
    changes: Ints

    @classmethod
    def from_entries(
        cls, baseline: RunComparisonEntry, challenger: RunComparisonEntry, rate: float | None = None
    ) -> RunDifference:
        """Compare `challenger` with `baseline` at the false-alarm `rate`.

        The default is the rate at the lower of the two minimum costs, or 2% if that rate is 0.
        """
        if rate is None:
            minima = (entry.bootstrap.curve.minimum for entry in (baseline, challenger))
            rate = min(minima, key=lambda point: point.cost).p_fa or _DEFAULT_FALSE_ALARM_RATE
        points = (
            baseline.bootstrap.curve.find_point_at_false_alarm_rate(rate),
            challenger.bootstrap.curve.find_point_at_false_alarm_rate(rate),
        )
        changes = np.where(baseline.evaluation.roles == Role.UNJUDGED, Change.UNJUDGED, Change.BOTH_RIGHT)
        changes[baseline.evaluation.get_error_indices(points[0].threshold)] += Change.FIXED
        changes[challenger.evaluation.get_error_indices(points[1].threshold)] += Change.BROKEN
        cost = challenger.bootstrap.compute_paired_difference(baseline.bootstrap)
        return cls(
            baseline,
            challenger,
            cost,
            rate,
            points,
            (_compute_percentile_ranks(baseline.evaluation), _compute_percentile_ranks(challenger.evaluation)),
            changes,
        )

    @property
    def is_significant(self) -> bool:
        return self.baseline.bootstrap.event_count >= MIN_EVENT_COUNT and self.cost.sign != 0

    @property
    def verdict(self) -> str:
        if self.is_significant:
            return f"{(self.challenger if self.cost.high < 0 else self.baseline).run.name} is better"
        if self.baseline.bootstrap.event_count < MIN_EVENT_COUNT:
            return "There are too few events to tell"
        return "The difference is too small to trust"

    @property
    def evidence(self) -> str:
        baseline_cost, challenger_cost = (
            entry.bootstrap.curve.minimum.cost for entry in (self.baseline, self.challenger)
        )
        return (
            f"The minimum cost goes from {baseline_cost:.3f} to {challenger_cost:.3f}, "
            f"a change of {self.cost.value:+.3f}. "
            f"With the {self.baseline.bootstrap.event_count:,} events drawn again at random, 95% of the changes "
            f"lie between {self.cost.low:+.3f} and {self.cost.high:+.3f}."
        )

    def select_erring_run(self, story_index: int) -> tuple[RunComparisonEntry, OperatingPoint]:
        """Return the entry and point at which to inspect `story_index`: the baseline's only if it alone is wrong."""
        if self.changes[story_index] == Change.FIXED:
            return self.baseline, self.points[0]
        return self.challenger, self.points[1]

    def count_stories(self, change: Change) -> int:
        """Return the number of stories with `change`."""
        return int(np.count_nonzero(self.changes == change))

    def get_story_indices(self, change: Change) -> Ints:
        """Return the indices of the stories with `change`, by descending difference in rank."""
        story_indices = np.flatnonzero(self.changes == change)
        return story_indices[np.argsort(-np.abs(self.ranks[0] - self.ranks[1])[story_indices], kind="stable")]


class ComparisonSnapshot(NamedTuple):
    """A `comparison`, the `difference` between two of its runs, and the `split_index` of its held-out costs."""

    comparison: RunComparison
    difference: RunDifference
    split_index: int


def select_default_pair(runs: Sequence[Run]) -> list[Run]:
    """Return [baseline, challenger] from `runs`, whose last element is the challenger.

    The baseline is a run with the challenger's settings without its model, or else the first run.
    """
    newest = runs[-1].settings
    without_model = newest.detector, newest.values | {"model": ""}
    matching_runs = (run for run in runs[:-1] if (run.settings.detector, run.settings.values) == without_model)
    return [next(matching_runs, runs[0]) if newest.values.get("model") else runs[0], runs[-1]]


def _compute_percentile_ranks(evaluation: RunEvaluation) -> Floats:
    """The percentage of the compared stories that score lower than each story, ties counting half."""
    sorted_novelty = np.sort(evaluation.novelty[evaluation.scores.is_evaluated])
    below, up_to = (np.searchsorted(sorted_novelty, evaluation.novelty, side) for side in ("left", "right"))
    return 50 * (below + up_to) / len(sorted_novelty)
