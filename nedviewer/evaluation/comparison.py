"""Comparison of runs on the stories that all of them scored, and evaluation of a threshold on held-out stories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.bootstrap import BootstrapResult, ConfidenceInterval, compute_bootstrap
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.det import DetCurve, OperatingPoint
from nedviewer.evaluation.sample_estimate import estimate_from_sample
from nedviewer.evaluation.trials import Weighting
from nedviewer.runs.run import Run
from nedviewer.stream.stream import Stream
from nedviewer.support.concurrency import map_parallel
from nedviewer.support.errors import InputError
from nedviewer.support.formatting import pluralize
from nedviewer.support.progress import Progress


@dataclass(frozen=True)
class Holdout:
    """The operating points before and after a split of the stream."""

    tuned_point: OperatingPoint
    """The minimum cost before the split. It is optimistic, since the threshold is tuned on the same stories."""
    held_out_point: OperatingPoint
    """The tuned threshold, applied after the split."""
    oracle_point: OperatingPoint
    """The minimum cost after the split."""


def evaluate_holdout(evaluation: RunEvaluation, split_index: int) -> Holdout | None:
    """Tune on the stories of `evaluation` before `split_index`. Return None unless both parts have both roles."""
    is_tuning = np.arange(len(evaluation)) < split_index
    tuning_curve, held_out_curve = (
        DetCurve.from_novelty(
            evaluation.novelty, evaluation.trials.filter_stories(mask), evaluation.weighting, evaluation.costs
        )
        for mask in (is_tuning, ~is_tuning)
    )
    if tuning_curve is None or held_out_curve is None:
        return None
    return Holdout(
        tuning_curve.minimum, held_out_curve.find_point(tuning_curve.minimum.threshold), held_out_curve.minimum
    )


def find_middle_split(evaluation: RunEvaluation) -> int:
    """Return the story index that half of the trials of `evaluation` precede."""
    judged_indices = evaluation.trials.story_indices
    return max(1, int(judged_indices[len(judged_indices) // 2]))


@dataclass(frozen=True, eq=False)
class RunComparisonEntry:
    """One run's results in a comparison."""

    run: Run
    evaluation: RunEvaluation
    bootstrap: BootstrapResult
    default_threshold: float
    """The run's threshold until the user sets one. It is computed from all of the run's evaluated stories."""

    @cached_property
    def min_cost(self) -> ConfidenceInterval:
        """The minimum cost. With sampled labels, its interval is that of `estimate_from_sample`."""
        estimate = estimate_from_sample(self.evaluation)
        return estimate.min_cost if estimate else self.bootstrap.min_cost


@dataclass(frozen=True, eq=False)
class RunComparison:
    """The entries by run. `excluded_count` counts the stories that only some runs scored, such as a warm-up."""

    entries: dict[Run, RunComparisonEntry]
    weighting: Weighting
    """The requested weighting. Each entry's evaluation has the effective one."""
    excluded_count: int

    @property
    def first_entry(self) -> RunComparisonEntry:
        """An entry from which to read what all entries share: the stream, the trials and the events."""
        return next(iter(self.entries.values()))

    @property
    def description(self) -> str:
        """A sentence that states the weighting, the event count and the excluded stories."""
        evaluation = self.first_entry.evaluation
        text = (
            f"{evaluation.weighting.title()}-weighted over {pluralize(self.first_entry.bootstrap.event_count, 'event')}"
        )
        if evaluation.is_sampled:
            text += ", estimated from a sample"
        elif evaluation.weighting != self.weighting:
            text += ", as none has both a first and a later story"
        if self.excluded_count:
            text += f", without the {pluralize(self.excluded_count, 'story', 'stories')} that not every run scored"
        return f"{text}."


def compare_runs(
    stream: Stream,
    runs: Sequence[Run],
    costs: Costs = Costs(),
    weighting: Weighting = Weighting.TOPIC,
    progress: Progress | None = None,
    previous: RunComparison | None = None,
) -> RunComparison:
    """Evaluate `runs` on the stories of `stream` that all of them scored, under `costs` and `weighting`.

    Entries of `previous` are reused if their inputs are unchanged. `progress` can cancel the comparison.
    """
    all_scores = {run: run.scores[: len(stream)] for run in runs}
    run_counts = np.zeros(len(stream), np.int64)
    for scores in all_scores.values():
        run_counts[: len(scores)] += scores.is_evaluated
    story_count = min(len(scores) for scores in all_scores.values())
    common_mask = run_counts[:story_count] == len(all_scores)

    cached_entries: dict[Run, RunComparisonEntry] = {}
    if previous and previous.weighting == weighting:
        previous_evaluation = previous.first_entry.evaluation
        if (
            previous_evaluation.stream is stream
            and previous_evaluation.costs == costs
            and np.array_equal(previous_evaluation.scores.is_evaluated, common_mask)
        ):
            cached_entries = previous.entries

    def evaluate_run(run: Run) -> RunComparisonEntry:
        if progress:
            progress.raise_if_cancelled()
        scores = all_scores[run]
        evaluation = RunEvaluation(
            stream, replace(scores[:story_count], is_evaluated=common_mask), costs, weighting, run.detector_threshold
        )
        bootstrap = compute_bootstrap(evaluation.novelty, evaluation.trials, evaluation.weighting, costs)
        if bootstrap is None:
            raise InputError(
                f"{stream.name}: comparing needs a labelled first story and a labelled follow-up "
                "among the stories that every run scored"
            )
        is_unrestricted = np.array_equal(scores.is_evaluated, common_mask)
        full_evaluation = (
            evaluation if is_unrestricted else RunEvaluation(stream, scores, costs, weighting, run.detector_threshold)
        )
        return RunComparisonEntry(run, evaluation, bootstrap, full_evaluation.default_threshold)

    entries = map_parallel(lambda run: cached_entries.get(run) or evaluate_run(run), list(all_scores))
    excluded_count = int(np.count_nonzero(run_counts) - common_mask.sum())
    return RunComparison({entry.run: entry for entry in entries}, weighting, excluded_count)
