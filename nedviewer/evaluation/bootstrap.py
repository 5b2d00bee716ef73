"""Confidence intervals from a bootstrap over events."""

from dataclasses import dataclass

import numpy as np

from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.det import DetCurve
from nedviewer.evaluation.trials import Trials, Weighting
from nedviewer.support.arrays import Array, Floats, Ints, Mask
from nedviewer.support.jit import kernel

SAMPLE_COUNT = 1000
MIN_EVENT_COUNT = 10
"""With fewer events, the bootstrap interval is far too narrow."""
BAND_RATES = 1 / (1 + np.exp(-np.linspace(-11.5, 4.5, 129)))
"""The false-alarm rates at which the confidence band is computed, from 0.001% to 99%."""
_QUANTILES = (0.025, 0.975)
_DRAW_BATCH_SIZE = 1_000_000


@dataclass(frozen=True)
class ConfidenceInterval:
    """A measured value, and the central 95% of its bootstrap samples."""

    value: float
    low: float
    high: float

    @classmethod
    def from_samples(cls, value: float, samples: Floats) -> ConfidenceInterval:
        """Return `value` with the 2.5% and 97.5% quantiles of `samples`, of shape (sample count,)."""
        low, high = np.quantile(samples, _QUANTILES)
        return cls(value, float(low), float(high))

    @property
    def sign(self) -> int:
        """1 if the interval is above zero, -1 if it is below zero, and otherwise 0."""
        return (self.low > 0) - (self.high < 0)

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


@dataclass(frozen=True, eq=False)
class BootstrapResult:
    """A DET curve, with each bootstrap sample's minimum cost and its miss rates at `BAND_RATES`."""

    curve: DetCurve
    event_count: int
    min_costs: Floats
    miss_rates: Floats

    @property
    def min_cost(self) -> ConfidenceInterval:
        return ConfidenceInterval.from_samples(self.curve.minimum.cost, self.min_costs)

    @property
    def band(self) -> tuple[Floats, Floats]:
        """The low and the high miss rate at each of `BAND_RATES`."""
        low, high = np.quantile(self.miss_rates, _QUANTILES, axis=0)
        return low, high

    def compute_paired_difference(self, other: BootstrapResult) -> ConfidenceInterval:
        """Return this minimum cost minus that of `other`, which must have the same trials and seed."""
        difference = self.curve.minimum.cost - other.curve.minimum.cost
        return ConfidenceInterval.from_samples(difference, self.min_costs - other.min_costs)

    def compute_miss_rate_difference(self, other: BootstrapResult, rate_index: int) -> ConfidenceInterval:
        """Return this miss rate minus that of `other`, paired, at the false-alarm rate `BAND_RATES[rate_index]`."""
        p_miss, other_p_miss = (
            result.curve.find_point_at_false_alarm_rate(BAND_RATES[rate_index]).p_miss for result in (self, other)
        )
        return ConfidenceInterval.from_samples(
            p_miss - other_p_miss, self.miss_rates[:, rate_index] - other.miss_rates[:, rate_index]
        )


def compute_bootstrap(
    novelty: Floats,
    trials: Trials,
    weighting: Weighting = Weighting.TOPIC,
    costs: Costs = Costs(),
    sample_count: int = SAMPLE_COUNT,
    seed: int = 0,
) -> BootstrapResult | None:
    """Resample the events of `trials` `sample_count` times, and minimise the cost of each sample.

    `novelty` has shape (story count,). Return None if there is no curve under `weighting` and `costs`. The draws depend
    only on `trials` and `seed`, so the samples of two runs are paired.
    """
    curve = DetCurve.from_novelty(novelty, trials, weighting, costs)
    if curve is None:
        return None
    weights = trials.compute_trial_weights(weighting)
    trial_indices = np.flatnonzero(weights)
    order = trial_indices[np.argsort(-novelty[trials.story_indices[trial_indices]], kind="stable")]
    sorted_novelty, is_target, weights = novelty[trials.story_indices[order]], trials.is_target[order], weights[order]
    is_last_of_tie = np.append(sorted_novelty[1:] != sorted_novelty[:-1], True)
    # Events are numbered in stream order, since their codes depend on the order of the input's rows.
    first_trials = np.full(trials.event_count, len(trials.event_codes))
    np.minimum.at(first_trials, trials.event_codes[order], order)
    events = np.unique(first_trials[trials.event_codes[order]], return_inverse=True)[1]
    hits, false_alarms = weights * is_target, weights * ~is_target
    totals: tuple[Array, Array] = np.bincount(events, hits), np.bincount(events, false_alarms)
    event_count = len(totals[0])

    rng = np.random.default_rng(seed)
    results = np.empty((sample_count, 1 + len(BAND_RATES)))
    batch_size = max(1, _DRAW_BATCH_SIZE // event_count)
    for start in range(0, sample_count, batch_size):
        batch = results[start : start + batch_size]
        draws = rng.integers(event_count, size=(len(batch), event_count), dtype=np.int32)
        _evaluate_samples(draws, events, hits, false_alarms, is_last_of_tie, *totals, *costs.factors, BAND_RATES, batch)
    results = results[~np.isnan(results[:, 0])]
    return BootstrapResult(curve, event_count, results[:, 0], results[:, 1:])


def precompile_bootstrap() -> None:
    """Compile the kernel, or load it from the cache."""
    story_indices = np.arange(2)
    compute_bootstrap(
        np.zeros(2), Trials(2, 1, story_indices, np.zeros(2, np.int64), story_indices == 0), sample_count=1
    )


@kernel
def _evaluate_samples(
    draws: Ints,
    events: Ints,
    hits: Floats,
    false_alarms: Floats,
    is_last_of_tie: Mask,
    event_targets: Floats,
    event_non_targets: Floats,
    miss_factor: float,
    false_alarm_factor: float,
    rates: Floats,
    results: Floats,
) -> None:
    """Sweep the threshold down the sorted trials for each row of `draws`. A sample that lacks a role gives NaN."""
    for sample in range(len(draws)):
        draw_counts = np.zeros(len(event_targets), np.int32)
        target_weight = non_target_weight = 0.0
        for event in draws[sample]:
            draw_counts[event] += 1
            target_weight += event_targets[event]
            non_target_weight += event_non_targets[event]
        if target_weight == 0 or non_target_weight == 0:
            results[sample, 0] = np.nan
            continue
        per_target, per_non_target = 1 / target_weight, 1 / non_target_weight
        hit_weight = false_alarm_weight = 0.0
        p_miss, min_cost, rate_index = 1.0, miss_factor, 0
        for trial in range(len(events)):
            hit_weight += draw_counts[events[trial]] * hits[trial]
            false_alarm_weight += draw_counts[events[trial]] * false_alarms[trial]
            if is_last_of_tie[trial]:
                p_fa = false_alarm_weight * per_non_target
                while rate_index < len(rates) and rates[rate_index] < p_fa:
                    rate_index += 1
                    results[sample, rate_index] = p_miss
                p_miss = (target_weight - hit_weight) * per_target
                min_cost = min(min_cost, miss_factor * p_miss + false_alarm_factor * p_fa)
        results[sample, 0] = min_cost
