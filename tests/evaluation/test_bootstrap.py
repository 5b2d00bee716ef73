import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nedviewer.evaluation.bootstrap import BAND_RATES, compute_bootstrap
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.det import DetCurve
from nedviewer.evaluation.trials import Trials, Weighting
from nedviewer.stream.labels import Labels


def create_trials(events):
    return Trials.from_labels(Labels.from_lists([str(event)] for event in events))


def generate_noisy_scores(trials, separation, seed):
    return separation * (trials.roles == 1) + np.random.default_rng(seed).normal(size=trials.story_count)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 5)), min_size=10, max_size=40), st.sampled_from(Weighting))
def test_bootstrap_samples_match_curves_of_resampled_streams(stories, weighting):
    events, novelty = np.array(stories).T
    trials, costs = create_trials(events), Costs(prior=0.2)
    result = compute_bootstrap(novelty.astype(float), trials, weighting, costs, sample_count=8, seed=3)
    drawable = np.unique(trials.event_codes[trials.compute_trial_weights(weighting) > 0])
    curves = []
    for draw in np.random.default_rng(3).integers(len(drawable), size=(8, len(drawable)), dtype=np.int32):
        copies = [trials.story_indices[trials.event_codes == drawable[event]] for event in draw]
        labels = [copy for copy, members in enumerate(copies) for _ in members]
        curves.append(DetCurve.from_novelty(novelty[np.concatenate(copies)], create_trials(labels), weighting, costs))
    curves = [curve for curve in curves if curve]
    assert result.min_costs == pytest.approx([curve.minimum.cost for curve in curves])
    misses = [[curve.find_point_at_false_alarm_rate(rate).p_miss for rate in BAND_RATES] for curve in curves]
    assert result.miss_rates == pytest.approx(np.array(misses))


def test_paired_difference_is_significant_despite_overlapping_intervals():
    trials = create_trials(np.random.default_rng(0).integers(300, size=1500))
    better, worse = (
        compute_bootstrap(generate_noisy_scores(trials, separation, 1), trials) for separation in (2.1, 1.9)
    )
    assert better.min_cost.high > worse.min_cost.low
    assert better.compute_paired_difference(worse).high < 0
    assert str(better.compute_paired_difference(better)) == "0.000 (0.000 to 0.000)"


def test_interval_is_independent_of_event_codes():
    labels = Labels.from_lists([str(event)] for event in np.random.default_rng(0).integers(30, size=150))
    recoded = Labels(labels.names[::-1], labels.offsets, len(labels.names) - 1 - labels.codes)
    novelty = generate_noisy_scores(Trials.from_labels(labels), 2, 1)
    expected = compute_bootstrap(novelty, Trials.from_labels(labels)).min_cost
    assert compute_bootstrap(novelty, Trials.from_labels(recoded)).min_cost == expected


def test_bootstrap_is_none_without_non_targets():
    assert compute_bootstrap(np.arange(3.0), create_trials("abc")) is None
