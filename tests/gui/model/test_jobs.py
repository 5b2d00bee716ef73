import sqlite3
import sys
import threading
import warnings

import pytest

from nedviewer.gui.model.jobs import JobManager, LatestOnlyExecutor
from nedviewer.gui.model.precompile import COMPILING_MESSAGE
from nedviewer.readers.live.files import FileSource
from nedviewer.readers.live.multiplexer import LiveStreamReader
from tests.gui.driver import (
    click_widget,
    find_by_accessible_name,
    get_visible_text,
    press_shortcut,
    wait_until,
    wait_until_idle,
)
from tests.gui.review.helpers import MISS, select_story, show_review_stream


@pytest.fixture
def jobs():
    jobs = JobManager()
    yield jobs
    jobs.close()


def run_until_cancelled(progress):
    while True:
        progress.report(0.5, "Counting")
        threading.Event().wait(0.002)


def test_result_is_delivered_on_gui_thread(jobs):
    threads = []
    jobs.start(
        lambda _: threading.current_thread(), lambda worker: threads.extend([worker, threading.current_thread()])
    )
    wait_until(lambda: threads)
    assert threads[0] is not threads[1] is threading.main_thread()


def test_cancelled_job_calls_only_on_end(jobs):
    results = []
    jobs.start(lambda _: "result", results.append, on_end=lambda: results.append("end")).cancel()
    wait_until(lambda: results)
    assert results == ["end"]


def test_executor_delivers_only_latest_result(jobs):
    executor, results = LatestOnlyExecutor(jobs), []
    executor.submit(run_until_cancelled, results.append)
    for number in range(5):
        executor.submit(lambda _, number=number: number, results.append)
    wait_until(lambda: not jobs.active_jobs)
    assert results == [4]


def test_compiling_job_shows_status(empty_window):
    empty_window.jobs.start(lambda progress: progress.pause() or progress.report(0, COMPILING_MESSAGE))
    wait_until(lambda: COMPILING_MESSAGE in get_visible_text(empty_window))


def test_slow_job_shows_progress_and_is_cancellable(empty_window):
    job = empty_window.jobs.start(run_until_cancelled, label="Reading")
    wait_until(lambda: "Reading · Counting" in get_visible_text(empty_window))
    click_widget(find_by_accessible_name(empty_window, "Cancel"))
    wait_until_idle(empty_window)
    assert job.progress.is_cancelled
    assert "Counting" not in get_visible_text(empty_window)


def test_executor_is_busy_from_start_signal_to_end(jobs, qtbot):
    executor, results = LatestOnlyExecutor(jobs), []
    jobs.changed.connect(lambda: results.append(executor.is_busy))
    executor.submit(lambda _: None, lambda _: None)
    qtbot.waitUntil(lambda: not jobs.active_jobs)
    assert results == [True, False]


def emit_warning(*_, **__):
    warnings.warn("deprecated call", DeprecationWarning, stacklevel=1)


WORKER_FAILURES = [(emit_warning, "deprecated call"), (lambda *_: sys.exit(3), "SystemExit")]


@pytest.mark.parametrize(("task", "message"), WORKER_FAILURES)
def test_task_exception_ends_job_and_interrupts_wait(jobs, task, message):
    failures = []
    jobs.start(task, on_failure=failures.append)
    with pytest.raises(Exception, match=message):
        wait_until(lambda: False)
    assert (len(failures), jobs.active_jobs) == (1, [])


@pytest.mark.parametrize(("task", "message"), WORKER_FAILURES)
def test_source_thread_exception_ends_job(jobs, monkeypatch, tmp_path, task, message):
    (path := tmp_path / "news.jsonl").touch()
    monkeypatch.setattr(FileSource, "iter_batches", task)
    jobs.start(lambda progress: list(LiveStreamReader([str(path)]).iter_updates(progress)))
    with pytest.raises(Exception, match=message):
        wait_until(lambda: False)


def test_autosave_exception_does_not_block_on_close_dialog(empty_window, monkeypatch):
    monkeypatch.setattr(sqlite3, "connect", emit_warning)
    with pytest.raises(DeprecationWarning):
        show_review_stream(empty_window)
        wait_until(lambda: False)
    select_story(empty_window, MISS)
    monkeypatch.setattr(sqlite3, "connect", lambda *_, **__: 1 / 0)
    press_shortcut(empty_window, "unsure")
    assert not empty_window.close()
    with pytest.raises(ZeroDivisionError):
        wait_until_idle(empty_window)


def test_close_counts_abandoned_jobs(jobs, monkeypatch):
    monkeypatch.setattr("nedviewer.gui.model.jobs._CLOSE_TIMEOUT_SECONDS", 0.01)
    release = threading.Event()
    jobs.start(lambda _: release.wait())
    jobs.close()
    release.set()
    assert jobs.abandoned_count == 1


def test_executor_without_preemption_delivers_running_and_newest(jobs):
    release, results, busy_at_end = threading.Event(), [], []
    executor = LatestOnlyExecutor(jobs, preempt=False, on_end=lambda: busy_at_end.append(executor.is_busy))
    executor.submit(lambda _: release.wait() and "running", results.append)
    for name in ("superseded", "newest"):
        executor.submit(lambda _, name=name: name, results.append)
    release.set()
    wait_until(lambda: not executor.is_busy)
    assert (results, busy_at_end) == (["running", "newest"], [True, False])
