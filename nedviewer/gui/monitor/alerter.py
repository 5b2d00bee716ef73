"""Raises alerts for the stories that arrive, and summarises those since the last visit."""

import time
from collections.abc import Callable, Collection
from functools import partial

import numpy as np
from PySide6.QtCore import QObject

from nedviewer.events.grouper import group_run
from nedviewer.events.grouping import Partition
from nedviewer.gui.model.formatting import format_story_count
from nedviewer.gui.model.jobs import LatestOnlyExecutor, lower_thread_priority
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.monitor.desktop import DesktopNotifier
from nedviewer.gui.services.commands import EVENTS_PAGE
from nedviewer.gui.services.context import FeatureContext
from nedviewer.monitor.alerts import Alert, AlertKind, AlertTimes, find_alerts
from nedviewer.monitor.watchlist import WATCHLIST
from nedviewer.support.arrays import Ints
from nedviewer.support.formatting import pluralize
from nedviewer.support.progress import Progress
from nedviewer.workspace.events import GRANULARITY
from nedviewer.workspace.workspace import Workspace

_MAX_NOTIFICATIONS = 5  # For one batch, such as the night's stories. One more counts the rest.


class Alerter(QObject):
    """Checks each added story once the current run has scored it. `get_backlog_ids` may be called in a worker."""

    def __init__(self, context: FeatureContext, get_backlog_ids: Callable[[], Collection[str]]) -> None:
        super().__init__(context)
        self._context, self._state, self._get_backlog_ids = context, context.state, get_backlog_ids
        self._notifier = DesktopNotifier(context)
        self._executor = LatestOnlyExecutor(context.jobs, on_end=self._check_stories)
        self._unchecked_indices: Ints = np.zeros(0, np.int64)
        self._backlog_indices: Ints = np.zeros(0, np.int64)
        self._alert_times: AlertTimes = {}
        self._visit_range = range(0)
        self._state.stream_replaced.connect(self._reset_alerts)
        self._state.stream_extended.connect(self._add_stories)
        context.runner.progressed.connect(self._check_stories)

    def set_backlog(self, story_indices: Ints) -> None:
        """Raise no alert for `story_indices`, which are about to be added."""
        self._backlog_indices = story_indices

    def _reset_alerts(self) -> None:
        self._executor.cancel()
        self._unchecked_indices = self._backlog_indices = np.zeros(0, np.int64)
        self._alert_times = {}
        self._visit_range = range(self._context.marks.visit_start, len(self._state.workspace.stream))
        self._check_stories()

    def _add_stories(self, start: int) -> None:
        if not self._context.open_executor.is_busy:  # Otherwise the user is adding a file.
            new_indices = np.setdiff1d(np.arange(start, len(self._state.workspace.stream)), self._backlog_indices)
            self._unchecked_indices = np.append(self._unchecked_indices, new_indices)

    def _check_stories(self) -> None:
        state, workspace = self._state, self._state.workspace
        if self._executor.is_busy or state.run is None or self._context.runner.get_progress(state.run):
            return
        scored_count = len(state.run.scores)
        if self._visit_range and self._visit_range.stop <= scored_count:
            story_range, self._visit_range = self._visit_range, range(0)
            self._executor.submit(partial(_summarise_visit, workspace, story_range), self._show_visit_summary)
        elif checked_count := int(np.searchsorted(self._unchecked_indices, scored_count)):
            new_indices, self._unchecked_indices = np.split(self._unchecked_indices, [checked_count])
            # Reading an event ends its quiet period.
            unread_mask = self._context.marks.unread_mask
            alert_times = {index: value for index, value in self._alert_times.items() if unread_mask[index]}
            task = partial(self._find_alerts, workspace, state.threshold, new_indices, alert_times)
            self._executor.submit(task, self._send_alerts)

    def _find_alerts(
        self, workspace: Workspace, threshold: float, new_indices: Ints, alert_times: AlertTimes, progress: Progress
    ) -> tuple[list[Alert], AlertTimes]:
        assert workspace.current_run is not None
        stream, novelty, backlog_ids = workspace.stream, workspace.current_run.scores.novelty, self._get_backlog_ids()
        new_indices = new_indices[
            [story_id not in backlog_ids for story_id in stream.ids.take(new_indices).to_pylist()]
        ]
        partition, watchlist = _create_partition(workspace, progress), workspace.get_part(WATCHLIST)
        return find_alerts(stream, partition, novelty, threshold, new_indices, watchlist, alert_times, time.time())

    def _send_alerts(self, result: tuple[list[Alert], AlertTimes]) -> None:
        alerts, self._alert_times = result
        alerts.sort(key=lambda alert: (alert.kind is AlertKind.NEW_EVENT and not alert.matches, -alert.story_count))
        if omitted_count := len(alerts[_MAX_NOTIFICATIONS:]):
            title = pluralize(omitted_count, "more event")
            self._notifier.send_notification(title, "Marked as unread", self._context.marks.show_unread_events)
        for alert in reversed(alerts[:_MAX_NOTIFICATIONS]):  # The last one sent is on top.
            on_click = partial(self._show_event, self._state.workspace.corpus, alert.story_index)
            self._notifier.send_notification(alert.title, alert.summary, on_click)

    def _show_event(self, corpus: object, story_index: int) -> None:
        if corpus is self._state.workspace.corpus:  # A notification may outlive its workspace.
            self._context.show_page(EVENTS_PAGE)
            self._state.selection.select_story(story_index)

    def _show_visit_summary(self, text: str) -> None:
        self._context.show_notification(text, ("Show", self._context.marks.show_unread_events))


def _create_partition(workspace: Workspace, progress: Progress) -> Partition:
    assert workspace.current_run is not None
    precompile_kernels("events", progress)
    lower_thread_priority()
    grouping = group_run(workspace.current_run, workspace.stream, progress)
    return grouping.create_partition(workspace.get_part(GRANULARITY), workspace.review.event_edits)


def _summarise_visit(workspace: Workspace, story_range: range, progress: Progress) -> str:
    event_ids = _create_partition(workspace, progress).event_ids
    changed_events = np.unique(event_ids[story_range.start : story_range.stop])
    new_count = int(np.count_nonzero(changed_events >= story_range.start))
    members = np.flatnonzero(np.isin(event_ids, changed_events))
    match_mask = workspace.get_part(WATCHLIST).match_stories(workspace.stream, members)
    watched_count = len(np.unique(event_ids[members[match_mask]]))
    text = f"Since your last visit: {format_story_count(len(story_range))}, {pluralize(new_count, 'new event')}"
    if grown_count := len(changed_events) - new_count:
        text += f", {grown_count:,} that grew"
    return text + (f"; {watched_count:,} watched." if watched_count else ".")
