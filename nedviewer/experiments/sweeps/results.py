"""Evaluation of a sweep's results against the labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from nedviewer.evaluation.bootstrap import BootstrapResult, compute_bootstrap
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.det import DetCurve, OperatingPoint
from nedviewer.evaluation.trials import Trials, Weighting
from nedviewer.experiments.sweeps.grid import get_effective_values
from nedviewer.experiments.sweeps.worker import SweepResult
from nedviewer.runs.settings import Settings
from nedviewer.stream.dropped_text import require_texts
from nedviewer.stream.stream import Stream
from nedviewer.support.errors import InputError
from nedviewer.support.progress import Progress

_METRIC_GETTERS: dict[str, Callable[[OperatingPoint], float]] = {
    "min_cost": lambda point: point.cost,
    "threshold": lambda point: point.threshold,
    "p_miss": lambda point: point.p_miss,
    "p_fa": lambda point: point.p_fa,
}


@dataclass(frozen=True, eq=False)
class SweepRow:
    """A result and its minimum-cost points. `minima` omits a weighting that has no curve."""

    result: SweepResult
    minima: dict[Weighting, OperatingPoint]

    @property
    def settings(self) -> Settings:
        return self.result.settings


class SweepEvaluator:
    """Evaluates results against the events of `stream` under `costs`, and caches each row."""

    def __init__(self, stream: Stream, costs: Costs = Costs()) -> None:
        self.trials = Trials.from_labels(stream.events)
        self.costs = costs
        self._rows: dict[SweepResult, SweepRow] = {}

    def compute_curve(self, result: SweepResult, weighting: Weighting) -> DetCurve | None:
        """Return the DET curve of `result` under `weighting`, or None if it has none."""
        return DetCurve.from_novelty(
            result.novelty, self.trials.filter_stories(result.is_evaluated), weighting, self.costs
        )

    def bootstrap_result(self, result: SweepResult, weighting: Weighting) -> BootstrapResult | None:
        """Return the bootstrap of `result` under `weighting`, or None if it has no curve."""
        return compute_bootstrap(result.novelty, self.trials.filter_stories(result.is_evaluated), weighting, self.costs)

    def evaluate_results(self, results: Sequence[SweepResult], progress: Progress | None = None) -> list[SweepRow]:
        """Return a row for each of `results`. `progress` can cancel the evaluation."""
        for result in results:
            if progress:
                progress.raise_if_cancelled()
            if result not in self._rows:
                curves = {weighting: self.compute_curve(result, weighting) for weighting in Weighting}
                self._rows[result] = SweepRow(result, {key: curve.minimum for key, curve in curves.items() if curve})
        return [self._rows[result] for result in results]


def require_labels(stream: Stream) -> None:
    """Raise `InputError` unless `stream` has both a target and a non-target, and the text of every story."""
    require_texts(stream, "a sweep")
    is_target = Trials.from_labels(stream.events).is_target
    if is_target.all() or not is_target.any():
        raise InputError(f"{stream.name}: a sweep needs event labels, with at least one first story and one follow-up")


def find_min_cost_row(rows: Sequence[SweepRow], weighting: Weighting) -> SweepRow | None:
    """Return the element of `rows` with the lowest cost under `weighting`, or None if none has a cost."""
    measured = [row for row in rows if weighting in row.minima]
    return min(measured, key=lambda row: row.minima[weighting].cost, default=None)


def get_metric(row: SweepRow, weighting: Weighting, name: str) -> float | None:
    """Return the metric `name` at the minimum cost of `row` under `weighting`, or None if it was not measured."""
    return _METRIC_GETTERS[name](row.minima[weighting]) if weighting in row.minima else None


def build_columns(rows: Sequence[SweepRow]) -> dict[str, list[Any]]:
    """Return the output table for `rows`, by column. None marks an inapplicable option or an unmeasured cost."""
    values = [get_effective_values(row.settings) for row in rows]
    table: dict[str, list[Any]] = {"detector": [row.settings.detector for row in rows]}
    for name in dict.fromkeys(name for row_values in values for name in row_values):
        table[name] = [row_values.get(name) for row_values in values]
    for weighting in Weighting:
        for name in _METRIC_GETTERS:
            table[f"{weighting}_{name}"] = [get_metric(row, weighting, name) for row in rows]
    table["seconds"] = [None if row.result.error else round(row.result.seconds, 3) for row in rows]
    table["error"] = [row.result.error for row in rows]
    return table
