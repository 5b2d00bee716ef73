"""Background jobs, whose results and errors are delivered on the GUI thread."""

import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from nedviewer.support.concurrency import to_exception
from nedviewer.support.errors import Cancelled
from nedviewer.support.progress import Progress

_CLOSE_TIMEOUT_SECONDS = 2.0
_NICENESS = 8


def lower_thread_priority() -> None:
    """Lower the scheduling priority of the calling thread and of the threads that it starts, on Linux only."""
    if sys.platform == "linux":  # Elsewhere it would apply to the whole process.
        os.nice(_NICENESS)


class Job:
    """One task in its own thread, created by `JobManager.start`. Pause and resume it through `progress`."""

    def __init__(
        self,
        on_done: Callable[[Any], object] | None,
        on_failure: Callable[[Exception], object],
        on_end: Callable[[], object] | None,
        label: str,
    ) -> None:
        self.progress = Progress()
        self.label = label
        self.start_time = time.monotonic()
        self._callbacks = [(on_done, on_failure, on_end)]

    def cancel(self) -> None:
        """Cancel the task. No result or error is delivered afterwards, even if the task has already ended."""
        self.progress.cancel()

    def deliver_result(self, result: object, error: Exception | None) -> None:
        """Pass `result` or `error` to its callback unless the job is cancelled, then call `on_end`."""
        on_done, on_failure, on_end = self._callbacks.pop()
        try:
            if self.progress.is_cancelled or isinstance(error, Cancelled):
                return
            if error is not None:
                on_failure(error)
            elif on_done:
                on_done(result)
        finally:
            if on_end:
                on_end()


class JobManager(QObject):
    """Starts and tracks all of a window's background jobs."""

    changed = Signal()  # a job started or ended
    failed = Signal(object)  # the exception of a job with no `on_failure`
    _job_ended = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._threads: dict[Job, threading.Thread] = {}
        self._results: list[tuple[Job, object, Exception | None]] = []
        self._is_closed = False
        self.abandoned_count = 0
        """The number of jobs whose threads were still running when `close` timed out."""
        self._job_ended.connect(self._deliver_next_result, Qt.ConnectionType.QueuedConnection)

    @property
    def active_jobs(self) -> list[Job]:
        return list(self._threads)

    def start[Result](
        self,
        task: Callable[[Progress], Result],
        on_done: Callable[[Result], object] | None = None,
        on_failure: Callable[[Exception], object] | None = None,
        *,
        on_end: Callable[[], object] | None = None,
        label: str = "",
    ) -> Job:
        """Run `task`, which must not use Qt, in a new thread, and return its job.

        The GUI thread calls `on_done` with the result or `on_failure` with the exception, and then always `on_end`. A
        job with a `label`, such as "Reading news.csv", is displayed with its progress and a cancel button.
        """
        job = Job(on_done, on_failure or self.failed.emit, on_end, label)
        if self._is_closed:
            return job
        self._threads[job] = threading.Thread(target=self._run_task, args=(job, task), name="job", daemon=True)
        self._threads[job].start()
        self.changed.emit()
        return job

    def close(self) -> None:
        """Cancel all jobs and wait for them. Those still running at the timeout are counted in `abandoned_count`."""
        self._is_closed = True
        for job in self._threads:
            job.cancel()
        deadline = time.monotonic() + _CLOSE_TIMEOUT_SECONDS
        for thread in self._threads.values():
            thread.join(max(0.0, deadline - time.monotonic()))
        self.abandoned_count += sum(thread.is_alive() for thread in self._threads.values())
        self._threads.clear()
        self._results.clear()

    def _run_task(self, job: Job, task: Callable[[Progress], object]) -> None:
        try:
            if job.label:
                lower_thread_priority()
            self._results.append((job, task(job.progress), None))
        except BaseException as error:
            self._results.append((job, None, to_exception(error)))
        if not self._is_closed:
            self._job_ended.emit()

    def _deliver_next_result(self) -> None:
        if self._is_closed:
            return
        job, result, error = self._results.pop(0)
        self._threads.pop(job).join()
        try:
            job.deliver_result(result, error)
        finally:
            self.changed.emit()


class LatestOnlyExecutor:
    """Runs one task at a time in `jobs`, and queues only the newest request.

    A request cancels the running task unless `preempt` is False, which delivers intermediate results during a drag or
    a replay. `label` is the jobs' default label. `on_end` is called after each job.
    """

    def __init__(
        self, jobs: JobManager, label: str = "", *, preempt: bool = True, on_end: Callable[[], object] | None = None
    ) -> None:
        self._jobs, self._label, self._preempt, self._on_end = jobs, label, preempt, on_end
        self._job: Job | None = None
        self._pending_start: Callable[[], Job] | None = None

    @property
    def is_busy(self) -> bool:
        return self._job is not None or self._pending_start is not None

    @property
    def has_pending_result(self) -> bool:
        """Whether a request that is not cancelled is queued or running."""
        return self._pending_start is not None or (self._job is not None and not self._job.progress.is_cancelled)

    def submit[Result](
        self,
        task: Callable[[Progress], Result],
        on_done: Callable[[Result], object],
        on_failure: Callable[[Exception], object] | None = None,
        label: str = "",
    ) -> None:
        """Replace any queued request with `task`. See `JobManager.start` for `on_done`, `on_failure` and `label`."""
        if self._preempt:
            self.cancel()
        self._pending_start = lambda: self._jobs.start(
            task, on_done, on_failure, on_end=self._on_job_ended, label=label or self._label
        )
        if self._job is None:
            self._start_pending()

    def cancel(self) -> None:
        """Discard the queued request and cancel the running job."""
        self._pending_start = None
        if self._job:
            self._job.cancel()

    def _on_job_ended(self) -> None:
        self._start_pending()
        if self._on_end:
            self._on_end()

    def _start_pending(self) -> None:
        self._job = self._pending_start() if self._pending_start else None
        self._pending_start = None  # Cleared last, so that `is_busy` is True while `JobManager.changed` is emitted.
