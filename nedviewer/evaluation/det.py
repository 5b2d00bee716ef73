"""The detection error trade-off: both error rates at every threshold."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.trials import Role, Trials, Weighting
from nedviewer.support.arrays import Floats

_TOLERANCE = 1e-12  # Rates are sums of many fractions, so equal ones can differ in their last digits.


@dataclass(frozen=True)
class OperatingPoint:
    """The error rates and the cost at one threshold."""

    threshold: float
    p_miss: float
    p_fa: float
    cost: float


@dataclass(frozen=True, eq=False)
class DetCurve:
    """Thresholds ascend from "always alarm" to "never alarm"; a story is an alarm at or above one."""

    thresholds: Floats
    p_miss: Floats
    p_fa: Floats
    costs: Costs

    @classmethod
    def from_novelty(cls, novelty: Floats, trials: Trials, weighting: Weighting, costs: Costs) -> DetCurve | None:
        """Return the curve of `novelty`, of shape (story count,), on `trials` under `weighting` and `costs`.

        Return None unless the weighting includes both a target and a non-target.
        """
        weights = trials.get_story_weights(weighting)
        story_indices = np.flatnonzero(weights)
        weights, is_target = weights[story_indices], trials.roles[story_indices] == Role.TARGET
        if is_target.all() or not is_target.any():
            return None
        values, ranks = np.unique(novelty[story_indices], return_inverse=True)
        miss_weights = np.append(0.0, np.bincount(ranks, weights * is_target).cumsum())
        false_alarm_weights = np.append(np.bincount(ranks, weights * ~is_target)[::-1].cumsum()[::-1], 0.0)
        no_alarm_threshold = np.nextafter(float(novelty.max()), np.inf)
        return cls(
            np.append(values, no_alarm_threshold),
            miss_weights / miss_weights[-1],
            false_alarm_weights / false_alarm_weights[0],
            costs,
        )

    @cached_property
    def cost(self) -> Floats:
        return self.costs.compute_cost(self.p_miss, self.p_fa)

    def get_point(self, index: int) -> OperatingPoint:
        """Return the operating point at `thresholds[index]`."""
        columns = self.thresholds, self.p_miss, self.p_fa, self.cost
        return OperatingPoint(*(float(column[index]) for column in columns))

    def find_index(self, threshold: float) -> int:
        """Return the index of the point that makes the same decisions as `threshold`."""
        return min(int(np.searchsorted(self.thresholds, threshold)), len(self.thresholds) - 1)

    def find_point(self, threshold: float) -> OperatingPoint:
        """Return the operating point at `threshold`."""
        return replace(self.get_point(self.find_index(threshold)), threshold=float(threshold))

    @cached_property
    def minimum(self) -> OperatingPoint:
        """The minimum-cost point. Ties go to the fewest alarms."""
        return self.get_point(np.flatnonzero(self.cost <= self.cost.min() + _TOLERANCE)[-1])

    @cached_property
    def equal_error(self) -> OperatingPoint:
        return self.get_point(int(np.argmin(np.abs(self.p_miss - self.p_fa))))

    def find_point_at_false_alarm_rate(self, rate: float) -> OperatingPoint:
        """Return the point with the lowest miss rate whose false-alarm rate is at most `rate`."""
        return self.get_point(np.flatnonzero(self.p_fa <= rate + _TOLERANCE)[0])

    def find_point_at_miss_rate(self, rate: float) -> OperatingPoint:
        """Return the point with the lowest false-alarm rate whose miss rate is at most `rate`."""
        return self.get_point(np.flatnonzero(self.p_miss <= rate + _TOLERANCE)[-1])
