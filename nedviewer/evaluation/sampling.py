"""Adaptive stratified sampling of stories to label, and the stopping rule of that sampling."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from nedviewer.evaluation.bootstrap import ConfidenceInterval
from nedviewer.evaluation.costs import Costs
from nedviewer.support.arrays import Floats, Ints, Mask

MIN_POPULATION_SIZE = 200
"""A smaller stream is labelled in full, so it needs no design."""
COST_TOLERANCE, REQUIRED_CONFIDENCE = 0.1, 0.8
"""Sampling may stop when the threshold's cost is within this fraction of the minimum, with this probability."""
# Rank quantiles. The strata narrow towards the top, where the threshold lies if first stories are rare.
_STRATUM_EDGES = np.array([0, 0.15, 0.3, 0.42, 0.54, 0.65, 0.75, 0.83, 0.9, 0.95, 0.98, 1])
_UNIFORM_FRACTION = 0.25  # Allocated in proportion to stratum size, which bounds the weights.
_EXCESS_COST_SCALE = 0.25
_RIDGE_PENALTY, _NEWTON_STEP_COUNT = 0.3, 12
_POSTERIOR_SAMPLE_COUNT, _MIN_ROLE_COUNT = 400, 20


@dataclass(frozen=True, eq=False)
class SampleDesign:
    """Strata of story indices, by ascending novelty. Each is in draw order, and its sample is its reviewed prefix.

    A story that the user labels out of order therefore counts only once the prefix reaches it.
    """

    strata: tuple[Ints, ...]

    @classmethod
    def from_novelty(cls, novelty: Floats, story_indices: Ints, seed: int = 0) -> SampleDesign:
        """Stratify `story_indices` (at least `MIN_POPULATION_SIZE`) by `novelty`, of shape (story count,).

        `seed` rotates each stratum's systematic order, so that its stories have equal inclusion probabilities.
        """
        rng = np.random.default_rng(seed)
        ranked_indices = story_indices[np.argsort(novelty[story_indices], kind="stable")]
        return cls(
            tuple(
                np.roll(ranked_indices[start:stop], rng.integers(stop - start))[
                    compute_bit_reversal_order(stop - start)
                ]
                for start, stop in pairwise(np.round(_STRATUM_EDGES * len(ranked_indices)).astype(int).tolist())
            )
        )

    @cached_property
    def stratum_sizes(self) -> Ints:
        return np.array([len(stratum) for stratum in self.strata])

    @cached_property
    def story_indices(self) -> Ints:
        """The population, by stratum and then in draw order."""
        return np.concatenate(self.strata)

    def select_samples(self, is_reviewed: Mask) -> list[Ints]:
        """Return each stratum's longest prefix within `is_reviewed`, of shape (story count,)."""
        return [stratum[: np.append(is_reviewed[stratum], False).argmin()] for stratum in self.strata]

    def compute_weights(self, is_reviewed: Mask, is_labelled: Mask) -> Floats | None:
        """Return the number of stories that each story represents, or None until every stratum has a label.

        `is_reviewed`, `is_labelled` and the result have shape (story count,). Stories outside the sample have weight 0.
        """
        weights = np.zeros(len(is_reviewed))
        for sample, stratum_size in zip(self.select_samples(is_reviewed), self.stratum_sizes, strict=True):
            if not len(sample):
                return None
            weights[sample[is_labelled[sample]]] = stratum_size / len(sample)
        return weights

    def compute_draw_order(self, is_reviewed: Mask, is_target: Mask, is_labelled: Mask, costs: Costs) -> Ints:
        """Return the population in the order in which to label it, the sampled stories first.

        `is_reviewed`, `is_target` and `is_labelled` have shape (story count,). `costs` locates the threshold.
        """
        samples = self.select_samples(is_reviewed)
        target_counts, label_counts = (
            np.array([np.count_nonzero(mask[sample]) for sample in samples]) for mask in (is_target, is_labelled)
        )
        allocation = _compute_allocation(self.stratum_sizes, target_counts, label_counts, costs)
        priorities = []
        for size, fraction, sample in zip(self.stratum_sizes, allocation, samples, strict=True):
            priorities.append(np.arange(size) / fraction)  # Every stratum's first draw precedes any second draw.
            priorities[-1][: len(sample)] = -1
        return self.story_indices[np.argsort(np.concatenate(priorities), kind="stable")]


def _compute_allocation(sizes: Ints, target_counts: Ints, label_counts: Ints, costs: Costs) -> Floats:
    """Return each stratum's fraction of the labels: Neyman allocation, discounted by the excess cost of its edges."""
    fractions = sizes / sizes.sum()
    midpoints = fractions.cumsum() - fractions / 2
    target_rates = _fit_target_rates(np.log(midpoints / (1 - midpoints)), target_counts, label_counts)
    p_miss, p_reject = (
        np.append(0, mass.cumsum()) / mass.sum() for mass in (fractions * target_rates, fractions * (1 - target_rates))
    )
    edge_costs = costs.compute_cost(p_miss, 1 - p_reject)
    excess_costs = np.minimum(edge_costs[:-1], edge_costs[1:]) / edge_costs.min() - 1
    scores = fractions * np.sqrt(target_rates * (1 - target_rates)) * np.exp(-excess_costs / _EXCESS_COST_SCALE)
    allocation: Floats = _UNIFORM_FRACTION * fractions + (1 - _UNIFORM_FRACTION) * scores / scores.sum()
    return allocation


def _fit_target_rates(rank_logits: Floats, target_counts: Ints, label_counts: Ints) -> Floats:
    """Return each stratum's rate of first stories, from a ridge logistic regression on `rank_logits`."""
    features, prior_mean = np.column_stack([np.ones_like(rank_logits), rank_logits]), np.array([0.0, 1.0])
    coefficients = prior_mean
    for _ in range(_NEWTON_STEP_COUNT):
        rates: Floats = 1 / (1 + np.exp(-features @ coefficients))
        gradient = features.T @ (target_counts - label_counts * rates) - _RIDGE_PENALTY * (coefficients - prior_mean)
        hessian = (features.T * label_counts * rates * (1 - rates)) @ features + _RIDGE_PENALTY * np.eye(2)
        step = np.linalg.solve(hessian, gradient)
        coefficients = coefficients + step / max(1, np.abs(step).max())  # An undamped step can diverge.
    return np.clip(rates, 1e-6, 1 - 1e-6)


def estimate_confidence(novelty: Floats, is_target: Mask, weights: Floats, threshold: float, costs: Costs) -> float:
    """Return the probability that the cost at `threshold` is within `COST_TOLERANCE` of the minimum under `costs`.

    `novelty`, `is_target` and `weights` have shape (label count,). It is a Bayesian bootstrap, and 0 while either
    role has too few labels to resample.
    """
    if min(np.count_nonzero(is_target), np.count_nonzero(~is_target)) < _MIN_ROLE_COUNT:
        return 0.0
    order = np.argsort(novelty, kind="stable")
    novelty, is_target, weights = novelty[order], is_target[order], weights[order]
    draws = _resample_weights(weights)
    misses, rejects = (np.pad((draws * mask).cumsum(axis=1), ((0, 0), (1, 0))) for mask in (is_target, ~is_target))
    sample_costs = costs.compute_cost(misses / misses[:, -1:], 1 - rejects / rejects[:, -1:])
    min_costs = sample_costs[:, np.concatenate([[True], np.diff(novelty) > 0, [True]])].min(axis=1)
    return float(np.mean(sample_costs[:, novelty.searchsorted(threshold)] <= (1 + COST_TOLERANCE) * min_costs))


def estimate_cost(
    novelty: Floats, is_target: Mask, weights: Floats, threshold: float, costs: Costs
) -> ConfidenceInterval:
    """Return the stream's cost at `threshold` under `costs`, with its 95% interval.

    `novelty`, `is_target` and `weights` have shape (label count,), and include both roles. As in Fay and Feuer's
    interval for weighted rates, the upper limit adds one unobserved error of each kind.
    """
    is_alarm = novelty >= threshold
    unobserved_weights = [float(weights[side].mean()) - 1 if side.any() else 0.0 for side in (~is_alarm, is_alarm)]
    all_weights = np.append(weights, np.maximum(unobserved_weights, 1e-9))
    is_target, is_alarm = np.append(is_target, [True, False]), np.append(is_alarm, [False, True])
    is_observed = np.arange(len(all_weights)) < len(weights)

    def compute_costs(rows: Floats) -> Floats:
        p_miss, p_fa = (
            rows[:, role & (is_alarm != is_target)].sum(1) / rows[:, role].sum(1) for role in (is_target, ~is_target)
        )
        sample_costs: Floats = costs.compute_cost(p_miss, p_fa)
        return sample_costs

    draws, value = _resample_weights(all_weights), float(compute_costs((all_weights * is_observed)[None])[0])
    lower, upper = (
        ConfidenceInterval.from_samples(value, compute_costs(rows)) for rows in (draws * is_observed, draws)
    )
    return ConfidenceInterval(value, lower.low, upper.high)


def _resample_weights(weights: Floats) -> Floats:
    """Return rows of `weights` times gamma factors, whose variance is 0 in a stratum that is labelled in full."""
    variances = np.maximum(1 - 1 / weights, 1e-9)
    return weights * np.random.default_rng(0).gamma(1 / variances, variances, (_POSTERIOR_SAMPLE_COUNT, len(weights)))


def compute_bit_reversal_order(count: int) -> Ints:
    """Return a permutation of `range(count)` whose every prefix covers the range evenly.

    >>> compute_bit_reversal_order(8).tolist()
    [4, 2, 6, 1, 5, 3, 7, 0]
    """
    indices = np.zeros(1, np.int64)
    while len(indices) < count:
        indices = np.concatenate([2 * indices, 2 * indices + 1])
    return np.roll(indices[indices < count], -1)
