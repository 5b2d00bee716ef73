"""The table of one event's stories."""

from functools import cache

import numpy as np
from PySide6.QtCore import QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QKeyEvent, QMouseEvent, QPainter, QPixmap
from PySide6.QtWidgets import QSizePolicy

from nedviewer.events.summary import EventStory, EventSummariser, StoryRole
from nedviewer.gui.model.formatting import format_timestamp
from nedviewer.gui.widgets.table import ItemTable, TableColumn
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Ints

_ROW_HEIGHT = 42
_BLOCK_SIZE = 32
_ROLE_COLOURS = {StoryRole.FIRST: "accent", StoryRole.NEW_FACTS: "hit"}
_OFFSET_UNITS = (("d", 2 * 86_400, 86_400), ("h", 5400, 3600), ("min", 0, 60))  # name, minimum and length in seconds


class EventStoryTable(ItemTable):
    """Its items are story indices. A click in the first column, or Space, ticks a story; Shift ticks a range."""

    ticks_changed = Signal()
    _summariser: EventSummariser

    def __init__(self) -> None:
        self._stream = Stream.create_empty("")
        self._stories: dict[int, EventStory] = {}
        self._row_texts: dict[int, tuple[str, str]] = {}
        self.ticked_stories: set[int] = set()
        columns = [
            TableColumn("Tick", lambda _: "", 26, icon=self._get_tick_icon),
            TableColumn(
                "Story", lambda index: self._get_texts(index)[0], detail=lambda index: self._get_texts(index)[1]
            ),
            TableColumn("Role", lambda index: self.get_story(index).role.value, 96, paint=self._paint_role),
        ]
        super().__init__("Stories of the event", columns, row_height=_ROW_HEIGHT)
        self.horizontalHeader().hide()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Maximum)

    def show_stories(self, summariser: EventSummariser, members: Ints) -> None:
        """Display `members`, an event's stories in `summariser`. Ticks are retained only on stories that remain."""
        # A story's role depends only on the earlier members, so the unchanged prefix stays cached during a drag.
        length = min(len(members), len(self.items)) if self._stories and summariser is self._summariser else 0
        differences = np.flatnonzero(members[:length] != self.items[:length])
        length = int(differences[0]) if len(differences) else length
        last_story = int(members[length - 1]) if length else -1
        self._stories = {index: story for index, story in self._stories.items() if index <= last_story}
        self._row_texts = {index: texts for index, texts in self._row_texts.items() if index <= last_story}
        self._summariser, self._stream = summariser, summariser.stream
        if self.ticked_stories:
            self.ticked_stories.intersection_update(members.tolist())
        self.set_items(members)
        self.updateGeometry()

    def get_story(self, story_index: int) -> EventStory:
        """Return the role and new terms of the listed `story_index`. They are computed a block of rows at a time."""
        if story_index not in self._stories:
            start = int(self.items.searchsorted(story_index)) // _BLOCK_SIZE * _BLOCK_SIZE
            stories = self._summariser.describe_members(self.items[: start + _BLOCK_SIZE], start)
            self._stories |= {story.story_index: story for story in stories}
        return self._stories[story_index]

    def sizeHint(self) -> QSize:
        return QSize(0, self.verticalHeader().defaultSectionSize() * len(self.items) + 2)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.verticalHeader().defaultSectionSize())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row, previous_item = self.rowAt(round(event.position().y())), self.current_item
        super().mousePressEvent(event)
        if row < 0:
            return
        item = int(self.items[row])
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier and previous_item is not None:
            low, high = sorted((previous_item, item))
            self._toggle_ticks({index for index in self.items.tolist() if low <= index <= high} - self.ticked_stories)
        elif self.columnAt(round(event.position().x())) == 0:
            self._toggle_ticks({item})

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and self.current_item is not None:
            self._toggle_ticks({self.current_item})
        else:
            super().keyPressEvent(event)

    def _toggle_ticks(self, story_indices: set[int]) -> None:
        self.ticked_stories ^= story_indices
        self.viewport().update()
        self.ticks_changed.emit()

    def _get_tick_icon(self, story_index: int) -> QIcon:
        if story_index in self.ticked_stories:
            return get_theme().get_icon("check", get_theme().colours.accent)
        return get_theme().get_icon("checkbox", get_theme().colours.faint)

    def _get_texts(self, story_index: int) -> tuple[str, str]:
        """Return the headline and the detail line of `story_index`."""
        if story_index not in self._row_texts:
            self._row_texts[story_index] = (
                self._stream.stories.get_headline(story_index),
                self._format_detail(story_index),
            )
        return self._row_texts[story_index]

    def _format_detail(self, story_index: int) -> str:
        stream, story = self._stream, self.get_story(story_index)
        time, first_time = stream.stories.times[story_index], stream.stories.times[self.items[0]]
        is_absolute = story.role is StoryRole.FIRST or np.isnat(time - first_time)
        parts = (
            format_timestamp(time, with_year=False) if is_absolute else _format_offset(time - first_time),
            stream.get_source(story_index),
            "new: " + ", ".join(story.new_terms) if story.role is StoryRole.NEW_FACTS else "",
        )
        return " · ".join(filter(None, parts))

    def _paint_role(self, painter: QPainter, story_index: int, cell: QRect) -> None:
        theme, role = get_theme(), self.get_story(story_index).role
        fill_colour = getattr(theme.colours, _ROLE_COLOURS.get(role, "correct_reject"))
        text_colour = theme.colours.text if role in _ROLE_COLOURS else theme.colours.muted
        pixmap, size = _render_badge(role.value, fill_colour, text_colour, theme.scale, self.devicePixelRatioF())
        painter.drawPixmap(cell.right() - size.width(), cell.center().y() - size.height() // 2 + 1, pixmap)


@cache
def _render_badge(
    text: str, fill_colour: str, text_colour: str, scale: float, pixel_ratio: float
) -> tuple[QPixmap, QSize]:
    """Return `text` on a rounded background, and its logical size. It is cached, since every drag frame paints it."""
    size = QSize(get_theme().measure_text(text, "small") + round(12 * scale), round(19 * scale))
    pixmap, box, fill = QPixmap(size * pixel_ratio), QRectF(0, 0, size.width(), size.height()), QColor(fill_colour)
    pixmap.setDevicePixelRatio(pixel_ratio)
    pixmap.fill(Qt.GlobalColor.transparent)
    fill.setAlphaF(0.2)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(fill)
        painter.drawRoundedRect(box, size.height() / 2, size.height() / 2)
        painter.setPen(QColor(text_colour))
        painter.setFont(get_theme().get_font("small"))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
    return pixmap, size


def _format_offset(offset: np.timedelta64) -> str:
    seconds = float(offset / np.timedelta64(1, "s"))
    unit, _, length = next(entry for entry in _OFFSET_UNITS if abs(seconds) >= entry[1])
    return f"{seconds / length:+,.0f} {unit}" if seconds else ""
