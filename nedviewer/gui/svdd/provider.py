"""On-demand background computation for the SVDD views."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.services.context import FeatureContext
from nedviewer.runs.run import Run
from nedviewer.support.progress import Progress

BALL_TAB, HISTORY_TAB = "Ball", "Ball over time"  # tab titles
NO_BALL_PLACEHOLDER = "This detector keeps no ball", "Run SVDD or the SVDD mixture to see the ball that each story met."


def has_balls(run: Run | None) -> bool:
    """Return whether `run` is of a detector with support vectors."""
    return run is not None and run.settings.detector_type.has_support_vectors


class SvddResultProvider[Result](QObject):
    """Caches `compute(run, get_key())`. Requests do not preempt each other, so views update during a fast replay."""

    changed = Signal()

    def __init__(
        self, context: FeatureContext, get_key: Callable[[], int | None], compute: Callable[[Run, int], Result]
    ) -> None:
        super().__init__(state := context.state)
        self._state, self._get_key, self._compute = state, get_key, compute
        self._requested_key: int | None = None
        self._result: Result | None = None
        self._executor = LatestOnlyExecutor(context.jobs, preempt=False, on_end=self.changed.emit)
        state.run_changed.connect(self._reset_result)
        for signal in (state.selection.changed, state.evaluation_changed):
            signal.connect(self.changed)

    @property
    def is_busy(self) -> bool:
        return self._executor.is_busy

    def request_result(self) -> Result | None:
        """Return the cached result, if any. If it is stale, schedule an update, after which `changed` is emitted."""
        run, key = self._state.run, self._get_key()
        if run is None or key is None or not has_balls(run):
            self._requested_key = self._result = None
        elif key != self._requested_key:

            def compute_result(progress: Progress) -> Result:
                precompile_kernels(run.settings.detector, progress)
                return self._compute(run, key)

            self._requested_key = key
            self._executor.submit(compute_result, self._on_result)
        return self._result

    def _on_result(self, result: Result) -> None:
        self._result = result

    def _reset_result(self) -> None:
        self._requested_key = self._result = None
        self._executor.cancel()
        self.changed.emit()
