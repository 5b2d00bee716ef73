"""A table of stories that precede the selected one."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QKeyEvent, QMouseEvent

from nedviewer.gui.model import formatting
from nedviewer.gui.model.selection import Selection
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import ItemTable, TableColumn
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.stream.stream import Stories


def format_story_age(stories: Stories, earlier_index: int, story_index: int) -> str:
    """Return the interval from `earlier_index` to `story_index` in `stories`: "3 hours", or without times "12
    stories".
    """
    gap = formatting.format_time_gap(stories.times[earlier_index], stories.times[story_index])
    return gap.removesuffix(" earlier") or formatting.format_story_count(story_index - earlier_index)


class EarlierStoryTable(ItemTable):
    """A click on a row selects its story. A click on its ring, or an arrow key, makes it the compared story."""

    def __init__(self, name: str, columns: Sequence[TableColumn], selection: Selection) -> None:
        tooltip = "Click a ring to read that story beside this one."
        super().__init__(name, [TableColumn("", lambda _: "", 28, icon=self._get_ring_icon, tooltip=tooltip), *columns])
        self._selection = selection
        self.item_selected.connect(selection.set_compared_story)
        DeferredUpdate(self, self._show_compared_story, selection.changed, selection.compared_story_changed)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if index.column() > 0:
            self._selection.select_story(int(self.items[index.row()]))
        else:
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Ignore the event: the first click has already selected the story."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.current_item is not None:
            self._selection.select_story(self.current_item)
        else:
            super().keyPressEvent(event)

    def _get_ring_icon(self, story_index: int) -> QIcon:
        if story_index == self.current_item:
            return get_theme().get_icon("ring-filled", get_theme().colours.accent)
        return get_theme().get_icon("ring")

    def _show_compared_story(self) -> None:
        self.set_current_item(self._selection.compared_story)
