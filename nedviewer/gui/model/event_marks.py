"""Which stories are unread and which are watched. An event is either if any of its stories is."""

from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QObject, Signal

from nedviewer.gui.model.jobs import JobManager, LatestOnlyExecutor
from nedviewer.gui.model.state import AppState
from nedviewer.monitor.watchlist import WATCHLIST, Watchlist
from nedviewer.support.arrays import Ints, Mask
from nedviewer.workspace.parts import PartData, StoredPart


@dataclass(frozen=True, eq=False)
class ReadMarks:
    """`story_count` is the stream's length when a window last displayed it, or None if none has."""

    story_count: int | None = None
    unread_indices: Ints = field(default_factory=lambda: np.zeros(0, np.int64))


def _deserialize_marks(data: PartData) -> ReadMarks:
    indices = np.asarray(data["unread"], np.int64).ravel()
    return ReadMarks(max(int(data["stories"]), 0), indices[indices >= 0])


READ_MARKS = StoredPart(
    "read_marks",
    ReadMarks(),
    lambda marks: {"stories": marks.story_count, "unread": marks.unread_indices},
    _deserialize_marks,
    is_user_work=False,
)


class EventMarksModel(QObject):
    """A story is unread if it was added after the workspace was first opened, until its event is selected."""

    changed = Signal()
    unread_list_requested = Signal()
    watchlist_editor_requested = Signal()

    def __init__(self, state: AppState, jobs: JobManager, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._executor = state, LatestOnlyExecutor(jobs, on_end=self._match_new_stories)
        self._watchlist = Watchlist()
        self.unread_mask: Mask = np.zeros(0, bool)
        """Shape (stories,)."""
        self.watched_mask: Mask = np.zeros(0, bool)
        """For the stories that a worker has matched so far; empty if the watchlist is."""
        self.visit_start = 0
        """The index of the first story that was added since the last visit."""
        state.stream_replaced.connect(self._load_marks)
        state.stream_extended.connect(self._add_unread_stories)
        state.part_changed.connect(self._match_new_stories)

    def mark_read(self, story_indices: Ints | slice) -> None:
        """Mark `story_indices` as read."""
        if self.unread_mask[story_indices].any():
            self.unread_mask[story_indices] = False
            self._store_marks()

    def show_unread_events(self) -> None:
        """Ask the Events page to list the unread events."""
        self.unread_list_requested.emit()

    def is_event_listed(self, members: Ints) -> bool:
        """Return whether the watchlist names the event with the stories `members`, apart from terms and sources."""
        story_indices = self._watchlist.story_indices
        return len(story_indices) > 0 and bool(np.isin(story_indices, members).any())

    def toggle_watched_event(self, members: Ints) -> None:
        """Add the event with the stories `members` to the watchlist, or remove it."""
        indices = set(self._watchlist.story_indices)
        indices = indices.difference(members.tolist()) if self.is_event_listed(members) else {*indices, int(members[0])}
        self._state.set_part(WATCHLIST, self._watchlist.replace_entries(story_indices=indices))

    def _load_marks(self) -> None:
        marks, story_count = self._state.workspace.get_part(READ_MARKS), len(self._state.workspace.stream)
        self.visit_start = story_count if marks.story_count is None else min(marks.story_count, story_count)
        self.unread_mask = np.arange(story_count) >= self.visit_start
        self.unread_mask[marks.unread_indices[marks.unread_indices < story_count]] = True
        self._executor.cancel()
        self.watched_mask = np.zeros(0, bool)
        if marks.story_count != story_count:
            self._store_marks()
        self._match_new_stories()

    def _add_unread_stories(self) -> None:
        new_count = len(self._state.workspace.stream) - len(self.unread_mask)
        self.unread_mask = np.append(self.unread_mask, np.ones(new_count, bool))
        self._store_marks()

    def _store_marks(self) -> None:
        self._state.set_part(READ_MARKS, ReadMarks(len(self.unread_mask), np.flatnonzero(self.unread_mask)))
        self.changed.emit()

    def _match_new_stories(self) -> None:
        stream, watchlist = self._state.workspace.stream, self._state.workspace.get_part(WATCHLIST)
        if watchlist is not self._watchlist:
            self._executor.cancel()
            self._watchlist, self.watched_mask = watchlist, np.zeros(0, bool)
            self.changed.emit()
        if watchlist and len(self.watched_mask) < len(stream) and not self._executor.is_busy:
            indices = np.arange(len(self.watched_mask), len(stream))
            self._executor.submit(
                lambda _: watchlist.match_stories(stream, indices),
                self._append_matches,
                lambda error: self._on_match_failed(error, len(indices)),
            )

    def _append_matches(self, match_mask: Mask) -> None:
        self.watched_mask = np.append(self.watched_mask, match_mask)
        self.changed.emit()

    def _on_match_failed(self, error: Exception, story_count: int) -> None:
        self._append_matches(np.zeros(story_count, bool))  # Otherwise the same stories would be matched forever.
        raise error
