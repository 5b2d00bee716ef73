"""The chart of stories over time, on which a drag sets the shared time filter."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication

from nedviewer.figures.events import ActivityBuilder, EventSeries
from nedviewer.figures.figure import to_epoch_seconds
from nedviewer.figures.marks import Mark
from nedviewer.gui.events.list_model import EventListModel
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.plotting.pointer import find_id_at
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.refresh import DeferredUpdate


class ActivityPlot(Plot):
    """Stacks the leading events of `model`. A click selects an event or, on the background, clears the period."""

    def __init__(self, context: FeatureContext, model: EventListModel) -> None:
        super().__init__(get_tooltip=self._format_tooltip, drag_anywhere=True)
        self._state, self._events, self._model = context.state, context.events, model
        self._builder: ActivityBuilder | None = None
        self._titles: dict[int, str] = {}
        self._press_point: QPointF | None = None
        self._is_brushing = False
        self.legend.hide()  # The list shows the same colours beside the full titles.
        self.dragged.connect(self._on_drag)
        self.canvas.pressed_changed.connect(self._on_pressed_changed)
        DeferredUpdate(self, self._draw_bars, model.changed, self._state.stream_changed, self._state.selection.changed)

    def set_overlay(self, marks: Sequence[Mark]) -> None:
        """Replace the overlay with `marks`, without laying out the hidden legend."""
        self.canvas.set_overlay(marks)

    def _draw_bars(self) -> None:
        state, listing = self._state, self._model.listing
        if not state.stream:
            self._builder = None
            self.show_message("No stories yet")
            return
        if self._builder is None or self._builder.stories is not state.stream.stories:
            self._builder = ActivityBuilder(state.stream.stories)
        series: list[EventSeries] = []
        event_ids = np.zeros(0, np.int64) if listing is None else listing.table.partition.event_ids
        if listing is not None:
            selected_event = self._events.selected_event
            for index, event_id in enumerate(self._model.leading_events):
                series.append(EventSeries(event_id, listing.get_summary(event_id).title, index))
            if selected_event is not None and selected_event not in self._model.leading_events:
                series.append(EventSeries(selected_event, "The selected event", "text"))
        self._titles = {item.event_id: item.title for item in series}
        story_mask = state.filters.value_mask
        figure = self._builder.build_figure(story_mask)
        marks = self._builder.build_bars(state.replay_position or len(state.stream), story_mask, event_ids, series)
        if self._builder.uses_time and (period := state.filters.time_range):
            start, stop = to_epoch_seconds(np.array([period.start, period.stop], "datetime64[us]"))
            marks += self._builder.build_period_marks(figure, (np.fmax(start, -np.inf), np.fmin(stop, np.inf)))
        if not self.is_empty and (figure.x, figure.y) == (self.canvas.figure.x, self.canvas.figure.y):
            self.set_overlay(marks)  # The figure has no marks of its own, so the cached axes are still valid.
        else:
            self.draw_figure(figure, marks)

    def _format_tooltip(self, event_id: int) -> str:
        return self._titles.get(event_id, "")

    def _on_drag(self, x: float, y: float) -> None:
        projection = self.canvas.projection
        point = projection.to_point(x, y)
        if self._press_point is None:
            self._press_point = point
        self._is_brushing |= abs(point.x() - self._press_point.x()) >= QApplication.startDragDistance()
        if self._is_brushing and self._builder and self._builder.uses_time:
            start, stop = self._builder.snap_span(projection.x.to_value(self._press_point.x()), x)
            self._state.filters.set_time_range(np.datetime64(round(start), "s"), np.datetime64(round(stop), "s"))

    def _on_pressed_changed(self, is_pressed: bool) -> None:
        if not is_pressed and self._press_point is not None and not self._is_brushing:
            event_id = find_id_at(self._press_point, self.canvas.marks, self.canvas.projection)
            if event_id is None:
                self._state.filters.set_time_range(None, None)
            else:
                self._state.selection.select_story(event_id)
        self._press_point, self._is_brushing = None, False
