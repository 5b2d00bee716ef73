"""The table of events, with their sparklines."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap, QResizeEvent

from nedviewer.events.listing import SPARKLINE_BIN_COUNT, EventListing, EventSummary
from nedviewer.gui.model.formatting import format_timestamp
from nedviewer.gui.plotting.painting import draw_rectangles
from nedviewer.gui.widgets.table import ItemTable, TableColumn
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.stream.stream import Stream

_ROW_HEIGHT = 44
_SPARKLINE_HEIGHT = 22
_SOURCES_COLUMN, _GROWTH_COLUMN, _UNREAD_COLUMN, _FIRST_COLUMN = 3, 4, 5, 6
_UNREAD_WIDTH, _SPACER_WIDTH = 58, 16
_MIN_WIDTH_FOR_ALL_COLUMNS = 640


class DetectedEventTable(ItemTable):
    """Its items are event ids. `get_icon` and `get_colour` give an event's icon and the colour of its sparkline."""

    _listing: EventListing

    def __init__(
        self, get_icon: Callable[[int], QIcon | None] | None = None, get_colour: Callable[[int], str] | None = None
    ) -> None:
        self._get_colour = get_colour or (lambda _: get_theme().colours.correct_reject)
        self._has_sources = self._has_times = self._shows_growth = self.has_unread_events = False
        self.is_unread: Callable[[int], bool] = lambda _: False
        get_summary = self._get_summary
        columns = [
            TableColumn(
                "Event",
                lambda event_id: get_summary(event_id).title,
                icon=get_icon,
                detail=lambda event_id: " · ".join(get_summary(event_id).keywords),
                tooltip="The headline of its most central story, and the keywords that distinguish it",
            ),
            TableColumn(
                "Activity", lambda _: "", 108, paint=self._paint_sparkline, tooltip="Its stories over the period"
            ),
            TableColumn("Stories", lambda event_id: f"{get_summary(event_id).story_count:,}", 68, numeric=True),
            TableColumn("Sources", lambda event_id: f"{get_summary(event_id).source_count:,}", 60, numeric=True),
            TableColumn(
                "Growth",
                lambda event_id: f"{get_summary(event_id).growth:+,}",
                58,
                numeric=True,
                tooltip="Its stories in the last day of the period, less those in the day before. "
                "A period under four days uses its last two quarters.",
            ),
            TableColumn("", lambda _: "", _SPACER_WIDTH, paint=self._paint_unread_mark),
            TableColumn("First", self._format_first_source, 140, detail=self._format_first_time),
        ]
        super().__init__("Detected events", columns, row_height=_ROW_HEIGHT)

    def show_listing(self, listing: EventListing | None, *, shows_growth: bool = False) -> None:
        """Display `listing`, or no rows if it is None. `shows_growth` adds the Growth column."""
        if listing is not None:
            self._listing, summariser = listing, listing.table.summariser
            self._has_sources = bool(summariser.sources[summariser.source_order[-1]] >= 0)
            self._has_times, self._shows_growth = self._stream.stories.has_times, shows_growth
        self._update_columns()
        self.set_items(np.zeros(0, np.int64) if listing is None else listing.event_ids)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._update_columns()

    @property
    def _stream(self) -> Stream:
        return self._listing.table.summariser.stream

    def _update_columns(self) -> None:
        is_wide = self.width() >= get_theme().scale_px(_MIN_WIDTH_FOR_ALL_COLUMNS)
        self.setColumnHidden(_SOURCES_COLUMN, not self._has_sources)
        unread_width = _UNREAD_WIDTH if self.has_unread_events else _SPACER_WIDTH
        self.setColumnWidth(_UNREAD_COLUMN, get_theme().scale_px(unread_width))
        self.setColumnHidden(_GROWTH_COLUMN, not self._shows_growth)
        self.setColumnHidden(_FIRST_COLUMN, not (is_wide and (self._has_sources or self._has_times)))

    def _get_summary(self, event_id: int) -> EventSummary:
        return self._listing.get_summary(event_id)

    def _format_first_source(self, event_id: int) -> str:
        source = self._stream.get_source(event_id).removeprefix("www.")
        return source or format_timestamp(self._stream.stories.times[event_id])

    def _format_first_time(self, event_id: int) -> str:
        return format_timestamp(self._stream.stories.times[event_id]) if self._stream.get_source(event_id) else ""

    def _paint_unread_mark(self, painter: QPainter, event_id: int, cell: QRect) -> None:
        if self.is_unread(event_id):
            pen = painter.pen()
            painter.setPen(QColor(get_theme().colours.accent))
            painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, "unread")
            painter.setPen(pen)

    def _paint_sparkline(self, painter: QPainter, event_id: int, cell: QRect) -> None:
        theme, counts = get_theme(), self._get_summary(event_id).sparkline
        height, step = theme.scale_px(_SPARKLINE_HEIGHT), max(cell.width() // SPARKLINE_BIN_COUNT, 1)
        scale = height / max(*counts, 3)
        heights = tuple([count and max(round(count * scale), 2) for count in counts])
        colours = self._get_colour(event_id), theme.colours.outline
        pixmap = _render_sparkline(heights, height, step, *colours, self.devicePixelRatioF())
        painter.drawPixmap(cell.left(), cell.center().y() - height // 2 + 1, pixmap)


@lru_cache(maxsize=256)
def _render_sparkline(
    heights: tuple[int, ...], max_height: int, step: int, colour: str, baseline_colour: str, pixel_ratio: float
) -> QPixmap:
    """Return bars of `heights`, `step` pixels apart. It is cached, since rounded heights repeat between frames."""
    width, bar_heights = step * len(heights), np.array(heights)
    pixmap = QPixmap(QSize(width, max_height) * pixel_ratio)
    pixmap.setDevicePixelRatio(pixel_ratio)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.fillRect(0, max_height - 1, width - 1, 1, QColor(baseline_colour))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        draw_rectangles(painter, np.arange(0, width, step), max_height - bar_heights, step - 1, bar_heights)
    return pixmap
