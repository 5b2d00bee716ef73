"""Alerts without a window: raised once for each update, and queued in the workspace until a webhook accepts them."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.events.grouper import group_run
from nedviewer.monitor.alerts import find_alerts
from nedviewer.monitor.history import ScoredUpdate, WarningCallback
from nedviewer.monitor.shared import SharedRecords
from nedviewer.support.errors import InputError, WriteError
from nedviewer.support.formatting import pluralize
from nedviewer.workspace.events import GRANULARITY
from nedviewer.workspace.locking import get_lock_path, hold_update_lock
from nedviewer.workspace.reader import translate_parse_errors

_LOG_NAME, _QUEUE_NAME = "alert_log", "webhook_queue"
_RETRY_SECONDS = 60


def raise_alerts(
    records: SharedRecords, update: ScoredUpdate, on_alert: Callable[[dict[str, Any]], object], is_queued: bool
) -> None:
    """Pass the JSON of each alert of `update` to `on_alert`, and add it to the webhook's queue if `is_queued`.

    The caller holds the update lock. Stories that an earlier call checked raise none, nor do a workspace's first.
    """
    workspace, scores = update.workspace, update.run.scores
    with translate_parse_errors(records.path):
        log = records.read_record(_LOG_NAME) or {"checked": 0, "times": []}
        start, alert_times = (
            max(update.start, int(log["checked"])),
            {int(key): float(value) for key, value in log["times"]},
        )
    if not update.start or start >= len(scores):
        return
    stream, state = workspace.stream, records.read_state().merge_parts(workspace)
    new_mask = [story_id not in state.backlog_ids for story_id in stream.ids[start : len(scores)].to_pylist()]
    partition = group_run(update.run, stream).create_partition(
        workspace.get_part(GRANULARITY), workspace.review.event_edits
    )
    if (threshold := update.threshold) is None:
        threshold = RunEvaluation(
            workspace.corrected_stream, scores, workspace.costs, workspace.weighting, update.run.detector_threshold
        ).default_threshold
    alerts, alert_times = find_alerts(
        stream,
        partition,
        scores.novelty,
        threshold,
        start + np.flatnonzero(new_mask),
        state.watchlist,
        alert_times,
        time.time(),
    )
    values = [alert.to_json(stream) for alert in alerts]
    for value in values:
        on_alert(value)
    changes: dict[str, object] = {_LOG_NAME: {"checked": len(scores), "times": list(alert_times.items())}}
    if is_queued and values:
        changes[_QUEUE_NAME] = [*_read_queue(records), *values]
    records.write_records(changes)


def _read_queue(records: SharedRecords) -> list[dict[str, Any]]:
    with translate_parse_errors(records.path):
        return [dict(alert) for alert in records.read_record(_QUEUE_NAME) or ()]


class WebhookSender:
    """Posts the queued alerts of the workspace at `path` to `url`, in order. `on_warning` is told of failures."""

    def __init__(self, path: Path, url: str, on_warning: WarningCallback) -> None:
        self._path, self._url, self._on_warning = path, url, on_warning
        self._wake_event, self._stop_event = threading.Event(), threading.Event()
        self._retry_seconds: float = _RETRY_SECONDS

    def send_queue(self) -> None:
        """Post and remove each queued alert. Raises `WriteError` at the first that may be accepted later."""
        from nedviewer.monitor.webhook import WebhookError, post_alert

        # One sender at a time, or two processes would post the same alert.
        sender_lock = filelock.FileLock(get_lock_path(self._path).with_suffix(".webhook"))
        with sender_lock, closing(SharedRecords(self._path)) as records, translate_parse_errors(self._path):
            while not self._stop_event.is_set() and (queue := _read_queue(records)):
                try:
                    post_alert(self._url, queue[0])
                except WebhookError as error:
                    if not error.is_rejected:
                        self._retry_seconds = max(error.retry_after_seconds, _RETRY_SECONDS)
                        raise WriteError(f"{error}; {pluralize(len(queue), 'alert')} kept to send later") from None
                    self._on_warning(f"{error}; dropped the alert {queue[0]['id']}")
                with hold_update_lock(self._path):
                    records.write_records({_QUEUE_NAME: _read_queue(records)[1:]})

    def request_sending(self) -> None:
        """Wake the thread of `send_in_background`, if any."""
        self._wake_event.set()

    @contextmanager
    def send_in_background(self) -> Iterator[None]:
        """Send in a thread for the duration, so that a slow webhook does not delay scoring."""
        thread = threading.Thread(target=self._run_sender, name="webhook", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stop_event.set()
            self._wake_event.set()
            thread.join()
            self._stop_event.clear()

    def _run_sender(self) -> None:
        previous_message = ""
        while not self._stop_event.is_set():
            self._wake_event.clear()
            try:
                self.send_queue()
            except InputError as error:
                if str(error) != previous_message:
                    self._on_warning(previous_message := str(error))
                self._stop_event.wait(self._retry_seconds)
            else:
                self._wake_event.wait()
