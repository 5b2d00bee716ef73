"""The selected story, its history, and the highlighted stories."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from nedviewer.support.arrays import Ints

_MAX_HISTORY_LENGTH = 200


class Selection(QObject):
    """The selected and the compared story, with back and forward history."""

    changed = Signal()
    compared_story_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.story_index: int | None = None
        self.is_user_selected = False
        """Whether the user selected the story. If not, views may follow the newest story."""
        self.compared_story: int | None = None
        """The index of the earlier story that is displayed beside the selected one."""
        self._back_stack: list[int] = []
        self._forward_stack: list[int] = []

    @property
    def can_go_back(self) -> bool:
        return bool(self._back_stack)

    @property
    def can_go_forward(self) -> bool:
        return bool(self._forward_stack)

    def select_story(self, story_index: int) -> None:
        """Select `story_index` on the user's behalf, and push the previous selection onto the history."""
        if self.story_index is not None and self.story_index != story_index:
            self._back_stack = [*self._back_stack[-_MAX_HISTORY_LENGTH:], self.story_index]
            self._forward_stack.clear()
        self._set_story(int(story_index), is_user_selected=True)

    def suggest_story(self, story_index: int | None) -> None:
        """Select `story_index` automatically, without a history entry."""
        self._set_story(None if story_index is None else int(story_index), is_user_selected=False)

    def set_compared_story(self, story_index: int | None) -> None:
        """Set the compared story. A `story_index` that does not precede the selection is stale, and is ignored."""
        if story_index != self.compared_story and (story_index is None or story_index < (self.story_index or 0)):
            self.compared_story = story_index
            self.compared_story_changed.emit()

    def navigate_back(self) -> None:
        """Select the previous story in the history, if there is one."""
        self._navigate_history(self._back_stack, self._forward_stack)

    def navigate_forward(self) -> None:
        """Select the next story in the history, if there is one."""
        self._navigate_history(self._forward_stack, self._back_stack)

    def clear(self) -> None:
        """Clear the selection and its history without emitting a signal."""
        self._back_stack.clear()
        self._forward_stack.clear()
        self.story_index, self.compared_story, self.is_user_selected = None, None, False

    def _navigate_history(self, source: list[int], target: list[int]) -> None:
        if source:
            if self.story_index is not None:
                target.append(self.story_index)
            self._set_story(source.pop(), is_user_selected=True)

    def _set_story(self, story_index: int | None, *, is_user_selected: bool) -> None:
        self.is_user_selected = is_user_selected
        if story_index != self.story_index:
            self.story_index, self.compared_story = story_index, None
            self.changed.emit()


class StoryHighlights(QObject):
    """A named set of stories that the timeline marks with rings."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.name = ""
        self.story_indices: Ints = np.zeros(0, np.int64)

    def set_stories(self, name: str, story_indices: Ints) -> None:
        """Highlight `story_indices`, with `name` as the legend entry."""
        self.name, self.story_indices = name, story_indices
        self.changed.emit()

    def clear(self) -> None:
        """Remove all highlights."""
        self.set_stories("", self.story_indices[:0])
