"""The detected events of the current run, at its granularity and within the shared filters."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from nedviewer.events.grouper import get_grouper
from nedviewer.events.grouping import Partition
from nedviewer.events.listing import EventListing
from nedviewer.events.summary import EventSummariser, EventTable
from nedviewer.gui.model.jobs import JobManager, LatestOnlyExecutor
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.model.state import AppState
from nedviewer.support.arrays import Array
from nedviewer.support.progress import Progress
from nedviewer.workspace.events import GRANULARITY, GROUPER_STATE, load_grouping


class DetectedEventsModel(QObject):
    """Stories are grouped in a worker, and only on `request_grouping`. The rest is computed on access, and cached."""

    changed = Signal()  # `table` is stale; emitted on every frame of a granularity drag
    grouping_changed = Signal()  # `table` is stale because of new stories or another run

    def __init__(self, state: AppState, jobs: JobManager, parent: QObject) -> None:
        super().__init__(parent)
        self._state = state
        self._executor = LatestOnlyExecutor(jobs, preempt=False)
        self._requested_count = 0
        self._summariser: EventSummariser | None = None
        self._table: EventTable | None = None
        self.listing: EventListing | None = None
        """The events that the Events page lists, for exports."""
        state.run_changed.connect(self._reset_grouping)
        for signal in (state.replay_position_changed, state.review_changed, state.filters.changed):
            signal.connect(self._invalidate_table)

    @property
    def granularity(self) -> float:
        return self._state.workspace.get_part(GRANULARITY)

    @property
    def table(self) -> EventTable | None:
        """The events up to the replay position, or None before the first stories are grouped."""
        state, summariser = self._state, self._summariser
        if self._table is None and summariser:
            grouping = summariser.grouping.get_prefix(state.replay_position or len(summariser.grouping))
            partition = grouping.create_partition(self.granularity, state.review.event_edits)
            self._table = summariser.summarise_events(partition, state.filters.mask)
        return self._table

    @property
    def partition(self) -> Partition | None:
        return None if self.table is None else self.table.partition

    @property
    def selected_story(self) -> int | None:
        """The selected story's index if it is grouped, and otherwise None."""
        story_index = self._state.selection.story_index
        return story_index if story_index is not None and story_index < len(self.partition or ()) else None

    @property
    def selected_event(self) -> int | None:
        """The id of the event of `selected_story`."""
        partition, story_index = self.partition, self.selected_story
        return None if partition is None or story_index is None else int(partition.event_ids[story_index])

    def request_grouping(self) -> None:
        """Group the stories that the current run has scored since the last request, if any."""
        run, workspace = self._state.run, self._state.workspace
        if run is None or len(run.scores) == self._requested_count:
            return

        def group_stories(progress: Progress) -> tuple[EventSummariser, dict[str, Array] | None]:
            precompile_kernels("events", progress)
            summariser = EventSummariser(workspace.stream, grouping := load_grouping(workspace, run, progress))
            # The first call of each kernel loads it, which would otherwise block the GUI thread.
            partition = grouping.create_partition()
            EventListing(summariser.summarise_events(partition), np.zeros(1, np.int64)).get_summary(0)
            summariser.describe_stories(partition, 0)
            stored_count = len(workspace.get_part(GROUPER_STATE, run).get("parents", ()))
            is_stale = stored_count < len(grouping) == len(workspace.stream)
            return summariser, get_grouper(run).get_state() if is_stale else None

        def on_result(result: tuple[EventSummariser, dict[str, Array] | None]) -> None:
            summariser, grouper_state = result
            if grouper_state:
                self._state.set_part(GROUPER_STATE, grouper_state, run)
            self._set_summariser(summariser)

        self._requested_count = len(run.scores)
        self._executor.submit(group_stories, on_result)

    def set_granularity(self, granularity: float) -> None:
        """Set `granularity`. It is fast enough for every frame of a drag."""
        if granularity != self.granularity:
            self._state.set_part(GRANULARITY, granularity)
            self._invalidate_table()

    def _reset_grouping(self) -> None:
        self._executor.cancel()
        self._requested_count, self.listing = 0, None
        self._set_summariser(None)

    def _set_summariser(self, summariser: EventSummariser | None) -> None:
        self._summariser = summariser
        self._invalidate_table()
        self.grouping_changed.emit()

    def _invalidate_table(self) -> None:
        self._table = None
        self.changed.emit()
