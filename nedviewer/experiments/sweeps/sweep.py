"""Scheduling of a sweep's settings."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

from nedviewer.experiments.sweeps.checkpoints import CheckpointStore
from nedviewer.experiments.sweeps.dask_executor import NotifyCallback, connect_to_cluster
from nedviewer.experiments.sweeps.worker import SubmitTask, SweepResult, SweepTask, SweepWorker, create_tasks
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stories
from nedviewer.support.concurrency import get_cpu_count
from nedviewer.support.errors import InputError, LimitError, Message
from nedviewer.support.progress import Progress

MAX_SCORE_COUNT = 200_000_000
_POLL_SECONDS = 0.1
# Total over all threads. Each thread holds an index, so this bounds the memory on many cores.
_MAX_CONCURRENT_STORIES = 2_000_000


class Sweep:
    """Scores `stories` under each of `settings_list`. One thread calls `run_remaining`; any may read `results`."""

    def __init__(self, stories: Stories, settings_list: Sequence[Settings]) -> None:
        self.stories = stories
        self.settings_list = list(dict.fromkeys(settings_list))
        self._results: dict[Settings, SweepResult] = {}
        if len(stories) * len(self.settings_list) > MAX_SCORE_COUNT:
            raise LimitError(
                f"{len(self.settings_list):,} settings are too many for {len(stories):,} stories: "
                f"one sweep can hold {MAX_SCORE_COUNT // len(stories):,}"
            )

    @property
    def results(self) -> list[SweepResult]:
        """The results so far, including failures, in the order of `settings_list`."""
        return [result for settings in self.settings_list if (result := self._results.get(settings))]

    @property
    def remaining(self) -> list[Settings]:
        """The settings that have not run, or have failed."""
        return [
            settings for settings in self.settings_list if not (result := self._results.get(settings)) or result.error
        ]

    @property
    def failure_message(self) -> str:
        """A sentence about the failed settings, or "" if there are none."""
        if not (failed := [result for result in self.results if result.error]):
            return ""
        example = t"{failed[0].settings.name}: {failed[0].error}"
        return Message(t"{len(failed):,} of {len(self.settings_list):,} settings failed, such as {example}")

    def raise_if_all_failed(self) -> None:
        """Raise the first result's error if no setting succeeded."""
        if len(self.remaining) == len(self.settings_list):
            raise self.results[0].error_type(self.results[0].error)

    def reuse_results(self, previous: Sweep) -> None:
        """Copy the matching results of `previous`, except those that depend on a file, which may have changed."""
        if previous.stories is self.stories:
            reusable = {settings for settings in self.settings_list if not settings.files}
            self._results |= {result.settings: result for result in previous.results if result.settings in reusable}

    def run_remaining(
        self, progress: Progress | None = None, scheduler: str = "", notify: NotifyCallback = lambda _: None
    ) -> Sweep:
        """Run the remaining settings on local threads or on the Dask cluster at `scheduler`, and return self.

        `progress` receives the completed fraction, and `notify` receives status messages.
        """
        progress = progress or Progress()
        checkpoints = CheckpointStore(self.stories, self.settings_list)
        pending = self.remaining
        for settings in pending:
            self._results.pop(settings, None)
            if stored := checkpoints.load_result(settings):
                self._results[settings] = stored
        if resumed_count := len(pending) - len(self.remaining):
            notify(f"Resuming: {resumed_count:,} of {len(self.settings_list):,} settings were done before.")
        executor = (
            connect_to_cluster(self.stories, scheduler, notify) if scheduler else _start_thread_pool(self.stories)
        )
        with executor as submit, closing(self._run_tasks(create_tasks(self.remaining), submit, progress)) as results:
            for result in results:
                self._results[result.settings] = result
                if not result.error:
                    checkpoints.save_result(result)
        if not self.remaining:
            checkpoints.clear()
        return self

    def _run_tasks(self, tasks: list[SweepTask], submit: SubmitTask, progress: Progress) -> Generator[SweepResult]:
        finished: SimpleQueue[Any] = SimpleQueue()
        running: dict[Any, tuple[SweepTask, Progress]] = {}
        try:
            for task in tasks:
                progress.raise_if_cancelled()
                task_progress = Progress()
                try:
                    future = submit(task, task_progress)
                except InputError as error:
                    yield from (SweepResult.from_error(settings, error) for settings in task.result_settings)
                    continue
                running[future] = task, task_progress
                future.add_done_callback(finished.put)
            while running:
                done_count, total_count = len(self._results), len(self.settings_list)
                partial_count = sum(
                    task_progress.fraction * len(task.result_settings) for task, task_progress in running.values()
                )
                progress.report(
                    (done_count + partial_count) / total_count, f"{done_count:,} of {total_count:,} settings"
                )
                with suppress(Empty):
                    future = finished.get(timeout=_POLL_SECONDS)
                    yield from _collect_results(future, running.pop(future)[0])
        finally:
            for _, task_progress in running.values():
                task_progress.cancel()


def _collect_results(future: Any, task: SweepTask) -> list[SweepResult]:
    """Return the results of `future`. An exception in the detector or the worker fails only `task`."""
    try:
        return future.result()
    except CancelledError:  # Raised only when the scheduler is lost.
        raise
    except Exception as error:
        return [SweepResult.from_error(settings, error) for settings in task.result_settings]


@contextmanager
def _start_thread_pool(stories: Stories) -> Iterator[SubmitTask]:
    """Yield a submit function. Threads suffice, since the kernels release the GIL, and they share the vectors."""
    worker = SweepWorker(stories)
    pool = ThreadPoolExecutor(min(get_cpu_count(), max(1, _MAX_CONCURRENT_STORIES // max(1, len(stories)))))
    try:
        yield lambda task, progress: pool.submit(worker.run_task, task, progress)
    finally:
        pool.shutdown(cancel_futures=True)
