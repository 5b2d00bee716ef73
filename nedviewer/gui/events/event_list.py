"""The event list with its order, search, filter and granularity controls."""

from functools import cache

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QIcon, QKeySequence, QPainter, QPixmap, QShortcut
from PySide6.QtWidgets import QWidget

from nedviewer.events.grouping import DEFAULT_GRANULARITY
from nedviewer.events.listing import EventOrder
from nedviewer.gui.events.event_table import DetectedEventTable
from nedviewer.gui.events.granularity import GranularitySlider
from nedviewer.gui.events.list_model import EventListModel, MarkedList
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import SegmentedControl, create_button
from nedviewer.gui.widgets.filter_bar import FilterButton, FilterChips
from nedviewer.gui.widgets.labels import Label
from nedviewer.gui.widgets.layout import create_column, create_row, create_separator, make_opaque
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.shortcuts import SHORTCUTS
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.support.formatting import pluralize

_ORDER_TOOLTIPS: dict[EventOrder | MarkedList, str] = {
    EventOrder.TOP: "The most important first: more sources and more original stories. Reprints do not count.",
    EventOrder.NEW: "The events that began in the period, the newest first",
    EventOrder.GROWING: "The events that gained the most at the end of the period",
    MarkedList.WATCHED: "The events that match the watchlist, the most recently active first",
    MarkedList.UNREAD: "The events with stories that arrived since you last selected them",
}
_DOT_PIXELS = 56


class EventListView(QWidget):
    """The view of `model`."""

    def __init__(self, context: FeatureContext, model: EventListModel) -> None:
        super().__init__()
        self._context, self._model, state = context, model, context.state
        self._displayed_story: int | None = None
        self._colours: dict[int, str] = {}
        self.order_control = SegmentedControl("Events to list")
        for order in _ORDER_TOOLTIPS:
            self.order_control.add_segment(order, order.value, _ORDER_TOOLTIPS[order])
        self.order_control.value_selected.connect(self.set_order)
        self.search_edit = model.search.create_search_edit()
        self.search_edit.returnPressed.connect(self._select_first_event)
        self.slider = GranularitySlider(context.events)
        self.slider.setFixedWidth(get_theme().scale_px(170))
        self.reset_button = create_button("Reset", self.slider.reset_value, "link", "Restore the default granularity")
        self.count_label = Label(role="muted")
        self.count_label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.table = DetectedEventTable(self._get_icon, self._get_colour)
        self.table.is_unread = self._is_unread
        self.table.item_selected.connect(state.selection.select_story)
        self.fold_button = create_button("Single stories", self._toggle_single_stories, "fold")
        marks = context.marks
        self.watchlist_button = create_button("Edit the watchlist…", marks.watchlist_editor_requested.emit, "link")
        self.read_button = create_button("Mark all as read", lambda: marks.mark_read(slice(None)), "link")
        state.selection.changed.connect(self._mark_selection_read)
        self.table.item_selected.connect(self._mark_selection_read)  # The row may have been selected by default.
        controls = create_row(self.order_control, self.search_edit, FilterButton(state), stretch=self.search_edit)
        footer = create_row(
            self.fold_button,
            self.watchlist_button,
            self.read_button,
            None,
            self.reset_button,
            Label("Granularity", "strong"),
            Label("broad", "small"),
            self.slider,
            Label("narrow", "small"),
            self.count_label,
            margin=(2, 0, 6, 0),
        )
        self.setLayout(
            create_column(
                controls, FilterChips(state), self.table, create_separator(), footer, spacing=6, stretch=self.table
            )
        )
        make_opaque(self)
        QShortcut(QKeySequence(SHORTCUTS["search"]), self, self._focus_search)
        QShortcut(Qt.Key.Key_Escape, self, self._clear_search).setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        state.stream_replaced.connect(self.search_edit.clear)
        DeferredUpdate(
            self,
            self._show_events,
            model.changed,
            state.selection.changed,
            context.runner.progressed,
            get_theme().changed,
        )

    def step_selection(self, direction: int) -> None:
        """Select the next listed event if `direction` is 1, or the previous one if it is -1."""
        if listing := self._model.listing:
            index = listing.find_index(self._context.events.selected_event)
            index = 0 if index is None else min(max(index + direction, 0), len(listing) - 1)
            self._context.state.selection.select_story(int(listing.event_ids[index]))

    def show_next_list(self) -> None:
        """Switch to the next order, cyclically."""
        orders = list(self.order_control.buttons)
        self.set_order(orders[(orders.index(self._model.order) + 1) % len(orders)])

    def set_order(self, order: EventOrder | MarkedList) -> None:
        """List the events of `order`, from the top."""
        self._model.set_order(order)
        self.table.scrollToTop()

    def _mark_selection_read(self) -> None:
        if self.isVisible():
            self._model.mark_selected_event_read()

    def _is_unread(self, event_id: int) -> bool:
        return event_id < len(self._model.unread_mask) and bool(self._model.unread_mask[event_id])

    def _focus_search(self) -> None:
        self.search_edit.setFocus()
        self.search_edit.selectAll()

    def _clear_search(self) -> None:
        self.search_edit.clear()
        self.table.setFocus()

    def _select_first_event(self) -> None:
        self.table.setFocus()
        if listing := self._model.listing:
            self._context.state.selection.select_story(int(listing.event_ids[0]))

    def _toggle_single_stories(self) -> None:
        folded_row_count = len(self.table.items)
        self._model.toggle_single_stories()
        self._show_events()
        if self._model.shows_single_stories:
            self.table.verticalScrollBar().setValue(folded_row_count - 1)

    def _get_colour(self, event_id: int) -> str:
        return self._colours.get(event_id, get_theme().colours.correct_reject)

    def _get_icon(self, event_id: int) -> QIcon | None:
        if event_id < len(self._model.accepted_mask) and self._model.accepted_mask[event_id]:
            return get_theme().get_icon("check", self._colours.get(event_id, get_theme().colours.muted))
        return _create_dot_icon(self._colours[event_id]) if event_id in self._colours else None

    def _show_events(self) -> None:
        model, events, theme = self._model, self._context.events, get_theme()
        listing = model.listing
        self._colours = {
            event_id: theme.get_series_colour(index) for index, event_id in enumerate(model.leading_events)
        }
        self.order_control.set_value(model.order)
        unread_count = int(model.unread_mask.sum())
        self.order_control.buttons[MarkedList.UNREAD].setText(f"Unread {unread_count:,}" if unread_count else "Unread")
        self.watchlist_button.setVisible(model.order is MarkedList.WATCHED)
        self.read_button.setVisible(model.order is MarkedList.UNREAD and unread_count > 0)
        self.table.has_unread_events = unread_count > 0
        self.table.empty_text = self._get_empty_text()
        self.table.show_listing(listing, shows_growth=model.order is EventOrder.GROWING)
        # A drag changes the selected event's id, and must not scroll the list.
        selected_story = events.selected_story
        self.table.set_current_item(events.selected_event, scroll=selected_story != self._displayed_story)
        self._displayed_story = selected_story
        single_count = 0 if listing is None else model.single_story_count
        self.fold_button.setVisible(single_count > 0)
        self.fold_button.setText(pluralize(single_count, "single story", "single stories"))
        self.fold_button.setIcon(theme.get_icon("down" if model.shows_single_stories else "right"))
        self.reset_button.setVisible(events.granularity != DEFAULT_GRANULARITY)
        self.slider.setEnabled(listing is not None)
        self.count_label.setText(
            "" if listing is None else f"{len(listing):,} of {pluralize(len(listing.table), 'event')}"
        )
        # A constant width keeps the slider still during a drag.
        widest_count = "4" * len(f"{len(self._context.state.workspace.stream):,}")
        self.count_label.setFixedWidth(theme.measure_text(f"{widest_count} of {widest_count} events") + 4)

    def _get_empty_text(self) -> str:
        state, listing = self._context.state, self._model.listing
        if not state.stream:
            return "Open a file of stories, or drop one on the window."
        if listing is None:
            progress = self._context.runner.get_progress(state.run)
            if progress or (state.run and len(state.run.scores)):
                return "\n".join(filter(None, ["Finding the events…", progress.message if progress else ""]))
            return "Events appear here as a detector runs."
        if self._model.search.is_active or not len(listing.table):
            return "No event matches. Clear the search or the filters."
        if self._model.order is MarkedList.WATCHED:
            return "No event is watched. Select one and press Watch, or add terms and sources to the watchlist."
        return f"No event is {self._model.order.lower()} in this period."


@cache
def _create_dot_icon(colour: str) -> QIcon:
    pixmap = QPixmap(_DOT_PIXELS, _DOT_PIXELS)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawEllipse(QPointF(_DOT_PIXELS / 2, _DOT_PIXELS / 2), _DOT_PIXELS / 3, _DOT_PIXELS / 3)
    return QIcon(pixmap)
