"""On-demand background analysis of the current run's errors."""

import time
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from nedviewer.diagnostics.breakdown import ErrorBreakdown
from nedviewer.diagnostics.causes import CauseAnalysis
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.services.context import FeatureContext
from nedviewer.runs.run import Run
from nedviewer.support.progress import Progress

BY_CAUSE = "Cause"
GROUPINGS = BY_CAUSE, "Source", "Category", "Length"
_COOLDOWN_FACTOR = 4  # Idle time per second of analysis during a run, to leave the CPU to the detector.
_MAX_COOLDOWN_SECONDS = 2.0


@dataclass(frozen=True)
class ErrorAnalysis:
    """The causes of a run's errors, and a breakdown for each of `GROUPINGS`."""

    causes: CauseAnalysis
    breakdowns: dict[str, ErrorBreakdown]


class ErrorAnalysisLoader(QObject):
    """Computes and caches the `ErrorAnalysis` of the current run, with a rate limit while scores arrive."""

    changed = Signal()

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context)
        self._state = context.state
        self._analysis: ErrorAnalysis | None = None
        self._executor = LatestOnlyExecutor(context.jobs, on_end=self.changed.emit)
        self._requested_evaluation: RunEvaluation | None = None
        self._cooldown_timer = QTimer(self, singleShot=True)
        self._cooldown_timer.timeout.connect(self.changed)
        context.state.run_changed.connect(self._reset_analysis)

    def request_analysis(self) -> ErrorAnalysis | None:
        """Return the cached analysis, if any. If it is stale, schedule an update, after which `changed` is emitted."""
        run, evaluation = self._state.run, self._state.evaluation
        if run is None or evaluation is None:
            return None
        is_relabelled = (
            self._requested_evaluation is None
            or self._requested_evaluation.stream.events is not evaluation.stream.events
        )
        if (
            evaluation is not self._requested_evaluation
            and not self._executor.is_busy
            and (is_relabelled or not self._cooldown_timer.isActive())
        ):
            self._requested_evaluation = evaluation
            self._executor.submit(
                partial(_analyse_errors, run, evaluation, self._analysis), partial(self._on_result, time.monotonic())
            )
        return self._analysis

    def _on_result(self, start_time: float, analysis: ErrorAnalysis) -> None:
        self._analysis = analysis
        cooldown_seconds = min(_COOLDOWN_FACTOR * (time.monotonic() - start_time), _MAX_COOLDOWN_SECONDS)
        if self._state.evaluation is not self._requested_evaluation:
            self._cooldown_timer.start(round(1000 * cooldown_seconds))

    def _reset_analysis(self) -> None:
        self._analysis = self._requested_evaluation = None
        self._executor.cancel()


def _analyse_errors(
    run: Run, evaluation: RunEvaluation, previous: ErrorAnalysis | None, progress: Progress
) -> ErrorAnalysis:
    precompile_kernels("causes", progress)
    causes = CauseAnalysis(run, evaluation, progress, previous.causes if previous else None)
    breakdowns = (
        ErrorBreakdown.group_by_cause(causes),
        ErrorBreakdown.group_by_source(evaluation),
        ErrorBreakdown.group_by_category(evaluation),
        ErrorBreakdown.group_by_length(evaluation, causes.lengths),
    )
    return ErrorAnalysis(causes, dict(zip(GROUPINGS, breakdowns, strict=True)))
