"""Runs a sweep in the background and evaluates its results incrementally."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, QTimer, Signal

from nedviewer.evaluation.trials import Weighting
from nedviewer.experiments.paper import PaperMethod
from nedviewer.experiments.sweeps.results import SweepEvaluator, SweepRow, require_labels
from nedviewer.experiments.sweeps.sweep import Sweep
from nedviewer.gui.model.jobs import Job, LatestOnlyExecutor
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.services.commands import INSPECT_PAGE
from nedviewer.gui.services.context import FeatureContext
from nedviewer.runs.settings import Settings
from nedviewer.support.errors import InputError
from nedviewer.support.progress import Progress

_POLL_INTERVAL_MS = 300


class SweepRunner(QObject):
    """Owns one sweep and its evaluated `rows`. `label` names the job in the activity display."""

    changed = Signal()  # `rows`, `settings` or `weighting`
    busy_changed = Signal()  # the sweep job started or ended

    def __init__(self, context: FeatureContext, label: str, parent: QObject) -> None:
        super().__init__(parent)
        self._context, self._label, self.state = context, label, context.state
        self.sweep: Sweep | None = None
        self.rows: list[SweepRow] = []
        self.evaluator: SweepEvaluator | None = None
        """The evaluator that computed `rows`."""
        self._is_evaluator_stale = True
        self._job: Job | None = None
        self._executor = LatestOnlyExecutor(context.jobs)
        self._poll_timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._poll_timer.timeout.connect(self._poll_results)
        self.state.stream_replaced.connect(self._reset_sweep)
        self.state.labels_changed.connect(self._invalidate_evaluator)
        self.state.costs_changed.connect(self._invalidate_evaluator)

    @property
    def settings(self) -> list[Settings]:
        return self.sweep.settings_list if self.sweep else []

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    @property
    def weighting(self) -> Weighting:
        """The selected weighting, or story weighting if the labels support no other."""
        weightings = {weighting for row in self.rows for weighting in row.minima}
        return Weighting.STORY if weightings == {Weighting.STORY} else self.state.weighting

    def can_resume(self, settings: Sequence[Settings]) -> bool:
        """Return whether the current sweep is over `settings` and is incomplete."""
        return self.sweep is not None and self.settings == settings and bool(self.sweep.remaining)

    def start(self, settings: Sequence[Settings]) -> None:
        """Start a sweep over `settings`, reusing the results of the previous sweep."""
        stream = self.state.stream
        if stream is None or self.is_busy:
            return
        try:
            require_labels(stream)
            sweep = Sweep(stream.stories, settings)
        except InputError as error:
            self._context.show_error(error)
            return
        if self.sweep:
            sweep.reuse_results(self.sweep)

        def run_sweep(progress: Progress) -> None:
            for detector in dict.fromkeys(setting.detector for setting in settings):
                precompile_kernels(detector, progress)
            sweep.run_remaining(progress)

        self.sweep, self.rows = sweep, []
        self._job = self._context.jobs.start(run_sweep, on_end=self._on_job_ended, label=self._label)
        self._poll_timer.start()
        self._invalidate_evaluator()
        self.busy_changed.emit()
        self.changed.emit()

    def cancel(self) -> None:
        """Cancel the sweep, and retain the results so far."""
        if self._job:
            self._job.cancel()

    def open_result(self, row_index: int) -> None:
        """Rerun the settings at `row_index` and show the Inspect page. A sweep result has no neighbours to display."""
        self._context.runner.start_run(self.rows[row_index].settings)
        self._context.show_page(INSPECT_PAGE)

    def _on_job_ended(self) -> None:
        self._job = None
        self._poll_timer.stop()
        self._request_evaluation()
        self.busy_changed.emit()

    def _poll_results(self) -> None:
        if self.sweep and not self._executor.is_busy and len(self.sweep.results) != len(self.rows):
            self._request_evaluation()

    def _invalidate_evaluator(self) -> None:
        self._is_evaluator_stale = True
        self._request_evaluation()

    def _request_evaluation(self) -> None:
        stream, costs = self.state.stream, self.state.costs
        if self.sweep is None or stream is None:
            return
        results, cached_evaluator = self.sweep.results, None if self._is_evaluator_stale else self.evaluator

        def evaluate_results(progress: Progress) -> tuple[SweepEvaluator, list[SweepRow]]:
            evaluator = cached_evaluator or SweepEvaluator(stream, costs)
            return evaluator, evaluator.evaluate_results(results, progress)

        self._executor.submit(evaluate_results, self._on_evaluated)

    def _on_evaluated(self, result: tuple[SweepEvaluator, list[SweepRow]]) -> None:
        (self.evaluator, self.rows), self._is_evaluator_stale = result, False
        self.changed.emit()

    def _reset_sweep(self) -> None:
        self.cancel()
        self._executor.cancel()
        self.sweep, self.evaluator, self.rows = None, None, []
        self.changed.emit()


class PaperSweepRunner(SweepRunner):
    """A `SweepRunner` for the paper's experiments."""

    methods: Sequence[PaperMethod] = ()
    """`settings`, grouped by method as in the paper."""
