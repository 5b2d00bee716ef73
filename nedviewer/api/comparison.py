"""Paired comparison of two sets of scores: `compare`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nedviewer.api.inputs import (
    ScoresLike,
    StoriesLike,
    load_novelty,
    load_stream,
    parse_weighting,
)
from nedviewer.detectors.scores import NEIGHBOUR_COUNT, NO_SCORE, Scores
from nedviewer.evaluation.comparison import compare_runs, evaluate_holdout, find_middle_split
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.difference import Change, RunDifference
from nedviewer.evaluation.trials import Role
from nedviewer.runs.run import Run, RunSnapshot
from nedviewer.runs.settings import Settings
from nedviewer.support.arrays import Floats
from nedviewer.support.errors import OptionError
from nedviewer.text.corpus import Corpus

_CHANGE_LABELS = {
    Change.BOTH_RIGHT: "both right",
    Change.FIXED: "fixed",
    Change.BROKEN: "broken",
    Change.SHARED: "shared",
}
_SIDES = ("baseline", "challenger")


@dataclass(frozen=True, repr=False)
class ComparisonResult:
    """The result of `compare`."""

    verdict: str
    """The conclusion, as a sentence."""
    trusted: bool
    """Whether `interval` excludes zero."""
    difference: float
    """The challenger's minimum cost minus the baseline's."""
    interval: tuple[float, float]
    """The 95% confidence interval of `difference`, from a paired bootstrap over events."""
    runs: pd.DataFrame
    """The rows `baseline` and `challenger`, with `min_cost`, its interval (`low`, `high`), `held_out_cost`, and the
    `matched_threshold`, `p_miss` and `p_fa` at the matched false-alarm rate."""
    stories: pd.DataFrame
    """A row for each evaluated story, with `id`, `first_story`, `change` ("fixed", "broken", "shared" or "both right"),
    `baseline_rank`, `challenger_rank` and `title`."""

    def __repr__(self) -> str:
        low, high = self.interval
        return f"{self.verdict}: {self.difference:+.3f} ({low:+.3f} to {high:+.3f})\n{self.runs}"


def compare(
    stories: StoriesLike,
    baseline: ScoresLike,
    challenger: ScoresLike,
    *,
    weighting: str = "topic",
    false_alarm_rate: float | None = None,
    tune_on: int | None = None,
    costs: Costs = Costs(),
    **reading: Any,
) -> ComparisonResult:
    """Test whether `challenger` has a lower minimum cost than `baseline`, and list the stories that it changes.

    `stories` and `reading` are as for `read`, and both sets of scores are as for `evaluate`. `weighting` is "topic" or
    "story", and `costs` defines the cost function. Stories are compared at thresholds matched to `false_alarm_rate`,
    from 0 to 1. Its default is the better run's rate at its minimum cost, unless that is 0. The held-out cost is that
    of a threshold tuned on the first `tune_on` stories, by default about half. Returns a `ComparisonResult`.
    """
    if false_alarm_rate is not None and not 0 <= false_alarm_rate <= 1:
        raise OptionError(f"false_alarm_rate must be from 0 to 1, not {false_alarm_rate}")
    stream = load_stream(stories, reading, is_strict=True)
    if tune_on is not None and not 1 <= tune_on < len(stream):
        raise OptionError(f"tune_on must be a number of stories from 1 to {len(stream) - 1:,}, not {tune_on}")
    corpus = Corpus(stream.stories)
    runs = [
        _create_run(f"The {side}", load_novelty(scores, stream), corpus)
        for side, scores in zip(_SIDES, (baseline, challenger), strict=True)
    ]
    baseline_entry, challenger_entry = compare_runs(stream, runs, costs, parse_weighting(weighting)).entries.values()
    difference = RunDifference.from_entries(baseline_entry, challenger_entry, false_alarm_rate)
    cost = difference.cost
    tables = (
        _build_run_table(difference, find_middle_split(baseline_entry.evaluation) if tune_on is None else tune_on),
        _build_story_table(difference),
    )
    return ComparisonResult(difference.verdict, difference.is_significant, cost.value, (cost.low, cost.high), *tables)


def _create_run(name: str, novelty: Floats, corpus: Corpus) -> Run:
    """Wrap `novelty` in a `Run` without searching for neighbours, which a comparison does not use."""
    zeros = np.zeros((len(novelty), NEIGHBOUR_COUNT), np.int32)
    scores = Scores(np.nan_to_num(novelty, nan=NO_SCORE), zeros - 1, zeros.astype(np.float32), ~np.isnan(novelty))
    return Run(Settings.from_values("nn"), corpus, RunSnapshot(scores, {}, 0.0), name)


def _build_run_table(difference: RunDifference, split_index: int) -> pd.DataFrame:
    rows = []
    for entry, point in zip((difference.baseline, difference.challenger), difference.points, strict=True):
        minimum, holdout = entry.bootstrap.min_cost, evaluate_holdout(entry.evaluation, split_index)
        rows.append(
            {
                "min_cost": minimum.value,
                "low": minimum.low,
                "high": minimum.high,
                "held_out_cost": holdout.held_out_point.cost if holdout else np.nan,
                "matched_threshold": point.threshold,
                "p_miss": point.p_miss,
                "p_fa": point.p_fa,
            }
        )
    return pd.DataFrame(rows, list(_SIDES))


def _build_story_table(difference: RunDifference) -> pd.DataFrame:
    evaluation = difference.baseline.evaluation
    story_indices = np.flatnonzero(difference.changes != Change.UNJUDGED)
    return pd.DataFrame(
        {
            "id": evaluation.stream.ids.take(story_indices).to_pylist(),
            "first_story": evaluation.roles[story_indices] == Role.TARGET,
            "change": [_CHANGE_LABELS[change] for change in difference.changes[story_indices].tolist()],
            **{f"{side}_rank": ranks[story_indices] for side, ranks in zip(_SIDES, difference.ranks, strict=True)},
            "title": evaluation.stream.stories.titles.take(story_indices).to_pylist(),
        }
    )
