"""The state of the run comparison."""

from itertools import count

from PySide6.QtCore import QObject, Signal

from nedviewer.evaluation.comparison import (
    Holdout,
    RunComparison,
    RunComparisonEntry,
    compare_runs,
    evaluate_holdout,
    find_middle_split,
)
from nedviewer.gui.model.formatting import format_for_window
from nedviewer.gui.model.jobs import JobManager, LatestOnlyExecutor
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.model.state import AppState
from nedviewer.runs.run import Run
from nedviewer.support.errors import InputError
from nedviewer.support.progress import Progress


class ComparisonModel(QObject):
    """The included runs, their comparison and their holdout evaluations.

    A finished run is included until the user excludes it. Nothing is computed before `request_comparison`.
    """

    included_runs_changed = Signal()  # by the user
    comparison_changed = Signal()
    split_changed = Signal()  # `split_index` or `holdouts`

    def __init__(self, state: AppState, jobs: JobManager, parent: QObject) -> None:
        super().__init__(parent)
        self.state = state
        self.comparison: RunComparison | None = None
        self.error_message = ""
        """The reason that `included_runs` cannot be compared, or empty."""
        self.colour_indices: dict[Run, int] = {}
        self.split_index = 0
        """The number of leading stories on which the held-out threshold is tuned."""
        self.holdouts: dict[Run, Holdout | None] = {}
        self._jobs = jobs
        self._is_included: dict[Run, bool] = {}
        self._has_custom_split = False
        self._comparison_executor = LatestOnlyExecutor(jobs, "Comparing runs")
        self._holdout_executor = LatestOnlyExecutor(jobs, preempt=False)
        state.stream_replaced.connect(self._reset_comparison)

    @property
    def included_runs(self) -> list[Run]:
        return [run for run in self.state.runs if self._is_included.get(run)]

    def get_threshold(self, entry: RunComparisonEntry) -> float:
        """Return the fixed threshold of the run of `entry`, or else its default threshold."""
        return self.state.workspace.thresholds.get(entry.run, entry.default_threshold)

    def toggle_run(self, run: Run) -> None:
        """Include or exclude `run`, unless it has no scores."""
        if len(run.scores):
            self._is_included[run] = not self._is_included.get(run)
            self.included_runs_changed.emit()

    def request_comparison(self) -> None:
        """Compare `included_runs` in a worker. `comparison_changed` is emitted with the result."""
        state = self.state
        self._sync_runs()
        stream, runs, costs, weighting = state.stream, self.included_runs, state.costs, state.weighting
        if stream is None or not runs:
            self._comparison_executor.cancel()
            self._set_comparison(None)
            return
        previous_comparison = self.comparison

        def compute_comparison(progress: Progress) -> RunComparison:
            precompile_kernels("bootstrap", progress)
            return compare_runs(stream, runs, costs, weighting, progress, previous_comparison)

        self._comparison_executor.submit(compute_comparison, self._set_comparison, self._on_error)

    def set_split_index(self, split_index: int) -> None:
        """Set the holdout split to `split_index`, clamped to the stream, and recompute `holdouts`."""
        if self.comparison:
            self.split_index, self._has_custom_split = (
                max(1, min(split_index, len(self.comparison.first_entry.evaluation) - 1)),
                True,
            )
            self.split_changed.emit()
            self._request_holdouts()

    def _sync_runs(self) -> None:
        runs = self.state.runs
        self._is_included = {
            run: self._is_included.get(run, True) for run in runs if run in self._is_included or run.is_finished
        }
        displayed_runs = {*runs, *(self.comparison.entries if self.comparison else ())}
        self.colour_indices = {
            run: colour_index for run, colour_index in self.colour_indices.items() if run in displayed_runs
        }
        for run in runs:
            if run not in self.colour_indices:
                self.colour_indices[run] = next(index for index in count() if index not in self.colour_indices.values())

    def _set_comparison(self, comparison: RunComparison | None, error_message: str = "") -> None:
        self.comparison, self.error_message, self.holdouts = comparison, error_message, {}
        if comparison:
            evaluation = comparison.first_entry.evaluation
            self.split_index = min(
                self.split_index if self._has_custom_split else find_middle_split(evaluation), len(evaluation) - 1
            )
            self._request_holdouts()
        self.comparison_changed.emit()

    def _on_error(self, error: Exception) -> None:
        self._set_comparison(None, format_for_window(error))
        if not isinstance(error, InputError):
            self._jobs.failed.emit(error)

    def _request_holdouts(self) -> None:
        """Recompute `holdouts` without cancelling the running job, so that values update during a drag."""
        comparison, split_index = self.comparison, self.split_index
        if comparison is None:
            return

        def set_holdouts(holdouts: dict[Run, Holdout | None]) -> None:
            if comparison is self.comparison:
                self.holdouts = holdouts
                self.split_changed.emit()

        self._holdout_executor.submit(
            lambda _: {
                run: evaluate_holdout(entry.evaluation, split_index) for run, entry in comparison.entries.items()
            },
            set_holdouts,
        )

    def _reset_comparison(self) -> None:
        self._comparison_executor.cancel()
        self._has_custom_split = False
        self._is_included, self.colour_indices = {}, {}
        self._set_comparison(None)
