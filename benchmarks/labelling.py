"""Simulates the Sample queue on the nine labelled streams: the figures of docs/review.md.

The stream's labels answer each draw. Thresholds are judged by their story-weighted cost on the whole stream. The
allocation is updated at each of `_LABEL_COUNTS`, where the window updates it after every label.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.common import run_detector
from benchmarks.quality_data import read_corpora
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.det import DetCurve
from nedviewer.evaluation.sampling import (
    COST_TOLERANCE,
    REQUIRED_CONFIDENCE,
    SampleDesign,
    compute_bit_reversal_order,
    estimate_confidence,
    estimate_cost,
)
from nedviewer.evaluation.trials import Role, Trials, Weighting
from nedviewer.support.arrays import Floats, Mask

_LABEL_COUNTS = np.round(12.5 * 2 ** (np.arange(29) / 4)).astype(int)  # 12 to 1,600
_REPEAT_COUNT, _SUCCESS_RATE, _BIAS_LABEL_COUNT = 60, 0.8, 200
_COSTS = Costs()
_HEADINGS = (
    "Stream", "Minimum cost", "Labels, even", "Labels, adaptive", "Ratio", "Bias at 200", "Median stop",
    "Within 10% at the stop", "Interval covers",
)  # fmt: skip


def main() -> None:
    print("|", " | ".join(_HEADINGS), "|\n" + "|---" * len(_HEADINGS) + "|")
    for name, stream in read_corpora().items():
        print_row(name, run_detector(stream.stories, "fused").scores.novelty, Trials.from_labels(stream.events))


def print_row(name: str, novelty: Floats, all_trials: Trials) -> None:
    """Print the results of the stream `name`, which has `novelty` (story count,) and `all_trials`."""
    is_judged = all_trials.roles != Role.UNJUDGED
    novelty, is_target = novelty[is_judged], all_trials.roles[is_judged] == Role.TARGET
    story_indices = np.arange(len(novelty))
    trials = Trials(len(novelty), len(novelty), story_indices, story_indices, is_target)
    true_curve = DetCurve.from_novelty(novelty, trials, Weighting.STORY, _COSTS)
    assert true_curve is not None
    minimum = true_curve.minimum
    successes = np.zeros((2, _REPEAT_COUNT, len(_LABEL_COUNTS)), bool)
    errors, stops = [], []
    for seed in range(_REPEAT_COUNT):
        for is_adaptive, draw_samples in enumerate((_draw_even_samples, _draw_adaptive_samples)):
            has_stopped = not is_adaptive
            for step, weights in enumerate(draw_samples(novelty, is_target, seed)):
                sample = replace(trials, sample_weights=weights).filter_stories(is_sampled := weights > 0)
                if not (curve := DetCurve.from_novelty(novelty, sample, Weighting.STORY, _COSTS)):
                    continue
                threshold = curve.minimum.threshold
                is_success = true_curve.find_point(threshold).cost <= (1 + COST_TOLERANCE) * minimum.cost
                successes[is_adaptive, seed, step] = is_success
                if is_adaptive and _LABEL_COUNTS[step] == _BIAS_LABEL_COUNT:
                    errors.append(curve.find_point(minimum.threshold).cost - minimum.cost)
                columns = novelty[is_sampled], is_target[is_sampled], weights[is_sampled]
                if not has_stopped and estimate_confidence(*columns, threshold, _COSTS) >= REQUIRED_CONFIDENCE:
                    has_stopped, interval = True, estimate_cost(*columns, threshold, _COSTS)
                    is_covered = interval.low <= true_curve.find_point(threshold).cost <= interval.high
                    stops.append((is_sampled.sum(), is_success, is_covered))
    even_count, adaptive_count = (_find_required_count(rates, len(novelty)) for rates in successes.mean(axis=1))
    stop_counts = [float(stop[0]) for stop in stops] + [np.inf] * (_REPEAT_COUNT - len(stops))
    cells = (
        name,
        f"{minimum.cost:.3f}",
        *map(_format_count, (even_count, adaptive_count)),
        f"{adaptive_count / even_count:.2f}" if np.isfinite(even_count + adaptive_count) else "",
        f"{np.mean(errors):+.3f} ± {np.std(errors) / np.sqrt(len(errors)):.3f}" if errors else "",
        _format_count(float(np.median(stop_counts))),
        *(f"{sum(stop[column] for stop in stops)} of {len(stops)}" for column in (1, 2)),
    )
    print("|", " | ".join(cells), "|", flush=True)


def _draw_even_samples(novelty: Floats, is_target: Mask, seed: int) -> Iterator[Floats]:
    """Yield the weights of a systematic sample over the ranks, at each of `_LABEL_COUNTS`."""
    ranked_indices = np.roll(np.argsort(novelty, kind="stable"), np.random.default_rng(seed).integers(len(novelty)))
    order = ranked_indices[compute_bit_reversal_order(len(novelty))]
    for label_count in _LABEL_COUNTS:
        yield np.bincount(order[:label_count], minlength=len(novelty)).astype(float)


def _draw_adaptive_samples(novelty: Floats, is_target: Mask, seed: int) -> Iterator[Floats]:
    """Yield the weights of the Sample queue's sample, at each of `_LABEL_COUNTS`."""
    design = SampleDesign.from_novelty(novelty, np.arange(len(novelty)), seed)
    is_labelled = np.zeros(len(novelty), bool)
    for label_count in _LABEL_COUNTS:
        is_labelled[design.compute_draw_order(is_labelled, is_target, is_labelled, _COSTS)[:label_count]] = True
        weights = design.compute_weights(is_labelled, is_labelled)
        assert weights is not None
        yield weights


def _find_required_count(success_rates: Floats, story_count: int) -> float:
    """Return the label count from which `success_rates` stay at or above `_SUCCESS_RATE`, or infinity."""
    is_sufficient = np.minimum.accumulate(success_rates[::-1])[::-1] >= _SUCCESS_RATE
    return min(int(_LABEL_COUNTS[is_sufficient.argmax()]), story_count) if is_sufficient.any() else np.inf


def _format_count(count: float) -> str:
    return f"{count:,.0f}" if np.isfinite(count) else f"over {_LABEL_COUNTS[-1]:,}"


if __name__ == "__main__":
    main()
