"""Scores runs in background jobs, and passes their scores to the application state."""

from PySide6.QtCore import QObject, QTimer, Signal

from nedviewer.gui.model.jobs import Job, JobManager, lower_thread_priority
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.model.state import AppState
from nedviewer.runs.run import Run, find_identical_run
from nedviewer.runs.settings import Settings
from nedviewer.support.concurrency import gui_priority
from nedviewer.support.errors import InputError
from nedviewer.support.process_tuning import trim_heap
from nedviewer.support.progress import Progress

_MAX_CACHED_DETECTORS = 2  # Less recently used runs release their detector, which is rebuilt on access.
_POLL_MS = 200  # Scores are polled, since a signal per batch could flood the event queue.
# Redrawing competes with the detector for CPU, so the poll interval grows with the stream's length.
_STORIES_PER_MS, _MAX_EXTRA_POLL_MS = 200, 1000


class RunError(InputError):
    """The input error that stopped a run. Its notification is dismissed when another run starts."""


class RunController(QObject):
    """Starts, pauses, resumes and cancels the runs of `state`, each in one of `jobs`."""

    started = Signal()
    progressed = Signal()  # on each poll, and when a run starts, pauses or ends
    ended = Signal(object)  # a run of `state.runs` that finished, failed or was cancelled

    def __init__(self, state: AppState, jobs: JobManager, parent: QObject) -> None:
        super().__init__(parent)
        self._state = state
        self._jobs = jobs
        self._active_jobs: dict[Run, Job] = {}
        self._requested_runs: set[Run] = set()
        self._recent_runs: list[Run] = []
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll_scores)
        state.runs_changed.connect(self._cancel_removed_runs)
        state.run_changed.connect(self._release_unused_detectors)
        state.stream_extended.connect(self._resume_up_to_date_runs)

    def get_progress(self, run: Run | None) -> Progress | None:
        """Return the progress of `run` if it is running or paused, and otherwise None."""
        return self._active_jobs[run].progress if run in self._active_jobs and run in self._requested_runs else None

    def start_run(self, settings: Settings, *, select: bool = True) -> Run:
        """Start and return a run with `settings`, which becomes the current run if `select`.

        Runs are deterministic, so an existing run with equal settings is resumed instead.
        """
        self.started.emit()
        run = find_identical_run(self._state.runs, settings)
        if run is None:
            run = Run(settings, self._state.workspace.corpus)
            self._state.add_run(run, select=select)
        elif select:
            self._state.set_run(run)
        self.resume_run(run)
        return run

    def resume_run(self, run: Run) -> None:
        """Score the remaining stories of `run`, which must be in `state.runs`."""
        if run in self._active_jobs:
            self._requested_runs.add(run)
            self._active_jobs[run].progress.resume()
        elif not run.is_finished:
            self._requested_runs.add(run)
            self._active_jobs[run] = self._jobs.start(
                lambda progress: _score_run(run, progress),
                on_failure=lambda error: self._on_run_failed(run, error),
                on_end=lambda: self._on_job_ended(run),
            )
            self._timer.start(_POLL_MS + min(len(run.corpus) // _STORIES_PER_MS, _MAX_EXTRA_POLL_MS))
        self.progressed.emit()

    def pause_run(self, run: Run) -> None:
        """Pause `run`, if it is in progress."""
        if progress := self.get_progress(run):
            progress.pause()
            self.progressed.emit()

    def cancel_run(self, run: Run) -> None:
        """Stop `run`, retaining its scores so far."""
        self._requested_runs.discard(run)
        if run in self._active_jobs:
            self._active_jobs[run].cancel()
            self.progressed.emit()

    def _poll_scores(self) -> None:
        self._state.refresh_scores()
        self.progressed.emit()

    def _on_run_failed(self, run: Run, error: Exception) -> None:
        self._requested_runs.discard(run)
        if isinstance(error, InputError):
            error = RunError(error.message)
        self._jobs.failed.emit(error)

    def _on_job_ended(self, run: Run) -> None:
        del self._active_jobs[run]
        if run in self._requested_runs and not run.is_finished:  # It was extended or resumed while its job was ending.
            self.resume_run(run)
            return
        self._requested_runs.discard(run)
        if not self._active_jobs:
            self._timer.stop()
        if run in self._state.runs and not len(run.scores):
            self._state.remove_run(run)
        self._poll_scores()
        if run in self._state.runs:
            self.ended.emit(run)

    def _cancel_removed_runs(self) -> None:
        for run in self._active_jobs.keys() - set(self._state.runs):
            self.cancel_run(run)
        self._recent_runs = [run for run in self._recent_runs if run in self._state.runs]

    def _release_unused_detectors(self) -> None:
        if current_run := self._state.run:
            self._recent_runs = list(dict.fromkeys([current_run, *self._recent_runs]))[:_MAX_CACHED_DETECTORS]
        for run in self._state.runs:
            if run not in self._recent_runs and run not in self._active_jobs:
                run.release_detector()

    def _resume_up_to_date_runs(self, first_new_index: int) -> None:
        for run in self._state.runs:
            if run not in self._active_jobs and len(run.scores) == first_new_index:
                self.resume_run(run)


def _score_run(run: Run, progress: Progress) -> None:
    precompile_kernels(run.settings.detector, progress)
    lower_thread_priority()
    gui_priority.wait()
    if not len(run.scores):
        trim_heap()
    run.score_remaining(progress)
